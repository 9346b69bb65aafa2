# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Each initramfs generator boots the verified root, and otherwise reboots with no shell."""

import json
import os
import shutil
from functools import cache

import generators
import pytest

from rig import guest, kernels
from rig.machines import Qemu
from rig.shell import run
from tests.tools.programs import VERITY, poke

pytestmark = pytest.mark.slow

APPEND = "loglevel=4 mitigations=off systemd.show_status=0 SYSTEMD_COLORS=0"
# A machine that has an ext4 root and hibernates.  fsck fails as on a read-only device.
HOST = {
    "etc/initramfs-tools/conf.d/usual": "FSTYPE=ext4\nRESUME=/dev/vdb\n",
    "etc/dracut.conf.d/usual.conf": "kernel_cmdline=resume=/dev/vdb\n",
    "sbin/e2fsck": "#!/bin/sh\necho '@@ fsck' >/dev/console\nexit 8\n",
}
# With no device-mapper loaded there is no /dev/mapper, so LVM allows the name.
MAKE_GROUP = ("mount -t devtmpfs dev /dev; mount -t proc proc /proc; mount -t sysfs sys /sys; "
              "modprobe -a virtio_pci virtio_blk; lvm vgcreate --driverloaded n mapper /dev/vda && "
              "lvm lvcreate --driverloaded n -an -Zn -n root -L 8M mapper && echo Made; reboot -f")
FIRST_EXTENT = 1 << 20


@pytest.fixture(scope="module")
def kernel():
    return kernels.get("6.12")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generators")
    for name in ("verified", "impostor"):
        tree = generators.tiny_root(folder / f"{name}.d", name)
        run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-b", "4096", "-L", name,
            "-d", tree, folder / name, "8M")
    run(VERITY, "format", "verified", "hash", "--root-hash-file=root", "--fec-device=fec",
        cwd=folder)
    run(VERITY, "build", "verified", "built", "--data-as=/dev/vda", cwd=folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def initramfs(folder, kernel):
    @cache
    def root(suite):
        root = generators.new_root(folder / suite, suite, kernel)
        for name, text in HOST.items():
            root.write(name, text)
        return root

    return lambda suite, generator: generators.generate(root(suite), generator, kernel)


@pytest.fixture(scope="module")
def lvm(folder, kernel, initramfs):
    """A disk with a volume group "mapper", whose volume "root" holds the impostor."""
    disk = folder / "lvm"
    disk.touch()
    os.truncate(disk, 16 << 20)
    console = guest.boot(kernel, Qemu(), initrd=initramfs("bookworm", "initramfs-tools"),
                         disks=[disk],
                         append=f'quiet rdinit=/bin/sh -- -c "PATH=/sbin:/bin; {MAKE_GROUP}"')
    assert "\nMade\n" in console
    with open(disk, "r+b") as image:
        image.seek(FIRST_EXTENT)
        image.write((folder / "impostor").read_bytes())
    return disk


@pytest.fixture(params=[(suite, generator) for suite in ("bookworm", "sid")
                        for generator in generators.COMMANDS], ids="-".join)
def start(request, folder, kernel, initramfs, monkeypatch, tmp_path):
    """Boot a copy of the image, in which the block that debugfs names for `damage` has changed."""
    monkeypatch.setattr(guest, "APPEND", guest.APPEND.replace("panic=-1", ""))
    by_hand = ("root=/dev/mapper/root ro blake3-verity.data=/dev/vda blake3-verity.hash=/dev/vdb "
               f"blake3-verity.roothash={(folder / 'root').read_text()}")
    printed = json.loads((folder / "built.json").read_text())["cmdline"]

    def start(*disks, append="", damage=None, built=False):
        image = shutil.copy(folder / ("built" if built else "verified"), tmp_path / "image")
        if damage == "superblock":
            poke(image, 100)
        elif damage:
            poke(image, int(run("debugfs", "-R", f"bmap {damage} 0", image).split()[-1]) * 4096)
        return generators.boot_unattended(
            request.node.name, kernel, Qemu(memory=768), initrd=initramfs(*request.param),
            disks=[image, folder / "hash", *disks],
            append=f"{APPEND} {printed if built else by_hand} {append}")

    return start


def test_the_root_is_mended_on_our_target_with_no_fsck_and_no_resume(start, folder):
    console = start(folder / "fec", damage="/sbin/init",
                    append="blake3-verity.data=LABEL=verified "
                           "blake3-verity.options=fec-device=/dev/vdc")
    assert "@@ booted verified" in console and "@@ fsck" not in console
    assert "/sys/power/resume:0:0\n" in console and "dm_verity_blake3/refcnt:1\n" in console


def test_a_volume_group_that_takes_the_name_first_stops_the_boot(start, lvm):
    console = start(lvm, append="rd.lvm.vg=mapper blake3-verity.hash=/dev/late")
    assert generators.fails_closed(console)
    assert "/dev/mapper/root exists, but is not the mapping" in console


def test_a_disk_that_takes_the_name_last_stops_the_boot(start, folder):
    console = start(folder / "impostor", append="swap-root")
    assert generators.fails_closed(console)
    assert "The mounted root is not the BLAKE3 verity root" in console


@pytest.mark.parametrize("damage,built", [("superblock", True), ("/sbin", True),
                                          ("/bin/busybox", False)],
                         ids=["superblock-printed", "folder-printed", "init-by_hand"])
def test_a_tampered_root_reboots(start, damage, built):
    console = start(damage=damage, built=built)
    assert "is corrupted" in console and generators.fails_closed(console)


def test_a_panic_on_corruption_reboots(start):
    console = start(damage="superblock", append="blake3-verity.options=panic-on-corruption")
    assert "Kernel panic" in console and generators.fails_closed(console)


def test_the_line_can_ask_to_halt(start):
    console = start(append=f"blake3-verity.roothash={64 * '0'} rd.emergency=halt panic=0")
    assert "Verification of root hash failed" in console and "System halted" in console


def test_the_line_can_ask_for_a_shell(start):
    with pytest.raises(generators.ShellOffered):
        start(append=f"blake3-verity.roothash={64 * '0'} rd.shell=1 panic=")
