# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The modules compile for the kernels and compilers with which no guest runs them."""

import pytest

from rig import CACHE, ROOT, build, kbuild
from rig.cache import cached
from rig.install import require
from rig.kernel import toolchain
from rig.shell import JOBS, run

pytestmark = pytest.mark.slow

OBJECTS = ("blake3.o", "dm-verity-blake3.o")


@pytest.mark.parametrize("version, arch, compiler", [
    *((version, arch, "clang") for version in ("6.1", "6.12") for arch in ("x86_64", "arm64")),
    ("7.3", "arm", "GCC"), ("7.3", "riscv", "GCC")])
def test_compiles_without_a_warning(version, arch, compiler, tmp_path):
    def prepare(path):
        source = kbuild.source(version)
        run(*make, "-C", source, f"O={path}", "defconfig")
        run(source / "scripts/config", "-e", "MD", "-e", "BLK_DEV_DM", "-e", "DM_VERITY", "-e",
            "DM_VERITY_FEC", cwd=path)
        run(*make, "-C", path, "olddefconfig", "modules_prepare")

    require("kernel")
    make = ("make", "-s", JOBS, f"ARCH={arch}", *toolchain(arch, compiler == "clang"))
    headers = cached(CACHE / f"kernels/headers-{version}-{arch}-{compiler}", prepare)
    run("cp", "--parents", "-t", tmp_path, *(path.relative_to(ROOT) for path in build.sources()),
        cwd=ROOT)
    assert run(*make, "-C", headers, f"M={tmp_path}", *OBJECTS) == ""
    for name in OBJECTS:
        assert compiler in run("readelf", "-p", ".comment", tmp_path / name)
