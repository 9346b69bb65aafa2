# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The AF_ALG patch on a 6.12 kernel that does not zero a new socket's context, as 6.12.57."""

from pathlib import Path

from blake3 import blake3

from rig import build, kbuild, kernels
from rig.guest import Guest
from rig.patched import series
from rig.shell import run

ZEROED = "\tmemset(ctx, 0, len);\n\tctx->len = len;\n"
FIELD_BY_FIELD = "\tctx->result = NULL;\n\tctx->len = len;\n\tctx->more = false;\n"


def test_new_socket_has_no_error(tmp_path):
    """Debian's kernel has algif_hash as a module, so one file is all there is to build."""
    source = (kbuild.source("6.12") / "crypto/algif_hash.c").read_text()
    assert source.count(ZEROED) == 1
    (tmp_path / "algif_hash.c").write_text(source.replace(ZEROED, FIELD_BY_FIELD))
    (tmp_path / "Kbuild").write_text("obj-m += algif_hash.o\n")
    run("patch", "-p2", "--fuzz=0", "--force", "-d", tmp_path, "-i", series("linux-6.12")[0])

    kernel = kernels.get("6.12")
    # Poison makes sure that a field which nobody sets is not zero by luck.
    guest = Guest(kernel, append="slab_debug=P,kmalloc-* init_on_alloc=0")
    guest.add_module("af_alg", build.kbuild(kernel, tmp_path), build.module(kernel))
    guest.add_program(build.program(Path(__file__).with_name("lost_message.c")))
    result = guest.run({"read": "modprobe -a algif_hash blake3; lost_message none"})["read"]
    assert result.check().splitlines() == ["read ok", blake3(b"").hexdigest()]
