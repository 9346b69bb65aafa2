# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Which target a volume ends on, through blake3-verity and through our script for systemd."""

from pathlib import Path

import high_memory
import pytest

from rig import BUILD, ROOT
from rig.shell import run
from tests.guest.matrix import new_guest, slow
from tests.tools.programs import VERITY, noise

STOCK_GENERATOR = Path("/lib/systemd/system-generators/systemd-veritysetup-generator")
PRELUDE = """
exec 2>&1
modprobe -a dm-verity loop blake3
trap 'dmsetup remove_all; umount /proc/sys/kernel /sys/kernel/security 2>/dev/null || :
      [ ! -e /hidden ] || mv /hidden $module' EXIT
module=/lib/modules/$(uname -r)/dm-verity-blake3.ko
format() { rm -f h f; cp /data d; blake3-verity format d h --root-hash-file=r "$@" >/dev/null; }
open() { blake3-verity open d v h --root-hash-file=r "$@" || echo refused; }
unit() { SYSTEMD_LOG_LEVEL=err OPENSSL_MODULES=/lib/blake3-kmod veritysetup-unit \
         /bin/systemd-veritysetup "$@"; }
attach() { unit attach v /tmp/d /tmp/h $(cat r) "$@" || echo refused; }
no_module() { rmmod dm-verity-blake3 2>/dev/null || :; mv $module /hidden; }
high_memory() { export LD_PRELOAD=/lib/high_memory.so; }
loadpin() {
    mount -t tmpfs none /proc/sys/kernel; mkdir /proc/sys/kernel/loadpin
    echo $1 >/proc/sys/kernel/loadpin/enforce
}
"""
REPORT = """
if dmsetup table v >table 2>/dev/null; then
    cmp /dev/mapper/v /data; blake3-verity status v; cat table
    unit detach v; [ ! -e /dev/mapper/v ]; echo "ended on $(cut -d' ' -f3 table)"
fi"""
OURS, STOCK, REFUSED = "ended on verity-blake3\n", "ended on verity\n", "refused\n"
BARE = "--no-superblock --salt=ab --hash-offset=8192 --data-block-size=1024 --data-blocks=64"
# The script, how it ends, and something else that it prints.
CASES = {
    "default": ("format; open", OURS, "target:      verity-blake3\n"),
    "parity": ("format --fec-device=f; open --fec-device=f", OURS, "use_fec_from_device"),
    "tasklets": ("format; open --use-tasklets", OURS, "try_verify_in_tasklet"),
    "asked for": ("format; open --target=verity", STOCK, "(the faster verity-blake3 is available)"),
    "no module": ("format; no_module; open", STOCK,
                  "verity (the module dm-verity-blake3 cannot be loaded)"),
    "no module, but asked for": ("format; no_module; open --target=verity-blake3", REFUSED, ""),
    "LoadPin": ("format; loadpin 1; open", STOCK, "verity (LoadPin trusts no other target)"),
    "LoadPin not enforced": ("format; loadpin 0; open", OURS, ""),
    "LoadPin with no list": ("format; loadpin 1; mount -t securityfs none /sys/kernel/security\n"
                             "open", OURS, ""),
    "format 0": ("format --format=0; no_module; open", STOCK, ""),
    "high memory": ("format; high_memory; no_module; open", STOCK, ""),
    "both": ("format --format=0; high_memory; no_module; open", REFUSED, "accept changed blocks"),
    "both, and LoadPin": ("format --format=0; high_memory; loadpin 1; open", OURS, ""),
    "systemd": ("format; attach -; attach", OURS, "already active"),
    "systemd, and another volume of that name": (
        "format; open; rm h; blake3-verity format d h --root-hash-file=r >/dev/null\n"
        "attach; dmsetup remove v", REFUSED, "close it first\n"),
    "systemd with a size that overflows": ("format; attach fec-offset=16777216T", REFUSED,
                                           "takes a whole number"),
    "systemd's options": (
        "format --fec-device=f --fec-offset=4096 --fec-roots=3; echo x | dd of=d conv=notrunc\n"
        "attach nofail,x-initrd.attach,fec-device=/tmp/f,fec-offset=4K,fec-roots=3,"
        "check-at-most-once", OURS, "check_at_most_once"),
    "systemd with no superblock": (
        f"format {BARE}; attach superblock=false,hash=blake3,salt=ab,hash-offset=8K,"
        "data-block-size=1024,data-blocks=64", OURS, ""),
    "systemd with a wrong root hash": ("format; cp r old; format; cp old r; attach", REFUSED,
                                       "root hash failed"),
    "systemd with a bad signature": ("format; attach root-hash-signature=base64:MAA=", REFUSED, ""),
    "an option for systemd alone": ("format; attach tpm2-measure-nvpcr=no", STOCK, "for systemd"),
    "that with format 0": ("format --format=0; attach tpm2-measure-nvpcr=no", REFUSED, "format 0"),
    "systemd with high memory": ("format --format=0; high_memory; no_module; attach", REFUSED,
                                 "accept changed blocks"),
    "SHA-256": ("rm h; cp /data d; veritysetup format d h --root-hash-file=r >/dev/null\n"
                "attach ignore-zero-blocks", STOCK, " sha256 "),
}


def installed(name):
    return (ROOT / "packaging/systemd" / name).read_text().replace("@LIBDIR@", "/lib")


@pytest.fixture(scope="module", params=["6.12", *slow("6.1", "7.3")])
def results(request, tmp_path_factory):
    guest = new_guest(request.param)
    guest.add_module("dm-verity", "loop")
    guest.add_program(VERITY, "veritysetup", "dmsetup", Path("/lib/systemd/systemd-veritysetup"))
    guest.add_file("lib/high_memory.so", high_memory.library(tmp_path_factory.mktemp("preload")))
    guest.add_file("lib/blake3-kmod/legacy.so", BUILD / "lib/blake3-kmod/legacy.so")
    guest.add_file("bin/veritysetup-unit", installed("veritysetup"))
    guest.add_file("data", noise(64 << 10))
    return guest.run({name: PRELUDE + script + REPORT for name, (script, _, _) in CASES.items()})


@pytest.mark.parametrize("case", CASES)
def test_target(results, case):
    _, ending, words = CASES[case]
    output = results[case].check()
    assert output.endswith(ending) and words in output
    assert (REFUSED in output) == (ending == REFUSED)


def test_the_generator_keeps_each_command_whole(tmp_path):
    def units(generator, name):
        (tmp_path / name).mkdir()
        run("env", f"SYSTEMD_VERITYTAB={tmp_path}/table",
            f"SYSTEMD_PROC_CMDLINE=usrhash={64 * 'a'}", *generator, *3 * [tmp_path / name])
        return tmp_path / name

    (tmp_path / "table").write_text("my-data /srv/50%.img PARTLABEL=a=b abcd panic-on-corruption\n")
    (tmp_path / "generator").write_text(installed("verity-generator"))
    stock, ours = units([STOCK_GENERATOR], "stock"), units(["sh", tmp_path / "generator"], "ours")
    services = sorted(stock.glob("*.service"))
    assert len(services) == 2
    assert sorted(path.name for path in ours.iterdir()) == [f"{s.name}.d" for s in services]
    for service in services:
        commands = [line.replace("=", '="/lib/blake3-kmod/veritysetup" ', 1)
                    for line in service.read_text().splitlines() if line.startswith("Exec")]
        drop_in = (ours / f"{service.name}.d/00-blake3.conf").read_text().splitlines()
        assert drop_in[2:] == ["ExecStart=", "ExecStop=", *commands]
