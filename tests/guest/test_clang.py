# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""clang compiles the module for the older kernels.  On Linux 7.3, KUnit runs its code too."""

import pytest

from rig import CACHE, ROOT, build, kbuild
from rig.cache import cached
from rig.install import require
from rig.kernel import toolchain
from rig.shell import JOBS, run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("arch", ["x86_64", "arm64"])
@pytest.mark.parametrize("version", ["6.1", "6.12"])
def test_compiles_without_a_warning(version, arch, tmp_path):
    require("kernel")
    make = ("make", "-s", JOBS, f"ARCH={arch}", *toolchain(arch, clang=True))
    headers = cached(CACHE / f"kernels/headers-clang-{version}-{arch}", lambda path: run(
        *make, "-C", kbuild.source(version), f"O={path}", "defconfig", "modules_prepare"))
    run("cp", "--parents", "-t", tmp_path, *(path.relative_to(ROOT) for path in build.sources()),
        cwd=ROOT)
    assert run(*make, "-C", headers, f"M={tmp_path}", "blake3.o") == ""
    assert "clang" in run("readelf", "-p", ".comment", tmp_path / "blake3.o")
