# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The kernels that the tests use, by name."""

from collections.abc import Callable
from functools import cache

from . import RigError, stock
from .kbuild import FAST_SHA256, build, extend
from .kernel import Kernel

CLANG = ["kunit", "preempt", "clang"]
DEBUG = ["kunit", "preempt", "verity", "policy", "debug"]
KERNELS: dict[str, Callable[[], Kernel]] = {
    "6.1": lambda: stock.debian("6.1"),
    "6.12": lambda: stock.debian("6.12"),
    "7.3": lambda: stock.debian("7.3"),
    "arm64-6.12": lambda: stock.debian("6.12", "arm64"),
    "arm64-7.3": lambda: stock.debian("7.3", "arm64"),
    "arm-6.1": lambda: stock.debian("6.1", "arm"),
    "arm-6.12": lambda: stock.debian("6.12", "arm"),
    "riscv-6.12": lambda: stock.debian("6.12", "riscv"),
    "i386-6.1": lambda: stock.debian("6.1", "i386"),
    "host": stock.host,
    "kunit": lambda: build("kunit", "6.12", "x86_64", ["kunit", "preempt"]),
    "i386-kunit": lambda: build("i386-kunit", "6.12", "i386", ["kunit", "preempt"]),
    "clang": lambda: build("clang", "7.3", "x86_64", CLANG, clang=True),
    "arm64-clang": lambda: build("arm64-clang", "7.3", "arm64", CLANG, clang=True),
    "debug": lambda: build("debug", "7.3", "x86_64", DEBUG),
    "race": lambda: build("race", "7.3", "x86_64", ["preempt", "verity", "race"]),
    # For timing the shash.  With several CPUs, User-Mode Linux makes system calls for each lock.
    "uml-one-cpu": lambda: build("uml-one-cpu", "6.12", "um", []),
    "uml": lambda: build(
        "uml", "7.3", "um", ["uml"], inputs=[FAST_SHA256],
        prepare=lambda tree: extend(tree / "lib/crypto/Makefile", last=FAST_SHA256)),
}


@cache
def get(name: str) -> Kernel:
    """Fetch or build a kernel, unless the cache has it."""
    if name not in KERNELS:
        raise RigError(f"there is no kernel {name}; choose from {', '.join(KERNELS)}")
    return KERNELS[name]()
