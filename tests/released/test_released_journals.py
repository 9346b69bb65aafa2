# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Journals and lists of folders that a release stored.  make-journals.sh made them."""

import os
import shutil
from pathlib import Path

import pytest
from blake3 import blake3

from tests.stream.common import STREAM
from tests.tools.programs import SUM, call, ok, poke

DATA = blake3().digest(length=32768)
HASH = blake3(DATA).hexdigest()


@pytest.fixture(autouse=True, params=["c5350c2"])
def in_a_copy(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "copy"))


def test_an_interrupted_update_of_parts_of_groups_is_finished():
    edited = DATA[:100] + b"XY" + DATA[102:200] + b"XY" + DATA[202:]
    Path("file").write_bytes(edited)
    tree = ["file", "--outboard=groups.outboard", "--group-size=16384"]
    printed = ok(STREAM, "update", HASH, *tree, "--start=100", "--count=2", "--start=200",
                 "--count=2").decode()
    assert printed == f"{blake3(edited).hexdigest()}\n"
    assert Path("groups.outboard").read_bytes() == ok(STREAM, "encode", "file", "--outboard=-",
                                                      tree[2])


def test_a_finished_update_gives_its_hash_again_and_no_other():
    try:
        os.setxattr("cut.outboard", "user.blake3-stream.journal", Path("cut.journal").read_bytes())
    except OSError:
        pytest.skip("the temporary folder has no extended attributes")
    Path("file").write_bytes(DATA[:5000])
    update = [STREAM, "update", HASH, "file", "--outboard=cut.outboard"]
    printed = ok(*update)
    assert printed.decode() == f"{blake3(DATA[:5000]).hexdigest()}\n"
    poke("file", 4990)
    done = call(*update)
    assert (done.returncode, done.stdout) == (1, b"")


def test_a_list_of_a_folder_is_read_but_vouches_for_no_link():
    os.makedirs("folder/sub")
    Path("folder/a").write_text("one\n")
    Path("folder/sub/b").write_text("two\n")
    ok(SUM, "--audit", "folder.sums", "folder")
    os.symlink("a", "folder/link")
    ok(SUM, "--check", "folder.sums")
    done = call(SUM, "--audit", "folder.sums", "folder")
    assert done.returncode == 1 and done.stdout.startswith(b"new: folder/link\n2 unchanged")
    assert b"make it again" in done.stderr
