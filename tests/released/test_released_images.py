# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Today's blake3-verity takes the images and manifests that make-images.sh stored."""

import json
from pathlib import Path

import pytest

from tests.tools.programs import VERITY, call, ok, poke, refused

CERT = "--cert=cert.pem"
IMAGES = {"plain": [], "fec": [], "gpt": [], "usr": [], "once": ["--check-at-most-once"]}


@pytest.fixture(autouse=True)
def unpacked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ok("tar", "-xf", Path(__file__).with_name("c5350c2") / "images.tar.xz")


@pytest.mark.parametrize("name", IMAGES)
def test_it_verifies_and_gets_a_safe_boot_line(name):
    stored = json.loads(Path(f"{name}.img.json").read_text())
    options = [f"--manifest={name}.img.json", CERT, *IMAGES[name]]
    done = call(VERITY, "verify", *options)
    assert (done.returncode, done.stderr) == (0, b"")
    assert stored["root_hash"] in ok(VERITY, "table", *options).decode()

    added = {"panic=10", "rd.shell=0", "rd.emergency=reboot", "noresume"}
    renewed = json.loads(ok(VERITY, "dump", "--json", *options))
    assert set(renewed["cmdline"].split()) - {"gpt"} == set(stored["cmdline"].split()) | added
    if "partitions" in stored:
        ok(VERITY, "verify", f"{name}.img", CERT)
    poke(f"{name}.img", stored.get("partitions", {"data": {"offset": 0}})["data"]["offset"])
    refused(call(VERITY, "verify", *options), 2)


def test_a_lax_option_that_nothing_signed_must_be_confirmed():
    refused(call(VERITY, "verify", "--manifest=once.img.json", CERT), 1, "--check-at-most-once")
    text = Path("plain.img.json").read_text()
    Path("plain.img.json").write_text(text.replace("options=", "options=ignore-corruption,"))
    refused(call(VERITY, "verify", "--manifest=plain.img.json", CERT), 1, "--ignore-corruption")
