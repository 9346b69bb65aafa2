# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What blake3sum prints describes the input that it read, and harms no input."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.tools.programs import SUM, MiB, call, meddling, noise, ok, refused

KEY = bytes(32)
CHANGES = {
    "overwritten": "printf x | dd of=t/a conv=notrunc status=none",
    "longer": "echo >>t/a",
    "with its old time": "touch -r t/a time; printf x | dd of=t/a conv=notrunc status=none;"
                         "touch -r time t/a"}


@pytest.fixture(autouse=True)
def tree(in_scratch_folder):
    os.makedirs("t/sub")
    for name in ("t/a", "t/b", "t/sub/c"):
        Path(name).write_text(name)
    Path("list").write_bytes(ok(SUM, "-r", "t"))


def after_reading_a(command):
    # The pause lets the file system's clock tick.
    return meddling(WATCHED="t/a", AFTER_READ=f"sleep 0.02; {command}")


@pytest.mark.parametrize("size", [MiB // 2, 2 * MiB])
@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_changes_gets_no_hash_and_the_others_do(change, size):
    Path("t/a").write_bytes(noise(size))
    done = call(SUM, "--no-mmap", "t/a", "t/b", env=after_reading_a(CHANGES[change]))
    refused(done, 1, "t/a: it changed while it was read")
    assert done.stdout == ok(SUM, "t/b")


@pytest.mark.parametrize("change", CHANGES)
def test_a_short_file_that_changes_is_read_again(change):
    assert ok(SUM, "t/a", env=after_reading_a(CHANGES[change])) == ok(SUM, "t/a")


@pytest.mark.parametrize("args", ["-", "-r t", "--check list", "--audit list t", "-l64 t/a"])
def test_every_action_notices_a_change(args):
    Path("t/a").write_bytes(noise(MiB // 2))
    with open("t/a", "rb") as file:
        done = call(SUM, *args.split(), stdin=file, env=after_reading_a(CHANGES["overwritten"]))
    assert done.returncode == 1 and b"changed while it was read" in done.stdout + done.stderr


def test_a_new_name_for_a_file_is_no_change():
    Path("t/a").write_bytes(noise(MiB // 2))
    assert ok(SUM, "t/a", env=after_reading_a("ln t/a other")) == ok(SUM, "t/a")


@pytest.mark.parametrize("option", ["--check", "--files-from"])
def test_a_list_that_changes(option):
    if option == "--files-from":
        Path("list").write_text("t/a\n")
    refused(call(SUM, option, "list", env=after_reading_a(": >list")), 1, "list changed while")


@pytest.mark.parametrize("args", ["-r t", "-r --files-only t", "--audit list t",
                                  "--audit list --files-only t"])
@pytest.mark.parametrize("nth", [1, 2])
def test_a_folder_that_fails_to_read_is_not_taken_for_empty_or_whole(args, nth):
    done = call("strace", "-f", "-o", "log", "-P", Path("t/sub").resolve(),
                f"-einject=getdents64:error=EIO:when={nth}", SUM, "--num-threads=1", *args.split())
    assert done.returncode == 1 and b"t/sub: Input/output error" in done.stdout + done.stderr
    assert b"#directory" not in done.stdout


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("args,victim", [
    ("other", "t/a"), ("-", "key"), ("--check other", "list"), ("--audit other t", "list"),
    ("--files-from other", "list"), ("--keyed t/a", "key")])
def test_standard_output_is_never_an_input(args, victim, link):
    Path("key").write_bytes(KEY)
    link(victim, "other")
    before = Path(victim).read_bytes()
    with open("key", "rb") as key, open(victim, "r+b") as output:
        refused(call(SUM, *args.split(), stdin=key, stdout=output), 1, "output")
    assert Path(victim).read_bytes() == before


def test_a_list_gets_no_line_for_itself():
    with open("t/b", "wb") as output:
        refused(call(SUM, "t/a", "t/b", stdout=output), 1, "t/b: it is also our output")
    assert Path("t/b").read_bytes() == ok(SUM, "t/a")
    ok(SUM, "/dev/null", "-", stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("action", ["-r t", "--check-custom list", "--audit list t"])
@pytest.mark.parametrize("option", ["--length=x", "--length=", "--seek=-1", "--num-threads=1.5",
                                    "--exclude=", "--exclude=./"])
def test_every_action_checks_the_values_of_options(action, option):
    done = call(SUM, *action.split(), option)
    refused(done, 2, option.partition("=")[0])
    assert not done.stdout


@pytest.mark.parametrize("action", ["--check-custom list", "--audit list t"])
def test_nothing_is_checked_with_a_length_of_zero(action):
    refused(call(SUM, *action.split(), "--length=0"), 2, "--length")
