# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Programs for the guests.  fsverity and veritysetup get the patches in patches/."""

from pathlib import Path

from .. import BUILD, CACHE, ROOT, build
from ..archive import Archive
from ..cache import cached
from ..install import require
from ..shell import JOBS, run
from . import series

ARCHIVE = Archive("trixie")


def upstream(package: str) -> Path:
    """The upstream release that Debian's package is made from."""
    def fetch(path: Path) -> None:
        ARCHIVE.apt("apt-get", "-q", "source", "--tar-only", package, cwd=path, kind="deb-src")
        (path / "tree").mkdir()
        run("tar", "-C", path / "tree", "--strip-components=1", "--no-same-owner",
            "-xf", next(path.glob("*.orig.tar.?z")))

    return cached(CACHE / "source" / package, fetch) / "tree"


def patch_copy(package: str, into: Path) -> None:
    run("cp", "-R", f"{upstream(package)}/.", into)
    for patch in series(package):
        run("patch", "-p1", "--fuzz=0", "--batch", "-d", into, "-i", patch)


def fsverity() -> Path:
    def make(path: Path) -> None:
        patch_copy("fsverity-utils", path)
        run("make", "-C", path, JOBS, f"CPPFLAGS=-I{ROOT}/include", "CFLAGS=-O2 -Werror",
            f"LDFLAGS=-L{BUILD}/lib -Wl,-rpath,{BUILD}/lib", "fsverity")

    require("slow/patched")
    build.make("lib")
    inputs = [ROOT / "include/crypto/blake3.h", *series("fsverity-utils")]
    return cached(BUILD / "patched/fsverity-utils", make, inputs) / "fsverity"


def enable(arch: str = "x86_64") -> Path:
    return build.program(Path(__file__).with_name("enable.c"), arch)


def veritysetup() -> Path:
    """With the kernel backend, so it runs only where AF_ALG does."""
    def make(path: Path) -> None:
        patch_copy("cryptsetup", path)
        run("meson", "setup", "--buildtype=plain", "-Dcrypto-backend=kernel", "-Dasciidoc=disabled",
            *(f"-D{name}=false" for name in ("blkid", "nls", "ssh-token", "udev")), "out", cwd=path)
        run("ninja", "-C", path / "out", JOBS, "src/veritysetup")

    require("slow/cryptsetup")
    return cached(CACHE / "patched-cryptsetup", make, series("cryptsetup")) / "out/src/veritysetup"
