# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""In a kernel tree, the library can be built in while the shash is a module."""

from pathlib import Path

import pytest

from rig import build, kbuild, patched
from rig.guest import Guest
from rig.shell import run
from tests.guest.client import SEED
from tests.guest.matrix import exercise

pytestmark = pytest.mark.slow


def test_the_shash_as_a_module_of_its_own():
    kernel = kbuild.build("split", "6.12", "um", [Path(__file__).with_name("split.config")],
                          prepare=lambda tree: run(patched.ADD_TO_KERNEL, tree),
                          inputs=patched.sources())
    guest = Guest(kernel)
    guest.add_module("blake3_shash")
    guest.add_program(build.program(Path(__file__).parents[1] / "guest/afalg.c"))
    guest.add_file("/seed", SEED)
    results = guest.run({
        "before": "grep -c blake3 /proc/crypto",
        "library": "grep -ow -e blake3_update -e blake3_decode -e blake3_update_parallel "
                   "/proc/kallsyms",
        "use": exercise().install(guest, "exercise")})
    assert results["before"].check(status=1) == "0\n"
    assert results["library"].check() == "blake3_update\n"
    exercise().verify(results["use"].check())
