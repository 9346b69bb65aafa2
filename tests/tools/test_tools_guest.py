# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The programs, stock veritysetup and systemd-veritysetup in a booted kernel."""

import json
import re
import struct
from pathlib import Path

import pytest
from blake3 import blake3

from rig import BUILD, build
from rig.shell import run
from tests.guest.matrix import ALLOW_AF_ALG, new_guest, slow
from tests.stream.common import STREAM
from tests.tools.programs import CTL, RUN, SUM, VERITY, KiB, MiB, noise, ok

SIZES = [0, 1, 28 * KiB, 128 * KiB, 300 * KiB + 1]
FILES = " ".join(f"/data/{size}" for size in SIZES)
KEY = b"k" * 32
PAYLOAD = noise(100 * KiB)
PAYLOAD_LINE = f"{blake3(PAYLOAD).hexdigest()}  /mnt/payload\n"

# "gives N COMMAND" demands a status; the scripts run under "sh -e".
PRELUDE = """
gives() { want=$1; shift; got=0; "$@" 2>&1 | cat || got=$?; [ $got = $want ]; }
quiet() { "$@" >log 2>&1 || { cat log; false; }; }
damage() { echo damage | quiet dd of=$1 bs=1 seek=$2 conv=notrunc; }
fresh() { rm -f h f; cp /data/fs d; quiet blake3-verity format d h --root-hash-file=r "$@"; }
show() { mount -t ext4 -o ro /dev/mapper/v /mnt; blake3sum /mnt/payload; umount /mnt; }
pretend() { mount -t tmpfs none /proc/sys/crypto; echo $2 >/proc/sys/crypto/$1; }
small_disk() { mkdir -p disk; mount -t tmpfs -o size=$1 none disk; trap 'umount disk' EXIT; }
fill() { cat /dev/zero >disk/filler 2>log || :; }
V='d v h --root-hash-file=r'
"""
# Linux 7.3 keeps BLAKE3 from AF_ALG until a sysctl allows it, which has a status of its own.
BY_DEFAULT = "$(uname -r | grep -q ^6 && echo 0 || echo 3)"
KO = "/lib/modules/$(uname -r)/blake3.ko"
CASES = {
    "not loaded": f"gives {BY_DEFAULT} blake3ctl status --json; [ ! -e /sys/module/blake3 ]",
    "not loaded, as text": f"gives {BY_DEFAULT} blake3ctl status",
    **{f"{rule} in modprobe.d": f"""
        mkdir -p /etc/modprobe.d; echo {rule} >/etc/modprobe.d/a.conf
        trap 'rm /etc/modprobe.d/a.conf' EXIT
        gives 1 blake3ctl status --json"""
       for rule in ("blacklist blake3", "install blake3 false")},
    "fips": """
        pretend fips_enabled 1; trap 'umount /proc/sys/crypto' EXIT
        gives 1 blake3ctl status --json""",
    "restricted and not loaded": """
        pretend af_alg_restrict 1; trap 'umount /proc/sys/crypto' EXIT
        gives 3 blake3ctl status --json; [ ! -e /sys/module/blake3 ]""",
    "not installed": """
        modprobe -a dm-verity loop; mv /lib/modules /lib/hidden
        gives 1 blake3ctl status --json
        fresh; gives 1 blake3-verity open $V >open
        mv /lib/hidden /lib/modules""",
    "open without the module": "cat open; losetup -a; [ ! -e /sys/block/dm-0 ]",
    "default settings": """
        modprobe blake3
        blake3ctl status || echo "status $?"
        blake3sum --kernel /data/1 || echo "status $?" """,
    "status": ALLOW_AF_ALG + "blake3ctl status --json",
    # As on a patched Linux 7.3: the sysctl is set, yet blake3 can be bound.
    "restricted but allowed": """
        pretend af_alg_restrict 1; trap 'umount /proc/sys/crypto' EXIT
        blake3ctl status --json""",
    "few descriptors": """
        set -- $(seq 16 | sed 's,.*,/data/fs,')
        (ulimit -n 12; exec blake3sum --kernel --num-threads=16 "$@") | uniq""",
    "bench": "blake3ctl bench --json",
    "kernel": f"""
        blake3sum --kernel {FILES} - </data/{SIZES[-1]}
        blake3sum --kernel --keyed {FILES} </data/key
        blake3sum --kernel --derive-key=context --num-threads=3 {FILES}
        blake3sum --kernel --derive-key= /data/1
        blake3sum --kernel --seek=3 -l 5 /data/1
        blake3sum {FILES} | blake3sum --kernel --check --quiet""",
    "short send": f"""
        export LD_PRELOAD=/lib/short_send.so
        gives 1 blake3sum --kernel /data/{SIZES[-1]}
        SEND_FAILS=1 gives 1 blake3sum --kernel /data/{SIZES[-1]}""",
    "mount": """
        modprobe ext4; fresh; blake3-verity open $V; show
        gives 5 blake3-verity open $V >log
        blake3-verity close v
        gives 4 blake3-verity close v >log
        gives 4 blake3-verity status v >log
        losetup -a""",
    "batching target": """
        fresh; blake3-verity open $V --check-at-most-once --target=verity
        blake3-verity status v >stock
        blake3-verity close v; blake3-verity open $V --check-at-most-once
        show; blake3-verity status v >log; grep -q 'target: *verity-blake3' log
        grep -v -e device: -e target: log >ours; grep -v -e device: -e target: stock | diff - ours
        blake3-verity close v; rmmod dm-verity-blake3; losetup -a""",
    "stock status": """
        fresh --fec-device=f
        blake3-verity open $V --fec-device=f --ignore-zero-blocks --restart-on-corruption \
            --target=verity
        veritysetup status v >theirs
        blake3-verity status v | grep -v -e 'FEC loop' -e target: | diff - theirs
        veritysetup close v; [ ! -e /dev/mapper/v ]; cat theirs""",
    "stock open": """
        blake3-run veritysetup open $V --fec-device=f; show
        blake3-verity status v >log; blake3-verity close v""",
    "systemd": """
        env $(blake3-run --env) SYSTEMD_LOG_LEVEL=err systemd-veritysetup attach v d h $(cat r)
        show; blake3-verity close v""",
    "repair": """
        fresh --fec-device=f; damage d $(cat /data/offset)
        blake3-verity open $V
        gives 1 blake3sum /dev/mapper/v >log; blake3-verity status v | grep status:
        blake3-verity close v
        blake3-verity open $V --ignore-corruption; cmp /dev/mapper/v d; blake3-verity close v
        blake3-verity open $V --fec-device=f; show; blake3-verity close v""",
    "block devices": """
        cp /data/fs d; truncate -s 2304K d; losetup /dev/loop7 d; L=/dev/loop7
        set -- --hash-offset=2097152 --data-blocks=512 --root-hash-file=r --no-superblock \
            --format=0 --salt=ab --fec-device=$L --fec-offset=2129920
        gives 1 blake3-verity format $L $L "$@" --fec-roots=24 >log; grep -q 'too small' log
        quiet blake3-verity format $L $L "$@"
        [ "$(blake3sum --no-names $L)" = "$(blake3sum --no-names <d)" ]
        blake3-verity open $L v $L "$@" --check-at-most-once --use-tasklets; show
        gives 5 blake3-verity open $L w $L "$@" >log
        gives 5 blake3-verity format /data/fs $L >log
        blake3-verity open $L w $L "$@" --shared; blake3-verity close w; blake3-verity close v
        blake3-verity table $L $L "$@" | dmsetup create -r v; show; blake3-verity close v
        losetup -d $L""",
    "manifest": """
        for options in '' '--gpt --fec'; do
            quiet blake3-verity build /data/fs i $options
            blake3-verity open --manifest=i.json --unauthenticated v; show; blake3-verity close v
        done
        losetup /dev/loop7 i
        blake3-verity open --manifest=i.json --unauthenticated /dev/loop7 v
        show; blake3-verity close v
        losetup -d /dev/loop7
        quiet blake3-verity build /data/fs i --sign-key=/data/signer --sign-cert=/data/certificate
        blake3-verity open --manifest=i.json --unsigned --cert=/data/certificate v
        show; blake3-verity close v; losetup -a""",
    "wrong root": f"""
        trap 'dmsetup remove_all' EXIT
        refuses() {{ gives 1 blake3-verity open "$@" >log; grep -q 'root hash failed' log; }}
        opens() {{ quiet blake3-verity open "$@"; blake3-verity close v; }}
        for blocks in 512 2 1; do
            fresh --data-blocks=$blocks --fec-device=f; opens $V
            refuses d v h {64 * "0"}; refuses d v h {64 * "0"} --restart-on-corruption
            refuses d v h {64 * "0"} --fec-device=f
            if [ $blocks = 1 ]; then damage d 9; else damage h 4100; fi
            refuses $V; opens $V --fec-device=f
            cp /data/{SIZES[-1]} f; refuses $V --fec-device=f
            quiet blake3-verity open $V --ignore-corruption; grep -q 'does not match' log
            blake3-verity close v
        done
        head -c 4096 /dev/zero >d; quiet blake3-verity format d h --root-hash-file=r; damage d 9
        refuses $V; opens $V --ignore-zero-blocks; losetup -a""",
    "bind mount": """
        small_disk 3m; echo old >disk/file; touch bound; mount -o bind disk/file bound
        trap 'umount bound disk' EXIT
        hash=$(blake3sum --no-names /data/fs); blake3-stream encode /data/fs e
        head -c 2000000 e | gives 1 blake3-stream decode $hash - bound >log; cat disk/file
        fill; gives 1 blake3-stream decode $hash e bound; cat disk/file; rm disk/filler
        blake3-stream decode $hash e bound; cmp disk/file /data/fs
        blake3-stream encode /data/fs bound; cmp disk/file e
        quiet blake3-verity format /data/fs bound --root-hash-file=r
        blake3-verity verify /data/fs disk/file --root-hash-file=r""",
    "full disk": """
        small_disk 1m; F='blake3-verity format /data/fs disk/h'
        quiet $F --root-hash-file=r; touch disk/empty; fill; before=$(blake3sum disk/*)
        for more in root-hash-file=disk/r root-hash-file=disk/empty fec-device=disk/f; do
            gives 1 $F --$more; [ "$(blake3sum disk/*)" = "$before" ]
        done
        gives 1 blake3-stream encode /data/fs disk/h; [ "$(blake3sum disk/*)" = "$before" ]
        quiet $F --root-hash-file=r; blake3-verity verify /data/fs disk/h --root-hash-file=r""",
    "a stranger's link": """
        echo 0 >/proc/sys/fs/protected_symlinks
        ln -s /made planted; chown -h 1000 planted
        gives 1 blake3-stream encode /data/1 planted; [ ! -e /made ]""",
    "deferred": """
        fresh; blake3-verity open $V; exec 3</dev/mapper/v
        gives 5 blake3-verity close v >log
        blake3-verity close --deferred v; blake3-verity close --cancel-deferred v
        exec 3<&-; sleep 0.3; blake3-verity close v""",
    "untrusted signature": """
        quiet blake3-verity format d h --root-hash-file=r --salt=-
        gives 1 blake3-verity open $V --root-hash-signature=/data/signature""",
    "no AF_ALG": """
        rmmod algif_hash crypto_user; mv /lib/modules /lib/hidden
        gives 3 blake3ctl status --json; gives 1 blake3sum --kernel /data/1 >sum
        mv /lib/hidden /lib/modules""",
    "no AF_ALG for blake3sum": "cat sum",
    "unsigned": """
        rmmod dm-verity-blake3 blake3; echo 1 >/sys/module/module/parameters/sig_enforce
        gives 1 modprobe blake3 >log; gives 1 blake3ctl status --json""",
    "signed by a stranger": f"""
        cp /data/signed.ko {KO}; gives 1 modprobe blake3 >log; gives 1 blake3ctl status --json""",
}
# Linux 7.3 lets root give dm-verity a key of its own.
TRUSTED_SIGNATURE = """
    ring=0x$(awk '/\\.dm-verity/ { print $1 }' /proc/keys)
    quiet keyctl padd asymmetric '' $ring </data/certificate; keyctl restrict_keyring $ring
    blake3-verity open $V --root-hash-signature=/data/signature
    blake3-verity status v | grep status:; blake3-verity close v"""


def sign(folder, content):
    return ok("openssl", "cms", "-sign", "-binary", "-nocerts", "-noattr", "-outform", "DER",
              "-signer", "cert", "-inkey", "key", input=content, cwd=folder)


def add_data(guest, folder):
    (folder / "tree").mkdir()
    (folder / "tree/payload").write_bytes(PAYLOAD)
    run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-b", "4096", "-d", "tree", "fs",
        f"{2 * MiB // KiB}k", cwd=folder)
    guest.add_file("/data/fs", folder / "fs")
    guest.add_file("/data/offset", str((folder / "fs").read_bytes().index(PAYLOAD[8192:8256])))
    guest.add_file("/data/key", KEY)
    for size in SIZES:
        guest.add_file(f"/data/{size}", noise(size))

    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=A stranger",
        "-keyout", "key", "-out", "cert", cwd=folder)
    run(VERITY, "format", "fs", "hash", "--salt=-", "--root-hash-file=root", cwd=folder)
    guest.add_file("/data/signature", sign(folder, (folder / "root").read_bytes()))
    guest.add_file("/data/signer", folder / "key")
    guest.add_file("/data/certificate", ok("openssl", "x509", "-in", folder / "cert", "-outform",
                                           "DER"))
    module = build.module(guest.kernel).read_bytes()
    signature = sign(folder, module)
    guest.add_file("/data/signed.ko", module + signature + struct.pack(">2xB5xI", 2, len(signature))
                   + b"~Module signature appended~\n")


@pytest.fixture(scope="module", params=["6.12", *slow("6.1", "7.3")])
def kernel(request):
    return request.param


@pytest.fixture(scope="module")
def results(kernel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    guest = new_guest(kernel, append="dm_verity.keyring_unsealed=1" if kernel == "7.3" else "")
    guest.add_module("crypto_user", "dm-verity", "loop", "ext4")
    guest.add_program(VERITY.with_name("blake3-verity-image"))
    guest.add_program(SUM, VERITY, CTL, RUN, STREAM, "veritysetup", "dmsetup", "keyctl",
                      Path("/lib/systemd/systemd-veritysetup"))
    guest.add_file("/lib/blake3-kmod/legacy.so", BUILD / "lib/blake3-kmod/legacy.so")
    run("cc", "-shared", "-fPIC", "-o", folder / "so", Path(__file__).with_name("short_send.c"))
    guest.add_file("/lib/short_send.so", folder / "so")
    add_data(guest, folder)

    cases = {}
    for name, script in CASES.items():
        cases[name] = PRELUDE + script
        if name == "untrusted signature" and kernel == "7.3":
            cases["trusted signature"] = PRELUDE + TRUSTED_SIGNATURE
    # On the console, slow emulation would bring out the progress bar.
    return guest.run({name: f"{{ {script}\n}} 2>&1 | cat" for name, script in cases.items()})


@pytest.mark.parametrize("case,check,state,fix", [
    ("blacklist blake3 in modprobe.d", "module", "not-loaded", "remove the rule"),
    ("install blake3 false in modprobe.d", "module", "not-loaded", "remove the rule"),
    ("not installed", "module", "not-installed", "dkms"),
    ("fips", "module", "fips", "without fips=1"),
    ("unsigned", "module", "signature-rejected", "DKMS"),
    ("signed by a stranger", "module", "signature-rejected", "mokutil"),
    ("no AF_ALG", "af_alg", "missing", "algif_hash"),
    ("no AF_ALG", "crypto_user", "missing", "crypto_user")])
def test_status_names_the_cause(results, case, check, state, fix):
    report = json.loads(results[case].check())
    # There the stranger's key is in dm-verity's keyring, so a rejection is not certain.
    if case == "signed by a stranger" and "trusted signature" in results:
        state = "not-loaded"
    assert report[check]["state"] == state and fix in report[check]["fix"]
    assert report["works"] == (check != "module")


def test_status_before_the_module_is_first_needed(results):
    report = json.loads(results["not loaded"].check())
    assert report["works"] and report["module"]["state"] == "not-loaded"
    assert "installed, but not loaded yet" in results["not loaded, as text"].check()


def test_status_when_all_is_well(results):
    report = json.loads(results["status"].check())
    assert report["works"] and report["backend"] == "avx2" and report["trial"]["state"] == "ok"
    assert report["target"]["state"] == "ok"
    assert json.loads(results["not installed"].check())["target"]["state"] == "not-installed"


def test_status_advises_opening_af_alg_only_after_trying_it(results):
    assert json.loads(results["restricted but allowed"].check())["trial"]["state"] == "ok"
    output = results["restricted and not loaded"].check()
    assert json.loads(output)["af_alg"]["state"] == "untested" and "restrict=0" not in output


def test_blake3sum_kernel_with_few_descriptors(results):
    assert re.fullmatch(r"\w{64}  /data/fs\n", results["few descriptors"].check())


def test_open_checks_the_root_hash(results):
    assert results["wrong root"].check() == ""


def test_a_bind_mounted_output(results):
    assert results["bind mount"].check().splitlines() == [
        "old", "blake3-stream: cannot write to bound: No space left on device", "old"]


def test_a_full_disk_loses_nothing(results):
    lines = results["full disk"].check().splitlines()
    assert len(lines) == 4 and all(line.endswith("No space left on device") for line in lines)


def test_a_strangers_dangling_link_in_tmp_is_not_followed(results):
    assert "Permission denied" in results["a stranger's link"].check()


def test_default_settings(results, kernel):
    output = results["default settings"].check()
    if kernel == "7.3":
        assert output.count("sysctl crypto.af_alg_restrict=0") == output.count("every user") == 2
        assert "status 3\n" in output and output.endswith("status 1\n")
    else:
        assert output.endswith(f"works in this kernel.\n{blake3(noise(1)).hexdigest()}  /data/1\n")


def test_other_programs_name_the_cause(results):
    assert "modprobe blake3" in results["open without the module"].check().splitlines()[-1]
    assert "algif_hash" in results["no AF_ALG for blake3sum"].check()


def test_bench(results):
    report = json.loads(results["bench"].check())
    assert report["sha256_driver"].startswith("sha256") and len(report["results"]) == 5
    for row in (*report["results"], report["batch"]):
        assert row["ratio"] == pytest.approx(row["blake3_mb_per_s"] / row["sha256_mb_per_s"], 0.05)


def test_blake3sum_kernel(results):
    def digests(sizes, **mode):
        return [blake3(noise(size), **mode).hexdigest() for size in sizes]

    assert [line.split()[0] for line in results["kernel"].check().splitlines()] == [
        *digests(SIZES + SIZES[-1:]), *digests(SIZES, key=KEY),
        *digests(SIZES, derive_key_context="context"), *digests([1], derive_key_context=""),
        digests([1])[0][6:16]]


def test_no_digest_after_a_bad_send(results):
    assert results["short send"].check().splitlines() == [
        f"blake3sum: /data/{SIZES[-1]}: the kernel's hash failed: {cause}"
        for cause in ("Input/output error", "Cannot allocate memory")]


@pytest.mark.parametrize("case,mounts", [("mount", 1), ("stock open", 1), ("systemd", 1),
                                         ("batching target", 1), ("block devices", 2),
                                         ("manifest", 4)])
def test_the_volume_mounts(results, case, mounts):
    assert results[case].check() == PAYLOAD_LINE * mounts


def test_stock_status_and_close(results):
    output = results["stock status"].check()
    assert "blake3" in output and "restart_on_corruption ignore_zero_blocks" in output


def test_the_kernel_repairs_a_block(results):
    assert results["repair"].check() == "  status:      corrupted\n" + PAYLOAD_LINE
    assert "corrected" in results["repair"].log


def test_deferred_close(results):
    assert "scheduled for deferred removal" in results["deferred"].check()


def test_signatures(results, kernel):
    assert "a key that it trusts" in results["untrusted signature"].check()
    if kernel == "7.3":
        assert "verified (with signature)" in results["trusted signature"].check()
