# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The patches still apply and pass checkpatch, and add-to-kernel does its job."""

import re
import shutil
import subprocess

import pytest

from rig import BUILD, ROOT, build, kbuild
from rig.archive import Archive
from rig.cache import cached
from rig.kernel import SUITES
from rig.patched import ADD_TO_KERNEL, VERSIONS, programs, series
from rig.shell import run

# Only a person can sign a patch off, or take on the upkeep of a new file.
UNANSWERABLE = "MISSING_SIGN_OFF,FILE_PATH_CHANGES"
ALWAYS = ("Makefile", "crypto/Kconfig", "crypto/Makefile", "crypto/shash.c", "lib/crypto/Kconfig",
          "lib/crypto/Makefile")


# "make test" must not need a kernel from a backports suite, which soon drops it.
@pytest.fixture(params=[pytest.param(v, marks=[pytest.mark.slow] * ("backports" in SUITES[v]))
                        for v in VERSIONS])
def version(request):
    return request.param


def excerpt(version, into):
    """A copy of those files of Debian's source that the series or the script touches."""
    touched = {name for patch in series(f"linux-{version}")
               for name in re.findall(r"^--- a/(.*)", patch.read_text(), re.M)}
    source = kbuild.source(version)
    for name in {*ALWAYS, *touched}:
        if (source / name).exists():
            (into / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / name, into / name)
    return into


def apply(name, tree, without=()):
    assert series(name)
    for patch in sorted(set(series(name)) - set(without)):
        run("patch", "-p1", "--fuzz=0", "--force", "--no-backup-if-mismatch", "-d", tree,
            "-i", patch)


def contents(tree):
    return {path.relative_to(tree): path.read_bytes() for path in tree.rglob("*") if path.is_file()}


def refusal(*arguments):
    done = subprocess.run([ADD_TO_KERNEL, *arguments], capture_output=True, text=True)
    assert done.returncode
    return done.stderr


def test_any_order_gives_one_tree(version, tmp_path):
    before, after, at_once = (excerpt(version, tmp_path / name) for name in ("a", "b", "c d"))
    apply(f"linux-{version}", before)
    run(ADD_TO_KERNEL, before)
    run(ADD_TO_KERNEL, after)
    apply(f"linux-{version}", after)
    run(ADD_TO_KERNEL, "--patches", at_once)
    assert contents(before) == contents(after) == contents(at_once)
    assert "already" in run(ADD_TO_KERNEL, "--patches", at_once)
    assert contents(at_once) == contents(before)


def test_sources_are_complete(tmp_path):
    run(ADD_TO_KERNEL, excerpt("6.12", tmp_path))
    assert contents(tmp_path / "lib/crypto/blake3") == {
        path.relative_to(ROOT): path.read_bytes() for path in build.listed("blake3-files")}
    for header in ("blake3.h", "blake3_stream.h"):
        name = f"include/crypto/{header}"
        assert (tmp_path / name).read_bytes() == (ROOT / name).read_bytes()
    assert (tmp_path / "lib/crypto/Kconfig").read_text().count("lib/crypto/blake3/Kconfig") == 1
    assert (tmp_path / "lib/crypto/Makefile").read_text().count("+= blake3/") == 1


def test_an_earlier_copy_is_replaced(tmp_path):
    fresh, used = (excerpt("6.12", tmp_path / name) for name in ("fresh", "used"))
    run(ADD_TO_KERNEL, used)
    (used / "lib/crypto/blake3/lib/finup.c").touch()
    run(ADD_TO_KERNEL, fresh)
    run(ADD_TO_KERNEL, used)
    assert contents(used) == contents(fresh)


@pytest.mark.parametrize("name, content, message", [
    ("fs/verity/hash_algs.c", "changed\n", "0005-fsverity-add-BLAKE3-support.patch"),
    ("Makefile", "VERSION = 6\nPATCHLEVEL = 6\n", "no patches for Linux 6.6"),
    ("Makefile", "VERSION = 5\nPATCHLEVEL = 15\n", "needs 6.1 or later"),
])
def test_refusal_changes_nothing(tmp_path, name, content, message):
    (excerpt("6.12", tmp_path) / name).write_text(content)
    before = contents(tmp_path)
    assert message in refusal("--patches", tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name, left_out", [
    ("fs/verity/enable.c", {"6.12": [8], "7.3": [8]}),
    ("fs/verity/verify.c", {"6.12": [7, 8], "7.3": [7, 8]}),
    ("drivers/md/dm-verity.h", {"6.12": [9], "7.3": [9, 10]}),
])
def test_a_patch_for_speed_never_blocks_the_rest(version, tmp_path, name, left_out):
    wanted, tree = excerpt(version, tmp_path / "wanted"), excerpt(version, tmp_path / "tree")
    for folder in (wanted, tree):
        (folder / name).write_text("changed\n")
    misfits = [patch for patch in series(f"linux-{version}")
               if int(patch.name[:4]) in left_out[version]]
    apply(f"linux-{version}", wanted, without=misfits)
    run(ADD_TO_KERNEL, wanted)

    for again in (False, True):
        done = subprocess.run([ADD_TO_KERNEL, "--patches", tree], capture_output=True, text=True)
        assert done.returncode == 0 and ("already" in done.stdout) == again
        assert re.findall(r"Left out (\S+),", done.stderr) == [patch.name for patch in misfits]
        assert contents(tree) == contents(wanted)


def test_a_new_patch_joins_a_patched_tree(tmp_path):
    older, fresh = excerpt("6.12", tmp_path / "older"), excerpt("6.12", tmp_path / "fresh")
    apply("linux-6.12", older, without=series("linux-6.12")[-1:])
    for tree in (older, fresh):
        run(ADD_TO_KERNEL, "--patches", tree)
    assert contents(older) == contents(fresh)


def test_series_leaves_the_hash_numbers_to_linux(version, tmp_path):
    """It adds none, and so still applies once Linux has given the next one away."""
    name = "include/uapi/linux/hash_info.h"
    header = excerpt(version, tmp_path) / name
    later = (kbuild.source(version) / name).read_text().replace(
        "\tHASH_ALGO__LAST", "\tHASH_ALGO_NEW,\n\tHASH_ALGO__LAST")
    header.parent.mkdir(parents=True, exist_ok=True)
    header.write_text(later)
    run(ADD_TO_KERNEL, "--patches", tmp_path)
    assert header.read_text() == later


def test_not_a_kernel(tmp_path):
    assert "kernel's full source" in refusal(tmp_path)
    assert "Usage" in refusal()


@pytest.mark.parametrize("target", VERSIONS)
def test_checkpatch(target):
    tree = kbuild.source("6.12")
    for patch in series(f"linux-{target}"):
        argv = [f"{tree}/scripts/checkpatch.pl", f"--root={tree}", "--strict", "--show-types",
                "--no-signoff", f"--ignore={UNANSWERABLE}", str(patch)]
        (BUILD / "lint/patches").mkdir(parents=True, exist_ok=True)
        cached(BUILD / "lint/patches" / f"{target}-{patch.stem}",
               lambda folder, argv=argv: run(*argv, cwd=folder), [patch, *argv])


@pytest.mark.parametrize("package", ["fsverity-utils", "cryptsetup"])
def test_applies_to_upstream(package, tmp_path):
    programs.patch_copy(package, tmp_path)
    assert "blake3" in run("grep", "-rh", '"blake3"', tmp_path / "lib")


@pytest.mark.slow
def test_applies_to_older_cryptsetup(tmp_path):
    shutil.copytree(Archive("bookworm").source("cryptsetup") / "lib", tmp_path / "lib")
    apply("cryptsetup", tmp_path)
    assert '"blake3"' in (tmp_path / "lib/crypto_backend/crypto_kernel.c").read_text()
