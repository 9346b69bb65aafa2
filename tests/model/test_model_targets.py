# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the manual claims for Arm and RISC-V cores, in llvm-mca's modelled cycles."""

import pytest

from bench.cores import BATCH, BLOCK, CORES, LONG, blake3_cycles, sha256_cycles, upstream_cycles
from bench.model import ARM64

pytestmark = pytest.mark.slow
ARM64_CORES = [name for name, core in CORES.items() if core.machine is ARM64]


def ours(name, work, backend=None):
    core = CORES[name]
    cycles = blake3_cycles(core._replace(backend=backend or core.backend), work)
    # The rounds alone are 12 operations for each byte, and no core here does 24 in a cycle.
    # So a trace that had lost the work, and would beat every rival, fails here.
    assert cycles > work.size / 2
    return cycles


@pytest.mark.parametrize("name", ARM64_CORES)
def test_long_input_is_no_slower_than_upstream(name):
    assert ours(name, LONG) <= upstream_cycles(CORES[name], LONG)


@pytest.mark.parametrize("name", ARM64_CORES)
def test_a_salted_block_takes_seven_tenths_of_upstream(name):
    """The portable code must miss the target, or the target says nothing of the vector code."""
    target = 0.7 * upstream_cycles(CORES[name], BLOCK)
    assert ours(name, BLOCK) <= target < ours(name, BLOCK, "generic")


def test_rvv_takes_two_fifths_of_the_portable_code():
    assert ours("spacemit-x60", BATCH) <= 0.4 * ours("spacemit-x60", BATCH, "generic")


@pytest.mark.parametrize("name", CORES)
def test_twice_as_fast_as_sha256_without_sha_instructions(name):
    assert 2 * ours(name, BLOCK) <= sha256_cycles(CORES[name], BLOCK)


@pytest.mark.parametrize("name, other", [
    ("cortex-r52", "arm"), ("cortex-a9", "arm"), ("cortex-a72-32", "arm"), ("cortex-a55", "neon:8"),
    ("cortex-a72", "neon:4"), ("neoverse-n2", "neon:4"), ("neoverse-v2", "neon:4"),
    ("sifive-p670", "rvv:base")])
def test_the_chosen_backend_beats_another(name, other):
    assert ours(name, BATCH) < ours(name, BATCH, other)
