# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A process checks its vector registers while the kernel hashes in every context."""

from functools import cache
from pathlib import Path

import pytest

from rig import build, kernels
from rig.guest import Guest
from rig.machines import Bochs, Qemu

HERE = Path(__file__).parent
X86 = ["avx2:8", "avx2:16", "sse41", "sse2"]
CONTEXTS = ["task", "softirq", "hardirq"]

# The kernel, the machine, its registers, and the backends to load.
RIGS = {
    "6.12": ("6.12", Qemu(), "ymm", X86),
    "avx512": ("kunit", Bochs(), "zmm", ["avx512:8", "avx512:16", "avx512:32", "avx512:zen4",
                                         "avx512:zen5", "avx2", "sse2"]),
    "6.1": ("6.1", Qemu(), "ymm", X86),
    "7.3": ("7.3", Qemu(), "ymm", X86),
    "arm64-6.12": ("arm64-6.12", Qemu(), "neon", ["neon", "neon:4"]),
    "arm64-7.3": ("arm64-7.3", Qemu(), "neon", ["neon"]),
    "arm-6.1": ("arm-6.1", Qemu(), "neon", ["neon", "arm"]),
    "arm-6.12": ("arm-6.12", Qemu(), "neon", ["neon", "arm"]),
    "riscv-6.12": ("riscv-6.12", Qemu(), "rvv", ["rvv:zvbb", "rvv:base"]),
}
QUICK_RIGS = {"6.12", "avx512"}


def contexts(rig):
    """On RISC-V, a process has no vector registers to lose during its own system call."""
    return CONTEXTS[1:] if RIGS[rig][2] == "rvv" else CONTEXTS


def script(backend, clobber=-1):
    return f"""
        modprobe blake3 backend={backend}
        trap 'rmmod blake3_storm blake3' EXIT
        modprobe blake3_storm clobber={clobber}
        registers {20 if clobber < 0 else 1000}
    """


@cache
def boot(rig):
    name, machine, _, backends = RIGS[rig]
    kernel = kernels.get(name)
    guest = Guest(kernel, machine)
    guest.add_module(build.module(kernel), build.module(kernel, "tests/registers/storm"))
    guest.add_program(build.program(HERE / "registers.c", kernel.arch, str(HERE / "hold.S")))
    # The scalar backend opens no FPU section, which could undo the sabotage.
    return guest.run({**{backend: script(backend) for backend in backends},
                      **{context: script("generic", CONTEXTS.index(context))
                         for context in contexts(rig)}})


def cases(names):
    return [pytest.param(rig, name, marks=[pytest.mark.slow] * (rig not in QUICK_RIGS))
            for rig in RIGS for name in names(rig)]


@pytest.mark.parametrize("rig, backend", cases(lambda rig: RIGS[rig][3]))
def test_registers_survive(rig, backend):
    assert boot(rig)[backend].check().strip() == f"{RIGS[rig][2]} intact"


@pytest.mark.parametrize("rig, context", cases(contexts))
def test_sabotage_is_noticed(rig, context):
    assert f"the {RIGS[rig][2]} registers changed" in boot(rig)[context].check(status=1)
