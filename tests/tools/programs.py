# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The programs under test, and their peers."""

import os
import random
import re
import subprocess
import time
from functools import cache
from pathlib import Path

from rig import BUILD
from rig.archive import Archive
from rig.shell import which

KiB, MiB, GiB = 1 << 10, 1 << 20, 1 << 30
SUM, VERITY, CTL, RUN = (BUILD / "bin" / f"blake3{name}"
                         for name in ("sum", "-verity", "ctl", "-run"))
UUID = "01234567-89ab-cdef-0123-456789abcdef"
FIXED = [f"--uuid={UUID}", "--salt=" + bytes(range(32)).hex()]


def call(*argv, input=b"", env=None, **options):
    """Run a program, which must not die of a signal."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    if "stdin" not in options:
        options["input"] = input
    done = subprocess.run(argv, env={**os.environ, **(env or {})}, timeout=900, **options)
    assert done.returncode >= 0, done
    return done


def ok(*argv, **options):
    done = call(*argv, **options)
    assert done.returncode == 0, done
    return done.stdout


def refused(done, status, *words):
    assert done.returncode == status, done
    for word in words:
        assert word.encode() in done.stderr, done


def next_second():
    """The clock is in every file system's superblock, in whole seconds."""
    time.sleep(1.02 - time.time() % 1)


@cache
def b3sum():
    return Archive("trixie").unpack("b3sum") / "usr/bin/b3sum"


def meddling(**commands):
    """The environment in which meddle.c runs these shell commands."""
    library = Path("meddle.so").resolve()
    ok("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
       Path(__file__).with_name("meddle.c"))
    return {"LD_PRELOAD": str(library), **commands}


@cache
def new_key_pair(name, algorithm):
    return ok("openssl", "req", "-x509", "-newkey", *algorithm.split(), "-nodes", "-subj",
              f"/CN={name}", "-keyout", "-").decode()


def key_pair(name, algorithm="rsa:2048"):
    """Write NAME.key and its certificate NAME.pem.  A name keeps its key, since RSA's take long."""
    key, end, certificate = new_key_pair(Path(name).name, algorithm).partition("-----BEGIN CERT")
    Path(f"{name}.key").write_text(key)
    Path(f"{name}.pem").write_text(end + certificate)


def soft_token(name, pin, monkeypatch):
    """Put NAME.key and NAME.pem into a new SoftHSM token, and return their URI."""
    os.mkdir("tokens")
    Path("softhsm.conf").write_text(f"directories.tokendir = {Path('tokens').resolve()}\n")
    monkeypatch.setenv("SOFTHSM2_CONF", str(Path("softhsm.conf").resolve()))
    ok("softhsm2-util", "--init-token", "--free", "--label=release", f"--pin={pin}",
       "--so-pin=1234")
    for option in (f"--load-privkey={name}.key", f"--load-certificate={name}.pem"):
        ok("p11tool", "--write", "--login", f"--set-pin={pin}", "--label=images", "--id=01", option,
           "pkcs11:token=release")
    return "pkcs11:token=release;object=images"


def system_modules():
    return Path(re.search('"(.*)"', ok("openssl", "version", "-m").decode())[1])


def stock():
    return RUN, which("veritysetup"), "--hash=blake3"


@cache
def noise(size):
    return random.Random(size).randbytes(size)


def poke(path, offset, data=b"damage"):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def sparse(path, size):
    """A hole, with marks at the places where a 32-bit offset would go wrong."""
    with open(path, "wb") as file:
        file.truncate(size)
    for offset in (0, 2 * GiB, 4 * GiB, size - 16):
        if offset + 16 <= size:
            poke(path, offset, f"{offset:016}".encode())
