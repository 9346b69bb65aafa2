# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Times devices by turns in User-Mode Linux, with the module in bench/reader."""

import os
import re
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from statistics import median

from rig import ROOT, build
from rig.guest import Guest
from rig.kernel import Kernel
from rig.machines import Uml

from .race import MiB

JOB = """
JOB=/sys/module/verity_reader/parameters/job
job() { echo "$@" >$JOB; cat $JOB; }
"""
# For each workload and device, the speed in MB/s.
Speeds = dict[str, dict[str, float]]


def blocks(size: int, depth: int = 1, readers: int = 1, scattered: bool = False,
           verb: str = "read") -> str:
    total = min(max(2048 * size, 16 * MiB), 64 * MiB)
    return f"job {verb} $device {size} {depth} {readers} {scattered:d} {total}"


def new_guest(kernel: Kernel, cpus: int, scratch: Path) -> Guest:
    guest = Guest(kernel, Uml(memory=3072),
                  f"ncpus={cpus} seccomp=on blake3.backend={os.environ.get('BACKEND', '')}")
    reader = shutil.copytree(ROOT / "bench/reader", scratch / "reader", dirs_exist_ok=True)
    guest.add_module(build.kbuild(kernel, reader))
    guest.add_program("dmsetup")
    return guest


def pin(cpus: int, line: str) -> None:
    """Give each CPU of the guest a CPU of the host, once the guest has started them.

    Otherwise the host may run both on one CPU, where each spins on the other's locks.
    They are the guest's oldest threads.
    """
    if line.startswith("@@ booted"):
        guest = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()[-1]
        threads = os.listdir(f"/proc/{guest}/task")[:cpus]
        for thread, cpu in zip(threads, sorted(os.sched_getaffinity(0)), strict=False):
            os.sched_setaffinity(int(thread), {cpu})


def measure(guest: Guest, start: str, workloads: Mapping[str, str], devices: Mapping[str, str],
            rounds: int) -> tuple[str, Speeds]:
    """Run start, and then each workload on each $device.  Return the backend and the medians."""
    cpus = int(re.findall(r"ncpus=(\d+)", guest.append)[0])
    # They take turns, so that a change in the host's load hits all alike.
    results = guest.run({
        "start": f"{JOB}modprobe verity_reader; modprobe -q blake3 || :\n{start}",
        "backend": "cat /sys/module/blake3/parameters/backend",
        **{name: f"""{JOB}
            for round in $(seq {rounds}); do for device in {" ".join(devices.values())}; do
                {workload}
            done; done""" for name, workload in workloads.items()}},
        timeout=3600, watch=partial(pin, cpus))

    results["start"].check()
    speeds: Speeds = {}
    for name in workloads:
        turns = [1000 * int(size) / int(ns)
                 for size, ns in map(str.split, results[name].check().splitlines())]
        speeds[name] = {who: median(turns[n::len(devices)]) for n, who in enumerate(devices)}
    return results["backend"].check().strip(), speeds
