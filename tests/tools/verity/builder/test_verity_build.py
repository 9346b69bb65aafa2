# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3-verity build: what it makes, that it makes it again, and what it refuses."""

import base64
import hashlib
import json
import os
import random
import resource
import signal
import ssl
import subprocess
import uuid
from pathlib import Path

import pytest

from rig.shell import which
from tests.tools.programs import (
    VERITY,
    MiB,
    call,
    key_pair,
    next_second,
    noise,
    ok,
    poke,
    refused,
    stock,
)

KINDS = ["erofs", "squashfs", "ext4"]
EPOCH = {"SOURCE_DATE_EPOCH": "1700000000"}
SIGNED = ["--sign-key=a.key", "--sign-cert=a.pem"]
FILES = {"a": b"one", "B": b"", "sub/deep/é": noise(300_000), "sub/copy": noise(300_000),
         "zeros": bytes(MiB), **{f"many/{n:0{n}}": noise(n) for n in range(1, 200)}}


def make_folder(top, seed=0):
    """The same files every time, but made in another order, at other times, with other holes."""
    rng = random.Random(seed)
    for name in rng.sample(list(FILES), len(FILES)):
        path = Path(top, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"" if seed and name == "zeros" else FILES[name])
        os.truncate(path, len(FILES[name]))
        os.utime(path, (rng.randrange(2**31), rng.randrange(2**31)))
    os.link(f"{top}/a", f"{top}/sub/hard")
    os.symlink("../a", f"{top}/sub/soft")
    os.mkfifo(f"{top}/fifo")
    os.setxattr(f"{top}/a", "user.note", b"kept")
    os.chmod(top, 0o751)


def build(*args, **options):
    return json.loads(ok(VERITY, "build", "--json", *args, **options))


def beside():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder):
    make_folder("folder")
    key_pair("a")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", [[], ["--gpt", "--fec", *SIGNED]], ids=["plain", "gpt"])
def test_two_builds_are_identical(kind, options):
    make_folder("else where/-copy", seed=1)
    first = build("folder", "one", f"--fs={kind}", *options, env=EPOCH)
    next_second()
    ok("taskset", "-c", str(min(os.sched_getaffinity(0))), VERITY, "build", "else where/-copy/",
       "two", f"--fs={kind}", "--num-threads=1", *options, env={**EPOCH, "TZ": "Asia/Tokyo"})
    for suffix in ("", ".json"):
        assert Path(f"one{suffix}").read_bytes() == Path(f"two{suffix}").read_bytes()
    assert first == json.loads(Path("one.json").read_text())
    ok(VERITY, "verify", "--manifest=one.json", "--unauthenticated")

    Path("folder/a").write_bytes(b"two")
    changed = build("folder", "one", f"--fs={kind}", *options, env=EPOCH)
    assert all(changed[key] != first[key] for key in ("root_hash", "salt", "uuid"))


@pytest.mark.parametrize("kind", KINDS)
def test_stock_veritysetup_verifies_it_and_the_files_are_there(kind):
    manifest = build("folder", "image", f"--fs={kind}", "--fec", env=EPOCH)
    ok(*stock(), "verify", "image", "image", manifest["root_hash"], "--fec-device=image",
       f"--hash-offset={manifest['hash_offset']}", f"--fec-offset={manifest['fec_offset']}")
    os.mkdir("out")
    ok(*{"erofs": [which("fsck.erofs"), "--extract=out", "image"],
         "squashfs": ["unsquashfs", "-f", "-d", "out", "image"],
         "ext4": [which("debugfs"), "-R", "rdump / out", "image"]}[kind])
    assert {name: Path("out", name).read_bytes() for name in FILES} == FILES
    assert os.stat("out/a").st_mtime == 1700000000
    if kind == "ext4":
        ok(which("e2fsck"), "-fn", "image")
        assert b"Mode:  0751" in ok(which("debugfs"), "-R", "stat /", "image")


@pytest.mark.parametrize("kind", KINDS)
def test_all_root_hides_who_built_it(kind):
    # In a user namespace, our own files seem to belong to this user.
    for name, user in (("one", 0), ("two", 1234)):
        ok("unshare", f"--map-user={user}", f"--map-group={user}", VERITY, "build", "folder", name,
           f"--fs={kind}", "--all-root", env={"SOURCE_DATE_EPOCH": "0"})
    assert Path("one").read_bytes() == Path("two").read_bytes()


def test_without_an_epoch_the_salt_is_random():
    assert build("folder", "one")["salt"] != build("folder", "two")["salt"]


def test_an_option_for_mkfs():
    sizes = [build("folder", "image", *options)["data_blocks"]
             for options in ([], ["--mkfs-option=-zlz4hc"])]
    assert sizes[1] < sizes[0] - 200


@pytest.mark.parametrize("size", [1, 4096, 3 * MiB + 5])
@pytest.mark.parametrize("options", [[], ["--gpt"], ["--data-block-size=512", "--salt=-"]])
def test_from_an_image(size, options):
    Path("fs").write_bytes(noise(size))
    manifest = build("fs", "image", *options)
    start, block = MiB * (options == ["--gpt"]), manifest["data_block_size"]
    assert Path("image").read_bytes()[start:][:manifest["data_blocks"] * block] == (
        noise(size) + bytes(-size % block))
    assert Path("fs").read_bytes() == noise(size)
    ok(VERITY, "verify", "--manifest=image.json", "--unauthenticated")


@pytest.mark.parametrize("options,types", [
    (["--arch=x86_64"], ["4F68BCE3", "2C7357ED", "41092B05"]),
    (["--arch=aarch64", "--usr"], ["B0E01050", "6E11A4E7", "C23CE4FF"])])
def test_discoverable_partitions(options, types):
    manifest = build("folder", "disk", "--gpt", *SIGNED, *options)
    root, disk = manifest["root_hash"], Path("disk").read_bytes()
    assert b"No errors" in ok(which("sfdisk"), "--verify", "disk")
    table = json.loads(ok(which("sfdisk"), "--json", "disk"))["partitiontable"]["partitions"]
    assert [(part["type"][:8], part["attrs"]) for part in table] == [(t, "GUID:60") for t in types]
    assert uuid.UUID(table[0]["uuid"]).hex + uuid.UUID(table[1]["uuid"]).hex == root
    assert manifest["systemd_cmdline"].startswith(f"{table[0]['name']}hash={root} ")

    for name, part in zip(("data", "hash", "sig"), table, strict=True):
        Path(name).write_bytes(disk[512 * part["start"]:][:512 * part["size"]])
    ok(*stock(), "verify", "data", "hash", root)
    ok(VERITY, "verify", "--manifest=disk.json", "data", "hash", root)
    certificate = ssl.PEM_cert_to_DER_cert(Path("a.pem").read_text())
    assert json.loads(Path("sig").read_bytes().rstrip(b"\0")) == {
        "rootHash": root, "signature": manifest["signature"],
        "certificateFingerprint": hashlib.sha256(certificate).hexdigest()}
    assert f" /dev/disk/by-partuuid/{table[1]['uuid'].lower()} " in ok(
        VERITY, "table", "--manifest=disk.json", root).decode()


@pytest.mark.parametrize("options,wanted", [
    ([], "hash-offset=4096"), (["--target=verity"], "hash-offset=4096,target=verity"),
    (["--fec", "--panic-on-corruption"], "panic-on-corruption,hash-offset=4096,"
     "fec-device=/dev/vda,fec-offset=8192,fec-roots=2")])
def test_the_command_line(options, wanted):
    os.mkdir("nothing")
    ok(which("mkfs.erofs"), "fs", "nothing")
    printed = ok(VERITY, "build", "fs", "image", "--data-as=/dev/vda", *options).decode()
    manifest = json.loads(Path("image.json").read_text())
    assert manifest["cmdline"] in printed
    assert manifest["cmdline"].split() == [
        "root=/dev/mapper/root", "ro", "blake3-verity.data=/dev/vda",
        f"blake3-verity.roothash={manifest['root_hash']}", "panic=10", "rd.shell=0",
        "rd.emergency=reboot", "noresume", f"blake3-verity.options={wanted}"]


@pytest.mark.parametrize("algorithm", ["rsa:2048", "ec -pkeyopt ec_paramgen_curve:P-256"])
def test_signatures(algorithm):
    key_pair("b", algorithm)
    ok("openssl", "x509", "-in", "b.pem", "-outform", "der", "-out", "b.der")
    manifest = build("folder", "image", "--sign-key=b.key", "--sign-cert=b.der")
    Path("sig").write_bytes(base64.b64decode(manifest["signature"]))
    Path("root").write_text(manifest["root_hash"])
    ok("openssl", "cms", "-verify", "-binary", "-inform", "der", "-in", "sig", "-content", "root",
       "-certfile", "b.pem", "-CAfile", "b.pem")
    ok(VERITY, "verify", "--manifest=image.json", "--cert=b.pem")
    refused(call(VERITY, "verify", "--manifest=image.json", "--cert=a.pem"), 1, "not signed by")

    build("folder", "other")
    check = [VERITY, "verify", "--manifest=other.json", "--cert=b.pem"]
    refused(call(*check), 1, "no signature")
    refused(call(*check, "--root-hash-signature=sig"), 1, "not signed by")
    # Neither the text nor the certificate that a signature carries along may count.
    ok("openssl", "cms", "-sign", "-binary", "-nodetach", "-outform", "der", "-in", "root",
       "-signer", "b.pem", "-inkey", "b.key", "-out", "sig")
    refused(call(*check, "--root-hash-signature=sig"), 1, "not signed by")
    ok("openssl", "cms", "-sign", "-binary", "-outform", "der", "-in", "root",
       "-signer", "a.pem", "-inkey", "a.key", "-out", "sig")
    refused(call(VERITY, "verify", "--manifest=image.json", "--cert=b.pem",
                 "--root-hash-signature=sig"), 1, "not signed by")
    poke("image", 5000)
    refused(call(VERITY, "verify", "--manifest=image.json", "--cert=b.pem"), 2, "position 4096")


def test_refusals_leave_the_old_image():
    build("folder", "image")
    key_pair("b", "ed25519")
    Path("empty").touch()
    os.symlink("folder/a", "link")
    before = beside()
    for args, status, words in [
            ("missing image", 4, "missing"), ("empty image", 1, "is empty"),
            ("folder image --fs=btrfs", 1, "erofs, squashfs or ext4"),
            ("a.pem image --fs=ext4", 1, "is no folder"), ("image image", 1, "its own input"),
            ("folder folder/sub/image", 1, "its own input"), (". image", 1, "its own input"),
            ("folder link", 1, "its own input"),
            ("folder /dev/null", 1, "regular file"), ("folder no/where", 1, "no/where"),
            ("folder image --sign-key=a.key", 1, "both"),
            ("folder image --sign-key=a.pem --sign-cert=a.pem", 1, "private key"),
            ("folder image --sign-key=gone --sign-cert=a.pem", 1, "gone"),
            ("folder image --sign-key=a.key --sign-cert=b.pem", 1, "not the certificate"),
            ("folder image --sign-key=b.key --sign-cert=b.pem", 1, "RSA or ECDSA"),
            ("folder image --gpt --arch=z80", 1, "z80"), ("folder image --usr", 1, "--gpt"),
            ("folder image --fec --fec-roots=1", 1, "--fec-roots"),
            ("folder image --hash-offset=4096", 1, "does not go with build"),
            ("folder image --mkfs-option=--wrong", 1, "mkfs.erofs failed")]:
        refused(call(VERITY, "build", *args.split()), status, words)
    refused(call(VERITY, "build", "folder", "image", env={"SOURCE_DATE_EPOCH": "today"}), 1,
            "SOURCE_DATE_EPOCH")
    refused(call(VERITY, "build", "folder", "image", "--fs=squashfs", env={"PATH": "/nowhere"}), 1,
            "install squashfs-tools")
    assert beside() == before


@pytest.mark.parametrize("kind", KINDS)
def test_running_out_of_room_leaves_the_old_image(kind):
    size = build("folder", "image", f"--fs={kind}")["hash_offset"]
    before = beside()
    for room in (size // 4, size + 1):
        refused(call(VERITY, "build", "folder", "image", f"--fs={kind}", preexec_fn=lambda n=room:
                     resource.setrlimit(resource.RLIMIT_FSIZE, (n, n))), 1, "room")
        assert beside() == before


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_stops_mkfs_and_leaves_the_old_image(how):
    build("folder", "image")
    os.mkdir("bin")
    Path("bin/mkfs.erofs").write_text("#!/bin/sh\necho started >&2\n/bin/sleep 9999\nexit\n")
    os.chmod("bin/mkfs.erofs", 0o755)
    before = beside()
    argv = ["env", "--default-signal=INT", "PATH=bin", VERITY, "build", "folder", "image"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline() == b"started\n"
        process.send_signal(how)
        # This ends only when mkfs and its own child have closed the pipe too.
        assert (b"interrupted" in process.stderr.read()) == (how == signal.SIGINT)
    assert process.returncode == -how and beside() == before
