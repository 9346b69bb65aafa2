# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Today's blake3-verity takes the images and sealed manifests that make-sealed.sh stored."""

import json
from pathlib import Path

import pytest

from tests.tools.programs import VERITY, call, key_pair, ok, poke, refused

IMAGES = ["plain", "gpt", "gpt-target", "signed", "fec", "gpt-fec", "usr", "once", "target",
          "target0"]


@pytest.fixture(params=IMAGES)
def stored(request, tmp_path, monkeypatch):
    """Unpack one image, and return its name and its manifest."""
    monkeypatch.chdir(tmp_path)
    name = request.param
    ok("tar", "-xf", Path(__file__).with_name("c735c8c") / "images.tar.xz", "cert.pem",
       f"./{name}.img", f"./{name}.img.json")
    manifest = json.loads(Path(f"{name}.img.json").read_text())
    return name, manifest


def trust(manifest):
    return "--cert=cert.pem" if manifest.get("signature") else manifest["root_hash"]


def test_it_verifies_and_keeps_its_boot_line(stored):
    name, manifest = stored
    options = [f"--manifest={name}.img.json", trust(manifest)]
    if name == "target0":
        options.append("--target=verity")
    done = call(VERITY, "verify", *options)
    assert (done.returncode, done.stderr) == (0, b"")
    assert manifest["root_hash"] in ok(VERITY, "table", *options).decode()
    assert json.loads(ok(VERITY, "dump", "--json", *options))["cmdline"] == manifest["cmdline"]
    if "partitions" in manifest:
        ok(VERITY, "verify", f"{name}.img", trust(manifest))

    whole = Path(f"{name}.img").read_bytes()
    poke(f"{name}.img", manifest.get("partitions", {"data": {"offset": 0}})["data"]["offset"])
    if "fec" in name:
        ok(VERITY, "repair", *options)
        assert Path(f"{name}.img").read_bytes() == whole
    else:
        refused(call(VERITY, "verify", *options), 2)


def test_it_can_be_signed_anew(stored):
    name, manifest = stored
    options = [f"--manifest={name}.img.json", *["--target=verity"] * (name == "target0")]
    key_pair("new")
    ok(VERITY, "sign", *options, manifest["root_hash"], "--sign-key=new.key", "--sign-cert=new.pem")
    ok(VERITY, "verify", *options, "--cert=new.pem")
