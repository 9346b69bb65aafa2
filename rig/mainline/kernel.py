# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Kernels that have the series for mainline applied, and nothing else of ours."""

from functools import cache
from pathlib import Path

from .. import BUILD, build, kbuild
from ..cache import cached
from ..kernel import Kernel
from . import COVER_LETTER, VERSION, templates, write

HERE = Path(__file__).parent


def series() -> list[Path]:
    """The generated patches, with the cover letter first."""
    inputs = [COVER_LETTER, *templates(), *sorted(HERE.glob("*.py")),
              *build.listed("blake3-files"), *build.listed("blake3-headers")]
    folder = cached(BUILD / "mainline", lambda out: write(kbuild.source(VERSION), out), inputs)
    return sorted(folder.iterdir())


@cache
def kernel(arch: str) -> Kernel:
    # Only x86 finds its PCI bus by itself.
    fragments: list[str | Path] = ["kunit", "verity", HERE / "series.config",
                                   *(["pci-host"] if arch != "x86_64" else [])]
    return kbuild.build(f"series-{arch}", VERSION, arch, fragments, patches=series()[1:])
