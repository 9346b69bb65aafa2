# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""On Debian 12, a kernel that gets no module does not stand in the way of dpkg."""

import shutil

import pytest
from debian_root import Root

from rig import build

pytestmark = pytest.mark.slow

# The release, and what its configuration says.
SKIPPED = {"5.10.0-9-amd64": "", "6.12.9-patched": "CONFIG_CRYPTO_BLAKE3=y\n"}


def install_headers(root, release, config):
    """Install a package that runs the kernel's hooks, as real headers and images do."""
    name = f"linux-headers-{release}"
    root.write(f"{name}/DEBIAN/control", f"Package: {name}\nVersion: 1\nArchitecture: all\n"
                                         "Maintainer: test\nDescription: headers\n")
    root.write(f"{name}/DEBIAN/postinst", "#!/bin/sh\nexec run-parts --exit-on-error "
                                          f"--arg={release} /etc/kernel/header_postinst.d\n")
    root.write(f"{name}/lib/modules/{release}/build/include/config/auto.conf", config)
    root.sh(f"dpkg-deb -b /{name}; dpkg -i /{name}.deb")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = Root.new(tmp_path_factory.mktemp("skipped") / "root")
    build.make("install-dkms", f"DESTDIR={root.path}")
    # With no initramfs to make again, DKMS is done sooner.
    root.sh("rm /boot/initrd.img-*; dkms add /usr/src/blake3-*")
    yield root
    shutil.rmtree(root.path.parent)


@pytest.mark.parametrize("release", SKIPPED)
def test_headers_install_before_any_module_is_built(root, release):
    install_headers(root, release, SKIPPED[release])
    assert root.sh("dpkg --audit") == ""
    assert release not in root.sh("dkms status")


def test_another_kernel_still_gets_the_module(root):
    release = root.release("6.1")
    root.sh(f"/etc/kernel/header_postinst.d/dkms {release}")
    assert f"{release}, x86_64: installed" in root.sh("dkms status")


@pytest.mark.parametrize("release", SKIPPED)
def test_headers_install_once_a_module_is_built(root, release):
    assert ": installed" in root.sh("dkms status")
    install_headers(root, release, SKIPPED[release])
    assert root.sh("dpkg --audit") == ""
    assert release not in root.sh("dkms status")


def test_the_module_is_upgraded_beside_them(root):
    """This is the script that blake3-dkms runs.  It goes to the newest kernel, the patched one."""
    [source] = root.path.glob("usr/src/blake3-*")
    version = source.name.removeprefix("blake3-")
    output = root.sh(f"touch /boot/config-{max(SKIPPED)}\n"
                     f"/usr/lib/dkms/common.postinst blake3 {version} /usr/share/blake3-dkms '' 0")
    assert f"module for {max(SKIPPED)}" in output and "Skipped." in output
