# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Today's patched kernels open the fs-verity files that the released ones made."""

import pytest
import released_fsverity
from patched_guests import TIMEOUT, UML, new_guest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kernel", UML)
def test_files_open_and_keep_their_digests(kernel, tmp_path):
    guest = new_guest(*kernel)
    results = guest.run({release: released_fsverity.script(
        guest, release, guest.add_disk(released_fsverity.image(release, tmp_path)))
        for release in released_fsverity.DATA}, TIMEOUT)
    for release, result in results.items():
        released_fsverity.verify(release, result)
