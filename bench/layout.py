# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds two versions of a root in several layouts, and counts the blocks that an update needs."""

import argparse
import json
import os
import subprocess
import tempfile
from hashlib import sha256
from pathlib import Path

from rig import BUILD

BLOCK = 4096
EPOCH, DAY = 1750000000, 86400
# The file system, and the words for its mkfs.
LAYOUTS = [
    "erofs", "erofs -Einline_data", "erofs --chunksize=4096", "erofs -zlz4",
    "erofs -zlz4 -Einline_data", "ext4", "ext4 -Ometadata_csum", "squashfs -no-xattrs -comp lz4",
    "squashfs -no-xattrs -comp lz4 -no-fragments",
]


def blocks(source: Path, layout: str, epoch: int) -> list[bytes]:
    """A digest of each block of the file system."""
    kind, *words = layout.split()
    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder, "image")
        manifest = json.loads(subprocess.check_output(
            [BUILD / "bin/blake3-verity", "build", "--json", source, image, f"--fs={kind}",
             *(f"--mkfs-option={word}" for word in words)],
            env={**os.environ, "SOURCE_DATE_EPOCH": str(epoch)}))
        with image.open("rb") as data:
            return [sha256(data.read(BLOCK)).digest() for _ in range(manifest["data_blocks"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="a folder or a tar archive")
    parser.add_argument("new", type=Path, help="its next version, which is built a day later")
    parser.add_argument("layouts", nargs="*", default=LAYOUTS, help="such as 'erofs -zlz4hc'")
    args = parser.parse_args()
    print(f"{'Layout':44}{'Blocks':>8}{'New':>8}{'Share':>8}{'Ranges':>8}")
    for layout in args.layouts:
        seed = set(blocks(args.old, layout, EPOCH))
        new = [block not in seed for block in blocks(args.new, layout, EPOCH + DAY)]
        ranges = sum(now and not before for before, now in zip([False, *new], new, strict=False))
        share = sum(new) / len(new)
        print(f"{layout:44}{len(new):8}{sum(new):8}{share:8.2%}{ranges:8}", flush=True)


if __name__ == "__main__":
    main()
