# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Groups of every size: keeping a copy right, against a plain model."""

import json
import random
from pathlib import Path

import pytest

from tests.stream.common import KiB, attempt, content, digest, flipped, ok, patch, refused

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


@pytest.mark.parametrize("pair", [("-", "other"), ("other", "-")])
def test_either_outboard_of_diff_may_be_standard_input(data, pair):
    ok("encode", "-", "--outboard=other", input=flipped(data, KiB))
    with open("tree", "rb") as tree:
        done = attempt("diff", *pair, stdin=tree)
    assert (done.returncode, done.stdout, done.stderr) == (1, b"1024 1024\n", b"")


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


def test_verify_does_not_take_the_length_of_a_cut_file_for_irohs():
    data, iroh = content(64 * KiB), ("--format=iroh", "--outboard=tree")
    ok("encode", "-", *iroh, input=data)
    Path("file").write_bytes(data[:48 * KiB])
    assert "--size" in refused("verify", digest(data), "file", *iroh)
    assert listed("verify", digest(data), "file", *iroh, f"--size={len(data)}") == [
        (48 * KiB, 16 * KiB, "missing")]


def test_verify_needs_the_right_hash_for_an_empty_file():
    Path("file").touch()
    ok("encode", "file", "--outboard=tree")
    assert listed("verify", digest(b""), "file", "--outboard=tree") == []
    assert "check the hash" in refused("verify", digest(b"x"), "file", "--outboard=tree")
