# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""dm-verity volumes whose hash trees come from the oracle, not from our own tools."""

import random
from dataclasses import dataclass

from blake3 import blake3

PAGE = 4096
DATA = random.Random(4).randbytes(136 * PAGE)
BAD_PAGE = 77


def flip(content, offset):
    return content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1:]


@dataclass(frozen=True)
class Volume:
    version: int = 1
    salt_size: int = 32
    data_block: int = 4096
    hash_block: int = 4096
    options: str = ""
    target: str = "verity"

    def __str__(self):
        return (f"format{self.version}-salt{self.salt_size}-{self.data_block}-{self.hash_block}"
                + (self.options and f"-{self.options}"))

    @property
    def salt(self):
        return random.Random(self.salt_size).randbytes(self.salt_size)

    def digests(self, content, size):
        blocks = (content[at:at + size] for at in range(0, len(content), size))
        return b"".join(blake3(self.salt + block if self.version else block + self.salt).digest()
                        for block in blocks)

    def tree(self, data=DATA):
        """The root digest, and the levels as they lie on disk, from the top."""
        stored, level = b"", self.digests(data, self.data_block)
        while len(level) > 32:
            level += bytes(-len(level) % self.hash_block)
            stored = level + stored
            level = self.digests(level, self.hash_block)
        return level, stored


class Disks:
    """Intact data, changed data, and the trees of some volumes, attached to a guest."""

    def __init__(self, guest, folder, volumes):
        self.places, trees = {}, b""
        for volume in volumes:
            root, stored = volume.tree()
            self.places[volume] = root, len(trees), len(stored)
            # A copy follows whose last block is changed.
            trees += stored + flip(stored, len(stored) - volume.hash_block)
            trees += bytes(-len(trees) % PAGE)
        devices = []
        for number, content in enumerate((DATA, flip(DATA, BAD_PAGE * PAGE + 1234), trees)):
            (folder / str(number)).write_bytes(content)
            devices.append(guest.add_disk(folder / str(number)))
        self.intact, self.changed, self.trees = devices
        guest.add_module("dm-verity")
        guest.add_program("dmsetup")

    def table(self, volume, changed_data=False, changed_tree=False):
        root, start, size = self.places[volume]
        options = volume.options.split()
        table = (0, len(DATA) // 512, volume.target, volume.version,
                 self.changed if changed_data else self.intact, self.trees,
                 volume.data_block, volume.hash_block, len(DATA) // volume.data_block,
                 (start + size * changed_tree) // volume.hash_block, "blake3", root.hex(),
                 volume.salt.hex() or "-", *([len(options), *options] if options else []))
        return " ".join(map(str, table))

    def create(self, name, volume, **changes):
        """The command that makes /dev/mapper/NAME."""
        return f"dmsetup create -r {name} --table '{self.table(volume, **changes)}'"
