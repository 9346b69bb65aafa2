# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The files of a guest: busybox, programs with their libraries, and modules."""

import re
import shutil
import subprocess
from pathlib import Path

from . import RigError
from .archive import Archive
from .kernel import ARCHES, Kernel
from .shell import run, which

# What guests of another architecture can run.
FOREIGN = ("busybox-static", "dmsetup", "kcapi-tools", "libc6", "libcap2", "libdevmapper1.02.1",
           "libgcc-s1", "libkcapi1", "libpcre2-8-0", "libselinux1", "libudev1")


class Initramfs:
    def __init__(self, kernel: Kernel, root: Path) -> None:
        self.kernel, self.root = kernel, root
        self.moddir = f"lib/modules/{kernel.release}"
        arch = ARCHES[kernel.arch]
        self.foreign = Archive(arch.suite, arch.debian).unpack(*FOREIGN) if arch.cross else None
        for folder in ("dev", "etc", "mnt", "proc", "run", "sbin", "sys", "tmp", "usr/bin",
                       "usr/sbin", self.moddir):
            (root / folder).mkdir(parents=True)
        self.add_program("busybox")

    def add_file(self, name: str, content: Path | bytes | str, mode: int = 0o755) -> None:
        """Content is a host file to copy, or the bytes or text themselves."""
        path = self.root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)

    def add_program(self, *programs: str | Path) -> None:
        """Put programs, given by path or by name, in /bin and their libraries in /lib."""
        for program in programs:
            path = program if isinstance(program, Path) else self.find(program)
            self.add_file(f"bin/{Path(program).name}", path)
            self.add_libraries(path)

    def find(self, name: str) -> Path:
        if not self.foreign:
            return which(name)
        for folder in ("bin", "sbin", "lib/*"):
            for path in (*self.foreign.glob(f"{folder}/{name}"),
                         *self.foreign.glob(f"usr/{folder}/{name}")):
                return path
        raise RigError(f"{name} is in none of the packages that {self.kernel.arch} guests get")

    def add_libraries(self, elf: Path) -> None:
        """Add what a program or a shared object needs in order to load."""
        headers = run("readelf", "-ld", elf)
        needed = re.findall(r"Shared library: \[(.*)\]", headers)
        for loader in re.findall(r"program interpreter: (.*)\]", headers):
            self.add_file(loader, self.find(Path(loader).name) if self.foreign else Path(loader))
        if self.foreign:
            for name in needed:
                if not (self.root / "lib" / name).exists():
                    self.add_file(f"lib/{name}", self.find(name))
                    self.add_libraries(self.find(name))
        elif needed:
            for name, path in re.findall(r"(\S+) => (/.*) \(0x", run("ldd", elf)):
                self.add_file(f"lib/{name}", Path(path))

    def add_module(self, *modules: str | Path) -> None:
        """Make modules known to modprobe: a .ko file, or one of the kernel's by name or alias."""
        for module in modules:
            if isinstance(module, Path):
                self.add_file(f"{self.moddir}/{module.name}", module)
                # It needs modules of ours, which the caller adds, and perhaps the kernel's.
                needed = run("modinfo", "-F", "depends", module).strip().split(",")
                self.add_module(*(name for name in needed if name and "blake3" not in name))
                continue
            plan = run("modprobe", "-C", "/dev/null", "-d", self.kernel.modules.parents[2],
                       "-S", self.kernel.release, "--show-depends", module)
            for path in map(Path, re.findall(r"^insmod (.*\.ko\S*)", plan, re.M)):
                name = f"{self.moddir}/{path.name}"
                self.add_file(name, path, 0o644)
                if path.suffix != ".ko":
                    run({".xz": "xz", ".zst": "zstd"}[path.suffix], "-df", self.root / name)
                    (self.root / name).unlink(missing_ok=True)

    def pack(self, archive: Path) -> None:
        run("depmod", "-b", self.root, self.kernel.release)
        names = b"\0".join(bytes(path.relative_to(self.root)) for path in self.root.rglob("*"))
        subprocess.run(["cpio", "--quiet", "-0", "-o", "-H", "newc", "-R", "0:0", "-O", archive],
                       input=names + b"\0", cwd=self.root, check=True)
