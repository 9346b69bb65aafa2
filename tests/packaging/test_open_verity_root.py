# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""How the initramfs reads the kernel command line.  The programs that it calls are stand-ins."""

import subprocess

import pytest

from rig import ROOT

GOOD = "root=/dev/mapper/root blake3-verity.data=/dev/null blake3-verity.roothash=ab"
STAND_INS = {
    "modprobe": "",
    "blake3-verity": 'echo "$*"',
    "blkid": '[ "$3" = PARTLABEL=here ] && echo /dev/zero',
}


@pytest.fixture
def open_root(tmp_path):
    for name, script in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    # It would find its work done on a machine that has a device of this name.
    script = (ROOT / "packaging/open-verity-root").read_text().replace(
        "-e /dev/mapper/root", f"-e {tmp_path}/root")
    return lambda cmdline: subprocess.run(["/bin/sh", "-c", script, "sh", cmdline], text=True,
                                          env={"PATH": str(tmp_path)}, capture_output=True)


@pytest.mark.parametrize("cmdline, call", [
    ("root=/dev/vda quiet", ""),
    (f"root=/dev/vda -- {GOOD}", ""),
    (GOOD, "-- open /dev/null root /dev/null ab"),
    (f"root=UUID=1 {GOOD}", "-- open /dev/null root /dev/null ab"),
    (f'{GOOD} blake3_verity.hash="PARTLABEL=here"', "-- open /dev/null root /dev/zero ab"),
    (f"{GOOD} blake3-verity.options=hash-offset=8,fec-device=PARTLABEL=here",
     "--hash-offset=8 --fec-device=/dev/zero -- open /dev/null root /dev/null ab"),
])
def test_calls(open_root, cmdline, call):
    done = open_root(cmdline)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, call, "")


@pytest.mark.parametrize("cmdline, status, message", [
    (f"{GOOD} blake3-verity.data=PARTLABEL=late", 75, "waiting for PARTLABEL=late"),
    (f"{GOOD} blake3-verity.hash=/dev/late", 75, "waiting for /dev/late"),
    (f"{GOOD} blake3-verity.options=fec-device=/dev/late", 75, "waiting for /dev/late"),
    (f"{GOOD} root=UUID=1", 1, "use root=/dev/mapper/root"),
    (f"{GOOD} blake3-verity.roothash=", 1, "add blake3-verity.roothash="),
    ("root=/dev/mapper/root blake3-verity.roothash=ab", 1, "add blake3-verity.data="),
    (f"{GOOD} blake3-verity.option=x", 1, "blake3-verity.option=x is none of"),
])
def test_opens_nothing(open_root, cmdline, status, message):
    done = open_root(cmdline)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_missing_tool_stops_the_boot(open_root, tmp_path):
    (tmp_path / "blake3-verity").unlink()
    done = open_root(GOOD)
    assert done.returncode == 1 and "install the tools" in done.stderr
