# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The patched dm-integrity, which hashes in batches, beside the stock one in the same boot."""

import random
from itertools import accumulate, pairwise, permutations
from typing import NamedTuple

import pytest
from patched_guests import TIMEOUT, new_guest

from rig.patched import stock
from tests.dm.probing import LINE, POSITIONS, SPAN, probe, shared_buffers
from tests.guest import matrix

pytestmark = pytest.mark.slow

TARGETS = ("integrity", "integrity-stock")
KEY = bytes(range(32)).hex()
KEYED = f"internal_hash:blake3:{KEY} fix_hmac"
# The lengths of requests, in blocks, lie on both sides of a batch and of a section of the journal.
LENGTHS = (1, 2, 15, 16, 17, 33, 20)
BLOCKS = sum(LENGTHS)
REQUESTS = list(zip(accumulate(LENGTHS, initial=0), LENGTHS, strict=False))
DATA = random.Random(34).randbytes(BLOCKS * 4096)
CALLS = "cat /sys/module/batch_counter/parameters/calls\n"


class Setup(NamedTuple):
    mode: str
    options: str = KEYED
    block: int = 4096
    tag: int = 32
    journal: int = 2048
    # In inline mode, the room for a tag on the device below.
    room: int = 0

    def open(self, target, more=""):
        """The data is on /dev/ram0, and all else on /dev/ram1."""
        device, sectors = "/dev/ram0", BLOCKS * self.block // 512
        options = f"meta_device:/dev/ram1 block_size:{self.block} journal_sectors:{self.journal}"
        script = ""
        if self.mode == "I":
            script = (f"dmsetup create below --table '0 {sectors + 64} integrity-stock {device} 0 "
                      f"{self.room} D 3 {options}'\n")
            device, options = "/dev/mapper/below", f"block_size:{self.block}"
        timer = {"J": "commit_time:1000000", "B": "bitmap_flush_interval:1000000"}
        words = f"{options} {self.options} {timer.get(self.mode, '')} legacy_recalculate {more}"
        return (f"{script}dmsetup create v --table '0 {sectors} {target} {device} 0 {self.tag} "
                f"{self.mode} {len(words.split())} {words}'\n")

    def write(self):
        return (probe("/dev/mapper/v /good /dev/mapper/v direct",
                      [("mend", *request) for request in REQUESTS], self.block)
                + "sync /dev/mapper/v\n")

    def probe(self, commands):
        # In inline mode, the superblock comes before the data.
        return (f"dmsetup create raw --table '0 1024 linear /dev/ram0 {8 * (self.mode == 'I')}'\n"
                + probe("/dev/mapper/v /good /dev/mapper/raw direct", commands, self.block)
                + "dmsetup remove raw\n")

    def read(self):
        return self.probe([*(("read", *request) for request in REQUESTS), LINE])


SETUPS = {
    "direct": Setup("D"),
    "direct, no key or salt": Setup("D", "internal_hash:blake3"),
    "direct, short tags": Setup("D", f"internal_hash:blake3-keyed:{KEY}", 512, 13),
    "direct, longest tags": Setup("D", block=1024, tag=255),
    "bitmap": Setup("B", block=2048),
    "journal": Setup("J", f"{KEYED} journal_mac:blake3:{KEY}"),
    "journal, short tags": Setup("J", block=512, tag=16),
    "journal that wraps, long tags": Setup("J", tag=40, journal=512),
    "inline": Setup("I", room=32),
    "inline, room to spare": Setup("I", block=512, tag=40, room=64),
}
BLANK = ("for n in 0 1; do dd if=/dev/zero of=/dev/ram$n bs=2M count=1 conv=fsync status=none; "
         "done\n")
CLOSE = "dmsetup remove_all\n"
MISMATCHES = "dmsetup status v | cut -d' ' -f4\n"
RECALCULATED = "until dmsetup status v | awk '{ exit $6 != \"-\" && $6 < $5 }'; do sleep 1; done\n"
ALL_READ = len(REQUESTS) * "."
# Each damaged block fails a read that has it, and not the read that starts after it.
DAMAGE = [command for at in POSITIONS for command in (
    ("flip", 3 + at, 1), ("read", 3, SPAN), ("read", 4 + at, SPAN), ("flip", 3 + at, 1))]


def save(name):
    return (f"for n in 0 1; do dd if=/dev/ram$n of={name}$n bs=2M count=1 iflag=direct "
            "status=none; done\n")


def restore(name):
    return f"for n in 0 1; do dd if={name}$n of=/dev/ram$n bs=2M conv=fsync status=none; done\n"


def scripts(setup):
    """All start from one formatted disk, so that they have the same salt."""
    yield "format", BLANK + setup.open(TARGETS[1]) + CLOSE + save("empty")
    for writer, reader in permutations(TARGETS):
        yield ("write", writer), (restore("empty") + setup.open(writer) + setup.write()
                                  + save("crashed") + CLOSE + save("closed") + "md5sum closed?")
        yield ("read", reader), (
            setup.open(reader) + setup.read() + setup.probe([*DAMAGE, LINE]) + MISMATCHES
            + setup.probe(shared_buffers(0)) + MISMATCHES)
        yield ("crash", reader), (restore("crashed") + setup.open(reader) + RECALCULATED
                                  + setup.read() + MISMATCHES)
        yield ("recalculate", writer), (
            BLANK + f"dd if=/good of=/dev/ram0 seek={8 * (setup.mode == 'I')} conv=fsync "
            "status=none\n" + setup.open(writer, "recalculate") + RECALCULATED + CLOSE
            + setup.open(reader) + setup.read()
            + setup.probe([("flip", BLOCKS - 1, 1), ("read", BLOCKS - 1, 1)]))


def other_scripts():
    direct = SETUPS["direct"]
    for writer, reader in permutations(TARGETS):
        yield ("discard", writer), (
            BLANK + direct.open(writer, "allow_discards_keyed") + direct.write()
            + "blkdiscard -o 8192 -l 81920 /dev/mapper/v\n" + CLOSE
            + direct.open(reader, "allow_discards_keyed")
            + "dd if=/dev/mapper/v of=/dev/null bs=1M iflag=direct status=none\n" + MISMATCHES)
        yield ("another key", reader), (
            direct.open(reader, f"internal_hash:blake3:{KEY[::-1]} allow_discards_keyed")
            + direct.probe([("read", 30, SPAN)]))
        for hash_ in ("blake3-keyed", "blake3:0011", "blake3:"):
            yield (hash_, writer), BLANK + Setup("D", f"internal_hash:{hash_}").open(writer)


@pytest.fixture(scope="module", params=[False, True], ids=["7.3", "uml-7.3"])
def results(request, tmp_path_factory):
    guest = new_guest("7.3", request.param)
    guest.add_module("dm-integrity",
                     stock.target(guest.kernel, "7.3", "integrity", tmp_path_factory.mktemp("dm")))
    guest.add_program("dmsetup")
    guest.add_file("good", DATA)
    cases = {(name, step): script for name, setup in SETUPS.items()
             for step, script in scripts(setup)} | dict(other_scripts())
    got = guest.run({key: f"trap 'dmsetup remove_all' EXIT\n{script}"
                     for key, script in cases.items()}, 2 * TIMEOUT)
    for name in SETUPS:
        got[name, "format"].check()
    return got


@pytest.mark.parametrize("name", SETUPS)
def test_both_write_the_same_bytes(results, name):
    ours, theirs = (results[name, ("write", target)].check().splitlines() for target in TARGETS)
    # What stays behind in a journal that wraps depends on when it was committed.
    disks = 1 if "wraps" in name else 2
    assert len(ours) == 2 and ours[:disks] == theirs[:disks]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", SETUPS)
class TestEachOpensWhatTheOtherWrote:
    def test_damage_at_each_place_in_a_batch(self, results, name, target):
        count = str(len(POSITIONS))
        assert results[name, ("read", target)].check().split() == [
            ALL_READ, len(POSITIONS) * "E.", count, ".....", count]

    def test_after_a_crash(self, results, name, target):
        assert results[name, ("crash", target)].check().split() == [ALL_READ, "0"]

    def test_recalculated_tags(self, results, name, target):
        assert results[name, ("recalculate", target)].check().split() == [ALL_READ, "E"]


@pytest.mark.parametrize("target", TARGETS)
def test_discarded_blocks_and_keys(results, target):
    assert results["discard", target].check() == "0\n"
    assert results["another key", target].check() == "E"
    for hash_ in ("blake3-keyed", "blake3:0011", "blake3:"):
        results[hash_, target].check(status=1)
        assert "Error setting internal hash key" in results[hash_, target].log


@pytest.mark.parametrize("mode", "DJI")
def test_batches_are_full(mode):
    setup = Setup(mode, room=32)
    guest = new_guest("7.3", True)
    guest.add_module("dm-integrity")
    guest.add_program("dmsetup")
    # The device below an inline one has no hash, so either target will do.
    attach = setup.open("integrity", "recalculate").replace("-stock", "")
    direct = "bs=212K count=1 status=none"
    output = guest.run({"count": f"""{CALLS}{attach}{RECALCULATED}{CALLS}
        dd if=/dev/zero of=/dev/mapper/v oflag=direct {direct}; {CALLS}
        dmsetup suspend v; dmsetup resume v
        dd if=/dev/mapper/v of=/dev/null iflag=direct {direct}; {CALLS}"""})["count"].check()
    counts = [list(map(int, line.split(","))) for line in output.split()]
    recalculating, writing, reading = (
        {size: new - old for size, (old, new) in enumerate(zip(*pair, strict=True)) if new > old}
        for pair in pairwise(counts))
    assert recalculating[16] >= BLOCKS // 16 and writing == reading == {16: 3, 5: 1}


def test_a_volume_moves_between_debians_kernel_and_the_patched_one(tmp_path):
    """Here the tags lie among the data, and each kernel checks what the last one wrote."""
    (tmp_path / "disk").write_bytes(bytes(4 << 20))
    guests = [new_guest("7.3", True), matrix.new_guest("6.12"), new_guest("7.3", True)]
    for turn, guest in enumerate(guests):
        guest.add_module("dm-integrity")
        guest.add_program("dmsetup")
        guest.add_file("old", DATA[::1 if turn % 2 else -1])
        guest.add_file("new", DATA[::-1 if turn % 2 else 1])
        guest.run({"turn": f"""
            modprobe dm-integrity
            dmsetup create v --table '0 {BLOCKS * 8} integrity {guest.add_disk(tmp_path / "disk")} \
                0 32 J 5 block_size:4096 interleave_sectors:256 fix_padding {KEYED}'
            {"dd if=/dev/mapper/v bs=1M iflag=direct | cmp - /old" if turn else ""}
            dd if=/new of=/dev/mapper/v bs=1M oflag=direct; dmsetup remove v
        """})["turn"].check()
