# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The commands in the README and the manual, as a reader would copy them."""

import re
import textwrap

from rig import ROOT


def blocks(page, opener="::"):
    text = (ROOT / f"Documentation/{page}.rst").read_text()
    return [textwrap.dedent(block) for block in re.findall(rf"{opener}\n\n((?:  .*\n|\n)+)", text)]


def block(page, words, opener="::"):
    """The one block of a page that has those words."""
    found = [text for text in blocks(page, opener) if words in text]
    assert len(found) == 1, f"{page}.rst has {len(found)} blocks with {words!r}"
    return found[0]


def split(text, words):
    """The commands of a block that come before the line with those words, and the rest."""
    start = text.rfind("\n", 0, text.index(words)) + 1
    return text[:start], text[start:]


def readme():
    return re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
