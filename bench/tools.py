# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Times blake3sum and blake3-verity beside b3sum and veritysetup, on cached files."""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from rig import BUILD, RigError
from rig.archive import Archive
from rig.shell import run, which

MiB, GiB = 1 << 20, 1 << 30
FILES, FILES_SIZE = 244, 88_000_000
SUM, VERITY = BUILD / "bin/blake3sum", BUILD / "bin/blake3-verity"

Command = Sequence[str | Path]


def fill(path: Path, size: int) -> Path:
    block = random.Random(size).randbytes(MiB)
    with path.open("wb") as file:
        for at in range(0, size, MiB):
            file.write(block[:size - at])
        file.flush()
        os.fsync(file.fileno())
    return path


def many_files(folder: Path) -> list[Path]:
    """Sizes as in a folder of programs: most are small, and a few hold most of the bytes."""
    rng = random.Random(0)
    weights = [rng.lognormvariate(0, 1.5) for _ in range(FILES)]
    return [fill(folder / f"file{number}", round(weight / sum(weights) * FILES_SIZE))
            for number, weight in enumerate(weights)]


def timed(command: Command) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - start, output


def race(work: str, ours: Command, peer: Command, rounds: int, same_output: bool = False) -> None:
    """The two take turns.  The first round only warms the caches."""
    results = [(timed(ours), timed(peer)) for _ in range(rounds + 1)][1:]
    if same_output and any(mine[1] != theirs[1] for mine, theirs in results):
        raise RigError(f"{work}: {ours[0]} and {peer[0]} disagree")
    mine, theirs = (statistics.median(result[side][0] for result in results) for side in (0, 1))
    print(f"{work:<36}{mine * 1e3:>9.1f}{theirs * 1e3:>9.1f}{theirs / mine:>7.2f}  "
          f"{Path(peer[0]).name}", flush=True)


def speeds(folder: Path, rounds: int) -> None:
    b3sum = Archive("trixie").unpack("b3sum") / "usr/bin/b3sum"
    stock = which("veritysetup")
    big, files = fill(folder / "big", GiB), many_files(folder)

    peers = " and ".join(" ".join(run(peer, "--version").split()[:2]) for peer in (b3sum, stock))
    print(f"{peers} with SHA-256; {len(os.sched_getaffinity(0))} CPUs; "
          f"medians of {rounds} rounds\n")
    print(f"{'Work':<36}{'Ours, ms':>9}{'Peer, ms':>9}{'Ratio':>7}  Peer")
    sums: dict[str, Command] = {"1 GiB": [big], "1 GiB, one thread": ["--num-threads=1", big],
                                f"{FILES} files, {FILES_SIZE // 10**6} MB": files,
                                "one small file": [min(files, key=os.path.getsize)]}
    for work, args in sums.items():
        race(f"blake3sum: {work}", [SUM, *args], [b3sum, *args], rounds, same_output=True)

    def verity(work: str, action: str, rounds: int, *options: str) -> None:
        def command(program: Path, stem: Path) -> Command:
            return [program, action, big, f"{stem}.hash", f"--root-hash-file={stem}.root",
                    *(option.format(stem) for option in options)]

        race(f"blake3-verity {action}: {work}", command(VERITY, folder / "ours"),
             command(stock, folder / "peer"), rounds)

    verity("1 GiB", "format", rounds)
    verity("1 GiB", "verify", rounds)
    verity("64 MiB, FEC", "format", rounds, "--fec-device={}.fec", "--data-blocks=16384")


def scale(folder: Path) -> None:
    volume: Command = [folder / "sparse", folder / "hash", f"--root-hash-file={folder}/root"]
    commands: dict[str, Command] = {"blake3sum": [SUM, volume[0]],
                                    "blake3-verity format": [VERITY, "format", *volume],
                                    "blake3-verity verify": [VERITY, "verify", *volume]}
    print(f"{'Work':<24}{'GiB':>4}{'Seconds':>9}{'Peak MiB':>10}")
    for gib in (1, 10):
        run("truncate", "-s", f"{gib}G", volume[0])
        timed(commands["blake3sum"])
        for work, command in commands.items():
            seconds, _ = timed(["time", "-o", folder / "peak", "-f", "%M", *command])
            peak = int((folder / "peak").read_text()) / 1024
            print(f"{work:<24}{gib:>4}{seconds:>9.2f}{peak:>10.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", action="store_true",
                        help="instead, compare time and memory on sparse files of 1 and 10 GiB")
    args = parser.parse_args()
    # The targets are for two cores, and more would flatter us against veritysetup.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        if args.scale:
            scale(Path(folder))
        else:
            speeds(Path(folder), args.rounds)


if __name__ == "__main__":
    main()
