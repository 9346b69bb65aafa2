# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The kernels that the guest tests run on, and the guest that they all start from."""

from pathlib import Path

import pytest

from rig import build, kernels
from rig.guest import Guest
from tests.guest.client import SEED


def slow(*names):
    return [pytest.param(name, marks=pytest.mark.slow) for name in names]


KERNELS = ["6.1", "6.12", *slow("7.3", "arm64-6.12", "arm64-7.3", "i386-6.1", "debug")]
BEST_BACKEND = {"x86_64": "avx2", "arm64": "neon", "i386": "generic"}
BACKEND = "cat /sys/module/blake3/parameters/backend"

# Linux 7.3 keeps AF_ALG to a list of algorithms unless told otherwise.
ALLOW_AF_ALG = """
modprobe -q algif_hash || :
[ ! -e /proc/sys/crypto/af_alg_restrict ] || echo 0 >/proc/sys/crypto/af_alg_restrict
"""


def new_guest(name, machine=None, append=""):
    """A guest in which blake3.ko can be loaded, and afalg run."""
    kernel = kernels.get(name)
    guest = Guest(kernel, machine, append)
    guest.add_module(build.module(kernel), "algif_hash", "hmac")
    guest.add_program(build.program(Path(__file__).with_name("afalg.c"), kernel.arch))
    guest.add_file("/seed", SEED)
    return guest
