# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A program for the BLAKE3 team's header builds against the installed library, unchanged."""

import subprocess
from pathlib import Path

import pytest

from bench.race import upstream_source
from rig import build
from rig.install import require
from rig.shell import run

PROGRAM = Path(__file__).with_name("upstream_calls.c")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    require("install")
    prefix = tmp_path_factory.mktemp("installed")
    build.make("install-tools", f"DESTDIR={prefix}", "PREFIX=/opt")
    return prefix


@pytest.fixture(scope="module")
def upstream(prefix):
    """The flags that build their portable code into a program."""
    source = upstream_source()
    run("cc", "-O2", "-r", "-o", prefix / "upstream.o", "-DBLAKE3_USE_NEON=0",
        *(f"-DBLAKE3_NO_{name}" for name in ("SSE2", "SSE41", "AVX2", "AVX512")),
        *(source / f"blake3{part}.c" for part in ("", "_dispatch", "_portable")))
    return [prefix / "upstream.o", f"-I{source}"]


def flags(prefix, *options):
    return run("env", f"PKG_CONFIG_LIBDIR={prefix}/opt/lib/pkgconfig",
               f"PKG_CONFIG_SYSROOT_DIR={prefix}", "pkg-config", "--cflags", "--libs", *options,
               "libkblake3-compat").split()


def output(path, *options, env=None):
    run("cc", "-O2", "-Wall", "-Wextra", "-Werror", "-o", path, PROGRAM, *options)
    return subprocess.run(path, capture_output=True, check=True, env=env)


@pytest.fixture(scope="module")
def wanted(prefix, upstream):
    return output(prefix / "theirs", *upstream).stdout


def test_with_the_shared_library_and_threads(prefix, wanted, tmp_path):
    assert output(tmp_path / "program", "-DBLAKE3_USE_TBB", *flags(prefix),
                  f"-Wl,-rpath,{prefix}/opt/lib").stdout == wanted


def test_statically_and_beside_their_library(prefix, upstream, wanted, tmp_path):
    done = output(tmp_path / "program", "-static", upstream[0], *flags(prefix, "--static"),
                  env={"BLAKE3_BACKEND": "none"})
    assert done.stdout == wanted
    # This shows that the code which chooses a backend was linked in.
    assert b"ignoring BLAKE3_BACKEND" in done.stderr
