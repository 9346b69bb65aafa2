# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What all tests share: their order, how a skip counts, and the line that ends a run."""

import os

import pytest

from rig.kernel import SUITES

# The longest jobs start first, so that no CPU idles at the end.  The first two build kernels.
FIRST = ("tests/packaging/test_own_kernel.py", "tests/kunit/", "tests/dm/", "tests/patches/",
         "tests/packaging/", "tests/registers/", "tests/guest/", "tests/tools/test_tools_guest.py",
         "tests/tools/verity/builder/test_install_guest.py",
         "tests/tools/verity/builder/test_verity_build_guest.py")
BACKPORTS = {version: suite for version, suite in SUITES.items() if "backports" in suite}


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [*map(item.nodeid.startswith, FIRST), True].index(True))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A backports suite soon drops its kernel, so the rig knows of one only in slow tests."""
    SUITES.update(BACKPORTS)
    if not item.get_closest_marker("slow"):
        for version in BACKPORTS:
            del SUITES[version]


def refuse_skip(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"A test may not skip in CI. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    return report if item.get_closest_marker("optional") else refuse_skip(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skip((yield))


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors = (len(reporter.stats.get(outcome, ()))
                                  for outcome in ("passed", "failed", "error"))
        reporter.write_line(f"{passed} passed, {failed + errors} failed")
