# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Writes the series for mainline Linux, from patches/mainline/ and the library's sources.

The patches there have all that is written for the series alone.  sources.py fills in the rest.
"""

import re
import shutil
import tempfile
from pathlib import Path

from .. import ROOT, RigError
from ..shell import run
from .sources import INSERT, expand

VERSION = "7.3"
TEMPLATES = ROOT / "patches/mainline"
COVER_LETTER = TEMPLATES / "cover-letter.txt"
# The user's own settings for git must not change the series.
GIT = ("env", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "git",
       "-c", "user.name=series", "-c", "user.email=series@localhost")


def templates() -> list[Path]:
    return sorted(TEMPLATES.glob("*.patch"))


def copy_touched(kernel: Path, tree: Path) -> None:
    """Copy those files of the kernel that the series changes."""
    makefile = kernel / "Makefile"
    if not (kernel / "lib/crypto/Kconfig").is_file() or not makefile.is_file():
        raise RigError(f"{kernel} is not a kernel's full source; give KDIR=linux-{VERSION}")
    found = ".".join(re.findall(r"^(?:VERSION|PATCHLEVEL) = (\d+)", makefile.read_text(), re.M))
    if found != VERSION:
        raise RigError(f"{kernel} is Linux {found}; give KDIR the source of Linux {VERSION}")
    for patch in templates():
        for name in re.findall(r"^--- a/(.*)", patch.read_text(), re.M):
            if (kernel / name).exists():
                (tree / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(kernel / name, tree / name)


def generate(tree: Path) -> dict[str, str]:
    """The generated files, given a tree to which all templates have been applied."""
    texts = {name: (tree / name).read_text() for name in run(*GIT, "ls-files", cwd=tree).split()}
    return {name: expand(text) for name, text in texts.items() if INSERT.search(text)}


def write(kernel: Path, out: Path) -> None:
    """Replace the folder out with the series.  The kernel's source is only read."""
    with tempfile.TemporaryDirectory() as scratch:
        tree, staged = Path(scratch, "tree"), Path(scratch, "series")

        def git(*words: str | Path) -> str:
            return run(*GIT, *words, cwd=tree)

        copy_touched(kernel, tree)
        git("init", "-q")
        git("add", "-A")
        git("commit", "-qm", "Linux")
        base = git("rev-parse", "HEAD").strip()
        try:
            git("am", *templates())
        except RigError as error:
            raise RigError(f"the series does not apply to {kernel}; give KDIR an unpatched "
                           f"Linux {VERSION}\n{str(error).partition(chr(10))[2]}") from None

        files = generate(tree)
        git("reset", "-q", "--hard", base)
        for patch in templates():
            git("am", patch)
            for name, text in files.items():
                if (tree / name).exists():
                    (tree / name).write_text(text)
            git("commit", "-qa", "--amend", "--no-edit")

        author = git("log", "-1", "--format=%an <%ae>").strip()
        git("format-patch", "--cover-letter", "--zero-commit", "--no-signature", "-o", staged, base)
        letter = staged / "0000-cover-letter.patch"
        subject, _, body = COVER_LETTER.read_text().partition("\n\n")
        letter.write_text(re.sub(r"^From: .*", f"From: {author}", letter.read_text(), count=1,
                                 flags=re.M).replace("*** SUBJECT HERE ***", subject)
                          .replace("*** BLURB HERE ***\n", body))
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(staged, out)
