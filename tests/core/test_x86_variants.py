# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Each CPU with AVX-512 gets the variant that the manual names for it."""

import pytest

from tests.core.builds import NATIVE

EVERY = {"generic", "sse2", "sse41", "avx2:8", "avx2:16", "avx512:8", "avx512:16", "avx512:32",
         "avx512:zen4", "avx512:zen5"}
# The value of EAX in leaf 1 of CPUID, the choice in a kernel, and that in a process.
CPUS = {
    "skylake-x": ("00050654", "8", "16"),
    "cascade-lake": ("00050657", "8", "16"),
    "ice-lake-server": ("000606a6", "8", "16"),
    "ice-lake-d": ("000606c1", "8", "16"),
    "ice-lake-client": ("000706e5", "8", "16"),
    "tiger-lake": ("000806c1", "8", "16"),
    "tiger-lake-h": ("000806d1", "8", "16"),
    "rocket-lake": ("000a0671", "16", "16"),
    "sapphire-rapids": ("000806f8", "16", "16"),
    "granite-rapids": ("000a06d1", "16", "16"),
    "zen4-genoa": ("00a10f11", "zen4", "zen4"),
    "zen4-raphael": ("00a60f12", "zen4", "zen4"),
    "zen5-turin": ("00b00f21", "zen5", "zen5"),
    "zen5-granite-ridge": ("00b40f40", "zen5", "zen5"),
    "zen6-model-50": ("00b50f00", "32", "32"),
    "zen6-model-80": ("00b80f00", "32", "32"),
    "later-family-with-skylake's-model": ("00450f54", "16", "16"),
}


def best(*args, name="avx512"):
    offered = NATIVE.run("x86_variants", *args).split()
    assert sorted(offered) == sorted(EVERY)
    assert offered[0].startswith("avx512")
    return next(variant for variant in offered if variant.startswith(name))


@pytest.mark.parametrize("cpu", CPUS)
def test_variant_by_model(cpu):
    signature, in_kernel, in_process = CPUS[cpu]
    assert best(signature, "kernel") == f"avx512:{in_kernel}"
    assert best(signature, "process") == f"avx512:{in_process}"
    two_states = cpu.startswith(("zen5", "zen6"))
    assert best(signature, "kernel", name="avx2") == ("avx2:16" if two_states else "avx2:8")


def test_the_kernel_may_mark_any_model():
    assert best(CPUS["sapphire-rapids"][0], "kernel", "ymm") == "avx512:8"
