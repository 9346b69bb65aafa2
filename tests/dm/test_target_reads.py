# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""verity-blake3 returns the same data and errors as the kernel's own target."""

import os

import pytest

from rig import kernels
from rig.machines import Qemu
from tests.dm.cases import CASES, add_disks, script
from tests.dm.planting import plant
from tests.dm.scenarios import FAULTS, Scenario, add_scenarios, sides
from tests.guest.matrix import ONE_QUICK_KERNEL, new_guest

SCENARIOS = [Scenario(number) for number in range(int(os.environ.get("VERITY_SCENARIOS", "29")))]
# The file, what it says, and what it would say with the bug.
BUGS = {
    "one block of a batch is not compared": (
        "batch.c", "if (memcmp(digests[i],", "if (i != 5 && memcmp(digests[i],"),
    "a prefetched leaf is trusted": (
        "tree.c", "*verity_trusted(buffer) = false;", "*verity_trusted(buffer) = true;"),
    "the top of the tree is trusted": (
        "tree.c", "if (verity_block_matches(req, data,",
        "if (number == v->hash_start || verity_block_matches(req, data,"),
}


def scripts(guest, folder, scenarios, cases):
    # The cases come first, because the kernel soon limits the rate of its messages.
    (folder / "cases").mkdir()
    variables = add_disks(guest, folder / "cases", ["blake3"])
    return ({name: script(CASES[name], variables, "verity-blake3") for name in cases}
            | add_scenarios(guest, folder, scenarios))


@pytest.fixture(scope="module", params=ONE_QUICK_KERNEL)
def results(request, tmp_path_factory):
    narrow = kernels.get(request.param).arch in ("i386", "arm")
    # With this much memory, a 32-bit kernel gives programs and the page cache high memory.
    guest = new_guest(request.param, Qemu(cpus=2, memory=2048 if narrow else 512))
    cases = scripts(guest, tmp_path_factory.mktemp("disks"), SCENARIOS, CASES)
    if narrow:
        cases = {"high memory": "grep -E 'HighFree: +[0-9]{6}' /proc/meminfo", **cases}
    # For format 0, the target of Linux 6.12 makes a scatterlist from the address of a kmap, and
    # so hashes the wrong page in high memory.  It is a fair judge only in a guest that has none.
    apart = [s for s in SCENARIOS if narrow and s.volume.version == 0
             and guest.kernel.release.startswith("6.12.")]
    got = guest.run({name: text for name, text in cases.items() if name not in apart}, timeout=2400)
    if narrow:
        got["high memory"].check()
    if apart:
        guest = new_guest(request.param, Qemu(memory=512))
        cases = add_scenarios(guest, tmp_path_factory.mktemp("disks"), SCENARIOS)
        got |= guest.run({scenario: cases[scenario] for scenario in apart}, timeout=2400)
    return got


@pytest.mark.parametrize("name", CASES)
def test_verdicts(results, name):
    assert results[name].check().split() == CASES[name].expected


@pytest.mark.parametrize("scenario", SCENARIOS, ids=str)
def test_both_targets_agree(results, scenario):
    theirs, ours = sides(results[scenario])
    assert ours == theirs


def test_the_scenarios_meet_every_outcome(results):
    reads = "".join(line for scenario in SCENARIOS for line in sides(results[scenario])[1][:4])
    assert min(map(reads.count, ".EX")) > len(SCENARIOS)


def test_each_fault_on_the_oldest_kernel(tmp_path):
    guest = new_guest("6.1")
    for result in guest.run(scripts(guest, tmp_path, SCENARIOS[:len(FAULTS)], [])).values():
        theirs, ours = sides(result)
        assert ours == theirs


@pytest.mark.slow
@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug, tmp_path):
    guest = new_guest("6.12")
    plant(guest, tmp_path, *BUGS[bug])
    results = guest.run(scripts(guest, tmp_path, SCENARIOS[:len(FAULTS)], []))
    assert any(theirs != ours for theirs, ours in map(sides, results.values()))
