# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Boots a throwaway guest, which has no network, and runs shell scripts in it."""

import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import BUILD, RigError
from .initramfs import Initramfs
from .install import require
from .kernel import Kernel
from .machines import Machine, Qemu, Uml

# A busy host can stall a guest for minutes, so its watchdogs are off and the time-out is ours.
# QEMU translates a program anew at each address, so norandmaps makes programs start much sooner.
APPEND = "panic=-1 printk.time=0 nosoftlockup rcupdate.rcu_cpu_stall_suppress=1 norandmaps"
TROUBLE = re.compile(r"^(WARNING: |BUG: |Oops|kernel BUG|UBSAN: |Kernel panic|Call [Tt]race:|"
                     r"Internal error|kmemleak: \d+ new)", re.M)
REPORT = re.compile(r"^@@ begin (\d+)\n(.*?)\n@@ status (\d+)\n(.*?)^@@ end$", re.M | re.S)


@dataclass(frozen=True)
class Result:
    status: int | None      # None if the guest died or timed out first
    output: str             # standard output and error
    log: str                # what the kernel logged meanwhile

    def check(self, status: int = 0) -> str:
        """Return the output, provided that the status is right and the kernel is content."""
        if self.status != status or TROUBLE.search(self.log):
            raise AssertionError(f"status {self.status}, wanted {status}\n--- output\n"
                                 f"{self.output}\n--- kernel log\n{self.log}")
        return self.output


def boot(kernel: Kernel, machine: Machine, *, initrd: Path | None = None, append: str = "",
         disks: Sequence[Path] = (), timeout: float = 900,
         watch: Callable[[str], object] | None = None) -> str:
    """Return the console of a guest that ran until it rebooted, halted, died or timed out."""
    require("guest")
    lines = []
    with tempfile.TemporaryDirectory(prefix="guest-") as scratch:
        argv = machine.command(kernel, initrd, f"{APPEND} {append}",
                               [disk.resolve() for disk in disks], Path(scratch))
        # It gets a process group of its own, because UML signals all of that.  A signal to
        # our group then misses it, so it asks for one when we die.
        with subprocess.Popen(["setpriv", "--pdeathsig=KILL", *argv], cwd=scratch,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, preexec_fn=os.setpgrp) as process:
            def stop() -> None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

            timer = threading.Timer(timeout, stop)
            timer.start()
            try:
                for line in process.stdout or ():
                    lines.append(line.decode(errors="replace").replace("\r", ""))
                    if watch:
                        watch(lines[-1])
                    # The emulator would idle until the time-out.
                    if "reboot: System halted" in lines[-1]:
                        break
                if timer.finished.is_set():
                    lines.append(f"\nThe guest was stopped after {timeout} seconds.\n")
            finally:
                timer.cancel()
                stop()
    return "".join(lines)


class Guest(Initramfs):
    """Add files, programs, modules and disks, then call run()."""

    def __init__(self, kernel: Kernel, machine: Machine | None = None, append: str = "") -> None:
        require("guest")
        self.scratch = tempfile.TemporaryDirectory(prefix="initramfs-")
        super().__init__(kernel, Path(self.scratch.name, "root"))
        self.machine = machine or (Uml() if kernel.arch == "um" else Qemu())
        self.append = append
        self.disks: list[Path] = []

    def add_disk(self, image: Path) -> str:
        """Attach an image, which the guest may change, and return its device there."""
        self.disks.append(image)
        letter = chr(ord("a") + len(self.disks) - 1)
        if self.kernel.arch == "um":
            return f"/dev/ubd{letter}"
        self.add_module("virtio_pci", "virtio_blk")
        self.add_file("etc/modules", "virtio_pci\nvirtio_blk\n")
        return f"/dev/vd{letter}"

    def run(self, cases: Mapping[str, str], timeout: float = 900,
            watch: Callable[[str], object] | None = None) -> dict[str, Result]:
        """Boot once, and run each script in turn under "sh -e -o pipefail", as root in /tmp."""
        self.add_file("init", Path(__file__).with_name("init.sh"))
        for number, script in enumerate(cases.values()):
            self.add_file(f"cases/{number:04}", script)
        initrd = Path(self.scratch.name, "initrd")
        self.pack(initrd)
        # Only a dying kernel may write to the console; init collects the rest of its log.
        console = boot(self.kernel, self.machine, initrd=initrd, disks=self.disks, timeout=timeout,
                       append=f"loglevel=1 log_buf_len=1M {self.append}", watch=watch)
        test = Path(os.environ.get("PYTEST_CURRENT_TEST", "guest").partition("::")[0]).stem
        (BUILD / "console").mkdir(parents=True, exist_ok=True)
        (BUILD / f"console/{test}-{self.kernel.name}.log").write_text(console)

        started, _, rest = console.partition("@@ booted\n")
        if not rest or TROUBLE.search(started):
            raise RigError(f"{self.kernel.release} did not boot cleanly:\n{console[-20000:]}")
        reports = {int(number): Result(int(status), output, log)
                   for number, output, status, log in REPORT.findall(rest)}
        lost = Result(None, "The guest ended before this case did.", console[-8000:])
        return {name: reports.get(number, lost) for number, name in enumerate(cases)}
