# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Boots a Debian root from a disk image, with the kernel and the initramfs that are in it."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from rig import BUILD
from rig.guest import Result, boot
from rig.kernel import Kernel
from rig.machines import Qemu
from rig.shell import run

INIT = """#!/bin/bash
# Runs one step and reboots, in place of systemd, which is slow under emulation.
export PATH=/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive
[ ! -d /sys/firmware/efi ] || mount -t efivarfs none /sys/firmware/efi/efivars
echo '@@ begin'
bash -e -o pipefail "/steps/$step" </dev/null
echo "@@ status $?"
mount -o remount,ro /
stty onlcr
echo b >/proc/sysrq-trigger
sleep 60
"""
APPEND = "init=/steps/init loglevel=5 mitigations=off init_on_alloc=0"
REPORT = re.compile(r"@@ begin\n(.*)@@ status (\d+)\n", re.S)
HASH_ABC = "printf abc | kcapi-dgst -c blake3 --hex"
# No one names the module: the crypto API asks for it.
FIRST_USE = f"test ! -d /sys/module/blake3; {HASH_ABC}; test -d /sys/module/blake3"
VERITY_STEP = "grep '^/dev/mapper/root / ' /proc/mounts; dmsetup table root"


def typed(commands):
    """A step in which the user types commands.  It starts with what systemd would do at boot."""
    bash = shlex.join(["timeout", "600", "bash", "-ex", "-o", "pipefail", "-c", commands])
    return f"""
        modprobe loop
        /lib/systemd/systemd-udevd --daemon
        runuser -l user -c {shlex.quote(bash)} 2>&1 | cat"""


@dataclass(frozen=True)
class Disk:
    image: Path

    @classmethod
    def new(cls, root, image, steps):
        root.write("steps/init", INIT)
        for name, script in steps.items():
            root.write(f"steps/{name}", script)
        image.unlink(missing_ok=True)
        run("mke2fs", "-q", "-t", "ext4", "-b", "4096", "-d", root.path, image, "2G")
        return cls(image)

    def fetch(self, name):
        copy = self.image.with_name(Path(name).name)
        copy.unlink(missing_ok=True)
        run("debugfs", "-R", f"dump {name} {copy}", self.image)
        return copy

    def kernel(self, release):
        image = self.fetch(f"/boot/vmlinuz-{release}")
        return Kernel(release, "x86_64", release, image, Path(), Path(), ())

    def protect(self, target="verity-blake3"):
        """Make a hash tree, and return the arguments of boot() that use it."""
        tree, digest = self.image.with_suffix(".hash"), self.image.with_suffix(".roothash")
        uuid = "12345678-1234-1234-1234-123456789abc"
        run(BUILD / "bin/blake3-verity", "format", self.image, tree, f"--uuid={uuid}",
            f"--root-hash-file={digest}")
        return {"more": [tree],
                "append": "root=/dev/mapper/root ro "
                          f"blake3-verity.data=/dev/vda blake3-verity.hash=UUID={uuid} "
                          f"blake3-verity.roothash={digest.read_text()} "
                          f"blake3-verity.options=target={target}"}

    def tamper(self):
        """Change one bit of a comment, which only verity would mind.  Return its block."""
        block = int(run("debugfs", "-R", "bmap /steps/init 0", self.image).split()[-1])
        with open(self.image, "r+b") as image:
            image.seek(block * 4096)
            changed = image.read(4096).replace(b"# Runs", b"# runs")
            image.seek(block * 4096)
            image.write(changed)
        return block

    def boot(self, release, step, machine=None, initrd="initrd.img", append="root=/dev/vda rw",
             more=()):
        """The result's log is the whole console."""
        console = boot(self.kernel(release), machine or Qemu(memory=1024),
                       disks=[self.image, *more],
                       initrd=self.fetch(f"/boot/{initrd}-{release}"), timeout=3600,
                       append=f"{APPEND} step={step} {append}")
        (BUILD / "console").mkdir(parents=True, exist_ok=True)
        (BUILD / f"console/debian-{step}-{initrd}-{release}.log").write_text(console)
        report = REPORT.search(console)
        return Result(int(report[2]), report[1], console) if report else Result(None, "", console)
