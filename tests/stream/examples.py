# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Building and trying the programs of examples/, as they are today or were in a release."""

from rig import BUILD, ROOT
from rig.shell import run
from tests.stream.common import attempt, content, digest, flipped, ok, sample


def build(source, folder):
    (folder / "program.c").write_text(source)
    run("cc", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", "-o", "program", "program.c",
        f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lkblake3", cwd=folder)
    return folder / "program"


def check_decode(source, folder):
    s, program = sample(folder, 200_000), build(source, folder)
    good = s.combined.read_bytes()
    assert ok(s.hash, program=program, input=good) == s.data
    for bad in (good[:-1], flipped(good, 100_000)):
        done = attempt(s.hash, program=program, input=bad)
        assert done.returncode == 1 and done.stdout and s.data.startswith(done.stdout)


def check_store(source, folder):
    program, store, added = build(source, folder), folder / "store", folder / "added"
    files = {f"{n:02}": content(n * n * 40) for n in range(70)}
    store.mkdir()
    added.mkdir()
    for name, data in files.items():
        (added / name).write_bytes(data)
    assert ok("add", added, program=program, cwd=store).decode().splitlines() == [
        f"{digest(data)}  {name}" for name, data in files.items()]
    for data in (files["00"], files["69"]):
        asked = (digest(data), 20_000, 100_000)
        piece = ok("serve", *asked, program=program, cwd=store)
        assert ok("check", *asked, program=program, input=piece) == data[20_000:120_000]
        for bad in (piece[:-1], flipped(piece, len(piece) - 1)):
            assert attempt("check", *asked, program=program, input=bad).returncode == 1
