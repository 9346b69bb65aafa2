# SPDX-License-Identifier: GPL-2.0-only OR MIT
import os

import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def scratch_is_removed(in_scratch_folder, monkeypatch):
    os.mkdir("scratch")
    monkeypatch.setenv("TMPDIR", os.path.abspath("scratch"))
    yield
    assert not os.listdir(os.environ["TMPDIR"])
