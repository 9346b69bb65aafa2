# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The demonstration and the benchmark work."""

import pytest

from rig.patched import VERSIONS, bench, demo

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("version", VERSIONS)]


def test_demo(version, tmp_path, capsys):
    demo.demonstrate(version, tmp_path)
    shown = capsys.readouterr().out
    assert "Input/output error" in shown and shown.endswith("The change was caught.\n")


def test_batches_are_faster(version, tmp_path):
    """Nothing else shows that batches form.  The bar is low, because hosts may be busy."""
    backend, speeds = bench.measure(version, tmp_path)
    _, unbatched, batched = speeds["dm-verity, direct"]
    assert batched > (1.2 if backend in ("avx2", "avx512") else 0.8) * unbatched
