# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A machine that has the last release is upgraded, with apt and with make install."""

import json
import re
import shutil
from pathlib import Path

import pytest
from blake3 import blake3
from debian_guest import FIRST_USE, Disk
from debian_root import LEFTOVERS, Root, installed
from generators import tiny_root
from manual import block

from rig import CACHE, ROOT, build
from rig.cache import cached
from rig.guest import boot
from rig.machines import Qemu
from rig.shell import run

pytestmark = pytest.mark.slow

RELEASE = "c5350c2"
[VERSION] = (path.name for path in build.listed("VERSION"))
ABC = blake3(b"abc").hexdigest()
# The old module is in use meanwhile.  The old blake3sum stands for any program of the old library.
UPGRADE = f"""
    {FIRST_USE}
    cp /usr/bin/blake3sum /srv/old-sum
    apt-get install -y --no-install-recommends /new/*.deb
    echo 'Afterwards:'
    dpkg --audit; dkms status; blake3sum --version; printf abc | /srv/old-sum
    modprobe -r dm-verity-blake3 blake3; {FIRST_USE}; echo; cat /sys/module/blake3/version"""


def copy_debs(folder, into):
    into.mkdir(exist_ok=True)
    for deb in folder.glob("*.deb"):
        if "-dbgsym" not in deb.name:
            shutil.copy(deb, into)


def add_released_source(root):
    run("git", "archive", "--prefix=released/", "-o", root.path / "tmp/source.tar", RELEASE,
        cwd=ROOT)
    root.sh("tar -xf /tmp/source.tar", "user")


def released_debs():
    def make(path):
        root = Root.new(path / "root", installed())
        add_released_source(root)
        root.sh("make -C released deb", "user")
        copy_debs(root.path / "home/user/released/build/deb", path)
        shutil.rmtree(root.path)

    return cached(CACHE / f"debs-{RELEASE}", make)


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


def test_apt_upgrades_a_guest_which_then_boots_the_old_verity_root(folder):
    # This root has none of the packages that building needs.
    root = Root.new(folder / "root")
    release = root.release("6.1")
    copy_debs(released_debs(), root.path / "old")
    copy_debs(installed() / "home/user/blake3-kmod/build/deb", root.path / "new")
    run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-b", "4096",
        "-d", tiny_root(folder / "tree", "verified"), root.path / "srv/files", "8M")
    root.sh("""
        apt-get update
        apt-get install -y --no-install-recommends /old/*.deb
        blake3-verity build /srv/files /srv/root.img --data-as=/dev/vda
        apt-get install -y --no-install-recommends --download-only /new/*.deb""")
    cmdline = json.loads((root.path / "srv/root.img.json").read_text())["cmdline"]
    disk = Disk.new(root, folder / "disk", {"upgrade": UPGRADE})

    def boot_verity_root():
        return boot(disk.kernel(release), Qemu(), initrd=disk.fetch(f"/boot/initrd.img-{release}"),
                    disks=[root.path / "srv/root.img"], append=f"quiet {cmdline}")

    console = boot_verity_root()
    assert "@@ booted verified" in console and "blake3/version" not in console

    assert disk.boot(release, "upgrade").check().partition("Afterwards:\n")[2].split() == [
        f"blake3/{VERSION},", f"{release},", "x86_64:", "installed", "blake3sum", VERSION,
        ABC, "-", ABC, VERSION]
    assert re.findall(r"blake3-[\d.]+", run("debugfs", "-R", "ls /usr/src", disk.image)) == [
        f"blake3-{VERSION}"]

    console = boot_verity_root()
    assert "@@ booted verified" in console and "dm_verity_blake3/refcnt:1\n" in console
    assert f"/sys/module/blake3/version:{VERSION}\n" in console


def test_make_install_replaces_the_last_release(folder):
    root = Root.new(folder / "root", installed())
    release = root.release("6.1")
    root.type(block("install", "apt purge"))
    add_released_source(root)
    root.sh("cd released; make -j$(nproc) tools; sudo make install", "user")
    root.type("make -j$(nproc) tools; sudo make install")

    assert root.sh("dkms status") == f"blake3/{VERSION}, {release}, x86_64: installed\n"
    assert root.sh("blake3sum --version") == f"blake3sum {VERSION}\n"
    root.sh(f"unmkinitramfs /boot/initrd.img-{release} /tmp/initramfs")
    for top in (Path(), Path("tmp/initramfs")):
        [module] = (root.path / top).glob(f"usr/lib/modules/{release}/**/blake3.ko")
        assert run("modinfo", "-F", "version", module) == f"{VERSION}\n"
    root.type("sudo make uninstall")
    assert root.sh(LEFTOVERS) == ""
