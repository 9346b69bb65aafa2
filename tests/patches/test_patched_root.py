# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A kernel with BLAKE3 built in boots a dm-verity root, with no initramfs."""

import random
import shutil

import pytest
from patched_guests import CHECKED, TIMEOUT

from rig import patched
from rig.guest import TROUBLE, boot
from rig.machines import Qemu
from rig.patched import images
from rig.shell import run, which

pytestmark = pytest.mark.slow

INIT = """#!/busybox sh
/busybox mount -t sysfs sysfs /sys
echo "root is $(/busybox cat /sys/block/dm-0/dm/name) on $(/busybox stat -c %d /)"
echo "device is $(/busybox cat /sys/block/dm-0/dev)"
/busybox cat /victim >/dev/null
/busybox stty onlcr
/busybox reboot -f
"""


@pytest.mark.parametrize("kernel", CHECKED)
def test_boot(kernel, tmp_path):
    root, tree = tmp_path / "root", tmp_path / "tree"
    for folder in ("dev", "sys"):
        (root / folder).mkdir(parents=True)
    shutil.copy(which("busybox"), root)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    victim = random.Random(2).randbytes(1 << 16)
    (root / "victim").write_bytes(victim)
    image = images.ext4(tmp_path / "image", 8, root)

    tool, where = images.blake3_verity(), (image, tree, f"--root-hash-file={tmp_path}/hash")
    run(tool, "format", *where)
    create = run(tool, "table", *where, "--dm-mod-create=vroot", "--data-as=/dev/vda",
                 "--hash-as=/dev/vdb").strip()
    content = image.read_bytes()
    image.write_bytes(content.replace(victim[40000:40032], bytes(32)))

    console = boot(patched.kernel(*kernel), Qemu(), disks=[image, tree], timeout=TIMEOUT,
                   append=f"{create} root=/dev/dm-0 ro init=/init")
    assert not TROUBLE.search(console), console
    major, minor = map(int, console.partition("device is ")[2].split()[0].split(":"))
    assert f"root is vroot on {major << 8 | minor}\n" in console
    assert f"data block {content.index(victim[40000:40032]) // 4096} is corrupted" in console
    assert "cat: read error: Input/output error" in console
