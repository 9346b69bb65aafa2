# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The rig's command line, for make and for people.  Paths go to standard output."""

import argparse
import sys
from pathlib import Path

from . import RigError, build, install, kbuild, kernels
from .guest import Guest
from .kernel import SUITES
from .machines import Bochs


def run_script(args: argparse.Namespace) -> None:
    kernel = kernels.get(args.kernel)
    guest = Guest(kernel, Bochs() if args.bochs else None, args.append)
    guest.add_module(build.module(kernel), *args.module,
                     *(build.module(kernel, folder) for folder in args.build))
    guest.add_program(*(Path(name) if "/" in name else name for name in args.program))
    result = guest.run({"script": args.script})["script"]
    print(result.output + result.log, end="")
    sys.exit(1 if result.status is None else result.status)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="python3 -m rig", description=__doc__)
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    sub = commands.add_parser("require", help="install the packages of rig/packages/JOB.txt")
    sub.add_argument("job", nargs="*", help="default: every list outside subfolders")
    sub.set_defaults(act=lambda a: install.require(
        *a.job or (path.stem for path in install.LISTS.glob("*.txt"))))

    sub = commands.add_parser("venv", help="make the Python environment of the tests")
    sub.set_defaults(act=lambda a: print(install.venv()))

    sub = commands.add_parser("linux-source", help="unpack a kernel's source into the cache")
    sub.add_argument("version", choices=SUITES)
    sub.set_defaults(act=lambda a: print(kbuild.source(a.version)))

    sub = commands.add_parser("kernel", help="fetch or build kernels, and print each one's KDIR")
    sub.add_argument("kernel", nargs="+", choices=kernels.KERNELS)
    sub.set_defaults(act=lambda a: print(*(kernels.get(k).kdir for k in a.kernel), sep="\n"))

    sub = commands.add_parser("module", help="build a module for one of those kernels")
    sub.add_argument("kernel", choices=kernels.KERNELS)
    sub.add_argument("folder", nargs="?", default=".")
    sub.set_defaults(act=lambda a: print(build.module(kernels.get(a.kernel), a.folder)))

    sub = commands.add_parser("run", help="run a shell script in a guest that can modprobe blake3")
    sub.add_argument("--bochs", action="store_true", help="on a CPU with AVX-512")
    sub.add_argument("--append", default="", help="more for the kernel's command line")
    sub.add_argument("--build", action="append", default=[], metavar="FOLDER",
                     help="add the module that this folder builds")
    sub.add_argument("--module", action="append", default=[], help="add one of the kernel's own")
    sub.add_argument("--program", action="append", default=[], help="add a host program")
    sub.add_argument("kernel", choices=kernels.KERNELS)
    sub.add_argument("script")
    sub.set_defaults(act=run_script)
    return top


def main() -> None:
    args = parser().parse_args()
    try:
        args.act(args)
    except RigError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
