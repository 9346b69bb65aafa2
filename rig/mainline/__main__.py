# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""python3 -m rig.mainline KERNEL_SOURCE, which "make series" runs."""

import sys
from pathlib import Path

from .. import BUILD, RigError
from . import write

try:
    write(Path(sys.argv[1]).expanduser(), BUILD / "series")
except RigError as error:
    sys.exit(f"error: {error}")
print(f"The series is in {BUILD / 'series'}")
