# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Running blake3-stream, and the files that its tests start from."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from blake3 import blake3

from rig import BUILD

STREAM = BUILD / "bin/blake3-stream"
KiB, MiB, GiB = 2**10, 2**20, 2**30
ONE_CPU = ("taskset", "-c", min(os.sched_getaffinity(0)))


def content(size, seed=b""):
    return blake3(seed).digest(length=size)


def digest(data):
    return blake3(data).hexdigest()


def attempt(*args, program=STREAM, under=(), **options):
    options = {"stdout": subprocess.PIPE, **options}
    if "stdin" not in options:
        options.setdefault("input", b"")
    return subprocess.run([*map(str, (*under, program, *args))], stderr=subprocess.PIPE,
                          timeout=600, **options)


def ok(*args, **options):
    done = attempt(*args, **options)
    assert (done.returncode, done.stderr) == (0, b""), done.stderr
    return done.stdout


def refused(*args, **options):
    """Return the message of a run that must fail."""
    done = attempt(*args, **options)
    assert done.returncode == 1 and done.stderr.startswith(b"blake3-stream: "), done
    assert "update" not in args or not done.stdout, "a refused update printed a hash"
    return done.stderr.decode()


def flipped(data, pos):
    return data[:pos] + bytes([data[pos] ^ 1 << pos % 8]) + data[pos + 1:]


def patch(path, pos, data):
    with open(path, "r+b") as file:
        file.seek(pos)
        file.write(data)


@dataclass
class Sample:
    data: bytes
    hash: str
    file: Path
    combined: Path
    outboard: Path


def sample(folder, size):
    data = content(size)
    made = Sample(data, digest(data), folder / "file", folder / "combined", folder / "outboard")
    made.file.write_bytes(data)
    ok("encode", made.file, made.combined)
    ok("encode", made.file, f"--outboard={made.outboard}")
    return made
