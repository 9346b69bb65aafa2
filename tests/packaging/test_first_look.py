# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The demonstrations work for a user who adds only a clone, make and Python to the root."""

import shutil

import pytest
from debian_root import Root

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("target", ["demo", "demo-fsverity"])
def test_demonstration_installs_what_it_needs(target, tmp_path):
    root = Root.new(tmp_path / "root")
    root.add_user_with_clone()
    root.sh("apt-get install --no-install-recommends make python3")
    assert "Input/output error" in root.type(f"make {target}")
    shutil.rmtree(root.path)
