# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Secrets show in no message and not in ps, and hiding them changes no argument."""

import base64
import os
import subprocess
from pathlib import Path

import pytest

from tests.tools.programs import VERITY, MiB, call, noise, ok, refused
from tests.tools.server import Handler, serving

ROOT = "--root-hash-file=root"


@pytest.fixture(autouse=True)
def image(in_scratch_folder, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("data").write_bytes(noise(8192))
    ok(VERITY, "build", "data", "image", ROOT)
    Path("slot").write_bytes(bytes(MiB))


def keeps_secret(done):
    return done.returncode and done.stderr and b"s3c" not in done.stderr + done.stdout


@pytest.mark.parametrize("mark", [*"/?#@: *%", "://", "/?@#", "/" + "s3c" * 4000], ids=len)
def test_no_message_has_a_password_whatever_is_in_it(mark):
    # The space makes each URL malformed, so that nothing is looked up or connected to.
    url = f"http://user:s3c{mark}s3cret@127.0.0.1:1/a b/image.json?token=s3cret"
    for words in (["install", f"--manifest={url}", "slot"], ["install", "--mani", url, "slot"],
                  ["install", "--manifest=image.json", "--image", url, "slot"],
                  ["install", "--manifest=image.json", url], ["install", f"--manifets={url}"],
                  ["verify", "--json", f"--manifest={url}"], [url],
                  ["install", f"--manifest={url.replace('http', 'ftp', 1)}", "slot"]):
        assert keeps_secret(call(VERITY, *words, ROOT)), words


def test_a_password_that_passes_for_a_port_and_a_path():
    with serving() as server:
        url = f"{server.url}/s3cret@127.0.0.1/image.json"
        done = call(VERITY, "install", ROOT, "slot", f"--manifest={url}")
    assert keeps_secret(done) and str(server.server_port).encode() not in done.stderr


def test_the_password_of_a_proxy():
    done = call(VERITY, "install", ROOT, "slot", "--manifest=http://127.0.0.1:1/image.json",
                env={"no_proxy": "", "NO_PROXY": "", "http_proxy": "http://u:s3c/ret@127.0.0.1:1"})
    assert keeps_secret(done)


def test_ps_shows_no_secret_and_the_server_gets_each():
    shown = []

    def look(reply, start, end):
        shown.append(Path(f"/proc/{process.pid}/cmdline").read_bytes())
        Handler.part(reply, start, end)

    os.rename("image", "image@2")
    with serving(look) as server:
        url = server.url.replace("//", "//user:s3c%2Fret@")
        process = subprocess.Popen([VERITY, "install", ROOT, "slot", "--image",
                                    f"{url}/image@2?s3cret", f"--manifest={url}/image.json"])
        assert process.wait() == 0
    assert shown and all(b"s3c" not in line and b"\0slot\0" in line for line in shown)
    assert server.requests[-1].path == "/image@2?s3cret"
    assert server.requests[-1].headers["Authorization"].endswith(
        base64.b64encode(b"user:s3c/ret").decode())


@pytest.mark.parametrize("name", ["pin-value=1", "pkcs11:a?pin-value=1", "http://a:b@c", "http://a?b"])
def test_a_name_that_looks_like_a_secret_is_used_as_it_is(name):
    os.mkdir("http:")
    ok(VERITY, "build", "data", name, f"--root-hash-file={name}.root")
    ok(VERITY, "verify", f"--manifest={name}.json", "--root-hash-file", f"{name}.root")
    ok(VERITY, "install", f"--manifest=./{name}.json", f"--root-hash-file={name}.root", "slot")
    assert Path("slot").read_bytes().startswith(Path(name).read_bytes())
    assert not list(Path().rglob("*[*]*"))


def test_a_message_keeps_what_is_no_secret():
    url = "http://127.0.0.1/a b/root@2.json"
    refused(call(VERITY, "install", ROOT, "slot", f"--manifest={url}"), 1, url)
