# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""make bench-verity: sequential reads from RAM under User-Mode Linux, which runs at full speed."""

import os
from pathlib import Path
from statistics import median

from .. import build
from ..guest import Guest
from ..machines import Uml
from ..shell import run
from . import HERE, cli, images, kernel, programs

MEBIBYTES = 128
ROUNDS = 15
# How each is read, then the unverified and the verified thing, and who has the switch.
WORKLOADS = {
    "dm-verity, direct": ("direct", "/dev/ram0", "/dev/mapper/v", "dm_verity"),
    "dm-verity, page cache": ("cached", "/dev/ram0", "/dev/mapper/v", "dm_verity"),
    "fs-verity, page cache": ("cached", "/mnt/plain", "/mnt/verity", "fsverity"),
}
COLUMNS = ("unverified", "unbatched", "batched")


def measure(version: str, scratch: Path) -> tuple[str, dict[str, list[float]]]:
    """Return the backend, and for each workload the median MB/s of each column."""
    data, tree = scratch / "data", scratch / "tree"
    data.write_bytes(os.urandom(MEBIBYTES << 20))
    tool, volume = images.blake3_verity(), (data, tree, f"--root-hash-file={scratch}/root")
    run(tool, "format", *volume)
    table = run(tool, "table", *volume, "--data-as=/dev/ram0", "--hash-as=/dev/ram1").strip()
    (scratch / "empty").mkdir()

    guest = Guest(kernel(version, uml=True), Uml(memory=1024), f"brd.rd_size={3 * MEBIBYTES << 10}")
    guest.add_program("dmsetup", programs.fsverity(), build.program(HERE / "probe.c"))
    disks = (data, tree, images.ext4(scratch / "ext4", 3 * MEBIBYTES, scratch / "empty"))
    cases = {"start": "".join(
        f"dd if={guest.add_disk(disk)} of=/dev/ram{n} bs=1M conv=fsync status=none\n"
        for n, disk in enumerate(disks)) + f"""
        dmsetup create v --readonly --table '{table}'
        mount -t ext4 /dev/ram2 /mnt
        dd if=/dev/ram0 of=/mnt/plain bs=1M count={MEBIBYTES} status=none
        dd if=/dev/ram0 of=/mnt/verity bs=1M count={MEBIBYTES} status=none
        fsverity enable --hash-alg=blake3 /mnt/verity
        sync; echo 3 >/proc/sys/vm/drop_caches
        cat /sys/module/blake3/parameters/backend"""}
    for name, (how, plain, verified, module) in WORKLOADS.items():
        # The columns take turns, so that a change in the host's load hits all alike.
        cases[name] = f"""
            speed() {{
                echo $2 >/sys/module/{module}/parameters/blake3_batch
                echo time 0 {MEBIBYTES << 11} | probe $1 /dev/null /dev/ram1 {how}
            }}
            for round in $(seq {ROUNDS}); do
                speed {plain} Y; speed {verified} N; speed {verified} Y
            done"""
    results = guest.run(cases)
    backend = results["start"].check().strip()
    speeds = {name: list(map(float, results[name].check().split())) for name in WORKLOADS}
    return backend, {name: [median(found[n::len(COLUMNS)]) for n in range(len(COLUMNS))]
                     for name, found in speeds.items()}


def report(version: str, scratch: Path) -> None:
    backend, speeds = measure(version, scratch)
    print(f"Linux {version}, backend {backend}: MB/s, median of {ROUNDS} reads of {MEBIBYTES} MiB")
    print(f"{'':22}", *(f"{column:>10}" for column in (*COLUMNS, "gain")))
    for name, row in speeds.items():
        print(f"{name:22}", *(f"{speed:10.0f}" for speed in row), f"{row[2] / row[1]:10.2f}")


if __name__ == "__main__":
    cli.main(report)
