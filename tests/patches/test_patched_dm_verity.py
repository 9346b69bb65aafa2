# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""dm-verity gives each block the same verdict with BLAKE3, in batches, as with SHA-256."""

import pytest
from patched_guests import KERNELS, TIMEOUT, new_guest

from tests.dm.cases import CASES, add_disks, script

pytestmark = pytest.mark.slow

ALGORITHMS = ("blake3", "sha256")


@pytest.fixture(scope="module", params=KERNELS)
def results(request, tmp_path_factory):
    guest = new_guest(*request.param)
    variables = add_disks(guest, tmp_path_factory.mktemp("disks"), ALGORITHMS)
    return guest.run({(name, algorithm): f"""
        cd /sys/module/dm_verity/parameters
        [ ! -e use_bh_bytes ] || echo 1048576,1048576,1048576 >use_bh_bytes
        {script(case, variables, algorithm=algorithm)}""" for name, case in CASES.items()
        for algorithm in ALGORITHMS}, TIMEOUT)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("name", CASES)
def test_verdicts(results, name, algorithm):
    assert results[name, algorithm].check().split() == CASES[name].expected
