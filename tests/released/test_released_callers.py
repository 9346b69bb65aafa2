# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A program and a module that were built against a release run with today's code.

A release's folder has all that such a build reads: the headers, the library's version
script, and the Module.symvers that it gave on Debian's Linux 6.12.
"""

import re
import shutil
from pathlib import Path

import pytest
from blake3 import blake3

from rig import BUILD, build, kernels
from rig.guest import Guest
from rig.shell import run

CALLER = Path(__file__).with_name("caller")
WANTED = {
    "batch": blake3(bytes(32 + 4096), key=bytes(32)).hexdigest(),
    "xof": blake3(bytes(32), key=bytes(32)).hexdigest(seek=100),
    "derived": blake3(bytes(65536 + 5000), derive_key_context="abc").hexdigest(),
    "sho": blake3(bytes(5000), key=blake3(b"abc").digest()).hexdigest(seek=64),
    "decoded": blake3(b"abc").hexdigest(),
}


@pytest.fixture(params=["593ec98"])
def release(request):
    return Path(__file__).with_name(request.param)


def results(text):
    return dict(re.findall(r"result (\w+) (\w+)", text))


def test_a_program(release, tmp_path):
    """It links with empty functions in place of the released library, and imports them all."""
    script = release / "libkblake3.map"
    names = re.findall(r"\t(blake3\w*);", script.read_text())
    (tmp_path / "stub.c").write_text("".join(f"void {name}(void) {{}}\n" for name in names))
    (tmp_path / "all.c").write_text("#include <crypto/blake3_stream.h>\n"
                                    f"void *all[] = {{ {', '.join(names)} }};\n")
    run("cc", "-shared", "-Wl,-soname,libkblake3.so.0", f"-Wl,--version-script={script}",
        "-o", "stub.so", "stub.c", cwd=tmp_path)
    run("cc", "-Wall", "-Wextra", "-Werror", f"-I{release}/include", "-o", "caller",
        CALLER / "caller.c", "all.c", "stub.so", cwd=tmp_path)
    assert results(run("env", f"LD_LIBRARY_PATH={BUILD}/lib", tmp_path / "caller")) == WANTED


def test_a_module(release, tmp_path):
    kernel = kernels.get("6.12")
    assert "\nCONFIG_MODVERSIONS=y\n" in kernel.config.read_text()
    guest = Guest(kernel)
    guest.add_module(build.module(kernel), build.kbuild(
        kernel, shutil.copytree(CALLER, tmp_path / "caller"), f"RELEASE={release}"))
    result = guest.run({"load": "modprobe caller"})["load"]
    assert result.check() == "" and results(result.log) == WANTED


def test_every_export_keeps_its_version(release):
    def exports(folder):
        return set(re.findall(r"^(\w+)\t(\w+)\t.*?\t(.*)",
                              (folder / "Module.symvers").read_text(), re.M))

    assert set() < exports(release) <= exports(build.module(kernels.get("6.12")).parent)
