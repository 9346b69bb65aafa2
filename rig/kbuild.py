# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Small kernels, built from Debian's linux-source packages."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from . import CACHE, ROOT, RigError
from .archive import Archive
from .cache import cached
from .install import require
from .kernel import ARCHES, LLVM, SUITES, Kernel, toolchain
from .shell import JOBS, run, say

# Guests need no TCP, which is a fifth of the build.  Without it, Linux 6.12 fails to link over a
# function that nothing calls, and this option makes gcc drop that function.
WITHOUT_TCP = {"6.12": ["CFLAGS_request_sock.o=-fwhole-program"]}
# The patches without which an architecture and version cannot run on every host.
REPAIRS = {("um", "6.12"): [ROOT / "rig/uml-6.12-amx.patch"]}
# User-Mode Linux has only portable SHA-256, which is no fair rival.  This gives Linux 7.3 its
# x86 code, which chooses SHA-NI or AVX2 as it would on real hardware.  The two macros stand in
# for a function and a field that User-Mode Linux lacks; the field matters only on Zhaoxin CPUs.
FAST_SHA256 = """
CFLAGS_sha256.o += -DCONFIG_CRYPTO_LIB_SHA256_ARCH -I$(src)/x86 -include asm/cpufeature.h
CFLAGS_sha256.o += '-Dcpu_has_xfeatures(...)=true' -Dx86=cache_alignment
libsha256-y += $(patsubst %,x86/sha256-%-asm.o,ssse3 avx avx2 ni)
"""


def tarball(version: str, suite: str, scratch: Path) -> Path:
    """The source of a version: from the folder LINUX_TARBALLS if it is there, or from Debian."""
    if folder := os.environ.get("LINUX_TARBALLS"):
        for path in sorted(Path(folder).glob(f"linux-{version}.*tar.xz")):
            return path
    try:
        Archive(suite).extract(scratch, f"linux-source-{version}")
    except RigError as error:
        raise RigError(f"{error}\nIf {suite} no longer has Linux {version}, set "
                       f"LINUX_TARBALLS to a folder that holds linux-{version}.N.tar.xz.") from None
    return scratch / f"usr/src/linux-source-{version}.tar.xz"


def source(version: str) -> Path:
    """The unpacked source, which all builds share and none may change."""
    def unpack(path: Path) -> None:
        with tempfile.TemporaryDirectory(dir=path) as scratch:
            # One driver's register lists are a third of the tree.
            run("tar", "-C", path, "--strip-components=1", "--no-same-owner", "-I", "xz -T0",
                "--exclude=drivers/gpu/drm/amd/include", "-xf",
                tarball(version, suite, Path(scratch)))

    suite = SUITES[version]
    require("base")
    return cached(CACHE / "source" / f"linux-{version}", unpack)


def patch_into(tree: Path, pristine: Path, patches: Sequence[Path],
               prepare: Callable[[Path], object] | None) -> None:
    """Make tree from hard links, with new times only where it differs from last time."""
    staged = tree.with_name("staged")
    tree.mkdir(exist_ok=True)
    run("rm", "-rf", staged)
    run("cp", "-al", pristine, staged)
    if prepare:
        prepare(staged)
    for patch in patches:
        run("patch", "-p1", "--fuzz=0", "--batch", "-d", staged, "-i", patch.resolve())
    for name in set(run("find", tree, staged, "-type", "f", "-links", "1",
                        "-printf", "%P\n").splitlines()):
        old, new = tree / name, staged / name
        if new.exists():
            if not (old.exists() and old.read_bytes() == new.read_bytes()):
                old = Path(shutil.copy(new, tree.with_name("fresh")))
            old.replace(new)
    run("rm", "-rf", tree)
    staged.rename(tree)


def extend(makefile: Path, first: str = "", last: str = "") -> None:
    text = makefile.read_text()
    # It may be a hard link into the source that all builds share.
    makefile.unlink()
    makefile.write_text(f"{first}\n{text}{last}")


def check_config(tree: Path, wanted: str, got: str) -> None:
    """Kconfig drops options in silence.  Only those that this version lacks may go."""
    for name, value in dict(re.findall(r"^CONFIG_(\w+)=(.*)$", wanted, re.M)).items():
        if value != "n" and f"\nCONFIG_{name}={value}\n" not in got and run(
                "sh", "-c", f"grep -rlE --include='Kconfig*' '^(menu)?config {name}$' . || :",
                cwd=tree):
            raise RigError(f"CONFIG_{name}={value} did not take: one of its dependencies is off")


def build(name: str, version: str, arch: str, fragments: Sequence[str | Path], *,
          clang: bool = False, patches: Sequence[Path] = (),
          prepare: Callable[[Path], object] | None = None,
          inputs: Sequence[str | Path] = ()) -> Kernel:
    """Build a kernel from allnoconfig, or bring the one cached under that name up to date.

    A fragment is a path, or a name in rig/configs; "base" and the architecture's
    come first.  prepare(tree) may add or replace files before the patches go on,
    but must not write into one, for they are hard links.  inputs are what it reads.
    """
    require("kernel")
    patches = [*REPAIRS.get((arch, version), ()), *patches]
    files = [f if isinstance(f, Path) else ROOT / f"rig/configs/{f}.config"
             for f in ("base", arch, *fragments)]
    wanted = "".join(line for f in files for line in f.read_text().splitlines(keepends=True)
                     if line.startswith("CONFIG_"))
    variables = (f"ARCH={arch}", *toolchain(arch, clang))
    home = CACHE / "kernels" / name
    out, image = home / "obj", ARCHES[arch].image

    def make(_: Path) -> None:
        tree = source(version)
        say(f"Building the {name} kernel, which takes some minutes the first time")
        if patches or prepare:
            patch_into(home / "src", tree, patches, prepare)
            tree = home / "src"
        (home / "wanted").write_text(wanted)
        kbuild = ("make", "-s", "-C", str(tree), f"O={out}", JOBS, *variables,
                  *WITHOUT_TCP.get(version, ()))
        run(*kbuild, f"KCONFIG_ALLCONFIG={home}/wanted", "allnoconfig")
        check_config(tree, wanted, (out / ".config").read_text())
        (home / "log").write_text(run(*kbuild, Path(image).name, "modules"))
        shutil.rmtree(home / "lib", ignore_errors=True)
        run(*kbuild, f"INSTALL_MOD_PATH={home}", "modules_install")

    compiler = run(f"clang-{LLVM}" if clang else f"{ARCHES[arch].cross}gcc", "--version")
    cached(home, make, [version, compiler, wanted, *patches, *inputs], incremental=True)
    release = (out / "include/config/kernel.release").read_text().strip()
    return Kernel(name, arch, release, out / image, out, home / "lib/modules" / release, variables)
