# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A machine that has the Debian packages gets a second kernel, and boots a verity root with it."""

import re
import shutil

import pytest
from blake3 import blake3
from debian_guest import FIRST_USE, VERITY_STEP, Disk
from debian_root import LEFTOVERS, SECOND_KERNEL, Root, installed
from manual import block

from rig.shell import run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = Root.new(tmp_path_factory.mktemp("debs") / "root", installed())
    root.sh(f"apt-get install -y --no-install-recommends {' '.join(SECOND_KERNEL)}")
    yield root
    shutil.rmtree(root.path.parent)


@pytest.fixture(scope="module")
def disk(root):
    return Disk.new(root, root.path.with_name("disk"), {"use": FIRST_USE, "verity": VERITY_STEP})


def test_lintian_finds_no_error():
    [changes] = installed().glob("home/user/blake3-kmod/build/deb/*.changes")
    assert "E: " not in run("lintian", "--fail-on=error", changes)


@pytest.mark.parametrize("version", ["6.1", "6.12"])
def test_first_use_loads_the_module(root, disk, version):
    assert blake3(b"abc").hexdigest() in disk.boot(root.release(version), "use").check()


def test_the_second_kernel_boots_a_verity_root_until_it_is_changed(root, disk):
    verity = disk.protect()
    assert re.search(r" verity-blake3 1 .* blake3 ",
                     disk.boot(root.release("6.12"), "verity", **verity).check())
    changed = disk.tamper()
    console = disk.boot(root.release("6.12"), "verity", **verity).log
    assert f"data block {changed} is corrupted" in console and "@@ begin" not in console


def test_purging_leaves_nothing_for_either_kernel(root):
    root.type(block("install", "apt purge"))
    assert root.sh(LEFTOVERS) == ""
