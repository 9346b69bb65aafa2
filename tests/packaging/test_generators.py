# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Each initramfs generator boots the verified root, and never a disk that takes its name."""

import os
import shutil
from functools import cache

import generators
import pytest

from rig import BUILD, kernels
from rig.guest import boot
from rig.machines import Qemu
from rig.shell import run

pytestmark = pytest.mark.slow

APPEND = ("loglevel=4 mitigations=off root=/dev/mapper/root ro rd.shell=0 rd.emergency=reboot "
          "systemd.show_status=0 SYSTEMD_COLORS=0")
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
    run(BUILD / "bin/blake3-verity", "format", "verified", "hash", "--root-hash-file=root",
        cwd=folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def initramfs(folder, kernel):
    root = cache(lambda suite: generators.new_root(folder / suite, suite, kernel))
    return lambda suite, generator: generators.generate(root(suite), generator, kernel)


@pytest.fixture(scope="module")
def lvm(folder, kernel, initramfs):
    """A disk with a volume group "mapper", whose volume "root" holds the impostor."""
    disk = folder / "lvm"
    disk.touch()
    os.truncate(disk, 16 << 20)
    console = boot(kernel, Qemu(), initrd=initramfs("bookworm", "initramfs-tools"), disks=[disk],
                   append=f'quiet rdinit=/bin/sh -- -c "PATH=/sbin:/bin; {MAKE_GROUP}"')
    assert "\nMade\n" in console
    with open(disk, "r+b") as image:
        image.seek(FIRST_EXTENT)
        image.write((folder / "impostor").read_bytes())
    return disk


@pytest.fixture(params=[(suite, generator) for suite in ("bookworm", "sid")
                        for generator in generators.COMMANDS], ids="-".join)
def start(request, folder, kernel, initramfs):
    def start(*disks, append=""):
        console = boot(kernel, Qemu(memory=768), initrd=initramfs(*request.param),
                       disks=[folder / "verified", folder / "hash", *disks],
                       append=f"{APPEND} blake3-verity.data=LABEL=verified "
                              "blake3-verity.hash=/dev/vdb "
                              f"blake3-verity.roothash={(folder / 'root').read_text()} {append}")
        (BUILD / "console").mkdir(parents=True, exist_ok=True)
        (BUILD / f"console/{request.node.name}.log").write_text(console)
        return console

    return start


def test_the_verified_root_boots(start):
    assert "@@ booted verified" in start()


def test_a_volume_group_that_takes_the_name_first_stops_the_boot(start, lvm):
    console = start(lvm, append="rd.lvm.vg=mapper blake3-verity.hash=/dev/late")
    assert "@@ booted" not in console
    assert "/dev/mapper/root exists, but is not the mapping" in console


def test_a_disk_that_takes_the_name_last_stops_the_boot(start, folder):
    console = start(folder / "impostor", append="swap-root")
    assert "@@ booted" not in console
    assert "The mounted root is not the BLAKE3 verity root" in console
