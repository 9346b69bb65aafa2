# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Builds bao and bao-tree, the oracles and the rival of blake3-stream."""

import shutil
from pathlib import Path

from . import CACHE, ROOT, RigError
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


def bao_tree() -> Path:
    """A program that prints what the bao-tree crate makes of its input."""
    crate = ROOT / "tests/stream/bao-tree"

    def make(path: Path) -> None:
        if not shutil.which("cargo"):
            require("slow/cargo")
        say(f"Building the bao-tree oracle in {path}")
        shutil.copytree(crate, path / "crate")
        run("cargo", "install", "--quiet", "--debug", "--root", path, "--path", path / "crate")
        shutil.rmtree(path / "crate")

    return cached(CACHE / "bao-tree", make, sorted(crate.iterdir())) / "bin/bao-tree-oracle"
