# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""blake3sum -r agrees with find and b3sum, and --audit with a plain model."""

import json
import os
import random
import re
import shutil
import socket
import stat
from pathlib import Path

import pytest

from tests.tools.programs import SUM, MiB, b3sum, call, meddling, noise, ok, refused

# Around the slash in byte order, and whatever else could upset a list.
NAMES = ["a", "a.b", "a-", "a0", "A", "b c", " d ", "-", "*e", "f\\g", "h\ni", "j\rk", "é", "(l)"]
# Root can read anything, unless it gives up the right to.
AS_OWNER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


def grow(rng, folder, depth=0):
    folder.mkdir()
    for name in rng.sample(NAMES, rng.randrange(1 if depth else 6, 8)):
        path, kind = folder / name, rng.random()
        if kind < 0.25 and depth < 4:
            grow(rng, path, depth + 1)
        elif kind < 0.35:
            path.symlink_to(rng.choice([".", "..", "a", "nowhere", "/dev/zero"]))
        elif kind < 0.4:
            os.mkfifo(path)
        else:
            path.write_bytes(rng.randbytes(8) + noise(rng.choice([0, 3000, 3000, MiB + 1])))


def find(*tests):
    return [os.fsdecode(name) for name in sorted(ok("find", "t", *tests, "-print0").split(b"\0"))
            if name]


def listed(*arguments, **options):
    return [line[66:] for line in ok(SUM, "-z", *arguments, **options).decode().split("\0")[:-1]]


def audit(*arguments, prefix=()):
    done = call(*prefix, SUM, "--json", "--audit", "list", *arguments)
    report = json.loads(done.stdout.decode())
    assert report.pop("ok") == (done.returncode == 0)
    return done.returncode, {key: value for key, value in report.items()
                             if value and key != "summary"}


def failures():
    done = call(SUM, "--check", "--quiet", "list")
    assert done.returncode == 1
    return done.stdout


@pytest.fixture
def tree(in_scratch_folder):
    write({"t/a": b"1", "t/b.tmp": b"2", "t/sub/c": b"3", "t/sub/deep/d.tmp": b"4"})
    Path("list").write_bytes(ok(SUM, "-r", "t"))


@pytest.mark.parametrize("seed", range(8))
def test_a_random_tree(seed, in_scratch_folder):
    rng = random.Random(seed)
    grow(rng, Path("t"))
    files = find("-type", "f")
    done = call(SUM, "-r", f"--num-threads={1 + seed}", "t")
    sums, records = re.subn(rb"(?m)^#.*\n", b"", done.stdout)
    assert (done.returncode, sums, done.stderr) == (0, ok(b3sum(), *files), b"")
    assert records == len(find("-type", "l,p"))
    assert listed("-r", "t") == files
    assert ok(SUM, "-r", "--files-only", "t") == sums
    ok(b3sum(), "-c", input=sums)
    Path("list").write_bytes(done.stdout)
    assert ok(SUM, "-c", "list").count(b": OK\n") == len(files) + records
    assert audit("t") == (0, {})

    expected = {"changed": [], "missing": [], "new": [], "moved": []}
    for number, name in enumerate(files):
        fate = rng.choice([*expected, "same"])
        if fate == "changed":
            Path(name).write_bytes(b"other")
        elif fate == "missing":
            os.unlink(name)
        elif fate == "new":
            name = shutil.copy(name, f"t/new{number:03}")
            Path(name).write_bytes(b"new")
        elif fate == "moved":
            os.rename(name, f"t/moved{number}")
            name = {"from": name, "to": f"t/moved{number}"}
        expected.get(fate, []).append(name)
    status, report = audit("t")
    assert status == 1
    for fate, names in expected.items():
        assert sorted(report.pop(fate, []), key=str) == sorted(names, key=str)
    assert report == {}


def test_the_text_of_an_audit(tree):
    write({"t/a": b"changed", "t/n\x1bew": b"new"})
    os.rename("t/sub/c", "t/c")
    os.unlink("t/b.tmp")
    assert call(SUM, "--audit", "list", "t").stdout.decode().splitlines() == [
        "changed: t/a", "moved: t/sub/c -> t/c", "missing: t/b.tmp", "new: t/n\\x1bew",
        "1 unchanged, 1 changed, 1 missing, 1 new, 1 moved, 0 unreadable"]
    done = call(SUM, "--audit", "list", "--status", "t")
    assert (done.returncode, done.stdout, done.stderr) == (1, b"", b"")


@pytest.mark.parametrize("folder", ["t", "t/", "./t", "t//.", "t/sub", "."])
def test_any_spelling_of_the_folder(tree, folder):
    assert audit(folder) == (0, {})


def test_a_list_inside_its_folder(tree):
    with open("t/list", "wb") as output:
        ok(SUM, "-r", cwd="t", stdout=output)
    assert b"list" not in Path("t/list").read_bytes()
    assert ok(SUM, "--audit", "list", "--quiet", cwd="t") == b""


def test_a_copy_in_another_folder(tree):
    Path("list").write_bytes(ok(SUM, "-r", "-C", "t"))
    os.rename("t", "copy")
    assert audit("-C", "copy") == (0, {})
    assert ok(SUM, "-c", "--quiet", "list", "--directory=copy") == b""
    refused(call(SUM, "-r", "-C", "t"), 1, "cannot go to t")


def test_an_audit_that_compares_nothing_fails(tree):
    Path("empty").mkdir()
    refused(call(SUM, "--audit", "list", "empty"), 1, "outside these folders")
    refused(call(SUM, "--audit", "/dev/null", "t"), 1, "no checksum")


def test_a_link_does_not_stand_in_for_a_file_or_a_folder(tree):
    for name in ("a", "sub"):
        os.rename(f"t/{name}", name)
        Path("t", name).symlink_to(f"../{name}")
    assert audit("t") == (1, {"changed": ["t/a"], "missing": ["t/sub/c", "t/sub/deep/d.tmp"],
                              "new": ["t/sub"]})


def make_socket(name):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(name)


OTHERS = {
    "link to a file": lambda name: os.symlink("a", name),
    "link to the same file": lambda name: os.symlink("./a", name),
    "link to a folder": lambda name: os.symlink("sub", name),
    "dangling link": lambda name: os.symlink("no\nwhere" * 400, name),
    "FIFO": os.mkfifo, "socket": make_socket, "empty folder": os.mkdir,
    "empty file": lambda name: Path(name).touch(),
    "file with a target's text": lambda name: Path(name).write_text("a"),
}


def remove(name):
    (os.rmdir if stat.S_ISDIR(os.lstat(name).st_mode) else os.unlink)(name)


@pytest.mark.parametrize("kind", OTHERS)
def test_all_that_a_folder_holds_is_audited(tree, kind):
    OTHERS[kind]("t/x")
    assert audit("t") == (1, {"new": ["t/x"]})
    for form in ([], ["--tag"]):
        Path("list").write_bytes(ok(SUM, "-r", *form, "t"))
        assert b"t/x: OK\n" in ok(SUM, "--check", "list")
        assert audit("t") == audit("t/sub") == audit("--exclude=x", "t") == (0, {})
    remove("t/x")
    assert audit("t") == (1, {"missing": ["t/x"]})
    refused(call(SUM, "--check", "list"), 1, "1 listed file could not be read")
    ok(SUM, "--check", "--ignore-missing", "list")
    for other in OTHERS.keys() - {kind}:
        OTHERS[other]("t/x")
        assert audit("t") == (1, {"changed": ["t/x"]})
        # As with b3sum, the check of a file would follow a link, and wait at a FIFO.
        if kind not in ("empty file", "file with a target's text"):
            assert failures() == b"t/x: FAILED\n"
        remove("t/x")


def test_devices(tree):
    def replace(kind, minor):
        Path("t/x").unlink(missing_ok=True)
        os.mknod("t/x", kind, os.makedev(1, minor))

    try:
        replace(stat.S_IFCHR, 3)
    except PermissionError:
        pytest.skip("this user cannot make device files")
    Path("list").write_bytes(ok(SUM, "-r", "t"))
    assert b'#char-device "t/x" -> "1:3"\n' in Path("list").read_bytes()
    assert audit("t") == (0, {})
    for other in ((stat.S_IFCHR, 5), (stat.S_IFBLK, 3)):
        replace(*other)
        assert failures() == b"t/x: FAILED\n"
        assert audit("t") == (1, {"changed": ["t/x"]})


@pytest.mark.parametrize("name", [os.fsdecode(b"\xff" * 255), "/".join(15 * ["\t" * 250])],
                         ids=["long", "deep"])
def test_links_with_long_names(tree, name):
    Path("t", name).parent.mkdir(parents=True, exist_ok=True)
    os.symlink("a", f"t/{name}")
    Path("list").write_bytes(ok(SUM, "-r", "t"))
    ok(SUM, "--check", "list")
    assert audit("t") == (0, {})
    os.rename(f"t/{name}", f"t/{name[:-1]}m")
    assert list(audit("t")[1]) == ["moved"]


def test_folders_that_fill_and_empty(tree):
    os.makedirs("t/one/two")
    Path("list").write_bytes(ok(SUM, "-r", "t"))
    write({"t/one/two/file": b"5"})
    os.unlink("t/sub/deep/d.tmp")
    assert audit("t") == (1, {"missing": ["t/sub/deep/d.tmp"], "new": ["t/one/two/file"]})
    shutil.rmtree("t/one/two")
    assert audit("t")[1] == {"missing": ["t/one/two", "t/sub/deep/d.tmp"]}


def test_another_name_for_the_list_is_new(tree):
    os.link("list", "t/x")
    assert audit("t") == (1, {"new": ["t/x"]})


def test_every_line_of_the_list_counts(tree):
    good = Path("list").read_text()
    Path("list").write_text(f"{good}{64 * '0'}  ./t/a\n{good}")
    assert audit("t") == (1, {"changed": ["t/a"]})
    Path("list").write_text(f"{good}junk\n")
    assert audit("t") == (1, {})


def test_what_cannot_be_read_is_reported_and_the_rest_is_done(tree):
    os.chmod("t/a", 0)
    os.chmod("t/sub/deep", 0)
    done = call(*AS_OWNER, SUM, "-r", "t")
    refused(done, 1, "t/a: Permission denied", "t/sub/deep: Permission denied")
    assert done.stdout == ok(SUM, "t/b.tmp", "t/sub/c")
    assert audit("t", prefix=AS_OWNER) == (1, {"unreadable": [
        {"name": name, "error": "Permission denied"}
        for name in ("t/a", "t/sub/deep", "t/sub/deep/d.tmp")]})
    os.chmod("t/sub/deep", 0o700)


def test_files_that_change_after_the_walk_has_seen_them(in_scratch_folder):
    write({f"t/{name}": b"old" for name in "abcdef"} | {"secret": b"secret", "long": noise(MiB)})
    done = call(SUM, "-r", "--num-threads=1", "t", env=meddling(
        BEFORE_OPEN="rm t/[bcd]; mkfifo t/c; ln -s ../secret t/d; cp long t/e"))
    assert (done.returncode, done.stdout) == (1, ok(b3sum(), "t/a", "t/e", "t/f"))
    assert re.findall(rb": (t/.): ", done.stderr) == [b"t/b", b"t/c", b"t/d"]


def test_a_file_that_vanishes_after_its_folder_was_read(in_scratch_folder):
    write({f"t/{number:03}": b"" for number in range(200)})
    done = call(SUM, "-r", "--num-threads=1", "t", env=meddling(BEFORE_OPEN="rm t/198"))
    refused(done, 1, "t/198: No such file")
    assert done.stdout == ok(b3sum(), *find("-type", "f"))


def test_an_audit_of_a_list_with_longer_hashes(tree):
    Path("list").write_bytes(ok(SUM, "-r", "--length=70", "t"))
    assert audit("t") == (0, {})
    ok(SUM, "-c", "list")


@pytest.mark.parametrize("globs,names", [
    (["*.tmp"], ["t/a", "t/sub/c"]), (["sub"], ["t/a", "t/b.tmp"]),
    (["sub/deep/", "a"], ["t/b.tmp", "t/sub/c"]),
    (["./t/*.tmp"], ["t/a", "t/sub/c", "t/sub/deep/d.tmp"])])
def test_exclude(tree, globs, names):
    options = [f"--exclude={glob}" for glob in globs]
    assert listed("-r", *options, "t") == names
    assert audit(*options, "t") == (0, {})


def test_one_file_system():
    assert os.stat("/dev/pts").st_dev != os.stat("/dev").st_dev
    assert b"left out /dev/pts: it is on another" in call(SUM, "-rx", "/dev").stderr


def test_files_from(tree):
    Path("names").write_bytes("\ufefft/sub/c\r\n\nt/sub/deep".encode())
    assert listed("-r", "t/a", "--files-from=-", input=b"t/sub/c\0t/sub/deep\0") == [
        "t/a", "t/sub/c", "t/sub/deep/d.tmp"]
    assert ok(SUM, "-r", "--files-from=names") == ok(SUM, "-r", "t/sub")
    refused(call(SUM, "--files-from=-", input=b"t/a\0t/a\0"), 1, "--zero")
    refused(call(SUM, "--files-from=-", input="t/a\n".encode("utf-16")), 1, "UTF-16")
    refused(call(SUM, "--files-from=-", input=b"t/a \n"), 1, "spaces before or after")
    assert listed("--files-from=-", input=b"t/a\0\0t/b.tmp") == ["t/a", "t/b.tmp"]


def test_a_name_that_is_not_utf8(tree):
    write({os.fsdecode(b"t/\xe9"): b"5"})
    assert audit("t") == (1, {"new": ["t/\\xe9"]})
    Path("list").write_bytes(ok(SUM, "-r", "t"))
    assert audit("t") == (0, {})


def test_a_keyed_audit(tree):
    Path("list").write_bytes(ok(SUM, "--keyed", "-r", "t", input=bytes(32)))
    ok(SUM, "--keyed", "--audit", "list", "t", input=bytes(32))
    assert b"4 changed" in call(SUM, "--audit", "list", "t").stdout
