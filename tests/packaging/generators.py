# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Initramfs images with our hooks, made by the generators of Debian 12 and of Debian unstable."""

import re
import shutil
from pathlib import Path

from debian_root import Root, bootstrap

from rig import BUILD, build
from rig.guest import boot
from rig.shell import run, which

PACKAGES = ("initramfs-tools-core", "dracut-core", "systemd-sysv", "udev", "lvm2", "zstd",
            "libfec0", "libjson-c5", "e2fsprogs", "fdisk", "keyutils", "systemd-container", "dbus",
            "cryptsetup-bin")
MORE_PACKAGES = {
    # For the commands in the guide to images.
    "bookworm": ("binutils", "erofs-utils", "genimage", "jq", "mokutil", "openssl", "sbsigntool",
                 "systemd-boot-efi", "libarchive13", "libcurl4"),
    # switch_root and systemd-veritysetup have moved to these.
    "sid": ("util-linux-extra", "systemd-cryptsetup"),
}
MODULES = ("virtio_pci", "virtio_blk", "ext4", "erofs", "squashfs", "crc32c", "dm-verity", "loop",
           "efivarfs", "overlay")
DRACUT = ("dracut --no-hostonly --no-compress --nostrip --no-early-microcode "
          "-d 'virtio_pci virtio_blk ext4 crc32c_generic' "
          "-m 'base rootfs-block lvm resume swap blake3")
COMMANDS = {
    "initramfs-tools": "mkinitramfs -o",
    "dracut": f"{DRACUT}'",
    "dracut-systemd": f"{DRACUT} systemd systemd-initrd dracut-systemd'",
}
# This stands for a disk that takes the name at the last moment, after our own hooks.
SWAP = "if grep -q swap-root /proc/cmdline; then ln -sf /dev/vdc /dev/mapper/root; fi"
FILES = {
    "etc/initramfs-tools/modules": "ext4\ncrc32c_generic\nefivarfs\n",
    "usr/share/initramfs-tools/scripts/local-premount/swap":
        f'#!/bin/sh\n[ "$1" != prereqs ] || exec echo blake3\n{SWAP}\n',
    # This runs just before a shell, whose own prompt does not end a line.
    "usr/share/initramfs-tools/scripts/panic/say":
        '#!/bin/sh\n[ "$1" = prereqs ] || echo Dropping to debug shell\n',
    "usr/share/initramfs-tools/hooks/swap":
        '#!/bin/sh\n[ "$1" != prereqs ] || exit 0\n'
        ". /usr/share/initramfs-tools/hook-functions\ncopy_exec /usr/bin/grep\n",
    "usr/lib/dracut/modules.d/50swap/swap.sh": f"#!/bin/sh\n{SWAP}\n",
    "usr/lib/dracut/modules.d/50swap/module-setup.sh":
        'install() { inst_multiple grep; inst_hook pre-mount 99 "$moddir/swap.sh"; }\n',
}
INIT = """#!/bin/busybox sh
exec >/dev/console
echo '@@ booted {}'
/bin/busybox grep -s . /sys/power/resume /sys/module/*blake3/refcnt /sys/module/blake3/version
/bin/busybox stty -F /dev/console onlcr
/bin/busybox reboot -f
"""
SHELL = re.compile("can't access tty|built-in shell|Dropping to debug shell|emergency mode|"
                   "Press Enter for maintenance")
REBOOT = re.compile(r"reboot: Restarting system|Rebooting in \d+ seconds")
NO_SUDO = 'sudo() { "$@"; }'


def base(suite):
    return bootstrap(f"generators-{suite}", suite, "essential", (*PACKAGES, *MORE_PACKAGES[suite]))


def add_kernel(root, kernel, modules):
    """Only the modules that a guest needs, since the generators would take all of them."""
    folder = root.path / f"usr/lib/modules/{kernel.release}"
    plan = run("modprobe", "-C", "/dev/null", "-d", kernel.modules.parents[2], "-S", kernel.release,
               "--show-depends", "-a", *MODULES, *modules)
    for path in (*map(Path, re.findall(r"^insmod (\S+)", plan, re.M)),
                 *kernel.modules.glob("modules.*")):
        copy = folder / path.relative_to(kernel.modules)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    for module in (build.module(kernel), build.verity_target(kernel)):
        shutil.copy(module, folder / "kernel")
    shutil.copy(kernel.config, root.path / f"boot/config-{kernel.release}")
    root.sh(f"depmod {kernel.release}")


def new_root(path, suite, kernel, modules=()):
    root = Root.new(path, base(suite))
    add_kernel(root, kernel, modules)
    build.make("install-tools", "install-initramfs", f"DESTDIR={path}", "PREFIX=/usr")
    for name, text in FILES.items():
        root.write(name, text)
    return root


def tiny_root(tree, name):
    """A root file system that says its name and reboots."""
    for part in ("bin", "dev", "etc", "proc", "run", "sbin", "sys", "usr"):
        (tree / part).mkdir(parents=True)
    shutil.copy(which("busybox"), tree / "bin")
    (tree / "etc/os-release").write_text(f"ID={name}\n")
    for path, says in (("sbin/init", name), ("bin/sh", "a shell")):
        (tree / path).write_text(INIT.format(says))
        (tree / path).chmod(0o755)
    return tree


def fails_closed(console):
    """Whether the guest rebooted, with nothing from its root having run."""
    return "@@ booted" not in console and bool(REBOOT.search(console))


class ShellOffered(AssertionError):
    pass


def boot_unattended(name, *arguments, **options):
    """Boot, and keep the console under that name.  Do not wait for a shell or a frozen init."""
    def watch(line):
        log.write(line)
        assert "Freezing execution" not in line
        if SHELL.search(line):
            raise ShellOffered(line)

    (BUILD / "console").mkdir(parents=True, exist_ok=True)
    with open(BUILD / f"console/{name}.log", "w", buffering=1) as log:
        return boot(*arguments, watch=watch, **options)


def generate(root, generator, kernel):
    image = root.path / generator
    if not image.exists():
        root.sh(f"{COMMANDS[generator]} /{generator} {kernel.release}")
    return image
