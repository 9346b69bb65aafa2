# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Models the neon backend beside upstream's NEON code, without Arm hardware.

Each side does the work once under qemu-user, which logs what was executed.  That
trace, C and assembly alike, goes through llvm-mca's model of a core.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rig import BUILD, ROOT, RigError, build
from rig.install import require
from rig.shell import run

from .race import upstream_source

CC = "aarch64-linux-gnu-gcc"
LLVM = 22
OUT = BUILD / "bench/neon"


class Work(NamedTuple):
    salt: int
    length: int
    messages: int = 1
    output: int = 32


WORK = {
    "64 B": Work(0, 64),
    "1 KiB": Work(0, 1024),
    "4 KiB": Work(0, 4096),
    "salt + 4 KiB": Work(32, 4096),
    "8 x (salt + 4 KiB)": Work(32, 4096, 8),
    "64 KiB": Work(0, 64 << 10),
    "4 KiB of output": Work(0, 64, 1, 4096),
}

# The variant that arm64/blake3_glue.c gives each core.
CORES = {
    "cortex-a55": "neon:4",
    "cortex-a76": "neon:4",
    "neoverse-n1": "neon:4",
    "neoverse-n2": "neon:5",
    "neoverse-v2": "neon:8",
}


def link(name: str, *args: str | Path) -> Path:
    run(CC, "-O2", "-static", "-o", OUT / name, ROOT / "bench/neon_calls.c", *args)
    return OUT / name


@cache
def ours() -> Path:
    build.make("lib", f"CC={CC}", f"BUILD={OUT}")
    return link("ours", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include",
                *sorted(OUT.glob("obj/lib/**/*.o")))


@cache
def upstream() -> Path:
    """Upstream's C library, optimised as its own release build is."""
    source = upstream_source()
    OUT.mkdir(parents=True, exist_ok=True)
    return link("upstream", "-O3", "-DNDEBUG", "-DUPSTREAM", "-DBLAKE3_USE_NEON=1", f"-I{source}",
                *(source / f"blake3{part}.c" for part in ("", "_dispatch", "_portable", "_neon")))


@cache
def disassemble(program: Path) -> dict[int, str]:
    """Each instruction by its address, in a form that llvm-mca accepts."""
    listing = run(f"llvm-objdump-{LLVM}", "-d", "--no-show-raw-insn", program)
    code = {}
    for address, text in re.findall(r"^ *([0-9a-f]+): +\t(.*)$", listing, re.M):
        text = re.sub(r"0x[0-9a-f]+ <.*", "0", text)
        # llvm-mca charges a call 100 cycles for a callee that it cannot see.
        code[int(address, 16)] = re.sub(r"^bl(r?)\t", r"b\1\t", text)
    return code


@cache
def trace(program: Path, work: Work, backend: str) -> tuple[str, bytes]:
    """The instructions executed between the program's marks, and its output."""
    with tempfile.NamedTemporaryFile("r") as log:
        output = subprocess.check_output(
            ["qemu-aarch64", "-cpu", "cortex-a76", "-d", "in_asm,exec,nochain", "-D", log.name,
             program, *map(str, work)], env={**os.environ, "BLAKE3_BACKEND": backend})
        text = log.read()

    # QEMU lists a block when it translates it, and names it each time it runs.
    code, blocks = disassemble(program), {}
    for block in re.findall(r"^IN:.*\n((?:0x.*\n)+)", text, re.M):
        addresses = [int(a, 16) for a in re.findall(r"^0x(\w+):", block, re.M)]
        blocks[addresses[0]] = "".join(f"{code[a]}\n" for a in addresses)
    starts = re.findall(r"^Trace .*?\[\w+/(\w+)/", text, re.M)
    _, marked, _ = "".join(blocks[int(a, 16)] for a in starts).split("yield\n")
    return marked, output


def simulate(instructions: str, core: str, *flags: str) -> str:
    return subprocess.check_output(
        [f"llvm-mca-{LLVM}", "-mtriple=aarch64", f"-mcpu={core}", "-iterations=1", "-all-views=0",
         *flags], input=instructions, text=True, stderr=subprocess.DEVNULL)


def model(core: str) -> str:
    """Whose scheduling model LLVM really uses for a core."""
    return str(re.findall(r"- (\w+?)Unit", simulate("nop", core, "-resource-pressure"))[0])


@cache
def cycles(instructions: str, core: str) -> int:
    report = simulate(instructions, core, "-summary-view")
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0])


def compare(work: Work, core: str, backend: str = "") -> tuple[int, int]:
    """Modelled cycles: ours, and upstream's."""
    require("slow/neon")
    mine, result = trace(ours(), work, backend or CORES[core])
    if result != subprocess.check_output(["qemu-aarch64", upstream(), *map(str, work)]):
        raise RigError(f"the two sides disagree on {work}")
    # Upstream takes a batch one message at a time.
    theirs, _ = trace(upstream(), work._replace(messages=1), "")
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(cycles, (mine, theirs), (core, core))
    return first, second * work.messages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--core", action="append", choices=CORES, help="default: all")
    parser.add_argument("--work", action="append", choices=WORK, help="default: all")
    parser.add_argument("--backend", default="", help="default: each core's own variant")
    args = parser.parse_args()
    require("slow/neon")
    print("Modelled cycles, not measured.")
    for core in args.core or CORES:
        print(f"\n{core}: {args.backend or CORES[core]}, on LLVM {LLVM}'s {model(core)} model")
        print(f"{'':22}{'ours':>10}{'upstream':>10}{'ratio':>7}")
        for name in args.work or WORK:
            mine, theirs = compare(WORK[name], core, args.backend)
            print(f"{name:22}{mine:10}{theirs:10}{mine / theirs:7.2f}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except RigError as error:
        sys.exit(str(error))
