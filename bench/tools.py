# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Times blake3sum and blake3-verity beside b3sum, rhash, hashdeep and veritysetup."""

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
from rig.install import require
from rig.shell import run, which

MiB, GiB = 1 << 20, 1 << 30
FILES, FILES_SIZE = 244, 88_000_000
SMALL_FILES, SMALL_SIZE = 20_000, 3072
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


def small_files(top: Path, count: int, size: int) -> Path:
    """A tree that has 100 files in each folder."""
    rng = random.Random(0)
    for number in range(count):
        folder = top / f"folder{number // 100}"
        if number % 100 == 0:
            folder.mkdir(parents=True)
        (folder / f"file{number}").write_bytes(rng.randbytes(size))
    os.sync()
    return top


def timed(command: Command, uncached: Path | None = None) -> tuple[float, list[bytes]]:
    """Return the seconds and the sorted lines of output."""
    if uncached:
        with uncached.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - start, sorted(output.splitlines())


def race(work: str, ours: Command, peer: Command, rounds: int, same_output: bool = False,
         uncached: Path | None = None) -> None:
    """The two take turns.  The first round only warms the caches."""
    results = [(timed(ours, uncached), timed(peer, uncached)) for _ in range(rounds + 1)][1:]
    if same_output and any(mine[1] != theirs[1] for mine, theirs in results):
        raise RigError(f"{work}: {ours[0]} and {peer[0]} disagree")
    mine, theirs = (statistics.median(result[side][0] for result in results) for side in (0, 1))
    print(f"{work:<36}{mine * 1e3:>9.1f}{theirs * 1e3:>9.1f}{theirs / mine:>7.2f}  "
          f"{Path(peer[0]).name}", flush=True)


def speeds(folder: Path, rounds: int) -> None:
    require("slow/folders")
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

    tree = small_files(folder / "tree", SMALL_FILES, SMALL_SIZE)
    walkers: list[Command] = [["find", tree, "-type", "f", "-exec", b3sum, "{}", "+"],
                              ["rhash", "--sha256", "-r", tree],
                              ["hashdeep", "-c", "sha256", "-r", tree]]
    for walker in walkers:
        race(f"blake3sum: {SMALL_FILES} files of {SMALL_SIZE >> 10} KiB", [SUM, "-r", tree], walker,
             rounds, same_output=b3sum in walker)

    def verity(work: str, action: str, rounds: int, *options: str) -> None:
        def command(program: Path, stem: Path) -> Command:
            return [program, action, big, f"{stem}.hash", f"--root-hash-file={stem}.root",
                    *(option.format(stem) for option in options)]

        race(f"blake3-verity {action}: {work}", command(VERITY, folder / "ours"),
             command(stock, folder / "peer"), rounds)

    verity("1 GiB", "format", rounds)
    verity("1 GiB", "verify", rounds)
    verity("64 MiB, FEC", "format", rounds, "--fec-device={}.fec", "--data-blocks=16384")
    # This comes last, because it changes the size of the file's pages in the cache.
    race("blake3sum: 1 GiB, not cached", [SUM, big], [b3sum, big], rounds, same_output=True,
         uncached=big)


def cost(work: str, amount: str, command: Command, folder: Path) -> None:
    seconds, _ = timed(["time", "-o", folder / "peak", "-f", "%M", *command])
    peak = int((folder / "peak").read_text()) / 1024
    print(f"{work:<24}{amount:>16}{seconds:>9.2f}{peak:>10.1f}", flush=True)


def scale(folder: Path) -> None:
    volume: Command = [folder / "sparse", folder / "hash", f"--root-hash-file={folder}/root"]
    commands: dict[str, Command] = {"blake3sum": [SUM, volume[0]],
                                    "blake3-verity format": [VERITY, "format", *volume],
                                    "blake3-verity verify": [VERITY, "verify", *volume]}
    print(f"{'Work':<24}{'Input':>16}{'Seconds':>9}{'Peak MiB':>10}")
    for gib in (1, 10):
        run("truncate", "-s", f"{gib}G", volume[0])
        timed(commands["blake3sum"])
        for work, command in commands.items():
            cost(work, f"{gib} GiB", command, folder)
    for count in (100_000, 1_000_000):
        tree, listing = small_files(folder / str(count), count, 0), folder / "list"
        listing.write_text(run(SUM, "-r", "-C", tree))
        cost("blake3sum -r", f"{count} files", [SUM, "-r", "-C", tree], folder)
        cost("blake3sum --audit", f"{count} files", [SUM, "--audit", listing, "-C", tree], folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", action="store_true",
                        help="instead, compare time and memory on ten times the bytes or files")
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
