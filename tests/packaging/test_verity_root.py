# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""open-verity-root under busybox, with a real device-mapper, and others who want the name."""

import high_memory
import pytest

from rig import BUILD, ROOT, build, kernels
from rig.guest import Guest
from rig.shell import run
from tests.guest.matrix import slow

VERITY = BUILD / "bin/blake3-verity"
# The disks, in order.  The twin is a copy of the data; the other has a valid tree of its own.
DISKS = ("data", "hash", "fec", "twin", "other", "other_hash", "btrfs", "btrfs_hash", "other_btrfs")
PRELUDE = """
. /disks
dmsetup remove_all; rm -f /dev/mapper/root
trap 'umount /mnt 2>/dev/null || :' EXIT
line="root=/dev/mapper/root blake3-verity.data=$data blake3-verity.hash=$hash"
line="$line blake3-verity.roothash=$data_root"
boot() { more=$1; shift $(($# > 0)); open-verity-root "$line $more" "$@"; }
by_hand() { blake3-verity open $data root $hash $data_root "$@"; }
table() { blake3-verity table $data $hash $data_root; }
high_memory() { export LD_PRELOAD=/lib/high_memory.so; }
linear="0 2048 linear $other 0"
"""
ALL_OPTIONS = "fec-device=$fec,fec-roots=2,check-at-most-once,ignore-zero-blocks,shared,verbose"
BTRFS = ("blake3-verity.data=$btrfs blake3-verity.hash=$btrfs_hash "
         "blake3-verity.roothash=$btrfs_root")
FORMAT_0 = """blake3-verity format $data h0 --format=0 --root-hash-file=r0 >/dev/null
    blake3-verity open $data root h0 $(cat r0) --target=verity
    line="$line blake3-verity.roothash=$(cat r0)\""""
# What happens first, and the parameters to add.
ACCEPTED = {
    "nothing there": (":", ""),
    "opened by hand": ("by_hand", ""),
    "made with dmsetup": ("table | dmsetup create -r root", ""),
    "node not made yet": ("by_hand; rm /dev/mapper/root", ""),
    "udev's link": ("by_hand; ln -sf ../dm-0 /dev/mapper/root", ""),
    "options": (":", f"blake3-verity.options={ALL_OPTIONS},restart-on-corruption"),
    "more options": (":", "blake3-verity.options=use-tasklets,ignore-corruption"),
    "batching target": (":", "blake3-verity.options=target=verity-blake3,ignore-zero-blocks"),
    "stock target": (":", "blake3-verity.options=target=verity"),
    "stock format 0": (FORMAT_0, "blake3-verity.hash=h0"),
    "image files": ("cp $data d; cp $hash h", "blake3-verity.data=/tmp/d blake3-verity.hash=h"),
    # Once it is open, the mapping has this label too.
    "label": (":", "blake3-verity.data=LABEL=data"),
    "label of the second twin": ("blake3-verity open $twin root $hash $data_root",
                                 "blake3-verity.data=LABEL=data"),
    "abbreviations": (":", "blake3-verity.options=fec-dev=$fec,check-at,shar,tar=verity"),
    "repeated and quoted": ('line="root=UUID=1 blake3-verity.roothash=00 $line"',
                            r'blake3-verity.hash=none \"blake3_verity.hash=$hash\" '
                            r'blake3-verity.data=\"$data\" -- blake3-verity.data=none'),
    "after a URL": ('line="ds=http://a@host/?pin-value=1 $line"', ""),
}
# What happens first, the parameters to add, and a part of the message.
REFUSED = {
    "LVM's link": ("""dmsetup create mapper-root --table "$linear"
                      ln -s ../dm-0 /dev/mapper/root""", "", "is not the mapping"),
    "link while a disk is missing": ("ln -s $other /dev/mapper/root",
                                     "blake3-verity.hash=/dev/late", "is not the mapping"),
    "link to the bare data": ("ln -s $data /dev/mapper/root", "", "is not the mapping"),
    "dangling link": ("ln -s /dev/late /dev/mapper/root", "", "is not the mapping"),
    "node": ("cp -a $other /dev/mapper/root", "", "is not the mapping"),
    "file": ("cp $other /dev/mapper/root", "", "is not the mapping"),
    "link replaced afterwards": ("boot; ln -sf $other /dev/mapper/root", "", "is not the mapping"),
    "linear": ('dmsetup create -r root --table "$linear"', "", "is not a verity volume"),
    "no table": ("dmsetup create root --notable; dmsetup mknodes", "", "being changed"),
    "only an inactive table": ("""dmsetup create root --notable; dmsetup mknodes
                                  table | dmsetup load -r root""", "", "being changed"),
    "inactive table": ("""by_hand --target=verity
                          table | sed s/$data_root/$other_root/ | dmsetup load -r root""", "",
                       "being changed"),
    "suspended": ("boot; dmsetup suspend root", "", "suspended"),
    "shorter": ("table | sed 's/^0 2048/0 1024/' | dmsetup create -r root", "", "has the table"),
    "other volume": ("blake3-verity open $other root $other_hash $other_root", "", "does not use"),
    "other data device": ("blake3-verity open $twin root $hash $data_root", "", "does not use"),
    "other image file": ("cp $data d; cp d e; blake3-verity open e root $hash $data_root",
                         "blake3-verity.data=/tmp/d", "does not use"),
    "other root hash": ("table | sed s/$data_root/$other_root/ | dmsetup create -r root", "",
                        "has the table"),
    "other algorithm": ("table | sed s/blake3/sha256/ | dmsetup create -r root", "",
                        "has the table"),
    "other target": ("by_hand", "blake3-verity.options=target=verity", "has the table"),
    "stock format 0 in high memory": (f"{FORMAT_0}; high_memory", "blake3-verity.hash=h0",
                                      "not safe for format 0"),
    "extra option": ("by_hand --ignore-corruption", "", "has the table"),
    "missing option": ("by_hand", "blake3-verity.options=panic-on-corruption", "has the table"),
    "other option as long": ("by_hand --check-at-most-once",
                             "blake3-verity.options=ignore-zero-blocks", "has the table"),
    "extra FEC": ("by_hand --fec-device=$fec", "", "has the table"),
    "missing FEC": ("by_hand", "blake3-verity.options=fec-device=$fec", "does not use"),
    "missing signature": ("by_hand", "blake3-verity.options=root-hash-signature=/disks",
                          "has the table"),
    "overridden parameters": ("boot", "blake3-verity.data=$other blake3-verity.hash=$other_hash "
                              "blake3-verity.roothash=$other_root", "does not use"),
    "other parity": ("by_hand --fec-device=$fec --fec-roots=2 --fec-offset=4096",
                     "blake3-verity.options=fec-device=$fec", "has the table"),
    "other label": ("by_hand", "blake3-verity.data=LABEL=other", "does not use"),
    "suspended, by label": ("boot; dmsetup suspend root", "blake3-verity.data=LABEL=data",
                            "suspended"),
    "option that opens nothing": (":", "blake3-verity.options=version", "unrecognized option"),
    "option that only helps": (":", "blake3-verity.options=help", "unrecognized option"),
    "option of another action": (":", "blake3-verity.options=json", "does not go with open"),
}
# The parameters to add, and the device that has yet to appear.
LATE = {
    "late tag": ("blake3-verity.data=PARTLABEL=late", "PARTLABEL=late"),
    "late path": ("blake3-verity.hash=/dev/late", "/dev/late"),
    "late parity": ("blake3-verity.options=fec-dev=UUID=late", "UUID=late"),
}
# What is mounted, the parameters to add, and whether that is the verified volume.
MOUNTS = {
    "the volume": ("mount -r -t ext4 /dev/mapper/root /mnt", "", True),
    "nothing": (":", "", False),
    "its twin": ("mount -r -t ext4 $twin /mnt", "", False),
    "another under its name": ("""mv /dev/mapper/root /dev/ours; cp -a $other /dev/mapper/root
                                  mount -r -t ext4 /dev/mapper/root /mnt
                                  mv /dev/ours /dev/mapper/root""", "", False),
    "the Btrfs volume": ("mount -r -t btrfs /dev/mapper/root /mnt", BTRFS, True),
    "another Btrfs": ("mount -r -t btrfs $other_btrfs /mnt", BTRFS, False),
}
# Linux 7.3 lets root give dm-verity a key of its own.
SIGNED = """
    ring=0x$(awk '/\\.dm-verity/ { print $1 }' /proc/keys)
    keyctl padd asymmetric '' $ring </certificate; keyctl restrict_keyring $ring
    for options in root-hash-signature=/signature fec-device=$fec,root-hash-sig=/signature; do
        boot blake3-verity.options=$options; boot blake3-verity.options=$options
        dmsetup table root; dmsetup remove root
    done"""


def add_disks(guest, folder):
    for name in ("data", "other"):
        (folder / f"{name}.d").mkdir()
        (folder / f"{name}.d/name").write_text(name)
        run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-b", "4096", "-L", name,
            "-d", f"{name}.d", name, "1M", cwd=folder)
    for name in ("btrfs", "other_btrfs"):
        run("truncate", "-s", "16M", name, cwd=folder)
        run("mkfs.btrfs", "-q", "--mixed", name, cwd=folder)
    run("cp", "data", "twin", cwd=folder)
    names = ""
    for name, *rest in (("data", "hash", "--fec-device=fec"), ("other", "other_hash"),
                        ("btrfs", "btrfs_hash")):
        run(VERITY, "format", name, *rest, f"--root-hash-file={name}.root", cwd=folder)
        names += f"{name}_root={(folder / f'{name}.root').read_text()}\n"
    run("truncate", "-s", "+4K", "fec", cwd=folder)
    names += "".join(f"{name}={guest.add_disk(folder / name)}\n" for name in DISKS)
    guest.add_file("disks", names)


def add_signature(guest, folder):
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=Root signer",
        "-keyout", "key", "-outform", "DER", "-out", "certificate", cwd=folder)
    run("openssl", "cms", "-sign", "-binary", "-nocerts", "-noattr", "-in", "data.root", "-inkey",
        "key", "-signer", "certificate", "-outform", "DER", "-out", "signature", cwd=folder)
    guest.add_program("keyctl")
    for name in ("certificate", "signature"):
        guest.add_file(name, folder / name)


def new_guest(name, folder, append=""):
    kernel = kernels.get(name)
    guest = Guest(kernel, append=append)
    guest.add_module(build.module(kernel), build.verity_target(kernel), "dm-verity", "loop")
    guest.add_program(VERITY, "dmsetup")
    guest.add_file("bin/open-verity-root", ROOT / "packaging/open-verity-root")
    add_disks(guest, folder)
    return guest


def run_cases(guest, cases):
    return guest.run({name: f"modprobe -a dm-verity blake3 loop\n{PRELUDE}{script}"
                      for name, script in cases.items()})


@pytest.fixture(scope="module", params=["6.12", *slow("6.1", "7.3")])
def results(request, tmp_path_factory):
    guest = new_guest(request.param, tmp_path_factory.mktemp("disks"))
    guest.add_module("ext4", "btrfs", "crc32c")
    guest.add_file("lib/high_memory.so", high_memory.library(tmp_path_factory.mktemp("preload")))
    cases = {name: f'{first}\nboot "{more}" || echo "stopped with $?"'
             for name, (first, more, _) in REFUSED.items()}
    cases |= {name: f'boot "{more}" || echo "stopped with $?"; dmsetup ls'
              for name, (more, _) in LATE.items()}
    cases |= {name: f'boot "{more}"\n{mount}\nboot "{more}" /mnt || echo "stopped with $?"'
              for name, (mount, more, _) in MOUNTS.items()}
    cases |= {name: f'{first}\nboot "{more}"; boot "{more}"\n'
                    f'mount -r -t ext4 /dev/mapper/root /mnt; boot "{more}" /mnt; cat /mnt/name'
              for name, (first, more) in ACCEPTED.items()}
    return run_cases(guest, cases)


@pytest.mark.parametrize("case", ACCEPTED)
def test_the_right_mapping_is_accepted_every_time(results, case):
    assert results[case].check().endswith("data")


@pytest.mark.parametrize("case", REFUSED)
def test_anything_else_stops_the_boot(results, case):
    output = results[case].check()
    assert output.endswith("stopped with 1\n") and REFUSED[case][2] in output


@pytest.mark.parametrize("case", LATE)
def test_a_late_device_is_waited_for(results, case):
    assert results[case].check() == (f"blake3-verity: waiting for {LATE[case][1]}\n"
                                     "stopped with 75\nNo devices found\n")


@pytest.mark.parametrize("case", MOUNTS)
def test_only_the_verified_volume_may_be_mounted(results, case):
    output = results[case].check()
    if MOUNTS[case][2]:
        assert output == ""
    else:
        assert output.endswith("stopped with 1\n") and "is not mounted on /mnt" in output


@pytest.mark.slow
def test_a_signed_root_hash_is_accepted_every_time(tmp_path):
    guest = new_guest("7.3", tmp_path, "dm_verity.keyring_unsealed=1")
    add_signature(guest, tmp_path)
    output = run_cases(guest, {"signed": SIGNED})["signed"].check()
    assert output.count("root_hash_sig_key_desc") == 2
