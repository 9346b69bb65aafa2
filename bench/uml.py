# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Times the shash inside User-Mode Linux, in turns with the library on the host."""

import re
import sys

from rig import RigError, build, kernels
from rig.guest import Guest
from rig.shell import say

from . import report
from .race import Times, Track, cpu_name, record

ROUNDS = 5


def benchmark() -> None:
    track = Track()
    kernel = kernels.get("uml")
    guest = Guest(kernel)
    guest.add_module(build.module(kernel), build.module(kernel, "bench/kernel"))

    times: Times = {}
    for number in range(ROUNDS):
        say(f"Round {number + 1} of {ROUNDS}")
        # Its SHA-256 has no SHA-NI, and would be no fair rival.
        result = guest.run({"bench": "modprobe blake3; modprobe blake3_bench algs=blake3\n"
                                     "cat /sys/module/blake3/parameters/backend"})["bench"]
        record(times, result.check().strip(), re.findall(r"blake3_bench: (\w+,.*)", result.log))
        for race in list(times):
            track.time(race, ["ours", "upstream", "sha256"], times)

    print(f"The shash in User-Mode Linux on {cpu_name()}, against libraries on the host.\n"
          "This leaves out the cost of saving FPU state, which is nothing there.")
    print(report.table(times, list(times), ["ours", "upstream", "sha256"], "blake3-lib"))


if __name__ == "__main__":
    try:
        benchmark()
    except RigError as error:
        sys.exit(f"bench: {error}")
