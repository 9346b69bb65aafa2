# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Running host programs."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from . import ROOT, RigError

JOBS = f"-j{len(os.sched_getaffinity(0))}"

# Debian keeps mke2fs and depmod out of an ordinary user's PATH.
os.environ["PATH"] += ":/usr/sbin:/sbin"
# Options given to the make that started us are not meant for the ones we start.
for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL"):
    os.environ.pop(name, None)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(*argv: str | Path, cwd: Path | None = None) -> str:
    """Return all that a program prints; if it fails, raise with the end of that."""
    words = [str(word) for word in argv]
    done = subprocess.run([which(words[0]), *words[1:]], cwd=cwd, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          errors="replace", env={**os.environ, "LC_ALL": "C"}, check=False)
    if done.returncode:
        raise RigError(f"{shlex.join(words)} failed:\n{done.stdout[-6000:]}")
    return done.stdout


def which(program: str) -> Path:
    path = shutil.which(program)
    if not path:
        raise RigError(f"{program} is not installed; rig/packages/ lists what each job needs")
    return Path(path)


def project_files(*patterns: str) -> list[Path]:
    """The project's files, committed or not, that match git pathspecs; relative to ROOT."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--",
                *patterns, cwd=ROOT).split("\0")
    return sorted({Path(name) for name in names if (ROOT / name).is_file()})
