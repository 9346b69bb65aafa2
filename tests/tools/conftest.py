# SPDX-License-Identifier: GPL-2.0-only OR MIT
import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
