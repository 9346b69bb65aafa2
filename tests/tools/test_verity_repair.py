# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""verify lists every damaged range, and repair writes only blocks that have verified."""

import random
import re
from pathlib import Path

import pytest

from tests.tools.programs import VERITY, call, noise, ok, poke, refused

BLOCKS = 1000
VOLUME = ["data", "hash", "--root-hash-file=root"]
FEC = "--fec-device=fec"
# The hash file: superblock, top block, then a block for each 128 blocks of data.
TOP, LEAF = 4096, 8192
# With 2 roots, blocks this far apart share their parity.
COLUMNS = 4


@pytest.fixture(autouse=True)
def good(in_scratch_folder):
    Path("data").write_bytes(noise(BLOCKS * 4096))
    ok(VERITY, "format", *VOLUME, FEC)
    return contents()


def contents():
    return [Path(name).read_bytes() for name in ("data", "hash", "fec")]


def wipe(*blocks):
    for block in blocks:
        poke("data", block * 4096, bytes(4096))


def ranges(done):
    return [(name, int(at) // 4096, int(size) // 4096) for at, name, size in
            re.findall(r"failed at position (\d+) of (\w+): (\d+) bytes", done.stderr.decode())]


@pytest.mark.parametrize("seed", range(4))
def test_every_damaged_range_is_listed(seed):
    rng = random.Random(seed)
    damaged = {block for start in (0, BLOCKS - 1, *rng.sample(range(BLOCKS), 9))
               for block in range(start, min(start + rng.choice([1, 2, 300 >> seed]), BLOCKS))}
    wipe(*damaged)
    done = call(VERITY, "verify", *VOLUME)
    assert done.returncode == 2
    found = ranges(done)
    assert [block for _, first, n in found for block in range(first, first + n)] == sorted(damaged)
    assert [first for _, first, _ in found] == sorted(b for b in damaged if b - 1 not in damaged)


def test_data_under_a_damaged_hash_is_not_judged():
    poke("hash", LEAF + 4096)
    wipe(5, 130, 999)
    done = call(VERITY, "verify", *VOLUME)
    assert sorted(ranges(done)) == [("data", 5, 1), ("data", 999, 1), ("hash", 3, 1)]
    refused(done, 2, f"Cannot check {128 * 4096} bytes of data at position {128 * 4096}")


@pytest.mark.parametrize("roots", [2, 5, 24])
def test_as_many_blocks_in_a_column_as_there_are_roots(roots):
    ok(VERITY, "format", *VOLUME, FEC, f"--fec-roots={roots}")
    before, count = contents(), roots * -(-(BLOCKS + 9) // (255 - roots))
    wipe(*range(100, 100 + count))
    refused(call(VERITY, "repair", *VOLUME, FEC, f"--fec-roots={roots}"), 0, f"Repaired {count} ")
    assert contents() == before


def test_the_tree_is_repaired_too(good):
    poke("hash", TOP)
    poke("hash", LEAF + 4096)
    wipe(131)
    refused(call(VERITY, "repair", *VOLUME, FEC), 0, "Repaired 3 ")
    assert contents() == good


def test_what_cannot_be_repaired_is_left_as_it_is():
    wipe(0, COLUMNS, 2 * COLUMNS)
    hopeless = contents()
    wipe(1)
    done = call(VERITY, "repair", *VOLUME, FEC)
    refused(done, 2, "Repaired 1 ", "FEC cannot repair")
    assert len(ranges(done)) == 3 and contents() == hopeless


def test_forged_parity_writes_nothing():
    wipe(7)
    ok(VERITY, "format", "data", "other", FEC)
    poke("data", 7 * 4096)
    before = contents()
    refused(call(VERITY, "repair", *VOLUME, FEC), 2, "FEC cannot repair")
    assert contents() == before


def test_a_wrong_root_hash_writes_nothing():
    wipe(7)
    before = contents()
    refused(call(VERITY, "repair", "data", "hash", "0" * 64, FEC), 2, "Nothing was written")
    refused(call(VERITY, "repair", *VOLUME), 1, "--fec-device")
    assert contents() == before
