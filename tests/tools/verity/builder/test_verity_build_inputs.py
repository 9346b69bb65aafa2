# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3-verity build: an image holds what its input held, or the build names the file."""

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from stat import S_IFCHR, S_IFLNK, S_IFREG

import pytest

from rig import BUILD
from rig.shell import which
from tests.tools.programs import VERITY, GiB, MiB, call, next_second, noise, ok, refused
from tests.tools.verity.builder.building import (
    EPOCH,
    PLAIN,
    build,
    debugfs,
    for_mkfs,
    refuses,
    wrapped,
)
from tests.tools.verity.builder.odd_files import (
    ACCESS,
    FOLDER,
    KINDS,
    PRIVATE,
    YEAR_2040,
    YEAR_2200,
    File,
    acl,
    member,
    newer_tools,
    odd_files,
    write_archive,
    write_folder,
)

pytestmark = pytest.mark.usefixtures("scratch_is_removed")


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


def build_after(mount, source="folder"):
    return call("unshare", "--map-root-user", "--mount", "sh", "-ec",
                f"{mount}; {VERITY} build {source} image --fs=ext4")


def test_the_kernels_own_files_are_refused():
    refused(build_after("true", "/proc/sys/kernel/random"), 1, "running kernel")


@pytest.mark.parametrize("mount,place", [
    ("-t tmpfs none", "dir"), ("--rbind /proc/sys/kernel/random", "dir"), ("--bind secrets", "dir"),
    ("--bind secrets/other", "dir/file"), ("--bind /dev/null", "other"),
    ("--bind folder/dir", "dir")])
def test_a_mount_inside_the_folder_is_refused(mount, place):
    write_folder("folder", PLAIN)
    write_folder("secrets", PLAIN)
    refused(build_after(f"mount {mount} folder/{place}"), 1, f"folder/{place} is a mount point")
    assert not os.path.exists("image")


def test_the_folder_may_be_a_mount_and_have_links_to_others():
    write_folder("folder", PLAIN | {"link": File(S_IFLNK, b"/proc")})
    refused(build_after("mount --bind folder folder"), 0)
    assert debugfs("cat other") == "x"


@pytest.mark.parametrize("kind", KINDS)
def test_attributes_of_other_systems_are_left_out(kind):
    kept = {"user.kept": b"1"}
    foreign = {"com.apple.provenance": b"x", "com.apple.ResourceFork": b"x" * 70_000, "names": b""}
    write_archive("archive", {".": FOLDER, "a": File(xattrs=kept), "b": File()})
    wanted = build("archive", f"--fs={kind}", env=EPOCH)
    write_archive("foreign", {".": FOLDER, "a": File(xattrs=kept | foreign),
                              "b": File(xattrs=foreign)})
    # On btrfs, a folder can have such attributes.  Here only fakeroot lets it.
    script = f"""mkdir folder; tar -xf archive -C folder
        {sys.executable} -c 'import os; os.setxattr("folder/a", "user.kept", b"1")'
        {sys.executable} -c 'import os; os.setxattr("folder/a", "btrfs.compression", b"zstd")'
        "$@" """
    for source, before in (("foreign", []), ("folder", ["fakeroot", "sh", "-ec", script, "sh"])):
        done = call(*before, VERITY, "build", "--json", source, "image", f"--fs={kind}", env=EPOCH)
        refused(done, 0)
        assert json.loads(done.stdout) == wanted
        assert done.stderr.count(b"\n") == 1 and b"no namespace of Linux" in done.stderr


def test_the_flags_that_mke2fs_copies_are_cleared():
    write_folder("folder", PLAIN)
    build("folder", "--fs=ext4", env=wrapped("mke2fs", f"""real "$@"
        for word; do case $word in /proc/*) image=$word; esac; done
        {which("debugfs")} -w -R 'set_inode_field other flags 0x208b40ff' $image"""))
    assert "Flags: 0x80000\n" in debugfs("stat other")


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_chattr_does_not_change_the_image(kind):
    env = EPOCH | newer_tools("sid", Path("bin"))
    for source, write in (("folder", write_folder), ("archive", write_archive)):
        write(source, PLAIN)
        wanted = build(source, f"--fs={kind}", env=env)
        ok("chattr", "-R", "+dA", source, "scratch")
        assert build(source, f"--fs={kind}", env=env) == wanted
        ok("chattr", "-dA", "scratch")


@pytest.mark.parametrize("options", ["-Eztailpacking", "-E ztailpacking", "-Enosbcrc,ztailpacking"])
def test_erofs_packs_compressed_tails_if_it_is_told_to(options):
    write_folder("folder", {str(n): File(data=noise(100 + n) * 80) for n in range(100)})
    apart = build("folder", *for_mkfs("-zlz4"))["data_blocks"]
    assert build("folder", *for_mkfs(f"-zlz4 {options}"))["data_blocks"] < apart / 2


@pytest.mark.parametrize("contents", [noise(10_000), bytes(member("a", File())[0].tobuf())],
                         ids=["data", "archive"])
def test_a_file_that_changes_while_it_is_read(contents):
    """The change comes while gzip reads the file, and keeps its size and its mtime."""
    Path("input").write_bytes(gzip.compress(contents + bytes(1024)))
    change = "cp -p input old; sleep 0.02; dd if=old of=input conv=notrunc; touch -r old input"
    refuses("input", [], "changed while", env=wrapped("gzip", f'{change}; real "$@"'))


@pytest.mark.parametrize("source", ["folder", "archive", "data"])
def test_input_that_cannot_be_read(source):
    write_folder("folder", PLAIN)
    write_archive("archive", PLAIN | {"large": File(data=noise(MiB))})
    Path("data").write_bytes(noise(MiB))
    path, calls = {"folder": ("folder/other", "pread64"), "archive": ("archive", "read:when=2+"),
                   "data": ("data", "pread64")}[source]
    done = call("strace", "-f", "-o", "log", "-P", Path(path).resolve(), "-e",
                f"inject={calls}:error=EIO", VERITY, "build", source, "image")
    refused(done, 1, path, "Input/output error")
    assert b"damaged" not in done.stderr and not os.path.exists("image")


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
