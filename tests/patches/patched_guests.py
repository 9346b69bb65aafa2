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
# One for each lane of a batch, and the start of the next.
POSITIONS = range(18)
SPAN = 20


def new_guest(version, uml):
    require("slow/patched")
    guest = Guest(patched.kernel(version, uml), None if uml else Qemu(cpus=2),
                  "bdev_allow_write_mounted=1")
    guest.add_program(build.program(patched.HERE / "probe.c"))
    return guest


def probe(arguments, commands, block_size=4096):
    """A shell command that runs the probe.  Commands are (name, first block, blocks)."""
    sectors = block_size // 512
    lines = "".join(f"{name} {at * sectors} {n * sectors}\n" for name, at, n in commands)
    return f"probe {arguments} <<END\n{lines}END\n"


LINE = ("line", 0, 0)

RINGS = (1, 2, 3, 15, 16)


def shared_buffers(first):
    """A read for each of RINGS, in which every buffer of the ring receives several blocks."""
    return [*(command for ring in RINGS for command in (("ring", 1, ring), ("wrap", first, SPAN))),
            LINE]
