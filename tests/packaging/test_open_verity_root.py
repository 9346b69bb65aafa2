# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""How the initramfs reads the kernel command line.  The programs that it calls are stand-ins.

test_verity_root.py has the rest, with a real device-mapper.
"""

import subprocess

import pytest

from rig import ROOT

GOOD = "root=/dev/mapper/root blake3-verity.data=/dev/null blake3-verity.roothash=ab"
STAND_INS = {
    "modprobe": "",
    "dmsetup": "exit 1",
    # Its status ends the script before it looks for the mapping.
    "blake3-verity": 'echo "$*"; exit 9',
    "blkid": '[ "$3" = PARTLABEL=here ] && echo /dev/zero',
}


@pytest.fixture
def open_root(tmp_path):
    for name, script in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    # It would stop on a machine that has a device of this name.
    script = (ROOT / "packaging/open-verity-root").read_text().replace(
        "[ -e $node ] || [ -L $node ]", "false")
    return lambda cmdline: subprocess.run(["/bin/sh", "-c", script, "sh", cmdline], text=True,
                                          env={"PATH": str(tmp_path)}, capture_output=True)


@pytest.mark.parametrize("cmdline", ["root=/dev/vda quiet", f"root=/dev/vda -- {GOOD}"])
def test_other_roots_are_left_alone(open_root, cmdline):
    done = open_root(cmdline)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("cmdline, call", [
    (GOOD, "-- open /dev/null root /dev/null ab"),
    (f"root=UUID=1 {GOOD}", "-- open /dev/null root /dev/null ab"),
    (f'{GOOD} "blake3-verity.roothash=cd" -- single', "-- open /dev/null root /dev/null cd"),
    (f'{GOOD} blake3_verity.hash="PARTLABEL=here"', "-- open /dev/null root /dev/zero ab"),
    (f"{GOOD} blake3-verity.options=hash-offset=8,fec-device=PARTLABEL=here",
     "--hash-offset=8 --fec-device=/dev/zero -- open /dev/null root /dev/null ab"),
])
def test_calls(open_root, cmdline, call):
    done = open_root(cmdline)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (9, call, "")


@pytest.mark.parametrize("cmdline, status, message", [
    (f"{GOOD} blake3-verity.data=PARTLABEL=late", 75, "waiting for PARTLABEL=late"),
    (f"{GOOD} blake3-verity.hash=/dev/late", 75, "waiting for /dev/late"),
    (f"{GOOD} blake3-verity.options=fec-device=/dev/late", 75, "waiting for /dev/late"),
    (f"{GOOD} root=UUID=1", 1, "use root=/dev/mapper/root"),
    (f"{GOOD} -- root=UUID=1", 1, "use root=/dev/mapper/root"),
    (f'{GOOD} "root=UUID=1"', 1, "use root=/dev/mapper/root"),
    (f"{GOOD} blake3-verity.roothash=", 1, "add blake3-verity.roothash="),
    ("root=/dev/mapper/root blake3-verity.roothash=ab", 1, "add blake3-verity.data="),
    (f"{GOOD} blake3-verity.option=x", 1, "blake3-verity.option=x is none of"),
])
def test_opens_nothing(open_root, cmdline, status, message):
    done = open_root(cmdline)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


@pytest.mark.parametrize("program", ["blake3-verity", "dmsetup"])
def test_missing_tool_stops_the_boot(open_root, tmp_path, program):
    (tmp_path / program).unlink()
    done = open_root(GOOD)
    assert done.returncode == 1 and f"{program} is not in this initramfs" in done.stderr
