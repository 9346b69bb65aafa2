# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""dm-verity gives each block the same verdict in batches, alone, and with SHA-256."""

import pytest
from patched_guests import KERNELS, TIMEOUT, new_guest

from tests.dm.cases import CASES, GOOD_RINGS, add_disks, script

pytestmark = pytest.mark.slow

MODES = {"batched": ("blake3", "Y"), "unbatched": ("blake3", "N"), "sha256": ("sha256", "Y")}


@pytest.fixture(scope="module", params=KERNELS)
def results(request, tmp_path_factory):
    guest = new_guest(*request.param)
    variables = add_disks(guest, tmp_path_factory.mktemp("disks"), ("blake3", "sha256"))
    return guest.run({(name, mode): f"""
        cd /sys/module/dm_verity/parameters
        echo {batch} >blake3_batch
        [ ! -e use_bh_bytes ] || echo 1048576,1048576,1048576 >use_bh_bytes
        {script(case, variables, algorithm=algorithm)}""" for name, case in CASES.items()
        for mode, (algorithm, batch) in MODES.items()}, TIMEOUT)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", CASES)
def test_verdicts(results, name, mode):
    allowed = [CASES[name].expected]
    if (name, mode) == ("shared buffers and zero blocks", "sha256"):
        # With SHA instructions, Linux 7.3 checks blocks in pairs, patched or not.  It zeroes
        # block 403 before it checks block 401, and then reads 401 into their buffer again.
        allowed.append(["X", GOOD_RINGS])
    assert results[name, mode].check().split() in allowed
