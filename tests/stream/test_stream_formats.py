# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3-stream writes and reads the same bytes as bao and bao-tree."""

import json
import os

import pytest

from rig.bao import bao
from tests.stream import peers
from tests.stream.common import KiB, attempt, content, digest, ok, sample
from tests.stream.peers import known, summary


@pytest.mark.slow
def test_the_known_answers_are_those_of_the_peers(tmp_path):
    assert peers.ask(tmp_path) == json.loads(peers.ANSWERS.read_text())
    files = (tmp_path / "file", "-", "/proc/version")
    for given in (files, files[:1], ()):
        assert ok("hash", *given) == ok("hash", *given, program=bao())


@pytest.mark.parametrize("size", peers.SIZES)
def test_encodings(tmp_path, size):
    s, out = sample(tmp_path, size), tmp_path / "out"
    combined, outboard = s.combined.read_bytes(), s.outboard.read_bytes()
    assert summary(combined, outboard) == known(f"encodings of {size}")
    assert ok("hash", s.file) == ok("hash", input=s.data) == f"{s.hash}\n".encode()

    assert ok("encode", "-", "-", input=s.data) == combined
    assert ok("encode", "-", "--outboard=-", input=s.data) == outboard
    assert ok("encode", s.file, "-") == combined

    assert ok("decode", s.hash, input=combined) == s.data
    assert ok("decode", s.hash, "--outboard", s.outboard, input=s.data) == s.data
    assert ok("decode", s.hash, s.file, "--outboard=-", input=outboard) == s.data
    for source in ([s.combined], [s.file, "--outboard", s.outboard]):
        ok("decode", s.hash, *source, out)
        assert out.read_bytes() == s.data
        out.unlink()


@pytest.mark.parametrize("size", peers.SLICED_SIZES)
def test_slices_and_ranges(tmp_path, size):
    s, slices = sample(tmp_path, size), []
    combined = s.combined.read_bytes()
    for start, count in peers.ranges(size):
        wanted, flags = s.data[start:start + count], (f"--start={start}", f"--count={count}")
        slices.append(piece := ok("slice", start, count, s.combined))
        assert piece == ok("slice", start, count, s.file, "--outboard", s.outboard)
        assert piece == ok("slice", start, count, input=combined)
        assert ok("decode-slice", s.hash, start, count, input=piece) == wanted
        assert ok("decode", s.hash, s.combined, *flags) == wanted
        assert ok("decode", s.hash, *flags, input=combined) == wanted
        assert ok("decode", s.hash, s.file, "--outboard", s.outboard, *flags) == wanted
    assert summary(*slices) == known(f"slices of {size}")


@pytest.mark.parametrize("group", peers.GROUPS)
def test_groups(tmp_path, group):
    flag, file, outboards = f"--group-size={group}", tmp_path / "file", []
    for size in peers.grouped_sizes(group):
        file.write_bytes(data := content(size))
        outboards.append(outboard := ok("encode", flag, file, "--outboard=-"))
        assert ok("encode", flag, "-", "--outboard=-", input=data) == outboard
        assert ok("decode", flag, digest(data), file, "--outboard=-", input=outboard) == data

        combined = ok("encode", flag, file, "-")
        assert combined == ok("encode", flag, "-", "-", input=data)
        assert len(combined) == len(outboard) + size
        assert ok("decode", flag, digest(data), input=combined) == data
        piece = ok("slice", flag, size // 2, group, input=combined)
        assert piece == ok("slice", flag, size // 2, group, file, "--outboard=-", input=outboard)
        assert ok("decode-slice", flag, digest(data), size // 2, group,
                  input=piece) == data[size // 2:][:group]
    assert summary(*outboards) == known(f"groups of {group}")


@pytest.mark.parametrize("size", peers.IROH_SIZES)
def test_irohs_outboards(tmp_path, size):
    s = sample(tmp_path, size)
    iroh = ("--format=iroh", "--outboard", s.outboard)
    ok("encode", s.file, *iroh)
    assert summary(s.outboard.read_bytes()) == known(f"iroh for {size}")
    assert ok("decode", s.hash, s.file, *iroh, "--start=9") == s.data[9:]
    assert ok("decode", s.hash, *iroh, f"--size={size}", input=s.data) == s.data
    assert ok("decode-slice", "--format=iroh", s.hash, 5, 9,
              input=ok("slice", 5, 9, s.file, *iroh)) == s.data[5:14]
    assert ok("verify", s.hash, s.file, *iroh) == b""


def test_hash_names_several_files_and_goes_on_after_a_failure(tmp_path):
    s = sample(tmp_path, 300 * KiB)
    done = attempt("hash", "-", tmp_path, s.file, input=b"abc")
    assert done.returncode == 1
    assert done.stdout.decode() == f"{digest(b'abc')}  -\n{s.hash}  {s.file}\n"


@pytest.mark.parametrize("backend", ["generic", "sse2"])
def test_narrower_backends(tmp_path, backend):
    s = sample(tmp_path, 600 * KiB + 77)
    env = {**os.environ, "BLAKE3_BACKEND": backend}
    assert ok("encode", s.file, "-", env=env) == s.combined.read_bytes()
    assert ok("decode", s.hash, s.combined, env=env) == s.data
