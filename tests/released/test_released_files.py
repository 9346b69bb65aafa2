# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Today's programs open the files that released ones stored.  make-files.sh made them."""

import shutil
from pathlib import Path

import pytest
from blake3 import blake3

from tests.stream.common import STREAM, attempt
from tests.tools.programs import SUM, VERITY, call, ok, poke, refused

DATA = blake3().digest(length=20480)
EDITED = DATA[:5000] + bytes(3000) + DATA[8000:]
HASH = blake3(DATA).hexdigest()
VOLUMES = {
    "format1": [],
    "format0": [],
    "bare": ["--no-superblock", "--salt=0123", "--data-block-size=512", "--hash-block-size=512"],
    "fec": ["--fec-device=fec.parity"],
}


@pytest.fixture(autouse=True, params=["593ec98"])
def in_a_copy(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "copy"))


def volume(name):
    return ["data", f"{name}.hash", f"--root-hash-file={name}.root", *VOLUMES[name]]


@pytest.mark.parametrize("name", VOLUMES)
def test_verity_volumes(name):
    done = call(VERITY, "verify", *volume(name))
    assert (done.returncode, done.stderr) == (0, b"")
    assert ok(VERITY, "table", *volume(name)) == Path(f"{name}.table").read_bytes()
    poke("data", len(DATA) - 6)
    if name == "fec":
        refused(call(VERITY, "verify", *volume(name)), 0, "1 damaged block, which FEC can repair")
    else:
        refused(call(VERITY, "verify", *volume(name)), 2, "Verification failed")


def test_an_image_that_holds_its_tree():
    argv = [VERITY, "verify", "appended.img", "appended.img", "--hash-offset=20480",
            "--root-hash-file=appended.root"]
    ok(*argv)
    poke("appended.img", len(DATA) - 6)
    refused(call(*argv), 2, "position 16384")


def test_encodings():
    assert ok(STREAM, "decode", HASH, "data.bao") == DATA
    assert ok(STREAM, "decode", HASH, "data", "--outboard=data.outboard") == DATA
    assert ok(STREAM, "decode-slice", HASH, "5000", "3000", "data.slice") == DATA[5000:8000]


def test_an_interrupted_update_is_finished_from_its_journal():
    half_done = Path("interrupted.outboard").read_bytes()
    assert not half_done.startswith(Path("data.outboard").read_bytes())
    update = [STREAM, "update", HASH, "edited", "--outboard=interrupted.outboard",
              "--start=5000", "--count=3000"]
    # The journal is the only copy of the old values, so a further run must leave it as it is.
    with open("/dev/full", "wb") as full:
        assert attempt(*update[1:], stdout=full).returncode == 1
    end = Path("data.outboard").stat().st_size
    assert Path("interrupted.outboard").read_bytes()[end:] == half_done[end:]
    printed = ok(*update).decode()
    assert printed == f"{blake3(EDITED).hexdigest()}\n"
    assert ok(STREAM, "decode", printed, "edited", "--outboard=interrupted.outboard") == EDITED


@pytest.mark.parametrize("args", [
    "--check plain.sums", "--check tagged.sums", "--check-custom --keyed keyed.sums",
    "--check-custom --derive-key=context --length=50 derived.sums"])
def test_check_files(args):
    Path("new\nline and back\\slash").write_bytes(DATA)
    assert ok(SUM, *args.split(), input=DATA[:32]).count(b": OK\n") == 3
