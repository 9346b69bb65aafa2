# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What happens on a new machine once Debian no longer offers Linux 7.3."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from rig import CACHE, ROOT, kbuild
from rig.patched import programs
from rig.shell import run


@pytest.fixture
def python(tmp_path):
    """Runs Python with a cache of its own, and a mirror that has nothing."""
    (tmp_path / "cache/blake3-kmod/source").mkdir(parents=True)
    (tmp_path / "mirror").mkdir()
    machine = {"XDG_CACHE_HOME": f"{tmp_path}/cache", "DEBIAN_MIRROR": f"file:{tmp_path}/mirror",
               "LINUX_TARBALLS": str(tmp_path), "CI": "true"}
    return lambda *argv: subprocess.run(
        [sys.executable, *argv], cwd=ROOT, env=os.environ | machine, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def test_quick_tests_of_the_series_pass(python, tmp_path):
    kbuild.source("6.12")
    for package in ("fsverity-utils", "cryptsetup"):
        programs.upstream(package)
    for name in ("linux-6.12", "fsverity-utils", "cryptsetup"):
        for path in (CACHE / "source" / name, CACHE / f"source/{name}.stamp"):
            (tmp_path / "cache/blake3-kmod/source" / path.name).symlink_to(path)
    done = python("-m", "pytest", "-m", "not slow", f"--basetemp={tmp_path}/inner",
                  Path(__file__).with_name("test_patch_series.py"))
    assert done.returncode == 0, done.stdout


def test_source_can_come_from_a_tarball(python, tmp_path):
    done = python("-m", "rig", "linux-source", "7.3")
    assert done.returncode and "set LINUX_TARBALLS" in done.stdout

    (tmp_path / "linux-7.3.9").mkdir()
    (tmp_path / "linux-7.3.9/Makefile").write_text("SUBLEVEL = 9\n")
    run("tar", "-cJf", "linux-7.3.9.tar.xz", "linux-7.3.9", cwd=tmp_path)
    done = python("-m", "rig", "linux-source", "7.3")
    assert Path(done.stdout.strip(), "Makefile").read_text() == "SUBLEVEL = 9\n"
