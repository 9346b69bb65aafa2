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


def wrap(folder: Path) -> None:
    """Replace each program in a folder with a script that runs it on its suite's libraries."""
    libraries = SUITE.unpack(*LIBRARIES) / "usr/lib/x86_64-linux-gnu"
    for path in list(folder.rglob("*")):
        if (path.is_symlink() or not path.is_file() or path.read_bytes()[:4] != b"\x7fELF"
                or "program interpreter" not in run("readelf", "-l", path)):
            continue
        real = path.rename(f"{path}.elf")
        loader = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries)]
        path.write_text(f'#!/bin/sh\nexec {shlex.join(loader)} --argv0 "$0" '
                        f'{shlex.quote(str(real))} "$@"\n')
        path.chmod(0o755)


def gcc(triple: str) -> Path:
    """The suite's compiler for a target.  It calls this machine's assembler."""
    def unpack(root: Path) -> None:
        SUITE.extract(root, *(f"{name}-14-{triple.replace('_', '-')}" for name in ("cpp", "gcc")))
        wrap(root)
        (root / "usr" / triple).symlink_to(f"/usr/{triple}")

    return cached(CACHE / "compilers" / triple, unpack) / f"usr/bin/{triple}-gcc-14"
