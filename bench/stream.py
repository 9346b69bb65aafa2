# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Races blake3-stream against bao on a cached GiB."""

import filecmp
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rig import BUILD, RigError
from rig.bao import VERSION, bao
from rig.shell import run

MIB, RUNS = 1024, 3
OURS = BUILD / "bin/blake3-stream"


def measure(argv: list[str | Path], output: Path, report: Path) -> tuple[float, int]:
    """Seconds and peak KiB, with a new output file and none of the last run's writing pending."""
    output.unlink(missing_ok=True)
    start = time.perf_counter()
    subprocess.run(["time", "-f%M", "-o", report, *argv], stdout=subprocess.DEVNULL,
                   stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - start, int(report.read_text())


def race(folder: Path) -> None:
    file, encoded, out = folder / "file", folder / "encoded", folder / "out"
    with open(file, "wb") as stream:
        stream.writelines(os.urandom(2**20) for _ in range(MIB))
    run(OURS, "encode", file, encoded)
    digest = run(OURS, "hash", file).strip()
    cases: list[tuple[str, list[str | Path], Path | None]] = [
        ("encode, file to file", ["encode", file, out], encoded),
        ("decode, file to file", ["decode", digest, encoded, out], file),
        ("decode, output discarded", ["decode", digest, encoded], None),
    ]
    programs = (OURS, bao())
    run("sync", file, encoded)

    print(f"Verified streaming of a cached GiB, best of {RUNS}, "
          f"{len(os.sched_getaffinity(0))} CPUs")
    print(f"{'':26}{'blake3-stream':>14}{'bao ' + VERSION:>12}{'speed-up':>10}{'our memory':>12}")
    for name, args, expected in cases:
        results: dict[Path, list[tuple[float, int]]] = {program: [] for program in programs}
        for turn in range(RUNS):
            for program in programs:
                results[program].append(measure([program, *args], out, folder / "report"))
                if expected and not turn and not filecmp.cmp(out, expected, shallow=False):
                    raise RigError(f"{program} gave the wrong output for {name}")
        ours, theirs = (min(results[program])[0] for program in programs)
        memory = max(kib for _, kib in results[OURS]) / 1024
        print(f"{name:26}{ours:12.2f} s{theirs:10.2f} s{theirs / ours:9.1f}x{memory:8.1f} MiB",
              flush=True)


def race_groups(folder: Path) -> None:
    """The same file, in groups of 16 KiB."""
    file, tree, encoded = folder / "file", folder / "tree", folder / "encoded"
    groups, digest = "--group-size=16384", run(OURS, "hash", file).strip()
    run(OURS, "encode", groups, file, "--outboard", tree)
    run(OURS, "encode", groups, file, encoded)
    cases: dict[str, list[str | Path]] = {
        "blake3sum": [BUILD / "bin/blake3sum", file],
        "verify": [OURS, "verify", groups, digest, file, "--outboard", tree],
        "decode, output discarded": [OURS, "decode", groups, digest, encoded]}
    turns = [[measure(argv, folder / "out", folder / "report")[0] for argv in cases.values()]
             for _ in range(3 * RUNS)]
    medians = [statistics.median(column) for column in zip(*turns, strict=True)]
    print(f"\nWith groups of 16 KiB, medians of {3 * RUNS}")
    for name, seconds in zip(cases, medians, strict=True):
        print(f"{name:26}{seconds:12.2f} s{seconds / medians[0]:7.2f} times blake3sum's time")


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory(prefix="bench-stream-", dir=BUILD) as scratch:
            race(Path(scratch))
            race_groups(Path(scratch))
    except RigError as error:
        sys.exit(str(error))
