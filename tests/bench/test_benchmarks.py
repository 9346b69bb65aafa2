# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The benchmarks run, on tiny inputs, and refuse to time a rival that gives another result."""

import os
import re
from argparse import Namespace

import pytest

from bench import speed, tools
from bench.race import MiB, Work
from rig import RigError

pytestmark = pytest.mark.slow


def options(**more):
    return Namespace(rounds=1, only=re.compile(""), baseline=None, **more)


def figures(text, row):
    return [float(word) for word in re.search(rf"^{re.escape(row)}  (.*)", text, re.M)[1].split()
            if word != "-"]


def test_library(monkeypatch, capfd, tmp_path):
    for name, value in {"HOME": tmp_path, "RACE_NS": 0, "UNCACHED": Work(32 * MiB)}.items():
        monkeypatch.setattr(speed, name, value)
    monkeypatch.setenv("BLAKE3_BACKEND", "")
    speed.benchmark(options(uml=False))
    printed = capfd.readouterr().out
    assert len(figures(printed, "salt + 4 KiB")) == 5
    assert len(figures(printed, "128 x 512 B")) == 4 and "p3-blake3" in printed
    assert len(figures(printed, "64 KiB in 1448 B pieces")) == 4 and "In a row" in printed
    assert "BLAKE2b" in (tmp_path / "speed.svg").read_text()

    rivals = {"Ours": (speed.ours("sse2"), "ours"), "Upstream": (speed.others(), "sha256")}
    with pytest.raises(RigError, match="another result"):
        speed.take_turns(speed.BLOCK, rivals, {})


@pytest.mark.parametrize("mode, row, columns", [
    ("", "blake3-verity verify, 1 GiB", 4), ("stream", "decode to a file, best turn", 4),
    ("scale", "blake3sum --audit, 500 files", 2)])
def test_programs(mode, row, columns, monkeypatch, capfd, tmp_path):
    for name, value in {"BIG_SIZE": MiB, "FILES_SIZE": MiB, "SMALL_FILES": 10}.items():
        monkeypatch.setattr(tools, name, value)
    monkeypatch.setattr(os, "sched_setaffinity", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    tools.benchmark(options(stream=mode == "stream", scale=mode == "scale"))
    assert len(figures(capfd.readouterr().out, row)) == columns


def test_programs_must_agree(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RigError, match="disagree"):
        tools.compete("echo", tools.Race(["echo", "a"], ["echo", "b"], same_lines=True), 1)
