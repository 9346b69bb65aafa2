# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What must read differently in the kernel's own tree than in ours."""

import re

from .. import RigError

# Each is a regular expression and its replacement.  One that matches nothing is an error.
EDITS = [
    # Conditions that have one outcome there, and marks for our own checkers and modules.
    (r"#ifdef __KERNEL__\n((?:.*\n)*?)(?:#else\n(?:.*\n)*?)?#endif\n", r"\1"),
    (r"#if(?:ndef __KERNEL__|def __cplusplus)\n(?:.*\n)*?#endif\n", ""),
    (r"#ifndef BLAKE3_FRAME_NODES\n(.*\n)#endif\n", r"\1"),
    (r"#ifdef BLAKE3_ARCH\n(?:.*\n)*?#include <blake3_routines.h>\n\n(#else\n)\n",
     r'#ifdef CONFIG_CRYPTO_LIB_BLAKE3_ARCH\n#include "blake3.h" /* $(SRCARCH)/blake3.h */\n\1'),
    (r"\n#endif /\* !BLAKE3_ARCH \*/", "#endif"),
    (r"#ifdef BLAKE3_ARCH_HAS_INIT\n(?:.*\n)*?#else\n", "#ifndef BLAKE3_ARCH_HAS_INIT\n"),
    (r"(?: \*\n)?(?: \* checkpatch: .*\n)+", ""),
    (r"^BLAKE3_EXPORT_FOR_.*\n", ""),
    (r"\buint(\d+)_t\b", r"u\1"),
    (r"#include <blake3_compat.h>\n(.*\n)", r"\1#include <linux/minmax.h>\n"
     r"#include <linux/stddef.h>\n#include <linux/wordpart.h>\n"),
    (r"\bblake3_(job|routines|vector|columns|rows|rounds|neon)(\.[hS])\b", r"blake3-\1\2"),
    (r"\bblake3_arch\.h\b", "blake3.c"),
    (r"\.  lib/dispatch.c does the rest", ""),
    (r"/\* blake3_generic.c\.  These.*\n", ""),

    # What compat/kernel/ stands for on this one version of Linux.
    (r"blake3_ymm_enabled\(\)", "cpu_has_xfeatures(XFEATURE_MASK_SSE | XFEATURE_MASK_YMM, NULL)"),
    (r"blake3_zmm_enabled\(\)", "cpu_has_xfeatures(XFEATURE_MASK_AVX512, NULL)"),
    (r"blake3_avoid_zmm\(\)", "boot_cpu_has(X86_FEATURE_PREFER_YMM)"),
    (r"blake3_cpu_family\(\) ==", "boot_cpu_data.x86 =="),
    (r"blake3_neon_(begin|end)\(simd\)", r"kernel_neon_\1(&simd->regs)"),
    (r"blake3_cpu_has_neon\(\)", "cpu_has_neon()"),
    (r"blake3_may_use_neon\(\)", "may_use_simd()"),
    (r"(/\* The assembly is little-endian, and .*\n)#if .*\n(?:.*\n){4}", ""),
    (r"BLAKE3_ARM_CAN_RUN \? (.*) : NULL", r"\1"),
    (r"!blake3_cpu_has_rvv\(\)", "!has_vector() || riscv_vector_vlen() < 128"),
    (r"\t/\* The assembly is little-endian only. \*/\n(.*) \|\| __BYTE_ORDER__ .*", r"\1)"),
    (r"\[blake3_cpu_has_vror\(\) \? ",
     "[riscv_isa_extension_available(NULL, ZVKB) ?\n\t\t\t\t    "),
    (r"\(BLAKE3_FPU_IS_FREE \|\| (.*)\)\);", r"\1);"),
    (r"bool copied = BLAKE3_UNALIGNED_IS_SLOW && ",
     "bool copied = BLAKE3_UNALIGNED_IS_SLOW &&\n\t\t      "),
    (r"BLAKE3_UNALIGNED_IS_SLOW", "!IS_ENABLED(CONFIG_HAVE_EFFICIENT_UNALIGNED_ACCESS)"),
    (r'blake3_report_misuse\("(.*?);.*', r'WARN_ONCE(1, "blake3: \1\\n");'),
    (r"If it\n \* is not, libkblake3 .*\n \* a warning, and gives ",
     "If it\n * is not, the library warns, and gives "),

    # Backends have no names, since nobody chooses one.
    (r'\{ "\w+",\s+"[\w:]+",\s+', "{ "),
    (r"^(?: \* @(?:name|id): .*|\tconst char \*(?:name|id);|\t\.(?:name|id)\t+= .*)\n", ""),

    # There is only the plain hash, with a digest of 32 bytes.
    (r"hash, keyed hash, key derivation and extendable output\.\n(?: \*.*\n){3}",
     "a hash function whose input is a tree of chunks.\n"),
    (r" \*\n \* (?:Unlike the BLAKE3 team's|Only the chunks of one call).*\n.*\n", ""),
    (r"^\tBLAKE3_(?:KEYED_HASH|DERIVE_KEY_\w+)\t.*\n", ""),
    (r"@prefix: the mode and the input that comes before each message, such as a\n.*",
     "@prefix: the input that comes before each message, such as a salt; or NULL.\n"
     " *\t    It is not changed."),
    (r", and\n \* BLAKE3_EXPAND_ROUTINES.*\n \* blocks of output", ""),
    (r"^BLAKE3_\w+_ROUTINES\(BLAKE3_DECLARE_\w+\)\n", ""),
    (r"  If\n \* @extend, .*", ""),
    (r"(?:, bool extend|, false(?=\);\n\t\t\tblock \+=))", ""),
    (r"\tif \(extend\) \{\n(?:.*\n)*?\t\}\n", ""),
    (r"^(?:OUT\t\.req.*|\.set\tEXPAND, 0|\.Liota:\n.*|\t_constants \.Lexpand_constants)\n", ""),
    (r"\.elseif EXPAND.*\n.*\n", ""),
    (r"^\.if !EXPAND\n(\t_prefetch .*\n)\.endif\n", r"\1"),

    # Nor are there subtrees, or rows shorter than that of a context.
    (r"^(?: \* @first_chunk: .*|\tu64 first_chunk;|\t.*first_chunk = .*)\n", ""),
    (r"tree->first_chunk \+ ", ""),
    (r"lower_32_bits\(tree->first_chunk\)|tree->first_chunk", "0"),
    (r"\n \* Hash chunk number @chunk, which has 0 to 1024 bytes.*\n.*\n",
     " Hash a message of 0 to 1024 bytes.  @flags must include %BLAKE3_ROOT."),
    (r", u64 chunk\)|(?<=in, len, out), 0\)", ")"),
    (r"\tif \(blake3_has_room.*\n\t(.*\n)\telse\n.*\n", r"\1"),
    (r"If @out is NULL, its row must have room for the new\n.*write the digest",
     "Unless @out is NULL, go on to write the digest\n *"),
    (r"\tif \(!out\)\n\t\tblake3_tree_assign.*\n", ""),
    (r", or if @out is NULL, give @tree the new state", ""),
    (r"its row is too short to keep the lanes\n \* full\.  Then it is copied to a",
     "has no row yet.  Then it is copied to a\n *"),

    # A table of routines becomes a function, which table() writes.
    (r"in\n \* blake3-routines.h its tables of routines\.\n(?:.*\n)*? \* BLAKE3_COMPRESS_ROU.*\n",
     "a\n * blake3_arch_step() that runs the routine best suited to the lanes that are\n"
     " * left.  If it has none, the portable code runs.\n"),
    (r"(?:  blake3.c\n \*|\n \* blake3.c) explains the tables\.$", ""),
    (r"  blake3.c\n \* explains the tables\.  ", "\n * "),
    (r"which rows of the tables are", "which of the architecture's routines are"),
    (r"has no row for one lane", "has no routine for one lane"),
    (r"the routines in the architecture's tables", "the architecture's routines"),
    (r"^#define BLAKE3_COMPRESS_ROUTINES\(ROW\)\n",
     "static inline unsigned int blake3_arch_step(unsigned int variant, struct blake3_job *job,\n"
     "\t\t\t\t\t    unsigned int first, struct blake3_simd_state *simd)\n{\n\treturn 0;\n}\n"),
    (r"\tBLAKE3_COMPRESS_ROUTINES\(BLAKE3_TRY_COMPRESS\)\n",
     "\tunsigned int next = blake3_arch_step(run->backend->variant, job, first, &run->simd);\n\n"
     "\tif (next)\n\t\treturn next;\n"),
]

STEP = """\
{declarations}
/* Run some lanes of @job from @first up, and return the next lane to run, or 0. */
static __always_inline unsigned int
blake3_arch_step(unsigned int variant, struct blake3_job *job, unsigned int first,
\t\t struct blake3_simd_state *simd)
{{
\tunsigned int left = job->nlanes - first;

{rows}\treturn 0;
}}
"""
ROW = """\
\tif (variant == {0} && left >= {1})
\t\treturn blake3_call({3}, {2}, job, first, simd);
"""


def table(found: re.Match[str]) -> str:
    """Write out a table of routines, since checkpatch refuses such macros."""
    rows = re.findall(r"ROW\((\w+),\s*(\d+),\s*(\S+),\s*(\w+)\)", found[2])
    names = sorted({row[3] for row in rows})
    return STEP.format(declarations="".join(f"blake3_compress_fn {name};\n" for name in names),
                       rows=(f"\t{found[1]}" if found[1] else "")
                       + "".join(ROW.format(*row) for row in rows))


def edit(files: dict[str, str]) -> dict[str, str]:
    for pattern, replacement in EDITS:
        if not any(re.search(pattern, text, re.M) for text in files.values()):
            raise RigError(f"no source matches {pattern} any more; update rig/mainline/edits.py")
        files = {name: re.sub(pattern, replacement, text, flags=re.M)
                 for name, text in files.items()}
    return {name: re.sub(r"^(/\*.*\n)?#define BLAKE3_COMPRESS_ROUTINES\(ROW\)((?:.*\\\n)+.*\n)",
                         table, text, flags=re.M) for name, text in files.items()}
