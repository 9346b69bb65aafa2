# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A reader types the commands of dm-integrity.rst on Debian, and reboots with a changed disk."""

import os
import re
import shutil

import generators
import pytest
from manual import blocks
from systemd_guest import SystemdDisk

from rig import kernels
from tests.tools.programs import poke

pytestmark = pytest.mark.slow

BLOCK = 4096
MODULES = ("dm-integrity", "dm-crypt", "xts", "ecb", "aes", "algif_skcipher")
FILES = ("good", "changed", "first", "second")
# The data of LUKS2 starts 4096 blocks into the volume.
SET_UP = f"""{generators.NO_SUDO}
{"".join(blocks("dm-integrity")).replace("/dev/sdX", "/dev/vdb")}
for file in {" ".join(FILES)}; do echo "This is $file." >/srv/vault/$file; done
umount /srv/vault
for file in {" ".join(FILES)}; do
    block=$(debugfs -R "bmap $file 0" /dev/mapper/vault 2>/dev/null)
    echo "$file is stored as" \\
        $(od -An -tx1 -N32 -j$(((4096 + block) * {BLOCK})) /dev/mapper/vault_tags)
done
systemctl stop systemd-cryptsetup@vault; systemctl stop systemd-integritysetup@vault_tags
echo Left: $(ls /dev/mapper)
integritysetup format --batch-mode /dev/vdc
echo 'plain /dev/vdc' >>/etc/integritytab
"""
USE = f"""
echo Mounted: $(findmnt -no SOURCE /srv/vault)
systemctl start integritysetup.target; dmsetup table
for file in {" ".join(FILES)}; do cat /srv/vault/$file || :; done
umount /srv/vault
systemctl stop systemd-cryptsetup@vault; systemctl stop systemd-integritysetup@vault_tags
head -c 32 /dev/urandom >/etc/vault/tags.key
systemctl start srv-vault.mount || echo 'The mount failed'
echo Unit: $(systemctl is-active systemd-integritysetup@vault_tags)
echo Left: $(ls /dev/mapper)
journalctl --sync; journalctl --no-pager -u systemd-integritysetup@vault_tags
"""


def tamper(disk, said):
    stored = dict(re.findall(r"^(\w+) is stored as (.*)", said, re.M))
    assert tuple(stored) == FILES, said
    image = disk.read_bytes()
    # The journal, which may have a copy, comes before the data.
    at = {file: image.rindex(bytes.fromhex(start)) for file, start in stored.items()}
    poke(disk, at["changed"] + 100, bytes([image[at["changed"] + 100] ^ 1]))
    poke(disk, at["first"], image[at["second"]:][:BLOCK])
    poke(disk, at["second"], image[at["first"]:][:BLOCK])


@pytest.fixture(scope="module", params=["bookworm", "sid"])
def said(request, tmp_path_factory):
    folder, kernel = tmp_path_factory.mktemp("integrity"), kernels.get("6.12")
    root = generators.new_root(folder / "root", request.param, kernel, MODULES)
    disk = SystemdDisk.new(root, kernel, {"first": {"set up": SET_UP}, "second": {"use": USE}})
    vault, plain = folder / "vault", folder / "plain"
    for path, size in ((vault, 40 << 20), (plain, 4 << 20)):
        path.touch()
        os.truncate(path, size)
    said = disk.boot("first", f"integrity-first-{request.param}", vault, plain)
    tamper(vault, said["set up"])
    said |= disk.boot("second", f"integrity-second-{request.param}", vault, plain)
    shutil.rmtree(folder)
    return said


def test_the_unit_closes_the_volume(said):
    assert "Left: control\n" in said["set up"]


def test_the_boot_opens_it_with_the_key_and_mounts_it(said):
    assert "Mounted: /dev/mapper/vault\n" in said["use"] and "This is good.\n" in said["use"]
    assert re.search(r"^vault_tags: .* 32 J .*block_size:4096 .*internal_hash:blake3:\w",
                     said["use"], re.M)


def test_a_later_line_with_another_algorithm_opens_too(said):
    assert re.search(r"^plain: .* internal_hash:crc32c", said["use"], re.M)


@pytest.mark.parametrize("file", ["changed", "first", "second"])
def test_changed_and_swapped_sectors_are_refused(said, file):
    assert f"cat: /srv/vault/{file}: Input/output error\n" in said["use"]


def test_a_wrong_key_fails_the_unit(said):
    assert "The mount failed\nUnit: failed\nLeft: control plain\n" in said["use"]
    assert "/etc/vault/tags.key is not the key of vault_tags" in said["use"]
