# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The life of the Debian packages in one guest.  Each step starts where the last one ended."""

import re
import shutil
from functools import cache

import pytest
from blake3 import blake3
from debian_guest import FIRST_USE, HASH_ABC, VERITY_STEP, Disk
from debian_root import LEFTOVERS, SECOND_KERNEL, Root

from rig.shell import run

pytestmark = pytest.mark.slow

ABC = blake3(b"abc").hexdigest()
STEPS = {
    "install": f"if {HASH_ABC}; then exit 1; fi; dpkg -i /debs/*.deb; printf abc | blake3sum",
    "second-kernel": f"{FIRST_USE}; dpkg -i /kernel/*.deb",
    "verity": VERITY_STEP,
    "tampered": VERITY_STEP,
    "purge": f"""{FIRST_USE}
        dpkg --purge blake3-dkms blake3-tools libkblake3-dev libkblake3-1
        echo 'Left:'; {LEFTOVERS}""",
}


def build_debs(builder, root):
    """Build in one root, and leave in the other all that its guest will install."""
    builder.add_prerequisites()
    builder.type("make deb")
    (root.path / "debs").mkdir()
    for deb in builder.path.glob("home/user/blake3-kmod/build/deb/*.deb"):
        if "-dbgsym" not in deb.name:
            shutil.copy(deb, root.path / "debs")
    fetch = "apt-get install -y --download-only --no-install-recommends"
    root.sh(f"""
        apt-get update
        {fetch} /debs/*.deb
        mv /var/cache/apt/archives/*.deb /debs
        {fetch} {" ".join(SECOND_KERNEL)}
        mkdir /kernel
        mv /var/cache/apt/archives/*.deb /kernel""")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debs")
    builder = Root.new(folder / "builder")
    builder.add_user_with_clone()
    build_debs(builder, Root.new(folder / "root"))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def step(folder):
    """Boot for a step, after those before it, and return what it printed."""
    root = Root(folder / "root")
    disk = Disk.new(root, folder / "disk", STEPS)
    [second] = [deb.name.partition("_")[0].removeprefix("linux-image-")
                for deb in root.path.glob("kernel/linux-image-6.12.*")]

    @cache
    def step(name):
        if position := list(STEPS).index(name):
            before = list(STEPS)[position - 1]
            result = step(before)
            # That boot ends in a panic, as it should.
            if before != "tampered":
                result.check()
        verity = disk.protect() if name in ("verity", "tampered") else {}
        if name == "tampered":
            disk.tamper()
        return disk.boot(root.release("6.1") if position < 2 else second, name, **verity)

    return step


def test_lintian_finds_no_error(folder):
    [changes] = folder.glob("builder/home/user/blake3-kmod/build/deb/*.changes")
    assert "E: " not in run("lintian", "--fail-on=error", changes)


def test_packages_install_and_dkms_builds(step):
    output = step("install").check()
    assert "Building initial module for 6.1." in output
    assert f"{ABC}  -" in output


def test_first_use_after_a_reboot_loads_the_module(step):
    assert ABC in step("second-kernel").check()


def test_second_kernel_gets_the_module_and_opens_a_verity_root(step):
    assert re.search(r" verity-blake3 1 .* blake3 ", step("verity").check())
    assert ABC in step("purge").check()


def test_a_tampered_root_does_not_boot(step):
    result = step("tampered")
    assert re.search(r"data block \d+ is corrupted", result.log) and "@@ begin" not in result.log


def test_purge_leaves_nothing(step):
    assert step("purge").check().endswith("Left:\n")
