# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3-verity writes and prints, byte for byte, what stock veritysetup does."""

import os
import shutil
from pathlib import Path

import pytest
from blake3 import blake3

from tests.tools.programs import FIXED, UUID, VERITY, GiB, MiB, call, noise, ok, sparse, stock

# Around each size at which the tree gains a level, or the work another job.
SHAPES = [(4096, 4096, n) for n in (1, 2, 127, 128, 129, 257)] + \
         [(512, 512, n) for n in (1, 16, 17, 256, 257, 4097)] + \
         [(1024, 4096, 300), (4096, 512, 300), (65536, 8192, 19), (524288, 524288, 3)]
SALTS = [(1, "-"), (1, noise(32).hex()), (1, noise(256).hex().upper()), (0, "a5"),
         (0, noise(256).hex())]


def compare(size, args, existing=None):
    """Format "data" with each program in a folder of its own."""
    seen = []
    for folder, program in (("ours", [VERITY]), ("theirs", stock())):
        os.mkdir(folder)
        for name, length in {"data": size, **(existing or {})}.items():
            Path(folder, name).write_bytes(noise(length))
        output = ok(*program, "format", *args, "--root-hash-file=root", cwd=folder)
        seen.append((output.decode(), {
            path.name: (path.stat().st_mode, blake3(path.read_bytes()).digest())
            for path in Path(folder).iterdir()}))
    assert seen[0] == seen[1]
    ok(VERITY, "verify", *args, "--root-hash-file=root", cwd="theirs")
    if "--no-superblock" not in args:
        dump = ["dump", *(a for a in args[1:] if not a.startswith(("--uuid", "--salt")))]
        assert ok(VERITY, *dump, cwd="ours") == ok(*stock(), *dump, cwd="ours")
    shutil.rmtree("ours")
    shutil.rmtree("theirs")


@pytest.mark.parametrize("data_size,hash_size,blocks", SHAPES)
def test_shapes(data_size, hash_size, blocks):
    for form, salt in SALTS:
        compare(data_size * blocks,
                ["data", "hash", f"--uuid={UUID}", f"--salt={salt}", f"--format={form}",
                 f"--data-block-size={data_size}", f"--hash-block-size={hash_size}"])


@pytest.mark.parametrize("roots", [2, 3, 8, 9, 17, 24])
@pytest.mark.parametrize("size,blocks", [(4096, 1), (4096, 250), (4096, 251), (512, 9000)])
def test_fec(size, blocks, roots):
    compare(size * blocks, ["data", "hash", *FIXED, "--fec-device=fec", f"--fec-roots={roots}",
                            f"--data-block-size={size}", f"--hash-block-size={size}"])


@pytest.mark.parametrize("args,existing", [
    ("hash --no-superblock", {}),
    ("hash --no-superblock --hash-offset=8192 --fec-device=fec", {}),
    ("hash --hash-offset=512", {}),
    ("hash --hash-offset=3584", {"hash": 100000}),
    ("hash --hash-offset=4096 --data-blocks=200", {"data": MiB + 5}),
    ("hash", {"hash": 100000, "root": 100}),
    ("hash --fec-device=fec --fec-offset=8192", {"hash": MiB + 100, "fec": 100000}),
    ("hash --fec-device=hash --fec-offset=16384", {}),
    ("hash --fec-device=hash --fec-offset=1048576", {"hash": 2 * MiB}),
    ("hash --fec-device=data --fec-offset=1048576 --data-blocks=256", {}),
    ("data --hash-offset=1048576", {}),
    ("data --hash-offset=1048576 --fec-device=fec", {}),
    ("data --hash-offset=1048576 --fec-device=data --fec-offset=1064960", {}),
    ("data --hash-offset=1048576 --data-blocks=100 --no-superblock", {"data": 2 * MiB}),
])
def test_layouts(args, existing):
    compare(MiB, ["data", *args.split(), *FIXED], existing)


def test_root_against_another_blake3():
    """Stock veritysetup hashes with our provider, so it cannot vouch for the digests."""
    level = noise(300 * 4096)
    Path("data").write_bytes(level)
    while len(level) > 32:
        level += bytes(-len(level) % 4096)
        level = b"".join(blake3(bytes(range(32)) + level[at:at + 4096]).digest()
                         for at in range(0, len(level), 4096))
    for threads in (1, 5):
        output = ok(VERITY, *FIXED, f"--num-threads={threads}", "format", "data", "hash")
        assert f"Root hash:      \t{level.hex()}\n" in output.decode()


def test_defaults_are_random():
    Path("data").write_bytes(noise(8192))
    first, second = ({key: value.strip() for key, value in
                      (line.split(":") for line in
                       ok(VERITY, "format", "data", "hash").decode().splitlines()[1:])}
                     for _ in range(2))
    assert {key for key in first if first[key] != second[key]} == {"UUID", "Salt", "Root hash"}
    assert len(first["Salt"]) == 64


def same_tail(name, start):
    with open(f"ours/{name}", "rb") as ours, open(f"theirs/{name}", "rb") as theirs:
        ours.seek(start)
        theirs.seek(start)
        content = ours.read()
        assert content and content == theirs.read()


@pytest.mark.parametrize("size", [MiB, pytest.param(4 * GiB + MiB, marks=pytest.mark.slow)])
def test_beyond_4_gib(size):
    offset = 5 * GiB + 4096
    args = ["data", "hash", *FIXED, f"--hash-offset={offset}", "--fec-device=fec",
            f"--fec-offset={offset}", "--root-hash-file=root"]
    outputs = []
    for folder, program in (("ours", [VERITY]), ("theirs", stock())):
        os.mkdir(folder)
        sparse(f"{folder}/data", size)
        # Left to itself, stock veritysetup would allocate all that comes before.
        for name in ("hash", "fec"):
            sparse(f"{folder}/{name}", offset + 64 * MiB if size > GiB else offset + MiB)
        outputs.append(ok(*program, "format", *args, cwd=folder))
    assert outputs[0] == outputs[1]
    same_tail("hash", offset)
    same_tail("fec", offset)
    assert call(VERITY, "verify", *args, cwd="theirs").stderr == b""
