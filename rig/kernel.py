# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the rig knows about a kernel, however it was come by."""

from dataclasses import dataclass
from pathlib import Path

from .install import require

# The Debian suite that carries each version.  A backports suite drops a kernel when the next
# one arrives, so only tests that are marked slow may use those versions.
SUITES = {"6.1": "bookworm", "6.12": "bookworm", "7.3": "trixie-backports"}
# Linux 7.3 needs a later clang than Debian 12's default.
LLVM = 19


@dataclass(frozen=True)
class Arch:
    debian: str
    image: str
    cross: str = ""         # the prefix of its toolchain, which rig/packages/ARCH.txt installs
    suite: str = "bookworm"     # the oldest one that has the port


ARCHES = {
    "x86_64": Arch("amd64", "arch/x86/boot/bzImage"),
    "um": Arch("amd64", "linux"),
    "i386": Arch("i386", "arch/x86/boot/bzImage", "i686-linux-gnu-"),
    "arm64": Arch("arm64", "arch/arm64/boot/Image", "aarch64-linux-gnu-"),
    "arm": Arch("armhf", "arch/arm/boot/zImage", "arm-linux-gnueabihf-"),
    "riscv": Arch("riscv64", "arch/riscv/boot/Image", "riscv64-linux-gnu-", "trixie"),
}


def toolchain(arch: str, clang: bool = False) -> tuple[str, ...]:
    """Install a compiler, and return the variables that make kbuild use it."""
    cross = ARCHES[arch].cross
    require("module", *([arch] if cross else []), *(["slow/clang"] if clang else []))
    return (f"CROSS_COMPILE={cross}", f"LLVM=-{LLVM}" if clang else f"CC={cross}gcc")


@dataclass(frozen=True)
class Kernel:
    name: str
    arch: str               # a key of ARCHES
    release: str            # what uname -r says
    image: Path
    kdir: Path              # for make -C
    modules: Path           # its own loadable modules, as under /lib/modules/RELEASE
    make: tuple[str, ...]   # variables that a build against kdir needs
    elf: Path | None = None     # the image uncompressed, if QEMU can boot that

    @property
    def config(self) -> Path:
        return self.kdir / ".config"

    def option(self, name: str) -> str:
        """The value of CONFIG_name, or "" if it is not set."""
        return self.config.read_text().partition(f"\nCONFIG_{name}=")[2].partition("\n")[0]
