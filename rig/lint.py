# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs every checker over the files that git knows, or would offer to add."""

import argparse
import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from . import BUILD, ROOT, RigError, build, kbuild, kernels
from .cache import cached
from .shell import project_files, run

VENV = Path(sys.executable).parent
CPUS = len(os.sched_getaffinity(0))
# These ask for headers and macros that only the kernel has.
KERNEL_ONLY = ("PREFER_KERNEL_TYPES,PREFER_DEFINED_ATTRIBUTE_MACRO,BIT_MACRO,ARRAY_SIZE,STRCPY,"
               "STRNCPY,SSCANF_TO_KSTRTO,NAKED_SSCANF,VOLATILE,CAMELCASE,PREFER_FALLTHROUGH")
VERITY_LAYERS = ("volume check map image builder/mkfs builder/sign builder builder/install cli cmd "
                 "boot builder/cmd")
# From the bottom up.  A file may include only from its own layer and those before it.
LAYERS = ["include", "compat", ".", "lib", "lib/stream", "module", "dm", "tools/lib",
          *(f"tools/blake3-verity/{folder}" for folder in VERITY_LAYERS.split()),
          "tools", "bench", "tests"]


@cache
def kernel_files() -> list[Path]:
    return build.listed("blake3-files") + build.listed("blake3-headers")


def in_kernel(path: Path) -> bool:
    """Whether a file belongs to a module: the core, or a folder with its own Kbuild."""
    return ROOT / path in kernel_files() or (path.parent / "Kbuild").exists()


def checkpatch(files: list[Path]) -> None:
    """A comment "checkpatch: ignore TYPE,TYPE" excuses a file from those checks."""
    script = kbuild.source("6.12") / "scripts/checkpatch.pl"

    def check(path: Path) -> str:
        text = path.read_text()
        # A stub has no use for its arguments.
        ignore = ["MACRO_ARG_UNUSED", *re.findall(r"checkpatch: ignore ([\w,]+)", text),
                  *([] if in_kernel(path) else [KERNEL_ONLY])]

        def examine(folder: Path) -> None:
            # A header of assembler macros would be taken for C.
            copy = folder / (path.with_suffix(".S") if ".endm" in text else path).name
            # checkpatch has a fixed list of attributes.  This one is as long as ours.
            copy.write_text(text.replace("__autofree", "__refconst"))
            run(script, "--strict", "--no-tree", "--terse", "--show-types", "--no-summary",
                "--ignore", ",".join(ignore), "--file", copy.name, cwd=folder)

        try:
            cached(BUILD / "lint/checkpatch" / path, examine, [text, *ignore])
        except RigError as error:
            return re.sub(r"^\S+?(?=:\d+:)", str(path), str(error).partition("\n")[2], flags=re.M)
        return ""

    with ThreadPoolExecutor(CPUS) as pool:
        faults = "".join(pool.map(check, [f for f in files if f.suffix in (".c", ".h", ".S")]))
    if faults:
        raise RigError(faults)


def licences(files: list[Path]) -> None:
    code = (".c", ".h", ".S", ".py", ".sh", ".mk", ".rst")
    bare = [str(f) for f in files if (f.suffix in code or f.name in ("Makefile", "Kbuild"))
            and b"SPDX-License-Identifier: " not in f.read_bytes()[:300]]
    if bare:
        raise RigError(f"no SPDX line in {', '.join(bare)}")


def layer(path: Path) -> int:
    """The place in LAYERS of the folder that is nearest to a file."""
    return next(LAYERS.index(str(up)) for up in path.parents if str(up) in LAYERS)


def includes(files: list[Path]) -> None:
    faults = []
    for file in files:
        text = file.read_text() if file.suffix in (".c", ".h", ".S") else ""
        for name in re.findall(r'^#include "(.*)"', text, re.M):
            found = [path for folder in (file.parent, Path(), Path("tools/lib"))
                     if (path := Path(os.path.normpath(folder / name))).exists()]
            if found and layer(found[0]) > layer(file):
                faults.append(f"{file} includes {found[0]}, which lies in a layer above it")
    if faults:
        raise RigError("\n".join(faults))


def shellcheck(files: list[Path]) -> None:
    scripts = [f for f in files if f.suffix in (".sh", ".bash")
               or re.match(rb"#!.*\b(ba|da)?sh\b", f.read_bytes())]
    if scripts:
        run("shellcheck", "--external-sources", *scripts)


def ruff(files: list[Path]) -> None:
    if python := [f for f in files if f.suffix == ".py"]:
        run(VENV / "ruff", "check", *python)


def mypy(files: list[Path]) -> None:
    if python := [f for f in files if f.suffix == ".py" and f.parts[0] != "tests"]:
        run(VENV / "mypy", *python)


def sparse(files: list[Path]) -> None:
    """Debian 12's sparse cannot read the headers of a kernel later than 6.1."""
    if Path("Kbuild") in files:
        build.module(kernels.get("6.1"), ".", "W=1", "C=1")


def compiler(files: list[Path]) -> None:
    if Path("Makefile") in files:
        build.make("tools", f"BUILD={BUILD}/lint/tools", "WARNINGS=-Wall -Wextra -Werror")


CHECKERS: dict[str, Callable[[list[Path]], None]] = {
    f.__name__: f
    for f in (licences, includes, ruff, mypy, shellcheck, checkpatch, sparse, compiler)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checker", nargs="*", help=f"default: {' '.join(CHECKERS)}")
    parser.add_argument("--files", nargs="*", default=[], help="git pathspecs; default: all")
    args = parser.parse_args()
    if unknown := set(args.checker) - set(CHECKERS):
        parser.error(f"no checker {', '.join(unknown)}; choose from {', '.join(CHECKERS)}")
    os.chdir(ROOT)
    files = project_files(*args.files)
    failed = False
    for name in args.checker or CHECKERS:
        try:
            CHECKERS[name](files)
            print(f"{name}: ok", flush=True)
        except RigError as error:
            print(f"{name}: FAILED\n{error}", flush=True)
            failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
