# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The emulators.  Each gives the command that boots a kernel with its console on stdout."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from . import RigError, backport
from .install import require
from .kernel import Kernel
from .shell import run


class Machine(Protocol):
    def command(self, kernel: Kernel, initrd: Path | None, append: str, disks: Sequence[Path],
                scratch: Path) -> list[str]: ...


def x86_cpu(model: str = "") -> str:
    """QEMU 7.2 can corrupt the flags after a cmpxchg16b, which now and then kills a guest."""
    return f"{model or 'max,la57=off'},cx16=off"


@dataclass(frozen=True)
class Qemu:
    """Software emulation, with AVX2 at most; KVM=1 in the environment asks for KVM.

    Disks are /dev/vda, /dev/vdb and so on.
    """

    cpu: str = ""
    cpus: int = 1
    memory: int = 512
    options: Sequence[str] = ()

    def command(self, kernel: Kernel, initrd: Path | None, append: str, disks: Sequence[Path],
                scratch: Path) -> list[str]:
        if kernel.arch == "arm64":
            # The "max" CPU emulates pointer authentication, at great cost.
            argv = ["qemu-system-aarch64", "-M", "virt", "-cpu", self.cpu or "cortex-a72"]
            append = f"console=ttyAMA0 {append}"
        elif kernel.arch == "arm":
            # Debian's kernel has no LPAE, and cannot reach devices above 4 GiB.
            argv = ["qemu-system-arm", "-M", "virt,highmem=off", "-cpu", self.cpu or "cortex-a15"]
            append = f"console=ttyAMA0 {append}"
        elif kernel.arch == "riscv":
            argv = [*backport.qemu_system_riscv(), "-M", "virt",
                    "-cpu", self.cpu or "rv64,v=true,vlen=256,zvbb=true"]
            append = f"console=ttyS0 {append}"
        else:
            accel = "kvm" if os.environ.get("KVM") == "1" else "tcg"
            argv = ["qemu-system-x86_64", "-accel", accel, "-cpu", x86_cpu(self.cpu)]
            append = f"console=ttyS0 reboot=t no_timer_check {append}"
        argv += ["-nodefaults", "-no-user-config", "-nic", "none", "-display", "none", "-no-reboot",
                 "-serial", "stdio", "-m", str(self.memory),
                 "-smp", f"{self.cpus},sockets={self.cpus}",
                 "-kernel", str(kernel.elf or kernel.image), "-append", append]
        if initrd:
            argv += ["-initrd", str(initrd)]
        for disk in disks:
            name = str(disk).replace(",", ",,")
            argv += ["-drive", f"file={name},format=raw,if=virtio,cache=unsafe"]
        return [*argv, *self.options]


@dataclass(frozen=True)
class Bochs:
    """The only emulator with AVX-512.  It is slow: give it a small kernel and little to do."""

    cpu: str = "corei7_skylake_x"
    memory: int = 256

    def command(self, kernel: Kernel, initrd: Path | None, append: str, disks: Sequence[Path],
                scratch: Path) -> list[str]:
        if disks or not initrd:
            raise RigError("a Bochs guest has an initramfs and no disks")
        require("bochs")
        disc = scratch / "disc"
        disc.mkdir(exist_ok=True)
        shutil.copy("/usr/lib/ISOLINUX/isolinux.bin", disc)
        shutil.copy("/usr/lib/syslinux/modules/bios/ldlinux.c32", disc)
        shutil.copy(kernel.image, disc / "linux")
        shutil.copy(initrd, disc / "initrd")
        # Linux does not boot with Bochs's rendering of the features cleared here.
        (disc / "isolinux.cfg").write_text(
            "default linux initrd=initrd console=ttyS0,115200 reboot=t no_timer_check "
            f"{append} clearcpuid={','.join(['xsaves,xsavec,fsrm,pku,ht', *cleared(append)])}\n")
        run("xorriso", "-as", "mkisofs", "-o", scratch / "boot.iso", "-b", "isolinux.bin",
            "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table", disc)
        (scratch / "bochsrc").write_text(f"""\
            megs: {self.memory}
            cpu: model={self.cpu}, ips=200000000, reset_on_triple_fault=0
            ata0-master: type=cdrom, path=boot.iso, status=inserted
            boot: cdrom
            com1: enabled=1, mode=file, dev=/dev/fd/3
            display_library: term
            speaker: enabled=0
            sound: driver=dummy
            panic: action=fatal
            log: bochs.log
            """)
        (scratch / "debugger").write_text("continue\nquit\n")
        # Its display needs a terminal, which script provides.
        return ["sh", "-c", "TERM=vt100 exec script -qc 'bochs -q -f bochsrc -rc debugger' "
                "screen.log 3>&1 >/dev/null"]


def cleared(append: str) -> list[str]:
    """Only the last clearcpuid= counts, so ours must repeat the caller's."""
    return [word.partition("=")[2] for word in append.split() if word.startswith("clearcpuid=")]


@dataclass(frozen=True)
class Uml:
    """User-Mode Linux: the host's CPU at full speed.  Disks are /dev/ubda and so on."""

    memory: int = 512

    def command(self, kernel: Kernel, initrd: Path | None, append: str, disks: Sequence[Path],
                scratch: Path) -> list[str]:
        # Its memory is a file in TMPDIR, which must allow execution.
        return ["env", f"TMPDIR={scratch}", str(kernel.image), f"mem={self.memory}M",
                f"uml_dir={scratch}", "con=null", "con0=null,fd:1",
                *([f"initrd={initrd}"] if initrd else []),
                *(f"ubd{i}={disk}" for i, disk in enumerate(disks)), *append.split()]
