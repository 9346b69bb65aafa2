# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the arm64 assembly may contain, and which tuning each CPU gets."""

import os
import re
from functools import cache

import pytest

from rig import BUILD, ROOT
from rig.install import require
from rig.shell import run

GCC = ("aarch64-linux-gnu-gcc",)
CLANG = ("clang", "--target=aarch64-linux-gnu")
OUT = BUILD / "arm64"
INCLUDES = [f"-I{ROOT / folder}" for folder in ("compat/user", "include", "arm64", ".")]


def compile_to(name, *argv):
    require("neon")
    OUT.mkdir(parents=True, exist_ok=True)
    run(*argv, *INCLUDES, "-DBLAKE3_ARCH", "-Werror", "-o", OUT / name)
    return OUT / name


@cache
def routines(compiler=GCC):
    """The instructions of each routine, assembled for the first version of the architecture."""
    path = compile_to("neon.o", *compiler, "-march=armv8-a", "-c", ROOT / "arm64/blake3_neon.S")
    listing = run("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", "--no-addresses", path)
    found = dict(re.findall(r"^<(\w+)>:\n((?:\t.*\n)+)", listing, re.M))
    assert len(found) == 5
    return found


def test_reserved_registers_are_left_alone():
    """x18 is the shadow call stack; x29 and x30 keep a backtrace right at any moment."""
    for name, code in routines().items():
        assert re.search(r"\bx\d+\b", code), name
        assert not re.findall(r"\b[wx](?:18|29|30)\b", code), name


def test_scalar_routine_needs_no_fpu_section():
    vector = re.compile(r"\b[vqdshb]\d+\b")
    assert vector.search(routines()["blake3_compress4_neon"])
    assert not vector.findall(routines()["blake3_compress1_scalar"])


def test_clang_assembles_the_same_code():
    assert routines(CLANG) == routines(GCC)


def test_branch_protection_survives_the_assembly():
    path = compile_to("bti.o", *GCC, "-mbranch-protection=standard", "-c",
                      ROOT / "arm64/blake3_neon.S")
    assert "BTI, PAC" in run("aarch64-linux-gnu-readelf", "-n", path)


@cache
def tunings_program():
    sources = ("tests/arm64/tunings.c", "lib/backend.c")
    return compile_to("tunings", *GCC, "-static", *(ROOT / name for name in sources))


def test_userspace_can_identify_the_core():
    assert run("qemu-aarch64", "-cpu", "cortex-a53", tunings_program()).startswith("410fd034")


@pytest.mark.parametrize("midr, best", [
    pytest.param("00000000", "neon:4", id="unknown"),
    pytest.param("412fd050", "neon:4", id="cortex-a55"),
    pytest.param("414fd0b1", "neon:4", id="cortex-a76"),
    pytest.param("413fd0c1", "neon:4", id="neoverse-n1"),
    pytest.param("410fd493", "neon:5", id="neoverse-n2"),
    pytest.param("411fd401", "neon:8", id="neoverse-v1"),
    pytest.param("410fd4f1", "neon:8", id="neoverse-v2"),
    pytest.param("611f0231", "neon:8", id="apple-m1"),
])
def test_every_tuning_is_offered_with_the_best_first(midr, best):
    _, *ids = run("qemu-aarch64", tunings_program(), midr).split()
    assert ids[0] == best
    assert sorted(ids) == ["generic", "neon:4", "neon:5", "neon:8"]


@pytest.mark.parametrize("first, best", [
    pytest.param("0x00000000410fd083", "neon:8", id="alone"),
    pytest.param("0x00000000410fd034", "neon:4", id="beside-an-a53"),
    pytest.param(None, "neon:4", id="beside-an-offline-cpu"),
])
def test_an_a72_goes_wide_only_among_its_own_kind(first, best, tmp_path):
    for cpu in range(1, os.sysconf("SC_NPROCESSORS_CONF")):
        (tmp_path / f"midr{cpu}").write_text("0x00000000410fd083\n")
    if first:
        (tmp_path / "midr0").write_text(f"{first}\n")
    assert run("qemu-aarch64", tunings_program(), "410fd083", cwd=tmp_path).split()[1] == best


def test_big_endian_build_offers_no_neon():
    """There is no big-endian C library to link with, so see if the optimiser keeps a backend."""
    stubs = OUT / "big-endian/gnu/stubs-lp64_be.h"
    stubs.parent.mkdir(parents=True, exist_ok=True)
    stubs.touch()

    def offers_neon(order):
        return '"neon:4' in compile_to("glue.s", *GCC, order, "-O2", "-S",
                                       f"-I{stubs.parent.parent}",
                                       ROOT / "arm64/blake3_glue.c").read_text()

    assert offers_neon("-mlittle-endian") and not offers_neon("-mbig-endian")
