# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Boots a Debian root with systemd from a disk, and runs scripts once its local disks are up."""

import re
from dataclasses import dataclass
from pathlib import Path

import generators

from rig.kernel import Kernel
from rig.machines import Qemu
from rig.shell import run

APPEND = ("root=/dev/vda rw loglevel=4 mitigations=off systemd.unit=report.service "
          "systemd.show_status=0 SYSTEMD_COLORS=0 systemd.default_timeout_start_sec=600 "
          "systemd.firstboot=0 systemd.mask=ldconfig.service")
REPORT = """[Unit]
Wants=dbus.service
After=dbus.service
[Service]
Type=oneshot
TimeoutStartSec=infinity
ExecStart=/usr/bin/sh /srv/report
StandardOutput=tty
"""
SCRIPT = """cd /srv
for case in cases/$CASES/*; do
    echo "@@ begin ${case##*/}"; sh -e $case 2>&1 | cat; echo '@@ end'
done
journalctl --no-pager -p warning
sync; stty onlcr </dev/console; echo b >/proc/sysrq-trigger
"""


@dataclass(frozen=True)
class SystemdDisk:
    kernel: Kernel
    initrd: Path
    image: Path

    @classmethod
    def new(cls, root, kernel, boots):
        """For the name of each boot, `boots` has its scripts by name.  They run in any order."""
        folder = root.path.parent
        initrd = generators.generate(root, "initramfs-tools", kernel).rename(folder / "initrd")
        root.write("etc/systemd/system/report.service", REPORT)
        root.write("srv/report", SCRIPT)
        for boot, cases in boots.items():
            for name, script in cases.items():
                root.write(f"srv/cases/{boot}/{name.replace(' ', '_')}", script)
        run("mke2fs", "-q", "-t", "ext4", "-d", root.path, folder / "disk", "1G")
        return cls(kernel, initrd, folder / "disk")

    def boot(self, boot, log_name, *more):
        """Return the output of each script."""
        console = generators.boot_unattended(
            log_name, self.kernel, Qemu(memory=1024), initrd=self.initrd, disks=[self.image, *more],
            append=f"{APPEND} systemd.setenv=CASES={boot}", timeout=1800)
        return {name.replace("_", " "): text
                for name, text in re.findall(r"@@ begin (\S+)\n(.*?)@@ end", console, re.S)}
