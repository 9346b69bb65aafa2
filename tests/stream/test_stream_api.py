# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The C API: the checks of trials.h on several machines, and the fuzzer."""

import ctypes
import re
from pathlib import Path

import pytest
from blake3 import blake3

from rig import BUILD, ROOT
from tests.core.builds import ARM64, ASAN, FIXED_MAP, NATIVE, POWERPC, Build
from tests.stream.examples import check_decode, check_store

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


@pytest.mark.parametrize("runs", [2000, pytest.param(20_000, marks=pytest.mark.slow)])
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


def test_the_example_decoder(tmp_path):
    check_decode((ROOT / "examples/decode.c").read_text(), tmp_path)


def test_the_example_store(tmp_path):
    check_store((ROOT / "examples/store.c").read_text(), tmp_path)
