# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""How the initramfs refuses a kernel command line, before it asks the kernel for anything.

test_verity_root.py has the rest, with a real device-mapper.
"""

import subprocess

import pytest

from rig import ROOT
from rig.shell import which
from tests.tools.programs import VERITY

GOOD = "root=/dev/mapper/root blake3-verity.data=/dev/null blake3-verity.roothash=ab"


@pytest.fixture
def open_root(tmp_path):
    for name in ("modprobe", "dmsetup"):
        (tmp_path / name).symlink_to(which("true"))
    (tmp_path / "blake3-verity").symlink_to(VERITY)
    return lambda cmdline: subprocess.run(["/bin/sh", ROOT / "packaging/open-verity-root", cmdline],
                                          text=True, env={"PATH": str(tmp_path)},
                                          capture_output=True)


@pytest.mark.parametrize("cmdline", ["root=/dev/vda quiet", f"root=/dev/vda -- {GOOD}"])
def test_other_roots_are_left_alone(open_root, tmp_path, cmdline):
    (tmp_path / "blake3-verity").unlink()
    done = open_root(cmdline)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("cmdline, message", [
    (f"{GOOD} root=UUID=1", "use root=/dev/mapper/root"),
    (f"{GOOD} -- root=UUID=1", "use root=/dev/mapper/root"),
    (f'{GOOD} "root=UUID=1"', "use root=/dev/mapper/root"),
    (f"{GOOD} blake3-verity.roothash=", "add blake3-verity.roothash="),
    ("root=/dev/mapper/root blake3-verity.roothash=ab", "add blake3-verity.data="),
    (f"{GOOD} blake3-verity.option=x", "blake3-verity.option=x is none of"),
    (f"{GOOD} blake3-verity.data", "blake3-verity.data is none of"),
    (f'{GOOD} blake3-verity.data="', "add blake3-verity.data="),
])
def test_opens_nothing(open_root, cmdline, message):
    done = open_root(cmdline)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


@pytest.mark.parametrize("program", ["blake3-verity", "dmsetup"])
def test_missing_tool_stops_the_boot(open_root, tmp_path, program):
    (tmp_path / program).unlink()
    done = open_root(GOOD)
    assert done.returncode == 1 and f"{program} is not in this initramfs" in done.stderr
