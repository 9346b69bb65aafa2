# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""make demo, on a user's own folder."""

import random
import subprocess

import pytest
from blake3 import blake3

from rig import ROOT


def demo(folder):
    return subprocess.run(["make", "-C", ROOT, "demo", f"DIR={folder}"], text=True,
                          capture_output=True)


def test_a_changed_byte_is_refused(tmp_path):
    folder, data = tmp_path / "it's $HOME", random.Random(1).randbytes(300_000)
    folder.mkdir()
    (folder / 'a "b" c').write_bytes(data)
    done = demo(folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{blake3(data).hexdigest()}  in the guest's kernel" in done.stdout
    assert "Input/output error" in done.stdout


@pytest.mark.parametrize("name, cause", [("", "no file"), ("missing", "No such file")])
def test_a_useless_folder_is_refused(tmp_path, name, cause):
    done = demo(tmp_path / name)
    assert done.returncode and cause in done.stderr and "set DIR" in done.stderr
