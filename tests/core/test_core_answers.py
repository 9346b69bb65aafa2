# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Every backend, and the reference too, against answers from outside the project."""

import json
import random
import re
import shutil
import sys

import pytest
from blake3 import blake3

from rig import ROOT
from rig.shell import run
from tests.core.builds import ARM, ARM64, ASAN, CPUS, NATIVE, POWERPC

PLAIN, KEYED, DERIVE_KEY = range(3)
VECTORS = ROOT.parent / "shared/vectors/blake3_test_vectors.json"
PATTERN = bytes(i % 251 for i in range(102400))
# Those of the official vectors, which are not always at hand.
LENGTHS = [*range(9), 63, 64, 65, 127, 128, 129, 1023, 16384, 31744, 102400,
           *(1024 * chunks + extra for chunks in range(1, 9) for extra in (0, 1))]

BUILDS = [NATIVE, ASAN, ARM64, POWERPC, ARM, *CPUS]
every_build = pytest.mark.parametrize("build", BUILDS, ids=str)


def oracle(mode, key, message, offset, size):
    options = [{}, {"key": key}, {"derive_key_context": key.decode("latin-1")}][mode]
    return blake3(message, **options).hexdigest(size, seek=offset)


def compare(build, folder, data, cases):
    """A case is a request of answer.c, as a list of numbers, and the right output."""
    (folder / "data").write_bytes(data)
    requests = "".join(f"{' '.join(map(str, request))} ;\n" for request, _ in cases)
    replies = build.run("answer", folder / "data", stdin=requests).splitlines()
    everyone = {"reference", *build.backends()}
    for (request, right), reply in zip(cases, replies, strict=True):
        answers = [answer.split("=") for answer in reply.split()]
        assert {who for who, _ in answers} == everyone
        assert [who for who, output in answers if output != right] == [], request


def compare_on_pattern(build, folder, key, context, outputs):
    """outputs has the right extended output for each mode and length."""
    keys = {PLAIN: (0, 0), KEYED: (len(PATTERN), 32), DERIVE_KEY: (len(PATTERN) + 32, len(context))}
    compare(build, folder, PATTERN + key + context,
            [([mode, *keys[mode], 0, size, 0, length], right[:2 * size])
             for (mode, length), right in outputs.items() for size in (32, len(right) // 2)])


@every_build
@pytest.mark.optional
@pytest.mark.skipif(not VECTORS.exists(), reason=f"the official vectors are not at {VECTORS}")
def test_official_vectors(build, tmp_path):
    vectors = json.loads(VECTORS.read_text())
    outputs = {(mode, case["input_len"]): case[name] for case in vectors["cases"]
               for mode, name in enumerate(["hash", "keyed_hash", "derive_key"])}
    assert {length for _, length in outputs} == set(LENGTHS)
    compare_on_pattern(build, tmp_path, vectors["key"].encode(),
                       vectors["context_string"].encode(), outputs)


def test_absent_vectors_are_reported(tmp_path):
    """They are not part of the project, so even CI passes without them, but not in silence."""
    clone = tmp_path / "clone"
    for folder in ("rig", "tests"):
        shutil.copytree(ROOT / folder, clone / folder)
    shutil.copy(ROOT / "pyproject.toml", clone)
    report = run("env", "CI=true", sys.executable, "-m", "pytest",
                 "tests/core/test_core_answers.py::test_official_vectors", cwd=clone)
    assert re.search(rf"SKIPPED \[{len(BUILDS)}\].* the official vectors are not at", report)


@every_build
def test_oracle_at_the_official_lengths(build, tmp_path):
    key = b"thirty-two bytes, for both modes"
    compare_on_pattern(build, tmp_path, key, key,
                       {(mode, length): oracle(mode, key, PATTERN[:length], 0, 131)
                        for mode in range(3) for length in LENGTHS})


@every_build
def test_oracle_on_random_cases(build, tmp_path):
    rng = random.Random(3)
    # The oracle takes a context only as text, so keys come from a stretch of ASCII.
    data = bytes(rng.choices(range(128), k=4096)) + rng.randbytes(2 << 20)

    def size(bits):
        return rng.getrandbits(rng.randint(1, bits))

    cases = []
    for n in range(4 * build.effort):
        mode, key_at, start = n % 3, rng.randrange(2048), rng.randrange(1 << 20)
        key = data[key_at:key_at + (32 if mode == KEYED else size(11))]
        pieces = [size(17) << rng.choice([0, 0, 6, 10]) & 0x1ffff for _ in range(rng.randint(1, 6))]
        offset, length = rng.choice([(0, 32), (size(12), size(13)), (size(63), size(13))])
        cases.append(([mode, key_at, len(key), offset, length, start, *pieces],
                      oracle(mode, key, data[start:start + sum(pieces)], offset, length)))
    compare(build, tmp_path, data, cases)
