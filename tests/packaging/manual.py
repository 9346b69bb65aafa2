# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The commands in the README and the manual, as a reader would copy them."""

import re
import textwrap

from rig import ROOT


def blocks(page, opener="::"):
    text = (ROOT / f"Documentation/{page}.rst").read_text()
    return [textwrap.dedent(block) for block in re.findall(rf"{opener}\n\n((?:  .*\n|\n)+)", text)]


def block(page, words):
    """The one block of a page that has those words."""
    [found] = [text for text in blocks(page) if words in text]
    return found


def readme():
    return re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
