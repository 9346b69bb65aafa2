# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The options that come from sha256sum behave as they do there."""

import re
from hashlib import sha256
from pathlib import Path

import pytest
from blake3 import blake3

from tests.tools.programs import SUM, call

FILES = {"a": b"one", "b\\\nc": b"two"}
LISTS = {"good": "{0}  a\n", "changed": "{0}  a\n{1}  a\n", "one missing": "{0}  a\n{0}  gone\n",
         "all missing": "{0}  gone\n", "malformed": "{0}  a\njunk\n",
         "everything": "{1}  a\n{1} *a\n{0}  gone\n{0}  .\njunk\nmore\n"}


@pytest.fixture(autouse=True)
def files(in_scratch_folder):
    for name, content in FILES.items():
        Path(name).write_bytes(content)


@pytest.mark.parametrize("flags", ["-b", "-t", "-b --text", "-t --binary", "-z", "--zero -b",
                                   "--tag -z", "--tag -b", "--tag -t", "-c -z", "-c -b", "-c -t",
                                   "--status", "--strict", "-w", "--ignore-missing"])
def test_printing(flags):
    def outcome(program):
        done = call(program, *flags.split(), *FILES)
        return bool(done.returncode), re.sub(rb"[0-9a-f]{64}|SHA256|BLAKE3", b"", done.stdout)

    assert outcome(SUM) == outcome("sha256sum")


@pytest.mark.parametrize("flags", ["", "--quiet", "--status", "--ignore-missing",
                                   "--ignore-missing --status", "--status -w", "--status --quiet",
                                   "--quiet --status"])
@pytest.mark.parametrize("name", LISTS)
def test_checking(name, flags):
    def outcome(program, hasher):
        text = LISTS[name].format(*(hasher(content).hexdigest() for content in FILES.values()))
        done = call(program, "-c", "--strict", *flags.split(), input=text.encode(),
                    env={"LC_ALL": "C"})
        # After FAILED, we give the reason as b3sum does.
        return (done.returncode, re.sub(rb"FAILED .*", b"UNREADABLE", done.stdout),
                sorted(re.findall(rb"WARNING: .*|no file was verified", done.stderr)))

    assert outcome(SUM, blake3) == outcome("sha256sum", sha256)
