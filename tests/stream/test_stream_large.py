# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What is read of a 10 GiB file, and how much memory a long stream takes."""

import ctypes
import os
import re

import pytest
from blake3 import blake3

from rig import BUILD
from rig.install import require
from tests.stream.common import ONE_CPU, STREAM, GiB, KiB, MiB, attempt, content, ok, patch

SIZE, START, COUNT = 10 * GiB, 5 * GiB - 2000, 4 * KiB


def sketch_outboard(path, data):
    """Write only the paths to the range and the end, with made-up values beside them."""
    lib = ctypes.CDLL(BUILD / "lib/libkblake3.so")

    def node(offset, size, pos):
        cv = ctypes.create_string_buffer(32)
        if offset + size < SIZE and (offset + size <= START or offset >= START + COUNT):
            return content(32, b"%d" % offset)
        if size == KiB:
            chunk = bytes(data[i - START] if 0 <= i - START < len(data) else 0
                          for i in range(offset, offset + KiB))
            lib.blake3_hash_chunks(chunk, ctypes.c_size_t(KiB), ctypes.c_uint64(offset // KiB), cv)
            return cv.raw
        left = 1 << (size - 1).bit_length() - 1
        parent = node(offset, left, pos + 64) + node(offset + left, size - left, pos + left // 16)
        patch(path, pos, parent)
        if size == SIZE:
            lib.blake3_hash_root(parent, cv)
        else:
            lib.blake3_hash_parents(parent, ctypes.c_size_t(1), cv)
        return cv.raw

    path.write_bytes(SIZE.to_bytes(8, "little"))
    return node(0, SIZE, 8).hex()


def real_outboard(path, data):
    file = path.with_name("file")
    ok("encode", file, "--outboard", path)
    return blake3(max_threads=blake3.AUTO).update_mmap(file).hexdigest()


@pytest.mark.parametrize("make", [sketch_outboard,
                                  pytest.param(real_outboard, marks=pytest.mark.slow)])
def test_4_kib_of_10_gib_reads_little(tmp_path, make):
    require("stream")
    file, outboard, log = tmp_path / "file", tmp_path / "outboard", tmp_path / "log"
    flags = ("--outboard", outboard, f"--start={START}", f"--count={COUNT}")

    def frugal(*args):
        out = ok(*args, under=("strace", "-f", "-o", log, "-P", file, "-P", outboard))
        calls = re.findall(r"^\d+ +(\w+)\(.* = (\d+)$", log.read_text(), re.M)
        total = sum(int(result) for name, result in calls if "read" in name)
        print(args[0], "read", total)
        assert COUNT < total < MiB / 4 and "mmap" not in dict(calls)
        return out

    with open(file, "wb") as sparse:
        sparse.truncate(SIZE)
    old, data = make(outboard, b""), content(COUNT)
    assert frugal("decode", old, file, *flags) == bytes(COUNT)
    ok("decode", old, file, *flags, "--into", tmp_path / "before")
    patch(file, START, data)
    new = frugal("update", old, file, *flags, "--before", tmp_path / "before").decode().strip()
    piece = frugal("slice", START, COUNT, file, "--outboard", outboard)
    assert ok("decode-slice", new, START, COUNT, input=piece) == data
    assert new == make(outboard, data)
    outboard.unlink()
    file.unlink()


def test_memory_does_not_grow_with_a_pipe(tmp_path):
    require("stream")
    size = 96 * MiB
    script = (f'head -c {size} /dev/zero | command time -f %M -o encode "$0" encode - - | '
              'command time -f %M -o decode "$0" decode "$1" | wc -c')
    assert int(ok("-c", script, STREAM, blake3(bytes(size)).hexdigest(), program="sh",
                  cwd=tmp_path)) == size
    assert all(int((tmp_path / name).read_text()) * KiB < 64 * MiB for name in ("encode", "decode"))


@pytest.mark.slow
@pytest.mark.parametrize("group", [KiB, 16 * KiB])
def test_two_files_of_10_gib_are_compared_and_mended_cheaply(tmp_path, group):
    require("stream")
    flag, places = f"--group-size={group}", (5, 4 * GiB + 70_000, SIZE - 9)
    good, stale, log = tmp_path / "good", tmp_path / "stale", tmp_path / "log"
    for file in (good, stale):
        file.touch()
        os.truncate(file, SIZE)
        for place in places:
            patch(file, place, file.name[:4].encode())
        ok("encode", flag, file, f"--outboard={file}.tree")
    root = ok("hash", good).decode().strip()

    watched = ("strace", "-f", "-A", "-o", log, "-P", f"{good}.tree", "-P", f"{stale}.tree",
               "prlimit", f"--data={16 * MiB}")
    found = attempt("diff", flag, f"{good}.tree", f"{stale}.tree", under=watched).stdout.decode()
    assert found.splitlines() == [f"{place - place % group} {group}" for place in places]
    for line in found.splitlines():
        ok("decode-slice", flag, root, *line.split(), f"--into={stale}", under=watched,
           input=ok("slice", flag, *line.split(), good, f"--outboard={good}.tree", under=watched))
    total = sum(map(int, re.findall(r"^\d+ +\w*read\w*\(.* = (\d+)$", log.read_text(), re.M)))
    print("read", total)
    assert 0 < total < MiB
    ok("verify", flag, root, stale, f"--outboard={good}.tree",
       under=(*ONE_CPU, "prlimit", f"--data={16 * MiB}"))
    for path in tmp_path.iterdir():
        path.unlink()
