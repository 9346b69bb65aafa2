# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs every KUnit module under tests/, with one boot for each machine.

A folder is such a module if its Kbuild says "obj-m += NAME_kunit.o".
"""

import re
from functools import cache

import pytest

from rig import BUILD, ROOT, build, kernels
from rig.guest import Guest
from rig.machines import Bochs, Qemu

FOLDERS = sorted(path.parent for path in ROOT.glob("tests/**/Kbuild")
                 if re.search(r"^obj-m.*_kunit\.o", path.read_text(), re.M))
CASES = [(folder, name, bool(slow)) for folder in FOLDERS for source in sorted(folder.glob("*.c"))
         for slow, name in re.findall(r"KUNIT_CASE(?:(_SLOW)|_PARAM)?\((\w+)", source.read_text())]

# The kernel, the machine, and the backends that must be tested there.
X86 = {"generic", "sse2", "sse41", "avx2:8", "avx2:16"}
RIGS = {
    "6.12": ("kunit", Qemu(cpus=2), X86),
    "avx512": ("kunit", Bochs(), {"avx512:8", "avx512:16", "avx512:32", "avx512:zen4",
                                  "avx512:zen5"}),
    "i386": ("i386-kunit", Qemu(memory=1536), {"generic"}),
    "7.3-debug": ("debug", Qemu(cpus=2, memory=1024), X86),
    "7.3-clang": ("clang", Qemu(cpus=2), X86),
    "arm64-7.3-clang": ("arm64-clang", Qemu(cpus=2), {"generic", "neon:4", "neon:5", "neon:8"}),
}
SLOW_RIGS = {"i386", "7.3-debug", "7.3-clang", "arm64-7.3-clang"}


@cache
def boot(rig):
    """Bochs is slow, so it runs only the quick cases, and only on what QEMU cannot."""
    name, machine, _ = RIGS[rig]
    kernel, bochs = kernels.get(name), isinstance(machine, Bochs)
    guest = Guest(kernel, machine, "kunit.autorun=1 kunit.timeout=1800" +
                  bochs * " kunit.filter=speed>slow blake3_kunit.only=avx512")
    modules = {folder: build.module(kernel, str(folder.relative_to(ROOT))) for folder in FOLDERS}
    guest.add_module(build.module(kernel), *modules.values())
    results = guest.run({str(folder): f"modprobe {module.stem}; rmmod {module.stem} blake3"
                         for folder, module in modules.items()}, timeout=3600)
    return {folder: results[str(folder)] for folder in FOLDERS}


def on(rig, *values, name=""):
    return pytest.param(rig, *values, id=f"{rig}-{name}".rstrip("-"),
                        marks=[pytest.mark.slow] * (rig in SLOW_RIGS))


@pytest.mark.parametrize("rig, folder, case", [
    on(rig, folder, case, name=case) for rig in RIGS for folder, case, slow in CASES
    if not (slow and isinstance(RIGS[rig][1], Bochs))])
def test_case(rig, folder, case):
    log = boot(rig)[folder].log
    verdicts = re.findall(rf"^ +(ok|not ok) \d+ {case}( # SKIP.*)?$", log, re.M)
    assert set(verdicts) == {("ok", "")}, log


@pytest.mark.parametrize("rig", map(on, RIGS))
def test_kernel_is_content(rig):
    for result in boot(rig).values():
        result.check()
        assert "not ok" not in result.log


@pytest.mark.parametrize("rig", map(on, RIGS))
def test_every_backend_ran(rig):
    """Also leaves the measured use of the stack in a file, for the documentation."""
    log = boot(rig)[ROOT / "tests/kunit"].log
    assert set(re.findall(r"known_answers: backend (\S+)", log)) >= RIGS[rig][2]
    (BUILD / f"stack-{rig}.txt").write_text("".join(re.findall(r": stack (.*\n)", log)))
