# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3-verity build: an image holds what its input held, or the build names the file."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path
from stat import S_IFCHR, S_IFLNK, S_IFREG

import pytest

from rig import BUILD
from rig.shell import which
from tests.tools.odd_files import (
    ACCESS,
    FOLDER,
    KINDS,
    PRIVATE,
    YEAR_2040,
    YEAR_2200,
    File,
    acl,
    member,
    odd_files,
    write_archive,
    write_folder,
    write_members,
)
from tests.tools.programs import VERITY, GiB, MiB, call, next_second, noise, ok, poke, refused

EPOCH = {"SOURCE_DATE_EPOCH": "1700000000"}
PLAIN = {"dir": FOLDER, "dir/file": File(data=b"unmistakable" * 1000), "other": File(data=b"x")}


@pytest.fixture(autouse=True)
def scratch_is_removed(in_scratch_folder, monkeypatch):
    os.mkdir("scratch")
    monkeypatch.setenv("TMPDIR", os.path.abspath("scratch"))
    yield
    assert not os.listdir(os.environ["TMPDIR"])


def build(source, *options, **how):
    return json.loads(ok(VERITY, "build", "--json", source, "image", *options, **how))


def refuses(source, options, *words, **how):
    Path("image").write_bytes(b"old")
    done = call(VERITY, "build", source, "image", *options, **how)
    refused(done, 1, *words)
    assert Path("image").read_bytes() == b"old"
    return done.stderr


def for_mkfs(words):
    return [f"--mkfs-option={word}" for word in words.split()]


def wrapped(program, script):
    """The environment in which that shell script, with a function "real", is the program."""
    os.makedirs("bin", exist_ok=True)
    Path("bin", program).write_text(f'#!/bin/sh\nreal() {{ {which(program)} "$@"; }}\n{script}\n')
    Path("bin", program).chmod(0o755)
    return {"PATH": f"{os.path.abspath('bin')}:{os.environ['PATH']}"}


def debugfs(command):
    return ok(which("debugfs"), "-R", command, "image", env={"TZ": "UTC"}).decode()


@pytest.mark.parametrize("beside", [[], [f"a{n:0200}" for n in range(50)]], ids=["few", "many"])
def test_erofs_keeps_names_like_lost_and_found(beside):
    names = ["lost+found", "lost+found.txt", "lost+founc", "lost+foune", *beside]
    write_folder("folder", {name: File(data=name.encode()) for name in names})
    build("folder")
    ok(which("fsck.erofs"), "--extract=out", "image")
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {n: n for n in names}


@pytest.mark.parametrize("options", ["--exclude-path=lost+found", "--exclude-regex lost.found$"])
def test_erofs_leaves_out_a_lost_and_found_that_is_excluded(options):
    write_folder("folder", {"lost+found": File(), "lost+found.txt": File()})
    build("folder", *for_mkfs(options))
    ok(which("fsck.erofs"), "--extract=out", "image")
    assert os.listdir("out") == ["lost+found.txt"]


def test_a_changed_file_leaves_the_blocks_of_the_others_alone():
    files = {f"{n:03}": File(data=noise(5000 + n)) for n in range(200)}
    versions = []
    for first in (noise(100), noise(9000)):
        write_archive("archive", files | {"000": File(data=first)})
        size, image = build("archive", env=EPOCH)["hash_offset"], Path("image").read_bytes()
        versions.append({image[at:at + 4096] for at in range(0, size, 4096)})
    assert len(versions[1] - versions[0]) <= 8


def test_ext4_keeps_a_date_after_2038():
    write_folder("folder", {"file": File(time=YEAR_2040)})
    build("folder", "--fs=ext4")
    assert "mtime: 0x83aa7e80:00000001 -- Sun Jan  1 00:00:00 2040" in debugfs("stat file")
    refuses("folder", ["--fs=ext4", *for_mkfs("-I 128")], "file in folder", "date")


@pytest.mark.parametrize("source", [write_folder, write_archive])
@pytest.mark.parametrize("options", ["", "-no-xattrs"])
def test_squashfs_never_opens_a_file_to_more_users(source, options):
    source("input", {"private": PRIVATE})
    refuses("input", ["--fs=squashfs", *for_mkfs(options)], "private in input", "ACL")


def test_squashfs_drops_an_acl_that_only_grants_if_it_is_told_to():
    write_folder("folder", {"log": File(S_IFREG | 0o640, xattrs={ACCESS: acl(6, 4, 4, 4, 0)})})
    refuses("folder", ["--fs=squashfs"], "log in folder", ACCESS)
    build("folder", "--fs=squashfs", *for_mkfs("-no-xattrs"))


@pytest.mark.parametrize("kinds,file", [
    (["squashfs"], File(time=-1)), (["squashfs"], File(time=YEAR_2200)),
    (["ext4"], File(time=2**35)), (["ext4"], File(xattrs={"user.big": noise(5000)})),
    (["erofs", "squashfs"], File(xattrs={"system.nfs4_acl": b"x"})),
    (["erofs"], File(xattrs={"user.big": noise(65536)})),
    (KINDS, File(S_IFCHR, device=(4096, 0))), (KINDS, File(owner=(2**32, 0))),
    (KINDS, File(xattrs={"names": b"x"})),
    (["erofs"], File(S_IFLNK, b"x" * 4096))])
def test_what_a_file_system_cannot_hold_is_refused_by_name(kinds, file):
    write_archive("archive", {"culprit": file})
    for kind in kinds:
        refuses("archive", [f"--fs={kind}"], "culprit")


def test_the_longest_name_is_packed_or_refused_by_name():
    write_folder("folder", {"x" * 255: File()})
    done = call(VERITY, "build", "folder", "image")
    if done.returncode:
        refused(done, 1, "x" * 255)
    else:
        assert b"x" * 255 in Path("image").read_bytes()


MKFS = {"erofs": "mkfs.erofs", "squashfs": "mksquashfs", "ext4": "mke2fs"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("change,words", [
    ("rm -r copy/dir", "leave it out"), ("chmod 600 copy/other", "mode"),
    ("printf y >copy/other", "contents"), ("touch copy/more", "add more"),
    ("rm copy/link; cp -p copy/other copy/link", "hard links"),
    ("ln -sf there copy/soft", "contents")])
def test_a_faulty_mkfs_is_caught(kind, change, words):
    write_folder("folder", PLAIN | {"link": File(link="other"), "soft": File(S_IFLNK, b"where")})
    env = wrapped(MKFS[kind], f"""cp -a folder copy; {change}
        for word; do shift; set -- "$@" "$(echo "$word" | sed 's,/folder$,/copy,')"; done
        real "$@" """)
    refuses("folder", [f"--fs={kind}"], words, env=env | EPOCH)


@pytest.mark.parametrize("change", ["printf y >folder/other", "touch folder/dir/new"])
def test_a_folder_that_changes_during_the_build(change):
    write_folder("folder", PLAIN)
    refuses("folder", for_mkfs("-zlz4"), "changed during the build",
            env=wrapped("mkfs.erofs", f'real "$@"; {change}') | EPOCH)


def test_the_kernels_own_files_are_refused():
    write_folder("folder", PLAIN)
    script = f"mount --rbind /proc/sys/kernel/random folder/dir && {VERITY} build folder image"
    refused(call("unshare", "--map-root-user", "--mount", "sh", "-c", script), 1, "folder/dir",
            "unmount")


def test_a_file_system_that_is_mounted_inside_is_packed():
    write_folder("folder", PLAIN)
    ok("unshare", "--map-root-user", "--mount", "sh", "-c", "mount -t tmpfs none folder/dir && "
       f"echo inside >folder/dir/new && {VERITY} build folder image --fs=ext4")
    assert debugfs("cat dir/new") == "inside\n"


@pytest.mark.parametrize("script,words", [
    ("exit 3", "status 3"), ("kill -SEGV $$", "Segmentation fault"), ("true", "no superblock"),
    ('real "$@"; for image; do [ -f $image ] && truncate -s 4096 $image; done; true', "cut short")])
def test_a_failure_of_mkfs_is_not_put_down_to_the_disk(script, words):
    write_folder("folder", PLAIN)
    message = refuses("folder", [], words, env=wrapped("mkfs.erofs", script))
    assert b"full" not in message and b"room" not in message


def test_the_blocks_of_erofs_do_not_follow_the_builders_pages():
    write_folder("folder", PLAIN)
    # Debian's builds for x86 make no larger blocks, so this stands for one on other pages.
    env = wrapped("mkfs.erofs", r"""
        for word; do
            shift; case $word in -b4096) small=1; continue;; /proc/*) image=$word;; esac
            set -- "$@" "$word"
        done
        real -Enosbcrc "$@"
        [ $small ] && exit
        truncate -s 1M $image; printf '\16' | dd of=$image bs=1 seek=1036 conv=notrunc""")
    build("folder", env=env)
    assert Path("image").read_bytes()[1036] == 12


def test_ext4_does_not_grow_with_holes():
    write_folder("folder", {"sparse": File(data=b"end", hole=GiB // 4)})
    assert build("folder", "--fs=ext4")["hash_offset"] < 2 * MiB


@pytest.mark.parametrize("options", ["", "-b 16384"])
def test_ext4_has_room_for_many_files_with_many_holes(options):
    write_folder("folder", {str(n): File(data=(b"x" + bytes(8191)) * 5) for n in range(600)})
    build("folder", "--fs=ext4", *for_mkfs(options))
    ok(which("e2fsck"), "-fn", "image")


def test_verity_blocks_are_no_larger_than_the_file_systems():
    ok(which("mke2fs"), "-t", "ext4", "-b", "1024", "fs", "8M")
    assert build("fs")["data_block_size"] == 1024
    assert build("fs", "--data-block-size=512")["data_block_size"] == 512
    for option in ("--data-block-size", "--sector-size"):
        refuses("fs", [f"{option}=4096"], "1024 bytes", option)
    write_folder("folder", PLAIN)
    assert build("folder", "--fs=ext4", *for_mkfs("-b 2048"))["data_block_size"] == 2048
    refuses("folder", ["--sector-size=4096", "--hash-block-size=1024"], "--sector-size")
    refuses("folder", ["--sector-size=1024"], "512 or 4096")


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_system_that_is_cut_short(kind):
    write_folder("folder", {"file": File(data=noise(100_000))})
    size = build("folder", f"--fs={kind}")["hash_offset"]
    Path("fs").write_bytes(Path("image").read_bytes()[:size])
    assert "cmdline" in build("fs")
    os.truncate("fs", size - 8192)
    refuses("fs", [], "fs is cut short")


@pytest.mark.parametrize("data", [noise(10_000), bytes(MiB), gzip.compress(noise(10_000))],
                         ids=["noise", "zeros", "gzip"])
def test_other_data_is_protected_but_not_booted(data):
    Path("data").write_bytes(data)
    done = call(VERITY, "build", "data", "image", "--gpt")
    assert done.returncode == 0 and b"no file system" in done.stderr
    assert b"roothash" not in done.stdout + Path("image.json").read_bytes()
    assert Path("image").read_bytes()[MiB:].startswith(data)


@pytest.mark.parametrize("kind,options", [
    ("ext4", "-E root_owner=0:0"), ("ext4", "-qEstride=4 -O metadata_csum"),
    ("ext4", "-O inline_data -U clear"), ("erofs", "-U 01234567-89AB-cdef-0123-456789abcdef"),
    ("erofs", "--exclude-path=other --force-uid=7 -T5 -x-1"),
    ("squashfs", "-comp zstd -force-gid 7 -root-mode 700 -e other")])
def test_options_for_mkfs_keep_a_build_reproducible(kind, options):
    write_archive("archive", PLAIN | {"large": File(data=noise(9 * MiB))})
    first = build("archive", f"--fs={kind}", *for_mkfs(options), env=EPOCH)
    next_second()
    assert build("archive", f"--fs={kind}", *for_mkfs(options), env=EPOCH) == first


def test_the_owner_that_is_given_to_mke2fs_counts():
    write_folder("folder", PLAIN)
    options = ["--fs=ext4", *for_mkfs("-E root_owner=12:34")]
    assert build("folder", *options, env=EPOCH) == build("folder", *options, env=EPOCH)
    assert "User:    12   Group:    34" in debugfs("stat /")


@pytest.mark.parametrize("kind,options", [
    ("ext4", "-U random"), ("ext4", "-Utime"), ("ext4", "-O mmp"), ("ext4", "-E root_owner"),
    ("squashfs", "-not-reproducible"), ("squashfs", "-mkfs-time now")])
def test_options_that_cannot_be_reproducible(kind, options):
    write_folder("folder", PLAIN)
    refuses("folder", [f"--fs={kind}", *for_mkfs(options)], "SOURCE_DATE_EPOCH", env=EPOCH)


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_needs_no_root_and_gives_everyone_the_same_image(kind):
    write_archive("archive", odd_files(kind))
    wanted = build("archive", f"--fs={kind}", env=EPOCH)
    assert "cmdline" in wanted
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, f"{home}/{part}", symlinks=True)
        shutil.copy("archive", home)
        ok("chmod", "-R", "a+rwX", home)
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
        printed = ok("bin/blake3-verity", "build", "--json", "archive", "image", f"--fs={kind}",
                     cwd=home, env=EPOCH | {"TMPDIR": home, "LC_ALL": "C.UTF-8"}, umask=0o277,
                     **user)
        assert json.loads(printed) == wanted
        assert sorted(os.listdir(home)) == ["archive", "bin", "image", "image.json", "lib"]


@pytest.mark.parametrize("kind", ["erofs", "ext4"])
@pytest.mark.parametrize("options", [
    "--format=pax --acls --numeric-owner --xattrs --sparse", "--xattrs --xattrs-include=*"])
def test_gnu_tar_gives_the_same_image_as_its_folder(kind, options):
    write_folder("folder", PLAIN | {"private": PRIVATE, "é": File(data=b"end", hole=MiB),
                                    "n" * 200: File(link="other", xattrs={"user.a": b"b"})})
    ok("tar", "-cf", "archive", "-C", "folder", *options.split(), ".")
    assert build("archive", f"--fs={kind}", env=EPOCH) == build("folder", f"--fs={kind}", env=EPOCH)


@pytest.mark.parametrize("kind", KINDS)
def test_inside_fakeroot(kind):
    write_archive("archive", {".": FOLDER, "null": File(S_IFCHR | 0o666, device=(1, 3))})
    wanted = build("archive", f"--fs={kind}", env=EPOCH)
    for source in ("archive", "folder"):
        script = ("mkdir -p folder; tar -xf archive -C folder; "
                  f"{VERITY} build --json --fs={kind} {source} image")
        assert json.loads(ok("fakeroot", "sh", "-ec", script, env=EPOCH)) == wanted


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


def test_the_scratch_folder_goes_when_the_build_is_killed():
    write_archive("archive", PLAIN)
    env = os.environ | wrapped("mkfs.erofs", "echo started >&2; exec sleep 9999")
    with subprocess.Popen([VERITY, "build", "archive", "image"], stderr=subprocess.PIPE, env=env,
                          start_new_session=True) as process:
        assert process.stderr.readline() == b"started\n" and os.listdir("scratch")
        os.killpg(process.pid, signal.SIGKILL)
        # This ends only when the process that removes the folder has ended too.
        process.stderr.read()
    assert not os.listdir("scratch")
