# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Installs what a job needs: rig/packages/JOB.txt from apt, and *.pip from PyPI."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from . import CACHE, ROOT, RigError
from .cache import cached, locked
from .shell import run, say

LISTS = ROOT / "rig/packages"


def read_list(path: Path) -> list[str]:
    """One name a line.  A line "@job" brings in that job's list, and "@debian/control" the
    libraries that the Debian packages are built with."""
    if not path.exists():
        raise RigError(f"there is no package list {path}")
    names = []
    for line in path.read_text().splitlines():
        name = line.partition("#")[0].strip()
        if name == "@debian/control":
            names += re.findall(r"^ (\S+-dev),$", (ROOT / name[1:]).read_text(), re.M)
        elif name.startswith("@"):
            names += read_list(path.with_stem(name[1:]))
        elif name:
            names.append(name)
    return names


def missing(packages: set[str]) -> list[str]:
    have = set()
    known = run("dpkg-query", "-Wf", "${db:Status-Status} ${Package} ${Provides}\n")
    for line in known.splitlines():
        status, *names = line.replace(",", " ").split()
        if status == "installed":
            have.update(names)
    return sorted(packages - have)


def install(packages: set[str]) -> None:
    """Install those that are missing; or, without apt, name them all."""
    if not shutil.which("apt-get"):
        say("This is not Debian or Ubuntu, so install the equivalents of these yourself:\n"
            f"  {' '.join(sorted(packages))}")
        return
    if not missing(packages):
        return
    with locked(CACHE / "install"):
        names = missing(packages)
        if not names:
            return
        say(f"Installing {' '.join(names)}")
        sudo = ["sudo"] if os.geteuid() else []
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq",
               "-o", "DPkg::Lock::Timeout=600"]
        if not sudo or shutil.which("sudo"):
            # An unrelated source that is down must not stop us; install says if ours is.
            subprocess.run([*apt, "update"], stdout=sys.stderr, check=False)
            subprocess.run([*apt, "install", "-y", "--no-install-recommends", *names],
                           stdout=subprocess.DEVNULL, check=False)
        if missing(packages):
            raise RigError("could not install the packages; as root, run\n"
                           f"  apt-get install --no-install-recommends {' '.join(names)}")


@cache
def require(*jobs: str) -> None:
    install({name for job in jobs for name in read_list(LISTS / f"{job}.txt")})


def venv() -> Path:
    """A virtual environment with everything in rig/packages/*.pip."""
    wanted = sorted({name for path in LISTS.glob("*.pip") for name in read_list(path)})

    def make(path: Path) -> None:
        require("base")
        if not (path / "bin/pip").exists():
            run(sys.executable, "-m", "venv", path)
        say(f"Installing {' '.join(wanted)} in {path}")
        run(path / "bin/pip", "install", "--quiet", *wanted)

    return cached(CACHE / "venv-{}.{}".format(*sys.version_info), make, wanted, incremental=True)
