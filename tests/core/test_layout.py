# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The layers of the tree: includes and calls only go down, and sources.mk lists everything."""

import re
from graphlib import TopologicalSorter

import pytest

from rig import BUILD, ROOT, build, kernels
from rig.shell import project_files, run

# From the top down.  All else is in the lowest layer.
LAYERS = ("dm/", "module/", "lib/stream/", "lib/")
PROGRAMS = sorted(main.parent.name for main in ROOT.glob("tools/*/main.c"))


def depth(path):
    return next((i for i, name in enumerate(LAYERS) if str(path).startswith(name)), len(LAYERS))


def includes(path):
    return re.findall(r'^#include ["<](.*)[">]', (ROOT / path).read_text(), re.M)


def calls(objects):
    """For each source, the others whose functions or data it uses."""
    def symbols(source, kinds):
        return re.findall(rf" [{kinds}] (\S+)", run("nm", objects[source]))

    home = {name: source for source in objects for name in symbols(source, "TDRB")}
    return {source: {home[name] for name in symbols(source, "U") if name in home}
            for source in objects}


def check_no_circle(graph):
    # Sorting raises an error that names the files of a circle.
    assert any(graph.values()) and set(TopologicalSorter(graph).static_order()) == set(graph)


def test_the_top_has_only_its_two_sources():
    assert {path.name for path in project_files(":(glob)*.c")} == {
        "blake3_generic.c", "blake3_glue_x86.c"}


def test_sources_mk_lists_every_file_of_the_module():
    found = project_files("lib", "module", "dm", "asm", "arm", "arm64", "riscv", "compat/kernel",
                          ":(glob)blake3_*")
    assert {ROOT / path for path in found} <= {*build.listed("blake3-files"),
                                               *build.listed("blake3-user")}


def test_includes_only_go_down():
    for path in (path.relative_to(ROOT) for path in build.listed("blake3-files")):
        assert all(depth(name) >= depth(path) for name in includes(path)), path


def test_nothing_outside_includes_a_header_of_the_tools():
    private = {path.name for path in project_files("tools/*.h")}
    for path in project_files("*.[chS]", ":!tools"):
        for name in includes(path):
            assert "tools/" not in name, path
            assert name not in private or (ROOT / path.parent / name).exists(), path


def test_calls_in_the_module_only_go_down():
    folder = build.module(kernels.get("6.12")).parent
    sources = [path.relative_to(ROOT) for path in build.listed("blake3-kernel")]
    graph = calls({source: folder / source.with_suffix(".o") for source in sources
                   if (folder / source.with_suffix(".o")).exists()})
    check_no_circle(graph)
    for source, callees in graph.items():
        assert all(depth(callee) >= depth(source) for callee in callees), source


@pytest.mark.parametrize("program", PROGRAMS)
def test_no_files_of_a_program_call_each_other(program):
    sources = [*ROOT.glob(f"tools/{program}/*.c"), *ROOT.glob("tools/lib/*.c")]
    check_no_circle(calls({
        source: BUILD / "obj" / source.relative_to(ROOT).with_suffix(".o")
        for source in sources}))
