# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What blake3-verity finds, what it refuses, and what it leaves behind."""

import os
import random
import resource
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from rig import ROOT
from tests.tools.programs import (
    FIXED,
    UUID,
    VERITY,
    MiB,
    call,
    noise,
    ok,
    poke,
    refused,
    stock,
)

VOLUME = ["data", "hash", "--root-hash-file=root"]
FEC = ["--fec-device=fec"]
# The hash file: superblock, top block, three blocks of the data's digests.
TOP, LEAF = 4096, 8192


@pytest.fixture(autouse=True)
def root(in_scratch_folder):
    Path("data").write_bytes(noise(300 * 4096))
    ok(VERITY, "format", *VOLUME, *FIXED, *FEC)
    return Path("root").read_text()


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize("fec", [[], FEC])
@pytest.mark.parametrize("name,offset,status,with_fec", [
    ("data", 0, 2, 0), ("data", 300 * 4096 - 6, 2, 0), ("hash", TOP, 2, 0),
    ("hash", TOP + 4000, 2, 0), ("hash", LEAF + 5000, 2, 0), ("hash", LEAF + 3 * 4096 - 6, 2, 0),
    ("hash", 88, 2, 2), ("hash", 0, 1, 1), ("hash", 1000, 0, 0), ("fec", 0, 0, 0),
    ("root", 0, 1, 2)])
def test_damage_beside_stock(name, offset, status, with_fec, fec):
    poke(name, offset, b"000000")
    before = folder()
    assert call(VERITY, "verify", *VOLUME, *fec).returncode == (with_fec if fec else status)
    assert folder() == before
    # With FEC, stock veritysetup passes a wrong salt: it does not hash what it repaired.
    if (offset, fec) != (88, FEC):
        assert call(*stock(), "verify", *VOLUME, *fec).returncode == (with_fec if fec else status)


def test_parity_that_fits_changed_data_does_not_pass():
    poke("data", 5)
    ok(VERITY, "format", "data", "other", *FIXED, *FEC)
    refused(call(VERITY, "verify", *VOLUME, *FEC), 2, "position 0 of data")


def test_a_superblock_cannot_hide_data():
    poke("hash", 72, struct.pack("<Q", 299))
    refused(call(VERITY, "verify", *VOLUME), 2, "Spare area")


@pytest.mark.parametrize("name", ["data", "hash", "fec"])
def test_truncated(name):
    os.truncate(name, os.path.getsize(name) - 1)
    refused(call(VERITY, "verify", *VOLUME, *FEC), 1, f"{name} is too small")


@pytest.mark.parametrize("form", ["{}\n", "{}\r\n", "\ufeff{}\r\n", "\n {} \n\n", "{}  data\n"])
def test_root_files_as_people_save_them(root, form):
    Path("root").write_text(form.format(root.upper()))
    ok(VERITY, "verify", *VOLUME)


def test_bad_roots(root):
    for text in ("", root[:-1], root + "00", "g" * 64):
        Path("root").write_text(text)
        refused(call(VERITY, "verify", *VOLUME), 1, "64 hex digits")
        refused(call(VERITY, "verify", "data", "hash", text), 1, "64 hex digits")
    Path("root").write_text(root, encoding="utf-16")
    refused(call(VERITY, "verify", *VOLUME), 1, "UTF-16")
    Path("root").write_text("0" * 64)
    refused(call(VERITY, "verify", *VOLUME, root), 1, "another root hash")
    assert ok(VERITY, "-v", "verify", "data", "hash", root) == b"Command successful.\n"


@pytest.mark.parametrize("args,status,words", [
    ("format data new --hash=sha256", 1, "use veritysetup"),
    ("format data new --salt=abc", 1, "--salt"),
    ("format data new --salt=" + "00" * 257, 1, "--salt"),
    ("format data new --uuid=x", 1, "--uuid"),
    ("format data new --format=2", 1, "0 or 1"),
    ("format data new --data-block-size=0", 1, "power of two"),
    ("format data new --hash-block-size=4294971392", 1, "power of two"),
    ("format data new --data-blocks=301", 1, "data is too small"),
    ("format data new --data-blocks=-1", 1, "whole number"),
    ("format data new --data-blocks=4503599627370497", 1, "2^63"),
    ("format data new --hash-offset=100", 1, "multiple of 512"),
    ("format data new --hash-offset=18446744073709551104", 1, "2^63"),
    ("format data new --hash-offset=512 --no-superblock", 1, "whole hash blocks"),
    ("format data hash --fec-device=new --fec-roots=25", 1, "--fec-roots"),
    ("format data hash --fec-device=new --fec-offset=512", 1, "--fec-offset"),
    ("format data hash --fec-device=new --fec-offset=9223372036854771712", 1, "2^63"),
    ("format data hash --fec-device=new --hash-block-size=512", 1, "equal"),
    ("format data new --fec-device=./new --fec-offset=4096", 1, "--fec-offset=20480"),
    ("format data hash --fec-device=data", 1, "overlaps the data"),
    ("format data ./data --hash-offset=4096", 1, "--hash-offset=1228800"),
    ("format data new --root-hash-file=data", 1, "overwrite"),
    ("format data hash --root-hash-file=no/where", 1, "no/where"),
    ("format data new --fec-device=no/where", 4, "no/where"),
    ("format data new --deferred", 1, "does not go with format"),
    ("format missing new", 4, "missing"),
    ("format . new", 4, "regular file"),
    ("format data", 1, "DATA HASH"),
    ("verify data hash", 1, "root hash"),
    ("verify data hash 00 --no-superblock", 1, "--salt"),
    ("table data hash 00 --ignore-corruption --panic-on-corruption", 1, "choose one"),
    ("table data hash 00 --target=linear", 1, "verity or verity-blake3"),
    ("table data hash 00 --target=verity-blake3 --dm-mod-create=v", 1, "only with --target=verity"),
    ("table data hash --root-hash-file=root --data-as=a;b", 1, "cannot stand in a table"),
    ("dump data", 1, "not a valid VERITY device"),
    ("dump hash --hash-offset=18446744073709551615", 1, "not a valid VERITY device"),
    ("mend", 1, "unknown action"),
], ids=lambda value: str(value)[:60])
def test_refusals_change_nothing(args, status, words):
    before = folder()
    refused(call(VERITY, *args.split()), status, words)
    assert folder() == before


def test_a_partial_block_is_refused_and_the_cure_works():
    os.truncate("data", MiB + 1)
    refused(call(VERITY, "format", "data", "new"), 1, "--data-blocks=256", "truncate -s %4096")
    assert not os.path.exists("new")
    ok("truncate", "-s", "%4096", "data")
    assert b"\t257\n" in ok(VERITY, "format", "data", "new")


def test_lack_of_room_is_found_before_anything_is_written():
    before = folder()
    done = call(VERITY, "format", *VOLUME, "--fec-device=new", "--fec-roots=24",
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30000, 30000)))
    refused(done, 1, "cannot make room")
    assert folder() == before


@pytest.mark.parametrize("how", ["TERM", "KILL"])
def test_an_interrupted_format_appends_nothing(how):
    before = folder()
    done = subprocess.run(["strace", "-o", "/dev/null", f"-einject=pwrite64:signal={how}:when=3",
                           VERITY, "format", "data", "data", f"--hash-offset={300 * 4096}",
                           "--fec-device=new"])
    assert done.returncode == -getattr(signal, f"SIG{how}") and folder() == before


@pytest.mark.parametrize("args", [
    "data --hash-offset=1228800",
    "data --hash-offset=1228800 --no-superblock",
    "data --hash-offset=1228800 --hash-block-size=512",
    "data --hash-offset=2097152 --fec-device=data --fec-offset=4194304",
    "hash --fec-device=data --fec-offset=1228800"])
def test_a_second_format_in_place_is_told_the_cure(args):
    argv = [VERITY, "format", "data", *args.split(), *FIXED]
    first, before = ok(*argv), folder()
    done = call(*argv)
    refused(done, 1, "formatted before", "--data-blocks=300")
    assert b"-offset=" not in done.stderr and folder() == before
    assert ok(*argv, "--data-blocks=300") == first and folder() == before


def test_table(root):
    rest = f"4096 4096 300 1 blake3 {root} {bytes(range(32)).hex()}"
    assert ok(VERITY, "table", *VOLUME).decode() == f"0 2400 verity 1 data hash {rest}\n"
    assert ok(VERITY, "table", *VOLUME, "--target=verity-blake3").decode() == (
        f"0 2400 verity-blake3 1 data hash {rest}\n")
    assert ok(VERITY, "table", *VOLUME, *FEC, "--dm-mod-create=v", "--data-as=/dev/vda",
              "--hash-as=8:1", "--fec-as=8:2", "--panic-on-corruption").decode() == (
        f'dm-mod.create="v,CRYPT-VERITY-{UUID.replace("-", "")}-v,,ro,0 2400 verity 1 /dev/vda 8:1 '
        f'{rest} 9 panic_on_corruption use_fec_from_device 8:2 fec_start 0 fec_blocks 304 '
        'fec_roots 2"\n')


def test_fuzz_the_superblock_parser():
    ok("cc", "-O1", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-fsanitize=address,undefined",
       "-fno-sanitize-recover=all", "-Iinclude", "-Itools/lib", "-Itools/blake3-verity",
       "tests/tools/verity/volume/fuzz_superblock.c", "tools/blake3-verity/volume/superblock.c",
       "-o", Path("fuzz").resolve(), cwd=ROOT)
    accepted, rejected = map(int, ok("./fuzz", "500000", "1").split())
    assert accepted > 50000 and rejected > 50000


def test_no_changed_parameter_verifies():
    rng, good = random.Random(2), Path("hash").read_bytes()[:512]
    fields = [(8, 4), (12, 4), (32, 4), (64, 4), (68, 4), (72, 8), (80, 2)]
    for _ in range(150):
        offset, size = rng.choice(fields)
        value = (1 << rng.randrange(8 * size)) - rng.randrange(2)
        poke("hash", 0, good)
        poke("hash", offset, value.to_bytes(size, "little"))
        unchanged = Path("hash").read_bytes()[:512] == good
        assert call(VERITY, "verify", *VOLUME).returncode in ((0,) if unchanged else (1, 2))
