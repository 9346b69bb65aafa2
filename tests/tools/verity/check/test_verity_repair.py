# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""verify lists every damaged range, and repair writes only blocks that have verified."""

import json
import os
import random
import re
import subprocess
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


class Volume:
    """A volume with parity, whose blocks are numbered as the parity covers them."""

    def __init__(self, blocks, roots=2, size=4096, data=None):
        self.blocks, self.roots, self.size = blocks, roots, size
        self.options = [*VOLUME, FEC, f"--fec-roots={roots}"]
        for name in ("hash", "fec"):
            os.unlink(name)
        Path("data").write_bytes(data or noise(blocks * size))
        ok(VERITY, "format", *self.options, f"--data-block-size={size}",
           f"--hash-block-size={size}")
        self.good = contents()
        self.covered = blocks + len(self.good[1]) // size - 1
        self.columns = -(-self.covered // (255 - roots))

    def place(self, number):
        if number < self.blocks:
            return "data", number * self.size
        return "hash", (number - self.blocks + 1) * self.size

    def spoil(self, *numbers, start=0, size=None):
        """Change each of the bytes.  The salt is random, so fixed noise might equal them."""
        for number in numbers:
            name, offset = self.place(number)
            good = self.good[name == "hash"][offset + start:][:size or self.size]
            rng = random.Random(number)
            poke(name, offset + start, bytes(byte ^ rng.randrange(1, 256) for byte in good))

    def assert_mends(self, count, **options):
        """verify foretells what repair does, and writes nothing."""
        before = contents()
        assert f"Found {count} " in call(VERITY, "verify", *self.options, **options).stderr.decode()
        assert contents() == before
        done = call(VERITY, "repair", *self.options, **options)
        refused(done, 0, f"Repaired {count} ")
        assert contents() == self.good
        return done


@pytest.mark.parametrize("data", [0, 127, 128, 189])
@pytest.mark.parametrize("tree", [200, 201, 202])
def test_a_data_block_and_a_hash_block_in_one_column(data, tree):
    volume = Volume(200)
    volume.spoil(data, tree)
    volume.assert_mends(2)


@pytest.mark.parametrize("roots,size", [(2, 512), (2, 4096), (3, 512), (9, 1024), (24, 512)])
def test_any_blocks_up_to_the_number_of_roots(roots, size):
    """Only below a damaged hash block does it take a root to find the damage, or a search."""
    volume, rng = Volume(700, roots, size), random.Random(roots)
    for _ in range(12):
        hash_block = rng.randrange(volume.blocks, volume.covered)
        column = range(hash_block % volume.columns, volume.covered, volume.columns)
        damaged = {hash_block, *rng.sample(column, roots - 1 if roots <= 3 else roots - 2)}
        volume.spoil(*damaged)
        volume.assert_mends(len(damaged))


@pytest.mark.parametrize("roots", [2, 8, 24])
def test_one_stretch_across_the_end_of_the_data_and_the_top_of_the_tree(roots):
    volume = Volume(2000, roots, 512)
    count = roots * volume.columns
    for into_tree in (1, count // 3, min(count - 1, volume.covered - volume.blocks)):
        volume.spoil(*range(volume.blocks + into_tree - count, volume.blocks + into_tree))
        volume.assert_mends(count)


def test_hash_blocks_in_other_columns_are_mended_first():
    volume = Volume(BLOCKS, 24)
    leaves = [n for n in range(BLOCKS + 1, volume.covered) if n % volume.columns]
    data = random.Random(1).sample(range(0, BLOCKS, volume.columns), 24)
    volume.spoil(*leaves, *data)
    volume.assert_mends(len(leaves) + 24)


def test_what_follows_the_tree_is_covered_but_not_suspected():
    volume = Volume(17, 8, 512)
    poke("hash", len(volume.good[1]), noise(60 * 512))
    ok(VERITY, "format", *volume.options, "--data-block-size=512", "--hash-block-size=512")
    volume.good = contents()
    volume.spoil(1, 3, 5, 7, 9, 17)
    volume.spoil(19, size=1)
    volume.assert_mends(7)


def test_more_blocks_than_roots_if_they_are_damaged_at_different_bytes():
    volume = Volume(200)
    for number in range(10):
        volume.spoil(number, start=100 * number, size=50)
    volume.spoil(20, 21, start=3000, size=500)
    volume.assert_mends(12)


def test_blocks_of_zeros_cost_no_root():
    volume = Volume(200, data=bytes(10 * 4096) + noise(190 * 4096))
    volume.spoil(*range(12))
    volume.assert_mends(12)


@pytest.mark.parametrize("blocks,size", [(1, 4096), (2, 512), (20, 65536)])
def test_small_volumes_and_large_blocks(blocks, size):
    volume = Volume(blocks, size=size)
    volume.spoil(0, volume.covered - 1)
    volume.assert_mends(min(blocks, 2))
    poke("fec", size - 3)
    volume.assert_mends(2)


def test_damaged_parity_is_noticed_and_rewritten():
    volume = Volume(BLOCKS)
    poke("fec", 5000)
    poke("fec", 3 * 4096, bytes(3 * 4096))
    refused(call(VERITY, "verify", *volume.options), 0, "position 4096 of fec", "the parity")
    volume.assert_mends(4)
    poke("fec", 0, bytes(len(volume.good[2])))
    volume.assert_mends(2 * COLUMNS)


def test_a_block_and_its_own_parity():
    volume = Volume(200)
    volume.spoil(7)
    poke("fec", 10, bytes([volume.good[2][10] ^ 1]))
    volume.assert_mends(2)
    volume.spoil(7, size=2000)
    poke("fec", 4096, noise(4096))
    volume.assert_mends(2)

    # The codewords whose parity is gone follow directly on those that are needed.
    volume = Volume(17, 8, 512)
    volume.spoil(3, start=243, size=100)
    poke("fec", 343 * 8, noise(100))
    volume.assert_mends(2)


def test_parity_is_kept_while_its_column_has_damage():
    volume = Volume(BLOCKS)
    volume.spoil(0, COLUMNS, 2 * COLUMNS)
    poke("fec", 2 * 4096)
    refused(call(VERITY, "repair", *volume.options), 2, "Repaired 1 ")
    assert contents()[2] == volume.good[2]


@pytest.mark.parametrize("mistake", ["--fec-device=letter", "--fec-roots=3", "--fec-offset=4096"])
def test_a_mistyped_option_overwrites_nothing(mistake):
    Path("letter").write_bytes(noise(100_000))
    os.truncate("fec", 100_000)
    before = contents()
    refused(call(VERITY, "repair", *VOLUME, FEC, mistake), 2, "None of the parity")
    assert contents() == before and Path("letter").read_bytes() == noise(100_000)


def unreadable(*places):
    ok("cc", "-shared", "-fPIC", "-o", "so", Path(__file__).with_name("bad_sectors.c"))
    return {"LD_PRELOAD": "./so",
            "BAD_SECTORS": " ".join(f"{os.stat(name).st_ino} {at}" for name, at in places)}


def test_unreadable_sectors_are_rewritten():
    volume = Volume(BLOCKS, data=bytes(4096) + noise((BLOCKS - 1) * 4096))
    # A block of zeros, the top of the tree, a hash block with one below it, and parity.
    places = [*map(volume.place, (0, BLOCKS, BLOCKS + 1, 5, 998)), ("fec", 7 * 4096)]
    env = unreadable(*((name, at + 1024) for name, at in places))
    refused(call(VERITY, "verify", *volume.options, env=env), 1, "Read error at position 0 of data")
    assert volume.assert_mends(6, env=env).stderr.count(b"rewritten") == 6


def test_verify_goes_on_after_an_unreadable_sector():
    wipe(900)
    done = call(VERITY, "verify", *VOLUME, env=unreadable(("data", 3 * 4096)))
    refused(done, 1, "cannot be read")
    assert ranges(done) == [("data", 3, 1), ("data", 900, 1)]


def build_image(*options):
    os.mkdir("folder")
    Path("folder/file").write_bytes(noise(BLOCKS * 4096))
    manifest = json.loads(ok(VERITY, "build", "--json", "folder", "image", *options))
    Path("root").write_text(manifest["root_hash"])
    return manifest


IMAGE = ["--manifest=image.json", "--root-hash-file=root"]


@pytest.mark.parametrize("gpt", [[], ["--gpt"]])
def test_an_image_fails_on_any_damage_and_is_repaired(gpt):
    manifest = build_image("--fec", *gpt)
    good, mib = Path("image").read_bytes(), 1 << 20
    data = mib if gpt else 0
    tree = data + -(-manifest["data_blocks"] * 4096 // mib) * mib if gpt else 0
    places = {"data": data + 8192, "superblock": tree + manifest["hash_offset"],
              "tree": tree + manifest["hash_offset"] + 4096,
              "parity": tree + manifest["fec_offset"]}
    for holds, offset in places.items():
        poke("image", offset + 70)
        assert call(VERITY, "verify", *IMAGE).returncode == 2
        done = call(VERITY, "verify", "--json", *IMAGE)
        report = json.loads(done.stdout)
        assert (done.returncode, report["ok"]) == (2, False)
        assert report["damage"] == [{
            "device": "image", "offset": offset, "size": 512 if holds == "superblock" else 4096,
            "holds": holds, "state": "damaged", "repairable": True}]
        refused(call(VERITY, "repair", *IMAGE), 0, "Repaired 1 ")
        assert Path("image").read_bytes() == good
    assert json.loads(ok(VERITY, "verify", "--json", *IMAGE)) == {
        "ok": True, "error": None, "root_hash": manifest["root_hash"], "authenticated": True,
        "damage": []}


def test_a_superblock_is_rebuilt_without_parity_but_only_for_the_right_image():
    manifest = build_image()
    good = Path("image").read_bytes()
    poke("image", manifest["hash_offset"], noise(4096))
    refused(call(VERITY, "repair", *IMAGE), 0, "the superblock")
    assert Path("image").read_bytes() == good

    ok(VERITY, "build", "folder", "other")
    other = Path("other").read_bytes()
    refused(call(VERITY, "repair", *IMAGE, "other"), 2, "Nothing was written")
    assert Path("other").read_bytes() == other


@pytest.mark.parametrize("name,shown", [
    (b"\xf4\x8f\xbf\xbf", "\U0010ffff"), (b"\xf4\x90\x80\x80", r"\xf4\x90\x80\x80"),
    (b"\xed\xa0\x80", r"\xed\xa0\x80"), (b"\xc3", r"\xc3")])
def test_json_is_utf8_whatever_a_device_is_called(name, shown):
    wipe(1)
    os.rename(b"data", name)
    report = json.loads(call(VERITY, "verify", "--json", name, *VOLUME[1:]).stdout.decode())
    assert report["damage"][0]["device"] == shown


def test_json_tells_of_every_failure():
    def failure(status, *args):
        done = call(VERITY, "verify", "--json", *args)
        report = json.loads(done.stdout)
        assert (done.returncode, report["ok"]) == (status, False) and report["error"]
        return report

    wipe(1)
    assert failure(2, *VOLUME, FEC)["damage"][0]["repairable"]
    poke("hash", LEAF + 4096)
    assert [(r["holds"], r["state"], r["repairable"]) for r in failure(2, *VOLUME)["damage"]] == [
        ("data", "damaged", False), ("data", "unchecked", False), ("tree", "damaged", False)]
    assert not failure(4, "missing", *VOLUME[1:])["authenticated"]
    assert "missing.json" in failure(1, "--manifest=missing.json", VOLUME[2])["error"]
    build_image()
    assert not json.loads(ok(VERITY, "verify", "--json", IMAGE[0], "--unauthenticated"))[
        "authenticated"]
    Path("root").write_text("0" * 64)
    assert not failure(1, *IMAGE)["authenticated"]


def verdict(volume):
    """The status of verify, on damage that repair then restores."""
    done = call(VERITY, "verify", *volume.options)
    assert b"None of the parity" not in done.stderr and b"cannot repair" not in done.stderr
    assert b"run 'blake3-verity repair'" in done.stderr
    assert (b"the kernel may" in done.stderr) == (done.returncode == 2)
    ok(VERITY, "repair", *volume.options)
    assert contents() == volume.good
    return done.returncode


@pytest.mark.parametrize("count,status", [(2 * COLUMNS, 0), (2 * COLUMNS + 1, 2), (500, 2)])
def test_the_kernel_needs_roots_for_blocks_of_zeros(count, status):
    volume = Volume(BLOCKS, data=noise(400 * 4096) + bytes(600 * 4096))
    volume.spoil(*range(450, 450 + count))
    assert verdict(volume) == status


# In a volume of 200 blocks, block 200 is the top, and block 201 is above the first 128.
@pytest.mark.parametrize("roots,blocks,status", [
    (2, [3, 150], 0), (2, [201], 0), (2, [201, 150], 2), (3, [201, 150], 0), (3, [201, 3], 2),
    (4, [201, 3], 0), (3, [201, 202], 2), (4, [201, 202], 0), (3, [200, 150], 2)])
def test_the_kernel_needs_two_roots_for_a_hash_block_or_one_below_it(roots, blocks, status):
    volume = Volume(200, roots)
    volume.spoil(*blocks)
    assert verdict(volume) == status


def test_the_kernel_decodes_every_codeword_of_a_block_in_one_way():
    volume = Volume(200)
    for number in range(10):
        volume.spoil(number, start=100 * number, size=50)
    assert verdict(volume) == 0
    volume.spoil(1, size=50)
    volume.spoil(20, 21, start=3000, size=500)
    assert verdict(volume) == 2


@pytest.mark.parametrize("roots,status", [(2, 2), (3, 0)])
def test_the_kernel_needs_two_roots_for_a_wrong_byte_of_parity(roots, status):
    volume = Volume(200, roots)
    volume.spoil(7)
    poke("fec", 10, bytes([volume.good[2][10] ^ 1]))
    assert verdict(volume) == status


@pytest.mark.parametrize("action", ["verify", "repair"])
def test_damage_that_cannot_be_checked_is_not_blamed_on_the_parity(action):
    volume = Volume(BLOCKS)
    # Two hash blocks and a third block in one column, and all the data below those two.
    volume.spoil(BLOCKS + 1, BLOCKS + 5, 301, *range(128), *range(512, 640))
    done = call(VERITY, action, *volume.options)
    refused(done, 2, "FEC cannot repair")
    assert b"parity" not in done.stderr and contents()[2] == volume.good[2]


@pytest.mark.parametrize("name", ["data", "hash", "fec"])
def test_verify_fails_if_a_file_changes_meanwhile(name):
    os.mkfifo("pipe")
    # The root hash is read after the files have been opened.
    with subprocess.Popen([VERITY, "verify", "data", "hash", FEC, "--root-hash-file=pipe"],
                          stderr=subprocess.PIPE) as process:
        with open("pipe", "w") as pipe:
            os.utime(name, (0, 0))
            pipe.write(Path("root").read_text())
        assert f"{name} changed".encode() in process.stderr.read()
    assert process.returncode == 1
