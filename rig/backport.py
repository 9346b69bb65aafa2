# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs programs from Debian 13 on a machine whose own C library may be too old for them."""

import shlex
from pathlib import Path

from . import CACHE
from .archive import Archive
from .cache import cached
from .shell import run

SUITE = Archive("trixie")
LIBRARIES = ("libc6", "libelf1t64", "libgmp10", "libisl23", "libmpc3", "libmpfr6", "libzstd1",
             "zlib1g")


def loader(root: Path) -> list[str]:
    """The start of a command that runs a program on the libraries unpacked under root."""
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries)]


def wrap(folder: Path) -> None:
    """Replace each program in a folder with a script that runs it on its suite's libraries."""
    start = shlex.join(loader(SUITE.unpack(*LIBRARIES)))
    for path in list(folder.rglob("*")):
        if (path.is_symlink() or not path.is_file() or path.read_bytes()[:4] != b"\x7fELF"
                or "program interpreter" not in run("readelf", "-l", path)):
            continue
        real = path.rename(f"{path}.elf")
        path.write_text(f'#!/bin/sh\nexec {start} --argv0 "$0" {shlex.quote(str(real))} "$@"\n')
        path.chmod(0o755)


def gcc(triple: str) -> Path:
    """The suite's compiler for a target.  It calls this machine's assembler."""
    def unpack(root: Path) -> None:
        SUITE.extract(root, *(f"{name}-14-{triple.replace('_', '-')}" for name in ("cpp", "gcc")))
        wrap(root)
        (root / "usr" / triple).symlink_to(f"/usr/{triple}")

    return cached(CACHE / "compilers" / triple, unpack) / f"usr/bin/{triple}-gcc-14"


def qemu_user(name: str) -> str:
    """An emulator for programs.  Debian 12's has no Zvbb, and tells a program of no vectors."""
    if name != "qemu-riscv64":
        return name

    def unpack(root: Path) -> None:
        [deb] = SUITE.download(root, "qemu-user")
        run("sh", "-c", f"dpkg-deb --fsys-tarfile {deb.name} | tar -x ./usr/bin/{name}", cwd=root)
        deb.unlink()

    return str(cached(CACHE / "emulators" / name, unpack) / "usr/bin" / name)


def qemu_system_riscv() -> list[str]:
    """The start of the command that boots a RISC-V guest, with its firmware."""
    def unpack(root: Path) -> None:
        SUITE.extract(root, "qemu-system-riscv", "opensbi",
                      *(name for name in SUITE.closure("qemu-system-riscv") if "lib" in name))

    root = cached(CACHE / "emulators/qemu-system-riscv", unpack)
    return [*loader(root), f"{root}/usr/bin/qemu-system-riscv64",
            "-bios", f"{root}/usr/lib/riscv64-linux-gnu/opensbi/generic/fw_dynamic.bin"]
