# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3-verity install on real partitions, from a server inside the guest."""

import json
import os
from pathlib import Path

import pytest

from rig import build, kernels
from rig.guest import Guest
from rig.shell import which
from tests.tools.programs import VERITY, MiB, key_pair, noise, ok

# The console is a terminal, on which the programs would draw their progress.
PRELUDE = """
gives() { want=$1; shift; got=0; "$@" 2>&1 | cat || got=$?; [ $got = $want ]; }
root() { sed -n 's/.*"root_hash": "\\(.*\\)".*/\\1/p' /srv/$1.json; }
labels() { for n; do sfdisk --part-uuid $disk $n; done | tr -d '\\n-' | tr A-F a-f; }
verity() { blake3-verity "$@" 2>&1 | cat; }
put() { name=$1; shift; verity install --manifest=http://127.0.0.1/$name.json "$@"; }
check() { name=$1; shift; verity verify --manifest=/srv/$name.json "$@"; }
"""
CASES = {
    "first": """
        ifconfig lo 127.0.0.1 up; httpd -h /srv; modprobe -a loop dm-verity blake3
        put one /dev/vda1 /dev/vda2
        [ "$(disk=/dev/vda labels 1 2)" = "$(root one)" ]
        blake3-verity open --manifest=/srv/one.json --unsigned /dev/vda1 root /dev/vda2""",
    "in use": """
        before=$(md5sum </dev/vda)
        gives 5 put two /dev/vda1 /dev/vda4
        gives 5 put two /dev/vda3 /dev/vda2
        gives 5 put two /dev/vda
        gives 1 put two /dev/vda3
        gives 4 put two /dev/vda03 /dev/vda04
        truncate -s 8M file; losetup /dev/loop0 file; gives 5 put two file; losetup -d /dev/loop0
        [ "$(md5sum </dev/vda)" = "$before" ] && [ ! -e /dev/vda03 ]""",
    "killed": """
        disk=/dev/vda
        put one /dev/vda3 /dev/vda4 --seed=/dev/mapper/root >/dev/null
        for when in 1 2 3 5 4 9 2 6 7 11 13 17 19 23 29 31; do
            strace -o /dev/null -e trace=pwrite64 -e inject=pwrite64:signal=KILL:when=$when \\
                blake3-verity install --manifest=http://127.0.0.1/two.json \\
                --seed=/dev/mapper/root /dev/vda3 /dev/vda4 >/dev/null && break
            [ "$(labels 1 2 2>/dev/null)" = "$(root one)" ]
            case $(labels 3 4 2>/dev/null) in
            "$(root one)") check one /dev/vda3 /dev/vda4; echo old ;;
            "$(root two)") check two /dev/vda3 /dev/vda4; echo new ;;
            *) echo neither ;;
            esac
        done 2>&1 | grep -v Killed
        check two /dev/vda3 /dev/vda4
        [ "$(labels 3 4)" = "$(root two)" ]
        sfdisk --verify $disk | grep 'No errors'""",
    "mended": """
        echo damage | dd of=/dev/vda3 bs=1 seek=70000 conv=notrunc status=none
        put two /dev/vda3 /dev/vda4 --json
        check two /dev/vda3 /dev/vda4""",
    "large sectors": """
        truncate -s 16M large; /bin/losetup --partscan --sector-size 4096 /dev/loop1 large
        disk=/dev/loop1
        put two $disk >/dev/null
        verity verify $disk
        put one ${disk}p1 ${disk}p2 >/dev/null
        [ "$(labels 1 2)" = "$(root one)" ]
        check one ${disk}p1 ${disk}p2""",
    "grown": """
        disk=/dev/loop3
        # The size of the disk when it is partitioned, and its last usable sector.
        for shape in 16M:32734 64M:122879 64M:129014; do
            rm -f card; truncate -s ${shape%:*} card
            printf 'label: gpt\\nlast-lba: %s\\n,2M\\n,1M\\n,1M\\n' ${shape#*:} | sfdisk -q card
            truncate -s 64M card; /bin/losetup --partscan $disk card
            for name in one two; do
                put $name ${disk}p1 ${disk}p2 >/dev/null
                check $name ${disk}p1 ${disk}p2
                # Each copy of the table by itself, on a disk of the first size.
                for spoilt in 1 $((${shape%M*} * 2048 - 1)); do
                    cp card copy; truncate -s ${shape%:*} copy
                    [ -z "$(sfdisk --verify copy 2>&1 >/dev/null)" ]
                    dd if=/dev/zero of=copy bs=512 seek=$spoilt count=1 conv=notrunc status=none
                    [ "$(disk=copy labels 1 2 2>/dev/null)" = "$(root $name)" ]
                    echo right
                done
            done
            /bin/losetup -d $disk
        done | grep -c right""",
    "occupied": """
        disk=/dev/loop4
        truncate -s 16M used; printf 'label: gpt\\n,4M\\n,4M\\n' | sfdisk -q used
        /bin/losetup --partscan $disk used
        mkswap ${disk}p2 >/dev/null; before=$(md5sum <$disk)
        gives 1 put two ${disk}p1 ${disk}p2
        gives 1 put two ${disk}p2 ${disk}p1
        [ "$(md5sum <$disk)" = "$before" ]""",
    "no gpt": """
        truncate -s 16M dos; printf ',4M\\n,4M\\n' | sfdisk -q dos
        /bin/losetup --partscan /dev/loop2 dos
        gives 1 put two /dev/loop2p1 /dev/loop2p2
        cmp -n 4194304 /dev/loop2p1 /dev/zero""",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("install"))
        kernel = kernels.get("6.12")
        guest = Guest(kernel)
        guest.add_module(build.module(kernel), build.verity_target(kernel), "dm-verity", "loop")
        guest.add_program(VERITY, VERITY.with_name("blake3-verity-image"), "sfdisk", "strace",
                          "losetup")
        key_pair("a")
        guest.add_file("etc/verity.d/a.crt", Path("a.pem"))
        for name, content in (("one", noise(MiB)), ("two", noise(64 * 1024) + noise(MiB))):
            Path("fs").write_bytes(content)
            ok(VERITY, "build", "fs", name, "--gpt", "--fec", "--sign-key=a.key",
               "--sign-cert=a.pem")
            for file in (name, f"{name}.json"):
                guest.add_file(f"srv/{file}", Path(file))
        Path("disk").touch()
        os.truncate("disk", 10 * MiB)
        ok(which("sfdisk"), "disk", input=b"label: gpt\n,2M\n,1M\n,2M\n,1M\n")
        guest.add_disk(Path("disk").resolve())
        return guest.run({name: PRELUDE + script for name, script in CASES.items()})


def test_the_first_version_gets_its_uuids_and_opens(results):
    assert "Partition UUIDs: \tset" in results["first"].check()


def test_a_slot_that_is_in_use_or_missing_is_refused(results):
    output = results["in use"].check()
    assert "busy" in output and "is in use" in output and "one for its tree" in output


def test_a_half_written_slot_has_the_uuids_of_neither_version(results):
    assert results["killed"].check().count("neither") >= 4


def test_a_damaged_slot_is_mended(results):
    assert json.loads(results["mended"].check())["fetched_blocks"] == 1


def test_a_whole_disk_with_large_sectors(results):
    assert results["large sectors"].check() == ""


def test_both_copies_of_the_gpt_are_right_wherever_the_backup_lies(results):
    assert results["grown"].check().split() == ["12"]


def test_a_partition_with_a_signature_is_refused(results):
    assert results["occupied"].check().count("loop4p2 holds swap") == 2


def test_a_disk_without_a_gpt_is_refused_untouched(results):
    assert "has no GPT" in results["no gpt"].check()
