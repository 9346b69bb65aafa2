# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Damage and reads, with the verdicts that any verity target must give for each block."""

import random
import re
from typing import NamedTuple

from rig import build
from rig.patched import images
from rig.shell import run
from tests.dm.probing import LINE, POSITIONS, RINGS, SPAN, probe, shared_buffers

BLOCKS = 512
ZEROS = [400, 402, 403, *range(410, 430), 439]
AREA = 1 << 18


class Volume(NamedTuple):
    version: int = 1
    block_size: int = 4096
    salt: str = "5a" * 32


class Case(NamedTuple):
    script: str
    expected: list
    options: str = ""
    volume: Volume = Volume()


def direct(commands, block_size=4096):
    return probe("/dev/mapper/v /good $DATA direct", commands, block_size)


def each_position(first, reads, positions=POSITIONS):
    """Damage each block of a read in turn.  reads(bad) says what else to read then."""
    return [command for bad in (first + p for p in positions) for command in (
        ("flip", bad, 1), ("read", first, SPAN), *reads(bad), ("flip", bad, 1), LINE)]


def around(bad):
    return [("read", block, 1) for block in (bad - 1, bad, bad + 1)]


def nothing(bad):
    return []


def whole(block_size=4096):
    step = (1 << 20) // block_size
    return [*(("read", at, step) for at in (0, step)), LINE]


def at_most_once():
    """A failed read must have marked the blocks before the bad one as checked, and no others."""
    for p in POSITIONS:
        first = p * SPAN
        others = [first + i for i in range(SPAN) if i != p]
        yield from [("flip", first + p, 1), ("read", first, SPAN)]
        yield from (("flip", block, 1) for block in others)
        yield from (("read", first + i, 1) for i in range(SPAN))
        yield from (("mend", first, SPAN), LINE)


def geometry(volume):
    size = volume.block_size
    return Case(direct(whole(size) + each_position(3, around, [0, 15, 16]), size),
                ["..", *3 * ["E.E."]], volume=volume)


STATUS = "dmsetup status v | cut -d' ' -f4\n"
EVENTS = "$(cat /sys/kernel/uevent_seqnum)"
# The top hash block comes first, so this is the leaf block for data blocks 128 to 255.
FLIP_LEAF = "echo flip $((HASH_START * 8 + 16)) 8 | probe $HASH /good $HASH direct\n"
REPORTS = "dmesg | grep -oE '(meta)?data block' | cut -d' ' -f1\n"
GOOD_RINGS, BAD_RINGS = len(RINGS) * ".", len(RINGS) * "E"
CASES = {
    # First, because the kernel soon limits the rate of these messages.
    "order of errors": Case(
        FLIP_LEAF
        + direct([("flip", 125, 1), ("read", 120, SPAN), ("flip", 125, 1), LINE]) + REPORTS
        + direct([("read", 120, SPAN), LINE]) + FLIP_LEAF + REPORTS,
        ["E", "data", "E", "data", "metadata"]),
    "every length": Case(direct([*(("read", 7 * n, n) for n in range(1, 36)), LINE, *whole()])
                         + STATUS, [35 * ".", "..", "V"]),
    "bad block": Case(direct(each_position(118, around)) + STATUS, [*18 * ["E.E."], "C"]),
    "page cache": Case(probe("/dev/mapper/v /good $DATA cached", each_position(1, around)),
                       18 * ["E.E."]),
    "fec": Case(direct(each_position(118, nothing)) + STATUS, [*18 * ["."], "V"], "$FEC"),
    "fec of two": Case(direct([("flip", 21, 1), ("zero", 28, 1), ("read", 20, SPAN),
                               ("mend", 20, SPAN), LINE]), ["."], "$FEC"),
    "ignore_corruption": Case(
        f"before={EVENTS}\n"
        + direct([("flip", 20, 1), *each_position(1, nothing), ("flip", 20, 1)])
        + f"echo $(({EVENTS} - before))\n", [*18 * ["X"], "36"], "ignore_corruption"),
    "check_at_most_once": Case(
        direct(at_most_once()), ["E" + p * "X" + (SPAN - p) * "E" for p in POSITIONS],
        "check_at_most_once"),
    "checked blocks in a batch": Case(
        direct([*(("read", block, 1) for block in (3, 4, 9, 16)),
                ("flip", 17, 1), ("read", 1, 40), ("flip", 17, 1), ("read", 1, 40), LINE]),
        ["....E."], "check_at_most_once"),
    "ignore_zero_blocks": Case(
        direct(each_position(398, nothing) + whole()),
        [*("." if 398 + p in ZEROS else "E" for p in POSITIONS), ".."], "ignore_zero_blocks"),
    "a block that only looks zero": Case(
        direct([("zero", 405, 1), ("read", 398, 44), ("mend", 405, 1), ("read", 398, 44), LINE]),
        ["E."], "ignore_zero_blocks"),
    "softirq": Case(direct(whole() + whole() + each_position(118, around)),
                    ["..", "..", *18 * ["E.E."]], "try_verify_in_tasklet"),
    "softirq and fec": Case(direct(whole() + each_position(1, nothing, [0, 7, 15, 16])),
                            ["..", *4 * ["."]], "try_verify_in_tasklet $FEC"),
    "shared buffers": Case(direct(shared_buffers(5)) + STATUS, [GOOD_RINGS, "V"]),
    "shared buffers of 512 bytes": Case(direct(shared_buffers(5), 512) + STATUS, [GOOD_RINGS, "V"],
                                        volume=Volume(block_size=512)),
    "shared buffers in softirq": Case(direct(whole() + shared_buffers(5)), ["..", GOOD_RINGS],
                                      "try_verify_in_tasklet"),
    "shared buffers and a bad block": Case(
        direct([("flip", 7, 1), *shared_buffers(5), ("flip", 7, 1)]), [BAD_RINGS]),
    "shared buffers and fec": Case(
        direct([("flip", 7, 1), *shared_buffers(5), ("flip", 7, 1)]), [GOOD_RINGS], "$FEC"),
    # Zeroing block 402 wipes block 404, which shares its buffer.
    "shared buffers and zero blocks": Case(
        direct([("ring", 1, 2), ("wrap", 401, 4), LINE, *shared_buffers(390)]),
        [".", GOOD_RINGS], "ignore_zero_blocks"),
    "no salt": geometry(Volume(salt="-")),
    "long salt": geometry(Volume(salt="c3" * 255)),
    "512-byte blocks": geometry(Volume(block_size=512)),
    "1024-byte blocks": geometry(Volume(block_size=1024)),
    "format 0": geometry(Volume(version=0)),
}
# The same data, seen through a device that cannot read block 27.
CASES["unreadable block"] = Case(
    """printf '0 216 linear %s 0\\n216 8 error\\n224 3872 linear %s 224\\n' $DATA $DATA |
        dmsetup create holed
    dmsetup reload v --readonly --table "$(echo "$TABLE" | sed "s|$DATA|/dev/mapper/holed|")"
    dmsetup resume v
    """ + direct([("read", 20, SPAN), LINE]), ["."], "$FEC")


def add_disks(guest, folder, algorithms):
    """Attach the data, all trees and all FEC, and return each volume's shell variables."""
    data, trees, fec = (folder / name for name in ("data", "trees", "fec"))
    rng = random.Random(6)
    data.write_bytes(b"".join(bytes(4096) if n in ZEROS else rng.randbytes(4096)
                              for n in range(BLOCKS)))
    tools = {"blake3": images.blake3_verity(), "sha256": "veritysetup"}
    volumes = sorted({case.volume for case in CASES.values()})
    wanted = [(name, volume) for name in algorithms for volume in volumes]
    for disk in (trees, fec):
        disk.write_bytes(bytes(len(wanted) * AREA))

    guest.add_program("dmsetup", build.probe(guest.kernel.arch))
    guest.add_file("good", data)
    devices = "".join(f"{name}={guest.add_disk(disk)}\n"
                      for name, disk in (("DATA", data), ("HASH", trees), ("PARITY", fec)))
    variables = {}
    for n, (name, volume) in enumerate(wanted):
        size, own_tree, own_fec = volume.block_size, folder / f"{n}.tree", folder / f"{n}.fec"
        report = run(tools[name], "format", data, own_tree, "--no-superblock", f"--hash={name}",
                     f"--format={volume.version}", f"--salt={volume.salt}",
                     f"--data-block-size={size}", f"--hash-block-size={size}",
                     *([f"--fec-device={own_fec}"] if volume == Volume() else []))
        for disk, part in ((trees, own_tree), (fec, own_fec)):
            with disk.open("r+b") as file:
                file.seek(n * AREA)
                file.write(part.read_bytes() if part.exists() else b"")
        root, start = re.search(r"Root hash:\s+(\w+)", report)[1], n * AREA // size
        covered = BLOCKS + own_tree.stat().st_size // size
        variables[name, volume] = f"""{devices}HASH_START={start}
            FEC="use_fec_from_device $PARITY fec_roots 2 fec_blocks {covered} fec_start {start}"
            TABLE="0 {BLOCKS * 8} $TARGET {volume.version} $DATA $HASH {size} {size}"
            TABLE="$TABLE {BLOCKS * 4096 // size} {start} {name} {root} {volume.salt}"
            """
    return variables


def script(case, variables, target="verity", algorithm="blake3"):
    return f"""TARGET={target}
        {variables[algorithm, case.volume]}
        trap 'dmsetup remove_all' EXIT
        set -- {case.options}
        TABLE="$TABLE $# $*"
        dmsetup create v --readonly --table "$TABLE"
        {case.script}"""
