# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Races dm-verity, fs-verity and dm-integrity with our patches, in User-Mode Linux on one CPU."""

import os
from pathlib import Path

from rig import build, patched
from rig.guest import Guest
from rig.machines import Uml
from rig.patched import cli, images, programs, stock

from . import integrity, report, turns
from .race import cpu_info, cpu_name
from .verity import volumes

MEBIBYTES = 128
# Three files to read, a larger one to enable, and room for the trees and for ext4 itself.
EXT4_MEBIBYTES = 12 * MEBIBYTES + 32
BLOCK = 4096
ROUNDS = 15
BARE, RIVAL = "unverified", "SHA-256"
MAPPINGS = {"sha256": ("verity-stock", "sha256", ""), "stock": ("verity-stock", "blake3", ""),
            "target": ("verity-blake3", "blake3", ""), "patched": ("verity", "blake3", "")}
DEVICES = {BARE: "/dev/ram0", RIVAL: "/dev/mapper/sha256", "BLAKE3": "/dev/mapper/stock",
           "verity-blake3": "/dev/mapper/target", "BLAKE3, patched": "/dev/mapper/patched"}
FILES = {BARE: "/mnt/plain", RIVAL: "/mnt/sha256", "BLAKE3, patched": "/mnt/blake3"}
# The probe's command, how it opens what it reads, and the contestants.
WORKLOADS = {"Direct, 1 MiB": ("time", "direct", DEVICES),
             "Page cache": ("time", "cached", DEVICES),
             "Random, 4 KiB": ("seek", "direct", DEVICES),
             "fs-verity": ("time", "cached", FILES)}
# fs-verity's numbers for the hashes.
ENABLING = {RIVAL: 1, "BLAKE3, patched": 179}
INTEGRITY = {integrity.RIVAL: ("integrity-stock", "hmac(sha256)"),
             "BLAKE3": ("integrity-stock", "blake3"), "BLAKE3, patched": ("integrity", "blake3")}

# For each workload and contestant, the nanoseconds for a block.
Times = dict[str, dict[str, float]]


def set_up(guest: Guest, scratch: Path) -> str:
    """The volumes hold random data, and /dev/ram3 has a file system for fs-verity."""
    data = scratch / "data"
    data.write_bytes(os.urandom(MEBIBYTES << 20))
    (scratch / "empty").mkdir()
    ext4 = images.ext4(scratch / "ext4", EXT4_MEBIBYTES, scratch / "empty")
    return "\n".join([
        *volumes(guest, data, MAPPINGS, scratch),
        f"dd if={guest.add_disk(ext4)} of=/dev/ram3 bs=1M conv=fsync status=none",
        "mount -t ext4 /dev/ram3 /mnt",
        *(f"dd if=/dev/ram0 of={file} bs=1M count={MEBIBYTES} status=none"
          for file in FILES.values()),
        *(f"enable {FILES[who]} {number} {BLOCK} ''" for who, number in ENABLING.items()),
        "sync; echo 3 >/proc/sys/vm/drop_caches"])


def measure(version: str, scratch: Path) -> tuple[str, Times]:
    kernel = patched.kernel(version, uml=True)
    guest = Guest(kernel, Uml(memory=4096), f"brd.rd_size={EXT4_MEBIBYTES << 10} "
                  f"blake3.backend={os.environ.get('BACKEND', '')}")
    guest.add_module("dm-verity-blake3", stock.target(kernel, version, "verity", scratch))
    guest.add_program("dmsetup", programs.enable(), build.probe())
    cases = {"start": set_up(guest, scratch),
             "backend": "cat /sys/module/blake3/parameters/backend"}
    for name, (command, how, contestants) in WORKLOADS.items():
        # They take turns, so that a change in the host's load hits all alike.
        cases[name] = f"""
            for round in $(seq {ROUNDS}); do for path in {" ".join(contestants.values())}; do
                echo {command} 0 {MEBIBYTES << 11} | probe $path /dev/null /dev/ram1 {how}
            done; done"""
    # fs-verity cannot be disabled, so each turn has a new file, which is cached and clean.
    cases["enable"] = f"""
        for round in $(seq {ROUNDS}); do for number in {" ".join(map(str, ENABLING.values()))}; do
            dd if=/dev/zero of=/mnt/new bs=1M count={8 * MEBIBYTES} conv=fsync status=none
            enable /mnt/new $number {BLOCK} ''; rm /mnt/new
        done; done"""
    results = guest.run(cases, timeout=3600)
    results["start"].check()

    times: Times = {}
    for name, (_, _, contestants) in WORKLOADS.items():
        each = list(map(float, results[name].check().split()))
        times[name] = {who: min(each[n::len(contestants)]) for n, who in enumerate(contestants)}
    each = [float(ns) / (8 * MEBIBYTES << 8) for ns in results["enable"].check().split()[1::2]]
    times["Enabling fs-verity"] = {who: min(each[n::2]) for n, who in enumerate(ENABLING)}
    return results["backend"].check().strip(), times


def race(version: str, scratch: Path) -> None:
    backend, times = measure(version, scratch)
    code = "with SHA-NI" if "sha_ni" in cpu_info()["flags"] else "without SHA-NI"
    title = f"Linux {version}, backend {backend}, SHA-256 {'in C' if version == '6.12' else code}"
    print(f"{cpu_name()}\n{title}; the best of {ROUNDS} turns")

    speeds = {name: {who: BLOCK * 1000 / ns for who, ns in row.items()}
              for name, row in times.items()}
    ratios = {name: {who: speed / row[RIVAL] for who, speed in row.items()}
              for name, row in speeds.items()}
    print(report.table("MB/s", speeds, 0) + report.table("Times as fast as SHA-256", ratios))

    # Only the series for Linux 7.3 has a patch for dm-integrity.
    if version != "6.12":
        guest = turns.new_guest(patched.kernel(version, uml=True), 1, scratch)
        guest.add_module("dm-integrity", stock.target(guest.kernel, version, "integrity", scratch))
        integrity.race(guest, INTEGRITY, list(integrity.WORKLOADS), ROUNDS)


if __name__ == "__main__":
    cli.main(race)
