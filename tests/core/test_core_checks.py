# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs the checks of check_*.c, each on every backend that its machine has."""

import re
from pathlib import Path

import pytest
from blake3 import blake3

from rig import ROOT
from tests.core.builds import ARM, ARM64, ASAN, CPUS, NATIVE, POWERPC, PROCESS, RISCV, TSAN

CHECKS = {name: path.stem for path in sorted(Path(__file__).parent.glob("check_*.c"))
          for name in re.findall(r"^CHECK\((\w+)\)", path.read_text(), re.M)}


def applies(build, check):
    if build is PROCESS:
        return CHECKS[check] in ("check_batches", "check_limits")
    if CHECKS[check] == "check_sections":
        return build is not POWERPC and (build is not ARM64 or (ROOT / "arm64").is_dir())
    if CHECKS[check] == "check_trace":
        return build is NATIVE
    # A sanitizer's own frames keep copies of what passes through them.
    return (build, check) != (ASAN, "stack_is_wiped")


CASES = [(build, check) for build in (NATIVE, ASAN, PROCESS, ARM64, POWERPC, ARM, RISCV)
         for check in CHECKS if applies(build, check)]


@pytest.mark.parametrize("build, check", CASES, ids=str)
def test_check(build, check):
    assert "generic" in build.run("checks", check, build.effort).split()


@pytest.mark.parametrize("build", CPUS, ids=str)
def test_each_emulated_cpu(build):
    for check in ("random_pieces", "random_batches", "salted_blocks", "extended_output",
                  "scattered_input", "input_at_guard_pages", "output_at_guard_pages"):
        assert build.run("checks", check, build.effort).split() == CPUS[build].split()


@pytest.mark.slow
@pytest.mark.parametrize("build", [NATIVE, ARM64, POWERPC, ARM, *CPUS], ids=str)
def test_more_cases_from_another_seed(build):
    assert "generic" in build.run("checks", "all", 5 * build.effort, 2).split()


def test_every_backend_of_this_cpu_is_tested():
    flags = set(re.search(r"^flags.*", Path("/proc/cpuinfo").read_text(), re.M)[0].split())
    needs = {"generic": "fpu", "sse2": "sse2", "sse41": "sse4_1", "avx2": "avx2",
             "avx512": "avx512vl"}
    assert ({backend.partition(":")[0] for backend in NATIVE.backends()}
            == {name for name, flag in needs.items() if flag in flags})


def test_first_calls_from_eight_threads():
    assert TSAN.run("first_call").split() == 9 * [blake3(bytes(8 * 64 * 1024)).hexdigest()]
