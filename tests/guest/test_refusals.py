# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""When the module must not be trusted, it says so, and the kernel keeps running."""

import re

import pytest

from rig import build
from tests.core.planting import plant
from tests.guest.client import Client
from tests.guest.matrix import ALLOW_AF_ALG, exercise, new_guest, slow

NOT_OFFERED = "! grep blake3 /proc/crypto /proc/modules"


# Debian builds Linux 7.3 without a FIPS mode.
@pytest.mark.parametrize("kernel", ["6.12", *slow("6.1")])
def test_fips_mode_refuses_the_module(kernel):
    client = Client()
    client.open(error="ENOENT")
    client.open("hmac(blake3)", error="ENOENT")
    guest = new_guest(kernel, append="fips=1")
    results = guest.run({"bind": ALLOW_AF_ALG + client.install(guest, "bind"),
                         "modprobe": "modprobe blake3", "afterwards": NOT_OFFERED})
    client.verify(results["bind"].check())
    results["modprobe"].check(status=1)
    assert "not a FIPS algorithm; boot without fips=1" in results["modprobe"].log
    results["afterwards"].check()


@pytest.mark.slow
def test_fips_mode_keeps_a_library_that_other_modules_need():
    """In a kernel tree, dm-verity is linked with blake3.ko."""
    guest = new_guest("6.12", append="fips=1")
    guest.add_file("/library.ko", build.module(
        guest.kernel, ".", "KCFLAGS=-DCONFIG_CRYPTO_LIB_BLAKE3_MODULE=1"))
    results = guest.run({
        "library": "insmod /library.ko; ! grep blake3 /proc/crypto",
        "target": "! modprobe dm-verity-blake3 2>/dev/null",
        "unload": "rmmod blake3"})
    assert [result.check() for result in results.values()] == 3 * [""]
    assert "not a FIPS algorithm" in results["library"].log
    assert "without fips=1 to use verity-blake3" in results["target"].log


def test_the_self_test_refuses_a_faulty_backend(tmp_path):
    guest = new_guest("6.12")
    routines = ["blake3_rows1_avx2", "blake3_rows2_avx2", "blake3_rows4_avx2",
                "blake3_columns8_avx2", "blake3_expand8_avx2"]
    for routine in routines:
        plant(build.module(guest.kernel), routine, tmp_path / routine)
        guest.add_file(f"/{routine}.ko", tmp_path / routine)
    results = guest.run({
        **{routine: f"! insmod /{routine}.ko || exit 1; {NOT_OFFERED}" for routine in routines},
        "cure": f"insmod /{routine}.ko backend=generic; {exercise().install(guest, 'exercise')}"})
    for routine in routines:
        results[routine].check()
        assert "self-test of backend avx2:8 failed" in results[routine].log, routine
    exercise().verify(results["cure"].check())


def test_a_finished_context_warns_and_gives_random_results():
    guest = new_guest("6.12")
    guest.add_module(build.module(guest.kernel, "tests/guest/misuse"))
    result = guest.run({"twice": "modprobe blake3_misuse; rmmod blake3_misuse\n" * 2})["twice"]
    assert result.status == 0 and "BUG" not in result.log
    assert "WARNING: " in result.log and "a finished context was used" in result.log
    outputs = re.findall(r"result of \w+: (\w{64})", result.log)
    assert len(set(outputs)) == len(outputs) == 10
    assert result.log.count("subtree calls: -22 -22") == 2
