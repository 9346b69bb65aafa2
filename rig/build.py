# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds the project's modules and programs for a guest."""

import os
import re
import shutil
from pathlib import Path

from . import BUILD, ROOT, RigError
from .cache import cached, locked
from .kernel import ARCHES, Kernel, toolchain
from .shell import JOBS, run

OUTPUT = ("build", BUILD.name, "debian")
SOURCE = re.compile(r"(Kbuild|Makefile|.*\.(c|h|S|mk|inc))(?<!\.mod\.c)")
# Kbuild's remarks that a tool differs from the kernel's are not about our code.
WARNING = re.compile(r"(warning|error): (?!the compiler differs|pahole version differs)", re.I)


def sources() -> list[Path]:
    found = [ROOT / "debian/changelog"]
    for folder, folders, names in os.walk(ROOT):
        folders[:] = [f for f in folders if f[0] != "." and f not in OUTPUT]
        found += [Path(folder, name) for name in names if SOURCE.fullmatch(name)]
    return sorted(found)


def kbuild(kernel: Kernel, where: Path, *variables: str) -> Path:
    """Build a folder's modules in place, and return the first .ko.  Any warning is an error."""
    output = run("make", "-C", kernel.kdir, f"M={where}", JOBS, *kernel.make, *variables, "modules")
    if WARNING.search(output):
        # A second build would find the objects up to date, and say nothing.
        for stale in where.rglob("*.o"):
            stale.unlink()
        faults = dict.fromkeys(line for line in output.splitlines() if WARNING.search(line))
        raise RigError("\n".join([f"the build for {kernel.release} was not clean:", *faults]))
    return min(where.glob("*.ko"))


def module(kernel: Kernel, folder: str = ".", *variables: str) -> Path:
    """Build the module of a folder that has a Kbuild file, and return its .ko.

    A module in a subfolder may call blake3.ko's exports.
    Each kernel gets its own copy of the sources, so that builds do not clash.
    """
    files = sources()

    def make(copy: Path) -> None:
        for path in files:
            twin = copy / path.relative_to(ROOT)
            if not twin.exists() or twin.read_bytes() != path.read_bytes():
                twin.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, twin)
        kbuild(kernel, copy, *variables)

    name = "-".join([kernel.name, *(re.sub(r"\W", "", v) for v in variables)])
    copy = cached(BUILD / "module" / name, make,
                  [kernel.config, str(kernel.image.stat().st_mtime), *files], incremental=True)
    if folder != ".":
        with locked(copy):
            kbuild(kernel, copy / folder, *variables, f"KBUILD_EXTRA_SYMBOLS={copy}/Module.symvers")
    return min((copy / folder).glob("*.ko"))


def verity_target(kernel: Kernel) -> Path:
    """dm-verity-blake3.ko, which is built along with blake3.ko."""
    return module(kernel).with_name("dm-verity-blake3.ko")


def program(source: Path, arch: str = "x86_64", *flags: str) -> Path:
    """Compile one C file into a static program for a guest."""
    def make(path: Path) -> None:
        toolchain(arch)
        run(f"{ARCHES[arch].cross}gcc", "-O2", "-Wall", "-Wextra", "-Werror", "-static", "-pthread",
            "-o", path / source.stem, source, *flags)

    inputs: list[str | Path] = [source, *sorted(source.parent.glob("*.h")), *flags]
    return cached(BUILD / "guest" / ARCHES[arch].debian / source.stem, make, inputs) / source.stem


def probe(arch: str = "x86_64") -> Path:
    """The program that damages, reads and times verity volumes."""
    return program(ROOT / "rig/probe.c", arch)


def make(*arguments: str) -> str:
    """Run the project's Makefile, one caller at a time, since tests run side by side."""
    with locked(BUILD / "make"):
        return run("make", "-C", ROOT, JOBS, *arguments)


def listed(name: str) -> list[Path]:
    """The files of one of the lists in sources.mk."""
    return [ROOT / file for file in run("make", "-s", "-C", ROOT, f"print-{name}").split()]
