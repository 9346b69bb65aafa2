# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The images that build makes mount in a stock kernel, and hold what their input held."""

import json
from pathlib import Path

import pytest

from rig import build
from rig.shell import which
from tests.guest.matrix import new_guest, slow
from tests.tools.programs import VERITY, GiB, call, noise, ok
from tests.tools.verity.builder.odd_files import (
    FOLDER,
    KINDS,
    File,
    as_listed,
    newer_tools,
    odd_files,
    parse_listing,
    write_archive,
    write_folder,
)

SMALL = {".": FOLDER, "file": File(data=b"contents")}
LABELLED = {".": FOLDER, "large": File(data=b"x", xattrs={"user.large": noise(65535)}),
            "many": File(xattrs={f"user.{n:0200}": noise(n) for n in range(100)})}
# Each is the kind of file system, the input, and more options.
PACKED = {
    **{f"{kind} from {source}": (kind, source) for kind in KINDS for source in ("folder", "tar")},
    "compressed": ("erofs", "tar", "--mkfs-option=-zlz4hc"),
    "chunks": ("erofs", "tar", "--mkfs-option=--chunksize=8192"),
    **{f"{kind} on 4Kn": (kind, "tar", "--gpt", "--sector-size=4096") for kind in KINDS},
}
# The images arrive in the initramfs.  One with partitions becomes a disk with large sectors.
MOUNT = """
modprobe -a dm-verity loop erofs squashfs ext4
root=$(cat /images/{n}.root)
if {partitioned}; then
    full-losetup --sector-size 4096 --partscan /dev/loop7 /images/{n}
    trap 'losetup -d /dev/loop7' EXIT
    [ $(cat /sys/block/loop7/loop7p1/start) = 2048 ]
    blake3-verity open /dev/loop7p1 v /dev/loop7p2 $root
else
    blake3-verity open --manifest=/images/{n}.json --root-hash-file=/images/{n}.root v
fi
mkdir -p /mnt
mount -t {kind} -o ro /dev/mapper/v /mnt || {{ blake3-verity close v; false; }}
(cd /mnt; list_tree) || echo failed
umount /mnt; blake3-verity close v
"""


class Images:
    def __init__(self, folder, env):
        self.folder, self.env, self.scripts, self.files, self.refusals = folder, env, {}, {}, {}
        self.guest = new_guest("6.12")
        self.guest.add_module("dm-verity", "loop", "erofs", "squashfs", "ext4")
        self.guest.add_program(VERITY, build.program(Path(__file__).with_name("list_tree.c")))
        self.guest.add_file("/bin/full-losetup", which("losetup"))
        self.guest.add_libraries(which("losetup"))

    def add(self, name, kind, files, source, *options):
        image = self.folder / str(len(self.files))
        self.files[name] = files
        done = call(VERITY, "build", source, image, "--json", *options, env=self.env)
        if done.returncode:
            self.refusals[name] = done.stderr
            return
        self.guest.add_file(f"/images/{image.name}", image)
        self.guest.add_file(f"/images/{image.name}.json", done.stdout.decode())
        self.guest.add_file(f"/images/{image.name}.root", json.loads(done.stdout)["root_hash"])
        self.scripts[name] = MOUNT.format(n=image.name, kind=kind,
                                          partitioned=str("--gpt" in options).lower())

    def check(self, name):
        assert name not in self.refusals, self.refusals[name]
        got = parse_listing(self.results[name].check())
        if "lost+found" not in self.files[name]:
            got.pop("lost+found", None)
        # erofs-utils 1.9 marks a folder that holds a whiteout.
        got["."][-1].discard("trusted.overlay.origin=")
        assert got == as_listed(self.files[name])

    def boot(self):
        self.results = self.guest.run(self.scripts)


@pytest.fixture(scope="module", params=["host", *slow("trixie", "sid")])
def images(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    images = Images(folder, {} if request.param == "host" else
                    newer_tools(request.param, folder / "bin"))
    for n, (name, (kind, source, *options)) in enumerate(PACKED.items()):
        path = folder / f"input{n}"
        files = {"folder": write_folder, "tar": write_archive}[source](path, odd_files(kind))
        images.add(name, kind, files, path, f"--fs={kind}", *options)

    files = write_archive(folder / "labelled", LABELLED)
    for kind in ("erofs", "squashfs"):
        images.add(f"{kind} attributes", kind, files, folder / "labelled", f"--fs={kind}")

    files = write_folder(folder / "small", SMALL)
    ok(which("mke2fs"), "-t", "ext4", "-b", "1024", "-d", folder / "small", folder / "1k", "8M")
    ok(which("debugfs"), "-w", "-R", f"set_inode_field / mtime @{FOLDER.time}", folder / "1k")
    files["."] = FOLDER
    images.add("1 KiB blocks", "ext4", files, folder / "1k")
    images.add("1 KiB blocks and parity", "ext4", files, folder / "1k", "--fec")
    images.boot()
    return images


@pytest.mark.parametrize("name", [*PACKED, "erofs attributes", "squashfs attributes",
                                  "1 KiB blocks", "1 KiB blocks and parity"])
def test_the_mounted_image_holds_the_input(images, name):
    images.check(name)


DEVICE = """
modprobe loop; dd if=/dev/urandom of=disk bs=1M count=3; losetup /dev/loop0 disk
blake3-verity build /dev/loop0 image; head -c 3145728 image | cmp - disk; cp image before
while :; do head -c 512 /dev/urandom >/dev/loop0; done & writer=$!
strace -o /dev/null -e inject=fadvise64:delay_enter=2s blake3-verity build /dev/loop0 image ||
    echo "status $?"
kill $writer; cmp image before
"""


@pytest.mark.slow
def test_a_block_device_that_changes_while_it_is_copied():
    guest = new_guest("6.12")
    guest.add_module("loop")
    guest.add_program(VERITY, VERITY.with_name("blake3-verity-image"), "strace")
    printed = guest.run({"device": DEVICE})["device"].check()
    assert "/dev/loop0 changed while it was being read" in printed and "status 1" in printed


@pytest.mark.slow
def test_a_file_of_over_4_gib(tmp_path):
    images = Images(tmp_path, {})
    files = write_folder("huge", {".": FOLDER, "file": File(data=b"end", hole=4 * GiB + 5)})
    for kind in KINDS:
        images.add(kind, kind, files, "huge", f"--fs={kind}",
                   *["--mkfs-option=-zlz4"] * (kind == "erofs"))
    images.boot()
    for kind in KINDS:
        images.check(kind)
