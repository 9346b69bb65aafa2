# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3sum prints what b3sum prints."""

import os
import random
import resource
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from blake3 import blake3

from tests.tools.programs import SUM, KiB, MiB, b3sum, call, meddling, noise, ok, refused

KEY = bytes(range(32))
# Around a chunk, a piece, a job, and the ring of jobs.
SIZES = [0, 1, 1024, 1025, 128 * KiB - 1, 128 * KiB, 128 * KiB + 1, 256 * KiB, MiB, MiB + 1,
         MiB + 128 * KiB, 2 * MiB, 3 * MiB - 1, 35 * MiB + 12345]
NAMES = ["a b", " lead", "trail ", "back\\slash", "new\nline", "cr\r", "tab\t", "*star", "#hash",
         "x) = y", "BLAKE3 (z", "-dash", "é€😀", "%s%n", "\ufeffmark"]


def same(*args, **options):
    ours, theirs = call(SUM, *args, **options), call(b3sum(), *args, **options)
    assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout)
    assert bool(ours.stderr) == bool(theirs.stderr)
    return ours


@pytest.fixture(scope="module")
def sized(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sized")
    for size in SIZES:
        (folder / str(size)).write_bytes(noise(size))
    return [folder / str(size) for size in SIZES + SIZES[::-1]]


@pytest.mark.parametrize("flags", ["", "--keyed", "--derive-key=context", "--no-mmap",
                                   "--num-threads=7", "-l 131 --seek 63"])
def test_sizes(sized, flags):
    assert same(*flags.split(), *sized, input=KEY).stdout.count(b"\n") == len(sized)


def test_far_more_threads_than_cpus(sized):
    """b3sum is slow with so many, so it is left to choose its own number."""
    assert ok(SUM, "--num-threads=1000", *sized) == ok(b3sum(), *sized)


@pytest.mark.parametrize("flags", ["", "--keyed", "--derive-key=context", "-l 20", "-l 33",
                                   "--seek 1", "--num-threads=5"])
def test_batches_of_short_files(flags):
    rng = random.Random(flags)
    sizes = [16 * KiB - 1] * 20 + [16 * KiB] + [rng.randrange(rng.choice([70, 4000, 20000]))
                                                for _ in range(300)]
    for number, size in enumerate(sizes):
        Path(str(number)).write_bytes(rng.randbytes(size))
    same(*flags.split(), *map(str, range(len(sizes))), input=KEY)


@pytest.mark.parametrize("size", [0, 1, 16 * KiB, MiB])
def test_a_short_file_that_changes_its_size(size):
    Path("f").write_bytes(b"old")
    Path("new").write_bytes(noise(size))
    digest = ok(SUM, "--raw", "f", env=meddling(BEFORE_OPEN="cp new f"))
    assert digest == blake3(noise(size)).digest()


# The first 2 MiB of this file are mapped.  Cutting into their last page causes no fault.
@pytest.mark.parametrize("size", [0, MiB + 1, 2 * MiB - 100, 5 * MiB])
@pytest.mark.parametrize("blocked", [[], [signal.SIGBUS]])
def test_a_file_that_shrinks_while_it_is_mapped(size, blocked):
    Path("f").write_bytes(noise(8 * MiB))
    done = call(SUM, "--raw", "--num-threads=1", "f",
                env=meddling(AFTER_MAP=f"truncate -s {size} f"),
                preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, blocked))
    refused(done, 1, "f: it changed")
    assert not done.stdout


def test_a_file_that_shrinks_and_grows_back_while_it_is_mapped():
    for name in ("f", "copy"):
        Path(name).write_bytes(noise(8 * MiB))
    done = call(SUM, "--raw", "--num-threads=1", "f", env=meddling(
        AFTER_MAP=f"sleep 0.1; truncate -s {2 * MiB - 100} f", BEFORE_UNMAP="cp copy f; rm copy"))
    refused(done, 1, "f: it changed")
    assert not done.stdout and not Path("copy").exists()


@pytest.mark.parametrize("flags,hole", [(["--no-mmap"], 0), ([], MiB)])
def test_what_is_never_mapped(flags, hole):
    Path("f").write_bytes(noise(8 * MiB))
    os.truncate("f", 8 * MiB + hole)
    digest = ok(SUM, "--raw", *flags, "f", env=meddling(AFTER_MAP="false"))
    assert digest == blake3(noise(8 * MiB) + bytes(hole)).digest()


@pytest.mark.parametrize("size", SIZES)
def test_pipe(size):
    assert ok(SUM, "--raw", "--num-threads=3", input=noise(size)) == blake3(noise(size)).digest()


@pytest.mark.parametrize("args", [
    "", "-", "a - b -", "a missing . b", "--tag a -", "--no-names a b", "--tag --no-names a",
    "--raw a", "--raw --tag a", "--raw a b", "-l0 a", "-l=3 a", "-l +3 a", "a --length=10000",
    "--raw -l 9000 --seek 4095 a", "--seek 18446744073709551615 a", "--seek 274877906940 a",
    "--derive-key= a", "--num-threads 0 a", "--keyed", "--keyed a -", "--keyed --derive-key x a",
    "-l x a", "-l -1 a", "-l 18446744073709551616 a", "-l", "-l1 -l1 a", "--quiet a", "--wrong",
    "-c --tag a", "-c --raw a", "-c --no-names a", "-c --keyed a", "-c -l 32 a",
    "-c --derive-key x a", "-- --tag"])
def test_command_lines(args):
    Path("a").write_bytes(b"one")
    Path("b").write_bytes(b"two")
    same(*args.split(), input=KEY)


@pytest.mark.parametrize("length", [0, 31, 33])
def test_wrong_key_length(length):
    refused(same("--keyed", "/dev/null", input=bytes(length)), 1, "32 raw bytes")


@pytest.mark.parametrize("form", [[], ["--tag"]])
def test_odd_names(form):
    for name in NAMES:
        Path(name).write_text(name)
    listing = same(*form, "--", *NAMES).stdout
    assert ok(SUM, "-c", input=listing).count(b": OK\n") == len(NAMES)


@pytest.mark.parametrize("form", [[], ["--tag"]])
def test_names_that_are_not_utf8_can_be_checked(form):
    names = [b"\xff", b"\xfe", "\ufffd".encode()]
    for name in names:
        Path(os.fsdecode(name)).write_bytes(name)
    assert ok(SUM, "-c", input=ok(SUM, *form, *names)) == b"".join(n + b": OK\n" for n in names)


@pytest.mark.parametrize("path", ["/proc/version", "/sys/devices/system/cpu/possible"])
def test_a_false_size_is_not_trusted(path):
    content = Path(path).read_bytes()
    assert os.stat(path).st_size != len(content)
    assert ok(SUM, "--raw", path) == blake3(content).digest()


def test_fifo():
    os.mkfifo("fifo")
    threading.Thread(target=Path("fifo").write_bytes, args=[noise(MiB + 1)], daemon=True).start()
    assert ok(SUM, "--raw", "fifo") == blake3(noise(MiB + 1)).digest()


def test_standard_input_is_read_from_where_it_stands():
    Path("f").write_bytes(noise(2 * MiB))
    with open("f", "rb", buffering=0) as file:
        file.seek(5)
        assert ok(SUM, "--raw", stdin=file) == blake3(noise(2 * MiB)[5:]).digest()


@pytest.mark.parametrize("fault", ["retval=0", "error=EIO"])
def test_a_piece_that_fails_to_read_leaves_no_gap(fault):
    Path("f").write_bytes(noise(3 * MiB - 1))
    strace = ["strace", "-f", "-o", "log", "-P", Path("f").resolve(), "-e"]
    digest = ok(*strace, f"inject=pread64:{fault}:when=3", SUM, "--raw", "f")
    assert "INJECTED" in Path("log").read_text()
    assert digest == blake3(noise(3 * MiB - 1)).digest()


def test_a_read_error_gives_no_digest():
    Path("f").write_bytes(noise(3 * MiB - 1))
    done = call("strace", "-f", "-o", "log", "-P", Path("f").resolve(), "-e",
                "inject=pread64,read:error=EIO", SUM, "f")
    refused(done, 1, "f: Input/output error")
    assert not done.stdout


def test_many_files_need_few_descriptors():
    Path("f").write_bytes(b"x")
    output = ok(SUM, "--num-threads=4", *["f"] * 3000,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16)))
    assert output == f"{blake3(b'x').hexdigest()}  f\n".encode() * 3000


@pytest.mark.parametrize("script", ['"$0" >/dev/full', '"$0" >&-', 'ulimit -f 0; "$0" >out',
                                    '"$0" -l 999999999999999 | :', '"$0" /dev/null - <&-',
                                    '"$0" /dev/null | "$0" -c >/dev/full'])
def test_broken_streams_are_errors(script):
    refused(call("bash", "-o", "pipefail", "-c", script, SUM), 1, "blake3sum: ")


def test_a_result_is_printed_before_later_input_arrives():
    with subprocess.Popen([SUM, "/dev/null", "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().endswith(b"  /dev/null\n")
        assert process.communicate()[0].endswith(b"  -\n")


@pytest.mark.parametrize("flag", ["--check", "--files-from=-"])
def test_a_result_is_printed_before_the_next_name_arrives(flag):
    Path("f").write_bytes(b"x")
    line = ok(SUM, "f")
    question, answer = (line, b"f: OK\n") if flag == "--check" else (b"f\n", line)
    with subprocess.Popen([SUM, flag], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as process:
        for _ in range(3):
            process.stdin.write(question)
            assert process.stdout.readline() == answer


def test_limits():
    refused(call(SUM, "--kernel", "-l", "33"), 2, "first 32 bytes")
    refused(call(SUM, "--seek", str(2**64 - 5), "-l", "5000"), 2, "2^64")
    assert b"\x1b" not in call(SUM, "\x1b[2Jmissing").stderr
