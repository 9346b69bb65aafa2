# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Races whole verity devices over a RAM disk, in User-Mode Linux with two CPUs and with one."""

import argparse
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from rig import CACHE, RigError, build, kernels
from rig.archive import KEYRING, Archive
from rig.cache import cached
from rig.guest import Guest
from rig.install import require
from rig.kernel import Kernel
from rig.machines import Uml
from rig.patched import images
from rig.shell import run

from . import race, report
from .race import HOME, KiB, MiB

BARE, SHA, TASKLET, STOCK, OURS, BASELINE = (
    "Unverified", "SHA-256", "SHA-256, tasklet", "BLAKE3, verity", "verity-blake3", "Baseline")
# The target, the hash and the options of each device.
TABLES = {SHA: ("verity", "sha256", ""), TASKLET: ("verity", "sha256", "1 try_verify_in_tasklet"),
          STOCK: ("verity", "blake3", ""), OURS: ("verity-blake3", "blake3", ""),
          BASELINE: ("verity-baseline", "blake3", "")}


def blocks(size: int, depth: int = 1, readers: int = 1, scattered: bool = False) -> str:
    total = min(max(2048 * size, 16 * MiB), 64 * MiB)
    return f"job blocks $device {size} {depth} {readers} {scattered:d} {total}"


# The hash blocks stay in the cache, except in the last three.
WORKLOADS = {
    "4 KiB, random": blocks(4 * KiB, scattered=True),
    **{f"{size} KiB": blocks(size * KiB) for size in (4, 16, 32, 64, 128, 256, 512)},
    **{f"{size} MiB": blocks(size * MiB) for size in (1, 8)},
    "8 x 128 KiB in flight": blocks(128 * KiB, depth=8),
    "8 x 1 MiB in flight": blocks(MiB, depth=8),
    "Two readers, 128 KiB": blocks(128 * KiB, readers=2),
    "Two readers, 1 MiB": blocks(MiB, readers=2),
    "Two readers, 8 MiB": blocks(8 * MiB, readers=2),
    "cat": "forget; whole 128",
    "cat, 4 MiB of readahead": "forget; whole 4096",
    "Every file of a root": "forget; mount -rt erofs $device /mnt; job files /list; umount /mnt",
}
CHARTED = ("4 KiB, random", "16 KiB", "128 KiB", "1 MiB", "8 x 1 MiB in flight",
           "Every file of a root")
FUNCTIONS = """
JOB=/sys/module/verity_reader/parameters/job
job() { echo "$@" >$JOB; cat $JOB; }
whole() {
    blockdev --setra $((2 * $1)) $device; echo $device >list; job files /tmp/list
    blockdev --setra 256 $device
}
forget() { [ $device = /dev/ram3 ] || { dmsetup suspend $device; dmsetup resume $device; }; }
"""


class Turn(NamedTuple):
    size: int
    elapsed_ns: int
    busy_ns: int


# For each workload, the turns of each device.
Turns = dict[str, dict[str, list[Turn]]]


def debian_root() -> Path:
    """A folder with a minimal Debian as an erofs image, and the list of its files."""
    def make(path: Path) -> None:
        dates = run("apt-config", "dump", "Acquire::Check-Valid-Until").splitlines()
        with tempfile.TemporaryDirectory(dir=path) as root:
            run("mmdebstrap", "--variant=apt", f"--keyring={KEYRING}",
                *(f"--aptopt={line}" for line in dates), "bookworm", path / "root.tar",
                *Archive("bookworm").sources("deb").splitlines())
            run("tar", "-C", root, "--exclude=./dev/*", "-xf", path / "root.tar")
            (path / "root.tar").unlink()
            run("mkfs.erofs", "-x-1", path / "image", root)
            names = run("find", root, "-type", "f", "-printf", "/mnt/%P\n").splitlines()
        (path / "list").write_text("\n".join(sorted(names)))

    return cached(CACHE / "bench-root", make)


def baseline(kernel: Kernel, commit: str, folder: Path) -> Path:
    """The target of another commit, renamed to stand beside today's, with today's hash code."""
    for part in ("dm", "compat", "include"):
        shutil.copytree(race.checkout(commit) / part, folder / part)
    target = folder / "dm/target.c"
    target.write_text(re.sub(r'(\.name\s*= "verity)-blake3', r"\1-baseline", target.read_text()))
    objects = " ".join(f"dm/{source.stem}.o" for source in folder.glob("dm/*.c"))
    (folder / "Kbuild").write_text(
        f"obj-m := dm-verity-baseline.o\ndm-verity-baseline-y := {objects}\n"
        f"ccflags-y := -I{folder} -I{folder}/compat/kernel -I{folder}/include\n")
    return build.kbuild(kernel, folder,
                        f"KBUILD_EXTRA_SYMBOLS={build.module(kernel).parent}/Module.symvers")


def volumes(guest: Guest, data: Path, mappings: dict[str, tuple[str, str, str]],
            scratch: Path) -> list[str]:
    """Commands that copy the data to /dev/ram0 and its trees to ram1 and ram2, and open them.

    Each mapping has a name, and a target, a hash and options.
    """
    size, salt = data.stat().st_size, 32 * "5a"
    disks, tables = [data], {}
    for algorithm, tool in (("sha256", "veritysetup"), ("blake3", images.blake3_verity())):
        (scratch / algorithm).unlink(missing_ok=True)
        run(tool, "format", data, scratch / algorithm, "--no-superblock", f"--hash={algorithm}",
            f"--salt={salt}", f"--root-hash-file={scratch}/root")
        tables[algorithm] = (f"1 /dev/ram0 /dev/ram{len(disks)} 4096 4096 {size // 4096} 0 "
                             f"{algorithm} {(scratch / 'root').read_text()} {salt}")
        disks.append(scratch / algorithm)
    return [*(f"dd if={guest.add_disk(disk)} of=/dev/ram{n} bs=1M conv=fsync status=none"
              for n, disk in enumerate(disks)),
            *(f"dmsetup create -r {name} --table '0 {size // 512} {target} {tables[algorithm]} "
              f"{options}'" for name, (target, algorithm, options) in mappings.items())]


def set_up(guest: Guest, devices: dict[str, str], scratch: Path) -> str:
    """The volumes hold a Debian root, and /dev/ram3 has a copy to mount unverified."""
    image = debian_root() / "image"
    size = image.stat().st_size
    mappings = {Path(devices[who]).name: TABLES[who] for who in TABLES if who in devices}
    guest.append += f" brd.rd_size={size // KiB}"
    guest.add_file("list", image.with_name("list"))
    return "\n".join([
        "modprobe verity_reader; modprobe blake3; cat /sys/module/blake3/parameters/backend",
        *volumes(guest, image, mappings, scratch),
        "dd if=/dev/ram0 of=/dev/ram3 bs=1M conv=fsync status=none",
        f"{FUNCTIONS}for device in {' '.join(devices.values())}; do "
        f"job blocks $device {MiB} 1 1 0 {size + MiB} >/dev/null; done"])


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


def measure(cpus: int, rounds: int, workloads: Sequence[str], more: Sequence[Path],
            scratch: Path) -> tuple[str, Turns]:
    kernel = kernels.get("uml")
    guest = Guest(kernel, Uml(memory=1536),
                  f"ncpus={cpus} seccomp=on blake3.backend={os.environ.get('BACKEND', '')}")
    guest.add_module(build.module(kernel), build.verity_target(kernel),
                     build.module(kernel, "bench/reader"), *more)
    guest.add_program("dmsetup")
    devices = {BARE: "/dev/ram3", **{who: f"/dev/mapper/v{n}" for n, who in enumerate(TABLES)
                                     if more or who != BASELINE}}
    # They take turns, so that a change in the host's load hits all alike.
    results = guest.run({"start": set_up(guest, devices, scratch), **{name: f"""{FUNCTIONS}
        for round in $(seq {rounds}); do for device in {" ".join(devices.values())}; do
            {WORKLOADS[name]}
        done; done""" for name in workloads}}, timeout=3600, watch=partial(pin, cpus))

    backend = results["start"].check().strip()
    turns: Turns = {}
    for name in workloads:
        all_turns = [Turn(*map(int, line.split())) for line in results[name].check().splitlines()]
        turns[name] = {who: all_turns[n::len(devices)] for n, who in enumerate(devices)}
    return backend, turns


def medians(turns: Turns, figure: Callable[[Turn], float]) -> dict[str, dict[str, float]]:
    return {name: {who: median(map(figure, own)) for who, own in row.items()}
            for name, row in turns.items()}


def show(title: str, turns: Turns, chart: Path) -> None:
    speeds = medians(turns, lambda turn: 1000 * turn.size / turn.elapsed_ns)
    ratios = {name: {who: speed / max(row[SHA], row[TASKLET]) for who, speed in row.items()}
              for name, row in speeds.items()}
    busy = medians(turns, lambda turn: 1000 * turn.busy_ns / turn.size)
    print(f"\n{title}\n" + report.table("MB/s", speeds, 0)
          + report.table("Times as fast as the better SHA-256", ratios)
          + report.table("Milliseconds of CPU time for a GB", busy, 0))

    bars = {name: {**row, SHA: max(row[SHA], row[TASKLET])}
            for name, row in speeds.items() if name in CHARTED}
    if bars:
        report.draw(chart, "MB/s",
                    f'set title "{title}"\n{report.BARS}{report.plot(bars, [SHA, STOCK, OURS])}')


def benchmark(args: argparse.Namespace) -> None:
    workloads = race.chosen(WORKLOADS, args)
    if max(args.cpus) > len(os.sched_getaffinity(0)):
        raise RigError("this machine has only one CPU to spare: give --cpus 1")

    require("guest", "tools", "slow/bench")
    code = "with" if "sha_ni" in race.cpu_info()["flags"] else "without"
    print(f"{race.cpu_name()}; the median of {args.rounds} turns")
    with tempfile.TemporaryDirectory() as scratch:
        more = ([baseline(kernels.get("uml"), args.baseline, Path(scratch, "baseline"))]
                if args.baseline else [])
        for cpus in args.cpus:
            backend, turns = measure(cpus, args.rounds, workloads, more, Path(scratch))
            show(f"Linux 7.3 on {('one CPU', 'two CPUs')[cpus - 1]}, backend {backend}, "
                 f"SHA-256 {code} SHA-NI", turns, HOME / f"verity-{cpus}.svg")


if __name__ == "__main__":
    parser = race.options(__doc__, rounds=21)
    parser.add_argument("--cpus", type=int, nargs="+", choices=(1, 2), default=[2, 1])
    race.main(benchmark, parser)
