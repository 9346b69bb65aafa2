# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A short, seeded run of the fuzzer."""

import random
import re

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
    assert len(reached) == 9 and all(reached.values()), reached


def test_memory_of_other_tests_does_not_count():
    ballast = b"x" * (256 << 20)
    done = FUZZER.attempt("fuzz", *OPTIONS, "-seed=1", "-runs=0")
    assert done.returncode == 0, done.stderr[-6000:]
    assert int(re.search(r"rss: (\d+)Mb", done.stderr)[1]) << 20 < len(ballast)
