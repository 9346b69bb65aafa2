# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Keys as release teams keep them, and only those that Linux can check."""

import json
import os
from pathlib import Path

import pytest

from tests.tools.programs import VERITY, MiB, call, key_pair, ok, poke, refused, soft_token

SIGNED = ["--sign-key=a.key", "--sign-cert=a.pem"]
VERIFY = [VERITY, "verify", "--manifest=image.json", "--cert=a.pem"]
P256 = "ec -pkeyopt ec_paramgen_curve:P-256"


def build(*options, **more):
    # A new session has no terminal to ask.
    return call(VERITY, "build", "folder", "image", *options, start_new_session=True, **more)


def signs(*options, **more):
    refused(build(*options, **more), 0)
    ok(*VERIFY)


def certify():
    ok("openssl", "req", "-x509", "-key", "a.key", "-subj", "/CN=a", "-out", "a.pem")


@pytest.fixture(autouse=True)
def folder(in_scratch_folder):
    os.mkdir("folder")
    Path("folder/file").write_text("text")


@pytest.mark.parametrize("make,words", [
    ("ecparam -genkey -name secp256k1", "secp256k1"),
    ("ecparam -genkey -name brainpoolP256r1", "brainpoolP256r1"),
    ("ecparam -genkey -name prime256v1 -param_enc explicit", "named_curve"),
    ("ec -in p256.key -conv_form compressed", "uncompressed"),
    ("genpkey -algorithm rsa -pkeyopt rsa_keygen_bits:1280", "1280 bits"),
    ("genpkey -algorithm rsa-pss -pkeyopt rsa_keygen_bits:1024", "RSA or ECDSA"),
    ("genpkey -algorithm ed25519", "RSA or ECDSA")])
def test_a_key_that_linux_lacks_is_refused(make, words):
    key_pair("p256", P256)
    ok("openssl", *make.split(), "-out", "a.key")
    certify()
    refused(build(*SIGNED), 1, words)
    assert not os.path.exists("image")


def test_a_certificate_that_linux_cannot_load_is_refused():
    key_pair("issuer", "ed25519")
    key_pair("a", f"{P256} -CA issuer.pem -CAkey issuer.key")
    refused(build(*SIGNED), 1, "issued with ED25519")


@pytest.mark.parametrize("option", [
    *SIGNED, "--sign-pass-file=a", "--root-hash-file=a", "--manifest=a", "--root-hash-signature=a"])
def test_a_second_value_does_not_replace_the_first(option):
    refused(build(option, option), 1, "twice")


def test_the_files_that_openssl_takes():
    ok("openssl", "ecparam", "-genkey", "-name", "secp384r1", "-out", "a.key")
    certify()
    signs(*SIGNED)
    key_pair("b", P256)
    key, cert, other = (Path(name).read_text() for name in ("a.key", "a.pem", "b.pem"))
    Path("bundle").write_text(f"A note\n{other}{key}{cert}")
    signs("--sign-key=bundle", "--sign-cert=bundle")
    Path("windows").write_text(f"\ufeff{cert}{key}", newline="\r\n")
    signs("--sign-key=windows", "--sign-cert=windows")
    signs("--sign-key=/dev/stdin", "--sign-cert=a.pem", input=key.encode())
    ok("openssl", "pkey", "-in", "a.key", "-outform", "der", "-out", "key.der")
    ok("openssl", "x509", "-in", "a.pem", "-text", "-trustout", "-out", "trusted")
    signs("--sign-key=key.der", "--sign-cert=trusted")
    ok("openssl", "pkcs12", "-export", "-inkey", "a.key", "-in", "a.pem", "-passout", "pass:word",
       "-out", "a.p12")
    signs("--sign-key=a.p12", "--sign-cert=a.p12", "--sign-pass-file=/dev/stdin", input=b"word")


def test_a_passphrase_without_a_terminal():
    key_pair("a", P256)
    ok("openssl", "pkey", "-in", "a.key", "-aes256", "-passout", "pass:two words", "-out", "locked")
    options = ["--sign-key=locked", "--sign-cert=a.pem"]
    refused(build(*options), 1, "--sign-pass-file")
    for text in ("two words", "two words\n", "\ufefftwo words\r\n"):
        Path("pass").write_text(text)
        signs(*options, "--sign-pass-file=pass")
    refused(build(*options, "--sign-pass-file=/dev/stdin", input=b"wrong"), 1, "passphrase")


LEGACY = "-provider legacy -provider default -passout pass:word -out locked"
PKCS12 = f"pkcs12 -export -inkey a.key -in a.pem {LEGACY}"


def unlock(passphrase=b"word", cert="a.pem", **more):
    return build("--sign-key=locked", f"--sign-cert={cert}", "--sign-pass-file=/dev/stdin",
                 input=passphrase, **more)


@pytest.mark.parametrize("command", [
    f"{PKCS12} -legacy", f"{PKCS12} -macalg whirlpool", f"ec -in a.key -des {LEGACY}",
    f"pkcs8 -topk8 -v1 PBE-MD5-DES -in a.key {LEGACY}"], ids=["rc2", "mac", "des", "pbkdf1"])
def test_a_key_that_an_old_algorithm_protects(command):
    key_pair("a", P256)
    ok("openssl", *command.split())
    cert = "locked" if command.startswith("pkcs12") else "a.pem"
    refused(unlock(cert=cert), 0)
    ok(*VERIFY)
    refused(unlock(b"wrong", cert), 1, "passphrase is wrong")
    done = unlock(cert=cert, env={"OPENSSL_MODULES": "/nowhere"})
    refused(done, 1, "lacks the algorithm")
    assert b"passphrase" not in done.stderr


def test_a_right_passphrase_is_never_blamed():
    key_pair("a", P256)

    def fails(words, passphrase=b"word"):
        done = unlock(passphrase)
        refused(done, 1, words)
        assert b"passphrase" not in done.stderr

    ok("openssl", *f"ec -in a.key -aes128 {LEGACY}".split())
    refused(unlock(cert="locked"), 1, "a certificate")
    assert b"passphrase" not in unlock(cert="locked").stderr
    fails("UTF-16", "word\r\n".encode("utf-16"))
    Path("locked").write_text(Path("locked").read_text().replace("AES-128", "UNHEARD"))
    fails("lacks the algorithm")
    ok("openssl", *f"pkcs8 -topk8 -scrypt -in a.key -outform der {LEGACY}".split())
    # scrypt's N, r and p: a larger r needs more memory than OpenSSL allows.
    usual, larger = bytes.fromhex("02024000 020108 020101"), bytes.fromhex("02024000 020140 020101")
    Path("locked").write_bytes(Path("locked").read_bytes().replace(usual, larger))
    fails("lacks the algorithm")
    ok("openssl", *PKCS12.split(), "-nomac")
    fails("without a MAC")
    ok("openssl", *PKCS12.split(), "-nokeys")
    fails("none in it")
    Path("locked").write_text("no key\n")
    fails("private key")


def test_a_long_pin_is_not_cut_short(monkeypatch):
    key_pair("a", P256)
    uri = soft_token("a", "1234", monkeypatch)
    done = build(f"--sign-key={uri}", "--sign-cert=a.pem", "--sign-pass-file=/dev/stdin",
                 input=b"p" * 600)
    refused(done, 1, "pin-source")
    Path("pin").write_text("1234")
    signs(f"--sign-key={uri}?pin-source=pin", "--sign-cert=a.pem")


@pytest.mark.parametrize("algorithm", ["rsa:2048", P256])
def test_a_key_in_a_token(algorithm, monkeypatch):
    key_pair("a", algorithm)
    key_pair("b", algorithm)
    uri = soft_token("a", "s3cret", monkeypatch)
    signs(f"--sign-key={uri}?pin-value=s3cret", "--sign-cert=a.pem")
    signs(f"--sign-key={uri};type=private;pin-value=s3cret", f"--sign-cert={uri}")
    signs(f"--sign-key={uri}?module-path=/usr/lib/softhsm/libsofthsm2.so", "--sign-cert=a.pem",
          "--sign-pass-file=/dev/stdin", input=b"s3cret\n")
    refused(build(f"--sign-key={uri}", "--sign-cert=a.pem"), 1, "--sign-pass-file")

    for options, words in [
            ([f"--sign-key={uri}?pin-value=wrong-s3cret", "--sign-cert=a.pem"], "PIN"),
            ([f"--sign-key={uri}x?pin-value=s3cret", "--sign-cert=a.pem"], "cannot find"),
            ([f"--sign-key={uri}?pin-value=s3cret", "--sign-cert=b.pem"], "not the certificate"),
            (["--sign-key=a.key", f"--sign-cert={uri}x;pin-value=s3cret"], "cannot find"),
            ([f"--sign-kye={uri}?pin-value=s3cret"], "unrecognized"),
            (["--sign-cert=a.pem", "--sign-key=tpm2:x?pin-value=s3cret"], "private key")]:
        done = build(*options)
        refused(done, 1, words)
        assert b"s3cret" not in done.stderr + done.stdout


def test_a_boot_line_fits_the_kernel_of_its_cpu():
    key_pair("a", "rsa:4096 -pkeyopt rsa_keygen_primes:4")
    for options in (["--gpt", "--arch=arm"], ["--gpt", "--arch=riscv64"], ["--arch=armhf"]):
        refused(build(*SIGNED, *options), 1, "only 1024")
    refused(build(*SIGNED), 1, "--arch=x86-64")
    assert not os.path.exists("image")
    for options in (["--arch=x86-64"], ["--gpt", "--fec", "--arch=aarch64"]):
        signs(*SIGNED, *options)

    key_pair("a")
    signs(*SIGNED, "--gpt", "--arch=arm")
    line = json.loads(Path("image.json").read_text())["cmdline"]
    assert len(f"{line} dm_verity.require_signatures=1") < 1024


def files():
    return {name: Path(name).read_bytes() for name in ("image", "image.json")}


@pytest.mark.parametrize("options", [
    [], ["--gpt", "--fec"], ["--gpt", "--usr", "--arch=arm64", "--sector-size=4096"]], ids=str)
def test_signing_later_gives_what_build_would_have(options, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    key_pair("a")
    key_pair("b", P256)
    signs(*SIGNED, *options)
    wanted = files()
    sign = [VERITY, "sign", "--manifest=image.json"]

    def unsigned():
        refused(build("--root-hash-file=root", *options), 0)

    unsigned()
    ok(*sign, *SIGNED, "--root-hash-file=root")
    assert files() == wanted

    cms = "cms -sign -binary -noattr -signer a.pem -inkey a.key -in root"
    for command in (f"{cms} -outform der -nocerts -out sig", f"{cms} -outform pem -out sig",
                    "dgst -sha256 -sign a.key -out sig root"):
        unsigned()
        ok("openssl", *command.split())
        ok(*sign, "--root-hash-signature=sig", "--sign-cert=a.pem")
        assert files() == wanted

    # To rotate keys, the old one vouches for what the new one signs.
    ok(*sign, "--cert=a.pem", "--sign-key=b.key", "--sign-cert=b.pem")
    refused(call(*VERIFY), 1, "not signed")
    ok(*VERIFY, "--cert=b.pem")


def test_sign_refuses_what_nobody_vouches_for():
    key_pair("a", P256)
    refused(build("--gpt", "--root-hash-file=root"), 0)
    sign, cms = [VERITY, "sign", "--manifest=image.json"], "cms -sign -binary -outform der".split()
    ok("openssl", *cms, "-signer", "a.pem", "-inkey", "a.key", "-in", "root", "-out", "dated")
    ok("openssl", "dgst", "-sha256", "-sign", "a.key", "-out", "other", "a.pem")
    before = files()
    for options, words in [
            (SIGNED, "nothing vouches"), ([*SIGNED, "0" * 64], "another root hash"),
            (["--sign-cert=a.pem"], "either"), (["--sign-key=a.key"], "--sign-cert"),
            (["--sign-cert=a.pem", "--root-hash-signature=dated"], "-noattr"),
            (["--sign-cert=a.pem", "--root-hash-signature=other"], Path("root").read_text())]:
        refused(call(*sign, *options), 1, words)
    assert files() == before
    poke("image", MiB + 2000)
    refused(call(*sign, *SIGNED, "--root-hash-file=root"), 2)
    assert files()["image.json"] == before["image.json"]


def test_sign_works_on_a_bind_mounted_image():
    """As in a container, where the new image is drafted on another file system."""
    key_pair("a", P256)
    refused(build("--gpt", "--root-hash-file=root"), 0)
    os.mkdir("temp")
    ok("unshare", "--map-root-user", "--mount", "sh", "-ec",
       'mount -t tmpfs none temp; mount --bind image image; TMPDIR=temp "$@"', "sh",
       VERITY, "sign", "--manifest=image.json", *SIGNED, "--root-hash-file=root")
    ok(*VERIFY)
