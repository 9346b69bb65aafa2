# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Shows the module at work in a throwaway guest, on the files of a folder."""

import os
import platform
import sys
import tempfile
import time
from pathlib import Path

from . import BUILD, ROOT, RigError, build, kernels
from .guest import Guest
from .install import require
from .shell import run

BLOCK = 4096
MAX_BYTES = 2 << 30
MAX_FILES = 100_000
STARTED = time.monotonic()


def step(title: str) -> None:
    print(f"[{time.monotonic() - STARTED:4.0f} s] {title}", flush=True)


def survey(folder: Path) -> tuple[int, int, Path]:
    """Count a folder's entries and bytes, and choose the file to show."""
    def refuse(error: OSError) -> None:
        raise error

    entries, size, files = 0, 0, []
    try:
        for parent, folders, names in os.walk(folder, onerror=refuse):
            for path in (Path(parent, name) for name in folders + names):
                entries += 1
                size += path.lstat().st_size + 2 * BLOCK
                if entries > MAX_FILES or size > MAX_BYTES:
                    raise RigError(f"{folder} holds more than {MAX_BYTES >> 30} GiB or {MAX_FILES} "
                                   "files: set DIR to a smaller folder")
                if path.is_file() and not path.is_symlink():
                    with open(path, "rb") as file:
                        # A block of zeros is not stored, so it could not be changed.
                        if any(file.read(BLOCK)):
                            files.append(path)
    except OSError as error:
        raise RigError(f"{error.filename}: {error.strerror}: "
                       "set DIR to a folder whose files you can read") from None
    if not files:
        raise RigError(f"{folder} has no file that starts with data: set DIR to a folder that has")
    return entries, size, min(files, key=lambda path: (abs(path.stat().st_size - (1 << 20)), path))


def make_image(image: Path, folder: Path, entries: int, size: int, name: Path) -> int:
    """Put the folder in an ext4 image, and return where the named file starts in that."""
    blocks = size * 9 // 8 // BLOCK + 1024
    run("mke2fs", "-q", "-t", "ext4", "-b", str(BLOCK), "-O", "^has_journal,^inline_data",
        "-N", str(entries + 64), "-d", folder, image, str(blocks))
    quoted = str(name).replace('"', '""')
    return int(run("debugfs", "-R", f'bmap "/{quoted}" 0', image).split()[-1]) * BLOCK


def show(line: str) -> None:
    if line.startswith("== "):
        step(line[3:].rstrip())
    elif line.startswith("   "):
        print(" " * 6 + line, end="", flush=True)


def demo(folder: Path, scratch: Path) -> None:
    entries, size, file = survey(folder)
    name = file.relative_to(folder)

    step("Checking this machine's packages")
    require("guest", "tools")
    step("Fetching a stock kernel")
    # Debian 12 offers two, and the tests have the newer one in the cache.
    bookworm = platform.freedesktop_os_release().get("VERSION_CODENAME") == "bookworm"
    kernel = kernels.get("6.12" if bookworm else "host")
    step(f"Building the modules for Linux {kernel.release}, and the tools")
    module = build.module(kernel)
    verity, checksum = BUILD / "bin/blake3-verity", BUILD / "bin/blake3sum"
    build.make(*(os.path.join(os.environ.get("BUILD", "build"), "bin", tool.name)
                 for tool in (verity, checksum)))

    step(f"Making an ext4 image of {str(folder)!r}, and its BLAKE3 hash tree")
    data, tree, root = scratch / "data.img", scratch / "hash.img", scratch / "root"
    offset = make_image(data, folder, entries, size, name)
    run(verity, "format", f"--root-hash-file={root}", data, tree)

    guest = Guest(kernel)
    guest.add_module(module, build.verity_target(kernel), "algif_hash", "crypto_user", "dm-verity",
                     "ext4")
    guest.add_program("kcapi-dgst", verity)
    guest.add_file("/demo/name", os.fsencode(name))
    facts = {"data": guest.add_disk(data), "tree": guest.add_disk(tree), "root": root.read_text(),
             "label": repr(str(name)), "offset": str(offset),
             "digest": run(checksum, "--no-names", file)}
    for fact, value in facts.items():
        guest.add_file(f"/demo/{fact}", value)

    step("Booting a throwaway guest, under emulation")
    script = Path(__file__).with_suffix(".sh").read_text()
    try:
        guest.run({"demo": script}, watch=show)["demo"].check()
    except AssertionError as error:
        raise RigError(f"the guest failed: {error}") from None
    step("Done: intact data was read, and changed data refused")


def main() -> None:
    folder = Path(sys.argv[1]).expanduser() if any(sys.argv[1:]) else ROOT / "tools"
    try:
        # /tmp may be in memory, and the image may be large.
        with tempfile.TemporaryDirectory(prefix="blake3-demo-", dir="/var/tmp") as scratch:
            demo(folder.absolute(), Path(scratch))
    except RigError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
