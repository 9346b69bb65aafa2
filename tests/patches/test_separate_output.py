# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A kernel tree that holds BLAKE3 builds with O=, however its kbuild defines $(src).

Up to Linux 6.9, $(src) is relative to the source tree while make runs in the
output tree.  Up to 6.2, an --include-dir option hides that.  Debian has no
kernel in between, so 6.1 without that option stands in for 6.3 to 6.9.  The
patched kernels cover 6.10 and later.
"""

import pytest

from rig import kbuild
from rig.install import require
from rig.patched import ADD_TO_KERNEL
from rig.shell import JOBS, run

pytestmark = pytest.mark.slow

# The option goes, and kbuild's one include that relied on it gets a full path.
AS_IN_6_3 = {"Makefile": ("MAKEFLAGS += --include-dir=$(abs_srctree)\n", ""),
             "scripts/Makefile.asm-generic": ("-include $(src)/", "-include $(srctree)/$(src)/")}


def test_kbuild_before_linux_6_10(tmp_path):
    require("kernel")
    tree, out = tmp_path / "linux", tmp_path / "out"
    run("cp", "-as", kbuild.source("6.1"), tree)
    run(ADD_TO_KERNEL, tree)
    (tmp_path / "wanted").write_text("CONFIG_64BIT=y\nCONFIG_CRYPTO_LIB_BLAKE3=y\n")
    make = ("make", "-s", "-C", tree, f"O={out}", "ARCH=x86_64", JOBS)
    run(*make, f"KCONFIG_ALLCONFIG={tmp_path}/wanted", "allnoconfig")
    # This also shows that the library needs no crypto API.
    assert "CONFIG_CRYPTO=" not in (out / ".config").read_text()

    for changes in ({}, AS_IN_6_3):
        for name, (old, new) in changes.items():
            text = (tree / name).read_text()
            assert text.count(old) == 1
            # It is a link into the source that all builds share.
            (tree / name).unlink()
            (tree / name).write_text(text.replace(old, new))
        (out / "lib/crypto/blake3/built-in.a").unlink(missing_ok=True)
        run(*make, "lib/crypto/blake3/")
        assert " T blake3_finup_many\n" in run("nm", out / "lib/crypto/blake3/built-in.a")
