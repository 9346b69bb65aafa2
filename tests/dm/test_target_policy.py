# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Signature rules, IPE and LoadPin are no weaker with verity-blake3 than with verity."""

import shutil
from pathlib import Path

import pytest

from rig import BUILD, ROOT, build, kernels
from rig.shell import run, which
from tests.guest.matrix import new_guest, slow

VERITY = BUILD / "bin/blake3-verity"
TARGETS = ("verity", "verity-blake3")
PRELUDE = """
trap 'umount /mnt 2>/dev/null || :; dmsetup remove_all' EXIT
open() { blake3-verity open --target=$target /dev/vda v /dev/vdb --root-hash-file=/root "$@"; }
try() { if "$@" >/dev/null 2>&1; then echo allowed; else echo refused; fi; }
opens() { try open "$@"; dmsetup remove_all; }
mounted() { mount -r -t ext2 /dev/mapper/v /mnt; try "$@"; umount /mnt; }
"""
POLICY = """policy_name={} policy_version=0.0.0
DEFAULT action=ALLOW
DEFAULT op=EXECUTE action=DENY
op=EXECUTE boot_verified=TRUE action=ALLOW
op=EXECUTE {} action=ALLOW
"""


def sign(folder, name, content, signer, *options):
    (folder / "content").write_text(content)
    run("openssl", "smime", "-sign", "-binary", "-noattr", "-nocerts", "-outform", "DER",
        "-signer", signer, "-in", "content", "-out", name, *options, cwd=folder)
    return folder / name


def new_volume(kernel, folder, append, *files):
    """A guest with a volume that holds some files, and a stranger's signature."""
    guest = new_guest(kernel, append=append)
    (folder / "files").mkdir()
    for file in files:
        shutil.copy(file, folder / "files")
    run("mke2fs", "-q", "-t", "ext2", "-b", "4096", "-d", "files", "data", "16M", cwd=folder)
    run(VERITY, "format", "data", "hash", "--root-hash-file=root", cwd=folder)
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=A stranger",
        "-keyout", "stranger.pem", "-out", "stranger.pem", cwd=folder)
    root = (folder / "root").read_text()
    guest.add_file("root", root)
    guest.add_file("stranger", sign(folder, "stranger", root, "stranger.pem"))
    guest.add_disk(folder / "data")
    guest.add_disk(folder / "hash")
    guest.add_module("dm-verity")
    guest.add_program(VERITY, "dmsetup")
    return guest, root


def trusted_signer():
    return kernels.get("debug").kdir / "certs/signing_key.pem"


def on_both(guest, script, first=":"):
    """The words that the script prints with each target."""
    results = guest.run({"first": first, **{target: f"target={target}\n{PRELUDE}{script}"
                                            for target in TARGETS}})
    results["first"].check()
    return [results[target].check().split() for target in TARGETS]


@pytest.mark.parametrize("kernel", ["6.12", *slow("6.1", "7.3")])
def test_require_signatures_of_a_module_that_is_not_loaded_yet(kernel, tmp_path):
    guest, _ = new_volume(kernel, tmp_path, "")
    results = guest.run({name: f"target=verity-blake3\n{PRELUDE}{script}" for name, script in {
        "off": "opens; opens --root-hash-signature=/stranger; rmmod dm-verity",
        # modprobe would hang if it were on the volume, and that were suspended.
        "loaded": """open; printf '#!/bin/sh\\necho $* >>/tmp/calls' >spy; chmod +x spy; : >calls
                     helper=/proc/sys/kernel/modprobe; real=$(cat $helper); echo /tmp/spy >$helper
                     dmsetup suspend v; dmsetup table v | dmsetup reload -r v; dmsetup resume v
                     echo $real >$helper; dmsetup remove v; rmmod dm-verity; cat calls""",
        "on": "echo options dm-verity require_signatures=1 >/etc/modprobe.conf; opens",
        "hidden": """folder=/sys/module/dm_verity/parameters; mount -t tmpfs none $folder
                     echo N >$folder/require_signatures; opens; umount $folder""",
        "unknown": "rmmod dm-verity; rm /etc/modprobe.conf /lib/modules/*/dm-verity.ko; opens",
    }.items()})
    assert results["off"].check().split() == ["allowed", "refused"]
    assert results["loaded"].check() == ""
    for case in ("on", "hidden", "unknown"):
        assert results[case].check() == "refused\n"
        assert "dm_verity.require_signatures" in results[case].log


@pytest.mark.slow
def test_require_signatures_of_a_built_in_dm_verity(tmp_path):
    guest, root = new_volume("debug", tmp_path, "dm_verity.require_signatures=1")
    guest.add_file("good", sign(tmp_path, "good", root, trusted_signer()))
    guest.add_file("other", sign(tmp_path, "other", root[::-1], trusted_signer()))
    assert on_both(guest, """
        opens; for name in stranger other root good; do opens --root-hash-signature=/$name; done
        open --root-hash-signature=/good; blake3-verity status v | grep -o 'with signature'
    """) == 2 * [[*4 * ["refused"], "allowed", "with", "signature"]]


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["7.3", "debug"])
def test_the_dm_verity_keyring_counts_once_it_is_sealed(kernel, tmp_path):
    guest, root = new_volume(kernel, tmp_path, "dm_verity.keyring_unsealed=1")
    run("openssl", "x509", "-in", "stranger.pem", "-outform", "DER", "-out", "der", cwd=tmp_path)
    guest.add_file("certificate", tmp_path / "der")
    guest.add_file("other", sign(tmp_path, "other", root[::-1], "stranger.pem"))
    guest.add_program("keyctl")
    both = "for target in verity verity-blake3; do opens --root-hash-signature=/{}; done\n".format
    steps = {
        "a keyring of the user's": """
            modprobe -q dm-verity keyring_unsealed=1 || :
            keyctl add user .dm-verity text @u >key; ring=$(keyctl newring dm-verity @u)
            keyctl padd asymmetric '' $ring </certificate >key
            keyctl restrict_keyring $ring""",
        "not sealed": """
            echo 0x$(awk '$8 $9 == "keyring.dm-verity:" { print $1 }' /proc/keys) >ring
            keyctl padd asymmetric '' $(cat ring) </certificate >key""",
        "sealed": "keyctl restrict_keyring $(cat ring)"}
    results = guest.run({**{name: f"{PRELUDE}{step}\n{both('stranger')}"
                            for name, step in steps.items()},
                         "another root hash": PRELUDE + both("other")})
    assert {name: result.check().split() for name, result in results.items()} == {
        name: 2 * ["allowed" if name == "sealed" else "refused"] for name in results}


@pytest.mark.slow
def test_ipe_sees_the_root_hash_and_only_a_real_signature(tmp_path):
    guest, root = new_volume("debug", tmp_path, "lsm=ipe", which("busybox"))
    guest.add_file("good", sign(tmp_path, "good", root, trusted_signer()))
    for name, rule in (("signed", "dmverity_signature=TRUE"),
                       ("this", f"dmverity_roothash=blake3:{root}"),
                       ("another", f"dmverity_roothash=blake3:{root[::-1]}")):
        guest.add_file(f"policies/{name}", sign(tmp_path, name, POLICY.format(name, rule),
                                                trusted_signer(), "-nodetach"))
    assert on_both(guest, """
        under() { echo 1 >/sys/kernel/security/ipe/policies/$1/active; mounted /mnt/busybox true; }
        open --root-hash-signature=/good; under signed
        dmsetup table v | cut -d' ' -f-13 >unsigned; dmsetup reload -r v unsigned; dmsetup resume v
        under signed; under this; under another
    """, first="""
        mount -t securityfs none /sys/kernel/security
        cd /sys/kernel/security/ipe
        for policy in /policies/*; do dd if=$policy of=new_policy bs=1M; done
    """) == 2 * [["allowed", "refused", "allowed", "refused"]]


@pytest.mark.slow
def test_loadpin_trusts_only_the_kernels_own_target(tmp_path):
    kernel = kernels.get("debug")
    example = shutil.copytree(ROOT / "examples/kernel-module", tmp_path / "example")
    module = build.kbuild(kernel, example, f"BLAKE3_DIR={build.module(kernel).parent}")
    guest, root = new_volume("debug", tmp_path, "lsm=loadpin loadpin.enforce=1", module)
    guest.add_file("digests", f"# LOADPIN_TRUSTED_VERITY_ROOT_DIGESTS\n{root}\n")
    guest.add_program(build.program(Path(__file__).with_name("trust-digests.c")))
    assert on_both(guest, """
        open; mounted insmod /mnt/blake3_example.ko; rmmod blake3_example 2>/dev/null || :
    """, first="""
        modprobe dm-verity-blake3; mount -t securityfs none /sys/kernel/security
        trust-digests </digests
    """) == [["allowed"], ["refused"]]
