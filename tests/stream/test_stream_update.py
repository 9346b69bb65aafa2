# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The update command: right hashes, refusals, and interruption at every step."""

import fcntl
import itertools
import os
import random
import re
import shutil
import struct

import pytest

from rig.install import require
from tests.stream.common import (
    ONE_CPU,
    KiB,
    MiB,
    attempt,
    content,
    digest,
    flipped,
    ok,
    patch,
    refused,
    sample,
)


class Edit:
    """An edit that has been made to a sample's file, and what update should make of it."""

    def __init__(self, s, start, count, with_before=False):
        self.outboard, self.before = s.outboard, s.outboard.read_bytes()
        first, end, more = start, start + count, ()
        if with_before:
            more = (f"--before={shutil.copy(s.file, s.file.with_name('before'))}",)
        elif count:
            first, end = start // KiB * KiB, min(-(-end // KiB) * KiB, s.file.stat().st_size)
        self.args = ("update", s.hash, s.file, f"--outboard={s.outboard}", f"--start={first}",
                     f"--count={end - first}", *more)
        patch(s.file, start, content(count, s.hash.encode()))
        self.also()

    def also(self, *more):
        """Take in further changes to the file, which these options declare."""
        self.args += more
        self.hash = digest(self.args[2].read_bytes())
        self.after = ok("encode", self.args[2], "--outboard=-")

    def reset(self, outboard):
        self.outboard.unlink()
        self.outboard.write_bytes(outboard)

    def finish(self, **options):
        assert ok(*self.args, **options).decode() == f"{self.hash}\n"
        assert self.outboard.read_bytes() == self.after

    def refuse(self, outboard):
        self.reset(outboard)
        done = attempt(*self.args)
        assert (done.returncode, done.stdout, self.outboard.read_bytes()) == (1, b"", outboard)
        return done.stderr.decode()

    def interrupt(self, call, nth, how="signal=KILL"):
        """Stop a run before its nth such system call; return False if it made fewer."""
        require("stream")
        log = self.outboard.with_name("log")
        done = attempt(*self.args, under=(*ONE_CPU, "strace", "-o", log, f"-etrace={call}",
                                          f"-einject={call}:{how}:when={nth}"))
        assert done.stdout.decode() in ("", f"{self.hash}\n")
        assert done.returncode or self.outboard.read_bytes() == self.after
        failed = "INJECTED" in log.read_text()
        # An update is good without the attribute, but no other error may go unnoticed.
        assert done.returncode or not failed or call == "fsetxattr"
        return done.returncode != 0 or failed

    def trace(self):
        """Finish, and return the writes as (offset, length), between "fsync" and "print"."""
        require("stream")
        log = self.outboard.with_name("log")
        self.finish(under=(*ONE_CPU, "strace", "-s0", "-o", log, "-etrace=pwrite64,fsync,write"))
        calls = re.findall(r"^(\w+)\((.*)\)", log.read_text(), re.M)
        return [tuple(map(int, args.split(", ")[:1:-1])) if name == "pwrite64" else
                name.replace("write", "print") for name, args in calls]


@pytest.fixture
def folder(tmp_path):
    try:
        os.setxattr(tmp_path, "user.probe", b"")
    except OSError:
        pytest.skip("the temporary folder has no extended attributes")
    return tmp_path


@pytest.mark.parametrize("size", [0, 1, 1024, 1025, 4096, 13 * KiB + 9, MiB + 300 * KiB + 1])
@pytest.mark.parametrize("with_before", [False, True])
def test_a_chain_of_edits(tmp_path, size, with_before):
    s, dice = sample(tmp_path, size), random.Random(size)
    spans = [(0, 0), (0, size), (size, size), (size - 1, size), (0, 1), (1023, 1025), (1024, 2048)]
    spans += [sorted((dice.randint(0, size), dice.randint(0, size))) for _ in range(5)]
    for start, end in spans:
        if 0 <= start <= end <= size:
            edit = Edit(s, start, end - start, with_before)
            edit.finish()
            s.hash = edit.hash


def test_only_what_changes_is_written_and_each_step_waits_for_the_disk(tmp_path):
    edit = Edit(sample(tmp_path, MiB), 5000, 1)
    runs = itertools.groupby(edit.trace(), lambda call: call == "fsync")
    steps = [set(calls) for synced, calls in runs if not synced]
    changed = {(at, 64) for at in range(8, len(edit.before), 64)
               if edit.before[at:at + 64] != edit.after[at:at + 64]}
    [(journal_at, _)], below, root, printed = steps
    assert journal_at == len(edit.before)
    assert (below, root, printed) == (changed - {(8, 64)}, {(8, 64)}, {"print"})


def test_damage_is_caught_wherever_it_is_relied_on(tmp_path):
    edit = Edit(sample(tmp_path, 8 * KiB), 2 * KiB, 10)
    # The root, and the parents of chunks 0-3, 2-3, 4-7 and 6-7.
    for node in (0, 1, 3, 4, 6):
        for pos in range(8 + 64 * node, 72 + 64 * node, 9):
            assert f"at offset {8 + 64 * node}:" in edit.refuse(flipped(edit.before, pos))
    for pos in range(8):
        assert "length" in edit.refuse(flipped(edit.before, pos))
    for pos in (0, 7, 8, 100, len(edit.before) - 1):
        assert f"ends early, at offset {pos}:" in edit.refuse(edit.before[:pos])


def test_the_last_update_does_not_excuse_damage(folder):
    edit = Edit(sample(folder, 4 * KiB), 0, 10)
    edit.finish()
    for outboard, pos in itertools.product((edit.before, edit.after), (8, 40, 72, 104)):
        patch(edit.outboard, 0, flipped(outboard, pos))
        assert "does not match" in refused(*edit.args)
        assert edit.outboard.read_bytes() == flipped(outboard, pos)


def test_a_finished_update_prints_its_hash_again_and_writes_nothing(folder):
    s = sample(folder, 16 * KiB)
    first = Edit(s, 4 * KiB, 4 * KiB)
    first.finish()
    assert set(first.trace()) == {"fsync", "print"}

    # Once the range has changed again, that hash is no longer the file's.
    s.hash = first.hash
    second = Edit(s, 5000, 1)
    assert "has run before" in refused(*first.args)
    second.finish()


@pytest.mark.parametrize("start", [0, 3 * KiB])
def test_a_false_length_is_caught_even_if_the_file_agrees(tmp_path, start):
    """The top of a tree of eight chunks also passes for a whole tree of four."""
    s = sample(tmp_path, 8 * KiB)
    nodes = s.outboard.read_bytes()[8:]
    os.truncate(s.file, 4 * KiB)
    forged = (4 * KiB).to_bytes(8, "little") + nodes[:128] + nodes[256:320]
    assert "outside the edit" in Edit(s, start, 10).refuse(forged)


def test_refusals(tmp_path):
    s = sample(tmp_path, 2000)
    edit = Edit(s, 0, 10)
    assert "from before the edit" in refused("update", edit.hash, *edit.args[2:])
    assert "past the end" in refused(*edit.args[:4], "--start=1991", "--count=10")
    assert "past the end" in refused(*edit.args[:4], "--start=1", f"--count={2**64 - 1}")
    assert "not a file" in refused("update", s.hash, "-", *edit.args[3:])
    assert "regular file" in refused(*edit.args[:3], f"--outboard={s.file}", *edit.args[4:])
    assert "encode --outboard" in edit.refuse(s.combined.read_bytes())
    edit.reset(edit.before)
    with open(s.outboard) as other:
        fcntl.flock(other, fcntl.LOCK_EX)
        assert "another update" in refused(*edit.args)
    patch(s.file, 2000, b"longer")
    assert "add --start=2000 --count=6" in edit.refuse(edit.before)
    os.truncate(s.file, 1500)
    assert "add --start=1500 --count=0" in edit.refuse(edit.before)
    s.file.write_bytes(s.data)
    assert "needs --start and --count" in refused(*edit.args[:4])


@pytest.mark.parametrize("size,group,hidden", [
    (16 * KiB, KiB, 4200), (16 * KiB, KiB, 5002), (64 * KiB, 16 * KiB, 12000), (6000, 16 * KiB, 0)])
def test_no_undeclared_change_gets_into_the_hash(tmp_path, size, group, hidden):
    s, saved = sample(tmp_path, size), tmp_path / "saved"
    tree = (s.file, f"--outboard={s.outboard}", f"--group-size={group}")
    edit = (*tree, "--start=5000", "--count=2")
    ok("encode", *tree)
    ok("decode", s.hash, *edit, f"--into={saved}")
    outboard, meant = s.outboard.read_bytes(), flipped(s.data, 5001)
    s.file.write_bytes(flipped(meant, hidden))

    start = 5000 // group * group
    cure = f"--start={start} --count={min(group, size - start)}"
    assert cure in refused("update", s.hash, *edit)
    assert "changed outside" in refused("update", s.hash, *edit, f"--before={saved}")
    assert s.outboard.read_bytes() == outboard
    s.file.write_bytes(meant)
    for how in ([f"--before={saved}"], cure.split()):
        s.outboard.write_bytes(outboard)
        assert ok("update", s.hash, *edit, *how).decode() == f"{digest(meant)}\n"

    # Nor does a second run of a finished update take it in.
    s.outboard.write_bytes(outboard)
    ok("update", s.hash, *edit, f"--before={saved}")
    s.file.write_bytes(flipped(meant, hidden))
    refused("update", s.hash, *edit, f"--before={saved}")
    refused("update", s.hash, *edit)


def test_a_journal_does_not_stand_in_for_before(tmp_path):
    """A file of one chunk needs no saved values, so the journal's lack of them is no obstacle."""
    s = sample(tmp_path, 100)
    edit = Edit(s, 10, 2, with_before=True)
    patch(s.file, 100, content(5000))
    edit.also("--start=100", "--count=5000")
    assert edit.interrupt("write", 1)
    patch(s.file, 50, b"hidden")
    refused(*(word for word in edit.args if "--before" not in str(word)))


def test_an_old_journal_excuses_no_partial_range_in_a_file_of_one_chunk(tmp_path):
    s = sample(tmp_path, 100)
    patch(s.outboard, 8, b"b3undo1\0" + bytes.fromhex(s.hash) + struct.pack("<QQ", 10, 2))
    patch(s.file, 10, b"more than two")
    assert "--start=0 --count=100" in refused("update", s.hash, s.file, "--outboard", s.outboard,
                                              "--start=10", "--count=2")


def test_a_combined_encoding_of_zeros_is_not_cut_off_as_a_torn_journal(tmp_path):
    s = sample(tmp_path, 0)
    s.file.write_bytes(bytes(2000))
    s.hash = digest(bytes(2000))
    combined = ok("encode", s.file, "-")
    assert "encode --outboard" in Edit(s, 0, 10).refuse(combined)


def test_what_is_left_of_a_cut_chunk_is_not_taken_on_trust(tmp_path):
    s, saved = sample(tmp_path, 8 * KiB), tmp_path / "saved"
    update = ("update", s.hash, s.file, f"--outboard={s.outboard}")
    s.file.write_bytes(flipped(s.data[:5000], 4999))
    assert "--start=4096 --count=904" in refused(*update)
    saved.write_bytes(s.data[:6000])
    assert "ends before offset" in refused(*update, f"--before={saved}")
    saved.write_bytes(s.data)
    assert "changed outside" in refused(*update, f"--before={saved}")
    s.file.write_bytes(s.data[:5000])
    assert ok(*update, f"--before={saved}").decode() == f"{digest(s.data[:5000])}\n"


def test_a_change_in_another_chunk_is_not_in_the_hash(tmp_path):
    s = sample(tmp_path, 16 * KiB)
    edit = Edit(s, 5000, 2)
    patch(s.file, 4090, b"other")
    edit.finish()
    assert "chunk at offset 3072" in refused("decode", edit.hash, s.file, "--outboard", s.outboard)


@pytest.mark.parametrize("form", ["bao", "iroh"])
@pytest.mark.parametrize("old,new,group,ranges", [
    # With its journal, the first outboard is as long as one with groups of 8 KiB.
    (32 * KiB, 32 * KiB, 16 * KiB, [(0, 8 * KiB), (8 * KiB, 8 * KiB)]),
    (32 * KiB, 32 * KiB, 16 * KiB, [(0, 16 * KiB), (16 * KiB, 16 * KiB)]),
    (48 * KiB, 48 * KiB, 16 * KiB, [(0, 16 * KiB), (32 * KiB, 16 * KiB)]),
    # This journal is as long as the content.
    (1112, 1112, KiB, 64 * [(0, KiB)]),
    (5000, 9000, KiB, []), (9000, 4096, KiB, []), (9000, 1024, KiB, []), (10, 9000, KiB, [])])
def test_a_run_that_could_not_print_can_be_repeated(tmp_path, form, old, new, group, ranges):
    """That needs no extended attribute, and meanwhile the outboard can be read."""
    s = sample(tmp_path, old)
    tree = (s.file, f"--outboard={s.outboard}", f"--group-size={group}", f"--format={form}")
    ok("encode", *tree)
    data = flipped(s.data, 0) if ranges else content(new)
    s.file.write_bytes(data)
    update = ("update", s.hash, *tree, *[f"--size={old}"] * (form == "iroh"),
              *(word for at, count in ranges for word in ("--start", at, "--count", count)))
    with open("/dev/full", "wb") as full:
        for _ in range(2):
            assert "standard output" in refused(*update, stdout=full)
            os.replace(shutil.copyfile(s.outboard, tmp_path / "copy"), s.outboard)
    assert ok("decode", digest(data), *tree) == data
    ok("verify", digest(data), *tree)
    assert ok(*update).decode() == f"{digest(data)}\n"
    assert s.outboard.read_bytes() == ok("encode", s.file, "--outboard=-", *tree[2:])


def interrupt_everywhere(edit, how, *more):
    for call in ("pwrite64", "fsync", "write", "fsetxattr", "ftruncate", *more):
        for nth in itertools.count(1):
            edit.reset(edit.before)
            if not edit.interrupt(call, nth, how):
                assert nth > 1
                break
            if nth % 3 == 0:
                edit.interrupt("pwrite64", 2)
            edit.finish()
    # The caller, too, may die before it has stored the new hash.
    edit.finish()


EDITS = [(21 * KiB + 5, 3000, 6000), (5 * KiB, 0, 5 * KiB), (MiB + 9, 500 * KiB, 524 * KiB + 9)]


@pytest.mark.parametrize("how", ["signal=KILL", "error=EIO"])
@pytest.mark.parametrize("size, start, count, with_before",
                         [*((*edit, False) for edit in EDITS), (*EDITS[0], True)])
def test_interruption_at_every_write(folder, size, start, count, with_before, how):
    interrupt_everywhere(Edit(sample(folder, size), start, count, with_before), how)


@pytest.mark.parametrize("grown", [0, 5000])
def test_interruption_with_several_ranges(folder, grown):
    s = sample(folder, 16 * KiB + 100)
    edit = Edit(s, 9000, 1)
    patch(s.file, 100, b"second")
    patch(s.file, len(s.data), content(grown))
    edit.also("--start=0", "--count=1024", f"--start={len(s.data)}", f"--count={grown}")
    interrupt_everywhere(edit, "signal=KILL", *["rename"] * bool(grown))


@pytest.mark.parametrize("size, start, count", EDITS)
def test_power_cuts(tmp_path, size, start, count):
    """Any part of what was written since the last fsync may be lost, down to single bytes."""
    edit, dice = Edit(sample(tmp_path, size), start, count), random.Random(size)
    synced = [edit.before]
    for nth in (1, 2, 3):
        edit.reset(edit.before)
        assert edit.interrupt("fsync", nth)
        synced.append(edit.outboard.read_bytes())
    for old, new in itertools.pairwise(synced):
        for unit in (1, 32, 32, 64, 512):
            pair = (old.ljust(len(new), b"\0"), new)
            torn = b"".join(dice.choice(pair)[i:i + unit] for i in range(0, len(new), unit))
            edit.reset(torn[:dice.randint(len(old), len(new))])
            edit.finish()


def test_a_journal_torn_at_any_point_does_not_block_its_own_update(tmp_path):
    edit = Edit(sample(tmp_path, 16 * KiB), 5000, 10)
    assert edit.interrupt("fsync", 1)
    journal = edit.outboard.read_bytes()[len(edit.before):]
    for at in range(4, len(journal), 4):
        for torn in (journal[:at], journal[:at].ljust(len(journal), b"\0"),
                     bytes(at) + journal[at:]):
            edit.reset(edit.before + torn)
            edit.finish()


def test_an_unfinished_update_comes_first_and_its_journal_is_not_trusted(tmp_path):
    edit = Edit(sample(tmp_path, 16 * KiB), 5000, 10)
    assert edit.interrupt("pwrite64", 3)
    assert "--start=4096 --count=1024" in refused(*edit.args[:4], "--start=9000", "--count=10")
    assert "another update" in refused(*edit.args, "--start=0", "--count=1024")
    halfway = edit.outboard.read_bytes()
    for pos in (len(halfway) - 1, 8 + 64):
        assert "does not match" in edit.refuse(flipped(halfway, pos))
    edit.reset(halfway)
    patch(edit.args[2], 16 * KiB, b"longer")
    assert "another update" in refused(*edit.args[:4])


def test_a_journal_left_after_the_hash_was_printed_does_no_harm(tmp_path):
    s = sample(tmp_path, 16 * KiB)
    edit = Edit(s, 1000, 9000)
    assert edit.interrupt("ftruncate", 1)
    s.hash = edit.hash
    assert ok("decode", s.hash, s.file, "--outboard", s.outboard) == s.file.read_bytes()
    Edit(s, 12000, 1).finish()
