# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Models the neon backend of arm64 beside upstream's NEON code."""

import argparse
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from rig import ROOT, RigError
from rig.install import require

from . import cores
from .model import ARM64, LLVM, Core, Work, cycles, execute, link, ours, simulate, trace
from .race import upstream_source

WORK = {
    "64 B": Work(0, 64),
    "1 KiB": Work(0, 1024),
    "4 KiB": Work(0, 4096),
    "salt + 4 KiB": Work(32, 4096),
    "8 x (salt + 4 KiB)": Work(32, 4096, 8),
    "64 KiB": Work(0, 64 << 10),
    "4 KiB of output": Work(0, 64, 1, 4096),
}
CORES = {name: core for name, core in cores.CORES.items() if core.machine is ARM64}


@cache
def upstream() -> Path:
    """Upstream's C library, optimised as its own release build is."""
    source = upstream_source()
    return link(ARM64, "upstream", "-O3", "-DNDEBUG", "-DUPSTREAM", "-DBLAKE3_USE_NEON=1",
                f"-I{source}", ROOT / "bench/model_calls.c",
                *(source / f"blake3{part}.c" for part in ("", "_dispatch", "_portable", "_neon")))


def model(core: Core) -> str:
    """Whose scheduling model LLVM really uses for a core."""
    return str(re.findall(r"- (\w+?)Unit", simulate("nop", core, "-resource-pressure"))[0])


def compare(work: Work, name: str, backend: str = "") -> tuple[int, int]:
    """Modelled cycles: ours, and upstream's."""
    core = CORES[name]._replace(backend="")
    mine, result = trace(core._replace(backend=backend or CORES[name].backend), ours(ARM64), work)
    if result != execute(core, upstream(), work):
        raise RigError(f"the two sides disagree on {work}")
    # Upstream takes a batch one message at a time.
    theirs, _ = trace(core, upstream(), work._replace(messages=1))
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(cycles, (mine, theirs), (core, core))
    return first, second * work.messages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--core", action="append", choices=CORES, help="default: all")
    parser.add_argument("--work", action="append", choices=WORK, help="default: all")
    parser.add_argument("--backend", default="", help="default: each core's own variant")
    args = parser.parse_args()
    require("slow/model")
    print("Modelled cycles, not measured.")
    for core in args.core or CORES:
        print(f"\n{core}: {args.backend or CORES[core].backend}, "
              f"on LLVM {LLVM}'s {model(CORES[core])} model")
        print(f"{'':22}{'ours':>10}{'upstream':>10}{'ratio':>7}")
        for name in args.work or WORK:
            mine, theirs = compare(WORK[name], core, args.backend)
            print(f"{name:22}{mine:10}{theirs:10}{mine / theirs:7.2f}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except RigError as error:
        sys.exit(str(error))
