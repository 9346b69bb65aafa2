# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""overlayfs and IMA, resting on BLAKE3 digests."""

import random

import pytest
from blake3 import blake3
from fsverity_model import file_digest
from patched_guests import TIMEOUT, UML, new_guest

from rig.patched import images, programs

pytestmark = pytest.mark.slow

# Longer than the 255 KiB that fit in a descriptor of the crypto API.
DATA = random.Random(23).randbytes(1_000_001)
OVERLAY = """
    mount -t ext4 /dev/ubda /mnt; cd /mnt; mkdir lower upper work merged
    overlay() {
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,metacopy=on,verity=require \\
            none merged
    }
    for name in kept swapped bare; do
        cp /data lower/$name; fsverity enable --hash-alg=blake3 lower/$name
    done
    # This copies only the metadata up, with the digest of the file below.
    overlay; chmod 600 merged/*; umount merged
    rm lower/swapped lower/bare; cp /data lower/bare; tr a b </data >lower/swapped
    fsverity enable --hash-alg=blake3 lower/swapped
    overlay
    for name in kept swapped bare; do cmp /data merged/$name 2>&1 || :; done"""
IMA = """
    mount -t securityfs none /sys/kernel/security; cd /sys/kernel/security/ima
    cp /data /mnt/whole; chown 71 /mnt/whole; chown 72 /mnt/lower/kept
    printf 'measure func=FILE_CHECK %s\\n' 'fowner=71 template=ima-ng' \\
        'fowner=72 digest_type=verity template=ima-ngv2' >policy
    cat /mnt/whole /mnt/lower/kept >/dev/null
    cat ascii_runtime_measurements"""


@pytest.fixture(scope="module", params=UML)
def results(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("policy")
    (folder / "empty").mkdir()
    (folder / "data").write_bytes(DATA)
    guest = new_guest(*request.param)
    guest.append += " ima_hash=blake3"
    guest.add_file("data", folder / "data")
    guest.add_program(programs.fsverity())
    guest.add_disk(images.ext4(folder / "disk", 32, folder / "empty"))
    return guest.run({"overlay": OVERLAY, "ima": IMA}, TIMEOUT)


def test_overlayfs_takes_only_the_file_whose_digest_it_recorded(results):
    assert results["overlay"].check().splitlines() == [
        f"cmp: merged/{name}: Input/output error" for name in ("swapped", "bare")]
    assert "swapped' has the wrong fs-verity digest" in results["overlay"].log


def test_ima_measures_contents_and_fsverity_digests(results):
    log = results["ima"].check()
    assert f" ima-ng blake3:{blake3(DATA).hexdigest()} /mnt/whole" in log
    assert f" ima-ngv2 verity:{file_digest(DATA, 'blake3', 4096, b'')} /mnt/lower/kept" in log
