# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Counts the cycles of a piece of work on a core that we do not have.

A program does the work once under qemu-user, which logs what was executed.  That
trace, C and assembly alike, goes through llvm-mca's model of the core.
"""

import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rig import ROOT, RigError, build
from rig.backport import qemu_user
from rig.install import require
from rig.shell import run

from .race import HOME, SOURCES, Work, upstream_source

LLVM = 22


class Machine(NamedTuple):
    """How to build for an instruction set, run it, and describe it to LLVM."""

    name: str
    triple: str
    cflags: tuple[str, ...]
    qemu: str
    llvm: str
    features: str
    mark: str               # an instruction that no routine executes

    @property
    def out(self) -> Path:
        return HOME / "model" / self.name


ARM64 = Machine("arm64", "aarch64-linux-gnu", (), "qemu-aarch64", "aarch64", "+sha2", "yield")
# Debian's kernel is Arm code, although its programs are Thumb-2.
ARM = Machine("arm", "arm-linux-gnueabihf", ("-marm",), "qemu-arm", "armv8a", "+neon,+sha2",
              "yield")
RISCV = Machine("riscv", "riscv64-linux-gnu", (), "qemu-riscv64", "riscv64", "+v,+zvbb,+zvknha",
                "fence.tso")


class Core(NamedTuple):
    machine: Machine
    model: str              # as llvm-mca names it
    emulated: str           # QEMU's CPU, which need only have the same instructions
    backend: str            # the one that the glue gives this core


def link(machine: Machine, name: str, *args: str | Path) -> Path:
    require("slow/model")
    machine.out.mkdir(parents=True, exist_ok=True)
    run(f"{machine.triple}-gcc", "-O2", *machine.cflags, "-static", "-o", machine.out / name,
        f'-DMARK="{machine.mark}"', SOURCES / "traced.c", *args)
    return machine.out / name


@cache
def ours(machine: Machine) -> Path:
    require("slow/model")
    build.make("lib", f"CC={machine.triple}-gcc", f"BUILD={machine.out}",
               f"CFLAGS=-O2 {' '.join(machine.cflags)}")
    return link(machine, "ours", "-DIMPLEMENTATION=ours", f"-I{ROOT}/include", SOURCES / "ours.c",
                machine.out / "lib/libkblake3.a")


@cache
def upstream() -> Path:
    """Upstream's C library for arm64, optimised as its own release build is."""
    source = upstream_source()
    return link(ARM64, "upstream", "-O3", "-DNDEBUG", "-DBLAKE3_USE_NEON=1", f"-I{source}",
                "-DIMPLEMENTATION=upstream", SOURCES / "upstream.c",
                *(source / f"blake3{part}.c" for part in ("", "_dispatch", "_portable", "_neon")))


def one_at_a_time(text: str) -> str:
    """Spell a 32-bit Arm load or store of several registers as several instructions."""
    match = re.fullmatch(r"(push|pop|ldm|stm)\w*\t(?:(\w+)!?, )?\{(.*)\}", text)
    if not match:
        return text
    single = "ldr" if match[1] in ("pop", "ldm") else "str"
    return "\n".join(f"{single}\t{name}, [{match[2] or 'sp'}]" for name in match[3].split(", "))


@cache
def disassemble(machine: Machine, program: Path) -> dict[int, str]:
    """Each instruction by its address, in a form that llvm-mca accepts."""
    listing = run(f"llvm-objdump-{LLVM}", "-d", "--no-show-raw-insn",
                  f"--mattr={machine.features}", program)
    code = {}
    for address, text in re.findall(r"^ *([0-9a-f]+): +\t(.*)$", listing, re.M):
        text = re.sub(r"0x[0-9a-f]+ <.*", "0", text)
        # llvm-mca charges a call 100 cycles for a callee that it cannot see.
        if machine is ARM64:
            text = re.sub(r"^bl(r?)\t", r"b\1\t", text)
        elif machine is ARM:
            text = re.sub(r"^blx?\t.*", "b\t0", text)
            # The C library is Thumb-2, which is read as the same Arm instructions.
            text = one_at_a_time(re.sub(r"\.w\b|\s*@.*", "", text))
        else:
            text = re.sub(r"^jalr?\t.*", "j\t0", text)
        code[int(address, 16)] = text
    return code


def execute(core: Core, program: Path, work: Work, *options: str) -> bytes:
    done = subprocess.run(
        [qemu_user(core.machine.qemu), "-cpu", core.emulated, *options, program, *map(str, work)],
        env={**os.environ, "BLAKE3_BACKEND": core.backend}, capture_output=True, check=False)
    if done.returncode or done.stderr:
        raise RigError(f"{program} failed on {core.emulated}:\n{done.stderr.decode()}")
    return done.stdout


def trace(core: Core, program: Path, work: Work) -> tuple[str, bytes]:
    """The instructions executed between the program's marks, and its output."""
    return shared_trace(core._replace(model=""), program, work)


@cache
def shared_trace(core: Core, program: Path, work: Work) -> tuple[str, bytes]:
    with tempfile.NamedTemporaryFile("r") as log:
        output = execute(core, program, work, "-d", "in_asm,exec,nochain", "-D", log.name)
        text = log.read()

    # QEMU lists a block when it translates it, and names it each time it runs.
    code, blocks = disassemble(core.machine, program), {}
    for block in re.findall(r"^IN:.*\n(?:Priv.*\n)?\n?((?:0x.*\n)+)", text, re.M):
        addresses = [int(a, 16) for a in re.findall(r"^0x(\w+):", block, re.M)]
        blocks[addresses[0]] = "".join(f"{code.get(a, 'unknown')}\n" for a in addresses)
    starts = re.findall(r"^Trace .*?\[\w+/(\w+)/", text, re.M)
    _, marked, _ = "".join(blocks[int(a, 16)] for a in starts).split(f"{core.machine.mark}\n")
    return marked, output


# What a model has no figures for is replaced by something with the same inputs and output.
STAND_INS = {
    "cortex-a9": (r"^vswp\t", "vtrn.32\t"),
    "cortex-r52": (r"^v(?:shl|shr|sri|sli)\.\w+\t(\w+), (\w+), .*", r"vadd.i32\t\1, \2, \2"),
}


@cache
def cycles(instructions: str, core: Core) -> int:
    if core.model in STAND_INS:
        instructions = re.sub(*STAND_INS[core.model], instructions, flags=re.M)
    report = subprocess.check_output(
        [f"llvm-mca-{LLVM}", f"-mtriple={core.machine.llvm}", f"-mcpu={core.model}",
         f"-mattr={core.machine.features}", "-skip-unsupported-instructions=any", "-iterations=1",
         "-all-views=0", "-summary-view"], input=instructions, text=True, stderr=subprocess.DEVNULL)
    modelled, total = map(int, re.findall(r"(?:Instructions|Total Cycles): +(\d+)", report))
    given = instructions.count("\n")
    if modelled < 0.995 * given:
        raise RigError(f"the model of {core.model} knows only {modelled} of {given} instructions")
    return total
