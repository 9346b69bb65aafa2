# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The other users of the crypto API that dm-integrity.rst lists: dm-crypt and DRBD."""

import pytest

from rig.archive import Archive
from tests.guest.matrix import ALLOW_AF_ALG, new_guest, slow

PRELUDE = """
exec 2>&1
. /disks
modprobe -a dm-integrity dm-crypt
trap 'dmsetup remove_all' EXIT
rm -f *; printf %032d 1 >key
for disk in $one $two; do dd if=/dev/zero of=$disk bs=1M count=4 conv=fsync status=none; done
head -c 65536 /dev/urandom >data
copy() { dd bs=4096 status=none "$@"; }
change() { printf changed | dd of=$1 bs=1 seek=$((5 * 4096)) conv=fsync status=none; }
"""
# The key is that of the cipher followed by that of the MAC.  The tags lie on the second disk.
AUTHENC = f"""
    dmsetup create tags --table "0 128 integrity $one 0 32 D 2 meta_device:$two block_size:4096"
    dmsetup create v --table "0 128 crypt capi:authenc(blake3-keyed,xts(aes))-plain64 \
        {bytes(range(96)).hex()} 0 /dev/mapper/tags 0 2 integrity:32:aead sector_size:4096"
    copy if=data of=/dev/mapper/v oflag=direct
    copy if=/dev/mapper/v iflag=direct | cmp - data
    change $one
    copy if=/dev/mapper/v iflag=direct count=5 | cmp -n 20480 - data
    copy if=/dev/mapper/v iflag=direct skip=5 count=1 of=/dev/null || echo refused"""
ESSIV = f"""
    dmsetup create v --table "0 128 crypt aes-cbc-essiv:blake3 {bytes(range(32)).hex()} 0 $one 0"
    copy if=data of=/dev/mapper/v oflag=direct
    copy if=/dev/mapper/v iflag=direct | cmp - data
    cmp -s -n 65536 $one data || echo encrypted"""
INTEGRITYSETUP = """
    for name in hmac-blake3 blake3-keyed; do
        copy if=/dev/zero of=$one count=1 conv=fsync
        integritysetup format -q $one --no-wipe --tag-size=32 --integrity=$name \
            --integrity-key-file=key --integrity-key-size=32 >/dev/null 2>&1 && echo $name
    done || :"""
LUKS = ALLOW_AF_ALG + """
    luks() {
        cryptsetup luksFormat -q $one key --pbkdf=pbkdf2 --pbkdf-force-iterations=1000 \
            --offset=4096 --integrity-no-wipe "$@" >log 2>&1
    }
    luks --integrity hmac-blake3 || echo refused
    luks --cipher aegis128-random --key-size 128 --integrity aead || cat log"""
# Both ends are in the guest, and talk over its loopback device.
DRBD = """
    modprobe drbd; ip link set lo up; mkdir -p /var/lock /var/run
    until_state() {
        for try in $(seq 600); do grep -q " 0: $1" /proc/drbd && return; sleep 0.2; done
        cat /proc/drbd; return 1
    }
    start() {
        drbdmeta --force $1 v08 $2 internal create-md >/dev/null 2>&1
        drbdsetup new-resource r$1; drbdsetup new-minor r$1 $1 0
        drbdsetup attach $1 $2 $2 internal
        drbdsetup connect r$1 ipv4:127.0.0.1:779$1 ipv4:127.0.0.1:779$((1 - $1)) --protocol=C \
            --connect-int=$((1 + $1)) --ping-timeout=300 --timeout=600 --ping-int=120 \
            --verify-alg=blake3 --csums-alg=blake3 --data-integrity-alg=blake3 \
            --cram-hmac-alg=blake3 --shared-secret=secret
    }
    verify() {
        drbdsetup verify 0 --start=0; until_state cs:Connected
        grep -m1 -o 'oos:.*' /proc/drbd
    }
    start 0 $one; start 1 $two; until_state cs:Connected
    drbdsetup primary 0 --force; until_state 'cs:Connected .* ds:UpToDate/UpToDate'
    copy if=data of=/dev/drbd0 oflag=direct
    copy if=$two iflag=direct count=16 | cmp - data
    verify; change $two; verify
    drbdsetup down r0; drbdsetup down r1"""
CASES = {"authenc": AUTHENC, "essiv": ESSIV, "integritysetup": INTEGRITYSETUP, "luks": LUKS,
         "drbd": DRBD}


@pytest.fixture(scope="module", params=slow("6.1", "6.12", "7.3"))
def results(request, tmp_path_factory):
    folder, guest = tmp_path_factory.mktemp("users"), new_guest(request.param)
    guest.add_module("dm-integrity", "dm-crypt", "authenc", "essiv", "xts", "ecb", "cbc", "aes",
                     "aegis128", "algif_skcipher", "algif_aead", "crc32c", "drbd")
    # Installed, the package would set up a service on this machine.
    drbd = Archive("bookworm").unpack("drbd-utils")
    guest.add_program("dmsetup", "integritysetup", "cryptsetup", *drbd.glob("**/sbin/drbdmeta"))
    [drbdsetup] = drbd.glob("**/drbd/drbdsetup-84")
    guest.add_file("bin/drbdsetup", drbdsetup)
    for name in ("one", "two"):
        (folder / name).write_bytes(bytes(4 << 20))
    guest.add_file("disks", "".join(f"{name}={guest.add_disk(folder / name)}\n"
                                    for name in ("one", "two")))
    return guest.run({name: PRELUDE + script for name, script in CASES.items()})


def test_dm_crypt_authenticates_with_blake3(results):
    assert results["authenc"].check().endswith("refused\n")
    assert "INTEGRITY AEAD ERROR, sector 40" in results["authenc"].log


def test_dm_crypt_derives_its_ivs_with_blake3(results):
    assert results["essiv"].check() == "encrypted\n"


def test_integritysetup_takes_hmac_but_not_the_keyed_name(results):
    assert results["integritysetup"].check() == "hmac-blake3\n"


def test_luks_refuses_blake3_but_has_aegis(results):
    assert results["luks"].check() == "refused\n"


def test_drbd_verify_finds_the_one_changed_block(results):
    assert results["drbd"].check() == "oos:0\noos:4\n"
    assert "Peer authenticated using 32 bytes HMAC" in results["drbd"].log
