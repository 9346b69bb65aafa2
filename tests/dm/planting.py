# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A verity-blake3 with a bug in it, to show that the tests would notice."""

import shutil

from rig import ROOT, build


def plant(guest, folder, name, right, wrong):
    """Give the guest a target in whose file dm/NAME one piece of text is replaced."""
    copy = shutil.copytree(build.module(guest.kernel).parent, folder / "copy")
    text = (ROOT / "dm" / name).read_text()
    assert text.count(right) == 1
    (copy / "dm" / name).write_text(text.replace(right, wrong))
    guest.add_module(build.kbuild(guest.kernel, copy), copy / "dm-verity-blake3.ko")
