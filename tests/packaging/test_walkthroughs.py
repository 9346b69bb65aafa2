# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A new user installs the packages, boots, and types the commands in the manual."""

import re
import shutil
import textwrap

import pytest
from blake3 import blake3
from debian_guest import Disk
from debian_root import Root

from rig import ROOT

pytestmark = pytest.mark.slow

# Each page goes on with the files that those before it made.
PAGES = ("dm-verity", "tools", "streaming", "af-alg")
CONTENT = "hello, world"


def blocks(page, opener):
    text = (ROOT / f"Documentation/{page}.rst").read_text()
    return "".join(map(textwrap.dedent, re.findall(rf"{opener}\n\n((?:  .*\n|\n)+)", text)))


def script():
    _, _, readme = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    return "\n".join([
        "set -ex -o pipefail",
        f"mkdir folder; printf '{CONTENT}' | tee FILE >folder/file",
        *(blocks(page, "::") for page in PAGES),
        readme,
        f"python3 - <<'END'\n{blocks('af-alg', 'code-block:: python')}END\n"])


@pytest.fixture
def root(tmp_path):
    yield Root.new(tmp_path / "root")
    shutil.rmtree(tmp_path)


def test_every_command_works(root):
    root.add_user_with_clone()
    root.sh("""
        cd blake3-kmod
        make deb
        sudo -E apt install -y --no-install-recommends ./build/deb/*.deb
        sudo -E apt install -y --no-install-recommends cryptsetup-bin e2fsprogs python3
        """, "user")
    root.write("home/user/typed", script())
    # The first two stand in for what systemd does at boot.
    step = """
        modprobe loop
        /lib/systemd/systemd-udevd --daemon
        runuser -l user -c 'timeout 600 bash typed' 2>&1 | cat"""
    disk = Disk.new(root, root.path.with_name("disk"), {"user": step})
    output = disk.boot(root.release("6.1"), "user").check()
    # From kcapi-dgst, blake3sum with and without the kernel, and Python.
    assert output.count(blake3(CONTENT.encode()).hexdigest()) == 4
