# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The debug kernel, with KASAN, UBSAN, lockdep and kmemleak, has nothing to say."""

import os
import re

import pytest

from rig.machines import Qemu
from tests.guest.client import BOUND, Client
from tests.guest.matrix import ALLOW_AF_ALG, BACKENDS, LEAKS, crowd, new_guest, with_backend
from tests.guest.verity import Disks, Volume

pytestmark = pytest.mark.slow

SECONDS = int(os.environ.get("SOAK_SECONDS", "180"))
VOLUMES = [Volume(), Volume(0, 65, 1024, 512), Volume(options="try_verify_in_tasklet"),
           Volume(target="verity-blake3")]


def load(disks, clients):
    return f"""
        end=$(($(date +%s) + {SECONDS}))
        repeat() {{ while [ "$(date +%s)" -lt $end ]; do eval "$2"; echo "round $1"; done; }}
        repeat afalg '{clients}' & jobs=$!
        for n in $(seq 0 {len(VOLUMES) - 1}); do
            repeat v$n "cmp /dev/mapper/v$n {disks.intact}; sleep 1" & jobs="$jobs $!"
        done
        for job in $jobs; do wait $job; done
    """


def brief():
    """One digest, and a long stream that is left for the module to free."""
    client = Client()
    stream = client.accept(client.open())
    client.digest(stream, 5000)
    client.send(stream, BOUND + 1)
    return client


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    guest = new_guest("debug", Qemu(cpus=2, memory=1024))
    disks = Disks(guest, tmp_path_factory.mktemp("soak"), VOLUMES)
    use = brief().install(guest, "brief")
    backends = BACKENDS["x86_64"]
    return guest.run({
        "start": ALLOW_AF_ALG + "mount -t debugfs none /sys/kernel/debug; modprobe blake3",
        "reloads": "\n".join(with_backend(backends[n % len(backends)], use) for n in range(100)),
        "leaks after reloads": LEAKS,
        "volumes": "\n".join(disks.create(f"v{n}", volume) for n, volume in enumerate(VOLUMES)),
        "load": load(disks, crowd().install(guest, "crowd")),
        "stop": "dmsetup remove_all; rmmod dm-verity-blake3 blake3",
        "leaks after load": LEAKS,
        "lockdep": "grep debug_locks /proc/lockdep_stats",
    }, timeout=SECONDS + 3000)


def test_100_loads_and_unloads(results):
    results["start"].check()
    brief().verify(results["reloads"].check(), runs=100)
    log = results["reloads"].log.splitlines()
    assert [line.rpartition(" ")[0] for line in log] == ["blake3: using backend"] * 100


def test_mixed_load(results):
    results["volumes"].check()
    output = results["load"].check()
    rounds = re.findall(r"^round (\w+)$", output, re.M)
    assert len(set(rounds)) == 1 + len(VOLUMES)
    crowd().verify(output, runs=rounds.count("afalg"))
    assert results["load"].log == ""
    results["stop"].check()


@pytest.mark.parametrize("case", ["leaks after reloads", "leaks after load"])
def test_nothing_leaks(results, case):
    assert results[case].check() == ""


def test_lockdep_stayed_on(results):
    assert results["lockdep"].check().split() == ["debug_locks:", "1"]
