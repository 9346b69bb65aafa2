# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The packages cross-build, their programs run, and 32-bit ones reach beyond 4 GiB."""

import re
import shutil
from functools import cache

import pytest
from blake3 import blake3
from debian_root import Root, bootstrap

from rig import BUILD, ROOT
from rig.backport import qemu_user
from rig.install import require
from rig.shell import project_files, run

pytestmark = pytest.mark.slow

# The compiler's target, the emulator, and a backend that the library must have.
PORTS = {
    "arm64": ("aarch64-linux-gnu", "qemu-aarch64", "neon"),
    "riscv64": ("riscv64-linux-gnu", "qemu-riscv64", "rvv"),
    "armhf": ("arm-linux-gnueabihf", "qemu-arm", "neon"),
}
GiB = 1 << 30
MARK = b"beyond 4 GiB"


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    """Build for a port, and return a function that runs one of the packaged programs."""
    # Debian 12 has no libraries for riscv64.
    base = bootstrap("debian-cross-root", "trixie", "apt", ["build-essential", "debhelper"])
    root = Root.new(tmp_path_factory.mktemp("cross") / "root", base)
    # The man pages of libkcapi-dev differ between ports, which dpkg refuses.
    root.write("etc/dpkg/dpkg.cfg.d/no-man", "path-exclude=/usr/share/man/*\n")
    root.sh(f"""
        for arch in {" ".join(PORTS)}; do dpkg --add-architecture $arch; done
        sed -i 's/arch=amd64 //' /etc/apt/sources.list
        apt-get update""")
    require("check")

    @cache
    def port(arch):
        triple, qemu, _ = PORTS[arch]
        for name in project_files():
            (root.path / arch / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, root.path / arch / "source" / name)
        log = root.sh(f"""
            cd /{arch}/source
            apt-get install -y --no-install-recommends gcc-{triple} libc6-dev-{arch}-cross
            apt-get build-dep -y --no-install-recommends --host-architecture {arch} .
            dpkg-buildpackage --host-arch {arch} --build=any --no-sign
            for deb in ../*.deb; do dpkg-deb -x $deb ../files; done""")
        assert not re.findall(r"^\S+\.[chS]:\d+.* warning: .*", log, re.M)
        files = root.path / arch / "files/usr"
        libraries = f"{files}/lib/{triple}:{root.path}/usr/lib/{triple}"

        def program(name, *args, backend=""):
            return run(qemu_user(qemu), "-L", root.path, "-E", f"LD_LIBRARY_PATH={libraries}",
                       "-E", f"BLAKE3_BACKEND={backend}",
                       *(["-cpu", "rv64,v=true"] if arch == "riscv64" else []),
                       files / "bin" / name, *args)

        program.folder = root.path / arch
        return program

    yield port
    shutil.rmtree(root.path)


@pytest.mark.parametrize("arch", PORTS)
def test_packages_cross_build_and_run(port, arch, tmp_path):
    program, (triple, _, backend) = port(arch), PORTS[arch]
    built = {deb.name.partition("_")[0] for deb in program.folder.glob(f"*_{arch}.deb")}
    assert built >= {"blake3-tools", "libkblake3-1", "libkblake3-dev"}
    link = program.folder / f"files/usr/lib/{triple}/blake3-kmod/fips.so"
    assert "x86_64" not in str(link.readlink())

    data = bytes(i % 251 for i in range(100_000))
    (tmp_path / "data").write_bytes(data)
    assert (program("blake3sum", "--no-names", tmp_path / "data", backend=backend)
            == f"{blake3(data).hexdigest()}\n")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A file that is a hole of 4 GiB, and then a little data."""
    path = tmp_path_factory.mktemp("large") / "file"
    with open(path, "wb") as file:
        file.seek(4 * GiB)
        file.write(MARK.ljust(8192))
    yield path
    shutil.rmtree(path.parent)


def test_32_bit_blake3sum_hashes_over_4_gib(port, large):
    want = blake3().update_mmap(large).hexdigest(seek=5 * GiB)
    # Emulated NEON is slower than scalar code.
    assert port("armhf")("blake3sum", "--no-names", f"--seek={5 * GiB}", large,
                         backend="arm") == f"{want}\n"


def test_32_bit_blake3_stream_reads_and_updates_beyond_4_gib(port, large):
    outboard, out, before = map(large.with_name, ("outboard", "out", "before"))
    flags = ("--outboard", outboard, f"--start={4 * GiB}", f"--count={len(MARK)}")
    run(BUILD / "bin/blake3-stream", "encode", large, "--outboard", outboard)
    old = blake3().update_mmap(large).hexdigest()
    port("armhf")("blake3-stream", "decode", old, large, out, *flags)
    assert out.read_bytes() == MARK
    port("armhf")("blake3-stream", "decode", old, large, "--into", before, *flags)
    with open(large, "r+b") as file:
        file.seek(4 * GiB)
        file.write(MARK.upper())
    new = port("armhf")("blake3-stream", "update", old, large, "--before", before, *flags).strip()
    assert old != new == blake3().update_mmap(large).hexdigest()


def test_32_bit_blake3_verity_keeps_its_tree_beyond_4_gib(port, tmp_path):
    image, offset = tmp_path / "image", f"--hash-offset={5 * GiB}"
    image.write_bytes(bytes(i % 251 for i in range(200 * 4096)))
    report = port("armhf")("blake3-verity", "format", image, image, offset, "--data-blocks=200")
    digest = re.search(r"Root hash:\s+(\w+)", report)[1]
    assert image.stat().st_size > 5 * GiB
    run(BUILD / "bin/blake3-verity", "verify", image, image, digest, offset)
    port("armhf")("blake3-verity", "verify", image, image, digest, offset)
