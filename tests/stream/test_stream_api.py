# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The C API: the checks of trials.h on several machines, and the fuzzer."""

import ctypes
import re
from pathlib import Path

import pytest
from blake3 import blake3

from rig import BUILD, ROOT
from rig.shell import run
from tests.core.builds import ARM64, ASAN, FIXED_MAP, NATIVE, POWERPC, Build
from tests.stream.common import attempt, content, digest, flipped, ok, sample

CHECKS = re.findall(r'{ "(\w+)",', Path(__file__).with_name("trials.h").read_text())
FUZZ = Build("stream-fuzzer", "-O1 -g -fsanitize=fuzzer-no-link,address,undefined "
             "-fno-sanitize-coverage=trace-cmp -fno-sanitize-recover=all", cc="clang",
             launcher=FIXED_MAP)


@pytest.mark.parametrize("machine, effort", [(NATIVE, 2000), (ASAN, 205), (ARM64, 100),
                                             (POWERPC, 100)], ids=str)
def test_trials(machine, effort):
    assert machine.run("stream-trials", effort).split() == CHECKS


def test_trials_on_every_backend():
    for backend in NATIVE.backends():
        assert NATIVE.run("stream-trials", 200, env={"BLAKE3_BACKEND": backend}).split() == CHECKS


@pytest.mark.parametrize("runs", [2000, pytest.param(100_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("target", ["stream-fuzz", "tree-fuzz"])
def test_fuzzer(tmp_path, target, runs):
    done = FUZZ.attempt(target, "-seed=1", f"-runs={runs}", "-len_control=0", "-max_len=200",
                        f"-artifact_prefix={tmp_path}/")
    assert done.returncode == 0 and f"Done {runs} runs" in done.stderr, done.stderr[-4000:]


def test_sho_against_the_oracle():
    lib = ctypes.CDLL(BUILD / "lib/libkblake3.so")
    sho, out, data = (ctypes.c_uint64 * 256)(), ctypes.create_string_buffer(100), 3000 * b"x"
    lib.blake3_sho_init(sho, b"label", ctypes.c_size_t(5))
    lib.blake3_sho_absorb(sho, data, ctypes.c_size_t(3000))
    lib.blake3_sho_ratchet(sho)
    lib.blake3_sho_absorb(sho, data, ctypes.c_size_t(7))
    lib.blake3_sho_squeeze(sho, out, ctypes.c_size_t(100))
    key = blake3(data, key=blake3(b"label").digest()).digest()
    assert out.raw == blake3(data[:7], key=key).digest(length=100, seek=64)


def test_the_example_of_the_manual(tmp_path):
    s, program = sample(tmp_path, 200_000), tmp_path / "decode"
    run("cc", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", "-o", program,
        ROOT / "examples/decode.c", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lkblake3")
    good = s.combined.read_bytes()
    assert ok(s.hash, program=program, input=good) == s.data
    for bad in (good[:-1], flipped(good, 100_000)):
        done = attempt(s.hash, program=program, input=bad)
        assert done.returncode == 1 and done.stdout and s.data.startswith(done.stdout)


def test_the_example_store(tmp_path):
    program, store, folder = tmp_path / "program", tmp_path / "store", tmp_path / "folder"
    run("cc", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", "-o", program,
        ROOT / "examples/store.c", BUILD / "lib/libkblake3.a")
    files = {f"{n:02}": content(n * n * 40) for n in range(70)}
    store.mkdir()
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    assert ok("add", folder, program=program, cwd=store).decode().splitlines() == [
        f"{digest(data)}  {name}" for name, data in files.items()]
    for data in (files["00"], files["69"]):
        asked = (digest(data), 20_000, 100_000)
        piece = ok("serve", *asked, program=program, cwd=store)
        assert ok("check", *asked, program=program, input=piece) == data[20_000:120_000]
        for bad in (piece[:-1], flipped(piece, len(piece) - 1)):
            assert attempt("check", *asked, program=program, input=bad).returncode == 1
