# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""verity-blake3 with bad tables, under load, without memory, and when it must stop the machine."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import pytest

from rig import build
from rig.machines import Qemu
from tests.dm.probing import LINE, probe
from tests.dm.stack import AWAIT_REMOVAL
from tests.guest.matrix import LEAKS, new_guest, slow
from tests.guest.verity import BAD_PAGE, DATA, PAGE, Disks, Volume

PLAIN = Volume(target="verity-blake3")
DEEP = replace(PLAIN, data_block=512, hash_block=512)
SALT_LAST = replace(PLAIN, version=0, options="check_at_most_once ignore_zero_blocks")
STOCK = Volume()
PAGES = len(DATA) // PAGE
# The place of a word in the table, what to put there, and a part of the message.
BAD_WORDS = [
    (1, 2 * len(DATA) // 512, "Data device is too small"),
    (3, 2, "Invalid version"), (3, "1x", "Invalid version"),
    (4, "/dev/absent", "Data device lookup"), (5, "/dev/absent", "Hash device lookup"),
    *((6, size, "data device block size") for size in (0, 256, 1000, 1 << 20, -512)),
    *((7, size, "hash device block size") for size in (0, 32, 1000, 1 << 31)),
    (7, 1 << 30, "Hash device is too small"),
    (8, 0, "Data device is too small"), (8, (1 << 64) - 1, "Invalid data blocks"),
    (8, 1 << 60, "Hash device is too small"),
    (9, 1 << 40, "Hash device is too small"), (9, (1 << 64) - 1, "Invalid hash start"),
    (10, "sha256", "not blake3"),
    (11, "00", "Invalid root digest"), (11, 64 * "g", "Invalid root digest"),
    (12, "a", "Invalid salt"), (12, "abc", "Invalid salt"), (12, "zz", "Invalid salt"),
    (12, "", "Not enough arguments"),
    (13, "1", "number of feature args"), (13, "0 ignore_corruption", "number of feature args"),
    (13, "ignore_corruption", "number of feature args"),
    (13, "2 ignore_corruption panic_on_corruption", "Conflicting"),
    (13, "2 restart_on_error panic_on_error", "Conflicting"),
    (13, "1 root_hash_sig_key_desc", "exactly one key"),
    (13, "4 root_hash_sig_key_desc a root_hash_sig_key_desc b", "exactly one key"),
    (13, "2 root_hash_sig_key_desc absent", "Cannot read the key"),
    (13, "1 try_harder", "no option try_harder"),
    (13, "1 use_fec_from_device", "exactly one device"),
    (13, "4 use_fec_from_device /dev/vda use_fec_from_device /dev/vda", "exactly one device"),
    (13, "2 use_fec_from_device /dev/absent", "FEC device lookup"),
    *((13, words, f"Invalid fec_{name}") for name in ("roots", "blocks", "start")
      for words in (f"1 fec_{name}", f"2 fec_{name} -1", f"2 fec_{name} {1 << 63}")),
    *((13, f"8 use_fec_from_device /dev/vda fec_roots {roots} fec_blocks {blocks} "
           f"fec_start {start}", message) for roots, blocks, start, message in [
        (1, PAGES + 3, 0, "Invalid fec_roots"), (25, PAGES + 3, 0, "Invalid fec_roots"),
        (2, PAGES + 2, 0, "Invalid fec_blocks"), (2, 1 << 60, 0, "too small for fec_blocks"),
        (2, PAGES + 3, PAGES - 1, "FEC device is too small"),
        (2, PAGES + 3, 1 << 60, "FEC device is too small")]),
]
ALL_OPTIONS = ("restart_on_corruption panic_on_error ignore_zero_blocks check_at_most_once "
               "try_verify_in_tasklet")
FAIL_ALLOCATIONS = """
    cd /sys/kernel/debug; echo 0 >fail_page_alloc/min-order
    for fault in failslab fail_page_alloc; do
        echo 0 >$fault/verbose; echo N >$fault/ignore-gfp-wait
    done
"""


def with_word(table, place, word):
    words = [*table.split(), ""]
    words[place] = str(word)
    return " ".join(words)


def reads(disks, how, commands, name="v"):
    return probe(f"/dev/mapper/{name} {disks.intact} {disks.changed} {how}", [*commands, LINE])


def flip_leaf(disks):
    _, start, size = disks.places[PLAIN]
    return probe(f"{disks.trees} /dev/null {disks.trees} direct",
                 [("flip", (start + size) // PAGE - 1, 1)])


def readers(disks):
    """Start two readers of /dev/mapper/v, which go on until the file "stop" appears."""
    return "rm -f stop; jobs=\n" + "".join(f"""
        until [ -e stop ]; do
            {reads(disks, how, [("read", at, 34) for at in range(0, PAGES, 34)])}
        done >{how} & jobs="$jobs $!"
        """ for how in ("direct", "cached"))


STOP_READERS = "touch stop; for job in $jobs; do wait $job; done; sort -u direct cached"


def common_cases(disks):
    table, last = disks.table(PLAIN), [("read", PAGES - 1, 1)]
    return {
        # These come first, because the kernel soon limits the rate of its messages.
        **{f"reports of {volume.target}": f"""
            {disks.create("v", volume, changed_data=True, changed_tree=True)}
            uevent sh -c 'echo $ACTION $DM_VERITY_ERR_BLOCK_NR' >events & sleep 1
            {reads(disks, "direct", [("read", BAD_PAGE, 1), *last])}
            until [ $(grep -c , events) = 2 ]; do sleep 0.1; done; kill $!; grep , events
            dmesg | grep -o 'device-mapper: verity: .* is corrupted'"""
           for volume in (STOCK, PLAIN)},
        **{word: f"! dmsetup create -r v --table '{with_word(table, *word[:2])}'"
           for word in BAD_WORDS},
        "writable": f"! dmsetup create v --table '{table}'",
        "options": f"""
            dmsetup create -r v --table '{table} 5 {" ".join(ALL_OPTIONS.upper().split()[::-1])}'
            dmsetup table v | cut -d' ' -f14-""",
        "other targets": f"""
            {disks.create("v", PLAIN)}
            ! dmsetup reload -r v --table '0 8 linear {disks.changed} 0'""",
        "evicted": f"""
            {disks.create("v", PLAIN)}
            {reads(disks, "direct", last)}{flip_leaf(disks)}{reads(disks, "direct", last)}
            dmsetup suspend v; dmsetup resume v
            {reads(disks, "direct", last)}{flip_leaf(disks)}""",
        "changing pages": f"""
            {disks.create("v", PLAIN)}
            {reads(disks, "direct", [("race", 0, PAGES)] * 5)}
            dmsetup status v | cut -d' ' -f4""",
        "suspend and reload": f"""
            {disks.create("v", PLAIN)}
            {readers(disks)}
            for round in 1 2 3 4; do
                dmsetup suspend v; dmsetup resume v; sleep 0.1
                dmsetup reload -r v --table '{disks.table(SALT_LAST)}'; dmsetup resume v
                dmsetup reload -r v --table '{table}'; dmsetup suspend --noflush v; dmsetup resume v
            done
            {STOP_READERS}""",
        "removal": f"""
            for round in 1 2 3; do
                {disks.create("v", DEEP)}
                exec 3</dev/mapper/v; cmp /dev/fd/3 {disks.intact} & exec 3<&-
                dmsetup remove --deferred v; wait $!
                {AWAIT_REMOVAL}
            done
            rmmod dm-verity-blake3""",
        # The tree has 74 blocks, and the cache room for few.
        "small cache": f"""
            {disks.create("v", DEEP)}
            limit=/sys/module/dm_bufio/parameters/max_cache_size_bytes; echo 2048 >$limit
            {readers(disks)}
            for round in 1 2 3 4 5; do echo 3 >/proc/sys/vm/drop_caches; sleep 0.2; done
            {STOP_READERS}; echo 0 >$limit""",
    }


def debug_cases(disks):
    return {
        "failed allocations": FAIL_ALLOCATIONS + f"""
            dmsetup create v --notable
            load-table v {disks.table(SALT_LAST)}
            dmsetup resume v; dmsetup mknodes; cmp /dev/mapper/v {disks.intact}""",
        "no memory": FAIL_ALLOCATIONS + f"""
            {disks.create("v", DEEP)}
            {disks.create("bad", PLAIN, changed_data=True)}
            for fault in failslab fail_page_alloc; do
                echo Y >$fault/task-filter; echo -1 >$fault/times; echo 100 >$fault/probability
            done
            starve() {{ for task in $(grep -l '^kworker' /proc/*/comm); do
                echo $1 >${{task%comm}}make-it-fail || :; done; }}
            starve 1
            {reads(disks, "direct", [("read", 0, PAGES), ("ring", 1, 2), ("wrap", 0, 20)])}
            {reads(disks, "direct", [("read", 0, PAGES)], "bad")}
            for fault in failslab fail_page_alloc; do echo 0 >$fault/probability; done""",
        "leaks": f"rmmod dm-verity-blake3\n{LEAKS}",
        "lockdep": "grep debug_locks /proc/lockdep_stats",
    }


def start(kernel, folder, volumes, cpus=1):
    guest = new_guest(kernel, Qemu(cpus=cpus, memory=1024))
    guest.add_program(build.probe(guest.kernel.arch))
    return guest, Disks(guest, folder, volumes)


@cache
def boot(kernel, base):
    guest, disks = start(kernel, Path(mkdtemp(dir=base)),
                         [PLAIN, DEEP, SALT_LAST, STOCK], cpus=2)
    cases = common_cases(disks)
    if kernel == "debug":
        guest.add_program(build.program(Path(__file__).with_name("load-table.c")))
        cases = {"start": "mount -t debugfs none /sys/kernel/debug", **cases, **debug_cases(disks)}
    return guest.run({name: f"trap 'dmsetup remove_all' EXIT\n{script}"
                      for name, script in cases.items()}, timeout=2400)


@pytest.fixture(scope="module", params=["6.12", *slow("6.1", "7.3", "debug")])
def results(request, tmp_path_factory):
    return boot(request.param, tmp_path_factory.getbasetemp())


@pytest.mark.parametrize("word", BAD_WORDS, ids=lambda word: f"{word[0]}={word[1]}")
def test_a_bad_table_gets_a_message(results, word):
    results[word].check()
    assert word[2] in results[word].log


@pytest.mark.parametrize("case,message", [("writable", "must be readonly"),
                                          ("other targets", "can't replace immutable")])
def test_the_device_stays_read_only_and_verified(results, case, message):
    results[case].check()
    assert message in results[case].log


def test_options_are_listed_in_the_kernels_order(results):
    assert results["options"].check() == f"5 {ALL_OPTIONS}\n"


def test_corruption_is_reported_as_the_kernels_target_reports_it(results):
    def report(target):
        # The two volumes have their trees in different places.
        return re.sub(r"(1,|metadata block )\d+", r"\1N", results[f"reports of {target}"].check())

    assert report("verity-blake3") == report("verity")
    assert f"change 0,{BAD_PAGE}\nchange 1,N\n" in report("verity-blake3")
    assert f": data block {BAD_PAGE} is corrupted" in report("verity-blake3")


@pytest.mark.parametrize("case,expected", [
    ("evicted", [".", ".", "E"]), ("changing pages", [".....", "V"]),
    ("suspend and reload", ["...."]), ("removal", []), ("small cache", ["...."])])
def test_reads_stay_right(results, case, expected):
    assert results[case].check().split() == expected


@pytest.mark.slow
def test_failed_allocations_leak_nothing_and_stop_no_read(tmp_path_factory):
    results = boot("debug", tmp_path_factory.getbasetemp())
    loads = results["failed allocations"]
    # The allocator prints call traces of its own.
    assert loads.status == 0 and not re.search("WARNING|BUG|UBSAN", loads.log), loads
    # The kernel's own allocations vary in number, so a step that makes only one can be missed.
    assert set(re.findall(r"blake3: Cannot (?:allocate|initialize) ([\w-]+)", loads.log)) >= {
        "dm-bufio", "workqueue"}
    assert results["no memory"].check().split() == ["..", "E"]
    assert results["leaks"].check() == ""
    assert results["lockdep"].check().split() == ["debug_locks:", "1"]


@pytest.mark.slow
@pytest.mark.parametrize("action,message", [
    ("restart", "Restarting system with command '{}'"),
    ("panic", "Kernel panic - not syncing: {}")])
@pytest.mark.parametrize("cause,other,reason", [
    ("corruption", "error", "dm-verity device corrupted"),
    ("error", "corruption", "dm-verity device has I/O error")])
def test_a_mode_stops_the_machine_for_its_own_cause_only(action, message, cause, other, reason,
                                                         tmp_path):
    volume = replace(PLAIN, options=f"{action}_on_{cause}")
    guest, disks = start("6.12", tmp_path, [volume])
    block = {"corruption": BAD_PAGE, "error": PAGES - 1}
    hole = block["error"] * 8
    table = with_word(disks.table(volume), 4, "/dev/mapper/holed")
    results = guest.run({"other cause": f"""
        dmsetup create --concise 'holed,,,ro,0 {hole} linear {disks.changed} 0,{hole} 8 error'
        dmsetup create -r v --table '{table}'
        {reads(disks, "direct", [("read", block[other], 1)])}""",
        "own cause": reads(disks, "direct", [("read", block[cause], 1)])})
    assert results["other cause"].check() == "E\n"
    assert results["own cause"].status is None
    assert message.format(reason) in results["own cause"].log
