# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""overlayfs and IMA, resting on BLAKE3 digests."""

import hashlib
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
# The first byte of the attribute says that a number and a digest follow.  Linux has assigned
# neither 23, which BLAKE3 once had, nor 24, which stands for it inside the kernel.
LABELS = {"sha256": f"0x0404{hashlib.sha256(DATA).hexdigest()}",
          **{f"number{n}": f"0x04{n:02x}{blake3(DATA).hexdigest()}" for n in (23, 24)}}
IMA = "".join(f"""
    cp /data /mnt/{name}; chown 73 /mnt/{name}
    /bin/setfattr -n security.ima -v {label} /mnt/{name}""" for name, label in LABELS.items()) + """
    mount -t securityfs none /sys/kernel/security; cd /sys/kernel/security/ima
    for name in whole hashed verity; do cp /data /mnt/$name; done
    fsverity enable --hash-alg=blake3 /mnt/verity
    chown 71 /mnt/whole; chown 72 /mnt/lower/kept; chown 74 /mnt/hashed; chown 75 /mnt/verity
    printf '%s\\n' 'measure func=FILE_CHECK fowner=71 template=ima-ng' \\
        'measure func=FILE_CHECK fowner=72 digest_type=verity template=ima-ngv2' \\
        'appraise fowner=73' 'hash fowner=74' \\
        'appraise fowner=75 digest_type=verity appraise_type=sigv3' >policy
    cat /mnt/whole /mnt/lower/kept >/dev/null
    cat ascii_runtime_measurements"""
APPRAISAL = """
    cd /mnt
    for name in sha256 hashed; do echo more >>$name; done
    for name in sha256 hashed number23 number24 verity; do
        if cat $name >/dev/null 2>&1; then verdict=opens; else verdict=refused; fi
        echo $name $verdict $(/bin/getfattr -e hex -n security.ima $name 2>/dev/null | grep -o 0x.*)
    done"""


def boot(kernel, folder, mode):
    (folder / "empty").mkdir()
    (folder / "data").write_bytes(DATA)
    guest = new_guest(*kernel)
    guest.append += f" ima_hash=blake3 ima_appraise={mode}"
    guest.add_file("data", folder / "data")
    guest.add_program(programs.fsverity(), "getfattr", "setfattr")
    guest.add_disk(images.ext4(folder / "disk", 32, folder / "empty"))
    return guest.run({"overlay": OVERLAY, "ima": IMA, "appraisal": APPRAISAL}, TIMEOUT)


@pytest.fixture(scope="module", params=UML)
def results(request, tmp_path_factory):
    return boot(request.param, tmp_path_factory.mktemp("policy"), "enforce")


def test_overlayfs_takes_only_the_file_whose_digest_it_recorded(results):
    assert results["overlay"].check().splitlines() == [
        f"cmp: merged/{name}: Input/output error" for name in ("swapped", "bare")]
    assert "swapped' has the wrong fs-verity digest" in results["overlay"].log


def test_ima_measures_contents_and_fsverity_digests(results):
    log = results["ima"].check()
    assert f" ima-ng blake3:{blake3(DATA).hexdigest()} /mnt/whole" in log
    assert f" ima-ngv2 verity:{file_digest(DATA, 'blake3', 4096, b'')} /mnt/lower/kept" in log


def test_ima_neither_stores_nor_accepts_a_number_for_blake3(results):
    longer = "0x0404" + hashlib.sha256(DATA + b"more\n").hexdigest()
    assert results["appraisal"].check().splitlines() == [
        f"sha256 opens {longer}", f"hashed opens {longer}",
        *(f"{name} refused {LABELS[name]}" for name in ("number23", "number24")), "verity refused"]


@pytest.mark.parametrize("kernel", UML)
def test_fix_mode_replaces_such_numbers(kernel, tmp_path):
    assert boot(kernel, tmp_path, "fix")["appraisal"].check().splitlines()[2:] == [
        *(f"{name} opens {LABELS['sha256']}" for name in ("number23", "number24")), "verity opens"]
