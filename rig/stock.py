# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Distribution kernels, unpacked so that they boot and build modules from the cache."""

import platform
import re
import struct
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import CACHE, RigError, backport
from .archive import Archive
from .cache import cached
from .install import install, require
from .kernel import ARCHES, SUITES, Kernel, toolchain
from .shell import run

PART = re.compile(r"linux-(image|binary|modules|headers|kbuild|base|hwe)-(?!.*-unsigned)")


def parts(archive: Archive, *packages: str) -> set[str]:
    """The kernel's own packages, by way of meta-packages."""
    found = set(packages)
    for package in packages:
        found |= parts(archive, *filter(PART.match, archive.depends(package)))
    return found


def relocate(root: Path) -> None:
    """Point the headers' absolute paths at the place where they really are."""
    for headers in root.glob("usr/src/linux-headers-*"):
        for link in headers.iterdir():
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(root / target.relative_to("/"))
        makefile = headers / "Makefile"
        if not makefile.is_symlink():
            makefile.write_text(re.sub(r"(?<=[ =])(?=/usr/src/)", str(root), makefile.read_text()))


def decompress(image: Path, folder: Path) -> None:
    """Take the ELF file out of a bzImage.  An emulator would spend seconds on it at each boot."""
    data = image.read_bytes()
    # The boot protocol's setup_sects, payload_offset and payload_length.
    offset, length = struct.unpack_from("<II", data, 0x248)
    payload = data[(data[0x1f1] + 1) * 512 + offset:][:length]
    # The last four bytes are the uncompressed size.  zstd also reads xz.
    (folder / "payload").write_bytes(payload[:-4])
    require("guest")
    run("zstd", "-d", "--rm", folder / "payload", "-o", folder / "vmlinux")


def fetch(name: str, archive: Archive, flavour: str, arch: str) -> Kernel:
    def unpack(root: Path) -> None:
        packages = parts(archive, f"linux-image-{flavour}", f"linux-headers-{flavour}")
        build_tools = {package for package in packages if package.startswith("linux-kbuild")}
        archive.extract(root, *sorted(packages - build_tools))
        if build_tools:
            Archive(archive.suite).extract(root, *build_tools)
        if archive.suite.startswith(backport.SUITE.suite):
            backport.wrap(next(root.glob("usr/lib/linux-kbuild-*")))
        relocate(root)
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")
        run("depmod", "-b", root, next(root.glob("lib/modules/*")).name)

    variables = toolchain(arch)
    root = cached(CACHE / "kernels" / name, unpack)
    modules = next(root.glob("lib/modules/*"))
    image = next(path for path in (*root.glob(f"boot/vmlinu[xz]-{modules.name}"),
                                   modules / "vmlinuz") if path.exists())
    # BTF is for debuggers, and would take a pahole as new as the kernel.
    return Kernel(name, arch, modules.name, image, root / f"usr/src/linux-headers-{modules.name}",
                  modules, (*variables, "CONFIG_DEBUG_INFO_BTF_MODULES="))


def debian(version: str, arch: str = "x86_64") -> Kernel:
    port = ARCHES[arch].debian
    suite = ARCHES[arch].suite if SUITES[version] == "bookworm" else SUITES[version]
    flavour = {"i386": "686-pae", "arm": "armmp"}.get(arch, port)
    # Debian 12 carries 6.12 beside its own 6.1, under longer names.
    if (version, suite) == ("6.12", "bookworm"):
        flavour = f"6.12-{flavour}"
    kernel = fetch(f"debian-{version}-{port}", Archive(suite, port), flavour, arch)
    if not kernel.release.startswith(f"{version}."):
        raise RigError(f"{suite} has moved on from Linux {version} to {kernel.release}")
    if arch == "x86_64":
        folder = cached(CACHE / f"kernels/debian-{version}-elf", partial(decompress, kernel.image),
                        [kernel.release])
        kernel = replace(kernel, elf=folder / "vmlinux")
    if suite.startswith(backport.SUITE.suite):
        # Its headers assume what the compiler that built it can do.
        compiler = backport.gcc(ARCHES[arch].cross.rstrip("-") or "x86_64-linux-gnu")
        # Debian 12's assembler for RISC-V cannot read its debugging information.
        flags = ["KCFLAGS=-g0"] if arch == "riscv" else []
        return replace(kernel, make=(*kernel.make, f"CC={compiler}", *flags))
    return kernel


def host() -> Kernel:
    """The stock kernel of this machine's distribution, with the compiler that built it."""
    system = platform.freedesktop_os_release()
    flavour = "amd64"
    if "ubuntu" in (system["ID"], *system.get("ID_LIKE", "").split()):
        # The first kernel of Ubuntu 22.04 is older than 6.1.
        flavour = "virtual-hwe-22.04" if system.get("UBUNTU_CODENAME") == "jammy" else "virtual"
    archive = Archive("host")
    kernel = fetch(archive.home.name, archive, flavour, "x86_64")
    compiler = f"gcc-{int(kernel.option('GCC_VERSION')) // 10000}"
    install({compiler})
    return replace(kernel, make=(*kernel.make, f"CC={compiler}"))
