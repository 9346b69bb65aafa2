# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The C examples of a released manual work, after the upgrade steps of the changelog.

manual.tar.xz is from "git archive c5350c2 Documentation/{api,streaming}.rst examples/*.c".
"""

import re
from pathlib import Path

import pytest
from blake3 import blake3

from rig.shell import run
from tests.stream.common import ok
from tests.stream.examples import build, check_decode, check_store

UPGRADE_STEPS = {
    r"\bu8\b": "uint8_t",
    r"set_groups\(&dec, GROUP\)": "set_groups(&dec, GROUP, group)",
    r"blake3_decode_groups\(&dec, &io, group\)": "blake3_decode(&dec, &io)",
}
FRAME = """
#include <crypto/blake3_stream.h>
#include <stdio.h>

int main(void)
{
    %s
    %s
    return !fwrite(%s, 64, 1, stdout);
}
"""


@pytest.fixture
def released(tmp_path):
    run("tar", "-xf", Path(__file__).with_name("c5350c2") / "manual.tar.xz", cwd=tmp_path)

    def upgraded(name):
        text = (tmp_path / name).read_text()
        for old, new in UPGRADE_STEPS.items():
            text = re.sub(old, new, text)
        return text

    return upgraded


def block(page, words):
    [found] = [text for text in re.findall(r"code-block:: c\n((?:\n| .*\n)+)", page)
               if words in text]
    return found


def test_the_first_program_and_the_salted_blocks(released, tmp_path):
    page = released("Documentation/api.rst")
    first, salted = block(page, "#include"), block(page, "blocks[16];")
    assert ok(program=build(first, tmp_path)).decode() == f"{blake3(b'hello, world').hexdigest()}\n"

    given = 'static uint8_t data[4096]; const char *salt = "salt"; size_t salt_len = 4;'
    salted = salted.replace("blocks[16];", "blocks[16] = { [0 ... 15] = data };")
    assert ok(program=build(FRAME % (given, salted, "digests + 14"), tmp_path)) == (
        2 * blake3(b"salt" + bytes(4096)).digest())


def test_the_stateful_hash_object(released, tmp_path):
    example = block(released("Documentation/streaming.rst"), "blake3_sho_init")
    given = 'const char *secret = "secret", *nonce = "nonce"; size_t secret_len = 6, nonce_len = 5;'
    key = blake3(b"secret", key=blake3(b"example handshake").digest()).digest()
    assert ok(program=build(FRAME % (given, example, "keys"), tmp_path)) == (
        blake3(b"nonce", key=key).digest(length=64, seek=64))


def test_the_decoder(released, tmp_path):
    check_decode(released("examples/decode.c"), tmp_path)


def test_the_store(released, tmp_path):
    check_store(released("examples/store.c"), tmp_path)
