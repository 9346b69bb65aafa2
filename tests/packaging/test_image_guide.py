# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The guide to images, as typed: a key, an image, a unified kernel, an update, Secure Boot."""

import json
import os
import shutil

import generators
import pytest
from debian_guest import Disk
from manual import blocks
from secure_boot import SecureBoot

from rig import BUILD, kernels
from rig.guest import boot
from rig.machines import Qemu
from rig.shell import run, which

pytestmark = pytest.mark.slow

PASSWORD = "12345678"
QUIET = "loglevel=4 mitigations=off no_timer_check systemd.show_status=0"
# The one block that is left out here is for Linux 7.3, and test_systemd.py types it.
KEY, BUILD_IMAGE, ENROL, _, UNIFY, UPDATE, GENIMAGE = blocks("images")


@pytest.fixture(scope="module")
def kernel():
    return kernels.get("6.12")


@pytest.fixture(scope="module")
def root(tmp_path_factory, kernel):
    folder = tmp_path_factory.mktemp("guide")
    root = generators.new_root(folder / "root", "bookworm", kernel)
    shutil.copy(kernel.image, root.path / f"boot/vmlinuz-{kernel.release}")
    generators.tiny_root(root.path / "srv/rootfs", "guide")
    root.write("etc/dracut.conf.d/quick.conf", 'compress="zstd -1"\n')
    root.sh(f"cd /srv\n{KEY}{BUILD_IMAGE}")

    # Secure Boot wants the modules signed too, which DKMS would have done.
    for module in root.path.glob("usr/lib/modules/*/kernel/*blake3.ko"):
        run(kernel.kdir / "scripts/sign-file", "sha256", "key.pem", "cert.der", module,
            cwd=root.path / "srv")
    root.sh(f"""cd /srv; {generators.NO_SUDO}
        uname() {{ echo {kernel.release}; }}
        jq() {{ echo "$(command jq "$@") console=ttyS0 panic=-1 {QUIET}"; }}\n{UNIFY}""")
    root.sh(f"mkinitramfs -o /boot/initrd.img-{kernel.release} {kernel.release}")
    yield root
    shutil.rmtree(folder)


def test_the_updated_slot_boots_under_secure_boot(root, kernel, tmp_path):
    slots = tmp_path / "slots"
    slots.touch()
    os.truncate(slots, 64 << 20)
    run("sh", "-c",
        f"printf 'label: gpt\\n{4 * ',8M;'}' | tr ';' '\\n' | {which('sfdisk')} {slots}")
    disk = Disk.new(root, tmp_path / "disk", {"prepare": f"""
        cd /srv; {generators.NO_SUDO}; disk=/dev/vdb\n{UPDATE}
        printf '%s\\n' {PASSWORD} {PASSWORD} | {ENROL}"""})
    machine = SecureBoot(tmp_path)
    disk.boot(kernel.release, "prepare", machine, more=[slots]).check()
    machine.enrol(PASSWORD)

    # Shim starts this in place of GRUB, and only if a key that it trusts has signed it.
    shutil.copy(root.path / "srv/root.efi", machine.esp / "EFI/BOOT/grubx64.efi")
    console = boot(kernel, machine, initrd=root.path / "srv/cert.der", disks=[slots], timeout=1800)
    (BUILD / "console/image-guide.log").write_text(console)
    assert "@@ booted guide" in console


@pytest.mark.parametrize("generator", ["initramfs-tools", "dracut"])
def test_the_disk_from_genimage_boots(root, kernel, generator):
    root.sh(f"cd /srv\n{GENIMAGE}")
    cmdline = json.loads((root.path / "srv/plain.img.json").read_text())["cmdline"]
    assert "@@ booted guide" in boot(
        kernel, Qemu(memory=768), initrd=generators.generate(root, generator, kernel),
        disks=[root.path / "srv/disk.img"], append=f"{QUIET} rd.shell=0 {cmdline}")
