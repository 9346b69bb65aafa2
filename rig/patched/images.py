# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Disk images for the patched kernels' guests."""

from pathlib import Path

from .. import BUILD, build
from ..shell import run


def ext4(image: Path, megabytes: int, files: Path) -> Path:
    """A file system that allows fs-verity, holding a copy of a directory."""
    # With flex_bg, the first file would be scattered over the gaps between the bitmaps.
    run("mke2fs", "-q", "-t", "ext4", "-b", "4096", "-O", "verity,^has_journal,^flex_bg",
        "-d", files, image, f"{megabytes}M")
    return image


def blake3_verity() -> Path:
    program = BUILD / "bin/blake3-verity"
    build.make("tools")
    return program
