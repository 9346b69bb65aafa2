# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Trust comes from outside an image, and covers all that its manifest says."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from rig import ROOT
from rig.shell import which
from tests.tools.programs import VERITY, MiB, call, key_pair, noise, ok, poke, refused

MANIFEST, CERT = "--manifest=image.json", "--cert=a.pem"
SIGNED = ["--sign-key=a.key", "--sign-cert=a.pem"]
P256 = "ec -pkeyopt ec_paramgen_curve:P-256"
ACTIONS = ["verify", "repair", "dump", "table"]


def build(*options):
    return json.loads(ok(VERITY, "build", "--json", "folder", "image", *options))


def store(manifest):
    Path("image.json").write_text(json.dumps(manifest))


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder):
    os.mkdir("folder")
    Path("folder/file").write_bytes(noise(MiB))
    key_pair("a", P256)
    key_pair("b", P256)


@pytest.mark.parametrize("action", [*ACTIONS, "open name"])
def test_an_image_and_manifest_that_were_both_replaced_are_refused(action):
    root = build("--fec", *SIGNED, "--root-hash-file=root")["root_hash"]
    Path("folder/file").write_bytes(b"other")
    for signed in ([], ["--sign-key=b.key", "--sign-cert=b.pem"]):
        build("--fec", *signed)
        argv = [VERITY, *action.split(), MANIFEST]
        refused(call(*argv), 1, "nothing vouches", "--unauthenticated")
        refused(call(*argv, CERT), 1, "sign")
        refused(call(*argv, root), 1, "another root hash")
        refused(call(*argv, "--root-hash-file=root"), 1, "another root hash")


@pytest.mark.parametrize("action", ACTIONS)
def test_each_source_of_trust(action):
    root = build("--fec", *SIGNED, "--root-hash-file=root")["root_hash"]
    assert Path("root").read_text() == root
    Path("both.pem").write_text(Path("b.pem").read_text() + Path("a.pem").read_text())
    for trust in ([CERT], [root], ["--root-hash-file=root"], ["--unauthenticated"],
                  [CERT, "--cert=b.pem"], ["--cert=b.pem", CERT], ["--cert=both.pem"]):
        ok(VERITY, action, MANIFEST, *trust)
    refused(call(VERITY, action, MANIFEST, "--cert=b.pem", root), 1, "not signed by")
    refused(call(VERITY, action, MANIFEST, CERT, "--cert=a.key"), 1, "certificate", "a.key")
    refused(call(VERITY, action, MANIFEST, CERT, "--unauthenticated"), 1, "leave out")


@pytest.mark.parametrize("setup,options,status", [
    ("cp a.pem /run/verity.d/a.crt", [], 0),
    ("cp a.pem /usr/local/lib/verity.d/a.crt; cp b.pem /run/verity.d/b.crt", [], 0),
    ("cp a.pem /run/verity.d/z.crt; echo junk >/run/verity.d/a.crt", [], 0),
    ("cp b.pem /run/verity.d/b.crt", [], 1),
    ("cp a.pem /run/verity.d/a.pem", [], 1),
    ("cp a.pem /run/verity.d/a.crt", ["--cert=b.pem"], 1),
    ("cp a.pem /usr/local/lib/verity.d/a.crt; ln -s /dev/null /run/verity.d/a.crt", [], 1)])
def test_the_certificates_of_systemd(setup, options, status):
    build(*SIGNED)
    done = call("unshare", "--map-root-user", "--mount", "sh", "-ec", f"""
        for top in /run /usr/local/lib; do mount -t tmpfs none $top; mkdir $top/verity.d; done
        {setup}; exec "$@" """, "sh", VERITY, "verify", MANIFEST, *options)
    refused(done, status, *["signed"] * status)


@pytest.mark.parametrize("options", [
    [], ["--gpt"], ["--gpt", "--usr", "--fec"], ["--fec", "--data-as=/dev/vda"],
    ["--panic-on-corruption", "--check-at-most-once", "--target=verity"], ["--salt=01"]], ids=str)
def test_no_boot_line_may_lead_elsewhere(options):
    good = build(*SIGNED, *options)
    ok(VERITY, "verify", MANIFEST, CERT)
    root = good["root_hash"]
    for key in (key for key in good if key.endswith("cmdline")):
        line = good[key]
        forged = ["root=/dev/sda1 init=/bin/sh", f"{line} init=/bin/sh", f"rd.break {line}", "",
                  None, line.replace(root, root[::-1]), line.replace("rd.shell=0", "rd.shell=1"),
                  line.replace("options=", "options=ignore-corruption,"),
                  line.replace("data=", "data='"), line.replace("data=", "data=x rd.break "),
                  line.replace("hash=PARTUUID=", "hash=PARTUUID=0")]
        if "--salt=01" not in options:
            forged += [line.replace("panic-on-corruption,", "")]
        for bad in set(forged) - {line}:
            store({**good, key: bad})
            assert call(VERITY, "verify", MANIFEST, CERT).returncode == 1, bad


def test_a_line_cannot_lose_its_safeguards_or_change_its_purpose():
    good = build("--gpt", *SIGNED)
    guards = " panic=10 rd.shell=0 rd.emergency=reboot noresume gpt"
    as_usr = good["systemd_cmdline"].replace("root", "usr", 2)
    for own, systemd in [
            (good["cmdline"].replace(guards, ""), good["systemd_cmdline"].replace(guards, "")),
            (as_usr, as_usr)]:
        store({**good, "cmdline": own, "systemd_cmdline": systemd})
        refused(call(VERITY, "verify", MANIFEST, CERT), 1, '"cmdline"')
    store({key: value for key, value in good.items() if not key.endswith("cmdline")})
    refused(call(VERITY, "verify", MANIFEST, CERT), 1, '"cmdline"')


@pytest.mark.parametrize("action", ["dump", "table"])
def test_the_seal_cannot_be_taken_off(action):
    good = build(*SIGNED)
    salt = good["salt"].replace(b"b3seal".hex(), 12 * "0")
    poke("image", Path("image").read_bytes().index(b"b3seal"), bytes(6))
    store({**good, "salt": salt})
    refused(call(VERITY, action, MANIFEST, CERT), 1, "root hash failed")


def documented_commands():
    """Every command with an image of build's, as the README, the manual and the help show it."""
    texts = [path.read_text() for path in (ROOT / "README.md", *ROOT.glob("Documentation/*.rst"),
                                           ROOT / "tools/blake3-verity/blake3-verity.8")]
    text = "\n".join([*texts, ok(VERITY, "--help").decode()])
    text = re.sub(r"\\\n", " ", text).replace("\\-", "-")
    return re.findall(r"(?:^|\$\() *(?:sudo )?blake3-verity (?!build)"
                      r"(\w+ (?=.*--manifest|root.img --)[^|&#\n]*)", text, re.M)


def test_every_documented_command_refuses_a_replaced_image():
    os.rename("a.pem", "cert.pem")
    ok(VERITY, "build", "folder", "root.img", "--root-hash-file=root.txt")
    ok("openssl", "dgst", "-sha256", "-sign", "a.key", "-out", "root.sig", "root.txt")
    Path("folder/file").write_bytes(b"other")
    ok(VERITY, "build", "folder", "root.img", "--gpt", "--fec", "--sign-key=b.key",
       "--sign-cert=b.pem")
    commands = documented_commands()
    assert {command.split()[0] for command in commands} >= {"verify", "sign", "dump", "install"}
    for command in commands:
        done = call("sh", "-c", f'"$0" {command}', VERITY, env={"url": ".", "slot": "slot"})
        reasons = b"nothing vouches|not signed by|another root hash|not a signature of"
        assert done.returncode == 1 and re.search(reasons, done.stderr), done


def test_no_partition_may_lead_elsewhere():
    good = build("--gpt", *SIGNED)
    for name, part in good["partitions"].items():
        for change in ({"uuid": "01234567-89ab-cdef-0123-456789abcdef"},
                       {"size": part["size"] + 512}, {"offset": part["offset"] + 512}):
            store({**good, "partitions": {**good["partitions"], name: part | change}})
            refused(call(VERITY, "verify", MANIFEST, CERT), 1)


@pytest.mark.parametrize("before", ['"cmdline": "init=/bin/sh",', '"cmd\\u006cine": "x",'])
@pytest.mark.parametrize("name", ['"cmdline"', '"cmdline\\u0000"'])
def test_another_parser_cannot_find_another_line(before, name):
    build(*SIGNED)
    text = Path("image.json").read_text()
    Path("image.json").write_text(text.replace('"cmdline"', before + name))
    refused(call(VERITY, "verify", MANIFEST, CERT), 1, "not a manifest")


def test_a_level_of_the_tree_cannot_pass_for_the_data():
    good = build(*SIGNED)
    image, start = Path("image").read_bytes(), good["hash_offset"]
    Path("leaves").write_bytes(image[start + 2 * 4096:])
    forged = json.loads(ok(VERITY, "build", "--json", "leaves", "image", f"--salt={good['salt']}"))
    assert forged["root_hash"] == good["root_hash"]
    line = good["cmdline"].replace(f"offset={start}", f"offset={forged['hash_offset']}")
    store({**forged, "signature": good["signature"], "cmdline": line})
    refused(call(VERITY, "verify", MANIFEST, CERT), 1, '"data_blocks"')


@pytest.mark.parametrize("options", [[], ["--fec", "--fec-roots=7"], ["--usr"]], ids=str)
def test_an_image_with_partitions_describes_itself(options):
    manifest = build("--gpt", *SIGNED, *options)
    os.remove("image.json")
    root = manifest["root_hash"]
    for trust in (CERT, root, "--unauthenticated"):
        ok(VERITY, "verify", "image", trust)
    refused(call(VERITY, "verify", "image"), 1, "nothing vouches")
    refused(call(VERITY, "verify", "image", "--cert=b.pem"), 1, "not signed by")
    refused(call(VERITY, "verify", "image", root[::-1]), 1, "another root hash")
    assert json.loads(ok(VERITY, "dump", "--json", "image", CERT)) == manifest
    anonymous = ok(VERITY, "dump", "image").decode()
    assert manifest["salt"] in anonymous and root not in anonymous
    poke("image", MiB + 5000)
    refused(call(VERITY, "verify", "image", CERT), 2, f"position {MiB + 4096}")


def test_an_image_without_partitions_needs_its_manifest():
    build(*SIGNED)
    refused(call(VERITY, "verify", "image", CERT), 1, "--manifest")


def test_verify_and_repair_cover_the_partition_table_and_the_signature_partition():
    build("--gpt", "--fec", *SIGNED)
    shutil.copy("image", "good")
    sfdisk, signature = which("sfdisk"), Path("image").read_bytes().index(b'"signature": "')

    def add_partition():
        os.truncate("image", os.path.getsize("image") + 4 * MiB)
        ok(sfdisk, "--append", "image", input=b",1M,home\n")

    for change in (
            lambda: ok(sfdisk, "--part-uuid", "image", "1", "01234567-89ab-cdef-0123-456789abcdef"),
            lambda: ok(sfdisk, "--delete", "image", "3"), lambda: poke("image", 1024 + 60),
            lambda: poke("image", signature + 40), add_partition):
        shutil.copy("good", "image")
        change()
        for action in ("verify", "repair"):
            refused(call(VERITY, action, MANIFEST, CERT), 2, "partition table")
