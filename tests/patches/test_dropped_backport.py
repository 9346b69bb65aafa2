# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What happens on a new machine once Debian no longer offers Linux 7.3."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from rig import ROOT, kbuild, stock
from rig.shell import run


@pytest.mark.parametrize("fetch", [kbuild.source, stock.debian])
def test_no_quick_test_can_depend_on_it(fetch):
    """That holds even while the cache has it."""
    with pytest.raises(KeyError, match="7.3"):
        fetch("7.3")


def test_source_can_come_from_a_tarball(tmp_path):
    def linux_source():
        return subprocess.run([sys.executable, "-m", "rig", "linux-source", "7.3"], cwd=ROOT,
                              env=os.environ | machine, text=True, capture_output=True)

    (tmp_path / "mirror").mkdir()
    machine = {"XDG_CACHE_HOME": f"{tmp_path}/cache", "DEBIAN_MIRROR": f"file:{tmp_path}/mirror",
               "LINUX_TARBALLS": str(tmp_path)}
    refused = linux_source()
    assert refused.returncode and "set LINUX_TARBALLS" in refused.stderr

    (tmp_path / "linux-7.3.9").mkdir()
    (tmp_path / "linux-7.3.9/Makefile").write_text("SUBLEVEL = 9\n")
    run("tar", "-cJf", "linux-7.3.9.tar.xz", "linux-7.3.9", cwd=tmp_path)
    assert Path(linux_source().stdout.strip(), "Makefile").read_text() == "SUBLEVEL = 9\n"
