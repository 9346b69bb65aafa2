# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What an unprivileged client can pin, and what it sees when it meets a limit."""

import re

import pytest

from rig.machines import Qemu
from tests.guest.client import BOUND, Client, KiB, MiB
from tests.guest.matrix import ALLOW_AF_ALG, crowd, new_guest

SLOTS_PER_TFM = 1024
SLOTS_IN_ALL = 16 * MiB // (2 * KiB)
MEASURE = "grep SUnreclaim /proc/meminfo"


def run(client, kernel, machine=None, prologue=""):
    guest = new_guest(kernel, machine)
    script = ALLOW_AF_ALG + prologue + client.install(guest, "script")
    return guest.run({"case": script}, timeout=1800)["case"].check()


def growth(output):
    """How far the kernel's heap grew, from the first measurement to each later one."""
    first, *rest = (int(size) * KiB for size in re.findall(r"SUnreclaim: *(\d+)", output))
    return [size - first for size in rest]


def test_more_processes_than_cpus_under_full_preemption():
    crowd().verify(run(crowd(), "kunit", Qemu(cpus=2)))


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["6.1", "6.12", "7.3"])
def test_a_full_tfm_evicts_its_oldest_streams(kernel):
    c = Client()
    tfm = c.open()
    streams = [c.accept(tfm) for _ in range(SLOTS_PER_TFM + 2)]
    for stream in streams:
        c.send(stream, BOUND + 1)
    sender, reader, *survivors = streams
    c.send(sender, 100, error="ESTALE")
    c.read(reader, error="ESTALE")
    # AF_ALG itself has now dropped both messages, and takes what comes next for a new one.
    c.digest(sender, 5)
    c.read(reader)
    for stream in survivors:
        c.read(stream)
    # The scalar code is the quicker under emulation.
    c.verify(run(c, kernel, prologue="modprobe blake3 backend=generic\n"))


@pytest.mark.slow
def test_all_tfms_together_pin_32_mib_at_most():
    """Unchecked, these streams would take 20 MiB in slots and 20 MiB in buffers."""
    c = Client()
    tfms = [c.open() for _ in range(80)]
    streams = [c.accept(tfm) for tfm in tfms for _ in range(128)]
    c.shell(MEASURE)
    for stream in streams:
        c.send(stream, BOUND + 1)
    c.shell(MEASURE)
    for stream in streams:
        c.read(stream)
    c.shell(MEASURE)
    output = run(c, "uml")
    evicted = c.verify(output, tolerate="ESTALE")
    assert SLOTS_IN_ALL <= len(streams) - evicted <= SLOTS_IN_ALL + len(tfms)
    pinned, left = growth(output)
    assert 31 * MiB < pinned < 33 * MiB
    assert left < MiB


@pytest.mark.slow
def test_memory_stays_flat_over_10000_abandoned_streams():
    """Each new socket takes the last one's memory, which restarts that descriptor."""
    c = Client()
    tfm = c.open()
    for number in range(10_100):
        if number == 100:
            c.shell(MEASURE)
        stream = c.accept(tfm)
        c.send(stream, BOUND + 1)
        c.close(stream)
    c.shell(MEASURE)
    c.digest(c.accept(tfm), MiB)
    output = run(c, "uml")
    c.verify(output)
    assert growth(output)[0] < 512 * KiB


@pytest.mark.slow
def test_more_than_4_gib():
    c = Client()
    c.digest(c.accept(c.open()), (1 << 32) + 1, 16 * MiB)
    c.verify(run(c, "uml"))


@pytest.mark.slow
@pytest.mark.parametrize("percent", [100, 50])
def test_allocation_failure_gives_an_error_or_the_right_digest(percent):
    c = Client()
    for name, key in (("blake3", None), ("hmac(blake3)", 32)):
        tfm = c.open(name, key)
        streams = [c.accept(tfm) for _ in range(20)]
        for stream in streams:
            c.send(stream, BOUND + 5000)
        for stream in streams:
            c.read(stream)
    # These fail only the allocations that may not sleep, in this shell and its children.
    output = run(c, "debug", prologue=f"""
        modprobe blake3
        mount -t debugfs none /sys/kernel/debug
        for fault in /sys/kernel/debug/failslab /sys/kernel/debug/fail_page_alloc; do
            echo Y >$fault/task-filter; echo 0 >$fault/verbose; echo -1 >$fault/times
            echo {percent} >$fault/probability
        done
        echo 1 >/proc/self/make-it-fail
    """)
    evicted = c.verify(output, tolerate="ESTALE")
    # With no memory at all, each tfm's own slot still serves its newest stream.
    assert evicted == 38 if percent == 100 else 0 < evicted < 38
