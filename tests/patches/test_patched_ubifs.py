# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""UBIFS refuses BLAKE3, for which it has no number to store."""

import pytest
from patched_guests import TIMEOUT, UML, new_guest

pytestmark = pytest.mark.slow


def mount(name):
    return f"mount -t ubifs -o auth_key=ubifs:key,auth_hash_name={name} ubi0:{name} /mnt\n"


@pytest.fixture(scope="module", params=UML)
def results(request):
    guest = new_guest(*request.param)
    guest.add_program("keyctl", "ubiattach", "ubimkvol")
    guest.add_module("nandsim")
    got = guest.run({
        "start": """modprobe nandsim id_bytes=0x20,0xa2,0x00,0x15; /bin/ubiattach -m 0
            keyctl add logon ubifs:key 0123456789abcdef0123456789abcdef @u
            head -c 2000000 /dev/urandom >data""",
        **{name: f"""/bin/ubimkvol /dev/ubi0 -N {name} -s 24MiB >/dev/null
            {mount(name)} cp data /mnt; umount /mnt
            {mount(name)} cmp data /mnt/data; umount /mnt""" for name in ("sha256", "blake3")}},
        TIMEOUT)
    got["start"].check()
    return got


def test_sha256_still_works(results):
    assert results["sha256"].check() == ""


def test_blake3_is_refused(results):
    assert "Invalid argument" in results["blake3"].check(255)
    assert "Unknown hash algo blake3" in results["blake3"].log
