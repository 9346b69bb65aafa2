# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A short, seeded run of the fuzzer."""

from tests.fuzz.run import FUZZER, OPTIONS


def test_short_run():
    done = FUZZER.attempt("fuzz", *OPTIONS, "-seed=1", "-runs=2500", "-verbosity=0")
    assert done.returncode == 0, done.stderr[-6000:]
    words = done.stdout.split()
    reached = dict(zip(words[::2], map(int, words[1::2]), strict=True))
    assert len(reached) == 7 and all(reached.values()), reached
