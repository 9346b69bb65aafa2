# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What install may overwrite: a blank device, or a verity image, and nothing else."""

import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from rig.shell import which
from tests.tools.programs import VERITY, MiB, call, noise, ok, poke, refused

SIZE = 20 * MiB
pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def tool(name, *argv, **options):
    return ok(which(name), *argv, **options)


def partitions(script):
    return lambda path: tool("sfdisk", "-q", "--wipe=never", path, input=script.encode())


def luks(version):
    def make(path):
        tool("cryptsetup", "luksFormat", "-q", f"--type={version}", "--pbkdf=pbkdf2",
             "--pbkdf-force-iterations=1000", "--key-file=-", "--disable-locks", "--offset=4096",
             "--key-size=256", path, input=b"key")
    return make


def read_only(*argv):
    def make(path):
        folder = Path(f"{path}.files")
        folder.mkdir(exist_ok=True)
        (folder / "file").write_bytes(random.Random(str(path)).randbytes(300_000))
        tool(*(word.format(folder) for word in argv))
        poke(path, 0, Path("packed").read_bytes())
        os.remove("packed")
    return make


def without(make, size):
    """Leave only the second copy of a header."""
    def spoil(path):
        make(path)
        poke(path, 0, bytes(size))
    return spoil


GPT = partitions("label: gpt\n,1M\n,1M\n")
# What libblkid calls each, and how to put it into a file without changing the rest of that.
KINDS = {
    "ext4": ("ext4", lambda path: tool("mke2fs", "-qFt", "ext4", "-b4096", "-Enodiscard", path)),
    "swap": ("swap", lambda path: tool("mkswap", "-f", path)),
    "luks1": ("crypto_LUKS", luks("luks1")),
    "luks2": ("crypto_LUKS", luks("luks2")),
    "second luks2 header": ("crypto_LUKS", without(luks("luks2"), 4096)),
    "erofs": ("erofs", read_only("mkfs.erofs", "packed", "{}")),
    # It has no UUID, so with one time and size, only their contents tell two apart.
    "squashfs": ("squashfs", read_only("mksquashfs", "{}", "packed", "-mkfs-time", "1")),
    "mbr": ("dos", partitions("label: dos\n,1M\n,1M\n")),
    "gpt": ("gpt", GPT),
    "backup gpt": ("gpt", without(GPT, 4096)),
}


def blank(path, size=SIZE):
    Path(path).write_bytes(b"")
    os.truncate(path, size)


def build(name, kind, *options):
    """An image whose data has that kind of signature."""
    blank(f"{name}.data", 8 * MiB)
    if kind:
        KINDS[kind][1](f"{name}.data")
    poke(f"{name}.data", 3 * MiB, random.Random(name).randbytes(100_000))
    return json.loads(ok(VERITY, "build", "--json", f"{name}.data", name,
                         f"--root-hash-file={name}.root", *options))


def trusted(action, name, *more):
    return [VERITY, action, f"--manifest={name}.json", f"--root-hash-file={name}.root", *more]


def put(name, *slot):
    result = json.loads(ok(*trusted("install", name, "--json", *slot)))
    ok(*trusted("verify", name, *slot))
    return result


def assert_refused(name, slot, *words):
    before = [Path(path).read_bytes() for path in slot]
    refused(call(*trusted("install", name, *slot)), 1, "wipefs", *words)
    assert [Path(path).read_bytes() for path in slot] == before


LAYOUTS = {"appended": ([], ["slot"]), "disk": (["--gpt"], ["slot"]),
           "split": (["--gpt"], ["slot", "tree"])}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("layout,place", [("appended", "slot"), ("disk", "slot"),
                                          ("split", "slot"), ("split", "tree")])
def test_an_occupied_device_is_refused_unchanged(kind, layout, place):
    rng = random.Random(f"{kind} {layout} {place}")
    options, slot = LAYOUTS[layout]
    build("new", rng.choice([None, kind, "squashfs", "ext4"]), *options)
    for path in slot:
        blank(path, SIZE + rng.randrange(8) * 4096)
    # What an earlier image has left behind must not vouch for the newcomer.
    earlier = rng.choice([None, "old", "new"])
    if earlier == "old":
        build("old", rng.choice([None, kind]), *options)
    if earlier:
        put(earlier, *slot)
        tool("wipefs", "--all", "--force", place)
        poke(place, 0, bytes(4096))
    KINDS[kind][1](place)
    if kind in ("mbr", "gpt"):
        tool("sfdisk", "-q", "--append", place, input=b",1M\n")
    assert_refused("new", slot, place, KINDS[kind][0])
    tool("wipefs", "--all", "--force", *slot)
    put("new", *slot)


@pytest.mark.parametrize("kind", ["ext4", "squashfs", "luks2", "mbr", "gpt"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_whatever_its_data_an_image_is_resumed_mended_and_replaced(kind, layout):
    options, slot = LAYOUTS[layout]
    manifest = build("one", kind, *options)
    build("two", kind, *options)
    for path in slot:
        blank(path, 8 * MiB if layout == "split" else SIZE)
    put("two", *slot)

    shutil.copy("one", "sound")
    poke("one", 3 * MiB + 50_000 + (MiB if options else 0))
    refused(call(*trusted("install", "one", *slot)), 2, "does not match")
    assert layout == "split" and kind == "gpt" or not tool("wipefs", *slot)
    os.replace("sound", "one")
    put("one", *slot)

    parts = manifest.get("partitions") if layout == "disk" else None
    data = parts["data"]["offset"] if parts else 0
    tree = parts["hash"]["offset"] if parts else manifest["hash_offset"]
    # The block with the signature, the digest of that block, and the superblock.
    for path, offset in (("slot", data + 3900), (slot[-1], tree + 2 * 4096), (slot[-1], tree)):
        poke(path, offset)
        assert put("one", *slot)["fetched_blocks"] <= 1
    put("two", *slot)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_after_a_kill_any_image_can_be_installed(layout):
    options, slot = LAYOUTS[layout]
    for name in ("one", "two", "three"):
        build(name, "squashfs", *options)
    for path in slot:
        blank(path, 12 * MiB)
    for syscall in ("fsync", "/fadvise"):
        for when in range(1, 30):
            put("one", *slot)
            kill = ["strace", "-o", "log", f"-einject={syscall}:signal=KILL:when={when}"]
            done = subprocess.run([*kill, *trusted("install", "two", *slot)], capture_output=True)
            if not done.returncode:
                break
            assert done.returncode == -9
            put("three", *slot)
        assert when > 2


def test_the_data_of_an_image_is_known_without_its_tree():
    build("one", "erofs", "--gpt")
    shutil.copy("one.data", "slot")
    blank("tree")
    assert put("one", "slot", "tree")["fetched_blocks"] == 0


@pytest.mark.parametrize("kind,argv", [
    ("squashfs", ["mksquashfs", "{}", "packed", "-mkfs-time", "1", "-all-time", "1"]),
    ("erofs", ["mkfs.erofs", "-T1", "-U", "12345678-1234-1234-1234-123456789abc", "packed", "{}"])])
def test_other_files_under_the_same_time_and_uuid_are_refused(kind, argv):
    for path in ("data", "slot"):
        blank(path, 1 * MiB if path == "data" else SIZE)
        read_only(*argv)(path)
    ok(VERITY, "build", "data", "new", "--root-hash-file=new.root")
    assert_refused("new", ["slot"], kind)


def test_a_disk_image_that_has_been_put_to_other_uses_is_refused():
    build("one", "erofs", "--gpt")
    build("two", "erofs", "--gpt")
    blank("slot")
    put("one", "slot")
    shutil.copy("slot", "clean")
    tool("sfdisk", "-q", "--append", "slot", input=b"size=2M, name=var\n")
    for name in ("one", "two"):
        assert_refused(name, ["slot"], "partition table")
    os.replace("clean", "slot")
    tool("mke2fs", "-qFt", "ext4", f"-Eoffset={MiB},nodiscard", "slot", "8M")
    for name in ("one", "two"):
        assert_refused(name, ["slot"], "a partition of slot holds ext4")


@pytest.mark.parametrize("kind,argv", [
    ("ext4", ["debugfs", "-w", "-R", "write precious precious", "slot"]),
    ("luks1", ["cryptsetup", "luksAddKey", "--pbkdf-force-iterations=1000", "--key-file=-",
               "--disable-locks", "slot", "precious"]),
    ("luks2", ["cryptsetup", "config", "--label=precious", "--disable-locks", "slot"]),
    ("mbr", ["sfdisk", "-q", "--part-type", "slot", "2", "c"])])
@pytest.mark.parametrize("layout", ["appended", "split"])
def test_what_was_written_into_the_image_is_not_taken_for_damage(layout, kind, argv):
    options, slot = LAYOUTS[layout]
    build("one", kind, *options)
    for path in slot:
        blank(path)
    put("one", *slot)
    Path("precious").write_bytes(noise(100))
    tool(*argv, input=b"key")
    assert_refused("one", slot, KINDS[kind][0])
    tool("wipefs", "--all", "--force", "slot")
    put("one", *slot)


@pytest.mark.parametrize("places", [[530], [1100], [-480], [-2000], [530, -480], [510]], ids=str)
def test_a_damaged_partition_table_is_mended(places):
    build("one", "erofs", "--gpt")
    shutil.copy("one", "slot")
    for place in places:
        poke("slot", place % os.path.getsize("slot"), b"??")
    refused(call(*trusted("verify", "one", "slot")), 2, "partition table")
    put("one", "slot")
    assert Path("slot").read_bytes() == Path("one").read_bytes()


@pytest.mark.parametrize("version", ["0", "1"])
def test_a_volume_of_veritysetup_is_replaced(version):
    build("new", "erofs", "--gpt")
    blank("slot")
    KINDS["ext4"][1]("slot")
    blank("tree")
    tool("veritysetup", "format", f"--format={version}", "slot", "tree")
    put("new", "slot", "tree")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_blank_slot_is_read_only_where_the_image_goes(layout):
    options, slot = LAYOUTS[layout]
    build("new", "erofs", *options)
    for path in slot:
        blank(path, 4096 * MiB)
    ok("strace", "-f", "-o", "log", "-etrace=read,pread64", *trusted("install", "new", *slot))
    assert sum(map(int, re.findall(r"= (\d+)$", Path("log").read_text(), re.M))) < 64 * MiB


def test_no_input_is_taken_for_the_slot():
    build("new", None)
    Path("seed").write_bytes(noise(SIZE))
    refused(call(*trusted("install", "new", "--seed=seed", "./seed")), 1, "also an input")
    assert Path("seed").read_bytes() == noise(SIZE)
