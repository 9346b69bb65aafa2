# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""No branch or address depends on the key or the message.  See also check_trace.c."""

import random
import re
import subprocess

import pytest

from tests.core.builds import ARM, ARM64, NATIVE, RISCV

REPORTED = 77


def run_secrets(tmp_path, seed, *argv, env=None):
    (tmp_path / "secret").write_bytes(random.Random(seed).randbytes(70 * 1024))
    with open(tmp_path / "secret") as secret:
        return subprocess.run(argv, stdin=secret, capture_output=True, text=True, env=env,
                              timeout=900)


def valgrind(tmp_path, backend, *args):
    return run_secrets(tmp_path, 0, "env", f"BLAKE3_BACKEND={backend}", "valgrind", "-q",
                       f"--error-exitcode={REPORTED}", NATIVE.program("secrets"), *args)


@pytest.mark.parametrize("backend", ["generic", "sse2", "sse41", "avx2:8", "avx2:16"])
def test_valgrind_reports_nothing(backend, tmp_path):
    done = valgrind(tmp_path, backend)
    if "ignoring BLAKE3_BACKEND" in done.stderr:
        pytest.skip(f"this CPU cannot run {backend}")
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{backend.partition(':')[0]}\n", "")


def test_valgrind_reports_a_branch_on_the_digest(tmp_path):
    done = valgrind(tmp_path, "", "leak")
    assert done.returncode == REPORTED and "depends on uninitialised" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("build, backend", [(ARM64, "neon"), (ARM, "neon"), (ARM, "arm"),
                                            (RISCV, "rvv:zvbb"), (RISCV, "rvv:base")], ids=str)
def test_emulated_code_takes_one_path_for_any_secret(build, backend, tmp_path):
    """QEMU logs each basic block that it runs.  This says nothing about addresses."""
    def path(seed, *args):
        done = run_secrets(tmp_path, seed, "env", f"BLAKE3_BACKEND={backend}", *build.command(),
                           "-d", "exec,nochain", build.program("secrets"), *args)
        assert (done.returncode, done.stdout) == (0, f"{backend.partition(':')[0]}\n")
        blocks = re.findall(r"\[\w+/(\w+)/", done.stderr)
        assert len(blocks) > 10000
        return hash(tuple(blocks))

    assert path(1) == path(2)
    assert path(1, "leak") != path(2, "leak")
