# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A user of the packages builds a patched kernel, boots it, and follows the pages about it."""

import re
import shutil

import own_kernel
import pytest
from blake3 import blake3
from debian_guest import Disk, typed
from debian_root import Root, installed
from manual import block, split

from rig.guest import boot
from rig.machines import Qemu
from rig.patched.programs import upstream
from rig.shell import run

pytestmark = pytest.mark.slow

TABLE = block("kernel-patches", "--dm-mod-create")
AF_ALG = block("kernel-patches", "blake3sum --kernel")
BUILD_VERITYSETUP, VERITYSETUP = split(block("kernel-patches", "patches/cryptsetup"), " format ")
BUILD_FSVERITY = block("fs-verity", "patches/fsverity-utils")
ENABLE = block("fs-verity", "fsverity measure")
DIGEST = block("fs-verity", "fsverity digest")
SIGN = block("fs-verity", "fsverity sign")
REQUIRE = block("fs-verity", "require_signatures")
CONTENT = 9999 * b"hello, world\n"
STEPS = {
    "af-alg": typed(AF_ALG),
    "veritysetup": typed(f"cd cryptsetup; cp ../root.img .; {VERITYSETUP}"
                         "sudo blake3-verity dump root.hash"),
    "fs-verity": typed(ENABLE + DIGEST),
    "signatures": typed(f"mkdir signed; cd signed; tee FILE <../FILE >unsigned\n{SIGN}") + f"""
        cd /home/user/signed
        {REQUIRE}
        cmp FILE unsigned
        ! fsverity enable --hash-alg=blake3 unsigned""",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    packages = own_kernel.packages()
    root = Root.new(tmp_path_factory.mktemp("own") / "root", installed())
    home = root.path / "home/user"
    run("cp", *packages, home)
    for package in ("cryptsetup", "fsverity-utils"):
        run("cp", "-R", upstream(package), home / package)
    (home / "FILE").write_bytes(CONTENT)
    root.sh("chown -R user /home/user; apt-get install e2fsprogs keyutils procps")
    root.type(f"cd ../cryptsetup\n{BUILD_VERITYSETUP}")
    root.type(f"cd ../fsverity-utils\n{BUILD_FSVERITY}")
    root.type(own_kernel.INSTALL)
    root.type("""
        cd
        mkdir -p small/sbin
        printf '#include <stdio.h>\\nint main(void) { return puts("Hello from init"); }' |
            cc -static -xc -o small/sbin/init -
        /sbin/mke2fs -q -t ext4 -b 4096 -O ^has_journal -d small root.img 8M""")
    yield root
    shutil.rmtree(root.path.parent)


@pytest.fixture(scope="module")
def disk(root):
    disk = Disk.new(root, root.path.with_name("disk"), STEPS)
    run("tune2fs", "-O", "verity", disk.image)
    return disk


@pytest.fixture
def step(root, disk):
    return lambda name: disk.boot(root.release("6.12"), name).check()


def test_af_alg(step):
    assert blake3(CONTENT).hexdigest() in step("af-alg")


def test_patched_veritysetup(step):
    assert re.search(r"Hash algorithm:\s+blake3", step("veritysetup"))


def test_fsverity_measures_the_digest_that_it_predicts(step):
    measured, predicted = re.findall(r"^blake3:(\w{64}) FILE$", step("fs-verity"), re.M)
    assert measured == predicted


def test_only_a_signed_file_gets_fsverity(step):
    assert step("signatures").endswith("'unsigned': Operation not permitted\n")


def test_a_verified_root_boots_with_no_initramfs(root, disk):
    parameter = root.type(f"cd\n{TABLE}").splitlines()[-1]
    console = boot(disk.kernel(root.release("6.12")), Qemu(),
                   disks=[root.path / f"home/user/root.{kind}" for kind in ("img", "hash")],
                   append=f"{parameter} root=/dev/dm-0 ro dm-mod.waitfor=/dev/vda,/dev/vdb")
    assert "verity: blake3 using" in console and "Hello from init" in console


def test_dkms_passes_over_the_kernel(root):
    output = root.type("""
        sudo apt install ../linux-headers-6.12*.deb
        sudo apt install --reinstall ./build/deb/blake3-dkms_*.deb""")
    assert "BUILD_EXCLUSIVE" in output and "blake3 is not built for 6.12" not in output
    assert root.release("6.12") not in root.sh("dkms status")
