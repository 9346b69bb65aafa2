# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The demonstration and the benchmark work."""

import pytest

from bench import patched as bench
from rig.patched import VERSIONS, demo

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("version", VERSIONS)]


def test_demo(version, tmp_path, capfd):
    demo.demonstrate(version, tmp_path)
    shown = capfd.readouterr().out
    assert "Input/output error" in shown and shown.endswith("The change was caught.\n")


def test_bench(version, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(bench, "MEBIBYTES", 4)
    monkeypatch.setattr(bench, "ROUNDS", 3)
    bench.race(version, tmp_path)
    lines = capfd.readouterr().out.splitlines()
    rows = {name: contestants for name, (_, _, contestants) in bench.WORKLOADS.items()}
    for name, contestants in {**rows, "Enabling fs-verity": bench.ENABLING}.items():
        speeds, _ = (line.removeprefix(name).split() for line in lines if line.startswith(name))
        assert sum(speed != "-" and float(speed) > 0 for speed in speeds) == len(contestants)
