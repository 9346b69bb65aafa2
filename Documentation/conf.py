# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Sphinx's settings.  "make docs" provides the environment."""

import os
import sys
from pathlib import Path

linux = Path(os.environ["LINUX_SOURCE"])
sys.path.insert(0, str(linux / "Documentation/sphinx"))

project = "blake3-kmod"
version = release = os.environ["VERSION"]
html_show_copyright = False

extensions = ["kerneldoc"]
kerneldoc_bin = str(linux / "scripts/kernel-doc")
kerneldoc_srctree = str(Path(__file__).resolve().parent.parent)
primary_domain = "c"
highlight_language = "none"
