# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Kernels that have BLAKE3 built in and the series in patches/ applied."""

import shutil
from functools import cache
from pathlib import Path

from .. import ROOT, build, kbuild
from ..kbuild import FAST_SHA256, extend
from ..kernel import Kernel
from ..shell import run

VERSIONS = ("6.12", "7.3")
PATCHES = ROOT / "patches"
ADD_TO_KERNEL = PATCHES / "add-to-kernel"
HERE = Path(__file__).parent
COUNTER = HERE / "batch_counter.c"


def series(name: str) -> list[Path]:
    return sorted((PATCHES / name).glob("*.patch"))


def sources() -> list[Path]:
    """add-to-kernel, and all that it copies."""
    return [ADD_TO_KERNEL, *build.listed("blake3-files"), *build.listed("blake3-headers")]


def add_counter(tree: Path) -> None:
    """Send the batches of device-mapper and fs-verity through batch_counter.c."""
    shutil.copy(COUNTER, tree / "crypto")
    extend(tree / "crypto/Makefile", f"obj-y += {COUNTER.stem}.o")
    for folder in ("drivers/md", "fs/verity"):
        extend(tree / folder / "Makefile", "ccflags-y += -Dblake3_finup_many=counted_finup_many "
               "-Dblake3_finup_headed=counted_finup_headed")


@cache
def kernel(version: str, uml: bool = False) -> Kernel:
    """For QEMU, with KASAN and lockdep; or for User-Mode Linux, which counts its batches."""
    def prepare(tree: Path) -> None:
        run(ADD_TO_KERNEL, tree)
        if uml:
            add_counter(tree)
        if uml and version != "6.12":
            extend(tree / "lib/crypto/Makefile", last=FAST_SHA256)

    fragments: list[str | Path] = [HERE / "verity.config"]
    fragments += [HERE / "uml.config"] if uml else ["preempt", HERE / "checked.config"]
    inputs: list[str | Path] = [*sources(), *((COUNTER, FAST_SHA256) if uml else ())]
    return kbuild.build(f"patched-{'uml-' * uml}{version}", version, "um" if uml else "x86_64",
                        fragments, patches=series(f"linux-{version}"), prepare=prepare,
                        inputs=inputs)
