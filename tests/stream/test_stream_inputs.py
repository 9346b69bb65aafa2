# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What blake3-stream gives describes the input that it read, and harms no input."""

import os
import shutil
from pathlib import Path

import pytest

from tests.stream.common import (
    ONE_CPU,
    STREAM,
    KiB,
    MiB,
    attempt,
    digest,
    flipped,
    ok,
    refused,
    sample,
)
from tests.tools.programs import meddling

EDIT = "--start=0 --count=1024"
# Each command, and the files that it reads.  H is the hash.
COMMANDS = {
    "hash file": "file",
    "encode file out": "file",
    "encode file --outboard=out": "file",
    "decode H combined out": "combined",
    "decode H file out --outboard=outboard": "file outboard",
    "decode H file --into=out --outboard=outboard": "file outboard",
    "slice 0 9 file out --outboard=outboard": "file outboard",
    "decode-slice H 0 999999999 combined out": "combined",
    "verify H file --outboard=outboard": "file outboard",
    "diff outboard copy": "outboard copy",
    f"update H file --outboard=outboard {EDIT} --before=old": "file old",
}
each_input = pytest.mark.parametrize("command,name", [
    (command, name) for command, names in COMMANDS.items() for name in names.split()])


@pytest.fixture
def s(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = sample(tmp_path, getattr(request, "param", 8 * KiB))
    shutil.copy("outboard", "copy")
    shutil.copy("file", "old")
    return made


def words(command, s):
    return [s.hash if word == "H" else word for word in command.split()]


def after_reading(name, command):
    """Options for a run.  The pause lets the file system's clock tick."""
    return {"env": {**os.environ, **meddling(WATCHED=name, AFTER_READ=f"sleep 0.02; {command}")},
            "under": ONE_CPU}


def rewrite(name):
    return f"dd if={name} of={name} count=1 conv=notrunc status=none"


@pytest.mark.parametrize("s", [8 * KiB, MiB], indirect=True)
@each_input
def test_an_input_that_is_written_to_gives_no_result(s, command, name):
    done = attempt(*words(command, s), **after_reading(name, rewrite(name)))
    assert (done.returncode, done.stdout) == (1, b"")
    assert f"{name} changed while".encode() in done.stderr
    assert "--into" in command or not Path("out").exists()
    ok(*words(command, s))


@pytest.mark.parametrize("s", [MiB], indirect=True)
@pytest.mark.parametrize("command", ["decode H combined out", "slice 0 999999999 combined out"])
def test_a_file_that_is_cut_meanwhile_is_not_called_damaged(s, command):
    assert "changed while" in refused(*words(command, s),
                                      **after_reading("combined", "truncate -s 9000 combined"))


@each_input
def test_no_output_is_an_input(s, command, name):
    before = Path(name).read_bytes()
    with open(name, "r+b") as output:
        assert "standard output" in refused(*words(command, s), stdout=output)
    for link in (os.link, os.symlink) if "out" in command.replace("outboard", "") else ():
        link(name, "out")
        assert "input" in refused(*words(command, s))
        os.unlink("out")
    assert Path(name).read_bytes() == before


def test_update_writes_neither_over_before_nor_its_hash_into_the_outboard(s):
    update, before = words(f"update H file --outboard=outboard {EDIT}", s), s.outboard.read_bytes()
    os.link("outboard", "link")
    assert "input" in refused(*update, "--before=link")
    with open("link", "r+b") as output:
        assert "standard output" in refused(*update, stdout=output)
    assert s.outboard.read_bytes() == before


@pytest.mark.parametrize("command,message", [
    ("decode H combined --into=-", "--into changes a file in place"),
    ("decode-slice H 0 1 combined --into=-", "--into changes a file in place"),
    (f"update H file --outboard=- {EDIT}", "--outboard changes a file in place"),
    ("diff - -", "both be standard input"),
    (f"update H - --outboard=outboard --before=- {EDIT}", "both be standard input"),
    ("decode H combined --into=", "--into is empty"),
    ("encode file --outboard=", "--outboard is empty"),
    ("decode H combined --into=fifo", "not a file or a block device"),
    (f"decode H combined --size={2**64 - 1}", "below 2^63"),
    (f"diff outboard copy --format=iroh --size=1 --size={2**63}", "below 2^63")])
def test_wrong_values(s, command, message):
    os.mkfifo("fifo")
    shutil.copy("outboard", "-")
    with open("outboard", "rb") as stdin:
        assert message in refused(*words(command, s), stdin=stdin)
    assert Path("-").read_bytes() == s.outboard.read_bytes()


@pytest.mark.parametrize("more", [b"", b"more"])
def test_an_update_holds_the_outboard_from_before_it_reads_it(s, more):
    data = flipped(s.data, 0) + more
    s.file.write_bytes(data)
    update = words(f"update H file --outboard=outboard {EDIT} --start=8192 --count={len(more)}", s)
    second = f"! {STREAM} {' '.join(update)} 2>message"
    assert ok(*update, **after_reading("outboard", second)).decode() == f"{digest(data)}\n"
    assert "locked by another update" in Path("message").read_text()


@pytest.mark.parametrize("more", [b"", b"more"])
def test_an_update_does_not_undo_an_encode_that_ran_meanwhile(s, more):
    s.file.write_bytes(flipped(s.data, 0) + more)
    update = words(f"update H file --outboard=outboard {EDIT} --start=8192 --count={len(more)}", s)
    encode = "encode file --group-size=4096 --outboard="
    assert "was replaced" in refused(*update,
                                     **after_reading("outboard", f"{STREAM} {encode}outboard"))
    assert s.outboard.read_bytes() == ok(*f"{encode}-".split())


@pytest.mark.parametrize("s", [8 * MiB], indirect=True)
@pytest.mark.parametrize("more", [b"", b"more"])
def test_a_lost_hash_can_be_had_again_after_the_most_ranges(s, more):
    data = flipped(s.data, 0) + more
    s.file.write_bytes(data)
    ranges = [f"--start={2 * n * KiB} --count=1024" for n in range(4095)]
    update = words(f"update H file --outboard=outboard {' '.join(ranges)} --start={8 * MiB} "
                   f"--count={len(more)}", s)
    for _ in range(3):
        assert ok(*update).decode() == f"{digest(data)}\n"
        assert s.outboard.read_bytes() == ok("encode", "file", "--outboard=-")

    # What was kept for that is not trusted, and goes with the next update.
    journal = Path(".outboard.blake3-journal")
    journal.write_bytes(flipped(journal.read_bytes(), journal.stat().st_size - 1))
    refused(*update)
    s.hash = digest(data)
    ok(*words(f"update H file --outboard=outboard {EDIT}", s))
    assert not journal.exists()


def test_an_update_says_so_if_it_cannot_keep_its_journal(s):
    name = shutil.copy("outboard", 255 * "n")
    done = attempt(*words(f"update H file --outboard={name} {EDIT}", s),
                   under=("strace", "-o", "log", "-einject=fsetxattr:error=EOPNOTSUPP"))
    assert (done.returncode, done.stdout.decode()) == (0, f"{s.hash}\n")
    assert b"store the hash" in done.stderr


@pytest.mark.parametrize("command,cause", [
    ("decode H outboard", "give it as --outboard"), ("slice 0 9 outboard", "give it as --outboard"),
    ("decode H file --outboard=combined", "a combined encoding"),
    ("slice 0 9 file --outboard=combined", "a combined encoding"),
    ("verify H file --outboard=combined", "a combined encoding"),
    ("diff outboard combined", "a combined encoding"), ("decode H", "check --group-size")])
def test_a_sound_file_of_another_kind_is_not_called_damaged(s, command, cause):
    piped = ok("encode", "file", "-", "--group-size=2048")
    assert cause in refused(*words(command, s), input=piped)


def test_verify_points_to_an_unfinished_update(s):
    s.file.write_bytes(flipped(s.data, 0))
    with open("/dev/full", "wb") as full:
        refused(*words(f"update H file --outboard=outboard {EDIT}", s), stdout=full)
    assert "unfinished update" in refused("verify", s.hash, "file", "--outboard=outboard")
