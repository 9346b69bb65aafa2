# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What verify says of a damaged volume with parity, beside what both targets read of it."""

import random
from pathlib import Path

import pytest

from tests.guest.matrix import new_guest, slow
from tests.tools.programs import FIXED, VERITY, call, noise, ok, poke

SIZE, BLOCKS = 512, 300
# The tree has three levels, and the parity two columns.
TREE_BLOCKS = 22
VOLUMES = 60

# A hash block that was corrected stays in the cache, so the order of the reads matters.
READ = f"""
for target in verity verity-blake3; do
    for first in 0 {BLOCKS - 1}; do
        blake3-verity open data v hash --target=$target "$@" 2>/dev/null || {{ echo no; continue; }}
        dd if=/dev/mapper/v of=/dev/null bs={SIZE} skip=$first count=1 2>/dev/null &&
            cmp -s /dev/mapper/v /good 2>/dev/null && echo yes || echo no
        blake3-verity close v
    done
done
"""
GOOD = noise(200 * SIZE) + bytes((BLOCKS - 200) * SIZE)


def damage(rng, roots, with_tree):
    """Spoil about as much of one column as its roots can make up for."""
    places = [("data", number) for number in rng.sample(range(0, BLOCKS, 2), roots + 1)]
    if with_tree:
        # The superblock comes before the tree.
        places[1:1] = [("hash", 1 + number) for number in rng.sample(range(TREE_BLOCKS), 2)]
        places.insert(rng.randrange(2 * roots), ("fec", rng.randrange(roots)))
    for name, number in places[:rng.randint(2, roots + 1)]:
        size = rng.choice([1, 40, SIZE, SIZE])
        poke(name, number * SIZE + rng.randint(0, SIZE - size), rng.randbytes(size))


@pytest.mark.parametrize("kernel", slow("6.1", "6.12", "7.3"))
def test_verify_passes_only_what_both_targets_read(kernel, in_scratch_folder):
    guest = new_guest(kernel)
    guest.add_module("dm-verity", "loop")
    guest.add_program(VERITY)
    guest.add_file("/good", GOOD)
    scripts, passes = {}, {}
    for seed in range(VOLUMES):
        rng = random.Random(seed)
        roots, with_tree = rng.randint(2, 5), seed % 3
        options = ["--root-hash-file=root", "--fec-device=fec", f"--fec-roots={roots}"]
        for name, content in (("data", GOOD), ("hash", b""), ("fec", b"")):
            Path(name).write_bytes(content)
        ok(VERITY, "format", "data", "hash", *options, *FIXED, f"--data-block-size={SIZE}",
           f"--hash-block-size={SIZE}")
        damage(rng, roots, with_tree)
        case = f"{'any' if with_tree else 'data'}-{seed}"
        passes[case] = call(VERITY, "verify", "data", "hash", *options).returncode == 0
        for name in ("data", "hash", "fec", "root"):
            guest.add_file(f"/{case}/{name}", Path(name).read_bytes())
        scripts[case] = f"cd /{case}; set -- {' '.join(options)}; {READ}"

    results = guest.run({"load": "modprobe -a blake3 dm-verity loop", **scripts})
    reads = {case: results[case].check().split() for case in scripts}
    for case, passed in passes.items():
        assert len(reads[case]) == 4, case
        # Where the tree is damaged, verify allows for orders that are not tried here.
        if passed or case.startswith("data"):
            assert passed == (reads[case] == 4 * ["yes"]), case
    assert VOLUMES / 4 < sum(passes.values()) < VOLUMES * 3 / 4
