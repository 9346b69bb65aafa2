# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""AVX-512 under a real kernel's FPU guard, on Bochs's Skylake-X."""

import pytest

from rig.machines import Bochs
from tests.guest.matrix import exercise, new_guest, with_backend

# What is asked for, and what the module then logs.  Skylake-X slows down on zmm registers.
TUNINGS = {"": "avx512:8", "avx512": "avx512:8", "avx512:8": "avx512:8",
           "avx512:16": "avx512:16", "avx512:32": "avx512:32", "avx512:zen4": "avx512:zen4",
           "avx512:zen5": "avx512:zen5"}


@pytest.fixture(scope="module")
def results():
    guest = new_guest("kunit", Bochs())
    command = exercise().install(guest, "exercise")
    return guest.run({asked: with_backend(asked, command) for asked in TUNINGS})


@pytest.mark.parametrize("asked", TUNINGS, ids=lambda asked: asked or "default")
def test_avx512(results, asked):
    assert results[asked].check().startswith("avx512\n")
    assert f"using backend {TUNINGS[asked]}\n" in results[asked].log
    exercise().verify(results[asked].output)
