# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3-verity build: an archive gives what GNU tar would unpack, or is refused for the cause."""

import gzip
import json
import os
import random
import tarfile
import zlib
from dataclasses import replace
from pathlib import Path
from stat import S_IFLNK

import pytest

from rig.shell import which
from tests.tools.programs import VERITY, MiB, call, noise, ok, poke
from tests.tools.verity.builder.building import EPOCH, PLAIN, build, debugfs, refuses, wrapped
from tests.tools.verity.builder.odd_files import (
    FOLDER,
    PRIVATE,
    File,
    member,
    write_archive,
    write_folder,
    write_members,
)

pytestmark = pytest.mark.usefixtures("scratch_is_removed")

GNU, USTAR = b"ustar  \0", b"ustar\x0000"
FIELDS = {"name": (0, 100), "mode": (100, 8), "uid": (108, 8), "gid": (116, 8), "size": (124, 12),
          "mtime": (136, 12), "type": (156, 1), "link": (157, 100), "magic": (257, 8),
          "major": (329, 8), "minor": (337, 8), "prefix": (345, 155)}


def raw(name, data=b"", **fields):
    """A header with any bytes in its fields, and its data."""
    block = bytearray(512)
    fields = {"name": name, "mode": 0o777 if fields.get("type") == "2" else 0o4755, "uid": 0,
              "gid": 0, "size": len(data), "mtime": 1, "type": "0", "magic": USTAR} | fields
    for key, value in fields.items():
        start, size = FIELDS[key]
        value = b"%0*o" % (size - 1, value) if isinstance(value, int) else os.fsencode(value)
        block[start:start + len(value)] = value
    block[148:156] = b"%06o\0 " % (sum(block) + 8 * ord(" "))
    return bytes(block) + data + bytes(-len(data) % 512)


def pax(*records, type="x"):
    lines = [os.fsencode(f" {record}\n") for record in records]
    sizes = [len(line) + len(str(len(line) + len(str(len(line))))) for line in lines]
    data = b"".join(b"%d%s" % pair for pair in zip(sizes, lines, strict=True))
    return raw("pax", data, type=type)


def long_name(name, type="L"):
    return raw("././@LongLink", name.encode() + b"\0", type=type, magic=GNU)


def write_raw(*parts):
    Path("archive").write_bytes(raw("./", type="5", mode=0o755) + b"".join(parts) + bytes(1024))


def assert_gnu_tar_agrees():
    """Owners need fakeroot, in which tar cannot set attributes, so each is compared by itself."""
    for shell, unpack, option in [
            (["fakeroot", "sh"], "--numeric-owner", "--mkfs-option=-x-1"),
            (["sh"], "--no-same-owner --xattrs", "--all-root")]:
        script = f"""rm -rf folder; mkdir folder; umask 22; tar {unpack} -xpf archive -C folder
            {VERITY} build --json {option} folder image"""
        unpacked = ok(*shell, "-ec", script, env=EPOCH | {"LC_ALL": "C.UTF-8"})
        assert build("archive", option, env=EPOCH) == json.loads(unpacked)


A, B = raw("a", b"one"), raw("b", b"two")
SPARSE = ["GNU.sparse.size=2000", "GNU.sparse.numblocks=2"]
HONOURED = {
    "global owner": [pax("uid=1234", "gid=5", type="g"), A, pax("uid=7"), B, raw("c")],
    "second global header": [pax("uid=1234", type="g"), A, pax("gid=5", type="g"), B],
    "global header in between": [pax("gid=7"), pax("uid=9", "gid=9", type="g"), A],
    "comment of git": [pax("comment=" + "0" * 40, type="g"), A],
    "long name, then path": [long_name("long"), pax("path=pax"), A],
    "path, then long name": [pax("path=pax"), long_name("long"), A],
    "long target": [long_name("long", "K"), pax("linkpath=pax"), raw("a", type="2", link="own")],
    "two long names": [long_name("one"), long_name("two"), A],
    "two pax headers": [pax("uid=1", "path=one"), pax("gid=2"), A],
    "repeated keyword": [pax("uid=1", "uid=2"), A],
    "pax size": [pax("size=3"), raw("a", b"one", size=0), B],
    "folder with a size": [raw("d", B, type="5")],
    "link with a size": [pax("size=1024"), raw("l", type="2", link="b"), B],
    "hard link with a size": [A, raw("h", type="1", link="a", size=3), B],
    "old folder": [raw("d/", B, type="\0", magic=b"")],
    "prefix": [raw("a", prefix="p/q"), raw("b", prefix="00000000001", magic=GNU)],
    "full fields": [raw("n" * 100, mode=b"00000777", uid=b"77777777", link="l" * 100, type="2")],
    "spaces": [raw("a", mode=b"   644 \0", uid=b"    12 \0", gid=b"\0" * 8)],
    "base 256": [raw("a", uid=b"\x80" + (2**31).to_bytes(7), magic=GNU)],
    "type in the mode": [raw("a", b"one", mode=0o40755), raw("b", b"two", type="7")],
    "label and dump": [raw("label", type="V"), raw("d/", b"Ya\0\0", type="D", magic=GNU), A],
    "escaped attribute": [pax("SCHILY.xattr.user.a%3Db%25c%20d=1"), A],
    "both attributes": [pax("LIBARCHIVE.xattr.user.a=eA", "SCHILY.xattr.user.a=y"), A],
    "folder again": [pax("SCHILY.xattr.user.a=1"), raw("e", type="5"), raw("e", type="5", uid=1)],
    "encodings": [pax("path=e\u0301", "uname=\udce9", "gname=é", "SCHILY.xattr.user.é=\udcff"), A,
                  pax("hdrcharset=BINARY", "path=\udce9"), B],
    "large header": [pax("comment=" + "x" * 2 * MiB, "uid=1"), A],
    "sparse": [pax(*SPARSE, "GNU.sparse.name=real", "path=not", "GNU.sparse.map=512,512,1997,3"),
               raw("a", noise(515))],
}
REFUSED = {
    "global path": ("global header", pax("path=b", type="g"), A),
    "global size": ("global header", pax("size=0", type="g"), A),
    "global attribute": ("global header", pax("SCHILY.xattr.user.a=1", type="g"), A),
    "global twice": ("global header", pax("uid=1", "uid=2", type="g"), A),
    **{record: ("malformed", pax(record), A)
       for record in ("uid=me", "uid=", "gid=-1", "uid=1x", "size=1e3", "mtime=now", "no value")},
    "long time": ("malformed", pax("mtime=" + "1" * MiB), A),
    "long rule": ("ACL", pax(f"SCHILY.acl.access=user:{'x' * MiB}:r--"), A),
    "octal": ("malformed", raw("a", uid=b"me")),
    "blank": ("malformed", raw("a", uid=b" " * 8)),
    "negative": ("malformed", raw("a", size=b"\xff" * 12)),
    "length": ("malformed", raw("pax", b"99 uid=1\n", type="x"), A),
    "no member": ("header is missing", pax("uid=1")),
    "huge header": ("64 MiB", raw("pax", type="x", size=2**30)),
    "volume": ("another volume", raw("a", b"rest", type="M", magic=GNU)),
    "link with data": ("contents", A, pax("size=3"), raw("h", b"new", type="1", link="a")),
    "empty target": ("no target", raw("a", type="2")),
    "device": ("device", pax("SCHILY.devmajor=8"), raw("a", type="4", major=1, minor=1)),
    "bsdtar": ("bsdtar", pax("LIBARCHIVE.xattr.user.a=eA"), A),
    "holes of Solaris": ("SUN.holesdata", pax("SUN.holesdata= 0 1 3"), A),
    "NFSv4": ("SCHILY.acl.ace", pax("SCHILY.acl.ace=owner@:r::allow"), A),
    "no mask": ("ACL", pax("SCHILY.acl.access=user::rw-,user:1:rw-,group::---,other::---"), A),
    **{f"map {text}": ("sparse", pax(*SPARSE, f"GNU.sparse.map={text}"), A)
       for text in ("0,1,1998,2", "0,3", "1997,3,0,0", "1990,10", "1997,3,2000")},
}


@pytest.mark.parametrize("name", HONOURED)
def test_it_is_read_as_gnu_tar_reads_it(name):
    write_raw(*HONOURED[name])
    assert_gnu_tar_agrees()


@pytest.mark.parametrize("seed", range(3))
def test_such_members_in_any_order(seed):
    # After a dump of a folder, GNU tar sets only the last attributes of one that comes again.
    cases = [b"".join(parts) for name, parts in HONOURED.items() if name != "label and dump"]
    write_raw(*random.Random(seed).sample(cases, len(cases)))
    assert_gnu_tar_agrees()


@pytest.mark.parametrize("name", REFUSED)
def test_what_programs_disagree_on_is_refused(name):
    words, *parts = REFUSED[name]
    write_raw(*parts)
    refuses("archive", [], words)


def test_times_and_labels():
    write_raw(pax("mtime=16.25", type="g"), pax("RHT.security.selinux=etc_t"), A,
              pax("mtime=-1.75"), B)
    build("archive", "--fs=ext4")
    quarter = f"{250_000_000 << 2:08x}"
    assert f"mtime: 0x00000010:{quarter}" in debugfs("stat a")
    assert f"mtime: 0xfffffffe:{quarter}" in debugfs("stat b")
    assert "security.selinux (6) = 65 74 63 5f 74 00" in debugfs("ea_list a")


@pytest.mark.parametrize("options", [
    "-H v7", "-H ustar", "-H gnu -S -V label", "-H oldgnu -S -g snapshot",
    *(f"-H pax -S --sparse-version={version}" for version in ("0.0", "0.1", "1.0"))])
def test_every_format_of_gnu_tar(options):
    write_folder("folder", PLAIN | {"holes": File(), "hole": File(), "link": File(link="other")})
    for n in range(60):
        poke("folder/holes", 16384 * n + 8192, noise(n + 1))
    os.truncate("folder/hole", MiB)
    ok("tar", "-cf", "archive", *options.split(), "-C", "folder", ".")
    assert build("archive", env=EPOCH) == build("folder", env=EPOCH)


@pytest.mark.parametrize("user", ["é", "\udce9", "4000000000", "nobody:rw-:4000000000"])
def test_the_user_in_an_acl_needs_no_locale(user):
    passwd = raw("etc/passwd", os.fsencode(f"{user}:x:4000000000:1::/:\n"))
    rule = user if ":" in user else f"{user}:rw-"
    text = f"user::rw-,user:{rule},group::r--,mask::rw-,other::---"
    write_raw(passwd, pax(f"SCHILY.acl.access={text}"), A)
    build("archive", "--fs=ext4")
    assert "Mode:  04660" in debugfs("stat a")
    assert "06 00 00 28 6b ee" in debugfs("ea_get -x a system.posix_acl_access")


def test_the_names_in_an_acl_are_those_of_the_archive():
    text = {"SCHILY.acl.access": "user::rw-\nuser:daemon:rw-\ngroup::---\nmask::rw-\nother::---\n"}
    passwd = {"etc/passwd": File(data=b"root:x:0:0::/:\ndaemon:x:1234:1::/:\n")}
    named = replace(PRIVATE, xattrs={})
    write_members("archive", member("private", named, **text))
    refuses("archive", [], "private", "daemon")
    write_members("archive", member("private", named, **text), member(*passwd.copy().popitem()))
    write_archive("numbers", {"private": PRIVATE} | passwd)
    assert build("archive", env=EPOCH) == build("numbers", env=EPOCH)


def test_an_untidy_archive_gives_what_unpacking_it_would():
    old, new, link = File(data=b"old"), File(data=b"new"), File(S_IFLNK, b"/")
    closed = replace(FOLDER, mode=FOLDER.mode & ~0o77)
    write_members("untidy", *(member(*entry) for entry in [
        ("/a//b/./file", old), ("kept", File(link="./a/b/file")), ("./a/b/file", new),
        ("a/", closed), ("c", link), ("c", FOLDER), ("c/d", new), ("e/f", old), ("e", link)]))
    write_archive("tidy", {".": FOLDER, "a": closed, "a/b": FOLDER, "a/b/file": new, "c": FOLDER,
                           "c/d": new, "e": link, "kept": old})
    assert build("untidy", env=EPOCH) == build("tidy", env=EPOCH)


@pytest.mark.parametrize("name,file,words", [
    ("../../escaped", File(), "'..'"), ("link/escaped", File(), "symbolic link"),
    ("hard", File(link="../../archive"), "hard link"), ("hard", File(link="/etc/passwd"), "hard"),
    ("x" * 256, File(), "too long"), ("x/" * 2000, FOLDER, "too long"), (".", File(), "folder")],
    ids=range(7))
def test_no_member_leads_out_of_the_archive(name, file, words):
    write_members("archive", member("link", File(S_IFLNK, os.getcwdb())), member(name, file))
    refuses("archive", [], words)
    assert sorted(os.listdir()) == ["archive", "image", "scratch"]


@pytest.mark.parametrize("compressor", ["cat", "gzip", "bzip2", "xz", "zstd"])
def test_compressed_and_piped_archives(compressor):
    write_archive("archive", PLAIN | {"large": File(data=noise(MiB))})
    wanted = build("archive", env=EPOCH)
    packed = ok(compressor, input=Path("archive").read_bytes())
    Path("packed").write_bytes(packed)
    assert build("packed", env=EPOCH) == build("-", env=EPOCH, input=packed) == wanted
    refuses("/dev/stdin", [], "cut short", input=packed[:len(packed) // 2])
    if compressor != "cat":
        refuses("-", [], "cut short", input=packed[:-2])
        poke("packed", len(packed) // 2)
        refuses("packed", [], "damaged")


def test_an_archive_that_is_cut_anywhere_or_goes_on():
    write_archive("archive", PLAIN)
    whole = Path("archive").read_bytes()
    with tarfile.open("archive") as archive:
        last = archive.getmembers()[-1]
    for size in (512, 700, 1024, 5000, last.offset, last.offset_data, last.offset_data + 512):
        Path("cut").write_bytes(whole[:size])
        refuses("cut", [], "cut short")
    refuses("-", [], "tar -A", input=whole + whole)
    refuses("-", [], "no tar archive", input=b"")


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_an_archive_with_a_bad_start_is_not_taken_for_other_data(pack):
    alone, several = raw("a", noise(MiB)) + bytes(1024), A + B + bytes(1024)
    flipped = [alone[:at] + b"\x7f" + alone[at + 1:] for at in (0, 101, 130, 150, 156, 258, 511)]
    for data in (*flipped, alone[:110], alone[:300], alone[:511], bytes(512) + several[512:],
                 noise(1024) + several[1024:]):
        Path("input").write_bytes(pack(data))
        refuses("input", [], "cut short or damaged")


@pytest.mark.parametrize("name", ["root.tar", "root.tar.xz", "root.tgz"])
def test_a_file_that_is_named_as_an_archive_must_be_one(name):
    for data in (b"<html>404</html>", b"\xfd7z", b"X" + gzip.compress(A)[1:], bytes(10240)):
        Path(name).write_bytes(data)
        refuses(name, [], "no tar member")


def test_a_file_system_that_holds_an_archive_is_no_archive():
    write_folder("folder", {"inner": File(data=(A + B) * 10)})
    ok(which("mkfs.erofs"), "root.tar", "folder")
    assert "cmdline" in build("root.tar")


def test_a_sound_archive_is_not_called_damaged():
    write_archive("archive", PLAIN)
    whole = Path("archive").read_bytes()
    wanted = build("archive", env=EPOCH)
    for command in ("zstd --long", "xz --lzma2=dict=200MiB,mf=hc3", "xz --x86 --lzma2", "lzma"):
        assert build("-", env=EPOCH, input=ok(*command.split(), input=whole)) == wanted

    # This xz header has a filter that no liblzma knows, and the right checksum.
    xz = bytearray(ok("xz", "-T1", input=whole))
    xz[14] = 0x3f
    xz[20:24] = zlib.crc32(xz[12:20]).to_bytes(4, "little")
    # This zstd header names a dictionary.
    zstd = ok("zstd", input=whole)
    zstd = zstd[:4] + bytes([zstd[4] | 1, zstd[5], 7]) + zstd[6:]
    for data, words, env in [
            (ok("zstd", "--long=31", input=whole), "--long=31", {}), (xz, "newer liblzma", {}),
            (zstd, "dictionary", {}), (gzip.compress(whole), "install", {"PATH": "/nowhere"})]:
        assert b"damaged" not in refuses("-", [], words, input=bytes(data), env=env)


@pytest.mark.slow
def test_the_work_grows_in_step_with_the_number_of_members():
    """The order is the worst for a sorted array.  mkfs does not run, since its time is its own."""
    env, seconds = wrapped("mkfs.erofs", "exit 1"), []
    for count in (100_000, 400_000):
        write_raw(*(raw(f"{n:06}", type="6") for n in range(count, 0, -1)))
        done = call("time", "-o", "cost", "-f", "%U", VERITY, "build", "archive", "image", env=env)
        assert b"mkfs.erofs failed" in done.stderr
        seconds.append(float(Path("cost").read_text().split()[-1]))
    assert seconds[1] < 9 * seconds[0]
