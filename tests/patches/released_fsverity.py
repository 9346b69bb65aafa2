# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The file systems in tests/released/ that hold fs-verity files.

Each has two copies of some data.  That release's patched kernel enabled BLAKE3 on both: on
plain with the defaults, and on salted with blocks of 1024 bytes and the salt 0123.
"""

import lzma

from fsverity_model import file_digest

from rig import ROOT
from rig.patched import programs

RELEASED = ROOT / "tests/released"
DATA = {"593ec98": (RELEASED / "593ec98/data").read_bytes(),
        "c5350c2": "".join(f"{n}\n" for n in range(1, 30001)).encode()}


def image(release, folder):
    stored = RELEASED / release / "fsverity.ext4.xz"
    (folder / release).write_bytes(lzma.decompress(stored.read_bytes()))
    return folder / release


def script(guest, release, device):
    guest.add_program(programs.enable(guest.kernel.arch))
    guest.add_file(release, DATA[release])
    return f"""mount -t ext4 -o ro {device} /mnt
        for file in plain salted; do cmp /mnt/$file /{release}; enable /mnt/$file; done
        umount /mnt"""


def verify(release, result):
    assert [f"blake3:{digest}" for digest in result.check().split()[::2]] == [
        file_digest(DATA[release], "blake3"), file_digest(DATA[release], "blake3", 1024, b"\1\x23")]
