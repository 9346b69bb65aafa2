# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Data volumes: opening images by themselves and by a line of veritytab, and watching them."""

import json
from pathlib import Path

import pytest

from rig import build, kernels
from rig.guest import Guest
from tests.tools.programs import VERITY, MiB, call, noise, ok, poke, refused

PRELUDE = """
gives() { want=$1; shift; got=0; "$@" 2>&1 | cat || got=$?; [ $got = $want ]; }
verity() { blake3-verity "$@" 2>&1 | cat; }
open() { name=$1; shift; verity open --manifest=$name.json --root-hash-file=$name.root "$@"; }
block() { dd if=/dev/mapper/$1 of=/dev/null bs=4096 skip=$2 count=1 iflag=direct 2>/dev/null; }
ahead() { blockdev --getra /dev/mapper/$1; }
cd /srv; modprobe -a loop dm-verity blake3
"""
CASES = {
    "none": "verity status --json",
    "partitions": """
        verity open disk v --root-hash-file=disk.root; cmp /dev/mapper/v data; verity close v
        verity open disk v $(cat disk.root); verity close v
        gives 1 blake3-verity open disk v
        gives 1 blake3-verity open disk v $(cat plain.root)
        gives 1 blake3-verity open plain v --root-hash-file=plain.root
        [ ! -e /dev/mapper/v ]""",
    "readahead": """
        open plain v --readahead=4194304; ahead v; verity close v
        open plain v --readahead=8192 --target=verity; ahead v; verity close v""",
    "veritytab": """
        line=$(blake3-verity dump --manifest=spoilt.json --root-hash-file=spoilt.root \\
            --veritytab=tab --readahead=2097152)
        cd /; verity boot-attach systemd-veritysetup attach $line
        cmp /dev/mapper/tab /srv/data; ahead tab; verity close tab
        verity boot-attach systemd-veritysetup attach $line,readahead=1M; ahead tab
        verity close tab""",
    "watched": """
        open plain sound; block sound 7
        open spoilt corrected; block corrected 7; block corrected 9
        open spoilt stock --target=verity; block stock 7
        cp plain lost; echo damage | dd of=lost bs=4096 seek=7 conv=notrunc status=none
        open plain lost corrupt; gives 1 block corrupt 7
        dmsetup create other --table '0 8 error'
        verity status --json; echo ,; verity status --json corrected
        gives 1 blake3-verity status --json other >/dev/null
        gives 4 blake3-verity status --json gone >/dev/null
        echo ,; verity status corrected""",
}


def make_images():
    Path("data").write_bytes(noise(2 * MiB))
    for name, *options in (["plain"], ["disk", "--gpt"], ["spoilt", "--fec"]):
        ok(VERITY, "build", "data", name, f"--root-hash-file={name}.root", *options)


@pytest.fixture(scope="module", params=["6.12", pytest.param("7.3", marks=pytest.mark.slow)])
def results(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("volumes"))
        make_images()
        poke("spoilt", 7 * 4096)
        poke("spoilt", 9 * 4096)
        kernel = kernels.get(request.param)
        guest = Guest(kernel)
        guest.add_module(build.module(kernel), build.verity_target(kernel), "dm-verity", "loop")
        guest.add_program(VERITY, "dmsetup")
        for path in Path().iterdir():
            guest.add_file(f"srv/{path}", path.resolve())
        return {"kernel": request.param, "root": Path("spoilt.root").read_text(),
                **guest.run({name: PRELUDE + script for name, script in CASES.items()})}


def test_an_image_with_partitions_opens_only_if_something_vouches_for_it(results):
    output = results["partitions"].check()
    for words in ("nothing vouches", "another root hash", "no sound partition table"):
        assert words in output


def test_the_readahead_is_set(results):
    assert results["readahead"].check().split() == ["8192", "16"]


def test_the_line_for_veritytab_opens_the_image_with_its_parity(results):
    assert results["veritytab"].check().split() == ["4096", "2048"]


def test_every_volume_is_listed_with_its_counts(results):
    assert json.loads(results["none"].check()) == {"volumes": []}
    every, one, text = results["watched"].check().split("\n,\n")
    found = {volume["name"]: (volume["target"], volume["status"], volume["corrupt_blocks"],
                              volume["corrected_blocks"])
             for volume in json.loads(every)["volumes"]}
    assert found == {
        "sound": ("verity-blake3", "verified", 0, 0),
        "corrected": ("verity-blake3", "verified", 0, 2),
        "corrupt": ("verity-blake3", "corrupted", 1, 0),
        "stock": ("verity", "verified", 0, None if results["kernel"] == "6.12" else 1)}
    assert [volume["root_hash"] for volume in json.loads(one)["volumes"]] == [results["root"]]
    assert "corrected:   2 blocks" in text


def test_the_line_for_veritytab():
    make_images()
    root = Path("disk.root").read_text()
    dump = [VERITY, "dump", "disk", "--root-hash-file=disk.root"]
    name, data, tree, found = ok(*dump, "--veritytab=v").decode().split()
    assert (name, found) == ("v", root)
    assert [path.removeprefix("/dev/disk/by-partuuid/").replace("-", "")
            for path in (data, tree)] == [root[:32], root[32:]]
    assert ok(VERITY, "dump", "--manifest=plain.json", "--unauthenticated", "--veritytab=v",
              "--data-as=PARTLABEL=x").split()[1:3] == [b"PARTLABEL=x"] * 2
    refused(call(*dump[:3], "--veritytab=v"), 1, "nothing vouches")
    for more in (["--veritytab=a b"], ["--veritytab=a/b"], ["--veritytab=#"], ["--readahead=4096"],
                 ["--veritytab=v", "--json"], ["--veritytab=v", "--readahead=100"]):
        done = call(*dump, *more)
        assert (done.returncode, done.stdout) == (1, b"")
