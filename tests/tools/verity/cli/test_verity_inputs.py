# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A result of blake3-verity describes the input that was read, and leaves that input alone."""

import json
import os
import signal
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from tests.tools.programs import VERITY, MiB, call, key_pair, noise, ok, poke, refused
from tests.tools.test_outputs import ORDINARY, run_until

SIGNER = ["--sign-key=a.key", "--sign-cert=a.pem"]
TRUSTED = ["--manifest=image.json", "--root-hash-file=root"]
SIGN = [VERITY, "sign", *TRUSTED, *SIGNER]
ACL = "system.posix_acl_access"


def build(*options, **more):
    return json.loads(ok(VERITY, "build", "--json", "folder", "image", "--root-hash-file=root",
                         *options, **more))


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder):
    os.mkdir("folder")
    Path("folder/file").write_bytes(noise(MiB))
    key_pair("a", "ec -pkeyopt ec_paramgen_curve:P-256")


@pytest.mark.parametrize("layout", [[], ["--gpt"]], ids=str)
def test_a_build_waits_for_a_sign_that_has_begun_to_read(layout):
    build(*layout)
    sign = run_until(SIGN, "log", "stopped by SIGSTOP", "-P", Path("image.json").resolve(),
                     "-einject=read:signal=STOP:when=1")
    Path("folder/file").write_bytes(b"newer")
    again = run_until([VERITY, "build", "folder", "image", "--root-hash-file=newer", *layout],
                      "log2", r"SETLKW, \{[^}]*\}\Z")
    os.killpg(sign.pid, signal.SIGCONT)
    assert (sign.wait(), again.wait()) == (0, 0)
    ok(VERITY, "verify", "--manifest=image.json", "--root-hash-file=newer")


@pytest.mark.parametrize("layout", [[], ["--gpt"]], ids=str)
def test_a_killed_sign_can_be_run_again(layout):
    killed = 0
    for syscall in ("linkat", "/^rename", "fsync"):
        for when in range(1, 20):
            build(*layout)
            kill = ["strace", "-o", "log", f"-einject={syscall}:signal=KILL:when={when}"]
            if not subprocess.run([*kill, *SIGN], capture_output=True).returncode:
                break
            killed += 1
            ok(*SIGN)
            ok(VERITY, "verify", "--manifest=image.json", "--cert=a.pem")
            assert not list(Path().glob(".blake3-*"))
    assert killed > 4


@pytest.mark.parametrize("salt", [[], ["--salt=00"]], ids=str)
def test_signing_an_image_by_its_name_keeps_its_boot_line(salt):
    build("--gpt", "--target=verity", "--restart-on-corruption", *salt)
    line = json.loads(ok(VERITY, "sign", "--json", "image", "--root-hash-file=root",
                         *SIGNER))["cmdline"]
    assert "target=verity" in line and "restart-on-corruption" in line


@pytest.mark.parametrize("argv", [
    ["format", "image", "tree"], ["format", "image", "image", "--hash-offset=4194304"],
    ["sign", *TRUSTED, *SIGNER]], ids=str)
def test_an_input_that_is_written_to_meanwhile_fails(argv):
    build()
    manifest, times = Path("image.json").read_bytes(), os.stat("image")
    process = run_until([VERITY, *argv], "log", "stopped by SIGSTOP", "-P", Path("image").resolve(),
                        "-einject=pread64:signal=STOP:when=4")
    poke("image", 0, Path("image").read_bytes()[:1])
    os.utime("image", ns=(times.st_atime_ns, times.st_mtime_ns))
    os.killpg(process.pid, signal.SIGCONT)
    assert process.wait() == 1 and not Path("tree").exists()
    assert Path("image.json").read_bytes() == manifest


@pytest.mark.parametrize("victim", ["a.key", "a.pem", "pass"])
@pytest.mark.parametrize("output", ["image", "image.json", "root"])
def test_no_output_replaces_an_input(victim, output):
    Path("pass").write_text("unused")
    os.symlink(victim, output)
    before = files()
    refused(call(VERITY, "build", "folder", "image", "--root-hash-file=root", *SIGNER,
                 "--sign-pass-file=pass"), 1, f"{victim}, which is also an input")
    assert files() == before


def acl(user, group):
    entries = ((1, 6, -1), (2, user, 1234), (4, group, -1), (16, 6, -1), (32, 0, -1))
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def test_a_replacement_has_the_acl_of_the_old_file_and_not_that_of_its_folder():
    build()
    os.setxattr("image", ACL, acl(6, 0))
    os.chmod("image.json", 0o640)
    os.setxattr(".", "system.posix_acl_default", acl(6, 6))
    build()
    assert os.getxattr("image", ACL) == acl(6, 0)
    assert ACL not in os.listxattr("image.json") and os.stat("image.json").st_mode & 0o777 == 0o640


@pytest.mark.skipif(os.geteuid(), reason="only root can give a file to another group")
def test_a_group_that_was_shut_out_stays_out_when_it_cannot_be_kept():
    build()
    os.chown("image", -1, 1234)
    os.chmod("image", 0o604)
    ok(*ORDINARY, VERITY, "build", "folder", "image")
    assert os.stat("image").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("option,actions", [
    *((f"--sector-size={size}", ["build", "install"]) for size in (0, 1, 1000, 8192)),
    ("--arch=vax", ["build", "install", "sign"]),
    *((bad, ["build", "format", "verify", "dump", "table", "close", "status"]) for bad in
      ("--fec-roots=1", "--format=2", "--data-block-size=100", "--hash-block-size=0"))], ids=str)
def test_a_value_is_checked_by_every_action_that_takes_it(option, actions):
    build()
    Path("slot").write_bytes(bytes(4 * MiB))
    root = ok(VERITY, "format", "--json", "slot", "tree")
    volume = ["slot", "tree", json.loads(root)["root_hash"]]
    operands = {"build": ["folder", "image"], "install": [*TRUSTED, "slot"], "verify": volume,
                "sign": [*TRUSTED, *SIGNER], "format": volume[:2], "dump": ["tree"],
                "table": volume, "close": ["name"], "status": ["name"]}
    before = files()
    for action in actions:
        refused(call(VERITY, action, option, *operands[action]), 1)
    assert files() == before


@pytest.mark.parametrize("built,forged", [
    (None, "verity"), (None, "verity-blake3"), ("verity", None), ("verity-blake3", "verity")])
@pytest.mark.parametrize("version", ["0", "1"])
def test_a_forged_target_is_refused(built, forged, version):
    manifest = build(f"--format={version}", *([f"--target={built}"] if built else []))
    ok(VERITY, "verify", *TRUSTED)
    manifest["cmdline"] = (manifest["cmdline"].removesuffix(f",target={built}") +
                           (f",target={forged}" if forged else ""))
    Path("image.json").write_text(json.dumps(manifest))
    for action in ("verify", "dump"):
        refused(call(VERITY, action, *TRUSTED), 1, "cmdline")


def test_format_0_needs_a_word_for_the_stock_target_where_no_seal_has_it():
    manifest = build("--format=0", env={"SOURCE_DATE_EPOCH": "1"})
    manifest["cmdline"] += ",target=verity"
    Path("image.json").write_text(json.dumps(manifest))
    refused(call(VERITY, "verify", *TRUSTED), 1, "--target=verity")


def test_a_signature_to_attach_does_not_excuse_a_lax_boot_line():
    build("--salt=00", "--ignore-corruption")
    ok("openssl", "dgst", "-sha256", "-sign", "a.key", "-out", "sig", "root")
    attach = [VERITY, "sign", TRUSTED[0], "--root-hash-signature=sig", "--sign-cert=a.pem"]
    refused(call(*attach), 1, "--ignore-corruption")
    ok(*attach, "--ignore-corruption")


@pytest.mark.parametrize("copies", [[1], [-1], [1, -1]], ids=str)
@pytest.mark.parametrize("field,excess", [(32, 2**55), (40, 2**55), (32, 2**52), (16, 1)])
def test_an_entry_that_was_changed_with_its_checksums_is_refused(copies, field, excess):
    build("--gpt")
    disk = bytearray(Path("image").read_bytes())
    for header in (512 * lba % len(disk) for lba in copies):
        entries = 512 * struct.unpack_from("<Q", disk, header + 72)[0]
        value = struct.unpack_from("<Q", disk, entries + field)[0]
        struct.pack_into("<Q", disk, entries + field, value ^ excess)
        struct.pack_into("<I", disk, header + 88, zlib.crc32(disk[entries:entries + 128 * 128]))
        struct.pack_into("<I", disk, header + 16, 0)
        struct.pack_into("<I", disk, header + 16, zlib.crc32(disk[header:header + 92]))
    Path("image").write_bytes(disk)
    refused(call(VERITY, "verify", *TRUSTED), 2, "partition table")
