# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Races whole verity and integrity devices in User-Mode Linux."""

import argparse
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from rig import CACHE, RigError, build, kernels
from rig.archive import KEYRING, Archive
from rig.cache import cached
from rig.guest import Guest
from rig.install import require
from rig.patched import images
from rig.shell import run

from . import integrity, race, report, turns
from .race import HOME, KiB, MiB
from .turns import Speeds, blocks

BARE, SHA, TASKLET, STOCK, OURS = (
    "Unverified", "SHA-256", "SHA-256, tasklet", "BLAKE3, verity", "verity-blake3")
# The target, the hash and the options of each device.
TABLES = {SHA: ("verity", "sha256", ""), TASKLET: ("verity", "sha256", "1 try_verify_in_tasklet"),
          STOCK: ("verity", "blake3", ""), OURS: ("verity-blake3", "blake3", "")}
# Another commit's modules stand beside today's, with this word wherever they had "blake3".
OLD = "blakeold"
BASELINES = {"Baseline, verity": ("verity", OLD, ""), "Baseline": (f"verity-{OLD}", OLD, "")}


class Disk(NamedTuple):
    title: str
    prefix: str     # of the names of its four devices
    start: str


DISKS = {
    "ram": Disk("a RAM disk", "/dev/ram", ":"),
    "interrupt": Disk("a disk that interrupts after 20 us", "/dev/nullb",
                      "modprobe null_blk nr_devices=4 gb=1 memory_backed=1 max_sectors=2048 "
                      "irqmode=2 completion_nsec=20000"),
}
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
whole() {
    blockdev --setra $((2 * $1)) $device; echo $device >list; job files /tmp/list
    blockdev --setra 256 $device
}
forget() { case $device in /dev/mapper/*) dmsetup suspend $device; dmsetup resume $device;; esac; }
"""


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


def baseline(commit: str) -> list[Path]:
    """The modules of another commit."""
    source, kernel = race.checkout(commit), kernels.get("uml")

    def make(copy: Path) -> None:
        shutil.copytree(source / "debian", copy / "debian")
        for path in source.rglob("*"):
            name = str(path.relative_to(source))
            if build.SOURCE.fullmatch(path.name) and not name.startswith("build/"):
                twin = copy / name.replace("blake3", OLD)
                twin.parent.mkdir(parents=True, exist_ok=True)
                # The self-test hashes the project's name.
                twin.write_text(re.sub("blake3(?!-kmod)", OLD, path.read_text()))
        build.kbuild(kernel, copy)

    return sorted(cached(HOME / f"{source.name}-modules", make, [kernel.image]).glob("*.ko"))


def volumes(guest: Guest, data: Path, mappings: dict[str, tuple[str, str, str]],
            scratch: Path, prefix: str = "/dev/ram") -> list[str]:
    """Commands that copy the data to device 0 and its trees to devices 1 and 2, and open them.

    Each mapping has a name, and a target, a hash and options.
    """
    size, salt = data.stat().st_size, 32 * "5a"
    disks, tables = [data], {}
    for algorithm, tool in (("sha256", "veritysetup"), ("blake3", images.blake3_verity())):
        (scratch / algorithm).unlink(missing_ok=True)
        run(tool, "format", data, scratch / algorithm, "--no-superblock", f"--hash={algorithm}",
            f"--salt={salt}", f"--root-hash-file={scratch}/root")
        tables[algorithm] = (f"1 {prefix}0 {prefix}{len(disks)} 4096 4096 {size // 4096} 0 "
                             f"{algorithm} {(scratch / 'root').read_text()} {salt}")
        disks.append(scratch / algorithm)
    tables[OLD] = tables["blake3"].replace("blake3", OLD)
    return [*(f"dd if={guest.add_disk(disk)} of={prefix}{n} bs=1M conv=fsync status=none"
              for n, disk in enumerate(disks)),
            *(f"dmsetup create -r {name} --table '0 {size // 512} {target} {tables[algorithm]} "
              f"{options}'" for name, (target, algorithm, options) in mappings.items())]


def new_guest(cpus: int, old: Sequence[Path], scratch: Path) -> Guest:
    kernel = kernels.get("uml")
    guest = turns.new_guest(kernel, cpus, scratch)
    guest.append += f" {OLD}.backend={os.environ.get('BACKEND', '')}"
    guest.add_module("null_blk", build.module(kernel), build.verity_target(kernel))
    for module in old:
        guest.add_file(f"{guest.moddir}/{module.name}", module)
    return guest


def measure(guest: Guest, disk: Disk, workloads: Sequence[str], args: argparse.Namespace,
            scratch: Path) -> tuple[str, Speeds]:
    """The volumes hold a Debian root, and device 3 has a copy to mount unverified."""
    image = debian_root() / "image"
    size = image.stat().st_size
    tables = TABLES | (BASELINES if args.baseline else {})
    devices = {BARE: f"{disk.prefix}3",
               **{who: f"/dev/mapper/v{n}" for n, who in enumerate(tables)}}
    guest.append += f" brd.rd_size={size // KiB}"
    guest.add_file("list", image.with_name("list"))
    start = "\n".join([
        disk.start,
        *volumes(guest, image, {Path(devices[who]).name: tables[who] for who in tables}, scratch,
                 disk.prefix),
        f"dd if={disk.prefix}0 of={disk.prefix}3 bs=1M count={size // MiB + 1} conv=fsync",
        *(f"job read {device} {MiB} 1 1 0 {size + MiB}" for device in devices.values())])
    return turns.measure(guest, start, {name: FUNCTIONS + WORKLOADS[name] for name in workloads},
                         devices, args.rounds)


def show(title: str, speeds: Speeds, chart: Path) -> None:
    ratios = {name: {who: speed / max(row[SHA], row[TASKLET]) for who, speed in row.items()}
              for name, row in speeds.items()}
    print(f"\n{title}\n" + report.table("MB/s", speeds, 0)
          + report.table("Times as fast as the better SHA-256", ratios))

    bars = {name: {**row, SHA: max(row[SHA], row[TASKLET])}
            for name, row in speeds.items() if name in CHARTED}
    if bars:
        report.draw(chart, "MB/s",
                    f'set title "{title}"\n{report.BARS}{report.plot(bars, [SHA, STOCK, OURS])}')


def benchmark(args: argparse.Namespace) -> None:
    chosen = race.chosen([*WORKLOADS, *integrity.WORKLOADS], args)
    reads = [name for name in chosen if name in WORKLOADS]
    if max(args.cpus) > len(os.sched_getaffinity(0)):
        raise RigError("this machine has only one CPU to spare: give --cpus 1")

    require("guest", "tools", "slow/bench")
    code = "with" if "sha_ni" in race.cpu_info()["flags"] else "without"
    print(f"{race.cpu_name()}; the median of {args.rounds} turns; SHA-256 {code} SHA-NI")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        old = baseline(args.baseline) if args.baseline else []
        for disk, cpus in product(args.disks, args.cpus) if reads else ():
            backend, speeds = measure(new_guest(cpus, old, scratch), DISKS[disk], reads, args,
                                      scratch)
            show(f"Linux 7.3 on {('one CPU', 'two CPUs')[cpus - 1]} and {DISKS[disk].title}, "
                 f"backend {backend}", speeds, HOME / f"verity-{disk}-{cpus}.svg")
        if rest := chosen[len(reads):]:
            hashes = {integrity.RIVAL: "hmac(sha256)", "BLAKE3": "blake3",
                      **({"Baseline": OLD} if old else {})}
            integrity.race(new_guest(1, old, scratch),
                           {who: ("integrity", name) for who, name in hashes.items()}, rest,
                           args.rounds)


if __name__ == "__main__":
    parser = race.options(__doc__, rounds=21)
    parser.add_argument("--cpus", type=int, nargs="+", choices=(1, 2), default=[2, 1])
    parser.add_argument("--disks", nargs="+", choices=DISKS, default=list(DISKS))
    race.main(benchmark, parser)
