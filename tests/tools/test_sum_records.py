# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The lines of a list that stand for links, special files and empty folders."""

import os
import random
from pathlib import Path

import pytest
from blake3 import blake3

from tests.tools.programs import SUM, b3sum, call, ok, refused

KEY = bytes(range(32))
CONTEXT = "blake3-kmod 2027-01-02 blake3sum record MAC"
RECORDS = [b'#directory "t/empty"', b'#fifo "t/fifo"', b'#symlink "t/my link" -> "a"']
FILE = f"{blake3(b'one').hexdigest()}  t/a\n".encode()
LIST = FILE + b"".join(record + b"\n" for record in RECORDS)
SECRETS = {"--keyed": KEY, "--derive-key=secret": b"secret"}


@pytest.fixture(autouse=True)
def tree(in_scratch_folder):
    os.makedirs("t/empty")
    Path("t/a").write_bytes(b"one")
    os.mkfifo("t/fifo")
    os.symlink("a", "t/my link")


def passes(text, *options):
    """Whether a list passes, on which a check and an audit must agree."""
    Path("list").write_bytes(text)
    [status] = {call(SUM, *how, *options, input=KEY).returncode
                for how in (["--check-custom", "list"], ["--audit=list", "t"])}
    return status == 0


def relink(target, name="t/my link"):
    os.unlink("t/my link")
    os.symlink(target, name)


def test_the_text():
    assert ok(SUM, "-r", "t") == LIST
    for form in ("--tag", "--binary", "--length=7", "--seek=100"):
        text = ok(SUM, "-r", form, "t")
        assert text.splitlines()[1:] == RECORDS
        assert passes(text, *[form] * ("=" in form))


@pytest.mark.parametrize("form", ["--zero", "--no-names", "--files-only"])
def test_lists_without_records(form):
    done = call(SUM, "-r", form, "t")
    assert done.returncode == 0 and done.stdout[:-1] in (FILE[:-1], FILE[:64])
    assert (b"left out t/my link" in done.stderr) == (form != "--files-only")


def test_files_only_goes_with_b3sum_both_ways():
    assert ok(b3sum(), "--check", input=ok(SUM, "-r", "--files-only", "t")) == b"t/a: OK\n"
    Path("list").write_bytes(ok(b3sum(), "t/a"))
    refused(call(SUM, "--audit=list", "t"), 1, "--files-only")
    relink("other")
    assert passes(FILE, "--files-only") and passes(LIST, "--files-only") and not passes(LIST)
    os.rename("t/a", "a")
    os.symlink("../a", "t/a")
    assert b"missing: t/a" in call(SUM, "--audit=list", "--files-only", "t").stdout
    refused(call(SUM, "--files-only", "t/a"), 2, "--recursive")


def test_odd_names_and_targets_stay_on_one_line_and_come_back():
    relink('" -> "\\x41\n\r\t\x1b é ', 't/ "\\')
    assert (r'#symlink "t/ \x22\\" -> "\x22 -> \x22\\x41\n\r\x09\x1b é "'.encode()
            in ok(SUM, "-r", "t").splitlines())
    rng, parts = random.Random(1), [b'"', b"\\", b" -> ", b"x22", b"n", b"\n", b"\r", b" ", b"#",
                                    b"\xff", b"\x01", b"%s", b"\xef\xbb\xbf"]
    for number in range(300):
        name, target = (b"".join(rng.choices(parts, k=rng.randrange(1, 6))) for _ in range(2))
        os.symlink(target, b"t/%d%s" % (number, name))
    for options in ([], ["--keyed"]):
        text = ok(SUM, "-r", *options, "t", input=KEY)
        assert len(text.splitlines()) == 304 and passes(text, *options)


def test_a_list_of_records_alone():
    os.symlink("t/empty", "link")
    for folder in ("t/empty", "link"):
        Path("list").write_bytes(ok(SUM, "-r", folder))
        assert b": OK" in ok(SUM, "--check", "list")
        ok(SUM, "--audit=list", folder)


@pytest.mark.parametrize("options", [[], ["--keyed"]])
@pytest.mark.parametrize("ending", [b"\r\n", b"\r", b" \t\n", b"\n\n  ", b"\n\xef\xbb\xbf"])
def test_lists_as_people_save_them(ending, options):
    file, *records = ok(SUM, "-r", *options, "t", input=KEY).splitlines()
    text = ending.join([b"", *records, file])
    assert passes(text, *options)
    relink("other")
    assert not passes(text, *options)


@pytest.mark.parametrize("comment", [
    "#", "# symlink to the mirror", "#symlink to the mirror", '# fifo "gone"', '##fifo "gone"',
    '#directory of "downloads"', '#fifos "gone"', ';fifo "gone"', f"#{64 * '0'}  gone"])
def test_comments_stay_comments(comment):
    assert passes(f"{comment}\n".encode() + LIST)


@pytest.mark.parametrize("line", [
    '#fifo "', '#fifo ""', '#fifo "t/fifo', '#fifo "t/fifo" more', '#fifo "t/fifo" -> "a"',
    '#symlink "t/my link"', '#symlink "t/my link" -> "a', '#symlink "t/my link" -> a',
    r'#fifo "t/fifo\"', r'#fifo "t/fifo\x00"', r'#fifo "t/fifo\x6"', r'#fifo "t/\qfifo"',
    f'#fifo "t/fifo" {63 * "0"}', f'#fifo "t/fifo" {65 * "0"}'])
def test_a_damaged_record_is_no_comment(line):
    assert not passes(LIST + line.encode())
    refused(call(SUM, "--check", "list"), 1, "line 5: ", "1 line is improperly formatted")


@pytest.mark.parametrize("mode", SECRETS)
def test_the_mac_is_as_the_man_page_says(mode):
    key = blake3(SECRETS[mode], derive_key_context=CONTEXT).digest()
    assert ok(SUM, "-r", mode, "t", input=KEY).splitlines()[1:] == [
        b"%s %s" % (record, blake3(record, key=key).hexdigest().encode()) for record in RECORDS]


@pytest.mark.parametrize("mode", SECRETS)
def test_a_record_cannot_be_rewritten_without_the_key(mode):
    text = ok(SUM, "-r", mode, "t", input=KEY)
    assert passes(text, mode)
    others, forged = b"".join(text.splitlines(True)[:-1]), b'#symlink "t/my link" -> "b"'
    relink("b")
    assert not passes(text.replace(b'"a"', b'"b"'), mode)
    assert b"changed: t/my link" in call(SUM, "--audit=list", mode, "t", input=KEY).stdout
    assert not passes(others + forged, mode)

    # It does not help to have had a file with the record's text hashed under the same key.
    Path("planted").write_bytes(forged)
    assert not passes(b"%s%s %s" % (others, forged, ok(SUM, mode, "planted", input=KEY)[:64]), mode)

    relink("a", "t/moved")
    assert not passes(text.replace(b"my link", b"moved"), mode)
    Path("list").write_bytes(text)
    assert b"moved: t/my link -> t/moved" in call(SUM, "--audit=list", mode, "t", input=KEY).stdout


def test_no_kind_of_record_can_be_added_to_a_keyed_list():
    text = ok(SUM, "-r", "--keyed", "t", input=KEY)
    for make, record in ((os.mkdir, b'#directory "t/x"'), (os.mkfifo, b'#fifo "t/y"')):
        name = record.split(b'"')[1]
        make(name)
        for mac in (b"", *(line[-65:] for line in text.splitlines()[1:])):
            assert not passes(text + record + mac, "--keyed")
        os.rename(name, name[2:])


def test_a_mac_needs_its_key():
    os.unlink("t/a")
    text = ok(SUM, "-r", "--keyed", "t", input=bytes(32))
    assert not passes(text) and not passes(text, "--keyed")
