# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Takes out of C and assembly whatever nothing refers to.

This knows only as much syntax as the kernel's coding style makes plain: a definition begins in
the first column, and the comment that touches it goes with it.
"""

import re
from collections import Counter
from pathlib import PurePath

COMMENT = r"/\*(?:[^*]|\*(?!/))*\*/"
SIGNATURE = r"^\w[^;{}()#]*?\b(?P<name>\w+)\([^;{}]*\)"
KINDS = {
    "function": SIGNATURE + r"\n\{\n(?:.*\n)*?\}\n(?:EXPORT_SYMBOL.*\n)?",
    "prototype": r"(?!typedef|static_assert)" + SIGNATURE + r";\n",
    "type": r"^typedef [^;(]*\b(?P<name>\w+)\([^;]*;\n",
    "struct": r"^(?P<name>struct \w+) \{\n(?:.*\n)*?\};\n",
    "macro": r"^#define (?P<name>(?!_)\w+)(?:.*\\\n)*.*\n",
    "assembler macro": r"^\.macro\s+(?P<name>\w+)(?:.*\n)*?\.endm\n",
    "routine": r"^SYM_FUNC_START\((?P<name>\w+)\)\n(?:.*\n)*?SYM_FUNC_END.*\n",
    "routine from a macro": r"^\t_\w+\s+(?P<name>blake3_\w+),.*\n",
}
DEFINITIONS = {kind: re.compile(rf"(?:^{COMMENT}\n)?{pattern}", re.M)
               for kind, pattern in KINDS.items()}


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"(?:struct )?\w+", re.sub(rf'{COMMENT}|"[^"\n]*"', "", text)))


def uses(text: str) -> Counter[str]:
    """How often each name occurs outside its own definitions."""
    counts = words(text)
    for pattern in DEFINITIONS.values():
        for found in pattern.finditer(text):
            counts[found["name"]] -= words(found[0])[found["name"]]
    return counts


def prune(files: dict[str, str], callers: str) -> dict[str, str]:
    """Return the files with only what the callers need, directly or not.

    A name that an assembly file defines counts as used only if its own folder uses it.
    """
    counts = {name: uses(text) for name, text in files.items()}

    def pruned(name: str) -> str:
        seen = sum((counts[other] for other in files if not name.endswith(".S")
                    or PurePath(other).parent == PurePath(name).parent), words(callers))
        text = files[name]
        for pattern in DEFINITIONS.values():
            text = pattern.sub(lambda found: found[0] if seen[found["name"]] else "", text)
        return re.sub(r"\n{3,}", "\n\n", text).rstrip("\n") + "\n"

    less = {name: pruned(name) for name in files}
    return files if less == files else prune(less, callers)


def make_static(text: str) -> str:
    """Give internal linkage to all that a C file does not export.  It must need no prototypes."""
    def indent(found: re.Match[str]) -> str:
        width = len(found[0].expandtabs()) + len("static ")
        return "\t" * (width // 8) + " " * (width % 8)

    def function(found: re.Match[str]) -> str:
        if found[0].startswith("static") or f"EXPORT_SYMBOL_GPL({found['name']})" in text:
            return found[0]
        return "static " + re.sub(r"(?<=\n)[\t ]+", indent, found[0])

    text = re.sub(SIGNATURE + r"(?=\n\{)", function, text, flags=re.M)
    text = DEFINITIONS["prototype"].sub("", text)
    text = re.sub(r"^extern .*\n", "", text, flags=re.M)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"^(?=const [^(\n]*=)", "static ", text, flags=re.M))
