# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds race.c with its peers, and runs it."""

import os
import platform
import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rig import BUILD, ROOT, RigError, kbuild
from rig.archive import Archive
from rig.cache import cached
from rig.install import require
from rig.shell import run

HOME = BUILD / "bench"
# Best first.  Upstream is held to one by compiling the better ones out.
BACKENDS = ("avx512", "avx2", "sse41", "sse2")


@dataclass(frozen=True)
class Race:
    work: str
    size: int
    backend: str


# Nanoseconds, for each race and contender.
Times = dict[Race, dict[str, float]]


def cpu_name() -> str:
    info = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))
    return f"{info['model name']} (family {info['cpu family']}, model {info['model']})"


def upstream_source() -> Path:
    root = Archive("sid").unpack("librust-blake3-dev")
    return next(root.glob("usr/share/cargo/registry/blake3-*/c"))


def upstream(backend: str) -> Path:
    """A folder with upstream's C library and its assembly, going no higher than backend."""
    source = upstream_source()
    better = BACKENDS[:BACKENDS.index(backend)]

    def make(folder: Path) -> None:
        run("cc", "-O3", "-DNDEBUG", "-shared", "-fPIC", "-fno-semantic-interposition",
            "-Wl,-Bsymbolic", *(f"-DBLAKE3_NO_{name.upper()}" for name in better),
            "-o", folder / "libupstream.so", *source.glob("*_unix.S"),
            *(source / f"blake3{part}.c" for part in ("", "_dispatch", "_portable")))

    return cached(HOME / f"upstream-{backend}", make, [str(source)])


class Track:
    """The program that times contenders."""

    def __init__(self) -> None:
        if platform.machine() != "x86_64":
            raise RigError("the peers are x86-64 code; here, use make bench-module")
        require("base", "slow/bench")
        self.program = HOME / "race"
        library = upstream(BACKENDS[0])
        run("cc", "-O2", "-Wall", "-Wextra", "-Werror", "-fopenmp", "-o", self.program,
            f"-I{ROOT}/include", f"-I{ROOT}/compat/user", f"-I{upstream_source()}",
            ROOT / "bench/race.c", ROOT / "bench/contenders.c",
            kbuild.source("7.3") / "lib/crypto/x86/sha256-ni-asm.S",
            f"-L{BUILD}/lib", f"-L{library}", "-lkblake3", "-lupstream", "-lcrypto")
        best = self.ask(BACKENDS[0], "", "backend").strip()
        self.backends = BACKENDS[BACKENDS.index(best):]

    def ask(self, theirs: str, ours: str, *args: str) -> str:
        env = {**os.environ, "BLAKE3_BACKEND": ours,
               "LD_LIBRARY_PATH": f"{BUILD}/lib:{upstream(theirs)}"}
        done = subprocess.run([self.program, *args], env=env, text=True, capture_output=True)
        if done.returncode:
            raise RigError(done.stderr)
        return done.stdout

    def time(self, race: Race, contenders: Sequence[str], times: Times) -> None:
        """Run a race once more, and keep each contender's best."""
        lines = self.ask(race.backend, race.backend, race.work, str(race.size), *contenders)
        record(times, race.backend, lines.splitlines())


def record(times: Times, backend: str, lines: Iterable[str]) -> None:
    for line in lines:
        work, size, contender, ns = line.split(",")
        best = times.setdefault(Race(work, int(size), backend), {})
        best[contender] = min(float(ns), best.get(contender, float("inf")))
