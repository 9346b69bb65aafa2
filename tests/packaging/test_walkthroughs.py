# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A new user follows the README, boots, and types the commands in the manual."""

import shutil

import pytest
from blake3 import blake3
from debian_guest import Disk, typed
from debian_root import Root, installed
from manual import block, blocks, readme

pytestmark = pytest.mark.slow

[USE] = [text for text in readme() if "blake3sum FILE" in text]
# Each page goes on with the files that those before it made.
PAGES = ("dm-verity", "verity-target", "checksums", "tools", "streaming", "af-alg")
CONTENT = "hello, world"
PROGRAM = """
#include <crypto/blake3.h>
#include <stdio.h>

int main(void)
{
    uint8_t out[BLAKE3_HASH_SIZE];

    blake3("abc", 3, out);
    fwrite(out, sizeof(out), 1, stdout);
}
"""
STEPS = {
    "use": typed("\n".join([
        f"mkdir folder; printf '{CONTENT}' | tee FILE >folder/file",
        *(text for page in PAGES for text in blocks(page)),
        USE,
        f"python3 - <<'END'\n{block('af-alg', 'MSG_MORE', 'code-block:: python')}END\n"])),
    "check": typed(block("install", "blake3ctl status") + block("install", "lsinitramfs")),
    "example": typed(f"cd blake3-kmod\n{block('install', 'insmod')}"),
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = Root.new(tmp_path_factory.mktemp("walk") / "root", installed())
    root.sh("apt-get install --no-install-recommends cryptsetup-bin e2fsprogs erofs-utils python3")
    yield root
    shutil.rmtree(root.path.parent)


@pytest.fixture(scope="module")
def step(root):
    disk = Disk.new(root, root.path.with_name("disk"), STEPS)
    return lambda name: disk.boot(root.release("6.1"), name).check()


def test_the_commands_on_each_page_work(step):
    # From blake3sum with and without the kernel, and Python.
    assert step("use").count(blake3(CONTENT.encode()).hexdigest()) == 3


def test_the_checks_find_the_module(step):
    assert "updates/dkms/blake3.ko" in step("check")


def test_the_example_module_builds_and_loads(step):
    assert f"digest {blake3(b'hello').hexdigest()}" in step("example")


def test_a_program_builds(root):
    root.write("home/user/program.c", PROGRAM)
    root.type(f"cd; {block('install', 'program.c')} ./a.out >digest")
    assert (root.path / "home/user/digest").read_bytes() == blake3(b"abc").digest()


def test_the_tools_install_without_root(root):
    root.type(block("install", "PREFIX=$HOME"))
    assert root.type("printf abc | ~/.local/bin/blake3sum") == f"{blake3(b'abc').hexdigest()}  -\n"


def test_dkms_builds_on_request(root):
    release = root.release("6.1")
    root.sh(f"dkms unbuild $(dkms status | cut -d, -f1) -k {release}")
    assert release not in root.sh("dkms status")
    root.type(f"sudo dkms autoinstall -k {release}")
    assert f"{release}, x86_64: installed" in root.sh("dkms status")
