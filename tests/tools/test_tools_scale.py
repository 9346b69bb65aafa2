# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Memory stays flat, time stays in proportion, and reads stay in order."""

import re
import resource
from pathlib import Path

import pytest

from tests.tools.programs import SUM, VERITY, GiB, MiB, b3sum, ok, sparse

VOLUME = ["big", "hash", "--root-hash-file=root"]
COMMANDS = [[SUM, "big"], [VERITY, "format", *VOLUME], [VERITY, "verify", *VOLUME]]


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (128 * MiB, 128 * MiB))


def measure(argv):
    """Return the output, the peak memory in bytes and the CPU seconds in userspace."""
    output = ok("time", "-o", "cost", "-f", "%M %U", *argv, preexec_fn=cap_memory)
    kib, cpu = Path("cost").read_text().split()
    return output, int(kib) * 1024, float(cpu)


@pytest.fixture(autouse=True)
def free_the_page_cache(tmp_path):
    yield
    (tmp_path / "big").unlink()


def test_memory_with_the_most_threads():
    sparse("big", 256 * MiB)
    large = ["--data-block-size=524288", "--hash-block-size=524288", "--format=0"]
    for argv in [*COMMANDS, [VERITY, "format", *VOLUME, *large, "--fec-device=fec"]]:
        assert measure([*argv, "--num-threads=1000"])[1] < 64 * MiB


@pytest.mark.slow
def test_ten_times_the_input():
    costs = []
    for size in (GiB, 10 * GiB):
        sparse("big", size)
        costs.append([measure(argv) for argv in COMMANDS])
        assert costs[-1][0][0] == ok(b3sum(), "--no-mmap", "big")
    for (_, small_peak, small_cpu), (_, large_peak, large_cpu) in zip(*costs, strict=True):
        assert max(small_peak, large_peak) < 64 * MiB
        assert large_cpu < 20 * small_cpu


@pytest.mark.parametrize("threads,window", [(1, 0), (2, 32 * MiB)])
@pytest.mark.parametrize("argv", COMMANDS[:2])
def test_reads_stay_close_to_sequential(argv, threads, window):
    sparse("big", 96 * MiB)
    ok("strace", "-f", "-o", "log", "-s0", "-e", "pread64", "-P", Path("big").resolve(), *argv,
       f"--num-threads={threads}")
    offsets = list(map(int, re.findall(r", (\d+)\) += 131072", Path("log").read_text())))
    assert sorted(offsets) == list(range(0, 96 * MiB, 131072))
    assert max(abs(offset - turn * 131072) for turn, offset in enumerate(offsets)) <= window
