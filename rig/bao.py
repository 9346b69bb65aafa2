# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds bao, the oracle and rival of blake3-stream."""

import shutil
from pathlib import Path

from . import CACHE, RigError
from .cache import cached
from .install import require
from .shell import run, say

VERSION = "0.13.1"


def bao() -> Path:
    def make(path: Path) -> None:
        try:
            if not shutil.which("cargo"):
                require("slow/cargo")
            say(f"Building bao {VERSION} in {path}")
            run("cargo", "install", "--quiet", "--locked", "--version", VERSION, "--root", path,
                "bao_bin")
        except RigError as error:
            raise RigError(f"{error}\nBuilding bao needs crates.io and a recent cargo, from "
                           "rustup or from Debian's cargo-web.") from None

    return cached(CACHE / f"bao-{VERSION}", make) / "bin/bao"
