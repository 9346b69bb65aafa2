# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Help, manuals, completion and progress."""

import os
import pty
import re
import shlex
import subprocess
import time

import pytest

from rig import ROOT
from tests.tools.programs import CTL, RUN, SUM, VERITY, GiB, MiB, call, ok, refused, sparse

each_program = pytest.mark.parametrize("program", [SUM, VERITY, CTL, RUN], ids=lambda p: p.name)


def options(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))


def own_options(program):
    return options(ok(program, "--help").decode().partition("Examples:")[0]) - {"--usage"}


def complete(program, *words):
    script = ROOT / "tools" / program.name / f"{program.name}.bash"
    return ok("bash", "-c", f"""
        PATH={shlex.quote(str(program.parent))}:$PATH
        . {shlex.quote(str(script))}
        COMP_WORDS=("$0" "$@") COMP_CWORD=$#
        eval "set -- $(complete -p "$0")"
        [ "$2" = -W ] && {{ compgen -W "$3" -- "${{COMP_WORDS[-1]}}"; exit; }}
        "${{@: -2:1}}" "$0" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        echo "${{COMPREPLY[@]}}"
        """, program.name, *words).decode().split()


@each_program
def test_help_and_version(program):
    text = ok(program, "--help").decode()
    assert f"Examples:\n  {program.name} " in text and max(map(len, text.splitlines())) <= 80
    assert re.fullmatch(rf"{program.name} \d+\.\d+\.\d+\n", ok(program, "--version").decode())
    assert b"--help" in call(program, "--wrong").stderr
    with open("/dev/full", "wb") as full:
        assert call(program, "--version", stdout=full).returncode


@each_program
def test_the_manual_is_clean_and_has_every_option(program):
    page, = (ROOT / "tools" / program.name).glob("*.[18]")
    assert call("groff", "-man", "-ww", "-z", page).stderr == b""
    assert own_options(program) <= options(page.read_text().replace("\\-", "-"))


@each_program
def test_completion_has_every_option(program):
    assert set(complete(program, "--")) - {"--usage"} == own_options(program)


def test_completion_of_actions_and_values():
    assert complete(VERITY, "--verbose", "f") == ["format"]
    assert complete(VERITY, "format", "f") == []
    assert complete(VERITY, "format", "--hash", "=", "b") == ["blake3"]


@pytest.mark.parametrize("action", ["verify data hash", "table data hash", "sign data"])
def test_a_second_root_hash_is_not_passed_over(action):
    refused(call(VERITY, *action.split(), "--manifest=m", 64 * "a", 64 * "b"), 1, " takes ")


def test_blake3ctl_usage():
    refused(call(CTL, "mend"), 2, "unknown command")
    refused(call(CTL, "status", "bench"), 2, "one command")


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal_and_is_erased(terminal):
    screen, stderr = pty.openpty() if terminal else os.pipe()
    with subprocess.Popen([SUM], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=stderr) as process:
        process.stdin.write(bytes(MiB))
        time.sleep(0.6)
        assert len(process.communicate(bytes(MiB))[0]) == 68
    os.write(stderr, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    assert re.fullmatch(rb"(\rhashing .*MiB/s.*)\r\x1b\[Kend" if terminal else b"end", shown)


@pytest.mark.parametrize("argv", [[SUM, "big"], [VERITY, "format", "big", "hash",
                                                 "--data-block-size=524288"]])
def test_the_bar_shows_a_percentage(argv):
    sparse("big", 200 * GiB)
    screen, stderr = pty.openpty()
    with subprocess.Popen(argv, stderr=stderr) as process:
        os.close(stderr)
        shown = b""
        while b"left" not in shown:
            shown += os.read(screen, 4096)
        process.terminate()
    assert re.search(rb"\[#* +\] +\d+% +\d+ MiB/s +\d+ s left", shown)
