# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Times libkblake3 beside its rivals on this CPU, or the shash in User-Mode Linux."""

import argparse
import ctypes
import math
import mmap
import os
import platform
import random
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from rig import BUILD, CACHE, ROOT, RigError, build, kbuild, kernels
from rig.cache import cached
from rig.guest import Guest
from rig.install import require
from rig.shell import run, say

from . import race, report
from .race import HOME, SOURCES, KiB, MiB, Work

# Best first.  Upstream is held to one by compiling the better ones out.
BACKENDS = ("avx512", "avx2", "sse41", "sse2")
SWEEP = [Work(size) for size in sorted([*(64 << shift for shift in range(19)), 100, 1000, 1500,
                                        10000, 100000, *(n * KiB for n in (3, 5, 7, 12, 24, 48))])]
BLOCK, BATCH = Work(4 * KiB, salt=32), Work(4 * KiB, salt=32, messages=16)
BATCHES = [Work(length, messages=messages) for messages, length in (
    (256, 64), (256, 100), (128, 512), (100, 600), (64, KiB), (64, 1500), (32, 2 * KiB), (40, 3000),
    (32, 4 * KiB), (8, 512))]
SCATTERED = [Work(64 * KiB, piece=4 * KiB), Work(64 * KiB, salt=32, piece=4 * KiB),
             Work(MiB, piece=4 * KiB), Work(64 * KiB, piece=1448)]
UPDATES, OUTPUT = Work(MiB, update=4 * KiB), Work(32, output=64 * KiB)
UNCACHED, SHARED = Work(512 * MiB), Work(64 * MiB)
TURN_NS, RACE_NS, MIN_TURNS = 200_000, 60_000_000, 3


class Arguments(ctypes.Structure):
    """A struct work."""

    _fields_ = [("in", ctypes.c_void_p), ("out", ctypes.c_void_p),
                *((name, ctypes.c_size_t) for name in Work._fields),
                ("pieces", ctypes.c_void_p), ("npieces", ctypes.c_size_t)]


# For each work and implementation, the nanoseconds of the best turn.
Times = dict[Work, dict[str, float]]
# Each implementation's name in the results, its library and its function.
Entrants = dict[str, tuple[ctypes.CDLL, str]]


def load(name: str, *arguments: str | Path) -> ctypes.CDLL:
    """Each library keeps to its own symbols, so several versions can run in one process."""
    HOME.mkdir(parents=True, exist_ok=True)
    run("cc", "-O2", "-shared", "-fPIC", "-fno-semantic-interposition", "-Wl,-Bsymbolic",
        "-o", HOME / f"{name}.so", *arguments)
    return ctypes.CDLL(str(HOME / f"{name}.so"))


@cache
def ours(backend: str, commit: str | None = None) -> ctypes.CDLL:
    root = race.checkout(commit) if commit else ROOT
    os.environ["BLAKE3_BACKEND"] = backend
    older = "blake3_updatev" not in (root / "include/crypto/blake3.h").read_text()
    return load(f"{root.name}-{backend}", "-fopenmp", f"-I{root}/include", SOURCES / "ours.c",
                *["-DNO_UPDATEV"] * older,
                (root / "build" if commit else BUILD) / "lib/libkblake3.a")


@cache
def upstream(backend: str) -> ctypes.CDLL:
    source, better = race.upstream_source(), BACKENDS[:BACKENDS.index(backend)]
    return load(f"upstream-{backend}", "-O3", "-DNDEBUG", f"-I{source}", SOURCES / "upstream.c",
                *(f"-DBLAKE3_NO_{name.upper()}" for name in better), *source.glob("*_unix.S"),
                *(source / f"blake3{part}.c" for part in ("", "_dispatch", "_portable")))


@cache
def others() -> ctypes.CDLL:
    return load("others", f"-I{ROOT}/compat/user", SOURCES / "others.c",
                kbuild.source("7.3") / "lib/crypto/x86/sha256-ni-asm.S", "-lcrypto")


@cache
def p3() -> ctypes.CDLL:
    """It chooses its own instructions, so it races only our best backend."""
    crate = SOURCES / "p3"

    def make(path: Path) -> None:
        if not shutil.which("cargo"):
            require("slow/cargo")
        say(f"Building p3-blake3 in {path}")
        shutil.copytree(crate, path, dirs_exist_ok=True)
        run("cargo", "build", "--quiet", "--release", "--manifest-path", path / "Cargo.toml",
            "--target-dir", path)

    return ctypes.CDLL(str(cached(CACHE / "p3", make, sorted(crate.iterdir()))
                           / "release/libp3.so"))


def entrants(work: Work, backend: str, baseline: str | None, all_rivals: bool) -> Entrants:
    found = {"Ours": (ours(backend), "ours")}
    if baseline:
        found["Baseline"] = (ours(backend, baseline), "ours")
    else:
        found["Upstream"] = (upstream(backend), "upstream")
    if work == OUTPUT or not all_rivals:
        return found
    found["Ours, update"] = (ours(backend), "ours_update")
    if baseline:
        return {**found, "Baseline, update": (ours(backend, baseline), "ours_update")}
    found["SHA-256"] = (others(), "sha256")
    if work in BATCHES:
        return {**found, "p3-blake3": (p3(), "p3")}
    if work in SCATTERED:
        return {**found, "In a row": (ours(backend), "ours_in_a_row")}
    if work == BATCH and "sha_ni" in race.cpu_info()["flags"]:
        found["SHA-256 2x"] = (others(), "sha256_2x")
    if work != UNCACHED:
        found |= {"SHA-512": (others(), "sha512"), "BLAKE2b": (others(), "blake2b")}
    return found


def address(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def scatter(work: Work, source: mmap.mmap) -> list[int]:
    """Copy the pieces to shuffled places after the message.  Return the words of their iovecs."""
    starts = range(0, work.length, work.piece) if work.piece else ()
    words = []
    for start, place in zip(starts, random.Random(0).sample(starts, len(starts)), strict=True):
        source.seek(work.length + place)
        words += [address(source) + source.tell(),
                  source.write(source[start:min(start + work.piece, work.length)])]
    return words


def take_turns(work: Work, who: Entrants, best: dict[str, float]) -> None:
    """Time the implementations on one buffer, and improve on their best times.

    Taking turns gives each the same clock and the same neighbours.  Interference only
    ever adds time, so the figure is the best turn.  The order swings back and forth,
    or one of them would always pay for waking the wide vector units.
    """
    source = mmap.mmap(-1, 2 * work.size + work.piece, mmap.MAP_PRIVATE)
    target = mmap.mmap(-1, work.output * work.messages + 32, mmap.MAP_PRIVATE)
    noise = random.randbytes(min(work.size, MiB))
    while source.tell() < work.size:
        source.write(noise)
    words = scatter(work, source)
    pieces = (ctypes.c_size_t * len(words))(*words)
    arguments = ctypes.byref(Arguments(address(source), address(target), *work,
                                       ctypes.addressof(pieces), len(words) // 2))
    functions = {name: library[function] for name, (library, function) in who.items()}
    repeat, order = others().repeat, list(who)

    results: dict[str, bytes] = {}
    for name in order:
        target[:] = bytes(len(target))
        functions[name](arguments)
        algorithm = name.split()[0] if name.startswith(("SHA", "BLAKE2")) else "BLAKE3"
        if results.setdefault(algorithm, target[:]) != target[:]:
            raise RigError(f"{name} gives another result than its peers for {work}")

    end, turns = time.perf_counter_ns() + RACE_NS * len(who), 0
    while turns < MIN_TURNS or time.perf_counter_ns() < end:
        for name in order:
            calls = int(TURN_NS / best.get(name, math.inf)) + 1
            start = time.perf_counter_ns()
            repeat(functions[name], arguments, ctypes.c_size_t(calls))
            best[name] = min((time.perf_counter_ns() - start) / calls, best.get(name, math.inf))
        order.reverse()
        turns += 1


def table(heading: str, times: Times, us: str, rivals: Sequence[str]) -> str:
    """Our speed, and how many times as fast as each rival that is."""
    return report.table(heading, {
        str(work): {"GB/s": work.size / best[us],
                    **{rival: best[rival] / best[us] for rival in rivals if rival in best}}
        for work, best in times.items() if us in best})


def draw(times: Times) -> None:
    speeds = {work: {name: work.size / ns for name, ns in best.items()}
              for work, best in times.items()}
    sweep = {str(work.size): speeds[work] for work in SWEEP}
    columns = ["SHA-256", "SHA-512", "Ours", "Upstream", "BLAKE2b", "SHA-256 2x"]
    report.draw(HOME / "speed.svg", "GB/s", f"""\
set multiplot layout 1,2 title "One core of {race.cpu_name()}"
set title "One message"; set style data lines; set offsets 0, 0, graph 0.3, 0; set logscale x 2
set xrange [60:1.1 * 2**24]
set xtics ("64 B" 64, "1 KiB" 2**10, "16 KiB" 2**14, "256 KiB" 2**18, "16 MiB" 2**24)
{report.plot(sweep, columns[:-1], "(real(strcol(1))):{} lw 2")}
set title "dm-verity blocks"
{report.BARS}{report.plot({str(work): speeds[work] for work in (BLOCK, BATCH)}, columns)}
unset multiplot
""")


def library(args: argparse.Namespace, backend: str) -> None:
    works = {str(work): work
             for work in (*SWEEP, UNCACHED, BLOCK, BATCH, *BATCHES, *SCATTERED, UPDATES, OUTPUT)}
    names = race.chosen(works, args)
    older = BACKENDS[BACKENDS.index(backend) + 1:]
    times: dict[str, Times] = defaultdict(lambda: defaultdict(dict))
    # A busy neighbour can outlast a race, so each is run again in a later round.
    for number in range(args.rounds):
        say(f"Round {number + 1} of {args.rounds}")
        for work in map(works.__getitem__, names):
            for each in [backend, *(older if work in (Work(4 * KiB), Work(MiB)) else ())]:
                take_turns(work, entrants(work, each, args.baseline, each == backend),
                           times[each][work])
        take_turns(SHARED, {"One thread": (ours(backend), "ours"),
                            "Ours": (ours(backend), "ours_two_threads")},
                   times["two threads"][SHARED])

    rivals = ["Baseline", "Upstream", "SHA-256", "SHA-256 2x", "SHA-512", "BLAKE2b", "p3-blake3",
              "In a row", "One thread"]
    text = "".join([
        f"{race.cpu_name()}; upstream is {race.upstream_source().parent.name}.\n",
        "A figure under a rival's name is how many times as fast as that rival we are.\n",
        *(table(f"By the fastest call for the work, with {each}", found, "Ours", rivals)
          for each, found in times.items()),
        table("Through blake3_init(), blake3_update() and blake3_final() alone", times[backend],
              "Ours, update", ["Baseline, update", "Upstream", "SHA-256"])])
    print(text)
    (HOME / "speed.txt").write_text(text)
    (HOME / "speed.csv").write_text("work,bytes,backend,implementation,ns,GB/s\n" + "".join(
        f'{work},{work.size},{each},"{name}",{ns:.1f},{work.size / ns:.3f}\n'
        for each, found in times.items() for work, best in found.items()
        for name, ns in best.items()))
    print(f"This table is speed.txt in {HOME}, and speed.csv there has every time.")
    if len(names) == len(works) and not args.baseline:
        draw(times[backend])


def in_a_kernel(args: argparse.Namespace, backend: str) -> None:
    kernel = kernels.get("uml-one-cpu")
    guest = Guest(kernel)
    guest.add_module(build.module(kernel), build.module(kernel, "bench/kernel"))
    times: Times = defaultdict(dict)
    for number in range(args.rounds):
        say(f"Round {number + 1} of {args.rounds}")
        # Its SHA-256 has no SHA-NI, and would be no fair rival.
        result = guest.run({"bench": "modprobe blake3; modprobe blake3_bench algs=blake3"})["bench"]
        result.check()
        for kind, size, ns in re.findall(r"blake3_bench: (\w+),(\d+),.*,(\d+)", result.log):
            work = {"salted": BLOCK, "pieces": UPDATES}.get(kind, Work(int(size)))
            times[work]["shash"] = min(float(ns), times[work].get("shash", math.inf))
            take_turns(work, entrants(work, backend, args.baseline, True), times[work])
    print(table(f"The shash in User-Mode Linux on {race.cpu_name()}, against libraries on the\n"
                "host.  This leaves out the cost of saving FPU state, which is nothing there.",
                times, "shash", ["Ours", "Baseline", "Upstream", "SHA-256"]))


def benchmark(args: argparse.Namespace) -> None:
    if platform.machine() != "x86_64":
        raise RigError("the rivals are x86-64 code; here, use make bench-module")
    require("base", "slow/bench")
    best = ours("").blake3_backend
    best.restype = ctypes.c_char_p
    (in_a_kernel if args.uml else library)(args, best().decode())


if __name__ == "__main__":
    parser = race.options(__doc__, rounds=5)
    parser.add_argument("--uml", action="store_true", help="time the shash instead")
    race.main(benchmark, parser)
