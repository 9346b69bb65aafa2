# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""make demo-fsverity: protect a file in a patched kernel, damage it, and see that caught."""

from pathlib import Path

from ..guest import Guest
from . import HERE, cli, images, kernel, programs

LAST_LINE = b"Total owed: 100 coins\n"


def demonstrate(version: str, scratch: Path) -> None:
    (scratch / "files").mkdir()
    (scratch / "files/report.txt").write_bytes(50000 * b"All is well.\n" + LAST_LINE)
    image = images.ext4(scratch / "disk", 8, scratch / "files")

    guest = Guest(kernel(version, uml=True))
    guest.add_program(programs.fsverity())
    guest.add_disk(image)
    guest.add_file("offset", str(image.read_bytes().index(LAST_LINE) + LAST_LINE.index(b"1")))
    print(guest.run({"demo": (HERE / "demo.sh").read_text()})["demo"].check(), end="")


if __name__ == "__main__":
    cli.main(demonstrate)
