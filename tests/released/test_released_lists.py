# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Lists that record links and special files as lines for /dev/null.  make-lists.sh made them."""

import json
import os
import stat
from pathlib import Path

import pytest

from tests.tools.programs import SUM, call, ok

KEY = 32 * b"0"
LISTS = {"plain": [], "tagged": [], "keyed": ["--keyed"],
         "derived": ["--derive-key=context", "--length=50", "--seek=3"]}


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ok("tar", "-xf", Path(__file__).with_name("c735c8c") / "lists.tar.xz")


def audit(name, folder="folder"):
    done = call(SUM, "--json", f"--audit={name}.sums", *LISTS.get(name, []), folder, input=KEY)
    report = json.loads(done.stdout)
    assert report.pop("ok") == (done.returncode == 0)
    unchanged = report.pop("summary")["unchanged"]
    return unchanged, {key: value for key, value in report.items() if value}


@pytest.mark.parametrize("name", LISTS)
def test_a_list_is_checked_and_audited(name):
    assert b"folder/file: OK\n" in ok(SUM, "--check-custom", *LISTS[name], f"{name}.sums",
                                      input=KEY)
    assert audit(name) == (6, {})
    for link in ("folder/link", f"folder/{250 * '0'}"):
        os.unlink(link)
        os.symlink("other", link)
    os.unlink("folder/fifo")
    os.rmdir("folder/empty")
    os.rename(b"folder/back\\slash\t\xff", "folder/moved")
    assert audit(name) == (1, {
        "changed": [f"folder/{250 * '0'}", "folder/link"],
        "missing": ["folder/empty", "folder/fifo"],
        "moved": [{"from": "folder/back\\slash\t\\xff", "to": "folder/moved"}]})


@pytest.mark.parametrize("minor,result", [(5, (1, {})), (3, (0, {"changed": ["devices/zero"]}))])
def test_a_device(minor, result):
    os.mkdir("devices")
    try:
        os.mknod("devices/zero", stat.S_IFCHR, os.makedev(1, minor))
    except PermissionError:
        pytest.skip("this user cannot make device files")
    assert audit("devices", "devices") == result
