# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Building the module, loading it, and choosing its backend."""

import pytest

from rig import build, kernels
from rig.shell import run
from tests.guest.client import Client
from tests.guest.matrix import (
    ALLOW_AF_ALG,
    BACKEND,
    BACKENDS,
    KERNELS,
    exercise,
    new_guest,
    with_backend,
)

NAMES = {"blake3": None, "blake3-keyed": 32, "blake3-derive-key": 9}
KNOWN = ("generic", "sse2", "sse41", "avx2", "avx512", "avx512:16", "neon", "arm", "rvv")
NONSENSE = ("fastest", "AVX2", "avx", "sse2x", "avx2:4")


def first_use(name):
    client = Client()
    client.digest(client.accept(client.open(name, NAMES[name])), 3000)
    return client


@pytest.fixture(scope="module", params=KERNELS)
def guest(request):
    return new_guest(request.param)


@pytest.fixture(scope="module")
def results(guest):
    command = exercise().install(guest, "exercise")
    return guest.run({
        "restricted": f"modprobe -q algif_hash || :; {first_use('blake3').install(guest, 'one')}",
        "allow": ALLOW_AF_ALG,
        **{name: f"rmmod blake3 2>/dev/null || :; {first_use(name).install(guest, name)}"
           for name in NAMES},
        "default": BACKEND,
        "in use": "printf 'open 0 blake3\\nshell 0 cat /sys/module/blake3/refcnt' | afalg",
        "registered": "grep -A12 '^name *: blake3' /proc/crypto | tr -s ' '",
        **{backend: with_backend(backend, command) for backend in (*KNOWN, *NONSENSE)},
        # The crypto API's test thread lets go of the module just after modprobe returns.
        "unloaded": """
            modprobe blake3
            timeout 30 sh -c 'until grep -qx 0 /sys/module/blake3/refcnt; do sleep 0.1; done'
            rmmod blake3
            grep -c blake3 /proc/crypto""",
    })


@pytest.mark.parametrize("name", NAMES)
def test_each_name_loads_the_module(results, name):
    first_use(name).verify(results[name].check())
    assert "blake3: using backend" in results[name].log


def test_af_alg_is_open_unless_the_kernel_restricts_it(guest, results):
    output = results["restricted"].check()
    if guest.kernel.release.startswith("7."):
        assert output.startswith("1 ENOENT\n")
    else:
        first_use("blake3").verify(output)


def test_the_best_backend_is_the_default(guest, results):
    assert results["default"].check().strip() == BACKENDS[guest.kernel.arch][-1]


def test_sizes_in_proc_crypto(results):
    listing = results["registered"].check()
    assert listing.count("blocksize : 64\ndigestsize : 32\n") == len(NAMES)


def test_a_tfm_holds_the_module(results):
    assert int(results["in use"].check()) > 0


def test_unloading_takes_the_names_away(results):
    assert results["unloaded"].check(status=1) == "0\n"


@pytest.mark.parametrize("backend", (*KNOWN, *NONSENSE))
def test_backend_parameter(guest, results, backend):
    result, usable = results[backend], BACKENDS[guest.kernel.arch]
    if backend in usable:
        assert result.check().startswith(f"{backend}\n")
        exercise().verify(result.output)
    else:
        assert "No such device" in result.check(status=1)
        assert f'backend "{backend}" cannot run here' in result.log
        offered = result.log.rpartition("one of:")[2].partition("\n")[0].split()
        assert {tuning.partition(":")[0] for tuning in offered} == set(usable)


@pytest.mark.parametrize("name", KERNELS)
def test_builds_without_a_warning(name):
    """build.module() raises on any warning, of the compiler, objtool or modpost."""
    kernel = kernels.get(name)
    assert run("modinfo", "-F", "vermagic", build.module(kernel)).split()[0] == kernel.release
