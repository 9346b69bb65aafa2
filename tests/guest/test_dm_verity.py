# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The kernel's own dm-verity reads intact data and refuses changed data."""

from itertools import cycle, product

import pytest

from tests.guest.matrix import ONE_QUICK_KERNEL, new_guest
from tests.guest.verity import BAD_PAGE, DATA, PAGE, Disks, Volume

SALTS = (0, 1, 32, 63, 64, 65, 256)
BLOCKS = (512, 1024, 2048, 4096)
# Each format meets every salt and every size of block.
VOLUMES = [
    *(Volume(version, salt, block, block)
      for (version, salt), block in zip(product((0, 1), SALTS), cycle(BLOCKS))),
    Volume(1, 32, 4096, 4096), Volume(1, 255, 4096, 512), Volume(0, 256, 512, 4096),
    Volume(options="try_verify_in_tasklet"),
]


def script(disks, volume):
    read_page = f"dd of=/dev/null bs={PAGE} count=1 status=none"
    return f"""
        modprobe -q dm-verity || :
        trap 'dmsetup remove_all' EXIT
        {disks.create("intact", volume)}
        cmp /dev/mapper/intact {disks.intact}
        {disks.create("data", volume, changed_data=True)}
        {read_page} if=/dev/mapper/data skip={BAD_PAGE + 1}
        {read_page} if=/dev/mapper/data skip={BAD_PAGE} || :
        {disks.create("tree", volume, changed_tree=True)}
        {read_page} if=/dev/mapper/tree skip={len(DATA) // PAGE - 1} || :
        dmsetup status
    """


@pytest.fixture(scope="module", params=ONE_QUICK_KERNEL)
def results(request, tmp_path_factory):
    guest = new_guest(request.param)
    disks = Disks(guest, tmp_path_factory.mktemp("verity"), VOLUMES)
    return guest.run({str(volume): script(disks, volume) for volume in VOLUMES})


@pytest.mark.parametrize("volume", VOLUMES, ids=str)
def test_verity(results, volume):
    lines = results[str(volume)].check().splitlines()
    assert lines[:2] == [f"dd: /dev/mapper/{name}: Input/output error" for name in ("data", "tree")]
    verdicts = {line.split()[0]: line.split()[4] for line in lines[2:]}
    assert verdicts == {"intact:": "V", "data:": "C", "tree:": "C"}
