# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A machine with Secure Boot on: Microsoft's keys, then Debian's shim, GRUB and kernel."""

import shutil
import subprocess
import threading
import time
from pathlib import Path

from rig.archive import Archive
from rig.machines import x86_cpu

DOWN, ENTER = "\x1b[B", "\r"


class SecureBoot:
    def __init__(self, folder):
        self.variables = shutil.copy("/usr/share/OVMF/OVMF_VARS_4M.ms.fd", folder)
        self.esp = folder / "esp"
        signed = Archive("bookworm").unpack("shim-signed", "shim-helpers-amd64-signed",
                                            "grub-efi-amd64-signed")
        (self.esp / "EFI/BOOT").mkdir(parents=True)
        (self.esp / "EFI/debian").mkdir()
        for name, source in (("BOOTX64", "shimx64"), ("mmx64", "mmx64"), ("grubx64", "grubx64")):
            shutil.copy(next(signed.rglob(f"{source}.efi.signed")),
                        self.esp / f"EFI/BOOT/{name}.efi")

    def firmware(self, disks=()):
        drives = ["if=pflash,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.ms.fd",
                  f"if=pflash,file={self.variables}",
                  *(f"if=virtio,cache=unsafe,file={disk}" for disk in disks),
                  f"if=virtio,readonly=on,file=fat:{self.esp}"]
        return ["qemu-system-x86_64", "-accel", "tcg", "-M", "q35,smm=on", "-cpu", x86_cpu(),
                "-m", "512", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
                "-serial", "stdio", "-global", "driver=cfi.pflash01,property=secure,value=on",
                *(word for drive in drives for word in ("-drive", f"{drive},format=raw"))]

    def command(self, kernel, initrd, append, disks, scratch):
        shutil.copy(kernel.image, self.esp / "linux")
        shutil.copy(initrd, self.esp / "initrd")
        Path(self.esp, "EFI/debian/grub.cfg").write_text(
            f"linux /linux console=ttyS0 no_timer_check {append}\ninitrd /initrd\nboot\n")
        return self.firmware(disks)

    def enrol(self, password):
        """Answer shim's key manager, as the owner does at the boot after mokutil --import."""
        dialogue = (("Press any key", ENTER), ("Enroll MOK", DOWN + ENTER),
                    ("View key 0", DOWN + ENTER), ("Enroll the key", DOWN + ENTER),
                    ("Password", password + ENTER), ("Reboot", ENTER))
        with subprocess.Popen(self.firmware(), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              bufsize=0) as qemu:
            timer = threading.Timer(900, qemu.kill)
            timer.start()
            for prompt, keys in dialogue:
                screen = b""
                while prompt.encode() not in screen:
                    more = qemu.stdout.read(4096)
                    assert more, f"no {prompt!r} in {screen!r}"
                    screen += more
                time.sleep(1)
                qemu.stdin.write(keys.encode())
            qemu.stdout.read()
            timer.cancel()
