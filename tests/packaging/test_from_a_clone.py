# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A new user runs make install in a clean Debian, and deletes the clone; then it boots."""

import re
import shutil

import pytest
from blake3 import blake3
from debian_guest import FIRST_USE, HASH_ABC, VERITY_STEP, Disk, typed
from debian_root import LEFTOVERS, SECOND_KERNEL, Root
from manual import block, split
from secure_boot import SecureBoot

pytestmark = pytest.mark.slow

ABC = blake3(b"abc").hexdigest()
GET_MOKUTIL, IMPORT_KEY = split(block("install", "--import"), "--import")
STEPS = {
    "verity": VERITY_STEP,
    "unknown-key": f"""
        mokutil --sb-state
        modprobe blake3 2>&1 || true
        {HASH_ABC} 2>&1 || true
        printf 'secret\\nsecret\\n' | {IMPORT_KEY}""",
    # mokutil --test-key fails if the key is enrolled.
    "enrolled": f"mokutil --sb-state; {FIRST_USE}"
                + typed(f"set +e; {block('install', '--test-key')}"),
}
GENERATORS = {"initramfs-tools": "initrd.img", "dracut": "dracut"}


def install(root):
    root.add_user_with_clone()
    root.add_prerequisites()
    root.type(f"{block('install', 'sudo make install')}{GET_MOKUTIL}rm -rf ~/blake3-kmod")
    root.sh(f"""
        apt-get install -y --no-install-recommends dracut-core
        release={root.release("6.1")}
        dracut --compress zstd -m 'base rootfs-block blake3' -d 'virtio_pci virtio_blk' \\
            /boot/dracut-$release $release""")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = Root.new(tmp_path_factory.mktemp("clone") / "root")
    install(root)
    yield root
    shutil.rmtree(root.path.parent)


@pytest.fixture
def disk(root):
    return Disk.new(root, root.path.with_name("disk"), STEPS)


def test_tools_run(root):
    assert root.sh("printf abc | blake3sum --no-names", "user").strip() == ABC
    for program in root.path.glob("usr/local/bin/*"):
        assert program.name in root.sh(f"{program.name} --version", "user")


def test_dkms_builds_for_the_target_kernel(root):
    release = root.release("6.1")
    assert root.sh("uname -r").strip() != release
    assert root.sh(f"modinfo -k {release} -F vermagic blake3").split()[0] == release


def test_example_finds_the_api_that_dkms_kept(root):
    assert root.sh(f"""
        cp -R /tmp/origin/examples/kernel-module .
        make -C /lib/modules/{root.release("6.1")}/build M=$PWD/kernel-module modules >log 2>&1
        /sbin/modinfo -F depends kernel-module/blake3_example.ko""", "user") == "blake3\n"


@pytest.mark.parametrize("generator,target", [("initramfs-tools", "verity"),
                                              ("dracut", "verity-blake3")])
def test_verity_root_boots_until_it_is_changed(root, disk, generator, target):
    def boot():
        return disk.boot(root.release("6.1"), "verity", initrd=GENERATORS[generator], **verity)

    verity = disk.protect(target)
    assert re.search(f" {target} 1 .* blake3 ", boot().check())

    block = disk.tamper()
    result = boot()
    assert f"data block {block} is corrupted" in result.log
    assert "@@ begin" not in result.log


def test_secure_boot_loads_the_module_once_its_key_is_enrolled(root, disk, tmp_path):
    machine = SecureBoot(tmp_path)
    before = disk.boot(root.release("6.1"), "unknown-key", machine).check()
    assert "SecureBoot enabled" in before
    assert "Key was rejected by service" in before and ABC not in before
    machine.enrol("secret")
    after = disk.boot(root.release("6.1"), "enrolled", machine).check()
    assert "SecureBoot enabled" in after
    assert ABC in after and "mok.pub is already enrolled" in after
    assert "DKMS module signing key" in after


def test_headers_that_come_after_their_kernel_still_reach_the_initramfs(root):
    image, headers = (f"apt-get install -y --no-install-recommends {p}" for p in SECOND_KERNEL)
    assert "W: blake3 is not built for 6.12" in root.sh(image)
    root.sh(headers)
    assert "blake3.ko" in root.sh(f"lsinitramfs /boot/initrd.img-{root.release('6.12')}")


def test_uninstall_leaves_nothing(root):
    root.sh("git clone -q file:///tmp/origin again; sudo make -C again uninstall", "user")
    assert root.sh(LEFTOVERS) == ""
