# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The manual builds with no warning, and its API pages cover the headers."""

import re

from rig import BUILD, ROOT, build


def test_manual_documents_every_call():
    build.make("docs")
    pages = "".join(page.read_text() for page in (BUILD / "docs").rglob("*.html"))
    calls = [name for header in ROOT.glob("include/crypto/*.h")
             for name in re.findall(r"^ \* (\w+)\(\) - ", header.read_text(), re.M)]
    assert "blake3_update" in calls
    assert [name for name in calls if f'id="c.{name}"' not in pages] == []
