# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Both targets on two CPUs: large reads, small reads, parity, and what their disks get to see."""

import re
from typing import NamedTuple

import pytest

from rig import shell
from rig.machines import Qemu
from tests.dm.planting import plant
from tests.dm.scenarios import TARGETS
from tests.dm.stack import LARGE, PIECE, Stack, damage, fec, run, seen, spy, with_hole
from tests.guest.matrix import new_guest, slow


class Case(NamedTuple):
    body: str
    expected: list
    options: str = ""
    data: str = ""
    tree: str = ""
    targets: tuple = TARGETS
    since: tuple = (6, 1)


OURS = TARGETS[1:]
VERDICT = "dmsetup status v | cut -d' ' -f4\n"
COUNTERS = "dmsetup message v 0 counters\n"
# The kernel limits the rate of its messages, but not that of its uevents.
LISTEN = """uevent sh -c 'echo $DM_VERITY_ERR_BLOCK_NR' >events & listener=$!; sleep 1\n"""
# One block in each piece, at another place each time.
IN_EACH_PIECE = [piece * PIECE + piece for piece in range(LARGE // PIECE)]
WARM = run(("read", 0, 1), ("read", 128, 1))


def wait_for(condition):
    return f"for _ in $(seq 200); do {condition} && break; sleep 0.1; done\n"


def events(last):
    return wait_for(f"grep -qx {last} events") + "kill $listener; cat events\n"


def each_damaged(blocks, first, count):
    return run(*(command for block in blocks for command in (
        ("flip", block, 1), ("read", first, count), ("flip", block, 1))))


def wiped(*blocks):
    """Read the first of these blocks while they all hold zeros."""
    return run(*(("zero", block, 1) for block in blocks), ("read", blocks[0], 1))


def small_reads(context):
    """Reads of 1 to 8 blocks, and one of 8 across two leaves with damage in each block."""
    return Case(WARM + run(*(("read", 120 + n, n) for n in range(1, 9)))
                + each_damaged(range(124, 132), 124, 8), ["..", 8 * ".", 8 * "E"],
                "try_verify_in_tasklet", spy("data", context))


def where(blocks, context, expected, before="", since=(6, 1)):
    """Whether any of 20 reads is finished in a hard interrupt, and any in a softirq."""
    return Case(before + WARM + seen("top", 1) + run(*20 * [("read", 0, blocks)])
                + seen("top", "4,5").replace("\n", " | sed 's/[1-9][0-9]*/some/g'\n"),
                ["..", "0", 20 * ".", "0", expected], data=spy("data", context), targets=OURS,
                since=since)


CASES = {
    "damage in each piece": Case(
        LISTEN + each_damaged(IN_EACH_PIECE, 0, LARGE) + run(("read", 0, LARGE))
        + events(f"0,{LARGE - 1}"), [16 * "E", ".", *(f"0,{block}" for block in IN_EACH_PIECE)]),
    "damage in all pieces": Case(
        LISTEN + damage("hash", ("flip", 2, 1))
        + run(*(("flip", block, 1) for block in IN_EACH_PIECE[3:]), ("read", 0, LARGE),
              ("read", 128, LARGE)) + events("1,2"), ["EE", f"0,{IN_EACH_PIECE[3]}", "1,2"]),
    "damage in a short last piece": Case(each_damaged([3, 204, 205], 3, 203), ["EEE"]),
    "ignored damage in pieces": Case(each_damaged([0, 100, 255], 0, LARGE) + VERDICT, ["XXX", "C"],
                                     "ignore_corruption"),
    "shared buffers in pieces": Case(
        run(("ring", 1, 3), ("wrap", 0, LARGE)) + VERDICT, [".", "V"]),
    "parity in each piece": Case(
        run(*(("flip", block, 1) for block in (0, 100, 254)), ("read", 0, LARGE)) + VERDICT,
        [".", "V"], fec()),
    **{f"small reads in {context}": small_reads(context)
       for context in ("softirq", "hardirq", "worker")},
    "small reads of a damaged leaf": Case(
        damage("hash", ("flip", 2, 1)) + run(("read", 0, 1), *2 * [("read", 126, 4)]), [".EE"],
        "try_verify_in_tasklet"),
    "no worker after a softirq": where(8, "softirq", "some"),
    "no worker after a hard interrupt": where(8, "hardirq", "some", since=(6, 9)),
    "a worker for a larger read": where(9, "softirq", "0"),
    "a worker for an idle reader": where(1, "softirq", "0", "ionice -c 3 -p $$\n"),

    **{f"{roots} roots mend {roots} blocks": Case(
        wiped(*range(30, 30 + 3 * roots, 3)) + VERDICT, [".", "V"], fec(roots))
       for roots in (2, 3)},
    "24 roots mend 24 blocks": Case(wiped(*range(30, 102, 3)), ["."], fec(24), targets=OURS),
    "too much for parity": Case(wiped(30, 33, 36) + VERDICT, ["E", "C"], fec()),
    "damaged parity": Case(damage("parity", ("zero", 0, 1)) + wiped(30), ["E"], fec()),
    # Three equal errors look like a single one in another row, which the decoder "corrects".
    "parity that misleads": Case(
        run(*(("flip", block, 1) for block in (30, 33, 36)), ("read", 30, 1)), ["E"], fec()),
    "parity for the top of the tree": Case(
        damage("hash", ("flip", 0, 1)) + run(("read", 0, LARGE)), ["."], fec()),
    "parity for a leaf": Case(
        damage("hash", ("flip", 2, 1)) + run(("read", 0, LARGE)), ["."], fec()),
    # The target of Linux 6.12 gives up here.
    "parity for an unreadable leaf": Case(run(("read", 0, LARGE)), ["."], fec(),
                                          tree=with_hole("hash", 2), targets=OURS),
    "parity for an unreadable block": Case(
        run(("read", 0, LARGE), ("read", 30, 1)) + wiped(33) + VERDICT,
        ["..", ".", "V"], fec(), with_hole("data", 30)),
    "an unreadable block is not corrupt": Case(
        run(("zero", 33, 1), ("zero", 36, 1), ("read", 30, 1)) + VERDICT, ["E", "V"], fec(),
        with_hole("data", 30)),
    # The kernel's target does not look for erasures among the hash blocks.
    "parity for a leaf and a block in one column": Case(
        damage("hash", ("zero", 3, 1)) + wiped(30) + run(("read", 256, 1)) + VERDICT,
        [".", ".", "V"], fec(), targets=OURS),
    "a mended block is checked again": Case(
        wiped(30) + run(("read", 30, 1)), [".", "."], f"check_at_most_once {fec()}"),
    "count of mended blocks": Case(wiped(30) + wiped(31) + "dmsetup status v | cut -d' ' -f4-",
                                   [".", ".", "V", "2"], fec(), since=(6, 19)),
    "counters of a sound volume": Case(
        run(("read", 0, LARGE)) + "dmsetup message v 0 other 2>/dev/null || " + COUNTERS,
        [".", "corrupt_blocks=0", "corrected_blocks=0"], targets=OURS),
    "counters of data and hash blocks": Case(
        damage("hash", ("flip", 1, 1)) + wiped(30) + wiped(32, 35, 38) + COUNTERS,
        [".", "E", "corrupt_blocks=1", "corrected_blocks=2"], fec(), targets=OURS),
    "counters go on where the log stops": Case(
        run(("zero", 0, 120), ("read", 0, LARGE)) + COUNTERS,
        ["X", "corrupt_blocks=120", "corrected_blocks=0"], "ignore_corruption", targets=OURS),

    "priority of hash reads": Case(
        "ionice -c 2 -n 6 -p $$\n" + WARM + seen("hash", "2,3"), ["..", "4006", "4006"],
        since=(6, 9)),
    "priority of hash reads without a prefetch": Case(
        "ionice -c 2 -n 6 -p $$\n" + run(("read", 128, 1)) + seen("hash", 1)
        + "echo 0 >/sys/module/dm_verity_blake3/parameters/prefetch_cluster\n"
        + "dmsetup suspend v; dmsetup resume v\n" + run(("read", 128, 1), ("read", 127, 2))
        + "echo 262144 >/sys/module/dm_verity_blake3/parameters/prefetch_cluster\n"
        + seen("hash", "2,3"), [".", "0", "..", "4006", "4006"], targets=OURS, since=(6, 9)),
    "priority of mending": Case(
        "ionice -c 2 -n 6 -p $$\n" + wiped(30) + seen("data", "2,3"), [".", "4006", "4006"], fec(),
        targets=OURS),
    "no prefetch across a suspend": Case(
        run(("read", 0, 1)) + "dmsetup suspend v\n" + seen("hash", 1) + "dmsetup resume v",
        [".", "0", "0"], tree=f"{spy('hash', 'as-is', 0, 2)},{spy('hash', 'late', 2)}"),
    "audit records": Case(
        "echo 0 >/proc/sys/kernel/printk_ratelimit\n" + damage("hash", ("flip", 2, 1))
        + run(("flip", 7, 1), ("read", 0, 20), ("read", 120, 20), ("read", 130, 1))
        + wait_for("dmesg | grep sector=130 >/dev/null")
        + "dmesg | sed -n 's/.*op=\\(verify-[a-z]*\\).* sector=\\([0-9]*\\) res=0/\\1 \\2/p'",
        ["EEE", "verify-data", "7", "verify-metadata", "128", "verify-metadata", "130"],
        since=(6, 4)),
}
# The file, what it says, what it would say with the bug, and the case that must notice.
BUGS = {
    "a request completes before its last piece is checked": (
        "workers.c", "atomic_set(&split->unfinished, split->pieces + 1);",
        "atomic_set(&split->unfinished, split->pieces--);", "damage in each piece"),
    "a failed piece is forgotten": (
        "workers.c", "if (!READ_ONCE(split->failed))\n", "if (true)\n", "damage in each piece"),
    "a block from parity is not hashed again": (
        "fec.c", "return verity_block_matches(req, block, fec->size, wanted) ? errors : -EBADMSG;",
        "return errors;", "parity that misleads"),
    "a small read is not checked in a softirq": (
        "read.c", "\tif (verity_pass_small(req)) {", "\tif (verity_pass_small(req) || true) {",
        "small reads in hardirq"),
}


def version(guest):
    return tuple(map(int, re.match(r"(\d+)\.(\d+)", guest.kernel.release).groups()))


def scripts(guest, folder, names, targets):
    stack = Stack(guest, folder)
    return {(name, target): stack.script(target, case.body, case.options, case.data, case.tree)
            for name, case in CASES.items() for target in case.targets
            if name in names and target in targets and version(guest) >= case.since}


@pytest.fixture(scope="module", params=["6.12", *slow("6.1", "7.3", "arm64-6.12", "debug")])
def results(request, tmp_path_factory):
    guest = new_guest(request.param, Qemu(cpus=2), "audit=1")
    return guest.run(scripts(guest, tmp_path_factory.mktemp("disks"), CASES, TARGETS), timeout=2400)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.since == (6, 1)])
def test_on_every_kernel(results, name):
    for target in CASES[name].targets:
        assert results[name, target].check().split() == CASES[name].expected, target


def test_on_the_kernels_that_are_new_enough(results):
    got = {key: result.check().split() for key, result in results.items()
           if CASES[key[0]].since > (6, 1)}
    assert got == {key: CASES[key[0]].expected for key in got}


@pytest.mark.slow
@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(bug, tmp_path):
    *change, name = BUGS[bug]
    guest = new_guest("6.12", Qemu(cpus=2))
    plant(guest, tmp_path, *change)
    assert "X" in guest.run(scripts(guest, tmp_path, [name], OURS))[name, OURS[0]].check()


@pytest.mark.slow
def test_without_the_reed_solomon_library_only_parity_is_refused(tmp_path):
    guest = new_guest("6.12")
    plant(guest, tmp_path, "fec.c", "#if VERITY_HAS_DECODE_RS8", "#if 0")
    needed = shell.run("modinfo", "-F", "depends", tmp_path / "copy/dm-verity-blake3.ko")
    assert "dm-bufio" in needed and "reed_solomon" not in needed
    stack = Stack(guest, tmp_path)
    body = run(("read", 0, LARGE))
    results = guest.run({options: stack.script(OURS[0], body, options) for options in ("", fec())})
    assert results[""].check() == ".\n"
    results[fec()].check(1)
    assert "needs a kernel with CONFIG_DM_VERITY_FEC" in results[fec()].log
