# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Both verity layers hand BLAKE3 16 blocks a call, as counted by rig/patched/batch_counter.c."""

import random

import pytest
from patched_guests import TIMEOUT, UML, new_guest

from rig.patched import images, programs
from rig.shell import run
from tests.dm.probing import probe

pytestmark = pytest.mark.slow

BLOCKS = 53
DATA = random.Random(16).randbytes(BLOCKS * 4096)
CALLS = "cat /sys/module/batch_counter/parameters/calls\n"
# For each layer, the target and the disk under it.
LAYERS = {"dm_verity": "/dev/mapper/v /good /dev/ubda direct",
          "fsverity": "/mnt/f /good /dev/ubdc cached"}


@pytest.fixture(scope="module", params=UML)
def results(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("batches")
    data, tree = folder / "files/f", folder / "tree"
    data.parent.mkdir()
    data.write_bytes(DATA)
    tool, volume = images.blake3_verity(), (data, tree, f"--root-hash-file={folder}/root")
    run(tool, "format", *volume)
    table = run(tool, "table", *volume, "--data-as=/dev/ubda", "--hash-as=/dev/ubdb").strip()

    guest = new_guest(*request.param)
    guest.add_program("dmsetup", programs.fsverity())
    guest.add_file("good", DATA)
    for disk in (data, tree, images.ext4(folder / "ext4", 4, data.parent)):
        guest.add_disk(disk)
    got = guest.run({
        "start": f"""dmsetup create v --readonly --table '{table}'
            # Read the file ahead in one request.
            echo 4096 >/sys/block/ubdc/queue/read_ahead_kb
            mount -t ext4 /dev/ubdc /mnt""",
        "enable": f"{CALLS}fsverity enable --hash-alg=blake3 /mnt/f; echo .; {CALLS}",
        **{layer: CALLS + probe(target, [("read", 0, BLOCKS)]) + f"echo; {CALLS}"
           for layer, target in LAYERS.items()}}, TIMEOUT)
    got["start"].check()
    return got


def batches(result):
    """How many calls of each size, from two blocks up, a pass over the data made."""
    before, verdict, after = result.check().split()
    assert verdict == "."
    made = [int(new) - int(old) for old, new in zip(before.split(","), after.split(","),
                                                    strict=True)]
    return {size: calls for size, calls in enumerate(made) if size > 1 and calls}


@pytest.mark.parametrize("job", ["enable", *LAYERS])
def test_batches_are_full(results, job):
    assert batches(results[job]) == {16: BLOCKS // 16, BLOCKS % 16: 1}
