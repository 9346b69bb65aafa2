# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Times the programs beside b3sum, rhash, hashdeep, veritysetup and bao."""

import argparse
import filecmp
import os
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from rig import BUILD, RigError
from rig.archive import Archive
from rig.bao import bao
from rig.install import require
from rig.shell import run

from . import race, report
from .race import MiB

BIG_SIZE = 1024 * MiB
FILES, FILES_SIZE = 244, 88_000_000
SMALL_FILES, SMALL_SIZE = 20_000, 3072
SUM, VERITY, STREAM = (BUILD / f"bin/blake3{name}" for name in ("sum", "-verity", "-stream"))

Command = Sequence[str | Path]


class Race(NamedTuple):
    """Two commands, which run in a scratch folder that has the file "big"."""

    ours: Command
    rival: Command
    same_lines: bool = False        # they must print the same lines, in any order
    writes: str | None = None       # they must write a copy of this file to "out"
    cached: bool = True
    pick: Callable[[list[float]], float] = median


def fill(name: str, size: int) -> str:
    block = random.Random(size).randbytes(MiB)
    with open(name, "wb") as file:
        file.writelines(block[:size - at] for at in range(0, size, MiB))
    return name


def small_files(top: str, count: int, size: int) -> str:
    """A tree that has 100 files in each folder."""
    rng = random.Random(0)
    for number in range(count):
        folder = Path(top, f"folder{number // 100}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}").write_bytes(rng.randbytes(size))
    return top


def checksum_races() -> dict[str, Race]:
    require("slow/folders")
    b3sum = Archive("trixie").unpack("b3sum") / "usr/bin/b3sum"
    print(run(b3sum, "--version"), run("veritysetup", "--version"), sep="", end="")
    # As in a folder of programs, most files are small, and a few hold most of the bytes.
    rng = random.Random(0)
    weights = [rng.lognormvariate(0, 1.5) for _ in range(FILES)]
    files = [fill(f"file{number}", round(weight / sum(weights) * FILES_SIZE))
             for number, weight in enumerate(weights)]
    tree = small_files("tree", SMALL_FILES, SMALL_SIZE)
    walk: Command = [SUM, "-r", tree]

    def sums(*args: str) -> Race:
        return Race([SUM, *args], [b3sum, *args], same_lines=True)

    def verity(action: str, *options: str) -> Race:
        ours, rival = ([action, "big", f"{stem}.hash", f"--root-hash-file={stem}.root",
                        *(option.format(stem) for option in options)] for stem in ("our", "their"))
        if action == "verify":
            run(VERITY, "format", *ours[1:])
            run("veritysetup", "format", *rival[1:])
        return Race([VERITY, *ours], ["veritysetup", *rival])

    return {
        "blake3sum, 1 GiB": sums("big"),
        "blake3sum, 1 GiB, one thread": sums("--num-threads=1", "big"),
        "blake3sum, 244 files, 88 MB": sums(*files),
        "blake3sum, one small file": sums(min(files, key=os.path.getsize)),
        "blake3sum -r, against find and b3sum": Race(
            walk, ["find", tree, "-type", "f", "-exec", b3sum, "{}", "+"], same_lines=True),
        "blake3sum -r, against rhash": Race(walk, ["rhash", "--sha256", "-r", tree]),
        "blake3sum -r, against hashdeep": Race(walk, ["hashdeep", "-c", "sha256", "-r", tree]),
        "blake3-verity format, 1 GiB": verity("format"),
        "blake3-verity verify, 1 GiB": verity("verify"),
        "blake3-verity format, 64 MiB, FEC": verity("format", "--fec-device={}.fec",
                                                    f"--data-blocks={BIG_SIZE // 16 // 4096}"),
        # This comes last, because it changes the size of the file's pages in the cache.
        "blake3sum, 1 GiB, not cached": sums("big")._replace(cached=False)}


def stream_races() -> dict[str, Race]:
    digest, groups = run(STREAM, "hash", "big").strip(), "--group-size=16384"
    run(STREAM, "encode", "big", "encoded")
    run(STREAM, "encode", groups, "big", "grouped")
    run(STREAM, "encode", groups, "big", "--outboard", "outboard")

    def beside_bao(*args: str, writes: str | None = None) -> Race:
        return Race([STREAM, *args], [bao(), *args], writes=writes, pick=min)

    return {
        "encode, best turn": beside_bao("encode", "big", "out", writes="encoded"),
        "decode to a file, best turn": beside_bao("decode", digest, "encoded", "out", writes="big"),
        "decode, output discarded, best turn": beside_bao("decode", digest, "encoded"),
        "verify in groups, against blake3sum": Race(
            [STREAM, "verify", groups, digest, "big", "--outboard", "outboard"], [SUM, "big"]),
        "decode in groups, against blake3sum": Race(
            [STREAM, "decode", groups, digest, "grouped"], [SUM, "big"])}


def seconds(command: Command, cached: bool = True) -> float:
    Path("out").unlink(missing_ok=True)
    if not cached:
        with open("big", "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise RigError(f"{command[0]} failed:\n{done.stderr}")
    return time.perf_counter() - start


def cost(command: Command) -> dict[str, float]:
    return {"Seconds": seconds(["time", "-o", "peak", "-f", "%M", *command]),
            "Peak MiB": int(Path("peak").read_text()) / 1024}


def compete(name: str, job: Race, rounds: int) -> dict[str, float]:
    """A first run of each command warms the caches and checks the result.  Then they take turns."""
    commands, peaks = (job.ours, job.rival), []
    for command in commands:
        peaks.append(cost(command)["Peak MiB"])
        if job.writes and not filecmp.cmp("out", job.writes, shallow=False):
            raise RigError(f"{name}: {command[0]} wrote a wrong file")
    if job.same_lines and len({frozenset(run(*command).splitlines()) for command in commands}) > 1:
        raise RigError(f"{name}: {job.ours[0]} and {job.rival[0]} disagree")
    times: tuple[list[float], ...] = ([], [])
    for turn in range(rounds):
        for side in (turn % 2, 1 - turn % 2):
            times[side].append(seconds(commands[side], job.cached))
    ours, rival = map(job.pick, times)
    return {"Ours, ms": 1000 * ours, "Rival, ms": 1000 * rival, "Ratio": rival / ours,
            "Our MiB": peaks[0]}


def speeds(args: argparse.Namespace) -> None:
    fill("big", BIG_SIZE)
    races = stream_races() if args.stream else checksum_races()
    if args.baseline:
        programs = race.checkout(args.baseline) / "build/bin"
        races = {re.sub(", against .*", "", name): job._replace(
            rival=[programs / Path(job.ours[0]).name, *job.ours[1:]], same_lines=False)
            for name, job in races.items()}
    os.sync()
    print(report.table(f"{args.rounds} turns on {len(os.sched_getaffinity(0))} CPUs; the median, "
                       "unless the row says otherwise",
                       {name: compete(name, races[name], args.rounds)
                        for name in race.chosen(races, args)}))


def scale() -> None:
    volume, figures = ["sparse", "hash", "--root-hash-file=root"], {}
    for times in (1, 10):
        run("truncate", "-s", str(times * BIG_SIZE), "sparse")
        run(SUM, "sparse")
        figures[f"blake3sum, {times} GiB"] = cost([SUM, "sparse"])
        for action in ("format", "verify"):
            figures[f"blake3-verity {action}, {times} GiB"] = cost([VERITY, action, *volume])
    for count in (5 * SMALL_FILES, 50 * SMALL_FILES):
        tree = small_files(str(count), count, 0)
        Path("list").write_text(run(SUM, "-r", "-C", tree))
        os.sync()
        figures[f"blake3sum -r, {count} files"] = cost([SUM, "-r", "-C", tree])
        figures[f"blake3sum --audit, {count} files"] = cost([SUM, "--audit", "list", "-C", tree])
    print(report.table("Time and memory", figures))


def benchmark(args: argparse.Namespace) -> None:
    # The figures are for two cores, and more would flatter us against veritysetup.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        os.chdir(folder)
        if args.scale:
            scale()
        else:
            speeds(args)


if __name__ == "__main__":
    parser = race.options(__doc__, rounds=5)
    parser.add_argument("--stream", action="store_true", help="time blake3-stream instead")
    parser.add_argument("--scale", action="store_true",
                        help="instead, compare time and memory on ten times the bytes or files")
    race.main(benchmark, parser)
