# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Debian boots from images that blake3-verity built, with an old systemd and a current one."""

import json
import re
import shutil
from functools import cache
from pathlib import Path

import generators
import pytest
from manual import block

from rig import kernels
from rig.machines import Qemu
from rig.shell import run, which
from tests.tools.programs import VERITY, key_pair, poke

pytestmark = pytest.mark.slow

# It pulls in only what is tested, since a whole boot is slow under emulation.
REPORT = """[Unit]
DefaultDependencies=no
Wants=veritysetup.target systemd-journald.service systemd-udevd.service kmod-static-nodes.service
After=systemd-veritysetup@tab_blake3.service systemd-veritysetup@tab_sha256.service
After=systemd-veritysetup@tab_file.service
[Service]
Type=oneshot
ExecStart=/usr/bin/sh /usr/report
StandardOutput=tty
"""
SCRIPT = """# A comment, which only verity minds.
echo '@@ booted'; dmsetup table; cat /proc/mounts /dev/mapper/tab_*
echo "Readahead: $(blockdev --getra /dev/mapper/tab_file)"
systemctl stop 'systemd-veritysetup@tab_*'; echo "Left:" $(ls /dev/mapper)
stty onlcr </dev/console
echo b >/proc/sysrq-trigger
"""
APPEND = ("loglevel=4 mitigations=off systemd.unit=report.service "
          "systemd.show_status=0 SYSTEMD_COLORS=0 systemd.journald.forward_to_console=1 "
          "systemd.journald.max_level_console=notice systemd.default_timeout_start_sec=600 "
          "systemd.default_device_timeout_sec=600 veritytab=no")
SIGNATURES = "dm_verity.require_signatures=1 dm_verity.keyring_unsealed=1"
LEFT_OUT = "--mkfs-option=--exclude-regex=^(var/(lib|cache)|usr/share/(doc|man)|tmp)/"
OURS = "verity-blake3"


def targets(console):
    return dict(re.findall(r"^(\w+): 0 \d+ (\S+) 1 ", console, re.M))


class System:
    """A Debian root with our tools, and an initramfs that trusts the key "trusted"."""

    def __init__(self, folder, suite):
        self.folder, self.suite, self.kernel = folder, suite, kernels.get("7.3")
        self.root = generators.new_root(folder / "root", suite, self.kernel)
        for name in ("trusted", "stranger"):
            key_pair(folder / name)
        self.root.write("usr/lib/systemd/system/report.service", REPORT)
        self.root.write("usr/report", SCRIPT)
        self.add_veritytab()

        shutil.copy(folder / "trusted.pem", self.root.path / "tmp/cert.pem")
        run("openssl", "x509", "-in", "cert.pem", "-outform", "der", "-out", "cert.der",
            cwd=self.root.path / "tmp")
        self.root.sh(f"cd /tmp; {generators.NO_SUDO}\n{block('images', 'restrict_keyring')}")
        self.initrd = shutil.move(generators.generate(self.root, "dracut-systemd", self.kernel),
                                  folder)

    def add_veritytab(self):
        self.volumes, lines = [], []
        for name, program, disks in (("blake3", VERITY, "/dev/vdb /dev/vdc"),
                                     ("sha256", which("veritysetup"), "/dev/vdd /dev/vde")):
            data, tree, root = (self.folder / f"{name}.{part}" for part in ("data", "hash", "root"))
            data.write_text(f"read through {name}".ljust(8191) + "\n")
            run(program, "format", data, tree, f"--root-hash-file={root}")
            self.volumes += [data, tree]
            lines.append(f"tab_{name} {disks} {root.read_text()}\n")
        self.root.write("etc/veritytab", "".join(lines) + self.add_image_file())

    def add_image_file(self):
        """Store an image in the root, and return the line that dump prints for it."""
        image, root = self.root.path / "srv/file.img", f"--root-hash-file={self.folder}/file.root"
        (self.folder / "file.data").write_text("read through a file".ljust(8191) + "\n")
        run(VERITY, "build", self.folder / "file.data", image, "--fec", root)
        return run(VERITY, "dump", f"--manifest={image}.json", root, "--veritytab=tab_file",
                   "--data-as=/srv/file.img", "--readahead=4194304")

    def build(self, *options, key=None, source=None):
        signing = [f"--sign-key={key}.key", f"--sign-cert={key}.pem"] * bool(key)
        return json.loads(run(VERITY, "build", source or self.root.path, "disk", "--json", LEFT_OUT,
                              *signing, *options, cwd=self.folder))

    def boot(self, name, append, *more):
        return generators.boot_unattended(
            f"systemd-{self.suite}-{name}", self.kernel, Qemu(memory=1024), timeout=1200,
            initrd=Path(self.initrd), disks=[self.folder / "disk", *more],
            append=f"{APPEND} {append}")


@pytest.fixture(scope="module")
def systems(tmp_path_factory):
    folder = tmp_path_factory.mktemp("systemd")

    @cache
    def make(suite):
        (folder / suite).mkdir()
        return System(folder / suite, suite)

    yield make
    shutil.rmtree(folder)


@pytest.fixture(params=["bookworm", "sid"])
def system(request, systems):
    return systems(request.param)


def test_roothash_alone_boots_and_veritytab_opens_both_hashes(system):
    root_hash = system.build("--gpt")["root_hash"]
    console = system.boot("roothash", f"roothash={root_hash} veritytab=yes "
                          "systemd.wants=systemd-udev-trigger.service", *system.volumes)
    assert f" blake3 {root_hash} " in console and "/dev/mapper/root / erofs" in console
    assert targets(console) == {"root": OURS, "tab_blake3": OURS, "tab_sha256": "verity",
                                "tab_file": OURS}
    assert "read through a file" in console and "Readahead: 8192\n" in console
    assert "Left: control root\n" in console
    assert "read through blake3" in console and "read through sha256" in console


def damage_init(system):
    disk = system.folder / "disk"
    init = (system.root.path / "usr/lib/systemd/systemd").read_bytes()[:4096]
    poke(disk, disk.read_bytes().index(init) + 15, b"x")


def test_one_changed_byte_ends_in_a_reboot(system):
    line = system.build("--gpt")["systemd_cmdline"]
    damage_init(system)
    console = system.boot("changed", line)
    assert "is corrupted" in console and generators.fails_closed(console)


def test_a_wrong_hash_ends_in_a_reboot(system):
    """The partitions are renamed to fit the hash, or they would not even be found."""
    manifest = system.build("--gpt")
    wrong = "12345678-1234-1234-1234-123456789abc"
    run(which("sfdisk"), "--part-uuid", system.folder / "disk", "1", wrong)
    console = system.boot("wrong", manifest["systemd_cmdline"].replace(
        manifest["root_hash"][:32], wrong.replace("-", "")))
    assert "root hash failed" in console and generators.fails_closed(console)


def test_usrhash(system):
    bare = system.folder / "bare"
    run(which("mkfs.erofs"), "--exclude-regex=^(usr|var|tmp)/", bare, system.root.path)
    manifest = system.build("--gpt", "--usr", source=system.root.path / "usr")
    console = system.boot("usrhash", f"root=/dev/vdb {manifest['cmdline']}", bare)
    assert "@@ booted" in console and "/dev/mapper/usr /usr erofs" in console
    assert targets(console) == {"usr": OURS}


def test_a_signed_root_boots_and_is_mended(system):
    line = system.build("--gpt", "--fec", key="trusted")["systemd_cmdline"]
    damage_init(system)
    console = system.boot("signed", f"{SIGNATURES} {line}")
    assert "@@ booted" in console and "root_hash_sig_key_desc" in console
    assert targets(console) == {"root": OURS}


@pytest.mark.parametrize("key", [None, "stranger"])
def test_require_signatures(system, key):
    line = system.build("--gpt", key=key)["systemd_cmdline"]
    console = system.boot(f"signed-{key}", f"{SIGNATURES} {line}")
    assert "Required key not available" in console and generators.fails_closed(console)


def test_our_own_command_line_with_a_signature_and_fec(systems):
    system = systems("bookworm")
    manifest = system.build("--gpt", "--fec", key="trusted")
    console = system.boot("own", f"{SIGNATURES} {manifest['cmdline']}")
    assert "@@ booted" in console and "use_fec_from_device" in console
    assert "root_hash_sig_key_desc blake3-verity:signature" in console
    assert targets(console) == {"root": OURS}
