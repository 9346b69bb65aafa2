# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Today's patched kernels open the fs-verity files that a released one made.

The image holds two copies of the release's "data".  Its patched 6.12 ran "fsverity enable"
on both with BLAKE3, and for the file salted also with "--salt=0123 --block-size=1024".
"""

import lzma

import pytest
from fsverity_model import file_digest
from patched_guests import TIMEOUT, UML, new_guest

from rig import ROOT
from rig.patched import programs

pytestmark = pytest.mark.slow

RELEASE = ROOT / "tests/released/593ec98"


@pytest.mark.parametrize("kernel", UML)
def test_files_open_and_keep_their_digests(kernel, tmp_path):
    data = (RELEASE / "data").read_bytes()
    (tmp_path / "disk").write_bytes(lzma.decompress((RELEASE / "fsverity.ext4.xz").read_bytes()))
    guest = new_guest(*kernel)
    guest.add_program(programs.fsverity())
    guest.add_file("good", data)
    result = guest.run({"read": f"""mount -t ext4 {guest.add_disk(tmp_path / "disk")} /mnt; cd /mnt
        cmp plain /good; cmp salted /good; fsverity measure plain salted"""}, TIMEOUT)["read"]
    assert result.check().split() == [file_digest(data, "blake3", 4096, b""), "plain",
                                      file_digest(data, "blake3", 1024, b"\x01\x23"), "salted"]
