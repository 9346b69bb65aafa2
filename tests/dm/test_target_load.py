# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""verity-blake3 with several readers at once, under the kernel's checkers."""

import re
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import pytest

from rig import build
from rig.guest import TROUBLE
from rig.machines import Qemu
from tests.dm.stack import AWAIT_REMOVAL, LARGE, Stack, damage, fec, run, spy
from tests.guest.matrix import LEAKS, new_guest, slow

TARGET = "verity-blake3"
OPTIONS = f"try_verify_in_tasklet {fec()}"
# A leaf and a data block that only parity can give back.  Only one reader needs that data block.
DAMAGE = damage("hash", ("flip", 2, 1)) + damage("data", ("flip", 590, 1))
READS = {"large": run(("read", 0, LARGE), ("read", 200, LARGE)),
         "small": run(*(("read", 63 * n, n) for n in range(1, 9)), ("read", 590, 1)),
         "cached": run(("read", 100, LARGE), how="cached")}
RIGHT = [".", "..", 9 * "."]


def under_load(action):
    """Start the readers, and stop them once the action is done and each has read something."""
    start = "".join(f"(while :; do {reads} [ -e stop ] && break; done) >{name} &\n"
                    'jobs="$jobs $!"\n' for name, reads in READS.items())
    return (f"{DAMAGE}rm -f stop; jobs=\n{start}{action}\n"
            f"touch stop; for job in $jobs; do wait $job; done; sort -u {' '.join(READS)}\n")


SUSPEND_AND_RELOAD = """
    for round in 1 2 3; do
        sleep 1; dmsetup suspend v; dmsetup resume v
        sleep 1; dmsetup reload -r v --table "$table"; dmsetup resume v
    done"""
# The device goes away as soon as its last read has completed.
REMOVAL = f"""
    dmsetup remove top
    for round in 1 2 3 4; do
        exec 3</dev/mapper/v; dmsetup remove --deferred v
        dd of=/dev/null bs=1M count=1 iflag=direct status=none <&3 & exec 3<&-; wait $!
        {AWAIT_REMOVAL}
        dmsetup create -r v --table "$table"
    done
    dmsetup remove v; until rmmod dm-{TARGET} 2>/dev/null; do sleep 0.1; done"""
SMALL_CACHE = """
    limit=/sys/module/dm_bufio/parameters/max_cache_size_bytes; echo 4096 >$limit
    for round in 1 2 3 4 5; do echo 3 >/proc/sys/vm/drop_caches; sleep 0.5; done; echo 0 >$limit"""
FAULTS = """
    cd /sys/kernel/debug; echo 0 >fail_page_alloc/min-order
    for fault in failslab fail_page_alloc; do
        echo 0 >$fault/verbose; echo N >$fault/ignore-gfp-wait; echo -1 >$fault/times
    done; cd /tmp
"""
# This hits the allocations that cannot wait, which include those of an interrupt.
NO_ATOMIC_MEMORY = FAULTS + """
    fault=/sys/kernel/debug/failslab
    echo Y >$fault/ignore-gfp-wait; echo 50 >$fault/probability; sleep 5; echo 0 >$fault/probability
"""
STARVED_WORKERS = FAULTS + """
    faults="/sys/kernel/debug/failslab /sys/kernel/debug/fail_page_alloc"
    for fault in $faults; do echo Y >$fault/task-filter; echo 100 >$fault/probability; done
    for round in 1 2 3 4 5; do
        for task in $(grep -l '^kworker' /proc/*/comm 2>/dev/null); do
            echo 1 2>/dev/null >${task%comm}make-it-fail || :
        done
        echo 3 >/proc/sys/vm/drop_caches; sleep 1
    done
    for fault in $faults; do echo 0 >$fault/probability; done"""


@cache
def boot(kernel, base):
    guest = new_guest(kernel, Qemu(cpus=2, memory=1024))
    stack = Stack(guest, Path(mkdtemp(dir=base)))

    def script(body, context="hardirq"):
        return stack.script(TARGET, body, OPTIONS, spy("data", context))

    cases = {"start": "mount -t debugfs none /sys/kernel/debug"}
    if kernel == "race":
        cases["start"] += "; echo on >/sys/kernel/debug/kcsan"
    cases |= {f"suspend and reload, {context}": script(under_load(SUSPEND_AND_RELOAD), context)
              for context in ("hardirq", "softirq")}
    cases |= {"small cache": script(under_load(SMALL_CACHE)), "removal": script(REMOVAL)}
    if kernel == "debug":
        guest.add_program(build.program(Path(__file__).with_name("load-table.c")))
        cases |= {"no atomic memory": script(under_load(NO_ATOMIC_MEMORY)),
                  "failed loads": script(FAULTS + "load-table v $table"),
                  "starved workers": script(under_load(STARVED_WORKERS)),
                  "leaks": f"rmmod dm-{TARGET}\n{LEAKS}"}
    if kernel in ("debug", "race"):
        cases["lockdep"] = "grep debug_locks /proc/lockdep_stats"
    if kernel == "race":
        cases["kcsan"] = "grep setup_watchpoints /sys/kernel/debug/kcsan"
    return guest.run(cases, timeout=2400)


@pytest.fixture(scope="module", params=["6.12", *slow("6.1", "7.3", "debug", "race")])
def results(request, tmp_path_factory):
    return boot(request.param, tmp_path_factory.getbasetemp())


def checked(result):
    """KCSAN also finds races in the rest of the kernel, which are not ours to answer for."""
    log = re.sub(r"^BUG: KCSAN: (?!.*(verity_|blake3)).*", "", result.log, flags=re.M)
    assert result.status == 0 and not TROUBLE.search(log), result
    return result.output.split()


@pytest.mark.parametrize("case", ["suspend and reload, hardirq", "suspend and reload, softirq",
                                  "small cache"])
def test_reads_stay_right(results, case):
    assert checked(results[case]) == RIGHT


def test_removal(results):
    assert checked(results["removal"]) == []


@pytest.mark.slow
def test_failed_allocations(tmp_path_factory):
    results = boot("debug", tmp_path_factory.getbasetemp())
    assert checked(results["no atomic memory"]) == checked(results["starved workers"]) == RIGHT
    loads = results["failed loads"]
    # The allocator prints call traces of its own.
    assert loads.status == 0 and not re.search("WARNING|BUG|UBSAN", loads.log), loads
    assert "Cannot allocate FEC" in loads.log
    assert checked(results["leaks"]) == []
    assert checked(results["lockdep"]) == ["debug_locks:", "1"]


@pytest.mark.slow
def test_the_checkers_of_the_real_time_kernel_were_on(tmp_path_factory):
    results = boot("race", tmp_path_factory.getbasetemp())
    assert checked(results["lockdep"]) == ["debug_locks:", "1"]
    assert int(checked(results["kcsan"])[1]) > 1000
