# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the 32-bit Arm assembly may contain, and the CPUs that it can be built for."""

import re

import pytest

from rig import ROOT
from rig.install import require
from rig.shell import run

TOOLS = "arm-linux-gnueabihf-"
COMPILERS = {"gcc": (f"{TOOLS}gcc",), "clang": ("clang", "--target=arm-linux-gnueabihf")}
INCLUDES = [f"-I{ROOT / folder}" for folder in ("compat/user", "include", "arm", ".")]


def assemble(folder, name, *flags, compiler="gcc"):
    """Each instruction, as its bytes and its text."""
    require("check")
    run(*COMPILERS[compiler], *INCLUDES, *flags, "-Werror", "-Wa,--fatal-warnings", "-c",
        "-o", folder / "code.o", ROOT / f"arm/blake3_{name}.S")
    listing = run(f"{TOOLS}objdump", "-d", folder / "code.o")
    return re.findall(r"^ *\w+:\t([\w ]+?) *\t(\w[^<@\n]*)", listing, re.M)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", ["scalar", "neon"])
def test_both_assemblers_build_arm_and_thumb(name, compiler, tmp_path):
    for flag, lengths in (("-marm", {8}), ("-mthumb", {4, 9})):
        code = assemble(tmp_path, name, flag, compiler=compiler)
        assert {len(digits) for digits, _ in code} == lengths


def test_scalar_routine_needs_no_fpu_section(tmp_path):
    def vector_instructions(name):
        return [text for _, text in assemble(tmp_path, name) if text[0] == "v"]

    assert vector_instructions("neon") and not vector_instructions("scalar")


@pytest.mark.parametrize("arch", ["armv4t", "armv5te", "armv6"])
@pytest.mark.parametrize("name", ["scalar", "neon"])
def test_a_build_for_an_older_cpu_does_not_demand_a_newer_one(name, arch, tmp_path):
    assert assemble(tmp_path, name, f"-march={arch}", "-marm", "-mfloat-abi=soft")
    attributes = run(f"{TOOLS}readelf", "-A", tmp_path / "code.o")
    assert int(re.search(r"Tag_CPU_arch: v(\d)", attributes)[1]) <= int(arch[4])


@pytest.mark.parametrize("flag", ["-mbig-endian", "-mno-unaligned-access"])
def test_a_build_that_cannot_run_the_assembly_offers_none(flag):
    """There is no big-endian C library to link with, so see if the optimiser keeps a backend."""
    def offers_neon(*flags):
        return '"neon' in run(*COMPILERS["gcc"], *INCLUDES, "-DBLAKE3_ARCH", *flags, "-O2", "-S",
                              "-o", "-", ROOT / "arm/blake3_glue.c")

    require("check")
    assert offers_neon() and not offers_neon(flag)
