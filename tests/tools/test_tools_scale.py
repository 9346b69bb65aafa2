# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Memory stays flat, time stays in proportion, and reads stay in order."""

import os
import re
import resource
from pathlib import Path

import pytest
from blake3 import blake3

from tests.tools.programs import SUM, VERITY, GiB, MiB, b3sum, noise, ok, sparse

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
def test_10_gib_take_little_memory_and_about_the_work_of_b3sum():
    """A smaller file is no yardstick, because it takes only a few ticks of the kernel's clock."""
    sparse("big", 10 * GiB)
    listing, _, yardstick = measure([b3sum(), "--no-mmap", "big"])
    outputs, peaks, seconds = zip(*map(measure, COMMANDS), strict=True)
    assert outputs[0] == listing
    assert max(peaks) < 64 * MiB
    assert max(seconds) < 5 * yardstick


@pytest.mark.parametrize("threads,window", [(1, 0), (2, 32 * MiB)])
@pytest.mark.parametrize("argv", COMMANDS[:2])
def test_reads_stay_close_to_sequential(argv, threads, window):
    sparse("big", 96 * MiB)
    ok("strace", "-f", "-o", "log", "-s0", "-e", "pread64", "-P", Path("big").resolve(), *argv,
       f"--num-threads={threads}")
    offsets = list(map(int, re.findall(r", (\d+)\) += 131072", Path("log").read_text())))
    assert sorted(offsets) == list(range(0, 96 * MiB, 131072))
    assert max(abs(offset - turn * 131072) for turn, offset in enumerate(offsets)) <= window


@pytest.mark.parametrize("fault", [[], ["-e", "inject=pread64:error=EIO:when=9"]])
def test_an_uncached_file_is_read_strictly_in_order(fault):
    data = noise(12 * MiB + 1)
    Path("big").write_bytes(data)
    digest = ok("strace", "-f", "-o", "log", "-s0", "-P", Path("big").resolve(), "-e",
                "pread64,preadv2", "-e", "inject=preadv2:error=EAGAIN", *fault, SUM, "--raw",
                "--num-threads=4", "big")
    assert digest == blake3(data).digest()
    offsets = list(map(int, re.findall(r"131072, (\d+)\)", Path("log").read_text())))
    assert offsets == list(range(0, len(offsets) * 131072 if fault else 12 * MiB, 131072))


def test_only_an_audit_needs_memory_for_each_file():
    peaks = []
    Path("big").touch()
    for folders in (range(4), range(4, 40)):
        for folder in folders:
            os.makedirs(f"t/{folder}")
            for number in range(1000):
                os.link("big", f"t/{folder}/{number}")
        listing, listing_peak, _ = measure([SUM, "-r", "--num-threads=2", "t"])
        Path("list").write_bytes(listing)
        report, audit_peak, _ = measure([SUM, "--audit", "list", "--num-threads=2", "t"])
        assert report.startswith(b"%d unchanged" % (folders.stop * 1000))
        peaks.append((listing_peak, audit_peak))
    assert peaks[1][0] - peaks[0][0] < 2 * MiB
    assert peaks[1][1] - peaks[0][1] < 36_000 * 300
