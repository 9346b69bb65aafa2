# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds Linux's SHA-256 routines from its source, and models them."""

import hashlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rig import ROOT, RigError, kbuild
from rig.shell import run

from .model import ARM, ARM64, LLVM, RISCV, Core, Machine, cycles, link, trace
from .race import Work

LINUX = "7.3"


class Routine(NamedTuple):
    source: str             # in lib/crypto/
    symbol: str
    messages: int = 1


# Those that need no SHA instructions, and those that do.
PLAIN = {
    ARM: [Routine("arm/sha256-armv4.pl", "sha256_block_data_order"),
          Routine("arm/sha256-armv4.pl", "sha256_block_data_order_neon")],
    ARM64: [Routine("arm64/sha2-armv8.pl", "sha256_block_data_order"),
            Routine("arm64/sha2-armv8.pl", "sha256_block_neon")],
    RISCV: [Routine("sha256.c", "sha256_blocks_generic")],
}
ACCELERATED = {
    ARM64: [Routine("arm64/sha256-ce.S", "sha256_ce_transform"),
            Routine("arm64/sha256-ce.S", "sha256_ce_finup2x", 2)],
    RISCV: [Routine("riscv/sha256-riscv64-zvknha_or_zvknhb-zvkb.S",
                    "sha256_transform_zvknha_or_zvknhb_zvkb")],
}

# What the routines take from the kernel's headers.
C_PRELUDE = """
#undef __KERNEL__
#include <blake3_compat.h>
#define __maybe_unused
#define SHA256_BLOCK_SIZE 64
#define get_unaligned_be32(p) __builtin_bswap32(get_unaligned_le32(p))
#define __u32 u32
struct sha256_block_state { u32 h[8]; };
"""
ASM_PRELUDE = r"""
#include <linux/linkage.h>
#define SYM_TYPED_FUNC_START SYM_FUNC_START
#define CPU_LE(code...) code
#define CPU_BE(code...)
.macro adr_l reg, symbol
    adrp \reg, \symbol
    add \reg, \reg, :lo12:\symbol
.endm
"""
FLAGS = ("-D__KERNEL__", "-D__LINUX_ARM_ARCH__=7", f"-I{ROOT}/compat/user", f"-I{ROOT}/include")


@cache
def compiled(machine: Machine, name: str) -> Path:
    """An object from one of the kernel's files."""
    source, gcc = kbuild.source(LINUX) / "lib/crypto" / name, f"{machine.triple}-gcc"
    machine.out.mkdir(parents=True, exist_ok=True)
    copy = machine.out / f"{source.stem}{'.c' if source.suffix == '.c' else '.S'}"
    text, result = source.read_text(), copy.with_suffix(".o")
    if source.suffix == ".pl":
        # The script for arm64 takes the choice of hash from its output's name.
        copy = copy.with_name("sha256-core.S")
        run("perl", source, "void", copy.name, cwd=copy.parent)
    elif source.suffix == ".c":
        text = text[text.index("static const u32 sha256_K"):text.index("#if defined(CONFIG_CRYPTO")]
        copy.write_text(C_PRELUDE + text.replace("static void __maybe_unused", "void"))
    else:
        copy.write_text(ASM_PRELUDE + text.replace("#include", "// "))

    if machine is RISCV and copy.suffix == ".S":
        # Debian 12's assembler does not know the vector SHA instructions.
        run(gcc, *FLAGS, "-E", "-P", "-o", copy.with_suffix(".s"), copy)
        run(f"llvm-mc-{LLVM}", "-triple=riscv64", "-mattr=+d,+c", "-target-abi=lp64d",
            "-filetype=obj", "-o", result, copy.with_suffix(".s"))
    else:
        run(gcc, *FLAGS, "-O2", *machine.cflags, "-Wa,--noexecstack", "-c", "-o", result, copy)
    return result


@cache
def program(machine: Machine, routine: Routine) -> Path:
    kind = "PAIR" if routine.messages == 2 else "BLOCKS"
    return link(machine, routine.symbol, f"-D{kind}={routine.symbol}",
                compiled(machine, routine.source))


def short_cycles(core: Core, routine: Routine, work: Work) -> int:
    instructions, output = trace(core, program(core.machine, routine), work)
    data = bytes(i % 251 for i in range(work.messages * work.length))
    if output != b"".join(hashlib.sha256(data[:work.salt] + data[at:at + work.length]).digest()
                          for at in range(0, len(data), work.length)):
        raise RigError(f"{routine.symbol} gives a wrong digest")
    return cycles(instructions, core)


def routine_cycles(core: Core, routine: Routine, work: Work) -> float:
    """Every block of SHA-256 takes the same time, so two short messages give the rest."""
    two, six = (short_cycles(core, routine, Work(64 * blocks, work.salt, routine.messages))
                for blocks in (2, 6))
    return (two + (six - two) / 4 * (work.length / 64 - 2)) * work.messages / routine.messages


def best_cycles(core: Core, routines: list[Routine], work: Work) -> float:
    return min(routine_cycles(core, routine, work) for routine in routines
               if work.messages % routine.messages == 0)
