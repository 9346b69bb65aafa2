# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A minimal Debian 12 in a folder, where packages may be installed: natively, or by a guest."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from manual import block, readme

from rig import BUILD, CACHE, ROOT
from rig.archive import KEYRING, Archive
from rig.cache import cached
from rig.install import require
from rig.shell import project_files, run

# The cloud kernels are stock kernels with fewer drivers, and so less to unpack and to index.
PACKAGES = ("linux-image-cloud-amd64", "linux-headers-cloud-amd64", "dkms", "initramfs-tools",
            "mount", "zstd", "openssl", "kcapi-tools")
UNUSED = ("/usr/share/locale/*", "/usr/share/doc/linux-*", "/lib/modules/*/kernel/net/*.ko*",
          *(f"/lib/modules/*/kernel/{folder}/*.ko*" for folder in (
              "drivers/net", "drivers/infiniband", "drivers/scsi", "drivers/nvme", "arch/x86/kvm",
              "fs/xfs", "fs/btrfs", "fs/nfs*", "fs/smb", "fs/ceph", "fs/nls")))
SECOND_KERNEL = ("linux-image-6.12-cloud-amd64", "linux-headers-6.12-cloud-amd64")
# Prints whatever of ours is on the system, in an initramfs, or in an index of modules.
LEFTOVERS = """
    find /boot /etc /usr /var/lib -iname '*blake3*'
    for image in /boot/initrd.img-*; do lsinitramfs "$image"; done | sed -n /blake3/p
    sed -n /blake3/p /lib/modules/*/modules.dep /lib/modules/*/modules.alias
    dkms status"""
SETTINGS = {
    "etc/initramfs-tools/conf.d/small": "MODULES=list\nCOMPRESSLEVEL=1\nRESUME=none\n",
    "usr/share/initramfs-tools/modules.d/virtio": "virtio_pci\nvirtio_blk\n",
}


def bootstrap(name, suite, variant, packages):
    """A cached root of that suite, with one of mmdebstrap's sets of packages and more."""
    if os.geteuid():
        pytest.skip("only root can make a Debian root")
    require("slow/debian-root")
    options = [f"--variant={variant}", f"--keyring={KEYRING}", f"--include={','.join(packages)}",
               "--dpkgopt=force-unsafe-io", *(f"--dpkgopt=path-exclude={p}" for p in UNUSED),
               "--skip=cleanup/apt/lists", "--aptopt=Acquire::Languages none",
               *(f"--setup-hook=printf '{text}' | install -D -m 644 /dev/stdin $1/{path}"
                 for path, text in SETTINGS.items())]

    def make(path):
        # Whether an old index will do, as from a snapshot, is this machine's choice.
        dates = run("apt-config", "dump", "Acquire::Check-Valid-Until").splitlines()
        run("mmdebstrap", *options, *(f"--aptopt={line}" for line in dates), suite, path / "root",
            *Archive(suite).sources("deb").splitlines())

    return cached(CACHE / name, make, options) / "root"


def base():
    return bootstrap("debian-root", "bookworm", "apt", PACKAGES)


def installed():
    """A cached root whose user has built and installed the packages, as the README says."""
    def make(path):
        root = Root.new(path / "root")
        root.add_user_with_clone()
        root.type(commands)

    [commands] = [text for text in readme() if "make deb" in text]
    inputs = [ROOT / name for name in project_files(":!tests", ":!Documentation")]
    return cached(BUILD / "debian-installed", make, inputs) / "root"


@dataclass(frozen=True)
class Root:
    path: Path

    @classmethod
    def new(cls, path, origin=None):
        run("cp", "-a", origin or base(), path)
        shutil.copy("/etc/resolv.conf", path / "etc")
        return cls(path)

    def sh(self, script, user="root"):
        """Run a script inside, natively.  It cannot load modules, nor see the host's devices."""
        return run("setpriv", "--bounding-set=-sys_module", "unshare", "--mount", "--pid", "--fork",
                   f"--root={self.path}", "--mount-proc", "env", "-i", "PATH=/usr/sbin:/usr/bin",
                   "runuser", "-l", user, "-c",
                   f"set -e -o pipefail; export DEBIAN_FRONTEND=noninteractive; {script}")

    def type(self, commands):
        """Run them natively as the user, in the clone, as though the root's kernel were running."""
        return self.sh(f"uname() {{ echo {self.release('6.1')}; }}; cd blake3-kmod\n{commands}",
                       "user")

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def release(self, version):
        return next(self.path.glob(f"usr/lib/modules/{version}.*")).name

    def add_user_with_clone(self):
        """Add "user", who may use sudo and says yes to apt, and ~/blake3-kmod."""
        for name in project_files():
            copy = self.path / "tmp/origin" / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy)
        self.write("etc/sudoers.d/user", "user ALL=(ALL) NOPASSWD: ALL\n")
        self.write("etc/apt/apt.conf.d/yes", "APT::Get::Assume-Yes true;\n")
        self.sh("""
            apt-get update
            apt-get install -y --no-install-recommends git sudo
            useradd -m -s /bin/bash user
            chown -R user /tmp/origin""")
        self.sh("""
            cd /tmp/origin
            git init -q
            git add -A
            git -c user.name=test -c user.email=test@example.org commit -qm Everything
            git clone -q file:///tmp/origin ~/blake3-kmod""", "user")

    def add_prerequisites(self):
        self.type(block("install", "build-dep").replace("headers-amd64", "headers-cloud-amd64"))
