# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Released options keep their meaning, however far a script has abbreviated them."""

from pathlib import Path

import pytest

from tests.stream.common import STREAM
from tests.tools.programs import CTL, RUN, SUM, VERITY, call, ok

RELEASE = Path(__file__).with_name("593ec98")
OPTIONS = {
    CTL: "json help version",
    RUN: "env help version",
    STREAM: "outboard start count help version",
    SUM: """keyed derive-key length seek num-threads no-mmap no-names raw tag check
        check-custom quiet kernel help version""",
    VERITY: """hash salt uuid format data-block-size hash-block-size data-blocks hash-offset
        no-superblock fec-device fec-offset fec-roots root-hash-file ignore-corruption
        restart-on-corruption panic-on-corruption error-as-corruption ignore-zero-blocks
        check-at-most-once use-tasklets root-hash-signature shared dm-mod-create data-as
        hash-as fec-as deferred cancel-deferred num-threads verbose debug help usage version""",
}


def spellings(names):
    """Return each name, and each beginning that belongs to one name alone."""
    beginnings = [name[:length] for name in names for length in range(1, len(name) + 1)]
    return sorted({*names, *(word for word in beginnings if beginnings.count(word) == 1)})


@pytest.mark.parametrize("program", OPTIONS, ids=lambda program: program.name)
def test_every_released_spelling_is_known(program):
    def unknown(word):
        # The program does no work, even if the option takes one --help as its value.
        complaint = call(program, f"--{word}", "--help", "--help").stderr
        return b"is ambiguous" in complaint or b"unrecognized option" in complaint

    assert unknown("no-such-option")
    assert [word for word in spellings(OPTIONS[program].split()) if unknown(word)] == []


@pytest.mark.parametrize("command, short, full", [
    ([SUM, "data"], "--t", "--tag"),
    ([SUM, "data"], "--r", "--raw"),
    ([SUM, "data"], "--s=7", "--seek=7"),
    ([SUM, "data"], "--d=context", "--derive-key=context"),
    ([STREAM, "decode", (RELEASE / "plain.sums").read_text()[:64], "data.bao"],
     "--s=7", "--start=7"),
])
def test_a_newer_option_does_not_take_an_abbreviation(command, short, full):
    assert ok(*command, short, cwd=RELEASE) == ok(*command, full, cwd=RELEASE)
