# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Groups of every size: the formats, and keeping a copy right, against a plain model."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

from rig.bao import bao_tree
from tests.stream.common import STREAM, KiB, attempt, content, digest, flipped, ok, patch, refused

LEVELS = range(11)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def listed(*args):
    done = attempt(*args, "--json")
    report = json.loads(done.stdout)
    ranges = [tuple(found.values()) for found in report["ranges"]]
    assert (done.returncode, report["ok"]) == (bool(ranges), not ranges)
    assert attempt(*args).stdout.decode().splitlines() == [" ".join(map(str, r)) for r in ranges]
    return ranges


def differing(a, b, group):
    """The plain model: compare group by group, and join neighbours."""
    ranges = []
    for at in range(0, max(len(a), len(b)), group):
        mine, theirs = a[at:at + group], b[at:at + group]
        if mine != theirs:
            start = ranges.pop()[0] if ranges and sum(ranges[-1]) == at else at
            ranges.append((start, at + max(len(mine), len(theirs)) - start))
    return ranges


@pytest.mark.parametrize("level", LEVELS)
def test_outboards_are_those_of_bao_tree(level):
    group = KiB << level
    flag = f"--group-size={group}"
    for size in (0, 1, group, group + 1, 4 * group, max(5 * group, 800 * KiB) + 1025):
        data = content(size)
        Path("file").write_bytes(data)
        theirs = ok(level, "header", program=bao_tree(), input=data)
        assert ok("encode", flag, "file", "--outboard=-") == theirs
        assert ok("encode", flag, "-", "--outboard=-", input=data) == theirs
        assert ok("decode", flag, digest(data), "file", "--outboard=-", input=theirs) == data

        combined = ok("encode", flag, "file", "-")
        assert combined == ok("encode", flag, "-", "-", input=data)
        assert len(combined) == len(theirs) + size
        assert ok("decode", flag, digest(data), input=combined) == data
        piece = ok("slice", flag, size // 2, group, input=combined)
        assert piece == ok("slice", flag, size // 2, group, "file", "--outboard=-", input=theirs)
        assert ok("decode-slice", flag, digest(data), size // 2, group,
                  input=piece) == data[size // 2:][:group]


@pytest.mark.parametrize("size", [0, 16 * KiB, 16 * KiB + 1, 700 * KiB + 5])
def test_irohs_outboards(size):
    data, iroh = content(size), ("--format=iroh", "--outboard=tree")
    Path("file").write_bytes(data)
    ok("encode", "file", *iroh)
    assert Path("tree").read_bytes() == ok(4, "bare", program=bao_tree(), input=data)
    assert ok("decode", digest(data), "file", *iroh, "--start=9") == data[9:]
    assert ok("decode", digest(data), *iroh, f"--size={size}", input=data) == data
    assert ok("decode-slice", "--format=iroh", digest(data), 5, 9,
              input=ok("slice", 5, 9, "file", *iroh)) == data[5:14]
    assert listed("verify", digest(data), "file", *iroh) == []


@pytest.mark.parametrize("made,used,advice", [
    ("--format=iroh", "--format=bao", "--format=iroh --group-size=16384"),
    ("--group-size=4096", "--format=bao", "--format=bao --group-size=4096"),
    ("--format=bao", "--group-size=65536", "--format=bao --group-size=1024"),
    ("--group-size=16384", "--format=iroh", "--format=bao --group-size=16384")])
def test_a_tree_of_another_shape_is_recognised(made, used, advice):
    data = content(300 * KiB + 1)
    Path("file").write_bytes(data)
    ok("encode", "file", "--outboard=tree", made)
    for command in (["decode", digest(data)], ["verify", digest(data)], ["slice", 0, 1],
                    ["update", "--start=0", "--count=1", digest(data)]):
        assert advice in refused(*command, "file", "--outboard=tree", used)
    ok("verify", digest(data), "file", "--outboard=tree", *advice.split())


def change(rng, data, group):
    """Return new content, and the ranges that update must be told."""
    size = rng.choice([len(data), len(data), rng.randrange(9) * group, rng.randrange(9 * group)])
    new = bytearray((data + content(size, rng.randbytes(4)))[:size])
    ranges = []
    for _ in range(rng.randrange(size == len(data), 4)):
        start = rng.randint(0, size)
        count = min(size - start, rng.choice([1, group, 2 * group + 1]))
        new[start:start + count] = content(count, rng.randbytes(4))
        ranges.append((start, count))
    if ranges and size != len(data):
        ranges.insert(0, (min(size, len(data)), max(size - len(data), 0)))
    return bytes(new), ranges


@pytest.mark.parametrize("level,form", [*((level, "bao") for level in LEVELS), (4, "iroh")])
def test_edits_growth_damage_and_repair(level, form):
    rng, group = random.Random(level), KiB << level
    shape, data = (f"--group-size={group}", f"--format={form}"), content(6 * group + 5)
    Path("file").write_bytes(data)
    ok("encode", *shape, "file", "--outboard=tree")

    def size(of):
        return [f"--size={len(of)}"] * (form == "iroh")

    for _ in range(8 if level < 8 else 3):
        old, (data, ranges) = data, change(rng, data, group)
        Path("old.tree").write_bytes(Path("tree").read_bytes())
        Path("file").write_bytes(data)
        Path("old").write_bytes(old)
        update = ("update", *shape, *size(old), digest(old), "file", "--outboard=tree",
                  "--before=old",
                  *(word for at, count in ranges for word in ("--start", at, "--count", count)))
        assert ok(*update).decode() == f"{digest(data)}\n"
        assert Path("tree").read_bytes() == ok("encode", *shape, "file", "--outboard=-")

        if min(len(old), len(data)) > group:
            assert listed("diff", *shape, *size(old), *size(data), "old.tree", "tree") == differing(
                old, data, group)

        # The stale copy is damaged as well, and is then mended from the good one.
        copy = flipped(old, rng.randrange(len(old))) if old else old
        Path("copy").write_bytes(copy)
        check = ("verify", *shape, *size(data), digest(data), "copy", "--outboard=tree")
        wrong = listed(*check)
        assert {at for start, count, state in wrong if state != "extra"
                for at in range(start, start + count, group)} == {
            at for at in range(0, len(data), group)
            if data[at:at + group] != copy[at:len(data)][:group]}
        for start, count, _ in wrong:
            ok("decode-slice", *shape, digest(data), start, count, "--into=copy",
               input=ok("slice", *shape, start, count, "file", "--outboard=tree"))
        assert Path("copy").read_bytes() == data and listed(*check) == []


def test_diff_does_not_guess_a_length():
    old = content(40 * KiB)
    for name, data in (("old", old), ("start", flipped(old, 0)), ("end", flipped(old, 39 * KiB)),
                       ("longer", old + content(20 * KiB)), ("empty", b"")):
        ok("encode", "-", f"--outboard={name}", "--format=iroh", input=data)
    diff = ("diff", "--format=iroh")
    assert listed(*diff, "old", "start") == [(0, 16 * KiB)] and listed(*diff, "old", "old") == []
    for pair in (("old", "end"), ("old", "longer"), ("empty", "empty")):
        done = attempt(*diff, *pair)
        assert (done.returncode, done.stdout) == (1, b"") and b"give --size" in done.stderr
    assert listed(*diff, "old", "end", f"--size={40 * KiB}") == [(32 * KiB, 8 * KiB)]
    assert listed(*diff, "empty", "empty", "--size=0") == []
    assert "--size" in refused(*diff, "old", "longer", f"--size={40 * KiB}")
    assert "--size" in refused(*diff, "old", "end", f"--size={60 * KiB}")


@pytest.fixture
def data(in_scratch_folder):
    data = content(16 * KiB + 100)
    Path("file").write_bytes(data)
    ok("encode", "file", "--outboard=tree")
    return data


def test_a_damaged_outboard_proves_nothing_below_the_damage(data):
    # This is the parent of chunks 0 to 3.
    patch("tree", 8 + 3 * 64, b"damage")
    patch("file", 9000, b"damage")
    assert listed("verify", digest(data), "file", "--outboard=tree") == [
        (0, 4 * KiB, "unproven"), (8 * KiB, KiB, "damaged")]
    assert "check the hash" in refused("verify", digest(b""), "file", "--outboard=tree")
    patch("file", 0, b"other")
    ok("encode", "file", "--outboard=other")
    assert "tree does not match its own root at offset 200" in refused("diff", "other", "tree")


def test_a_download_resumes_and_holds_only_verified_bytes(data):
    whole = ok("slice", 0, len(data), "file", "--outboard=tree")
    for bad in (whole[:9000], flipped(whole, 9000)):
        Path("copy").unlink(missing_ok=True)
        refused("decode-slice", digest(data), 0, len(data), "--into=copy", input=bad)
        assert Path("copy").read_bytes() == data[:8 * KiB]
    [(start, count, state)] = listed("verify", digest(data), "copy", "--outboard=tree")
    assert (start, state) == (8 * KiB, "missing")
    ok("decode-slice", digest(data), start, count, "--into=copy",
       input=ok("slice", start, count, "file", "--outboard=tree"))
    assert Path("copy").read_bytes() == data


def test_into_leaves_all_other_bytes(data):
    Path("copy").write_bytes(bytes(20 * KiB))
    ok("decode", digest(data), "file", "--outboard=tree", "--start=16000", "--count=484",
       "--into=copy")
    assert Path("copy").read_bytes() == (bytes(16000) + data[16000:]).ljust(20 * KiB, b"\0")
    assert "also an input" in refused("decode", digest(data), "file", "--outboard=tree",
                                      "--into=file")


def test_appending_does_not_launder_the_old_end(data):
    patch("file", len(data) - 1, b"changed and longer")
    assert "outside the edit" in refused("update", digest(data), "file", "--outboard=tree")


def test_a_false_old_length_does_not_pass_old_bytes_off_as_appended(data):
    """With its last chunk edited, the top of a tree of 17 chunks also fits one of 1."""
    Path("tree").write_bytes((5).to_bytes(8, "little"))
    patch("file", len(data), b"more")
    assert "if that is meant" in refused("update", digest(data), "file", "--outboard=tree",
                                         "--start=0", "--count=1",
                                         f"--start={len(data)}", "--count=4")


@pytest.mark.parametrize("grown", [0, 5000])
def test_several_ranges_survive_an_interruption(data, grown):
    try:
        os.setxattr(".", "user.probe", b"")
    except OSError:
        pytest.skip("the temporary folder has no extended attributes")
    new = flipped(flipped(data, 100), 9000) + content(grown)
    Path("file").write_bytes(new)
    before, after = Path("tree").read_bytes(), ok("encode", "file", "--outboard=-")
    update = ["update", digest(data), "file", "--outboard=tree", "--start=8192", "--count=1024",
              "--start=0", "--count=1024", f"--start={len(data)}", f"--count={grown}"]
    for call in ("pwrite64", "fsync", "write", "fsetxattr", "rename" if grown else "ftruncate"):
        for nth in range(1, 99):
            Path("tree").unlink()
            Path("tree").write_bytes(before)
            killed = subprocess.run(["strace", "-o", "/dev/null",
                                     f"-einject={call}:signal=KILL:when={nth}",
                                     STREAM, *update], stdout=subprocess.DEVNULL).returncode
            assert ok(*update).decode() == f"{digest(new)}\n"
            assert Path("tree").read_bytes() == after
            if not killed:
                break
        assert 1 < nth < 98
