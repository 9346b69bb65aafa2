# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Models BLAKE3 on Arm and RISC-V cores, beside Linux's SHA-256 or upstream's NEON code."""

import argparse

from rig import RigError

from . import race, report, sha256
from .model import ARM, ARM64, LLVM, RISCV, Core, cycles, execute, ours, trace, upstream
from .race import KiB, Work

BLOCK, BATCH, LONG = Work(4 * KiB, salt=32), Work(4 * KiB, salt=32, messages=8), Work(64 * KiB)
BESIDE_UPSTREAM = [Work(64), Work(KiB), Work(4 * KiB), BLOCK, BATCH, LONG, Work(64, output=4 * KiB)]


def arm64(model: str, backend: str) -> Core:
    return Core(ARM64, model, "cortex-a76", backend)


CORES = {
    # LLVM has no usable model of the Cortex-A7.  The R52 is in-order and dual-issue too.
    "cortex-r52": Core(ARM, "cortex-r52", "cortex-a15", "neon"),
    "cortex-a9": Core(ARM, "cortex-a9", "cortex-a15", "neon"),
    "cortex-a72-32": Core(ARM, "cortex-a72", "cortex-a15", "neon"),
    "cortex-a53": arm64("cortex-a53", "neon:4"),
    "cortex-a55": arm64("cortex-a55", "neon:4"),
    "cortex-a72": arm64("cortex-a72", "neon:8"),    # with no other kind of core beside it
    "cortex-a76": arm64("cortex-a76", "neon:4"),
    "neoverse-n1": arm64("neoverse-n1", "neon:4"),
    "neoverse-n2": arm64("neoverse-n2", "neon:5"),
    "neoverse-v2": arm64("neoverse-v2", "neon:8"),
    "sifive-u74": Core(RISCV, "sifive-u74", "rv64", "generic"),
    "spacemit-x60": Core(RISCV, "spacemit-x60", "rv64,v=true,vlen=256", "rvv:base"),
    "sifive-p670": Core(RISCV, "sifive-p670", "rv64,v=true,vlen=128,zvbb=true,zvknha=true",
                        "rvv:zvbb"),
}


def blake3_cycles(core: Core, work: Work) -> int:
    program = ours(core.machine)
    instructions, result = trace(core, program, work)
    if result != execute(core._replace(backend="generic"), program, work):
        raise RigError(f"{core.backend} and the portable code disagree on {work}")
    return cycles(instructions, core)


def sha256_cycles(core: Core, work: Work, accelerated: bool = False) -> float:
    routines = sha256.ACCELERATED if accelerated else sha256.PLAIN
    return sha256.best_cycles(core, routines[core.machine], work)


def upstream_cycles(core: Core, work: Work) -> int:
    if execute(core, upstream(), work) != execute(core, ours(ARM64), work):
        raise RigError(f"we and upstream disagree on {work}")
    # Upstream takes a batch one message at a time.
    instructions, _ = trace(core._replace(backend=""), upstream(), work._replace(messages=1))
    return cycles(instructions, core) * work.messages


def beside_sha256(core: Core, work: Work) -> dict[str, float]:
    row = {"BLAKE3": blake3_cycles(core, work), "SHA-256": sha256_cycles(core, work)}
    if core.machine is ARM64 or "zvknha" in core.emulated:
        row["With its instructions"] = sha256_cycles(core, work, accelerated=True)
    return {who: total / work.size for who, total in row.items()}


def benchmark(args: argparse.Namespace) -> None:
    names = (name for name, core in CORES.items() if core.machine is ARM64 or not args.upstream)
    cores = {name: CORES[name]._replace(backend=args.backend or CORES[name].backend)
             for name in race.chosen(names, args)}
    print(f"Modelled by llvm-mca {LLVM}, and not measured.")
    if args.upstream:
        print(report.table("Our cycles divided by upstream's", {
            str(work): {name: blake3_cycles(core, work) / upstream_cycles(core, work)
                        for name, core in cores.items()} for work in BESIDE_UPSTREAM}))
        return
    for work in (BLOCK, BATCH, LONG):
        print(report.table(f"Cycles for each byte of {work}", {
            f"{name}, {core.backend}": beside_sha256(core, work) for name, core in cores.items()}))


if __name__ == "__main__":
    parser = race.options(__doc__)
    parser.add_argument("--upstream", action="store_true", help="compare with upstream on arm64")
    parser.add_argument("--backend", help="default: each core's own")
    race.main(benchmark, parser)
