# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Times libkblake3 beside its peers on this CPU."""

import argparse
import sys

from rig import RigError
from rig.shell import say

from . import report
from .race import HOME, Race, Times, Track, cpu_name, upstream_source

KIB, MIB = 1 << 10, 1 << 20
PEERS = ("upstream", "sha256", "sha256-2x", "sha512", "blake2b")
SWEEP = sorted([*(64 << shift for shift in range(19)), 100, 1000, 1500, 10000, 100000,
                *(n * KIB for n in (3, 5, 7, 12, 24, 48))])
UNCACHED = 512 * MIB


def benchmark(rounds: int) -> None:
    track = Track()
    best = track.backends[0]
    sweep = [Race("hash", size, best) for size in SWEEP]
    verity = [Race("salted", 4 * KIB, best), Race("batch", 4 * KIB, best)]
    main = [*sweep, Race("hash", UNCACHED, best), *verity,
            Race("pieces", MIB, best), Race("output", 64 * KIB, best)]
    older = [Race("hash", size, backend) for backend in track.backends[1:]
             for size in (4 * KIB, MIB)]
    shared = Race("hash", 64 * MIB, best)

    times: Times = {}
    # A busy neighbour can outlast a race, so each is run again in a later round.
    for number in range(rounds):
        say(f"Round {number + 1} of {rounds}")
        for race in main:
            slow = race.size == UNCACHED
            track.time(race, ["ours", "ours-update", *PEERS[:2 if slow else None]], times)
        for race in older:
            track.time(race, ["ours", "upstream"], times)
        track.time(shared, ["ours", "ours-2-cores"], times)

    cpu = cpu_name()
    text = "\n".join([
        f"{cpu}; upstream is {upstream_source().parent.name}.",
        "A figure under x is how many times as fast as that contender we are.\n",
        "One core, by the fastest call for the work:", report.table(times, main, PEERS),
        "Through blake3_init(), blake3_update() and blake3_final() alone:",
        report.table(times, main[:-1], PEERS[:2], "ours-update"),
        "Backend against backend:", report.table(times, older, ["upstream"]),
        "Two cores against our one:", report.table(times, [shared], ["ours"], "ours-2-cores")])
    print(text)
    (HOME / "speed.txt").write_text(text)
    report.write_csv(times, HOME / "speed.csv")
    report.write_chart(times, sweep, verity, f"One core of {cpu}", HOME / "speed.svg")
    say(f"Wrote speed.txt, speed.csv and speed.svg in {HOME}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 101), metavar="1..100")
    try:
        benchmark(parser.parse_args().rounds)
    except RigError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
