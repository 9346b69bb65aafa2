# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Models BLAKE3 beside Linux's SHA-256 on Arm and RISC-V cores."""

import argparse
import sys

from rig import RigError

from . import sha256
from .model import ARM, ARM64, LLVM, RISCV, Core, Work, cycles, execute, ours, trace

WORK = {
    "block": Work(32, 4096),
    "batch": Work(32, 4096, 8),
    "64 KiB": Work(0, 64 << 10),
}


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


def may_have_sha(core: Core) -> bool:
    return core.machine is ARM64 or "zvknha" in core.emulated


def blake3_cycles(core: Core, work: Work) -> int:
    program = ours(core.machine)
    instructions, result = trace(core, program, work)
    if result != execute(core._replace(backend="generic"), program, work):
        raise RigError(f"{core.backend} and the portable code disagree on {work}")
    return cycles(instructions, core)


def sha256_cycles(core: Core, work: Work, accelerated: bool = False) -> float:
    routines = sha256.ACCELERATED if accelerated else sha256.PLAIN
    return sha256.best_cycles(core, routines[core.machine], work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--core", action="append", choices=CORES, help="default: all")
    parser.add_argument("--work", action="append", choices=WORK, help="default: all")
    parser.add_argument("--backend", action="append", help="default: each core's own")
    args = parser.parse_args()
    print(f"Cycles a byte, modelled by llvm-mca {LLVM} and not measured.")
    print(f"SHA-256 is the best of Linux {sha256.LINUX}, without and with SHA instructions.\n")
    print(f"{'core':15}{'backend':10}{'work':8}{'BLAKE3':>8}{'without':>9}{'with':>7}")
    for name in args.core or CORES:
        for backend in args.backend or [CORES[name].backend]:
            core = CORES[name]._replace(backend=backend)
            for label in args.work or WORK:
                work = WORK[label]
                size = work.length * work.messages
                row = (f"{name:15}{backend:10}{label:8}{blake3_cycles(core, work) / size:8.2f}"
                       f"{sha256_cycles(core, work) / size:9.2f}")
                if may_have_sha(core):
                    row += f"{sha256_cycles(core, work, accelerated=True) / size:7.2f}"
                print(row, flush=True)


if __name__ == "__main__":
    try:
        main()
    except RigError as error:
        sys.exit(str(error))
