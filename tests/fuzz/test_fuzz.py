# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A short, seeded run of the fuzzer."""

import random

from tests.fuzz.run import FUZZER, OPTIONS


def test_short_run(tmp_path):
    """The corpus alone reaches every kind of event, wherever the mutations wander."""
    rng = random.Random(1)
    for number in range(400):
        (tmp_path / str(number)).write_bytes(rng.randbytes(300))
    done = FUZZER.attempt("fuzz", *OPTIONS, "-seed=1", "-runs=1200", "-verbosity=0", tmp_path)
    assert done.returncode == 0, done.stderr[-6000:]
    words = done.stdout.split()
    reached = dict(zip(words[::2], map(int, words[1::2]), strict=True))
    assert len(reached) == 7 and all(reached.values()), reached
