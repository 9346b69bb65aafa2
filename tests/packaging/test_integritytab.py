# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The units that our generator makes for /etc/integritytab, and the script that they run.

test_integrity_guide.py boots systemd with both.
"""

import os
import subprocess

import pytest

from rig import ROOT
from rig.shell import run
from tests.guest.matrix import new_guest, slow

STOCK_GENERATOR = "/lib/systemd/system-generators/systemd-integritysetup-generator"
OTHER_LINES = ("before /dev/vda - integrity-algorithm=sha256\n",
               "after PARTLABEL=x /etc/blake3.key allow-discards\n")
OUR_LINE = "my-data PARTLABEL=data /etc/50%.key allow-discards,integrity-algorithm=blake3\n"
OUR_UNIT = r"systemd-integritysetup@my\x2ddata.service"


def contents(folder):
    return {str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else
            path.read_text() for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture
def generate(tmp_path, tmp_path_factory):
    script = (ROOT / "packaging/systemd/integrity-generator").read_text()
    (tmp_path / "generator").write_text(script.replace("@LIBDIR@", "/opt/a & b"))

    def generate(table, ours):
        """Return the files that systemd would use, once its own generator and ours have run."""
        normal, early, late = folders = [tmp_path_factory.mktemp("units") for _ in range(3)]
        (tmp_path / "table").write_text(table)
        setting = ("env", f"SYSTEMD_INTEGRITYTAB={tmp_path}/table", "SYSTEMD_LOG_TARGET=console")
        subprocess.run([*setting, STOCK_GENERATOR, *folders], capture_output=True)
        if ours:
            run(*setting, "sh", tmp_path / "generator", *folders)
        return contents(late) | contents(normal) | contents(early)

    return generate


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_our_line_gets_the_unit_of_any_other_and_hides_none(generate, ending):
    table = OUR_LINE.join(OTHER_LINES).replace("\n", ending)
    wanted = generate(table.replace("=blake3", "=sha1"), ours=False)
    wanted[OUR_UNIT] = wanted[OUR_UNIT].replace("=sha1", "=blake3").replace(
        "ExecStart=", 'ExecStart="/opt/a & b/blake3-kmod/integritysetup" ')
    assert generate(table, ours=True) == wanted


@pytest.mark.parametrize("table", ["", "".join(OTHER_LINES), f" #{OUR_LINE}{OTHER_LINES[0]}",
                                   OUR_LINE.replace("/etc/", "")])
def test_other_tables_get_no_further_command(generate, table):
    assert generate(table, ours=True) == generate(table, ours=False)


PRELUDE = """
exec 2>&1
modprobe dm-integrity
trap 'dmsetup remove_all' EXIT
. /disks
rm -f *; printf %032d 1 >key; printf %032d 2 >wrong
keyed='--integrity=blake3 --integrity-key-file=key --integrity-key-size=32'
format() {
    dd if=/dev/zero of=$disk bs=4096 count=1 conv=fsync status=none
    integritysetup format -q $disk --sector-size=4096 --tag-size=32 "$@" >/dev/null
}
attach() { unit systemd-integritysetup attach v $disk "$1" integrity-algorithm=blake3$2; }
set_flags() { printf "$1" | dd of=$disk bs=1 seek=24 conv=fsync status=none; }
# Write the first block with a wrong tag.
spoil() {
    integritysetup open $disk v $keyed --integrity-key-file=wrong
    dd if=/dev/zero of=/dev/mapper/v bs=4096 count=1 oflag=direct status=none
    integritysetup close v
}
"""
# The script, and a part of the table.
OPENED = {
    "plain": ("format $keyed; attach /tmp/key", " 32 J "),
    "twice": ("format $keyed; attach /tmp/key; attach /tmp/key", "already active"),
    "key with a newline": ("format $keyed; echo >>key; attach /tmp/key", " 32 J "),
    "small sectors": ("format $keyed --sector-size=512 --interleave-sectors=512\n"
                      "attach /tmp/key", " 32 J "),
    "first block damaged": ("format $keyed; spoil; attach /tmp/key", " 32 J "),
    "no journal": ("format $keyed; attach /tmp/key ,mode=direct,nofail", " 32 D "),
    "discards": ("format $keyed; attach /tmp/key ,allow-discards", "allow_discards"),
    "journal's options": ("format $keyed\n"
                          "attach /tmp/key ,journal-watermark=0%,journal-commit-time=5000",
                          "commit_time:5000"),
    "data device": ("format $keyed --data-device=$data; attach /tmp/key ,data-device=$data",
                    "meta_device:"),
    "unknown option": ("format $keyed; attach /tmp/key ,novel", "unknown option 'novel'"),
}
# The script, and a part of the message.
REFUSED = {
    "no key": ("format --integrity=blake3; attach -", "needs a key file"),
    "missing key": ("format --integrity=blake3; attach /tmp/none", "Cannot read /tmp/none"),
    "empty key": ("format --integrity=blake3; : >key; attach /tmp/key", "/tmp/key"),
    "short key": ("format $keyed; printf %031d 1 >key; attach /tmp/key", "/tmp/key"),
    "wrong key": ("format $keyed; attach /tmp/wrong", "is not the key of v"),
    "open with a wrong key": ("format $keyed; cp wrong key; integritysetup open $disk v $keyed\n"
                              "attach /tmp/key", "is not the key of v"),
    "volume with no key": ("format --integrity=blake3; attach /tmp/key", "is not the key of v"),
    "short tags": ("format $keyed --tag-size=4; attach /tmp/key", "short enough to guess"),
    "told to recalculate": (r"format $keyed; set_flags '\32'; attach /tmp/key", "insecure"),
    "told that it crashed": (r"format $keyed; set_flags '\34'; attach /tmp/key", "bitmap mode"),
    "blank disk": ("dd if=/dev/zero of=$disk bs=4096 count=1; attach /tmp/key", "not a valid"),
    "another spelling": ("format $keyed; attach /tmp/key -keyed", "write only"),
    "bitmap": ("format $keyed; attach /tmp/key ,mode=bitmap", "takes mode=journal"),
}
OPEN_WITH_NO_KEY = """format --integrity=blake3; integritysetup open $disk v --integrity=blake3
                      attach /tmp/key"""
# The tag of a discarded block is the same for any key, so anyone could have written it.
FORGE = """
format $keyed --data-device=$data; attach /tmp/key ,data-device=$data,allow-discards 2>/dev/null
blkdiscard -l 4096 /dev/mapper/v; integritysetup close v
printf forged | dd of=$data conv=fsync status=none
for option in '' ,allow-discards; do
    [ -z "$option" ] || echo with discards
    attach /tmp/key ,data-device=$data$option
    dd if=/dev/mapper/v of=block bs=4096 count=1 iflag=direct status=none && head -c 6 block
    integritysetup close v
done
"""


@pytest.fixture(scope="module", params=["6.12", *slow("6.1", "7.3")])
def results(request, tmp_path_factory):
    folder, guest = tmp_path_factory.mktemp("integritytab"), new_guest(request.param)
    guest.add_module("dm-integrity")
    guest.add_program("integritysetup", "dmsetup")
    guest.add_file("bin/unit", ROOT / "packaging/systemd/integritysetup")
    for name in ("disk", "data"):
        (folder / name).write_bytes(bytes(1 << 20))
    guest.add_file("disks", "".join(f"{name}={guest.add_disk(folder / name)}\n"
                                    for name in ("disk", "data")))
    cases = {name: f"{script}; dmsetup table --showkeys v" for name, (script, _) in OPENED.items()}
    cases |= {name: f"{script} || echo failed; dmsetup ls" for name, (script, _) in REFUSED.items()}
    cases["open with no key"] = OPEN_WITH_NO_KEY
    cases["forged tags"] = FORGE
    return guest.run({name: PRELUDE + script for name, script in cases.items()})


@pytest.mark.parametrize("case", OPENED)
def test_it_opens_with_the_key(results, case):
    output = results[case].check()
    assert f" internal_hash:blake3:{(b'%032d' % 1).hex()}" in output and OPENED[case][1] in output


@pytest.mark.parametrize("case", REFUSED)
def test_it_fails_and_leaves_the_volume_closed(results, case):
    output = results[case].check()
    assert output.endswith("failed\nNo devices found\n") and REFUSED[case][1] in output


def test_only_discards_let_a_tag_be_forged_and_the_unit_says_so(results):
    refused, accepted = results["forged tags"].check().split("with discards\n")
    assert "Invalid or incomplete" in refused and "without the key" not in refused
    assert "can be changed without the key" in accepted and accepted.endswith("forged")


def test_a_volume_that_is_open_with_no_key_fails_the_unit(results):
    assert "already exists" in results["open with no key"].check(status=5)
