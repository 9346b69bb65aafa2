# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A kernel package, built in a clean Debian with the commands in kernel-patches.rst."""

import shutil

from debian_guest import Disk
from debian_root import Root
from manual import block, split

from rig import CACHE, patched
from rig.cache import cached
from rig.shell import run

UNPACK = block("kernel-patches", "add-to-kernel --patches")
CONFIGURE = block("kernel-patches", "localmodconfig")
BUILT_IN = block("kernel-patches", "DM_INIT")
BUILD, INSTALL = split(block("kernel-patches", "bindeb-pkg"), "apt install")
# These are about half of the build.  The patches touch none of them, and the guest needs none.
UNUSED = """
    BPF_JIT BPF_SYSCALL FTRACE KPROBES IO_URING PROFILING HYPERVISOR_GUEST VIRTUALIZATION
    IOMMU_SUPPORT NUMA MEMORY_HOTPLUG MEMCG BLK_CGROUP SUSPEND HIBERNATION SCHED_MC_PRIO CPU_FREQ
    X86_SGX X86_CPU_RESCTRL CXL_BUS HOTPLUG_PCI PCIEPORTBUS BLK_DEV_NVME SCSI ATA DRM FB VT INPUT
    IPV6 MPTCP NETFILTER NET_SCHED NETDEVICES NETLABEL ETHTOOL_NETLINK XDP_SOCKETS IP_MULTICAST
    SECURITY_APPARMOR SECURITY_LANDLOCK SECURITY_SELINUX SECURITY_TOMOYO"""
TRIM = f"scripts/config {' '.join(f'-d {name}' for name in UNUSED.split())}\n"
COMMANDS = UNPACK + CONFIGURE + BUILT_IN + TRIM + BUILD


def build(path):
    root = Root.new(path / "root")
    # The compiler runs natively, so it is told what the booted system would say.
    disk = Disk.new(root, path / "disk", {"lsmod": "lsmod"})
    (root.path / "tmp/lsmod").write_text(disk.boot(root.release("6.1"), "lsmod").check())
    root.add_user_with_clone()
    root.add_prerequisites()
    root.type(f"export LSMOD=/tmp/lsmod\n{COMMANDS}")
    for deb in root.path.glob("home/user/linux-*.deb"):
        shutil.move(deb, path)
    run("rm", "-r", root.path, disk.image)


def packages():
    inputs = [COMMANDS, *patched.series("linux-6.12"), *patched.sources()]
    return sorted(cached(CACHE / "kernels/own", build, inputs).glob("*.deb"))
