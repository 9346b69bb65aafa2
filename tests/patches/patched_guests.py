# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the tests of the patched kernels share."""

import pytest

from rig import build, patched
from rig.guest import Guest
from rig.install import require
from rig.machines import Qemu

# QEMU's kernels have KASAN and lockdep.  User-Mode Linux has the host's widest vectors.
CHECKED = [pytest.param((version, False), id=version) for version in patched.VERSIONS]
UML = [pytest.param((version, True), id=f"uml-{version}") for version in patched.VERSIONS]
KERNELS = [*CHECKED, *UML]
TIMEOUT = 1800


def new_guest(version, uml):
    require("slow/patched")
    guest = Guest(patched.kernel(version, uml), None if uml else Qemu(cpus=2),
                  "bdev_allow_write_mounted=1")
    guest.add_program(build.probe())
    return guest
