# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3-verity install, with files for slots.  test_install_guest.py has real partitions."""

import json
import os
import pty
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from rig.shell import which
from tests.tools.programs import VERITY, GiB, MiB, call, key_pair, noise, ok, poke, refused

BLOCK = 4096
CERT = "--cert=a.pem"
P256 = "ec -pkeyopt ec_paramgen_curve:P-256"
OLD = [noise(600 * BLOCK)[i * BLOCK:][:BLOCK] for i in range(600)]
FRESH = [noise(40 * BLOCK)[i * BLOCK:][:BLOCK] for i in range(40)]
# Blocks move both ways, some are new, some occur twice, and some are zeros.
NEW = [*OLD[:50], *FRESH[:30], *OLD[50:300], *OLD[400:], *[bytes(BLOCK)] * 20, *FRESH, OLD[7]]


def build(*options, blocks=NEW):
    Path("fs").write_bytes(b"".join(blocks))
    return json.loads(ok(VERITY, "build", "--json", "fs", "image", "--sign-key=a.key",
                         "--sign-cert=a.pem", *options))


def slot(name="slot", size=None, content=b""):
    Path(name).write_bytes(content)
    os.truncate(name, size or os.path.getsize("image"))


def argv(*more, at="."):
    return [VERITY, "install", "--json", f"--manifest={at}/image.json", CERT, *more]


def install(*more, at=".", **options):
    return json.loads(ok(*argv(*more, at=at), **options))


def is_the_image(name="slot"):
    return Path(name).read_bytes() == Path("image").read_bytes()


def holds_nothing_wrong():
    """The slot began as zeros, and has no superblock yet."""
    image, found = Path("image").read_bytes(), Path("slot").read_bytes()
    return b"verity\0\0" not in found and all(
        found[at:at + BLOCK] in (image[at:at + BLOCK], bytes(BLOCK))
        for at in range(0, len(image), BLOCK))


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    key_pair("a", P256)
    Path("old").write_bytes(b"".join(OLD))


@pytest.mark.parametrize("options", [
    [], ["--fec"], ["--gpt"], ["--gpt", "--fec", "--usr"], ["--format=0"],
    ["--data-block-size=512", "--hash-block-size=8192"], ["--hash-block-size=512"]], ids=str)
def test_only_the_tree_and_the_new_blocks_are_fetched(options):
    manifest = build(*options)
    slot(content=noise(os.path.getsize("image")))
    result = install("slot", "--seed=old")
    assert is_the_image()
    assert result["fetched_bytes"] == (
        os.path.getsize("image.json") + len(FRESH) * BLOCK +
        manifest["hash_blocks"] * manifest["hash_block_size"])

    os.utime("slot", (0, 0))
    again = install("slot")
    assert os.path.getmtime("slot") == 0
    assert again["fetched_bytes"] == os.path.getsize("image.json")
    assert again["kept_blocks"] == manifest["data_blocks"] and is_the_image()


@pytest.mark.parametrize("count", [1, 2, 128, 129])
def test_trees_of_every_height(count):
    build(blocks=OLD[:count])
    slot()
    install("slot")
    assert is_the_image()


def test_data_and_tree_on_two_devices():
    manifest = build("--gpt", "--fec")
    slot("data", 4 * MiB)
    slot("tree", MiB)
    result = install("data", "tree", manifest["root_hash"], "--seed=/dev/stdin", "--seed=old",
                     stdin=open("a.pem"))
    assert not result["partition_uuids_set"] and result["seed_blocks"] == 501
    ok(VERITY, "verify", "--manifest=image.json", CERT, "data", "tree")


def test_blocks_move_within_the_slot():
    build()
    slot(size=4 * MiB, content=b"".join(OLD))
    result = install("slot")
    # The tree has overwritten a few of the old blocks.
    assert result["fetched_blocks"] <= 30 + len(FRESH) + 7 and result["moved_blocks"] > 440
    ok(VERITY, "verify", "--manifest=image.json", CERT, "slot")


@pytest.mark.parametrize("seed", range(8))
def test_any_shuffle_of_the_slot_ends_as_the_image(seed):
    rng = random.Random(seed)
    build(blocks=rng.choices([*OLD[:200], bytes(BLOCK)], k=rng.randrange(1, 400)))
    slot(content=b"".join(rng.choices(OLD[:250], k=500)))
    install("slot")
    assert is_the_image()


def test_a_damaged_slot_is_mended():
    manifest = build("--fec")
    shutil.copy("image", "slot")
    tree = manifest["hash_offset"]
    for offset in (100 * BLOCK, tree + BLOCK, tree + 3 * BLOCK, manifest["fec_offset"]):
        poke("slot", offset)
    assert install("slot")["fetched_bytes"] == os.path.getsize("image.json") + 3 * BLOCK
    assert is_the_image()
    poke("slot", tree)
    assert install("slot")["fetched_blocks"] == 0 and is_the_image()


@pytest.mark.parametrize("options", [[], ["--gpt", "--fec"]], ids=str)
def test_a_kill_at_any_write_leaves_no_superblock_before_its_time(options):
    build(*options, blocks=OLD)
    slot(size=8 * MiB)
    install("slot")
    shutil.copy("slot", "before")
    shutil.copy("image.json", "before.json")
    build(*options)

    def traced(*more):
        shutil.copy("before", "slot")
        return subprocess.run(["strace", "-o", "log", "-e", "trace=pwrite64", *more,
                               *argv("slot", "--num-threads=1")], capture_output=True).returncode

    assert traced() == 0
    writes = Path("log").read_text().count("pwrite64(")
    # The superblock and the partition table change in the first and the last writes.
    for when in {*range(1, 7), writes // 2, *range(writes - 7, writes + 1)}:
        assert traced("-e", f"inject=pwrite64:signal=KILL:when={when}") == -9
        # Either version may open only if it is whole.
        for name in ("before.json", "image.json"):
            check = [f"--manifest={name}", CERT, "slot"]
            if call(VERITY, "dump", *check).returncode == 0:
                errors = call(VERITY, "verify", *check).stderr
                assert b"bytes of" not in errors, (when, name)
        install("slot")
        ok(VERITY, "verify", "--manifest=image.json", CERT, "slot")


def test_refusals_change_nothing():
    build("--gpt")
    key_pair("b", P256)
    slot()
    slot("small", MiB)
    slot("disk", 16 * MiB)
    ok(which("sfdisk"), "disk", input=b"label: gpt\n,4M\n,4M\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for more, status, words in [
            ("slot3", 4, "creates no"), ("slot tree4", 4, "tree4"), ("small", 1, "too small"),
            ("small slot", 1, "too small"), ("image", 1, "the image itself"),
            ("slot --seed=gone", 4, "gone"), ("disk", 1, "would be lost"), ("", 1, "takes DATA"),
            ("/dev/null", 4, "neither"), (f"slot {'0' * 64}", 1, "another root hash")]:
        refused(call(*argv(*more.split())), status, words)
    refused(call(VERITY, "install", "slot"), 1, "--manifest")
    refused(call(VERITY, "install", "--manifest=image.json", "slot"), 1, "nothing vouches")
    refused(call(VERITY, "install", "--manifest=image.json", "--cert=b.pem", "slot"), 1,
            "not signed")
    with open("slot"):
        refused(call(*argv("slot")), 5, "in use")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_parity_that_the_block_sizes_rule_out_is_refused_before_any_write():
    manifest = build("--hash-block-size=8192")
    covered = manifest["data_blocks"] + manifest["hash_blocks"]
    Path("image.json").write_text(json.dumps({
        **manifest, "fec_roots": 2, "fec_offset": os.path.getsize("image"),
        "fec_blocks": 2 * -(-covered // 253)}))
    slot(size=8 * MiB)
    refused(call(*argv("slot")), 1, "block sizes to be equal")
    assert not any(Path("slot").read_bytes())


def test_progress_on_a_terminal():
    build()
    slot()
    slot("seed", 200 * GiB)
    screen, stderr = pty.openpty()
    with subprocess.Popen(argv("slot", "--seed=seed"), stderr=stderr) as process:
        os.close(stderr)
        shown = b""
        while not re.search(rb"seed \[[# ]+\] +\d+%", shown):
            shown += os.read(screen, 4096)
        process.terminate()
    assert process.returncode < 0


@pytest.mark.parametrize("signed", [[], ["--sign-key=b.key", "--sign-cert=b.pem"]], ids=str)
def test_a_separate_signature_vouches_for_the_image_but_does_not_change_it(signed):
    key_pair("b", P256)
    ok(VERITY, "build", "--gpt", "old", "image", "--root-hash-file=root", *signed)
    ok("openssl", *"cms -sign -binary -noattr -outform der -signer a.pem -inkey a.key".split(),
       "-in", "root", "-out", "sig")
    slot()
    install("slot", "--root-hash-signature=sig")
    ok(VERITY, "verify", "--manifest=image.json", "--root-hash-file=root", "slot")
    assert signed or is_the_image()


@pytest.mark.slow
def test_memory_for_ten_gib():
    with open("fs", "wb") as file:
        for number in range(10 * GiB // MiB):
            file.write(b"".join((number * 256 + i).to_bytes(8) * 512 for i in range(256)))
    ok(VERITY, "build", "fs", "image", "--sign-key=a.key", "--sign-cert=a.pem")
    os.remove("fs")
    slot()
    done = call(which("time"), "-f", "peak %M", *argv("slot"))
    for name in ("image", "slot"):
        os.remove(name)
    assert done.returncode == 0 and int(re.search(rb"peak (\d+)", done.stderr)[1]) < 64 * 1024
