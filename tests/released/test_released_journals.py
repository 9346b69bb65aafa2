# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Journals and lists of folders that a release stored.

make-journals.sh made those of c5350c2, and make-updates.sh those of c735c8c.
"""

import os
import shutil
from pathlib import Path

import pytest
from blake3 import blake3

from tests.stream.common import STREAM
from tests.tools.programs import SUM, call, ok, poke

DATA = blake3().digest(length=32768)
HASH = blake3(DATA).hexdigest()


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copy_files_of(release):
    shutil.copytree(Path(__file__).with_name(release), ".", dirs_exist_ok=True)


def test_an_interrupted_update_of_parts_of_groups_is_finished():
    copy_files_of("c5350c2")
    edited = DATA[:100] + b"XY" + DATA[102:200] + b"XY" + DATA[202:]
    Path("file").write_bytes(edited)
    tree = ["file", "--outboard=groups.outboard", "--group-size=16384"]
    printed = ok(STREAM, "update", HASH, *tree, "--start=100", "--count=2", "--start=200",
                 "--count=2").decode()
    assert printed == f"{blake3(edited).hexdigest()}\n"
    assert Path("groups.outboard").read_bytes() == ok(STREAM, "encode", "file", "--outboard=-",
                                                      tree[2])


@pytest.mark.parametrize("name,edits", [
    ("killed", "--start=0 --count=1024 --start=19456 --count=1024"),
    ("before", "--start=100 --count=2 --start=20000 --count=2 --before=old")])
def test_a_killed_update_with_the_third_journal_is_finished(name, edits):
    copy_files_of("c735c8c")
    edited = DATA[:100] + b"XY" + DATA[102:20000] + b"XY" + DATA[20002:]
    Path("old").write_bytes(DATA)
    Path("file").write_bytes(edited)
    outboard = Path(f"{name}.outboard")
    assert b"b3undo3" in outboard.read_bytes()
    assert not outboard.read_bytes().startswith(ok(STREAM, "encode", "old", "--outboard=-"))
    printed = ok(STREAM, "update", HASH, "file", f"--outboard={outboard}", *edits.split())
    assert printed.decode() == f"{blake3(edited).hexdigest()}\n"
    assert outboard.read_bytes() == ok(STREAM, "encode", "file", "--outboard=-")


@pytest.mark.parametrize("release,size", [("c5350c2", 5000), ("c735c8c", 5120)])
def test_a_finished_update_gives_its_hash_again_and_no_other(release, size):
    copy_files_of(release)
    try:
        os.setxattr("cut.outboard", "user.blake3-stream.journal", Path("cut.journal").read_bytes())
    except OSError:
        pytest.skip("the temporary folder has no extended attributes")
    Path("file").write_bytes(DATA[:size])
    update = [STREAM, "update", HASH, "file", "--outboard=cut.outboard"]
    printed = ok(*update)
    assert printed.decode() == f"{blake3(DATA[:size]).hexdigest()}\n"
    poke("file", 4990)
    done = call(*update)
    assert (done.returncode, done.stdout) == (1, b"")


def test_a_list_of_a_folder_is_read_but_vouches_for_no_link():
    copy_files_of("c5350c2")
    os.makedirs("folder/sub")
    Path("folder/a").write_text("one\n")
    Path("folder/sub/b").write_text("two\n")
    ok(SUM, "--audit", "folder.sums", "folder")
    os.symlink("a", "folder/link")
    ok(SUM, "--check", "folder.sums")
    done = call(SUM, "--audit", "folder.sums", "folder")
    assert done.returncode == 1 and done.stdout.startswith(b"new: folder/link\n2 unchanged")
    assert b"make it again" in done.stderr
