# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The demonstration and the benchmark work."""

import pytest

from rig.patched import VERSIONS, bench, demo

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("version", VERSIONS)]


def test_demo(version, tmp_path, capsys):
    demo.demonstrate(version, tmp_path)
    shown = capsys.readouterr().out
    assert "Input/output error" in shown and shown.endswith("The change was caught.\n")


def test_bench(version, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(bench, "MEBIBYTES", 4)
    monkeypatch.setattr(bench, "ROUNDS", 3)
    bench.report(version, tmp_path)
    rows = [row.rsplit(maxsplit=4) for row in capsys.readouterr().out.splitlines()[2:]]
    assert [name for name, *_ in rows] == list(bench.WORKLOADS)
    assert all(float(figure) >= 0 for _, *figures in rows for figure in figures)
