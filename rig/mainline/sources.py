# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Fills in a line "@insert PATH" of a template with what mainline needs of that source.

unifdef takes out what stands under "#ifndef BLAKE3_MAINLINE", and a few names change.  Nothing
here depends on the words of a comment.
"""

import re
from pathlib import Path

from .. import ROOT
from ..install import require
from ..shell import run

INSERT = re.compile(r"^@insert (\S+)\n", re.M)
UNIFDEF = ("unifdef", "-x2", "-DBLAKE3_MAINLINE", "-D__KERNEL__", "-U__cplusplus",
           "-UBLAKE3_FRAME_NODES", "-UBLAKE3_MAX_MESSAGES")

# What compat/kernel/ stands for on this one version of Linux.
NAMES = {
    "#include <blake3_compat.h>\n#include <crypto/blake3.h>":
        "#include <crypto/blake3.h>\n#include <linux/minmax.h>\n#include <linux/stddef.h>\n"
        "#include <linux/wordpart.h>",
    "#include <blake3_routines.h>": '#include "blake3.h" /* $(SRCARCH)/blake3.h */',
    "BLAKE3_FPU_IS_FREE || ": "",
    "BLAKE3_UNALIGNED_IS_SLOW": "!IS_ENABLED(CONFIG_HAVE_EFFICIENT_UNALIGNED_ACCESS)",
    "blake3_avoid_zmm()": "boot_cpu_has(X86_FEATURE_PREFER_YMM)",
    "blake3_cpu_family()": "boot_cpu_data.x86",
    "blake3_cpu_model()": "boot_cpu_data.x86_model",
    "blake3_may_use_neon()": "may_use_simd()",
    "!blake3_cpu_has_rvv()": "!has_vector() || riscv_vector_vlen() < 128",
    "blake3_cpu_has_vror()": "riscv_isa_extension_available(NULL, ZVKB)",
}
PATTERNS = {
    r"\bBLAKE3_ARCH\b": "CONFIG_CRYPTO_LIB_BLAKE3_ARCH",
    r"\buint(\d+)_t\b": r"u\1",
    r"\bblake3_(\w+\.[hS])\b": r"blake3-\1",
    r"blake3_neon_(begin|end)\(simd\)": r"kernel_neon_\1(&simd->regs)",
    # Marks for our own checkers and modules.
    r"(?: \*\n)?(?: \* checkpatch: .*\n)+|^BLAKE3_EXPORT_FOR_.*\n": "",
    # The names of the backends, and the argument that asks for extendable output.
    r'(?<=\{ )"\w+",\s+"[\w:]+",\s+|, bool extend|(?<=, out), false': "",
}
SIGNATURE = r"^(?!static|typedef)\w[\w *]*?\b(?P<name>\w+)\([^;{}]*\)"
COMMENT = r"^/\*(?:[^*]|\*(?!/))*\*/\n"


def section(text: str) -> str:
    """A source as part of a larger file: without its licence, its guard or its includes."""
    return re.sub(r'\A.*\n|^#(?:ifndef|define) _BLAKE3_\w+_H\n|^#include ".*\n', "",
                  re.sub(r"^(#define _BLAKE3_\w+_H\n(?s:.*))#endif.*\n", r"\1", text, flags=re.M),
                  flags=re.M) + "\n"


def make_static(text: str) -> str:
    """The sections share one file, from the bottom up, so they need no external declarations."""
    def indent(found: re.Match[str]) -> str:
        width = len(found[0].expandtabs()) + len("static ")
        return "\t" * (width // 8) + " " * (width % 8)

    def function(found: re.Match[str]) -> str:
        if f"EXPORT_SYMBOL_GPL({found['name']})" in text:
            return found[0]
        return "static " + re.sub(r"(?<=\n)[\t ]+", indent, found[0])

    text = re.sub(SIGNATURE + r"(?=\n\{)", function, text, flags=re.M)
    text = re.sub(rf"(?:{COMMENT})?(?:{SIGNATURE}|^extern .*);\n", "", text, flags=re.M)
    return re.sub(r"^(?=const [^(\n]*=)", "static ", text, flags=re.M).replace("#else\n#endif",
                                                                               "#endif")


def expand(template: str, root: Path = ROOT) -> str:
    require("series")
    if whole := INSERT.fullmatch(template):
        text = run(*UNIFDEF, root / whole[1])
    else:
        text = INSERT.sub(lambda found: make_static(section(run(*UNIFDEF, root / found[1]))),
                          template)
    for old, new in NAMES.items():
        text = text.replace(old, new)
    for pattern, new in PATTERNS.items():
        text = re.sub(pattern, new, text, flags=re.M)
    return re.sub(r"\n{3,}", "\n\n", text).rstrip("\n") + "\n"
