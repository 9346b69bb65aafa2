# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the RISC-V code may contain.  QEMU forgives unaligned accesses, so we read it."""

import re
from itertools import pairwise

from rig import ROOT
from rig.install import require
from rig.shell import run

TOOLS = "riscv64-linux-gnu-"
INCLUDES = [f"-I{ROOT / folder}" for folder in ("compat/user", "include", "riscv", ".")]


def instructions(folder, source, *flags):
    require("check")
    run(f"{TOOLS}gcc", *INCLUDES, "-O2", *flags, "-c", "-o", folder / "code.o", ROOT / source)
    listing = run(f"{TOOLS}objdump", "-d", "--no-show-raw-insn", folder / "code.o")
    return [" ".join(text.split()) for text in re.findall(r"^ *\w+:\t(.*)", listing, re.M)]


def test_vectors_reach_the_callers_data_only_as_bytes(tmp_path):
    """Wider elements come from the stack, or are the job's counters."""
    code = instructions(tmp_path, "riscv/blake3_rvv.S")
    wide = [(before, match[1]) for before, text in pairwise(code)
            if (match := re.match(r"v[ls]\w*e(?:16|32|64)\.v \w+,\((\w+)\)", text))]
    assert len(wide) > 100
    elsewhere = [before for before, base in wide
                 if not re.fullmatch(rf"(addi?|mv) {base},sp(,\d*[02468])?", before)]
    (tmp_path / "offset.S").write_text('#include "blake3_job.h"\nli a0, BLAKE3_JOB_COUNTER\n')
    counters = instructions(tmp_path, tmp_path / "offset.S")[0].rpartition(",")[2]
    assert elsewhere and all(re.fullmatch(rf"addi? \w+,\w+,{counters}", text) for text in elsewhere)


def test_portable_code_rotates_with_zbb(tmp_path):
    def rotations(arch):
        code = instructions(tmp_path, "blake3_generic.c", f"-march={arch}")
        return sum(text.startswith(("ror", "rol")) for text in code)

    assert (rotations("rv64gc"), rotations("rv64gc_zbb")) == (0, 7 * 8 * 4)


def test_portable_code_reads_the_message_in_words(tmp_path):
    """Its 112 reads of a message word would take four byte loads each."""
    code = instructions(tmp_path, "blake3_generic.c")
    assert 0 < sum(text.startswith("lbu") for text in code) < 2 * 112
