# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The ways in which the core is built for testing, and how each one is run."""

import os
import subprocess
from dataclasses import dataclass, replace
from functools import cache

from rig import BUILD, ROOT
from rig.backport import qemu_user
from rig.cache import locked
from rig.install import require
from rig.shell import JOBS, run

WARNINGS = "-Wall -Wextra -Wno-unused-parameter -Werror"
# Because timeout forks, a program also does not inherit the peak memory of the pytest worker,
# which may have mapped a huge file.  libFuzzer would count that against its own limit.
TIME_LIMIT = ("timeout", "--foreground", "--signal=KILL", "900")
TIMED_OUT = (124, 137)


@dataclass(frozen=True)
class Build:
    name: str
    cflags: str = "-O2 -g"
    cc: str = "gcc"
    # Lazy binding saves vector registers on the stack, where they look like our leak.
    ldflags: str = "-Wl,-z,now"
    launcher: tuple[str, ...] = ()
    effort: int = 100           # percent of the random cases
    cpu: str = ""               # for QEMU

    def __str__(self):
        return "-".join(filter(None, (self.name, self.cpu)))

    def on(self, cpu):
        return replace(self, cpu=cpu)

    def command(self):
        if not self.cpu:
            return self.launcher
        return qemu_user(*self.launcher), "-cpu", self.cpu

    def program(self, name):
        return make(self.on(""), name)

    def attempt(self, program, *args, stdin="", env=None):
        path = self.program(program) if isinstance(program, str) else program
        done = subprocess.run([*TIME_LIMIT, *self.command(), path, *map(str, args)], input=stdin,
                              text=True, capture_output=True, env={**os.environ, **(env or {})})
        assert done.returncode not in TIMED_OUT, f"{path} ran out of time or was killed"
        return done

    def run(self, program, *args, **options):
        done = self.attempt(program, *args, **options)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    def backends(self):
        return self.run("checks", "final_wipes_context", 1).split()


@cache
def make(build, name):
    require("check")
    folder = BUILD / "core" / build.name
    with locked(folder):
        run("make", "-C", ROOT, JOBS, f"BUILD={folder}", f"CC={build.cc}", f"CFLAGS={build.cflags}",
            f"LDFLAGS={build.ldflags}", f"WARNINGS={WARNINGS}", folder / name)
    return folder / name


def emulated(arch, qemu):
    return Build(arch, cc=f"{arch}-linux-gnu-gcc", ldflags="-static", launcher=(qemu,), effort=15)


# These sanitizers' memory maps clash with the wide address randomization of newer kernels.
FIXED_MAP = ("setarch", "-R")

NATIVE = Build("native")
ASAN = Build("asan", "-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all",
             launcher=FIXED_MAP, effort=30)
# The other builds have the kernel's short frame of nodes.
PROCESS = replace(ASAN, name="asan-process", cflags=f"{ASAN.cflags} -DFRAME_OF_A_PROCESS")
TSAN = Build("tsan", "-O1 -g -fsanitize=thread", launcher=FIXED_MAP)
MUSL = Build("musl", cc="musl-gcc")
ARM64 = emulated("aarch64", "qemu-aarch64")
POWERPC = emulated("powerpc", "qemu-ppc")
ARM = Build("arm", "-O2 -marm", "arm-linux-gnueabihf-gcc", "-static", ("qemu-arm",), 5,
            "cortex-a15")
THUMB = replace(ARM, name="thumb", cflags="-O2 -mthumb")
RISCV = Build("riscv64", "-O2", "riscv64-linux-gnu-gcc", "-static", ("qemu-riscv64",), 5,
              "rv64,v=true,vlen=256,zvbb=true")


def vectors(bits, zvbb):
    """The CPU spoils the elements that an instruction is allowed to."""
    return RISCV.on(f"rv64,v=true,vlen={bits},zvbb={str(zvbb).lower()},rvv_ta_all_1s=true")


# Other CPUs for those builds, and the backends that each must offer.
CPUS = {
    THUMB: "neon arm generic",
    ARM.on("cortex-a15,neon=off"): "arm generic",
    RISCV.on("rv64"): "generic",
    **{vectors(bits, False): "rvv:base generic" for bits in (128, 256, 1024)},
    **{vectors(bits, True): "rvv:zvbb rvv:base generic" for bits in (128, 256, 1024)},
}
