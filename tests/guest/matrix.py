# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The kernels that the guest tests run on, and the guest that they all start from."""

import random
from functools import cache
from pathlib import Path

import pytest

from rig import build, kernels
from rig.guest import Guest
from tests.guest.client import BOUND, SEED, Client, KiB


def slow(*names):
    return [pytest.param(name, marks=pytest.mark.slow) for name in names]


KERNELS = ["6.1", "6.12", *slow("7.3", "arm64-6.12", "arm64-7.3", "i386-6.1", "debug",
                                "arm-6.12", "riscv-6.12")]
# For the long tests, of which make test runs only one kernel.
ONE_QUICK_KERNEL = [*slow(KERNELS[0]), *KERNELS[1:]]
# What QEMU's CPUs can run, with the best last.
BACKENDS = {"x86_64": ("generic", "sse2", "sse41", "avx2"), "arm64": ("generic", "neon"),
            "i386": ("generic",), "arm": ("generic", "arm", "neon"), "riscv": ("generic", "rvv")}
BACKEND = "cat /sys/module/blake3/parameters/backend"

# Linux 7.3 keeps AF_ALG to a list of algorithms unless told otherwise.
ALLOW_AF_ALG = """
modprobe -q algif_hash || :
[ ! -e /proc/sys/crypto/af_alg_restrict ] || echo 0 >/proc/sys/crypto/af_alg_restrict
"""
# An object must be five seconds old, and be missed by two scans, to be reported.
LEAKS = """
    sleep 6
    for scan in 1 2 3; do echo scan >/sys/kernel/debug/kmemleak; done
    cat /sys/kernel/debug/kmemleak
"""


def new_guest(name, machine=None, append=""):
    """A guest in which our modules can be loaded, and afalg run."""
    kernel = kernels.get(name)
    guest = Guest(kernel, machine, append)
    guest.add_module(build.module(kernel), "algif_hash", "hmac")
    if kernel.option("DM_BUFIO"):
        guest.add_module("dm-bufio", build.verity_target(kernel))
    guest.add_program(build.program(Path(__file__).with_name("afalg.c"), kernel.arch))
    guest.add_file("/seed", SEED)
    return guest


@cache
def exercise():
    """A little work for each width of a backend, which even Bochs does quickly."""
    client = Client()
    for name, key in (("blake3", None), ("blake3-keyed", 32)):
        stream = client.accept(client.open(name, key))
        for length in (0, 65, KiB + 1, 2 * KiB, 3 * KiB + 7, 4 * KiB):
            client.digest(stream, length)
        # AF_ALG feeds a page at a time, so only the staging buffer fills the wide lanes.
        for chunks in (38, 44, 52, 64, 69):
            client.digest(stream, chunks * KiB + 11)
        client.send(stream, 32)
        client.digest(stream, 4 * KiB)
        client.digest(stream, BOUND + 40 * KiB)
    return client


def with_backend(backend, command):
    """A script that reloads the module, prints its backend, and runs a command."""
    parameter = f"backend={backend}" if backend else ""
    return f"rmmod blake3 2>/dev/null || :; modprobe blake3 {parameter}; {BACKEND}; {command}"


@cache
def crowd():
    """Eight processes that hash short and long streams on the same two tfms."""
    client, rng = Client(), random.Random(5)
    tfms = [client.open(), client.open("hmac(blake3)", 32)]
    for _ in range(3):
        client.fork()
    for tfm in tfms * 3:
        first, second = client.accept(tfm), client.accept(tfm)
        client.send(first, rng.randrange(BOUND - 64))
        twin = client.clone(first)
        client.send(second, BOUND + rng.randrange(64 * KiB), 60 * KiB, "splice")
        client.digest(twin, rng.randrange(8 * KiB))
        client.digest(first, rng.randrange(BOUND))
        client.read(second)
        client.send(second, BOUND + 1)
        client.close(first, second, twin)
    return client
