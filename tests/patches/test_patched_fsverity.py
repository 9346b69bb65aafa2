# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""fs-verity on ext4.  One boot enables it, and the next reads the files back."""

import random
from typing import NamedTuple

import pytest
from fsverity_model import file_digest
from patched_guests import CHECKED, KERNELS, TIMEOUT, new_guest

from rig import kernels
from rig.guest import Guest
from rig.machines import Bochs
from rig.patched import images, programs
from rig.shell import run
from tests.dm.probing import LINE, POSITIONS, RINGS, SPAN, probe, shared_buffers

pytestmark = pytest.mark.slow

DATA = random.Random(179).randbytes((1 << 20) + 1025)
MULTI_LEVEL = 129 * 4096 + 7
MOUNT = "mount -t ext4 {} /mnt\n"


class File(NamedTuple):
    size: int
    algorithm: str = "blake3"
    block_size: int = 4096
    salt: bytes = b""

    def __str__(self):
        return f"{self.algorithm}-{self.size}-{self.block_size}-{len(self.salt)}"

    @property
    def options(self):
        salt = [f"--salt={self.salt.hex()}"] if self.salt else []
        return [f"--hash-alg={self.algorithm}", f"--block-size={self.block_size}", *salt]

    @property
    def digest(self):
        return file_digest(DATA[:self.size], *self[1:])


SALT = bytes(range(1, 33))
DAMAGED = [File(MULTI_LEVEL), File(MULTI_LEVEL, salt=SALT), File(MULTI_LEVEL, "sha256", salt=SALT),
           File(MULTI_LEVEL, "sha512")]
THREE_LEVELS = File(len(DATA), block_size=1024, salt=b"\1")
FILES = [*(File(size, salt=salt) for salt in (b"", SALT)
           for size in (0, 1, 4096, 4097, 16 * 4096 - 1, 16 * 4096, 17 * 4096, 128 * 4096)),
         *DAMAGED, THREE_LEVELS]


def damage(file, disk, positions=POSITIONS):
    """Read all, then only the pages before, at and after each bad block."""
    per_page = 4096 // file.block_size
    commands = []
    for bad in positions:
        page = bad // per_page * per_page
        commands += [("flip", bad, 1), ("read", 0, SPAN), ("read", 0, page),
                     ("read", page, per_page), ("read", page + per_page, per_page),
                     ("flip", bad, 1), ("read", 0, SPAN), LINE]
    return probe(f"/mnt/{file} /good {disk} cached", commands, file.block_size)


def guest_with(kernel, image):
    guest = new_guest(*kernel)
    guest.add_program(programs.fsverity())
    guest.add_file("good", DATA)
    return guest, guest.add_disk(image)


@pytest.fixture(scope="module", params=KERNELS)
def results(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fs-verity")
    (folder / "files").mkdir()
    for file in FILES:
        (folder / "files" / str(file)).write_bytes(DATA[:file.size])
    image = images.ext4(folder / "disk", 16, folder / "files")

    guest, disk = guest_with(request.param, image)
    first = guest.run({
        "mount": MOUNT.format(disk),
        **{("enable", file): f"fsverity enable /mnt/{file} {' '.join(file.options)}\n"
                             f"fsverity measure /mnt/{file}" for file in FILES},
        "holes": """head -c 9000 /good >/mnt/holes; truncate -s 200000 /mnt/holes
            head -c 90000 /good >>/mnt/holes; cp /mnt/holes /mnt/holes.copy
            fsverity enable --hash-alg=blake3 /mnt/holes; umount /mnt"""}, TIMEOUT)

    guest, disk = guest_with(request.param, image)
    return first | guest.run({
        "mount again": MOUNT.format(disk),
        "read holes": "cmp /mnt/holes /mnt/holes.copy",
        **{("read", file): f"head -c {file.size} /good >want; cmp want /mnt/{file}\n"
                           f"fsverity measure /mnt/{file}" for file in FILES},
        **{("shared", how): probe(f"/mnt/{DAMAGED[0]} /good {disk} {how}", [
            *shared_buffers(5), ("flip", 5, 1), *shared_buffers(5), ("flip", 5, 1)])
           for how in ("direct", "cached")},
        **{("damage", file): damage(file, disk) for file in (*DAMAGED, THREE_LEVELS)}}, TIMEOUT)


@pytest.mark.parametrize("file", FILES, ids=str)
def test_offline_digest(file, tmp_path):
    (tmp_path / "f").write_bytes(DATA[:file.size])
    shown = run(programs.fsverity(), "digest", tmp_path / "f", *file.options)
    assert shown.split()[0] == file.digest


def test_help_lists_blake3():
    assert "sha256 sha512 blake3\n" in run(programs.fsverity(), "--help")


@pytest.mark.parametrize("step", ["enable", "read"])
@pytest.mark.parametrize("file", FILES, ids=str)
def test_measure(results, file, step):
    assert results[step, file].check().split()[0] == file.digest


def test_holes(results):
    for step in ("mount", "holes", "mount again", "read holes"):
        assert results[step].check() == ""


@pytest.mark.parametrize("file", [*DAMAGED, THREE_LEVELS], ids=str)
def test_bad_block(results, file):
    assert results["damage", file].check().split() == len(POSITIONS) * ["E.E.."]


@pytest.mark.parametrize("how", ["direct", "cached"])
def test_shared_buffers(results, how):
    """Even a direct read is verified in the page cache, where each block has its own memory."""
    assert results["shared", how].check().split() == [len(RINGS) * ".", len(RINGS) * "E"]


@pytest.mark.parametrize("kernel", CHECKED)
def test_signature_is_enforced(kernel, tmp_path):
    files = tmp_path / "files"
    files.mkdir()
    for name, size in (("signed", 9000), ("unsigned", 9000), ("old", 9000), ("other", 9001)):
        (files / name).write_bytes(DATA[:size])
    for owner in ("ours", "theirs"):
        key, cert = tmp_path / f"{owner}.key", tmp_path / f"{owner}.crt"
        run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={owner}",
            "-keyout", key, "-out", cert)
        run("openssl", "x509", "-in", cert, "-outform", "der", "-out", files / f"{owner}.der")
        run(programs.fsverity(), "sign", files / "signed", files / f"{owner}.sig",
            "--hash-alg=blake3", f"--key={key}", f"--cert={cert}")

    guest, disk = guest_with(kernel, images.ext4(tmp_path / "disk", 4, files))
    guest.add_program("keyctl")
    enable = "cd /mnt; fsverity enable --hash-alg=blake3"
    got = guest.run({
        "start": MOUNT.format(disk) + f"""{enable} old
            keyctl padd asymmetric '' %keyring:.fs-verity <ours.der
            echo 1 >/proc/sys/fs/verity/require_signatures""",
        "unsigned": f"{enable} unsigned",
        "unknown key": f"{enable} unsigned --signature=theirs.sig",
        "other file": f"{enable} other --signature=ours.sig",
        "signed": f"""{enable} signed --signature=ours.sig
            cd /; umount /mnt; {MOUNT.format(disk)}
            cmp /mnt/signed /mnt/unsigned; fsverity measure /mnt/signed""",
        "old": "cat /mnt/old"}, TIMEOUT)
    got["start"].check()
    assert got["signed"].check().split()[0] == File(9000).digest
    assert "Operation not permitted" in got["unsigned"].check(1)
    assert "Required key not available" in got["unknown key"].check(1)
    assert "Key was rejected" in got["other file"].check(1)
    assert "Operation not permitted" in got["old"].check(1)


def test_with_sha_instructions(tmp_path):
    """Linux 7.3 shares the queue with SHA-256's pairs, which only Bochs has the CPU for."""
    files = [File(SPAN * 4096 + 9, name, salt=SALT) for name in ("sha256", "blake3")]
    (tmp_path / "files").mkdir()
    for file in files:
        (tmp_path / "files" / str(file)).write_bytes(DATA[:file.size])
    guest = new_guest("7.3", False)
    guest.machine = Bochs("corei7_icelake_u")
    guest.add_program(programs.fsverity())
    guest.add_file("good", DATA)
    guest.add_file("disk", images.ext4(tmp_path / "disk", 1, tmp_path / "files"))
    got = guest.run({
        "start": "dd if=/disk of=/dev/ram0 bs=1M conv=fsync\n" + MOUNT.format("/dev/ram0")
                 + "grep -w sha_ni /proc/cpuinfo\n"
                 + "grep avx512 /sys/module/blake3/parameters/backend",
        **{file: f"fsverity enable /mnt/{file} {' '.join(file.options)}\n"
                 + damage(file, "/dev/ram0", [0, 1, 2, 15]) for file in files}}, TIMEOUT)
    got["start"].check()
    for file in files:
        assert got[file].check().split() == 4 * ["E.E.."]


def test_stock_kernel_refuses_the_files(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/f").write_bytes(DATA[:9000])
    image = images.ext4(tmp_path / "disk", 4, tmp_path / "files")
    guest, disk = guest_with(("6.12", True), image)
    script = MOUNT.format(disk) + "fsverity enable --hash-alg=blake3 /mnt/f; umount /mnt"
    guest.run({"enable": script}, TIMEOUT)["enable"].check()

    stock = Guest(kernels.get("6.12"))
    stock.add_module("ext4", "crc32c")
    script = MOUNT.format(stock.add_disk(image)) + "cat /mnt/f"
    assert "can't open '/mnt/f': Invalid argument" in stock.run({"open": script})["open"].check(1)
