# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A library to preload, with which a guest seems to have high memory."""

from pathlib import Path

from rig.shell import run


def library(folder):
    run("cc", "-shared", "-fPIC", "-o", folder / "high_memory.so", Path(__file__).with_suffix(".c"))
    return folder / "high_memory.so"
