# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Random volumes, damage and reads, which both verity targets go through side by side."""

import random

from rig import build
from tests.dm.parity import parity
from tests.dm.probing import LINE, POSITIONS, probe
from tests.guest.verity import Volume, flip

TARGETS = ("verity", "verity-blake3")
OPTIONS = ("ignore_corruption", "ignore_zero_blocks", "check_at_most_once",
           "try_verify_in_tasklet")
# Where the data device completes its reads.
CONTEXTS = ("softirq", "hardirq", "worker")
# Each scenario has one of these from the start.  Its data is changed later on as well.
FAULTS = ("none", "top", "middle", "leaf", "unreadable data", "unreadable hash", "data cut off",
          "hash cut off")
SECTOR = 512
AREA = 1 << 21
LONGEST_READ = 1 << 20


class Scenario:
    def __init__(self, number):
        self.rng = rng = random.Random(number)
        self.start = number * AREA // SECTOR
        self.fault = FAULTS[number % len(FAULTS)]
        # Only small hash blocks give a tree of three levels, which has a middle.
        deep = self.fault == "middle"
        # Options can hide a fault, so each is met once without any.
        plain = number < len(FAULTS)
        self.context = CONTEXTS[number % len(CONTEXTS)]
        # These roots mend every fault.  Beyond that, the kernel's target gets by on the copies that
        # it has cached, and in Linux 6.12 it does not mend a hash block that cannot be read.
        mendable = number // len(FAULTS) % 4 == 3 and self.fault in FAULTS[:5]
        self.roots = rng.choice((6, 7, 9)) if mendable else 0
        version, salt = rng.choice((0, 1, 1)), rng.choice((0, 1, 32, 32, 65, 256, 1100))
        data_block = rng.choice((512, 1024, 2048, 4096, 4096))
        hash_block = 512 if deep else rng.choice((512, 1024, 4096, 4096, 16384))
        options = [option for option in OPTIONS if rng.random() < 0.4 and not plain]
        if self.roots:
            # The kernel's target is slow to mend large blocks.
            data_block = hash_block = min(data_block, hash_block, 1024)
        if self.roots and self.fault == "unreadable data":
            # It would also take a block as checked that it found in a failed read.
            options = [option for option in options if option != "check_at_most_once"]
        if self.fault in ("unreadable hash", "hash cut off"):
            # The kernel's target would drop the failed block in a softirq.  lockdep shows that
            # this can deadlock on dm-bufio's global_spinlock.  Ours uses no dm-bufio there.
            options = [option for option in options if option != "try_verify_in_tasklet"]
        self.volume = volume = Volume(version, salt, data_block, hash_block, " ".join(options))
        self.blocks = rng.choice((129, 200) * (not deep) + (257, 300))
        if self.fault == "none":
            # A volume of one block has no tree.
            self.blocks = (self.blocks, 1, 2)[number // len(FAULTS) % 3]
        self.sectors = volume.data_block // SECTOR
        self.data = b"".join(bytes(volume.data_block) if rng.random() < 0.2
                             else rng.randbytes(volume.data_block) for _ in range(self.blocks))
        self.root, self.tree = volume.tree(self.data)
        self.leaves = -(-self.blocks * 32 // volume.hash_block)
        self.parity = parity(self.data + self.tree, data_block, self.roots) if self.roots else b""
        self.damage_tree()
        self.script = self.write_script()

    def __str__(self):
        return f"{self.fault}-{self.blocks}-blocks-{self.roots}-roots-{self.context}-{self.volume}"

    def damage_tree(self):
        size = self.volume.hash_block
        count = len(self.tree) // size
        choices = {"top": [0], "middle": range(1, count - self.leaves),
                   "leaf": range(count - self.leaves, count)}.get(self.fault)
        if choices:
            self.tree = flip(self.tree, self.rng.choice(choices) * size + self.rng.randrange(size))

    def lower_table(self, name, sectors):
        """A view of this scenario's part of a disk, in the form of dmsetup --concise."""
        def linear(first, end):
            return f"{first} {end - first} spy ${name}_disk {self.start + first} {self.context}"

        if self.fault != f"unreadable {name}":
            return linear(0, AREA // SECTOR)
        hole = self.rng.randrange(1, sectors + 1) if sectors > 1 else 1
        return f"{linear(0, hole)},{hole} 1 error,{linear(hole + 1, AREA // SECTOR)}"

    def cut_off(self, name, sectors):
        if self.fault != f"{name} cut off":
            return ""
        table = f"0 {max(sectors * 2 // 3, 1)} linear ${name}_disk {self.start}"
        return f'dmsetup reload {name} --table "{table}"; dmsetup resume {name}\n'

    def span(self):
        first = self.rng.randrange(self.blocks)
        longest = self.rng.choice((1, 4, 20, 40, 250))
        return first, min(self.rng.randint(1, longest), self.blocks - first)

    def direct_reads(self, changed):
        """Each changed block is met at every position of a batch.  Then come random reads."""
        most = min(self.blocks, LONGEST_READ // self.volume.data_block)
        positions = (0, 7, 16) if self.roots else POSITIONS
        commands = [("sums", 0, 0), ("read", 0, most), ("read", self.blocks - most, most)]
        commands += [("read", block - before, min(before + 2, self.blocks - block + before))
                     for block in changed for before in reversed(positions) if before <= block]
        for _ in range(8):
            first, count = self.span()
            if count > 1 and self.rng.random() < 0.25:
                commands += [("ring", 1, self.rng.randint(1, count)), ("wrap", first, count)]
            else:
                commands.append(("read", first, count))
        return commands

    def on_both(self, how, commands, block_size):
        return "".join(probe(f"/dev/mapper/{target} /dev/mapper/good $data_disk {how}",
                             [*commands, LINE], block_size) for target in TARGETS)

    def reads(self, changed=()):
        """Direct and cached reads, and direct ones whose blocks cross pages in memory."""
        def in_sectors(commands):
            return [(name, at * self.sectors, n * self.sectors) for name, at, n in commands]

        skewed = [("skew", self.rng.randrange(1, 8), 0),
                  *in_sectors(("read", *self.span()) for _ in range(3))]
        cached = [("sums", 0, 0), *(("read", *self.span()) for _ in range(2))]
        return (self.on_both("direct", in_sectors(self.direct_reads(changed)) + skewed, SECTOR)
                + self.on_both("cached", cached, self.volume.data_block))

    def change_and_read(self):
        flips = [("flip", self.rng.randrange(self.blocks * self.sectors), 1) for _ in range(2)]
        return (probe("/dev/mapper/data /dev/mapper/good /dev/mapper/raw direct", flips, SECTOR)
                + self.reads([flips[0][1] // self.sectors]))

    def write_script(self):
        volume, options = self.volume, self.volume.options.split()
        sizes = {"data": len(self.data) // SECTOR, "hash": len(self.tree) // SECTOR}
        lower = [f"{name},,,ro,{self.lower_table(name, size - 1)}" for name, size in sizes.items()]
        lower += [f"{name},,,rw,0 {AREA // SECTOR} linear ${disk}_disk {self.start}"
                  for name, disk in (("raw", "data"), ("good", "good"))]
        if self.roots:
            options += ["use_fec_from_device", "$parity_disk", "fec_roots", self.roots,
                        "fec_start", self.start // self.sectors,
                        "fec_blocks", sum(sizes.values()) // self.sectors]
        words = (volume.version, "/dev/mapper/data /dev/mapper/hash", volume.data_block,
                 volume.hash_block, self.blocks, 0, "blake3", self.root.hex(),
                 volume.salt.hex() or "-", len(options), *options)
        upper = [f"{target},,,ro,0 {sizes['data']} {target} {' '.join(map(str, words))}"
                 for target in TARGETS]
        return (f"""trap 'dmsetup remove_all' EXIT
                    dmsetup create --concise "{";".join(lower)}"
                    dmsetup create --concise "{";".join(upper)}"
                    """
                + "".join(self.cut_off(name, size) for name, size in sizes.items())
                + self.reads() + self.change_and_read()
                + f"dmsetup status {' '.join(TARGETS)} | cut -d' ' -f{self.status_fields()}\n"
                + f"dmsetup table {' '.join(TARGETS)} | cut -d' ' -f5-\n")

    def status_fields(self):
        """Readahead makes the count of mended blocks vary.  And while the kernel's target mends
        a hash block, it looks for digests in that very block, and reports it as corrupt."""
        if not self.roots:
            return "5-"
        return "3" if self.fault in ("top", "middle", "leaf") else "5"


def add_targets(guest):
    guest.add_module("dm-verity", build.module(guest.kernel, "tests/dm/spy"))
    guest.add_program("dmsetup", build.probe(guest.kernel.arch))


def add_scenarios(guest, folder, scenarios):
    """Attach the disks, and return each scenario's script.  They must be numbered from 0."""
    add_targets(guest)
    disks = ""
    for name, part in (("data", "data"), ("good", "data"), ("hash", "tree"), ("parity", "parity")):
        (folder / name).write_bytes(b"".join(getattr(scenario, part).ljust(AREA, b"\0")
                                             for scenario in scenarios))
        disks += f"{name}_disk={guest.add_disk(folder / name)}\n"
    return {scenario: disks + scenario.script for scenario in scenarios}


def sides(result):
    """What the kernel's target printed, and what ours did."""
    lines = result.check().splitlines()
    assert len(lines) == 12, lines
    return lines[0::2], lines[1::2]
