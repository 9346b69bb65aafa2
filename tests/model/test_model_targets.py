# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The speed targets for a batch of salted blocks, in llvm-mca's modelled cycles."""

import pytest

from bench.cores import CORES, WORK, blake3_cycles, sha256_cycles

pytestmark = pytest.mark.slow
BATCH = WORK["batch"]


def test_rvv_takes_two_fifths_of_the_portable_code():
    core = CORES["spacemit-x60"]
    portable = blake3_cycles(core._replace(backend="generic"), BATCH)
    assert blake3_cycles(core, BATCH) <= 0.4 * portable


@pytest.mark.parametrize("name", ["cortex-r52", "cortex-a9", "cortex-a72-32", "cortex-a53",
                                  "cortex-a72", "spacemit-x60"])
def test_twice_as_fast_as_sha256_without_sha_instructions(name):
    assert 2 * blake3_cycles(CORES[name], BATCH) <= sha256_cycles(CORES[name], BATCH)


@pytest.mark.parametrize("name, other", [("cortex-r52", "arm"), ("cortex-a9", "arm"),
                                         ("cortex-a72-32", "arm"), ("cortex-a72", "neon:4"),
                                         ("sifive-p670", "rvv:base")])
def test_the_chosen_backend_beats_the_next(name, other):
    core = CORES[name]
    assert blake3_cycles(core, BATCH) < blake3_cycles(core._replace(backend=other), BATCH)
