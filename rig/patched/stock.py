# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The kernel's own targets without our patches, as modules that stand beside the patched ones."""

import re
import shutil
from pathlib import Path

from .. import build, kbuild
from ..kernel import Kernel

OBJECTS = {"verity": "dm-verity-target.o dm-verity-fec.o", "integrity": "dm-integrity.o"}


def target(kernel: Kernel, version: str, name: str, scratch: Path) -> Path:
    """Build the module of the target NAME-stock."""
    folder = scratch / f"{name}-stock"
    folder.mkdir()
    for pattern in (f"dm-{name}*", "dm-audit.h", "dm-bio-record.h"):
        for source in kbuild.source(version).glob(f"drivers/md/{pattern}"):
            shutil.copy(source, folder)
    for source in folder.glob("*.c"):
        # A slab cache needs a name of its own too.
        source.write_text(re.sub(rf'(\.name\s*= "{name}|"integrity_journal_io)"', r'\1-stock"',
                                 source.read_text()))
    (folder / "Kbuild").write_text(f"obj-m := dm-{name}-stock.o\n"
                                   f"dm-{name}-stock-y := {OBJECTS[name]}\n")
    return build.kbuild(kernel, folder)
