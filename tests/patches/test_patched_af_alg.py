# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""AF_ALG on the patched kernels, and the patched veritysetup on top of it."""

import random
import shutil
from pathlib import Path

import pytest
from blake3 import blake3
from patched_guests import KERNELS, TIMEOUT, new_guest

from rig import build
from rig.patched import images, programs
from rig.shell import run

pytestmark = pytest.mark.slow

KEY = 32 * b"k"
DATA = random.Random(3).randbytes(130 * 4096)
NAMES = {"blake3": {}, "blake3-keyed": {"key": KEY},
         "blake3-derive-key": {"derive_key_context": KEY.decode()}}
FORMAT = ["--hash=blake3", "--salt=0123", "--uuid=00000000-0000-4000-8000-000000000000"]
RESTRICT = "/proc/sys/crypto/af_alg_restrict"
HERE = Path(__file__).parent
ABC = blake3(b"abc").hexdigest()
# The digest of failing_hash/ is the length of the message.
LENGTH_OF_ABC = "03000000"


@pytest.fixture(scope="module", params=KERNELS)
def results(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("af-alg")
    data, tree, blank = folder / "data", folder / "tree", folder / "blank"
    data.write_bytes(DATA)
    blank.write_bytes(bytes(1 << 16))
    run(images.blake3_verity(), "format", data, tree, *FORMAT, f"--root-hash-file={folder}/root")

    guest = new_guest(*request.param)
    guest.add_program("kcapi-dgst", programs.veritysetup(), build.program(HERE / "lost_message.c"))
    failing = shutil.copytree(HERE / "failing_hash", folder / "failing_hash")
    guest.add_module(build.kbuild(guest.kernel, failing))
    for name, content in (("data", DATA), ("key", KEY), ("tree", tree), ("root", folder / "root")):
        guest.add_file(name, content)
    disk, hashes = guest.add_disk(data), guest.add_disk(blank)
    return guest.run({
        **{name: f"kcapi-dgst -c {name} -i /data --hex {'--keyfd 3 3</key' * bool(mode)}"
           for name, mode in NAMES.items()},
        **{cause: f"lost_message {cause}" for cause in ("fault", "first")},
        "veritysetup": f"""
            veritysetup format {disk} {hashes} {' '.join(FORMAT)} --root-hash-file=root
            cmp root /root; head -c {tree.stat().st_size} {hashes} | cmp - /tree
            veritysetup verify {disk} {hashes} --root-hash-file=root
            veritysetup open {disk} v {hashes} --root-hash-file=root
            cmp /dev/mapper/v /data; veritysetup status v""",
        # Last, because they switch off the allowlist of Linux 7.3.
        **{cause: f"""modprobe failing_hash
            [ ! -e {RESTRICT} ] || echo 0 >{RESTRICT}
            lost_message {cause}""" for cause in ("update", "finup")}}, TIMEOUT)


@pytest.mark.parametrize("name", NAMES)
def test_name_is_allowed(results, name):
    assert results[name].check().strip() == blake3(DATA, **NAMES[name]).hexdigest()


@pytest.mark.parametrize("cause, error, digest", [
    ("update", "EIO", LENGTH_OF_ABC), ("finup", "EIO", LENGTH_OF_ABC), ("fault", "EFAULT", ABC)])
def test_lost_message_fails_until_it_is_read(results, cause, error, digest):
    failed = [f"{call} {error}" for call in ("send", "send", "send", "accept", "read")]
    assert results[cause].check().splitlines() == [*failed, "send ok", "read ok", digest]


def test_failed_start_can_be_repeated(results):
    assert results["first"].check().splitlines() == [
        "send EFAULT", "read EFAULT", "send EFAULT", "send ok", "read ok", ABC]


def test_veritysetup_agrees_with_blake3_verity(results):
    assert "verified" in results["veritysetup"].check()
