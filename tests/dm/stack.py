# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A volume with parity that is large enough for reads in pieces, with spies above and below."""

import random

from tests.dm.parity import parity
from tests.dm.probing import LINE, probe
from tests.dm.scenarios import add_targets
from tests.guest.verity import PAGE, Volume

BLOCKS = 600
# The tree is a top block and five leaves.  With two roots, block N shares its codewords with the
# blocks N + 3, N + 6 and so on, where hash block H counts as block 600 + H.
HASH_BLOCKS = 6
ROOTS = (2, 3, 24)
# A read of this many blocks is one request, and is checked in pieces of PIECE blocks.
LARGE, PIECE = 256, 16
PARITY_BLOCKS = 3 * max(ROOTS)
# A deferred removal frees the name before the target.  Linux 6.12 may fail to make dm-bufio's slab
# cache for a new target while it is still destroying that of the old one.
AWAIT_REMOVAL = "until grep -qx 0 /sys/module/dm_verity_blake3/refcnt; do sleep 0.1; done"


def fec(roots=2):
    return (f"use_fec_from_device $parity_disk fec_roots {roots} fec_blocks {BLOCKS + HASH_BLOCKS} "
            f"fec_start {ROOTS.index(roots) * PARITY_BLOCKS}")


def run(*commands, how="direct", device="top"):
    return probe(f"/dev/mapper/{device} $good_disk $data_disk {how}", [*commands, LINE])


def damage(disk, *commands):
    """Change one of the disks."""
    return probe(f"${disk}_disk $good_disk ${disk}_disk direct", commands)


def seen(device, fields):
    """Some words of a spy's status, counted from 1."""
    return f"dmsetup status {device} | cut -d' ' -f4- | cut -d' ' -f{fields}\n"


def spy(disk, context, first=0, end=BLOCKS):
    return f"{first * 8} {(end - first) * 8} spy ${disk}_disk {first * 8} {context}"


def with_hole(disk, block):
    return f"{spy(disk, 'as-is', 0, block)},{block * 8} 8 error,{spy(disk, 'as-is', block + 1)}"


class Stack:
    def __init__(self, guest, folder):
        data = random.Random(7).randbytes(BLOCKS * PAGE)
        self.root, tree = Volume().tree(data)
        parities = b"".join(parity(data + tree, PAGE, roots).ljust(PARITY_BLOCKS * PAGE, b"\0")
                            for roots in ROOTS)
        add_targets(guest)
        self.disks = self.restore = ""
        for name, content in (("data", data), ("good", data), ("hash", tree), ("parity", parities)):
            (folder / name).write_bytes(content.ljust(BLOCKS * PAGE, b"\0"))
            self.disks += f"{name}_disk={guest.add_disk(folder / name)}\n"
            if name != "good":
                guest.add_file(f"intact/{name}", content)
                self.restore += (f"dd if=/intact/{name} of=${name}_disk bs=1M conv=fsync "
                                 "status=none\n")

    def table(self, target, options=""):
        return (f"0 {BLOCKS * 8} {target} 1 /dev/mapper/data /dev/mapper/hash {PAGE} {PAGE} "
                f"{BLOCKS} 0 blake3 {self.root.hex()} {Volume().salt.hex()} "
                f"{len(options.split())} {options}")

    def script(self, target, body, options="", data=None, tree=None):
        """Run body with intact disks and the volume "v", under the spy "top"."""
        return f"""{self.disks}
            trap 'dmsetup remove_all' EXIT
            {self.restore}
            dmsetup create --concise "data,,,ro,{data or spy("data", "hardirq")}"
            dmsetup create --concise "hash,,,ro,{tree or spy("hash", "as-is")}"
            table="{self.table(target, options)}"
            dmsetup create -r v --table "$table"
            dmsetup create -r top --table "0 {BLOCKS * 8} spy /dev/mapper/v 0 as-is"
            {body}"""
