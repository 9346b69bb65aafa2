# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3-stream side by side with bao."""

import os
import random

import pytest

import rig.bao
from rig import RigError
from tests.stream.common import KiB, MiB, attempt, ok, sample

# Around a chunk, a job of 32 lanes, a group of 256 chunks, and trees of groups.
SIZES = [0, 1, 64, 1023, 1024, 1025, 2048, 2049, 3 * KiB, 7 * KiB + 5, 32 * KiB, 33 * KiB + 1,
         256 * KiB - 1, 256 * KiB, 256 * KiB + 1, 257 * KiB, 512 * KiB, 768 * KiB + 1025, MiB,
         MiB + 1, 2 * MiB - KiB, 5 * MiB + 300 * KiB + 7]


@pytest.fixture(scope="module")
def bao():
    try:
        program = rig.bao.bao()
    except RigError as error:
        pytest.skip(str(error))
    return lambda *args, **options: ok(*args, program=program, **options)


def ranges(size):
    dice = random.Random(size)
    fixed = [(0, 0), (0, size), (size, 0), (size + 5000, 10), (max(size - 1, 0), 1), (1024, 0),
             (1023, 2), (1024, 1024), (1, 2**62)]
    return fixed + [(dice.randint(0, size), dice.randint(0, size // 3)) for _ in range(3)]


@pytest.mark.parametrize("size", SIZES)
def test_encodings_are_identical_and_each_decodes_the_other(bao, tmp_path, size):
    s = sample(tmp_path, size)
    theirs, their_outboard, out = tmp_path / "theirs", tmp_path / "their-outboard", tmp_path / "out"
    bao("encode", s.file, theirs)
    bao("encode", s.file, "--outboard", their_outboard)
    combined, outboard = theirs.read_bytes(), their_outboard.read_bytes()
    assert s.combined.read_bytes() == combined
    assert s.outboard.read_bytes() == outboard
    assert ok("hash", s.file) == ok("hash", input=s.data) == bao("hash", s.file)

    assert ok("encode", "-", "-", input=s.data) == combined
    assert ok("encode", "-", "--outboard=-", input=s.data) == outboard
    assert ok("encode", s.file, "-") == combined

    assert bao("decode", s.hash, s.combined) == s.data
    assert bao("decode", s.hash, s.file, "--outboard", s.outboard) == s.data
    assert ok("decode", s.hash, input=combined) == s.data
    assert ok("decode", s.hash, "--outboard", their_outboard, input=s.data) == s.data
    assert ok("decode", s.hash, s.file, "--outboard=-", input=outboard) == s.data
    for source in ([theirs], [s.file, "--outboard", their_outboard]):
        ok("decode", s.hash, *source, out)
        assert out.read_bytes() == s.data
        out.unlink()


@pytest.mark.parametrize("size", [0, 1, 1024, 1025, 4096, 7 * KiB + 5, 33 * KiB + 1, 3 * MiB + 9])
def test_slices_and_ranges(bao, tmp_path, size):
    s = sample(tmp_path, size)
    combined = s.combined.read_bytes()
    for start, count in ranges(size):
        wanted, flags = s.data[start:start + count], (f"--start={start}", f"--count={count}")
        ours = ok("slice", start, count, s.combined)
        assert ours == bao("slice", start, count, s.combined), (start, count)
        assert ours == ok("slice", start, count, s.file, "--outboard", s.outboard)
        assert ours == ok("slice", start, count, input=combined)
        assert bao("decode-slice", s.hash, start, count, input=ours) == wanted
        assert ok("decode-slice", s.hash, start, count, input=ours) == wanted
        assert ok("decode", s.hash, s.combined, *flags) == wanted
        assert ok("decode", s.hash, *flags, input=combined) == wanted
        assert ok("decode", s.hash, s.file, "--outboard", s.outboard, *flags) == wanted


def test_hash_of_several_files(bao, tmp_path):
    s = sample(tmp_path, 300 * KiB)
    files = (s.file, "-", s.outboard, "/proc/version")
    assert ok("hash", *files) == bao("hash", *files)
    done = attempt("hash", tmp_path, s.file)
    assert (done.returncode, done.stdout) == (1, f"{s.hash}  {s.file}\n".encode())


@pytest.mark.parametrize("backend", ["generic", "sse2"])
def test_narrower_backends(bao, tmp_path, backend):
    s = sample(tmp_path, 600 * KiB + 77)
    env = {**os.environ, "BLAKE3_BACKEND": backend}
    encoded = ok("encode", s.file, "-", env=env)
    assert bao("decode", s.hash, input=encoded) == s.data
    assert ok("decode", s.hash, s.combined, env=env) == s.data
