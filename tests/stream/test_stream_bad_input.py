# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Damaged encodings, wrong command lines and outputs that fail."""

import os
import re
import signal
import subprocess

import pytest

from rig import ROOT
from rig.install import require
from tests.stream.common import (
    ONE_CPU,
    STREAM,
    KiB,
    MiB,
    attempt,
    digest,
    flipped,
    ok,
    patch,
    refused,
    sample,
)

HASH = 64 * "0"


def offset_of_failure(done, data):
    assert done.returncode == 1 and data.startswith(done.stdout)
    return int(re.search(rb"at offset (\d+)", done.stderr)[1])


def flips_and_cuts(good, data, step, *args):
    assert ok(*args, input=good) == data
    # The header and the root are always tried in full.
    for pos in (p for p in range(len(good)) if p < 80 or p % step == 0 or p == len(good) - 1):
        offset = offset_of_failure(attempt(*args, input=flipped(good, pos)), data)
        assert pos < 8 or offset <= pos < offset + 1024
        assert offset_of_failure(attempt(*args, input=good[:pos]), data) == pos


# trials.h does every byte of larger encodings, without a process for each.
@pytest.mark.parametrize("size, step", [(0, 1), (70, 1), (2100, 97),
                                        pytest.param(2100, 1, marks=pytest.mark.slow)])
def test_flips_and_cuts(tmp_path, size, step):
    s = sample(tmp_path, size)
    flips_and_cuts(s.combined.read_bytes(), s.data, step, "decode", s.hash)
    flips_and_cuts(s.outboard.read_bytes(), s.data, step, "decode", s.hash, s.file, "--outboard=-")
    if size > 2000:
        flips_and_cuts(s.data, s.data, step, "decode", s.hash, "--outboard", s.outboard)
        flips_and_cuts(ok("slice", 1500, 600, s.combined), s.data[1500:], step,
                       "decode-slice", s.hash, 1500, 600)


def test_output_stops_at_the_damage_and_a_file_is_left_alone(tmp_path):
    s = sample(tmp_path, 3 * MiB)
    patch(s.file, 2 * MiB + 5, b"changed")
    args = ("decode", s.hash, s.file, "--outboard", s.outboard)
    done = attempt(*args)
    assert offset_of_failure(done, s.data) == len(done.stdout) == 2 * MiB

    out = tmp_path / "out"
    out.write_bytes(b"before")
    names = sorted(tmp_path.iterdir())
    refused(*args, out)
    refused(*args, tmp_path / "new")
    assert (out.read_bytes(), sorted(tmp_path.iterdir())) == (b"before", names)


@pytest.mark.parametrize("claim", [0, 1024, 4096, 4999, 5001, 8192, 2**40, 2**63 - 1, 2**63,
                                   2**64 - 1])
def test_false_length_is_not_believed_and_costs_nothing(tmp_path, claim):
    s = sample(tmp_path, 5000)
    for path in (s.combined, s.outboard):
        patch(path, 0, claim.to_bytes(8, "little"))
    limits = ("prlimit", f"--as={256 * MiB}", f"--fsize={16 * KiB}")
    for source in ([s.combined], [s.file, "--outboard", s.outboard]):
        for start in (0, claim, 2**64 - 1):
            args = ("decode", s.hash, *source, tmp_path / "out", f"--start={start}")
            assert re.search("ends early|does not match", refused(*args, under=limits))
        if claim > 5000:
            assert "ends early" in refused("slice", 0, claim, *source, under=limits)
            assert "ends early" in refused("slice", claim, 1, *source, under=limits)


def test_an_empty_result_is_verified_too(tmp_path):
    s = sample(tmp_path, 5000)
    assert "check the hash" in refused("decode", s.hash, input=bytes(8))
    assert "check the hash" in refused("decode", HASH, s.combined, "--count=0")
    patch(s.combined, s.combined.stat().st_size - 1, b"?")
    assert "content offset 4096" in refused("decode", s.hash, s.combined, "--start=9999")


def test_bytes_after_the_end_get_a_warning(tmp_path):
    s = sample(tmp_path, 5000)
    patch(s.file, 5000, b"more")
    done = attempt("decode", s.hash, s.file, "--outboard", s.outboard)
    assert (done.returncode, done.stdout) == (0, s.data)
    assert b"goes on after offset 5000" in done.stderr


def test_a_file_that_changes_its_length_while_it_is_encoded(tmp_path):
    require("stream")
    s, out = sample(tmp_path, MiB), tmp_path / "out"
    # The file has four pieces, and one more read must find its end.
    for nth, length, message in ((4, 0, "shrank"), (5, 1, "grew")):
        assert message in refused("encode", s.file, out, under=(
            *ONE_CPU, "strace", "-o", "/dev/null", "-P", s.file,
            f"-einject=pread64:retval={length}:when={nth}"))
        assert not out.exists()


@pytest.mark.parametrize("args, message", [
    ([], "no command"),
    (["frob"], "unknown command 'frob'"),
    (["encode", "-"], "either OUTPUT or --outboard"),
    (["encode", "-", "a", "--outboard=b"], "either OUTPUT or --outboard"),
    (["encode", "missing\n", "a"], "cannot open missing\\x0a"),
    (["encode", ".", "a"], "Is a directory"),
    (["encode", "-", "."], "Is a directory"),
    (["encode", "-", "nowhere/a"], "folder of nowhere/a"),
    (["encode", "-", ""], "cannot write"),
    (["decode"], "needs HASH"),
    (["decode", "abc"], "64 hex digits"),
    (["decode", HASH + "0"], "64 hex digits"),
    (["decode", HASH, "a", "b", "c"], "extra operand 'c'"),
    (["decode", HASH, "--start=-1"], "decimal number"),
    (["decode", HASH, f"--count={2**64}"], "below 2^64"),
    (["decode", HASH, "--outboard=-"], "both be standard input"),
    (["slice", "0"], "needs START COUNT"),
    (["decode-slice", HASH, "0", "1", "--start=1"], "takes no --start"),
    (["update", HASH, "a", "--outboard=b", "--start=0"], "needs --count"),
    (["decode", HASH, "--count=1", "--count=2"], "--count is given twice"),
    (["encode", "-", "a", "--group-size=3072"], "power of two"),
    (["encode", "-", "a", f"--group-size={2**32 + 1024}"], "power of two"),
    (["encode", "-", "a", "--format=iroh"], "needs --outboard"),
    (["encode", "-", "a", "--format=zip"], "bao or iroh"),
    (["decode", HASH, "a", "b", "--into=c"], "either OUTPUT or --into"),
    (["decode", HASH, "-", "--outboard=/dev/null", "--format=iroh"], "give --size"),
    (["verify", HASH, "-", "--outboard=a"], "use decode"),
    (["update", HASH, "a", "--outboard=b", *4097 * ["--start=0"]], "at most 4096"),
    (["encode", "-", "--outboard=a", "--outboard=b"], "--outboard is given twice"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_wrong_command_lines(tmp_path, args, message):
    assert message in refused(*args, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_hash_as_people_save_it(tmp_path):
    s = sample(tmp_path, 10)
    assert ok("decode", f"\ufeff{s.hash.upper()}\r", s.combined) == s.data


def test_an_input_is_never_the_output(tmp_path):
    s = sample(tmp_path, 5000)
    (tmp_path / "link").symlink_to(s.file)
    assert "also an input" in refused("encode", s.file, "--outboard", tmp_path / "link")
    assert "also an input" in refused("decode", s.hash, s.file, s.outboard, "--outboard",
                                      s.outboard)
    assert ok("decode", s.hash, s.file, "--outboard", s.outboard) == s.data


def test_replacing_a_file_keeps_its_mode_and_links_to_it(tmp_path):
    s = sample(tmp_path, 5000)
    out, link = tmp_path / "out", tmp_path / "link"
    out.touch(0o600)
    link.symlink_to(out)
    ok("decode", s.hash, s.combined, link)
    assert link.is_symlink() and (out.read_bytes(), out.stat().st_mode & 0o777) == (s.data, 0o600)
    with open(out, "ab") as log:
        ok("decode", s.hash, s.combined, "/dev/stdout", stdout=log)
    assert out.read_bytes() == 2 * s.data


def test_failed_writes(tmp_path):
    s = sample(tmp_path, MiB)
    names = sorted(tmp_path.iterdir())
    for args in (["encode", s.file], ["decode", s.hash, s.combined], ["slice", 0, MiB, s.combined]):
        assert "No space" in refused(*args, "/dev/full")
        assert "too large" in refused(*args, tmp_path / "out", under=("prlimit", "--fsize=600000"))
    assert sorted(tmp_path.iterdir()) == names


def test_sizes_are_not_trusted_and_positions_are_kept(tmp_path):
    with open("/proc/version", "rb") as file:
        text = file.read()
    assert ok("decode", digest(text), input=ok("encode", "/proc/version", "-")) == text
    s = sample(tmp_path, MiB)
    with open(s.file, "rb") as file:
        file.seek(1000)
        encoded = ok("encode", "-", "-", stdin=file)
    assert ok("decode", digest(s.data[1000:]), input=encoded) == s.data[1000:]


def test_bytes_are_released_as_they_arrive_until_the_reader_leaves(tmp_path):
    s = sample(tmp_path, 4096)
    encoded = s.combined.read_bytes()
    with subprocess.Popen([STREAM, "decode", s.hash], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as decoder:
        decoder.stdin.write(encoded[:1500])
        assert os.read(decoder.stdout.fileno(), 4096) == s.data[:1024]
        decoder.stdout.close()
        decoder.stdin.write(encoded[1500:])
    assert decoder.returncode == 0


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_file(tmp_path, how):
    with subprocess.Popen([STREAM, "encode", "-", tmp_path / "out"], stdin=subprocess.PIPE) as run:
        # This is more than a pipe holds, so the program is at work when it returns.
        run.stdin.write(bytes(MiB))
        run.stdin.flush()
        run.send_signal(how)
        assert run.wait() == -how
    assert not list(tmp_path.iterdir())


def test_completion_offers_just_what_each_command_takes(tmp_path):
    def complete(*typed):
        script = (f'. "$0"; COMP_WORDS=(x "$@"); COMP_CWORD={len(typed)}; _blake3_stream; '
                  'echo "${COMPREPLY[@]}"')
        return set(ok("-c", script, ROOT / "tools/blake3-stream/blake3-stream.bash", *typed,
                      program="bash").decode().split())

    text = ok("--help").decode()
    commands = set(re.findall(r"^  ([a-z-]+)  ", text, re.M))
    options = set(re.findall(r"^ +(--[a-z-]+=?)[^.\n]*  ", text, re.M)) - {"--usage"}
    assert complete("") == commands and {"--json", "--before="} <= options
    for command in commands:
        assert complete(command, "--") == {
            option for option in options
            if b"takes no" not in attempt(command, option.replace("=", "=1"), cwd=tmp_path).stderr}
