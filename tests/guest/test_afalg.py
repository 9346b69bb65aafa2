# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Every route through AF_ALG gives the oracle's digest, or an error."""

import random

import pytest

from tests.guest.client import BOUND, Client, KiB, MiB
from tests.guest.matrix import ALLOW_AF_ALG, KERNELS, new_guest

# Around a block, a chunk, a page, the lanes, the staging buffer, and the descriptor's bound.
EDGES = sorted({0, *(edge + step for step in (-1, 0, 1) for edge in (
    1, 64, KiB, 2 * KiB, 4 * KiB, 8 * KiB, 8 * KiB + 64, 16 * KiB, 32 * KiB, 64 * KiB, 128 * KiB,
    BOUND, 256 * KiB))})
MODES = (("blake3", None), ("blake3", 32), ("blake3-keyed", 32), ("blake3-derive-key", 41),
         ("hmac(blake3)", 20))
SCRIPTS = {}


def script(write):
    SCRIPTS[write.__name__] = write
    return write


@script
def one_send(c):
    stream = c.accept(c.open())
    c.read(stream)
    for length in (*EDGES, MiB + 1, 24 * MiB + 5):
        c.digest(stream, length)


@script
def in_pieces(c):
    stream = c.accept(c.open())
    for length, piece in ((2100, 1), (20_000, 63), (300_000, 1000), (300_000, KiB),
                          (MiB, 4 * KiB), (MiB, 33 * KiB + 1), (20 * MiB + 7, 100_000)):
        c.digest(stream, length, piece)


@script
def in_random_pieces(c):
    rng = random.Random(1)
    stream = c.accept(c.open())
    for _ in range(30):
        for _ in range(rng.randrange(1, 20)):
            c.send(stream, rng.randrange(1 << rng.randrange(1, 18)))
        c.read(stream)


@script
def by_splice(c):
    stream = c.accept(c.open())
    for length in (*EDGES[1:], 20 * MiB + 3):
        c.digest(stream, length, 60 * KiB, "splice")
    c.send(stream, 77)
    c.send(stream, MiB, 5000, "splice")
    c.digest(stream, 3)


@script
def by_sendfile(c):
    stream = c.accept(c.open())
    for length in (1, 4 * KiB, 64 * KiB + 1, BOUND + 1, 5 * MiB + 9):
        c.digest(stream, length, route="sendfile")


def keyed(c, name, key_lengths):
    for key in key_lengths:
        stream = c.accept(c.open(name, key))
        for length in (0, 1, KiB + 1, 4 * KiB, BOUND - 64, BOUND - 63, BOUND + 1, MiB + 1):
            c.digest(stream, length)
    c.digest(stream, 10 * MiB + 1, 50_000)


@script
def plain_name_with_a_key(c):
    keyed(c, "blake3", [32])


@script
def keyed_name(c):
    keyed(c, "blake3-keyed", [32])


@script
def derive_key(c):
    keyed(c, "blake3-derive-key", [0, 41, 1025])


@script
def under_hmac(c):
    keyed(c, "hmac(blake3)", [20, 64, 2000])


@script
def interleaved_on_one_tfm(c):
    rng = random.Random(2)
    for name, key, count in (("blake3", None, 48), ("hmac(blake3)", 32, 12)):
        tfm = c.open(name, key)
        streams = [c.accept(tfm) for _ in range(count)]
        for _ in range(8):
            rng.shuffle(streams)
            for stream in streams:
                c.send(stream, rng.randrange(33 * KiB, 64 * KiB))
        for stream in streams:
            c.read(stream)


@script
def after_streams_were_abandoned(c):
    tfm = c.open()
    survivor = c.accept(tfm)
    c.send(survivor, BOUND + 5)
    for _ in range(40):
        stream = c.accept(tfm)
        c.send(stream, BOUND + 1)
        c.close(stream)
    c.digest(c.accept(tfm), MiB)
    c.digest(survivor, 100)


@script
def clone_up_to_the_bound(c):
    for name, key in MODES:
        # hmac has put a block before the message.
        bound = BOUND - 64 * name.startswith("hmac")
        stream = c.accept(c.open(name, key))
        for length in (1, KiB, 5 * KiB + 3, 100 * KiB, bound - 1, bound):
            c.send(stream, length)
            twin = c.clone(stream)
            c.send(twin, 70 * KiB)
            c.send(stream, 9)
            c.read(twin)
            c.read(stream)


@script
def clone_beyond_the_bound_is_refused(c):
    for name, key in MODES:
        stream = c.accept(c.open(name, key))
        for length in (BOUND + 1, MiB):
            c.send(stream, length)
            c.clone(stream, error="EOVERFLOW")
            c.digest(stream, 1000)


@script
def key_of_the_wrong_length(c):
    for name in ("blake3", "blake3-keyed"):
        tfm = c.open(name)
        for length in (0, 1, 16, 31, 33, 64):
            c.setkey(tfm, length, error="EINVAL")
        c.setkey(tfm, 32)
        c.digest(c.accept(tfm), 5000)


@script
def missing_key(c):
    for name in ("blake3-keyed", "blake3-derive-key"):
        stream = c.accept(c.open(name))
        c.send(stream, 10, error="ENOKEY")
        c.read(stream, error="ENOKEY")


@script
def nothing_hashes_after_a_refused_key(c):
    for name in ("blake3", "blake3-keyed"):
        for first_key in (None, 32):
            tfm = c.open(name, first_key)
            c.setkey(tfm, 31, error="EINVAL")
            stream = c.accept(tfm)
            c.read(stream, error="ENOKEY")
            for more in (True, False):
                c.send(stream, 10, more=more, error="ENOKEY")
                c.send(stream, 10, route="splice", more=more, error="ENOKEY")
            c.close(stream)
            c.setkey(tfm, 32)
            c.digest(c.accept(tfm), 5000)


@script
def key_changes_only_between_streams(c):
    tfm = c.open("blake3-keyed", 32)
    stream = c.accept(tfm)
    c.send(stream, BOUND + 1)
    c.setkey(tfm, 32, error="EBUSY")
    c.read(stream)
    c.send(stream, BOUND + 1)
    c.close(stream)
    c.setkey(tfm, 32)
    c.digest(c.accept(tfm), MiB)


@pytest.fixture(scope="module")
def clients():
    clients = {name: Client() for name in SCRIPTS}
    for name, client in clients.items():
        SCRIPTS[name](client)
    return clients


@pytest.fixture(scope="module", params=KERNELS)
def results(request, clients):
    guest = new_guest(request.param)
    return guest.run({"allow": ALLOW_AF_ALG,
                      **{name: client.install(guest, name) for name, client in clients.items()}})


@pytest.mark.parametrize("name", SCRIPTS)
def test_afalg(results, clients, name):
    clients[name].verify(results[name].check())
