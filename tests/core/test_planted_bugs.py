# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The checks must fail when one instruction is taken out of any routine of any backend.

The bug is planted in the linked program, so no routine can be forgotten.
"""

import re

import pytest

from rig.shell import run
from tests.core import planting
from tests.core.builds import ARM, ARM64, NATIVE, RISCV
from tests.core.planting import plant

MACHINES = {NATIVE: planting.X86, ARM64: planting.ARM, ARM: planting.ARM32, RISCV: planting.RVV}


def routines(build):
    """All the assembly that this machine can run, and the scalar rounds."""
    objects = build.program("checks").parent / "obj/core-tests"
    scalar = run("nm", "--size-sort", objects / "blake3_generic.c.o").split()[-1]
    names = re.findall(r"ROUTINE\((\w+)\)", (objects / "routines.h").read_text())
    backends = " ".join(build.backends())
    return [scalar, *(name for name in names if all(
        isa in backends for isa in re.findall(r"sse41|avx2|avx512|zen[45]", name)))]


@pytest.mark.slow
@pytest.mark.parametrize("build", MACHINES, ids=str)
def test_a_bug_in_any_routine_is_caught(build, tmp_path):
    caught_on = {}
    for routine in routines(build):
        plant(build.program("checks"), routine, tmp_path / routine, MACHINES[build])
        done = build.attempt(tmp_path / routine, "all", build.effort)
        failure = re.match(r"FAILED on (\w+).*: byte \d+ of \d+ is", done.stderr)
        assert done.returncode == 1 and failure, f"{routine}: {done.stderr}"
        caught_on[routine] = failure[1]
    backends = {backend.partition(":")[0] for backend in build.backends()}
    assert set(caught_on.values()) >= backends - {"generic", "arm"}, caught_on
