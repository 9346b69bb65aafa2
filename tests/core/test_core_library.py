# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""libkblake3.so as it ships: its symbols, the choice of a backend, and its answer to misuse."""

import os
import re
import signal
import subprocess
import sys

import pytest
from blake3 import blake3

from rig import BUILD, ROOT, build
from rig.shell import run
from tests.core.builds import MUSL, NATIVE

CLIENT = """
import ctypes, sys
lib, digest = ctypes.CDLL(sys.argv[1]), ctypes.create_string_buffer(32)
lib.blake3_backend.restype = ctypes.c_char_p
lib.blake3(bytes(range(256)) * 999, ctypes.c_size_t(256 * 999), digest)
print(lib.blake3_backend().decode(), digest.raw.hex())
"""
FINISHED = """
import ctypes, resource, sys
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
lib, n = ctypes.CDLL(sys.argv[1]), ctypes.c_uint64
ctx, other, out = (ctypes.create_string_buffer(4096) for _ in range(3))
lib.blake3_init_key(ctx, bytes(32))
lib.blake3_hash_subtree(ctx, n(0), out, n(2048), other)
lib.blake3_final(ctx, out)
exec(sys.argv[2])
print(out.raw[:32].hex())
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
    header = "".join(run("cpp", "-P", f"-I{ROOT}/include", ROOT / "include" / name)
                     for name in ("crypto/blake3_tree.h", "compat/blake3.h"))
    exported = run("nm", "-D", "--defined-only", "--without-symbol-versions", library)
    assert set(re.findall(r" [^A] (\w+)", exported)) == set(re.findall(r"(k?blake3\w*)\(", header))


def test_only_the_parallel_call_allocates_and_only_libc_is_needed(library):
    objects = [BUILD / f"obj/lib/{source.relative_to(ROOT)}.o"
               for part in ("core", "stream", "user")
               for source in build.listed(f"blake3-{part}")]
    assert not re.search(r"alloc|mmap|pthread", run("nm", "--undefined-only", *objects))
    headers = run("readelf", "-Wld", library)
    assert re.findall(r"Shared library: \[(.*)\]", headers) == ["libc.so.6"]
    assert re.search(r"GNU_STACK.* RW ", headers) and "TEXTREL" not in headers


def test_a_program_runs_with_musl(tmp_path):
    library = MUSL.program("lib/libkblake3.so")
    (tmp_path / "main.c").write_text("""#include <stdio.h>
        #include <crypto/blake3.h>
        int main(void)
        {
            static unsigned char zeros[3 << 20], digest[32];
            struct blake3_ctx ctx;

            blake3_init(&ctx);
            blake3_update_parallel(&ctx, zeros, sizeof(zeros));
            blake3_final(&ctx, digest);
            for (int i = 0; i < 32; i++)
                printf("%02x", digest[i]);
        }""")
    run(MUSL.cc, f"-I{ROOT}/include", "-o", tmp_path / "main", tmp_path / "main.c", library,
        f"-Wl,-rpath,{library.parent}")
    assert MUSL.run(tmp_path / "main") == blake3(bytes(3 << 20)).hexdigest()


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++"])
def test_header_stands_alone(compiler):
    assert not run(*compiler.split(), "-Wall", "-Wextra", "-pedantic", "-fsyntax-only",
                   f"-I{ROOT}/include", *ROOT.glob("include/*/*.h"))


@pytest.mark.parametrize("compiler", ["gcc -xc", "g++ -xc++"])
@pytest.mark.parametrize("own", ["typedef unsigned long long u64; typedef char u8;",
                                 "#define u64 unsigned long long\n#define u8 char"])
def test_a_program_can_keep_its_own_types(compiler, own, tmp_path):
    (tmp_path / "program").write_text(f"""{own}
        #include <assert.h>
        #include <crypto/blake3_tree.h>
        int u32;
        u8 *character = (char *)0;
        u64 *number = (unsigned long long *)0;
        bool (*call)(const struct blake3_decoder *, uint64_t *) = blake3_decoder_length;
        static_assert(BLAKE3_DECODE_ALL == UINT64_MAX, "");
        """)
    assert not run(*compiler.split(), "-Wall", "-fsyntax-only", f"-I{ROOT}/include",
                   tmp_path / "program")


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


def after_final(library, calls):
    return subprocess.run([sys.executable, "-S", "-c", FINISHED, library, calls], text=True,
                          capture_output=True)


@pytest.mark.parametrize("calls", [
    "lib.blake3_update(ctx, b'abc', n(3))",
    "lib.blake3_updatev(ctx, None, n(0))",
    "lib.blake3_final(ctx, out)",
    "lib.blake3_finup_headed(ctx, b'a', n(1), (ctypes.c_char_p * 1)(b'abc'), n(3), n(1), out)",
    "lib.blake3_xof(ctx, n(0), out, n(32))",
    "lib.blake3_finup_many(ctx, (ctypes.c_char_p * 1)(b'abc'), n(3), n(1), out)",
    "lib.blake3_finup_unequal(ctx, (ctypes.c_char_p * 1)(b'abc'), (n * 1)(3), n(1), out)",
    "lib.blake3_hash_subtree(ctx, n(0), out, n(2048), other)",
    "lib.blake3_append_subtree(ctx, other)",
    "lib.blake3_buffered_init(other, ctx, None, n(0)); lib.blake3_buffered_final(other, out)",
    "lib.blake3_buffered_init(ctx, None, other, n(4096)); lib.blake3_buffered_final(ctx, out);"
    "lib.blake3_buffered_update(ctx, b'abc', n(3))",
    "lib.blake3_sho_init(ctx, b'', n(0)); lib.blake3_sho_squeeze(ctx, out, n(32));"
    "lib.blake3_sho_ratchet(ctx)",
], ids=lambda calls: re.findall(r"blake3_(\w+)", calls)[-1])
def test_using_a_finished_context_stops_the_program(library, calls):
    done = after_final(library, calls)
    assert (done.returncode, done.stdout) == (-signal.SIGABRT, "")
    assert "a finished context was used; start it again" in done.stderr


def test_a_finished_context_can_start_again_even_with_a_key_of_zeros(library):
    done = after_final(library, "lib.blake3_init_key(ctx, bytes(32));"
                       "lib.blake3_update(ctx, b'abc', n(3)); lib.blake3_final(ctx, out)")
    assert (done.stdout.strip(), done.stderr) == (blake3(b"abc", key=bytes(32)).hexdigest(), "")
