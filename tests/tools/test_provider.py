# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The OpenSSL provider, and blake3-run."""

import hmac
import os
import shutil
from pathlib import Path

import pytest
from blake3 import blake3

from rig import BUILD
from rig.shell import which
from tests.tools.programs import RUN, MiB, call, noise, ok, refused, system_modules

PROVIDER = ["-provider-path", BUILD / "lib/ossl-modules", "-provider", "blake3"]


@pytest.mark.parametrize("size", [0, 1, 8192, 32768, 32769, MiB + 1])
def test_dgst(size):
    digest = ok("openssl", "dgst", *PROVIDER, "-blake3", "-binary", input=noise(size))
    assert digest == blake3(noise(size)).digest()


def test_activated_by_configuration():
    Path("cnf").write_text("openssl_conf = init\n[init]\nproviders = all\n[all]\nblake3 = blake3\n"
                           f"[blake3]\nmodule = {BUILD}/lib/ossl-modules/blake3.so\nactivate = 1\n")
    output = ok("openssl", "dgst", "-blake3", env={"OPENSSL_CONF": "cnf"}, input=b"abc")
    assert output.decode() == f"BLAKE3(stdin)= {blake3(b'abc').hexdigest()}\n"


def test_hmac_which_copies_contexts():
    mac = ok("openssl", "mac", *PROVIDER, "-provider", "default", "-digest", "blake3", "-binary",
             "-macopt", "key:secret", "HMAC", input=noise(50000))
    assert mac == hmac.digest(b"secret", noise(50000), blake3)


def test_the_real_legacy_provider_still_works():
    for command in (["dgst", "-md4"], ["enc", "-rc4", "-K", "00" * 16]):
        argv = ["openssl", *command, "-provider", "legacy", "-provider", "default"]
        assert ok(RUN, *argv, input=b"abc") == ok(*argv, input=b"abc")


def test_only_the_wrapped_process_gains_blake3():
    Path("data").write_bytes(noise(8192))
    argv = [which("veritysetup"), "format", "--hash=blake3", "data", "hash"]
    ok(RUN, *argv)
    assert call(*argv).returncode == 1
    name, value = os.fsdecode(ok(RUN, "--env")).rstrip("\n").split("=", 1)
    ok(*argv, env={name: value})


@pytest.mark.parametrize("wrappers", [1, 2])
def test_another_provider_loads_by_its_full_path(wrappers):
    other = shutil.copy(system_modules() / "legacy.so", Path("other.so").resolve())
    Path("cnf").write_text("openssl_conf = init\n[init]\nproviders = all\n[all]\nother = other\n"
                           f"[other]\nmodule = {other}\nactivate = 1\n")
    dgst = [*wrappers * [RUN], "openssl", "dgst", "-binary"]
    md4 = bytes.fromhex("31d6cfe0d16ae931b73c59d7e0c089c0")
    assert call(*dgst, "-md4").returncode == 1
    assert ok(*dgst, "-provider", other, "-md4") == md4
    assert ok(*dgst, "-md4", env={"OPENSSL_CONF": "cnf"}) == md4
    assert ok(*dgst, "-provider", "legacy", "-blake3") == blake3().digest()


def test_options_after_the_command_are_its_own():
    assert ok(RUN, "printf", "%s", "--env", "--help") == b"--env--help"


def test_exit_statuses():
    assert call(RUN, "sh", "-c", "exit 7").returncode == 7
    refused(call(RUN), 125, "no command")
    refused(call(RUN, "/"), 126, "/: ")
    refused(call(RUN, "./missing"), 127, "missing")
