# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What long streams cost, who pays for them, and what a client sees without memory."""

import re

import pytest

from rig.machines import Qemu
from tests.guest.client import ANY_ERROR, BOUND, SLOTS, Client, KiB, MiB
from tests.guest.matrix import ALLOW_AF_ALG, crowd, new_guest, slow

STOCK = ["6.12", *slow("6.1", "7.3")]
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


def streams_at_the_bound(client, tfm, count):
    """Clones, each of which one more byte makes long, so that little has to be hashed."""
    first = client.accept(tfm)
    # hmac has put a block before the message.
    client.send(first, BOUND - 64 * tfm.name.startswith("hmac"))
    return [client.clone(first) for _ in range(count)]


def lengthen(client, streams):
    for stream in streams:
        client.send(stream, 1)
    return streams


def long_streams(client, tfm, count):
    return lengthen(client, streams_at_the_bound(client, tfm, count))


def try_every_ending(c, tfm, lost):
    """No way to end one of these six lost streams gives a digest."""
    # AF_ALG reports these two errors for certain, so the bound socket lives on.
    c.send(lost[4], 0, more=False, error=ANY_ERROR)
    c.read(lost[5], error=ANY_ERROR)
    for stream in (c.accept(tfm), *lost[4:]):
        c.digest(stream, 1000)

    for stream, route in zip(lost, ("send", "sendfile", "send", "sendfile"), strict=False):
        if stream in lost[2:]:
            # AF_ALG then takes two pages at a time, and sendfile() sends the rest by itself.
            c.add("sndbuf", stream.number, 1)
        c.send(stream, 100 * KiB + 5, route=route, more=False, error=ANY_ERROR)
        c.read_after_failure(stream)
        # Linux 6.1 ends a send() with final(), whose error is reported, and then starts afresh.
        if stream is not lost[0]:
            c.read_after_failure(stream)

    # It may have hidden those, so only a new bound socket gives digests.
    stream = c.accept(tfm)
    c.send(stream, 1000)
    c.read(stream, error="ESTALE")
    c.digest(c.accept(c.open()), 1000)


def crowded_out(c):
    c.persist()
    for name, key in (("blake3", None), ("hmac(blake3)", 32)):
        tfm = c.open(name, key)
        busy, *lost = long_streams(c, tfm, 7)
        c.send(busy, 1)
        others = long_streams(c, tfm, SLOTS - 1)
        for stream in (busy, *others[::50]):
            c.read(stream)
        try_every_ending(c, tfm, lost)
        c.close(*others)


def abandoned(c):
    tfm = c.open()
    streams = streams_at_the_bound(c, tfm, 3 * SLOTS)
    c.shell(MEASURE)
    lengthen(c, streams)
    c.shell(MEASURE)
    # Errors that are sure to be seen do not add up to harm the bound socket.
    for stream in streams[:300]:
        c.read(stream, error="ESTALE")
    c.digest(c.accept(tfm), MiB)
    c.digest(c.accept(tfm), 0)
    c.read(streams[-1])


@pytest.fixture(scope="module", params=[*STOCK, *slow("debug")])
def overloads(request):
    """For each script that asks too much of a bound socket, its client and its output."""
    guest = new_guest(request.param, Qemu(memory=1024))
    clients = {write: Client() for write in (abandoned, crowded_out)}
    for write, client in clients.items():
        write(client)
    results = guest.run({write.__name__: ALLOW_AF_ALG + client.install(guest, write.__name__)
                         for write, client in clients.items()}, timeout=1800)
    return request.param, {write: (client, results[write.__name__])
                           for write, client in clients.items()}


def test_no_part_of_a_lost_stream_gets_a_digest(overloads):
    client, result = overloads[1][crowded_out]
    client.verify(result.check())


def test_abandoned_streams_pin_no_more_than_the_limit(overloads):
    kernel, (client, result) = overloads[0], overloads[1][abandoned]
    # KASAN pads and withholds objects.
    assert kernel == "debug" or growth(result.check())[0] < 10 * MiB
    client.verify(result.check())


@pytest.mark.parametrize("kernel", STOCK)
def test_one_user_cannot_fail_the_streams_of_another(kernel):
    hoarder, victim = Client(), Client()
    for _ in range(9):
        stream = long_streams(hoarder, hoarder.open(), 1000)[-1]
    hoarder.shell("echo >/tmp/hoarded; cat /tmp/finished")
    hoarder.read(stream)

    tfm = victim.open()
    streams = [victim.accept(tfm) for _ in range(3)]
    for _ in range(3):
        for stream in streams:
            victim.send(stream, 300 * KiB)
    for stream in streams:
        victim.digest(stream, 100 * KiB)

    guest = new_guest(kernel)
    results = guest.run({"hoard": ALLOW_AF_ALG + f"""
                             mkfifo -m 666 hoarded finished
                             {hoarder.install(guest, 'hoarder')} 1000 >hoarder.out &
                             cat hoarded""",
                         "victim": victim.install(guest, "victim") + " 0",
                         "finish": "echo >finished; while pidof afalg >/dev/null; do sleep 0.1;"
                                   "done; cat hoarder.out"})
    victim.verify(results["victim"].check())
    hoarder.verify(results["finish"].check())


@pytest.mark.parametrize("kernel", STOCK)
def test_slots_are_charged_to_the_cgroup_and_its_limit_fails_no_stream(kernel):
    """The 4 MiB of slots take the group past a limit that leaves it 1 MiB."""
    c = Client()
    tfm = c.open()
    c.digest(c.accept(tfm), BOUND)
    streams = streams_at_the_bound(c, tfm, 2048)
    c.shell(f"echo $(($(cat /mnt/job/memory.current) + {MiB})) >/mnt/job/memory.max")
    for stream in lengthen(c, streams):
        c.read(stream)
    c.shell("cd /mnt/job; echo over $(($(cat memory.peak) - $(cat memory.max)))")
    output = run(c, kernel, prologue="""
        modprobe blake3
        mount -t cgroup2 none /mnt
        echo +memory >/mnt/cgroup.subtree_control
        mkdir /mnt/job
        chmod 666 /mnt/job/memory.max
        echo $$ >/mnt/job/cgroup.procs
    """)
    c.verify(output)
    assert int(re.search(r"^over (.*)", output, re.M)[1]) > 2 * MiB


@pytest.mark.slow
def test_memory_stays_flat_over_10000_abandoned_streams():
    """Each new socket takes the last one's memory, and so its stream frees the last slot."""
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


def run_short_of_memory(client, percent):
    """Only the allocations that may not sleep fail, in the script's shell and its children."""
    return run(client, "debug", prologue=f"""
        modprobe blake3
        mount -t debugfs none /sys/kernel/debug
        for fault in /sys/kernel/debug/failslab /sys/kernel/debug/fail_page_alloc; do
            echo Y >$fault/task-filter; echo 0 >$fault/verbose; echo -1 >$fault/times
            echo {percent} >$fault/probability
        done
        echo 1 >/proc/self/make-it-fail
    """)


@pytest.mark.slow
def test_no_part_of_a_starved_stream_gets_a_digest():
    c = Client()
    c.persist()
    for name, key in (("blake3", None), ("hmac(blake3)", 32)):
        tfm = c.open(name, key)
        has_the_spare, *lost = long_streams(c, tfm, 7)
        c.read(has_the_spare)
        try_every_ending(c, tfm, lost)
        c.send(c.accept(tfm), MiB, more=False, error=ANY_ERROR)
    c.verify(run_short_of_memory(c, 100))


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
    output = run_short_of_memory(c, percent)
    # No send fails or comes up short.  With no memory at all, each tfm's spare slot serves one.
    lost = c.verify(output, tolerate="ENOMEM")
    assert lost == 38 if percent == 100 else 0 < lost < 38
