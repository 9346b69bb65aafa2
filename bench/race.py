# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the benchmarks share: their work, their rivals' source, and their command line."""

import argparse
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from rig import BUILD, ROOT, RigError
from rig.archive import Archive
from rig.cache import cached
from rig.shell import JOBS, run

KiB, MiB = 1 << 10, 1 << 20
HOME = BUILD / "bench"
SOURCES = ROOT / "bench/work"


class Work(NamedTuple):
    """The numbers of a struct work, which work/work.h explains."""

    length: int
    salt: int = 0
    messages: int = 1
    update: int = 0
    output: int = 32
    piece: int = 0

    @property
    def size(self) -> int:
        """The bytes that count for a speed, which a salt does not."""
        return max(self.length * self.messages, self.output)

    def __str__(self) -> str:
        text = "salt + " * bool(self.salt) + in_units(self.size // self.messages)
        if self.messages > 1:
            return f"{self.messages} x " + (f"({text})" if self.salt else text)
        if self.update:
            return f"{text} in {in_units(self.update)} updates"
        if self.piece:
            return f"{text} in {in_units(self.piece)} pieces"
        return f"{text} of output" if self.output > self.length else text


def in_units(size: int) -> str:
    return next(f"{size // unit} {name}" for unit, name in ((MiB, "MiB"), (KiB, "KiB"), (1, "B"))
                if size % unit == 0)


def cpu_info() -> dict[str, str]:
    return dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))


def cpu_name() -> str:
    return "{model name} (family {cpu family}, model {model})".format_map(cpu_info())


def upstream_source() -> Path:
    root = Archive("sid").unpack("librust-blake3-dev")
    return next(root.glob("usr/share/cargo/registry/blake3-*/c"))


def checkout(commit: str) -> Path:
    """The files of a commit, with its library and programs built."""
    name = run("git", "-C", ROOT, "rev-parse", "--verify", f"{commit}^{{commit}}").strip()

    def make(folder: Path) -> None:
        run("git", "-C", ROOT, "archive", "-o", folder / "tar", name)
        run("tar", "-C", folder, "-xf", folder / "tar")
        run("make", "-C", folder, JOBS, "BUILD=build", "tools")

    return cached(HOME / name, make)


def options(description: str | None, rounds: int = 0) -> argparse.ArgumentParser:
    """A benchmark that has rounds takes real time, and can also race another commit."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX",
                        help="choose rows by name")
    if rounds:
        parser.add_argument("--rounds", type=int, default=rounds, choices=range(1, 1001),
                            metavar="1..1000")
        parser.add_argument("--baseline", metavar="COMMIT", help="race that commit's code")
    return parser


def chosen(names: Iterable[str], args: argparse.Namespace) -> list[str]:
    names = list(names)
    if not any(map(args.only.search, names)):
        raise RigError(f"--only matches no row; the rows are {'; '.join(names)}")
    return list(filter(args.only.search, names))


def main(benchmark: Callable[[argparse.Namespace], None], parser: argparse.ArgumentParser) -> None:
    try:
        benchmark(parser.parse_args())
    except (RigError, AssertionError) as error:
        sys.exit(f"bench: {error}")
