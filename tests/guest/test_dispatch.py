# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The module never uses a vector feature that the CPU or the kernel withholds."""

import pytest

from rig.machines import Bochs, Qemu
from tests.guest.matrix import exercise, new_guest, with_backend

ORDER = ("sse2", "sse41", "avx2", "avx512")
# The machine, the kernel's command line, and the best backend that is left.
QUICK = {
    "sse2-only": (Qemu("qemu64"), "", "sse2"),
    "noxsave": (Qemu(), "noxsave", "sse41"),
}
SLOW = {
    "ssse3-without-sse4.1": (Qemu("Conroe"), "", "sse2"),
    "sse4.1-without-ssse3": (Qemu("qemu64,+sse4.1"), "", "sse2"),
    "sse4.1-only": (Qemu("Penryn"), "", "sse41"),
    "avx-without-avx2": (Qemu("SandyBridge"), "", "sse41"),
    "avx2-without-xsave": (Qemu("max,-xsave"), "", "sse41"),
    "avx2-without-bmi": (Qemu("max,-bmi1,-bmi2"), "", "avx2"),
    "kernel-clears-avx2": (Qemu(), "clearcpuid=avx2", "sse41"),
    "kernel-clears-avx": (Qemu(), "clearcpuid=avx", "sse41"),
    "kernel-clears-sse4.1": (Qemu(), "clearcpuid=sse4_1", "sse2"),
    "kernel-clears-avx512f": (Bochs(), "clearcpuid=avx512f", "avx2"),
    "kernel-clears-avx512vl": (Bochs(), "clearcpuid=avx512vl", "avx2"),
    "avx512-with-noxsave": (Bochs(), "noxsave", "sse41"),
}


@pytest.mark.parametrize(("machine", "append", "best"), [
    *(pytest.param(*row, id=name) for name, row in QUICK.items()),
    *(pytest.param(*row, id=name, marks=pytest.mark.slow) for name, row in SLOW.items())])
def test_dispatch(machine, append, best):
    guest = new_guest("kunit", machine, append)
    command = exercise().install(guest, "exercise")
    withheld = ORDER[ORDER.index(best) + 1:]
    results = guest.run({backend: with_backend(backend, command) for backend in ("", *withheld)})
    assert results[""].check().startswith(f"{best}\n")
    exercise().verify(results[""].output)
    for backend in withheld:
        results[backend].check(status=1)
        assert f'backend "{backend}" cannot run here' in results[backend].log


@pytest.mark.slow
@pytest.mark.parametrize(("kernel", "cpu", "append", "offered"), [
    ("riscv-6.12", "rv64", "", "generic"),
    ("riscv-6.12", "rv64,v=true,vlen=128", "", "rvv:base generic"),
    ("riscv-6.12", "rv64,v=true,vlen=1024,zvkb=true", "", "rvv:zvbb rvv:base generic"),
    ("arm-6.12", "cortex-a7", "", "neon arm generic"),
    ("arm-6.12", "cortex-a15,neon=off", "", "arm generic"),
    ("arm64-6.12", "cortex-a72", "", "neon:8 neon:4 neon:5 generic"),
    # A CPU that is offline might be an in-order one.
    ("arm64-6.12", "cortex-a72", "maxcpus=1", "neon:4 neon:5 neon:8 generic"),
])
def test_dispatch_on_arm_and_riscv(kernel, cpu, append, offered):
    guest = new_guest(kernel, Qemu(cpu, cpus=2), append)
    command = exercise().install(guest, "exercise")
    results = guest.run({backend: with_backend(backend, command) for backend in ("", "none")})
    results[""].check()
    exercise().verify(results[""].output)
    assert f"using backend {offered.split()[0]}\n" in results[""].log
    assert f"use one of: {offered}\n" in results["none"].log
