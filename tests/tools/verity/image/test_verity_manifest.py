# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The manifest stands for all offsets, and is not trusted."""

import json
import os
from pathlib import Path

import pytest

from rig import ROOT
from tests.tools.programs import VERITY, call, key_pair, noise, ok, poke, refused

MANIFEST, CERT = "--manifest=image.json", "--cert=a.pem"


@pytest.fixture(autouse=True)
def manifest(in_scratch_folder):
    Path("data").write_bytes(noise(300 * 4096))
    ok("mksquashfs", "data", "fs")
    key_pair("a")
    ok(VERITY, "build", "fs", "image", "--gpt", "--fec", "--sign-key=a.key", "--sign-cert=a.pem")
    return json.loads(Path("image.json").read_text())


def test_the_operands_are_optional(manifest):
    for operands in ([], ["image"], ["image", "./image"],
                     ["image", "image", manifest["root_hash"]]):
        ok(VERITY, "verify", MANIFEST, CERT, *operands)
    refused(call(VERITY, "verify", MANIFEST, "image", "image", "0" * 64), 1, "another root hash")
    refused(call(VERITY, "verify", MANIFEST, "--hash-offset=0"), 1, "leave out --hash-offset")
    os.rename("image.json", "renamed")
    refused(call(VERITY, "verify", "--manifest=renamed"), 1, "name the image")
    ok(VERITY, "verify", "--manifest=renamed", CERT, "image")


def test_json_from_dump_and_format(manifest):
    dumped = json.loads(ok(VERITY, "dump", "--json", MANIFEST, CERT))
    assert dumped == manifest
    formatted = json.loads(ok(VERITY, "format", "--json", "fs", "hash", f"--salt={dumped['salt']}"))
    assert formatted.pop("root_hash") == manifest["root_hash"]
    assert formatted == json.loads(ok(VERITY, "dump", "--json", "hash"))


def test_damage_is_placed_and_repaired_within_the_image(manifest):
    good, at = Path("image").read_bytes(), manifest["partitions"]["data"]["offset"] + 8192
    poke("image", at)
    poke("image", manifest["partitions"]["hash"]["offset"] + 8192)
    refused(call(VERITY, "verify", MANIFEST, CERT), 2, f"position {at} of image",
            "2 damaged blocks")
    ok(VERITY, "repair", MANIFEST, CERT)
    assert Path("image").read_bytes() == good


def test_as_people_save_it(manifest):
    text = json.dumps({**manifest, "root_hash": manifest["root_hash"].upper(), "more": [1]},
                      indent=8)
    Path("image.json").write_text("\ufeff" + text + "\n\n", newline="\r\n")
    ok(VERITY, "verify", MANIFEST, "--cert=a.pem")
    for content, words in ((text.encode("utf-16"), "UTF-16"),
                           (text.encode()[:-9], "not a manifest"),
                           (2 * text.encode(), "not a manifest"), (b"", "not a manifest"),
                           (b"[]", "version"), (b"[" * 9999, "too deep"),
                           (b" " * 2**18, "256 KiB")):
        Path("image.json").write_bytes(content)
        refused(call(VERITY, "verify", MANIFEST), 1, words)


def test_no_changed_field_verifies(manifest):
    parts = manifest["partitions"]
    places = [(holder, key) for holder in (manifest, *parts.values()) for key in holder]
    for holder, key in places:
        good = holder[key]
        for bad in (-1, 2**62, 2**64, 1.5, "", "0" * 64, "a\0", True, [], {}):
            holder[key] = bad
            Path("image.json").write_text(json.dumps(manifest))
            assert call(VERITY, "verify", MANIFEST, "--cert=a.pem").returncode, (key, bad)
        holder[key] = good
    Path("image.json").write_text(json.dumps({**manifest, "version": 2}))
    refused(call(VERITY, "verify", MANIFEST), 1, "a later blake3-verity")


def test_no_member_may_be_left_out(manifest):
    for key in manifest:
        for rest in ({key: None}, {}):
            others = {name: value for name, value in manifest.items() if name != key}
            Path("image.json").write_text(json.dumps(others | rest))
            refused(call(VERITY, "verify", MANIFEST, "--unauthenticated"), 1, "image.json")


def test_fuzz_the_parser():
    ok("cc", "-O1", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-fsanitize=address,undefined",
       "-fno-sanitize-recover=all", "-Iinclude", "-Itools/lib", "-Itools/blake3-verity",
       "tests/tools/verity/image/fuzz_manifest.c", "tools/blake3-verity/image/manifest.c",
       "tools/blake3-verity/volume/superblock.c", "tools/lib/text.c",
       "-ljson-c", "-lcrypto", "-luuid", "-o", Path("fuzz").resolve(), cwd=ROOT)
    accepted, rejected = map(int, ok("./fuzz", "8000", "1",
                                     input=Path("image.json").read_bytes()).split())
    assert accepted > 800 and rejected > 800
