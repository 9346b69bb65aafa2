# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""DKMS gets only what sources.mk lists, and the tests of DKMS build for only one architecture."""

from rig import ROOT, build
from rig.shell import project_files


def test_sources_mk_lists_every_file_of_the_module():
    found = project_files("lib", "module", "dm", "asm", "arm", "arm64", "riscv", "compat/kernel",
                          ":(glob)blake3_*")
    listed = {*build.listed("blake3-files"), *build.listed("blake3-user")}
    assert found and {ROOT / path for path in found} - listed == set()
