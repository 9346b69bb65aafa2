# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""libkblake3.so as it ships: its symbols, and the choice of a backend."""

import os
import re
import subprocess
import sys

import pytest
from blake3 import blake3

from rig import BUILD, ROOT, build
from rig.shell import run
from tests.core.builds import NATIVE

CLIENT = """
import ctypes, sys
lib, digest = ctypes.CDLL(sys.argv[1]), ctypes.create_string_buffer(32)
lib.blake3_backend.restype = ctypes.c_char_p
lib.blake3(bytes(range(256)) * 999, ctypes.c_size_t(256 * 999), digest)
print(lib.blake3_backend().decode(), digest.raw.hex())
"""


@pytest.fixture(scope="module")
def library():
    build.make("lib")
    return BUILD / "lib/libkblake3.so"


def load(library, backend):
    """Return the name of the backend in use, and any complaint."""
    env = {name: value for name, value in os.environ.items() if name != "BLAKE3_BACKEND"}
    done = subprocess.run([sys.executable, "-S", "-c", CLIENT, library], check=True, text=True,
                          capture_output=True,
                          env=env if backend is None else {**env, "BLAKE3_BACKEND": backend})
    name, digest = done.stdout.split()
    assert digest == blake3(bytes(range(256)) * 999).hexdigest()
    return name, done.stderr


def test_exports_the_headers_and_nothing_else(library):
    header = run("cpp", "-P", f"-I{ROOT}/include", ROOT / "include/crypto/blake3_stream.h")
    exported = run("nm", "-D", "--defined-only", "--without-symbol-versions", library)
    assert set(re.findall(r" [^A] (\w+)", exported)) == set(re.findall(r"(blake3\w*)\(", header))


def test_allocates_nothing_and_needs_only_libc(library):
    assert not re.search(r"alloc|mmap|pthread", run("nm", "-D", "--undefined-only", library))
    headers = run("readelf", "-Wld", library)
    assert re.findall(r"Shared library: \[(.*)\]", headers) == ["libc.so.6"]
    assert re.search(r"GNU_STACK.* RW ", headers) and "TEXTREL" not in headers


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++"])
def test_header_stands_alone(compiler):
    assert not run(*compiler.split(), "-Wall", "-Wextra", "-pedantic", "-fsyntax-only",
                   ROOT / "include/crypto/blake3.h")


def test_each_backend_can_be_chosen(library):
    for backend in NATIVE.backends():
        name = backend.partition(":")[0]
        for wanted in {backend, name}:
            assert load(library, wanted) == (name, "")


@pytest.mark.parametrize("wanted", [None, ""])
def test_the_best_backend_is_the_default(library, wanted):
    assert load(library, wanted) == (NATIVE.backends()[0].partition(":")[0], "")


@pytest.mark.parametrize("wanted", ["neon", "avx", "generic ", "x" * 5000], ids=lambda s: s[:8])
def test_an_unusable_backend_is_named_and_passed_over(library, wanted):
    name, complaint = load(library, wanted)
    assert name == load(library, None)[0]
    assert f"BLAKE3_BACKEND={wanted}" in complaint
    assert set(NATIVE.backends()) <= set(complaint.split())
