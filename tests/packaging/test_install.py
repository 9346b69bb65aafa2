# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""make install into a staging folder, and what can be done with the result."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from blake3 import blake3

from rig import BUILD, ROOT, build, kernels
from rig.cache import cached
from rig.guest import Guest
from rig.shell import JOBS, run

VERSION = re.search(r"\((.*)\)", (ROOT / "debian/changelog").read_text())[1]
PREFIX = "/opt/two words"


def files(folder):
    return sorted(path for path in folder.rglob("*") if not path.is_dir())


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    path = tmp_path_factory.mktemp("stage")
    build.make("install", f"DESTDIR={path}", f"PREFIX={PREFIX}")
    return path


def test_dkms_and_the_man_pages_have_the_version(stage):
    assert run("bash", "-c", '. "$0"; echo "$PACKAGE_VERSION"',
               stage / f"usr/src/blake3-{VERSION}/dkms.conf", cwd=stage).strip() == VERSION
    pages = files(stage / PREFIX[1:] / "share/man")
    assert pages and all(f'"blake3-kmod {VERSION}"' in page.read_text() for page in pages)


def test_programs_run_with_the_installed_library(stage):
    names = [main.parent.name for main in ROOT.glob("tools/*/main.c")]
    assert names
    for name in names:
        program = f"{stage}{PREFIX}/bin/{name}"
        assert VERSION in run(program, "--version")
        assert str(BUILD) not in run("ldd", program)


def test_templates_name_the_prefix_and_not_the_stage(stage):
    for path in filter(Path.exists, files(stage)):
        assert not re.search(rb"@([A-Z]+DIR|PREFIX|VERSION)@", path.read_bytes()), path
        assert bytes(stage) not in path.read_bytes(), path
    hook = stage / "usr/share/initramfs-tools/hooks/blake3"
    assert f"'{PREFIX}/bin/blake3-verity'" in hook.read_text()


def test_uninstall_removes_ours_and_nothing_else(stage, tmp_path):
    copy = shutil.copytree(stage, tmp_path / "copy", symlinks=True)
    other = copy / PREFIX[1:] / "bin/other"
    other.touch()
    build.make("uninstall", f"DESTDIR={copy}", f"PREFIX={PREFIX}")
    assert files(copy) == [other]
    assert not list(copy.rglob("*blake3*"))


def test_a_program_builds_with_pkg_config(tmp_path, monkeypatch):
    build.make("install-tools", f"PREFIX={tmp_path}")
    monkeypatch.setenv("PKG_CONFIG_PATH", f"{tmp_path}/lib/pkgconfig")
    assert run("pkg-config", "--modversion", "libkblake3").strip() == VERSION
    (tmp_path / "abc.c").write_text(
        "".join(f"#include <crypto/{h.name}>\n" for h in ROOT.glob("include/crypto/*.h")) + """
        #include <stdio.h>
        int main(void)
        {
            uint8_t out[BLAKE3_HASH_SIZE];
            blake3("abc", 3, out);
            for (int i = 0; i < BLAKE3_HASH_SIZE; i++)
                printf("%02x", out[i]);
        }""")
    run("cc", "-Wall", "-Werror", "abc.c", f"-Wl,-rpath,{tmp_path}/lib",
        *run("pkg-config", "--cflags", "--libs", "libkblake3").split(), cwd=tmp_path)
    assert run(tmp_path / "a.out") == blake3(b"abc").hexdigest()
    assert "[libkblake3.so.1]" in run("readelf", "-d", tmp_path / "a.out")


def test_the_example_calls_a_module_built_from_the_installed_source(stage):
    kernel = kernels.get("6.12")
    source, example = stage / f"usr/src/blake3-{VERSION}", ROOT / "examples/kernel-module"

    def make(path):
        kbuild = ("make", "-C", kernel.kdir, JOBS, *kernel.make)
        run(*kbuild, f"M={shutil.copytree(source, path / 'build')}")
        run(source / "packaging/dkms/keep-api", path / "api", cwd=path / "build")
        run(*kbuild, f"M={shutil.copytree(example, path / 'example')}", f"BLAKE3_DIR={path}/api")

    built = cached(BUILD / "packaging/example", make,
                   [kernel.config, *files(source), *files(example)])
    guest = Guest(kernel)
    guest.add_module(*built.glob("*/blake3*.ko"))
    result = guest.run({"load": "modprobe blake3_example text=hello\n"
                                "cat /sys/module/blake3/version"})["load"]
    assert result.check() == f"{VERSION}\n"
    key = blake3(b"hello", derive_key_context="blake3_example session key")
    assert f"digest {blake3(b'hello').hexdigest()}" in result.log
    assert f"key {key.hexdigest()}" in result.log
    assert f"mac {blake3(b'hello', key=key.digest()).hexdigest()}" in result.log
    pages = [bytes([number]) * 4096 for number in range(16)]
    assert f"pages {blake3(b''.join(pages)).hexdigest()}" in result.log
    assert f"last of the batch {blake3(b'hello' + pages[-1]).hexdigest()}" in result.log


def refusal(kdir):
    done = subprocess.run(["make", "module", f"KDIR={kdir}"], cwd=ROOT, capture_output=True,
                          text=True)
    assert done.returncode and not done.stdout
    [line] = done.stderr.splitlines()
    return line


def test_missing_headers_get_one_line(tmp_path):
    assert "install linux-headers-6.6.6-none " in refusal("/lib/modules/6.6.6-none/build")
    assert "set KDIR" in refusal(tmp_path)


def headers(kdir, major, minor):
    header = kdir / "include/generated/uapi/linux/version.h"
    header.parent.mkdir(parents=True)
    header.write_text(f"#define LINUX_VERSION_CODE {major << 16 | minor << 8 | 255}\n")


def dkms_builds(kdir, release):
    pattern = run("env", f"kernel_source_dir={kdir}", "bash", "-c",
                  '. ./dkms.conf; echo "$BUILD_EXCLUSIVE_KERNEL"', cwd=ROOT).strip()
    return bool(re.search(pattern, release))


@pytest.mark.parametrize("option", ["CRYPTO_BLAKE3", "CRYPTO_LIB_BLAKE3"])
def test_make_and_dkms_pass_over_a_kernel_with_blake3_built_in(tmp_path, option):
    headers(tmp_path, 6, 12)
    config = tmp_path / "include/config/auto.conf"
    config.parent.mkdir()
    config.write_text(f"CONFIG_{option}=m\n")
    assert dkms_builds(tmp_path, "6.12.9")
    config.write_text(f"CONFIG_{option}=y\n")
    assert not dkms_builds(tmp_path, "6.12.9")
    assert "built in" in refusal(tmp_path)


@pytest.mark.parametrize("config,modules", [("CONFIG_DM_BUFIO=m\n", "blake3 dm-verity-blake3"),
                                            ("CONFIG_BLK_DEV_DM=y\n", "blake3")])
def test_dkms_expects_the_verity_target_only_where_it_is_built(tmp_path, config, modules):
    (tmp_path / "include/config").mkdir(parents=True)
    (tmp_path / "include/config/auto.conf").write_text(config)
    assert run("env", f"kernel_source_dir={tmp_path}", "bash", "-c",
               '. ./dkms.conf; echo "${BUILT_MODULE_NAME[@]}"', cwd=ROOT).strip() == modules


@pytest.mark.parametrize("version", ["4.19", "5.15", "6.0", "6.1", "6.12", "7.0", "10.0"])
def test_make_and_dkms_refuse_the_same_old_kernels(tmp_path, version):
    major, minor = map(int, version.split("."))
    headers(tmp_path, major, minor)
    new_enough = (major, minor) >= (6, 1)
    assert dkms_builds(tmp_path, f"{version}.9-1-amd64") == new_enough
    if new_enough:
        assert run(ROOT / "packaging/dkms/check-kernel", tmp_path) == ""
    else:
        assert re.search(f"Linux {version} .* too old.* install Linux 6.1", refusal(tmp_path))
