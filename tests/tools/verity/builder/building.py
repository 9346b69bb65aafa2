# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Running blake3-verity build, whose image is always the file "image"."""

import json
import os
from pathlib import Path

from rig.shell import which
from tests.tools.programs import VERITY, call, ok, refused
from tests.tools.verity.builder.odd_files import FOLDER, File

EPOCH = {"SOURCE_DATE_EPOCH": "1700000000"}
PLAIN = {"dir": FOLDER, "dir/file": File(data=b"unmistakable" * 1000), "other": File(data=b"x")}


def build(source, *options, **how):
    return json.loads(ok(VERITY, "build", "--json", source, "image", *options, **how))


def refuses(source, options, *words, **how):
    Path("image").write_bytes(b"old")
    done = call(VERITY, "build", source, "image", *options, **how)
    refused(done, 1, *words)
    assert Path("image").read_bytes() == b"old"
    return done.stderr


def for_mkfs(words):
    return [f"--mkfs-option={word}" for word in words.split()]


def wrapped(program, script):
    """The environment in which that shell script, with a function "real", is the program."""
    os.makedirs("bin", exist_ok=True)
    Path("bin", program).write_text(f'#!/bin/sh\nreal() {{ {which(program)} "$@"; }}\n{script}\n')
    Path("bin", program).chmod(0o755)
    return {"PATH": f"{os.path.abspath('bin')}:{os.environ['PATH']}"}


def debugfs(command):
    return ok(which("debugfs"), "-R", command, "image", env={"TZ": "UTC"}).decode()
