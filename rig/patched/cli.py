# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The command line that the demonstration and the benchmark share."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from .. import RigError
from ..install import require
from . import VERSIONS


def main(act: Callable[[str, Path], None]) -> None:
    """Call act with a kernel version and a scratch directory."""
    parser = argparse.ArgumentParser()
    parser.add_argument("version", choices=VERSIONS)
    version = parser.parse_args().version
    try:
        require("guest", "tools", "slow/patched")
        with tempfile.TemporaryDirectory() as scratch:
            act(version, Path(scratch))
    except (RigError, AssertionError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
