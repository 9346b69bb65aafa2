# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The guide to images, as typed: from a tar archive to a second version, under Secure Boot."""

import json
import os
import random
import shutil
from pathlib import Path

import generators
import pytest
from debian_guest import Disk
from manual import block
from secure_boot import SecureBoot

from rig import BUILD, build, kernels
from rig.guest import boot
from rig.initramfs import Initramfs
from rig.install import require
from rig.machines import Qemu
from rig.shell import run, which
from tests.tools.programs import VERITY, MiB, noise, poke, soft_token

pytestmark = pytest.mark.slow

PASSWORD = "12345678"
QUIET = "loglevel=4 mitigations=off no_timer_check norandmaps"
LABELS = ("root-a", "root-a-verity", "root-b", "root-b-verity")
# Where the partitions start and how large they are, in MiB.  The last is the EFI system partition.
LAYOUT = ((1, 100), (101, 2), (103, 100), (203, 2), (205, 300))
# There is no udev in these guests' roots.
LINKS = "mkdir -p /dev/disk/by-partlabel\n" + "".join(
    f"ln -sf ${{disk}}{number} /dev/disk/by-partlabel/{label}\n"
    for number, label in enumerate(LABELS, 1))
INIT = """#!/bin/busybox sh
exec >/dev/console 2>&1
export PATH=/bin:/sbin:/usr/bin:/usr/sbin
echo "@@ booted $(cat /version) on $(blake3-verity status root | grep 'data device')"
cat /sys/module/dm_verity/parameters/require_signatures
if [ "$(cat /version)" = 1 ]; then
    modprobe -a vfat nls_ascii nls_cp437
    mount -t vfat /dev/vda5 /efi
    ls /efi/EFI/Linux | grep -q root-2 || sh -e /update 2>&1 | cat
    umount /efi
fi
stty -F /dev/console onlcr
reboot -f
"""
# After how many writes each attempt is killed.  The update needs about 400.
KILLS = random.Random(0).sample(range(1, 90), 4)
UPDATE = f"""
    disk=/dev/vda url=http://127.0.0.1\n{LINKS}
    mount -t erofs /dev/vdb /mnt; ifconfig lo 127.0.0.1 up; httpd -h /mnt
    for when in {" ".join(map(str, KILLS))}; do
        strace -o /dev/null -e trace=pwrite64 -e inject=pwrite64:signal=KILL:when=$when \\
            blake3-verity install --manifest=$url/root.img.json --seed=/dev/mapper/root \\
            /dev/vda3 /dev/vda4 || echo "@@ killed $?"
    done
"""


def typed(words):
    return block("images", words)


def pack_root(folder, kernel, version):
    """Write rootfs.tar, a root that says its version.  The first one updates the machine."""
    files = Initramfs(kernel, folder / f"rootfs{version}")
    files.add_program(VERITY, VERITY.with_name("blake3-verity-image"), "strace")
    files.add_module("vfat", "nls_ascii", "nls_cp437")
    run("depmod", "-b", files.root, kernel.release)
    for applet in run(files.root / "bin/busybox", "--list").split():
        if not (files.root / "bin" / applet).exists():
            (files.root / "bin" / applet).symlink_to("busybox")
    (files.root / "efi").mkdir()
    for name, content in {
            "etc/os-release": "ID=guide\n", "version": str(version), "sbin/init": INIT,
            "bin/changed": noise(version * 100_000),
            "update": UPDATE + typed("wget")}.items():
        files.add_file(name, content)
    run("tar", "-cf", folder / "rootfs.tar", "-C", files.root, ".")


def offer_kernel(root, kernel):
    """Give the builder a kernel's package, what it needs of the headers, and our modules."""
    package, release = root.path / "tmp/package", kernel.release
    shutil.copytree(root.path / f"usr/lib/modules/{release}", package / f"lib/modules/{release}",
                    ignore=shutil.ignore_patterns("*blake3*"))
    for source, name in (
            (kernel.image, f"tmp/package/boot/vmlinuz-{release}"),
            (kernel.kdir / "scripts/sign-file",
             f"usr/src/linux-headers-{release}/scripts/sign-file"),
            (build.module(kernel), "srv/blake3-kmod/blake3.ko"),
            (build.verity_target(kernel), "srv/blake3-kmod/dm-verity-blake3.ko")):
        (root.path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root.path / name)
    root.write("tmp/package/DEBIAN/control", "Package: linux-image\nVersion: 1\n"
               "Architecture: amd64\nMaintainer: test\nDescription: test\n")
    run("dpkg-deb", "-Znone", "--build", package, root.path / "srv/linux-image.deb")


def make_kernel(root, choose):
    root.sh(f"""cd /srv; {generators.NO_SUDO}
        jq() {{ echo "$(command jq "$@") console=ttyS0 panic=-1 {QUIET}"; }}
        {choose}\n{typed("sbsign")}""")


def sign_through_a_token(srv):
    """The builder's root has no token, so this machine is the one that holds the key."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(srv)
        patch.setenv("PATH", f"{BUILD}/bin:{os.environ['PATH']}")
        Path("pin.txt").write_text("4321\n")
        shutil.copy("key.pem", "release.key")
        shutil.copy("cert.pem", "release.pem")
        soft_token("release", "4321", patch)
        run("sh", "-ec", typed("pkcs11:"))


@pytest.fixture(scope="module")
def kernel():
    return kernels.get("6.12")


@pytest.fixture(scope="module")
def root(tmp_path_factory, kernel):
    """The builder.  /srv holds the first version, and /srv/www the second."""
    folder = tmp_path_factory.mktemp("guide")
    root = generators.new_root(folder / "root", "bookworm", kernel)
    srv = root.path / "srv"
    # Under emulation, systemd would double the time of each boot.  test_generators.py has it.
    root.write("etc/dracut.conf.d/quick.conf",
               'compress="zstd -1"\nomit_dracutmodules+=" systemd "\n')
    offer_kernel(root, kernel)
    root.sh(f"cd /srv\n{typed('openssl req')}")

    pack_root(srv, kernel, 2)
    root.sh(f"""cd /srv\n{typed("tar -rf")}{typed("--gpt --root-hash-file")}{typed("dgst")}
        {typed("jq -e .ok")}{typed("--gpt --root-hash-file")}""")
    sign_through_a_token(srv)
    make_kernel(root, typed("dpkg -x"))
    root.sh("cd /srv; mkdir www; mv root.img root.img.json root.efi www")

    pack_root(srv, kernel, 1)
    root.sh(f"cd /srv\n{typed('tar -rf')}")
    # The builder now seems to run that kernel.
    root.sh("cp -r /srv/kernel/boot /; cp -r /srv/kernel/lib/modules /usr/lib")
    make_kernel(root, f"uname() {{ echo {kernel.release}; }}\n{typed('kver=$(uname')}")
    root.sh(f"mkinitramfs -o /boot/initrd.img-{kernel.release} {kernel.release}")
    yield root
    shutil.rmtree(folder)


def make_disk(path, root, machine):
    """Two empty slots, and shim, which starts systemd-boot in place of GRUB."""
    path.touch()
    os.truncate(path, (sum(LAYOUT[-1]) + 1) * MiB)
    table = "".join(f"start={start}M,size={size}M,{rest}\n" for (start, size), rest in zip(
        LAYOUT, (*(f"name={label}" for label in LABELS), "type=uefi"), strict=True))
    run("sh", "-c", f"printf 'label: gpt\\n{table}' | {which('sfdisk')} {path}")
    root.sh("cd /srv; sbsign --key key.pem --cert cert.pem --output grubx64.efi "
            "/usr/lib/systemd/boot/efi/systemd-bootx64.efi")
    esp = f"{path}@@{LAYOUT[-1][0]}M"
    run("mformat", "-i", esp, "-F", "-T", str(LAYOUT[-1][1] * 2048), "::")
    run("mmd", "-i", esp, "EFI", "EFI/BOOT", "EFI/Linux")
    return esp, [machine.esp / "EFI/BOOT/BOOTX64.efi", root.path / "srv/grubx64.efi"]


def test_a_machine_updates_itself_and_falls_back(root, kernel, tmp_path):
    require("slow/debian-root")
    machine, slots, www = SecureBoot(tmp_path), tmp_path / "slots", tmp_path / "www"
    esp, loaders = make_disk(slots, root, machine)
    run(which("mkfs.erofs"), www, root.path / "srv/www")

    # This guest cannot mount FAT, so its /efi is a plain folder.
    disk = Disk.new(root, tmp_path / "disk", {"prepare": f"""
        cd /srv; {generators.NO_SUDO}; disk=/dev/vdb\n{LINKS}{typed("root-1.efi")}
        test -f /efi/EFI/Linux/root-1.efi
        printf '%s\\n' {PASSWORD} {PASSWORD} | {typed("mokutil")}"""})
    disk.boot(kernel.release, "prepare", machine, more=[slots]).check()
    machine.enrol(PASSWORD)
    run("mcopy", "-i", esp, *loaders, "::EFI/BOOT")
    run("mcopy", "-i", esp, disk.fetch("/efi/EFI/Linux/root-1.efi"), "::EFI/Linux")
    shutil.rmtree(machine.esp / "EFI/BOOT")

    def start(name):
        console = boot(kernel, machine, initrd=root.path / "srv/cert.der", disks=[slots, www],
                       timeout=1800)
        (BUILD / f"console/image-guide-{name}.log").write_text(console)
        return " ".join(console.split())

    first = start("first")
    assert "@@ booted 1 on data device: /dev/vda1 Y" in first
    assert first.count("@@ killed 137") == len(KILLS) and "Partition UUIDs: set" in first
    # This version was built without a key, and signed through SoftHSM.
    assert "@@ booted 2 on data device: /dev/vda3 Y" in start("second")

    poke(slots, LAYOUT[2][0] * MiB + 1024)
    bad = start("bad")
    assert "@@ booted" not in bad and "is corrupted" in bad and "was stopped after" not in bad
    assert "@@ booted 1 on data device: /dev/vda1 Y" in start("fallback")


@pytest.mark.parametrize("generator", ["initramfs-tools", "dracut"])
def test_the_disk_from_genimage_boots(root, kernel, generator):
    root.sh(f"cd /srv\n{typed('genimage.cfg')}")
    cmdline = json.loads((root.path / "srv/plain.img.json").read_text())["cmdline"]
    assert "@@ booted 1" in boot(
        kernel, Qemu(memory=768), initrd=generators.generate(root, generator, kernel),
        disks=[root.path / "srv/disk.img"], append=f"{QUIET} {cmdline}")
