# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Sets a machine up, and builds and boots the kernels that test the module."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("BUILD", "build")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "blake3-kmod"


class RigError(Exception):
    """A failure whose message tells the user all there is to know."""
