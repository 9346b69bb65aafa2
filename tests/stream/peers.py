# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What bao and bao-tree make of some inputs.

They take minutes to build, so the quick tests compare with the digests in peers.json, and a
slow test checks that file.  "python -m tests.stream.peers", in the tests' venv, makes it again.
"""

import json
import random
import tempfile
from pathlib import Path

from rig.bao import bao, bao_tree
from tests.stream.common import KiB, MiB, content, digest, ok

ANSWERS = Path(__file__).with_suffix(".json")
# Around a chunk, a job of 32 lanes, a piece of 256 chunks, and trees of pieces.
SIZES = [0, 1, 64, 1023, 1024, 1025, 2048, 2049, 3 * KiB, 7 * KiB + 5, 32 * KiB, 33 * KiB + 1,
         256 * KiB - 1, 256 * KiB, 256 * KiB + 1, 257 * KiB, 512 * KiB, 768 * KiB + 1025, MiB,
         MiB + 1, 2 * MiB - KiB, 5 * MiB + 300 * KiB + 7]
SLICED_SIZES = [0, 1, 1024, 1025, 4096, 7 * KiB + 5, 33 * KiB + 1, 3 * MiB + 9]
IROH_SIZES = [0, 16 * KiB, 16 * KiB + 1, 700 * KiB + 5]
GROUPS = [KiB << level for level in range(11)]


def ranges(size):
    dice = random.Random(size)
    fixed = [(0, 0), (0, size), (size, 0), (size + 5000, 10), (max(size - 1, 0), 1), (1024, 0),
             (1023, 2), (1024, 1024), (1, 2**62)]
    return fixed + [(dice.randint(0, size), dice.randint(0, size // 3)) for _ in range(3)]


def grouped_sizes(group):
    return [0, 1, group, group + 1, 4 * group, max(5 * group, 800 * KiB) + 1025]


def summary(*outputs):
    return digest("".join(map(digest, outputs)).encode())[:32]


def known(question):
    return json.loads(ANSWERS.read_text())[question]


def ask(folder):
    file, combined, outboard = folder / "file", folder / "combined", folder / "outboard"
    answers = {}
    for size in sorted({*SIZES, *SLICED_SIZES}):
        file.write_bytes(content(size))
        for path, where in ((combined, []), (outboard, ["--outboard"])):
            path.unlink(missing_ok=True)
            ok("encode", file, *where, path, program=bao())
        if size in SIZES:
            answers[f"encodings of {size}"] = summary(combined.read_bytes(), outboard.read_bytes())
        if size in SLICED_SIZES:
            answers[f"slices of {size}"] = summary(*(
                ok("slice", *asked, combined, program=bao()) for asked in ranges(size)))
    for level, group in enumerate(GROUPS):
        answers[f"groups of {group}"] = summary(*(
            ok(level, "header", program=bao_tree(), input=content(size))
            for size in grouped_sizes(group)))
    for size in IROH_SIZES:
        answers[f"iroh for {size}"] = summary(
            ok(4, "bare", program=bao_tree(), input=content(size)))
    return answers


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        ANSWERS.write_text(json.dumps(ask(Path(scratch)), indent=1) + "\n")
