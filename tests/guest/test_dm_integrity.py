# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""dm-integrity with plain and keyed BLAKE3."""

import pytest

from tests.guest.integrity import KEY, Volume
from tests.guest.matrix import new_guest, slow

VOLUMES = [
    Volume("plain", "D", "internal_hash:blake3", None),
    Volume("plain-name-with-a-key", "D", f"internal_hash:blake3:{KEY.hex()}"),
    Volume("keyed-with-a-journal", "J",
           f"internal_hash:blake3-keyed:{KEY.hex()} journal_mac:blake3-keyed:{KEY.hex()}"),
]
REFUSED = [Volume("no-key", "D", "internal_hash:blake3-keyed"),
           Volume("short-key", "D", "internal_hash:blake3-keyed:0011")]


def each(volumes):
    return pytest.mark.parametrize("volume", volumes, ids=lambda volume: volume.name)


@pytest.fixture(scope="module", params=slow("6.1", "6.12", "7.3", "arm64-6.12"))
def boot(request, tmp_path_factory):
    folder, guest = tmp_path_factory.mktemp("integrity"), new_guest(request.param)
    guest.add_module("dm-integrity")
    guest.add_program("dmsetup")
    cases = {"start": "modprobe dm-integrity"}
    for volume in VOLUMES:
        cases |= volume.cases(guest, folder)
    cases |= {volume.name: volume.add_disks(guest, folder)[0] for volume in REFUSED}
    return guest.run(cases), folder


@each(VOLUMES)
def test_tags_equal_the_oracle(boot, volume):
    volume.verify_tags(*boot)


@each(VOLUMES)
def test_changed_data_is_refused(boot, volume):
    volume.verify_refusal(boot[0])


@each(REFUSED)
def test_a_mac_needs_a_whole_key(boot, volume):
    boot[0][volume.name].check(status=1)
    assert "internal hash key" in boot[0][volume.name].log
