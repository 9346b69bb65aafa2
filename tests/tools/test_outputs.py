# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Every output file is synced and whole, or else as it was.

test_tools_guest.py has the cases that need a bind mount or a full disk.
"""

import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from blake3 import blake3

from tests.stream.common import STREAM
from tests.tools.programs import FIXED, VERITY, MiB, call, noise, ok, poke, refused

DATA = noise(MiB)
HASH = blake3(DATA).hexdigest()
OLD = b"old contents"
OUT = Path("folder/out")
# Without its capabilities, root has to obey permissions too.
ORDINARY = [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
COMMANDS = {
    "encode": [STREAM, "encode", "data", OUT],
    "outboard": [STREAM, "encode", "data", "--outboard", OUT],
    "decode": [STREAM, "decode", HASH, "encoded", OUT],
    "slice": [STREAM, "slice", "0", "500000", "encoded", OUT],
    "decode-slice": [STREAM, "decode-slice", HASH, "0", str(MiB), "encoded", OUT],
    "tree": [VERITY, "format", *FIXED, "--no-superblock", "data", OUT],
    "fec": [VERITY, "format", *FIXED, "data", "tree", "--fec-device", OUT],
    "root": [VERITY, "format", *FIXED, "data", "tree", "--root-hash-file", OUT],
}


@dataclass
class Writer:
    argv: list
    result: bytes


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder):
    Path("data").write_bytes(DATA)
    ok(STREAM, "encode", "data", "encoded")
    OUT.parent.mkdir()
    yield
    OUT.parent.chmod(0o700)


@pytest.fixture(params=COMMANDS)
def writer(request):
    ok(*COMMANDS[request.param])
    result = OUT.read_bytes()
    OUT.unlink()
    return Writer(COMMANDS[request.param], result)


def contents():
    return {path.name: path.read_bytes() for path in OUT.parent.iterdir()}


def visible():
    """Leave out the temporary names, which a killed run may leave for the next to remove."""
    return {name: data for name, data in contents().items() if not name.startswith(".blake3-")}


def tracing(argv, *options, log="log"):
    """Only the main thread is traced, so it gets one CPU and all the work."""
    return ["taskset", "-c", str(min(os.sched_getaffinity(0))), "strace", "-y", "-s0", "-o", log,
            *options, *argv]


def traced(argv, *options):
    return subprocess.run(tracing(argv, *options), capture_output=True, timeout=600)


def restore(files):
    for path in OUT.parent.iterdir():
        path.unlink()
    for name, data in files.items():
        (OUT.parent / name).write_bytes(data)


def without_tmpfile():
    ok("cc", "-shared", "-fPIC", "-o", "so", Path(__file__).with_name("no_tmpfile.c"))
    return {"LD_PRELOAD": "./so"}


@pytest.mark.parametrize("exists", [False, True])
def test_the_file_is_synced_and_then_its_name(writer, exists):
    if exists:
        OUT.write_bytes(OLD)
    assert traced(writer.argv, "-etrace=write,pwrite64,fsync,%file").returncode == 0
    steps = ""
    for line in Path("log").read_text().splitlines():
        if match := re.match(r"(write|pwrite64|fsync)\(\d+<.*?/folder(/?)", line):
            steps += "w" if match[1] != "fsync" else "s" if match[2] else "F"
        elif re.match(r'(link|rename).*folder/out".* = 0$', line):
            steps += "n"
    in_place = exists and writer.argv[0] == VERITY
    assert re.fullmatch("(w+s)+" if in_place else "w+s+nF", steps)
    assert contents() == {"out": writer.result}


@pytest.mark.parametrize("before", [{}, {"out": OLD}], ids=["new", "old"])
def test_sigkill_leaves_the_old_file_or_the_new_and_no_other(writer, before):
    killed = 0
    for syscall, most in (("pwrite64", 2), ("fsync", 9), ("linkat", 9), ("/^rename", 9)):
        for nth in range(1, most + 1):
            restore(before)
            if not traced(writer.argv, f"-einject={syscall}:signal=KILL:when={nth}").returncode:
                break
            killed += 1
            # An old root hash is taken away before its tree changes.
            withdrawn = "--root-hash-file" in writer.argv and visible() == {"out": bytes(64)}
            assert withdrawn or visible() in (before, {"out": writer.result})
            if contents() != visible():
                ok(*writer.argv)
                assert contents() == {"out": writer.result}
    assert killed >= 2


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL, None])
def test_a_file_system_without_nameless_files(how):
    OUT.write_bytes(OLD)
    with subprocess.Popen([STREAM, "encode", "-", OUT], stdin=subprocess.PIPE,
                          stderr=subprocess.PIPE, env=without_tmpfile(),
                          start_new_session=True) as process:
        # This is more than a pipe holds, so the program is at work when it returns.
        process.stdin.write(DATA)
        process.stdin.flush()
        assert contents() == {"out": OLD}
        if how:
            os.killpg(process.pid, how)
        process.communicate()
    assert contents() == {"out": OLD if how else Path("encoded").read_bytes()}


def test_a_writable_file_in_a_read_only_folder(writer):
    OUT.write_bytes(OLD)
    OUT.parent.chmod(0o500)
    ok(*ORDINARY, *writer.argv)
    assert contents() == {"out": writer.result}


def test_a_folder_that_cannot_be_read(writer):
    OUT.parent.chmod(0o300)
    ok(*ORDINARY, *writer.argv)
    assert OUT.read_bytes() == writer.result


def test_a_read_only_file_is_refused(writer):
    OUT.write_bytes(OLD)
    OUT.chmod(0o400)
    assert b"Permission denied" in call(*ORDINARY, *writer.argv).stderr
    assert contents() == {"out": OLD}


def test_writing_in_place_waits_for_success_and_cuts_the_file():
    OUT.write_bytes(2 * DATA)
    OUT.parent.chmod(0o500)
    good = Path("encoded").read_bytes()
    poke("encoded", len(good) - 100)
    refused(call(*ORDINARY, *COMMANDS["decode"]), 1, "does not match")
    Path("encoded").write_bytes(good)
    refused(call(*ORDINARY, "prlimit", "--fsize=600000", *COMMANDS["decode"]), 1, "too large")
    assert contents() == {"out": 2 * DATA}
    ok(*ORDINARY, *COMMANDS["decode"])
    assert contents() == {"out": DATA}


def test_a_file_that_may_not_be_replaced_is_written_in_place():
    OUT.write_bytes(OLD)
    assert traced(COMMANDS["decode"], "-einject=/^rename:error=EPERM").returncode == 0
    assert contents() == {"out": DATA}


def test_a_file_in_no_folder():
    with open(OUT, "w+b") as file:
        OUT.unlink()
        ok(STREAM, "decode", HASH, "encoded", f"/dev/fd/{file.fileno()}", pass_fds=[file.fileno()])
        assert (file.read(), contents()) == (DATA, {})


def test_dangling_links_are_followed(writer):
    OUT.symlink_to("../link")
    Path("link").symlink_to("folder/target")
    assert call("prlimit", "--fsize=10", *writer.argv).returncode == 1
    assert OUT.is_symlink() and not OUT.exists()
    ok(*writer.argv)
    assert OUT.is_symlink() and Path("folder/target").read_bytes() == writer.result


FORMAT = [VERITY, "format", "data", "folder/tree", "--fec-device=folder/fec",
          "--root-hash-file=folder/root"]


@pytest.mark.parametrize("fault", ["fallocate:error=ENOSPC", "pread64:error=EIO",
                                   "pread64:signal=KILL"])
def test_a_failed_format_keeps_the_old_volume(fault):
    ok(*FORMAT)
    before, failures = contents(), 0
    # The reads of the data come at the start, and again when FEC begins.
    only = ["-P", Path("data").resolve()] if "pread" in fault else []
    for nth in range(1, 13):
        if traced(FORMAT, *only, f"-einject={fault}:when={nth}+").returncode == 0:
            break
        failures += 1
        assert contents() == before
    assert failures >= 3


def test_no_tree_is_replaced_unless_its_root_hash_is_delivered():
    ok(*FORMAT)
    before = contents()
    refused(call(*FORMAT[:-1], "--root-hash-file=/dev/full"), 1, "No space")
    with open("/dev/full", "wb") as full:
        refused(call(*FORMAT[:-1], stdout=full), 1, "standard output")
    assert contents() == before


def test_format_writes_into_files_that_the_caller_holds_open():
    ok(*FORMAT)
    with open("folder/tree", "rb") as tree, open("folder/root", "rb") as root:
        printed = ok(*FORMAT)
        assert tree.read() == contents()["tree"] and root.read() + b"\n" in printed


def test_a_name_of_the_greatest_length():
    name = OUT.with_name("n" * 255)
    name.write_bytes(OLD)
    ok(STREAM, "decode", HASH, "encoded", name)
    assert contents() == {name.name: DATA}


@pytest.fixture(params=["build", "format"])
def versions(request, monkeypatch):
    """Two commands that write the same outputs, each with the files that it leaves."""
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    found = []
    for n in (1, 2):
        source = Path(f"source{n}")
        source.mkdir()
        (source / "file").write_bytes(DATA[n * 4096:][:MiB // 2])
        argv = ([VERITY, "build", source, OUT] if request.param == "build" else
                [VERITY, "format", *FIXED, source / "file", *FORMAT[3:]])
        ok(*argv)
        found.append((argv, contents()))
        restore({})
    return found


def assert_from_one_run(versions):
    """Each output that is there describes those before it."""
    now = visible()
    names = ["out", "out.json"] if "out" in versions[0][1] else ["fec", "tree", "root"]
    while names and not any(now.get(names[-1], b"")[:512]):
        names.pop()
    assert len(names) < 2 or any(all(now.get(name) == files[name] for name in names)
                                 for _, files in versions)


CHANGES = ["linkat", "/^rename", "/^unlink", "ftruncate", "fsync"]


@pytest.mark.parametrize("start", ["new", "old", "no O_TMPFILE"])
def test_sigkill_never_leaves_outputs_of_two_runs(versions, start):
    (_, old), (argv, new) = versions
    options = [f"-ELD_PRELOAD={without_tmpfile()['LD_PRELOAD']}"] if "O_TMP" in start else []
    killed = 0
    for syscall in CHANGES:
        for nth in range(1, 30):
            restore({} if start == "new" else old)
            if not traced(argv, *options, f"-einject={syscall}:signal=KILL:when={nth}").returncode:
                break
            killed += 1
            assert_from_one_run(versions)
            # Without O_TMPFILE, a draft has a random name for an instant, while it is empty.
            restore({name: data for name, data in contents().items() if data})
            if contents() != visible():
                ok(*argv)
                assert contents() == new
        assert contents() == new
    assert killed >= 3


def run_until(argv, log, pattern, *options):
    """Start a traced program, and return when it has ended or its log matches."""
    Path(log).write_text("")
    process = subprocess.Popen(tracing(argv, *options, log=log), stdout=subprocess.DEVNULL,
                               start_new_session=True)
    while process.poll() is None and not re.search(pattern, Path(log).read_text()):
        time.sleep(0.01)
    return process


@pytest.mark.parametrize("start", ["new", "old"])
def test_two_runs_at_once_take_turns(versions, start):
    (first_argv, first_files), (second_argv, second_files) = versions
    for nth in range(1, 30):
        restore({} if start == "new" else second_files)
        first = run_until(first_argv, "log", "stopped by SIGSTOP",
                          f"-einject=fsync:signal=STOP:when={nth}")
        if first.poll() is not None:
            break
        second = run_until(second_argv, "log2", r"SETLKW, \{[^}]*\}\Z")
        os.killpg(first.pid, signal.SIGCONT)
        assert (first.wait(), second.wait()) == (0, 0)
        assert contents() in (first_files, second_files)
    assert nth > 2


def test_a_callers_own_lock_is_not_in_the_way(versions):
    (_, old), (argv, new) = versions
    restore(old)
    ok(*(word for path in (OUT.parent, *OUT.parent.iterdir()) for word in ("flock", path)), *argv)
    assert contents() == new


def test_a_manifest_that_is_a_link_to_its_image_is_refused():
    os.mkdir("source")
    OUT.write_bytes(OLD)
    OUT.with_suffix(".json").symlink_to("out")
    refused(call(VERITY, "build", "source", OUT), 1, "out.json")
    assert OUT.read_bytes() == OLD


def test_an_empty_tmpdir_counts_as_unset():
    assert ok(STREAM, "encode", "data", "-", env={"TMPDIR": ""}) == Path("encoded").read_bytes()
