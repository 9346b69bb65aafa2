# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3sum --check agrees with b3sum, and takes lists as people save them."""

import fcntl
import os
import random
import subprocess
import time
from pathlib import Path

import pytest
from blake3 import blake3

from tests.tools.programs import SUM, MiB, b3sum, call, noise, ok, refused

A, B = blake3(b"one").hexdigest(), blake3(b"two").hexdigest()
LIST = f"{A}  a\n{B}  b c\n"


@pytest.fixture(autouse=True)
def files(in_scratch_folder):
    Path("a").write_bytes(b"one")
    Path("b c").write_bytes(b"two")


@pytest.mark.parametrize("flags", ["", "--quiet", "--seek=1", "list missing"])
@pytest.mark.parametrize("text", [
    LIST, LIST.replace("\n", "\r\n"), LIST[:-1], f"BLAKE3 (b c) = {B}\n", f"{B}  a\n{B}  b c\n",
    f"{A}  missing\n{A}  .\n{A}  a\n", f"junk\n{LIST}", f"{A[:-1]}  a\n", f"{A[:-2]}  a\n",
    f"{A}  \n", f"{A}  a\0b\n", f"\\{A}  a\n", f"\\{A}  x\\ny\n", f"\\{A}  a\\\n",
    f"\\{A}  \\a\n", f"{A}  x\\ny\n", f"{A}  -\n", f"{A}  a \n", f"BLAKE3 (a) = {A}x\n",
    f"SHA256 (a) = {A}\n", f"{A}  {'x' * 5000}\n"], ids=lambda text: repr(text[-20:]))
def test_beside_b3sum(text, flags):
    Path("list").write_text(text)
    ours, theirs = (call(program, "-c", *flags.split(), "list", input=b"one")
                    for program in (SUM, b3sum()))
    assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout)


@pytest.mark.parametrize("text", [
    f"{A.upper()}  a\n{B.upper()}  b c\n", f"{A} *a\n{B} *b c\n", f"{A} a\n{B}\tb c\n",
    f"\n# sums\n{A}  a\n  \n; more\n  {B}  b c\n\n", f"\ufeff{A}  a\r\n\ufeff{B}  b c",
    f"\ufeff# sums\r\nBLAKE3 (a) = {A.upper()} \r\n{B}  b c\r\n",
    f"BLAKE3(a)= {A}\nBLAKE3(b c)= {B}\n", LIST.replace("\n", "\r"),
    LIST.replace("\n", "\r\r\n")])
def test_lists_as_people_save_them(text):
    assert ok(SUM, "-c", input=text.encode()) == b"a: OK\nb c: OK\n"


@pytest.mark.parametrize("name,cause", [
    ("a \t", "spaces before or after"), (" a", "spaces before or after"), ('"b c"', "quotes"),
    (".\\a", "Windows paths"), ("B C", "only in case"), ("near", "--directory"),
    ("e\u0301", "Unicode form")])
def test_a_name_that_looks_right_gets_its_cause(name, cause):
    Path("folder").mkdir()
    Path("folder/near").touch()
    Path("\xe9").touch()
    Path("folder/list").write_bytes(f"{A}  {name}\n".encode())
    refused(call(SUM, "-c", "folder/list"), 1, cause)
    refused(call(SUM, "--audit", "folder/list"), 1, cause)


SIGNED = (f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{LIST}"
          "-----BEGIN PGP SIGNATURE-----\n\niQEz\n=mB4x\n-----END PGP SIGNATURE-----\n")


@pytest.mark.parametrize("flag", ["--check", "--audit"])
@pytest.mark.parametrize("text,encoding,cure", [
    (LIST, "utf-16", "iconv -f UTF-16"), (LIST, "utf-16-le", "iconv -f UTF-16"),
    (LIST, "utf-16-be", "iconv -f UTF-16"), (SIGNED, "utf-8", "gpg --decrypt"),
    (SIGNED.replace("\n", "\r\n"), "utf-8-sig", "gpg --decrypt")], ids=lambda word: word[:10])
def test_a_list_that_cannot_be_read_gets_one_message(flag, text, encoding, cure):
    done = call(SUM, flag, "-", input=text.encode(encoding))
    refused(done, 1, cure)
    assert (done.stdout, done.stderr.count(b"\n")) == (b"", 1)


def test_a_list_that_turns_to_zeros_fails_after_its_good_lines():
    done = call(SUM, "-c", input=LIST.encode() + bytes(512))
    refused(done, 1, "line 3", "NUL")
    assert done.stdout == b"a: OK\nb c: OK\n"


@pytest.mark.parametrize("text", ["", "\n", "# nothing\n", "\ufeff"])
def test_a_list_without_a_checksum_fails(text):
    Path("good").write_text(LIST)
    refused(call(SUM, "-c", "good", "-", input=text.encode()), 1, "no checksum")


@pytest.mark.parametrize("check", [True, False], ids=["checking", "hashing"])
@pytest.mark.parametrize("threads,limit", [(2, 32), (64, 64), (8, 6)])
def test_a_slow_reader_does_not_use_up_the_descriptors(check, threads, limit):
    data, name, count = noise(MiB + 100000), 200 * "n", 120
    Path(name).write_bytes(data)
    line = f"{blake3(data).hexdigest()}  {name}\n"
    Path("list").write_text(count * line)
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
    with subprocess.Popen(["prlimit", f"--nofile={limit}", SUM, f"--num-threads={threads}",
                           *(["-c", "list"] if check else count * [name])],
                          stdout=writer) as process, open(reader, "rb") as output:
        os.close(writer)
        # The pipe is full from the start.  Read it only when every thread has had to stop.
        while process.poll() is None and any(
                stat.read_text().rpartition(")")[2].split()[0] != "S"
                for stat in 3 * list(Path(f"/proc/{process.pid}/task").glob("*/stat"))):
            time.sleep(0.01)
        printed = output.read().lstrip(b"\0").decode()
    assert (process.returncode, printed) == (0, count * (f"{name}: OK\n" if check else line))


def test_faults_are_located():
    for ending in ("\n", "\r\n", "\r"):
        refused(call(SUM, "-c", input=f"{LIST}junk\n".replace("\n", ending).encode()), 1,
                "line 3", "1 line is improperly")
    refused(call(SUM, "-c", "/dev/zero"), 1, "NUL")
    refused(call(SUM, "-c", input=MiB * b"a"), 1, "128 KiB")
    refused(call(SUM, "-c", "."), 1, "Is a directory")
    assert b"holds the list" in call(SUM, "-c", input=f"{A}  -\n".encode()).stdout


@pytest.mark.parametrize("flags", ["--keyed", "--derive-key=x", "-l8", "-l5000 --seek=7 --tag"])
def test_custom_lists(flags):
    key = bytes(32)
    Path("list").write_bytes(ok(SUM, *flags.split(), "a", input=key))
    again = [SUM, "--check-custom", *flags.replace("--tag", "").split(), "list"]
    assert ok(*again, input=key) == b"a: OK\n"
    assert call(SUM, "-c", "list").returncode == 1
    Path("a").write_bytes(b"changed")
    assert call(*again, input=key).stdout == b"a: FAILED\n"


def test_all_of_a_long_hash_counts():
    line = ok(SUM, "-l64", "a").decode()
    assert ok(SUM, "-c", input=line.encode()) == b"a: OK\n"
    assert call(SUM, "-c", input=f"{line[:120]}00000000  a".encode()).stdout == b"a: FAILED\n"


def test_mangled_lines_never_pass_a_changed_file():
    rng, lines = random.Random(1), []
    for _ in range(5000):
        line = bytearray(rng.choice([f"{B}  a", f"\\{B} *a", f"\\BLAKE3 (a) = {B}"]).encode())
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(line) + 1)
            line[at:at + rng.choice([0, 1, 40])] = rng.choices(b"\\ ()=*\r\xff0a", k=at % 3)
        lines.append(bytes(line))
    done = call(SUM, "-c", input=b"\n".join(lines))
    assert done.returncode == 1 and done.stdout.count(b"a: FAILED\n") > 1000
    assert b": OK" not in done.stdout
