# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""python3 -m tests.fuzz.run SECONDS: fuzz for that long, with a corpus that lasts."""

import os
import sys

from rig import BUILD, CACHE, RigError
from tests.core.builds import FIXED_MAP, Build

FUZZER = Build("fuzzer", "-O1 -g -fsanitize=fuzzer-no-link,address,undefined "
               "-fno-sanitize-recover=all", cc="clang", launcher=FIXED_MAP)
OPTIONS = ("-max_len=300", "-len_control=0", "-timeout=300", f"-artifact_prefix={BUILD}/")


def main():
    if len(sys.argv) != 2 or not sys.argv[1].isdecimal():
        sys.exit("error: give the time as a whole number of seconds, as in FUZZ_SECONDS=600")
    corpus = CACHE / "fuzz-corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    try:
        argv = [*FUZZER.launcher, FUZZER.program("fuzz"), *OPTIONS]
    except RigError as error:
        sys.exit(f"error: {error}")
    os.execvp(argv[0], [*argv, f"-max_total_time={sys.argv[1]}", corpus])


if __name__ == "__main__":
    main()
