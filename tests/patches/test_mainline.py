# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The series that "make series" writes: it applies, builds patch by patch, and works."""

import random
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest
import released_fsverity
from fsverity_model import file_digest

from rig import BUILD, ROOT, build, kbuild, kernels, mainline
from rig.guest import Guest
from rig.kernel import toolchain
from rig.machines import Bochs, Qemu
from rig.mainline.kernel import kernel, series
from rig.mainline.sources import expand
from rig.patched import images
from rig.shell import JOBS, run
from tests.dm import cases
from tests.dm.probing import probe
from tests.guest.integrity import KEY, Volume

slow = pytest.mark.slow
# Each architecture's name in the rig, and its folder in lib/crypto.
ARCHES = {"x86_64": "x86", "arm64": "arm64", "arm": "arm", "riscv": "riscv"}
TABLES = ["COMPLEX_MACRO", "MACRO_ARG_REUSE", "MACRO_WITH_FLOW_CONTROL", "TRAILING_SEMICOLON",
          "MACRO_ARG_UNUSED", "MULTISTATEMENT_MACRO_USE_DO_WHILE"]
DATA = random.Random(25).randbytes(150 * 4096 + 9)
# The block size and the salt.
FILES = [(4096, ""), (4096, "pepper"), (1024, "x")]
VOLUMES = [Volume(name, mode, f"internal_hash:blake3:{KEY.hex()}")
           for name, mode in (("direct", "D"), ("journal", "J"))]
DISKS = BUILD / "mainline-disks"


def make_series(source, tmp_path):
    return subprocess.run(["make", "-s", "series", f"KDIR={source}", f"BUILD={tmp_path}"],
                          cwd=ROOT, text=True, capture_output=True)


def test_the_generated_x86_library_compiles(tmp_path):
    """This much can be checked without the source of Linux 7.3, on the headers of 6.12."""
    for patch in mainline.templates()[:6]:
        run("git", "apply", "--include=*blake3*", patch, cwd=tmp_path)
    run(*mainline.GIT, "init", cwd=tmp_path)
    run(*mainline.GIT, "add", "-A", cwd=tmp_path)
    files = mainline.generate(tmp_path)
    assert not re.search(r"@insert|blake3_compat|__KERNEL__|MAINLINE", "".join(files.values()))
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "lib/crypto/Kbuild").write_text(
        "obj-m := libblake3.o\nlibblake3-y := blake3.o x86/blake3-columns.o x86/blake3-rows.o\n"
        f"ccflags-y := -DCONFIG_CRYPTO_LIB_BLAKE3_ARCH -I$(src)/x86 -I{tmp_path}/include\n"
        "# Linux 6.12 lacks this flag.\nccflags-y += -DX86_FEATURE_PREFER_YMM=0\n"
        f"asflags-y := -I{tmp_path}/include\n")
    build.kbuild(kernels.get("6.12"), tmp_path / "lib/crypto")


def test_comments_have_no_bearing_on_the_series(tmp_path):
    """Every comment of the sources is reworded.  The code stays, and so do the new words."""
    def comments(text, new):
        return re.sub(r"/\*(?! SPDX|.*SRCARCH)(?s:.*?)\*/", new, text)

    reworded = "/*\n * It's (now) \"other\"; void words(void);\n */"
    for patch in mainline.templates():
        for path in re.findall(r"^\+@insert (.*)", patch.read_text(), re.M):
            text = re.sub(r"(?m)(?<=\S)[ \t]+/\*.*\*/$", "", (ROOT / path).read_text())
            for name, comment in ("short", "/**/"), ("long", reworded):
                (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name / path).write_text(comments(text, comment))
            template = f"before\n@insert {path}\n"
            assert expand(template, tmp_path / "long") == comments(
                expand(template, tmp_path / "short"), reworded)


@pytest.mark.parametrize("wrong, message", [
    (lambda folder: folder, "not a kernel's full source"),
    (lambda folder: kbuild.source("6.12"), "is Linux 6.12; give KDIR the source of Linux 7.3"),
    pytest.param(lambda folder: kernel("x86_64").kdir.with_name("src"), "does not apply",
                 marks=slow)])
def test_a_wrong_source_is_refused(tmp_path, wrong, message):
    done = make_series(wrong(tmp_path), tmp_path)
    assert done.returncode and message in done.stderr
    assert not (tmp_path / "series").exists()


@slow
def test_git_am_applies_it(tmp_path):
    assert make_series(kbuild.source("7.3"), tmp_path).returncode == 0
    letter, *patches = sorted((tmp_path / "series").iterdir())
    assert re.search(rf"^Subject: \[PATCH 00/{len(patches)}\] \w", letter.read_text(), re.M)
    mainline.copy_touched(kbuild.source("7.3"), tmp_path / "tree")
    for command in (["init"], ["add", "-A"], ["commit", "-m", "Linux"],
                    ["am", "--whitespace=error", *patches]):
        run(*mainline.GIT, *command, cwd=tmp_path / "tree")


@slow
def test_checkpatch():
    """Only a person can sign a patch off, and the tables of routines are macros on purpose."""
    tree = kbuild.source("7.3")
    run(tree / "scripts/checkpatch.pl", "--strict", "--no-signoff", "--ignore=" + ",".join(TABLES),
        *series()[1:], cwd=tree)


@slow
@pytest.mark.parametrize("arch", ARCHES)
def test_each_patch_builds_without_warnings(arch, tmp_path):
    """x86-64 builds them all.  The others build the library, before and with their own code."""
    tree, out = tmp_path / "tree", tmp_path / "out"
    run("cp", "-al", kbuild.source("7.3"), tree)
    out.mkdir()
    make = ("make", "-s", "-C", tree, f"O={out}", JOBS, f"ARCH={arch}", *toolchain(arch))
    # The users, which select the library, come last.  Until then, this selects it.
    run("sh", "-c", "cp --remove-destination lib/Kconfig new; mv new lib/Kconfig; printf "
        r"'config WANTED\n\tdef_bool y\n\tselect CRYPTO_LIB_BLAKE3\n' >>lib/Kconfig", cwd=tree)
    for patch in series()[1:]:
        run("patch", "-p1", "--fuzz=0", "-d", tree, "-i", patch)
        touched = re.findall(r"^\+\+\+ b/(.*\.[cS])$", patch.read_text(), re.M)
        if arch != "x86_64" and not re.match(rf"lib/crypto/(blake3|{arch}/)", touched[0]):
            continue
        (out / ".config").write_text(kernel(arch).config.read_text() + "CONFIG_SECURITY=y\n"
                                     "CONFIG_INTEGRITY=y\nCONFIG_IMA=y\nCONFIG_IMA_APPRAISE=y\n")
        run(*make, "olddefconfig")
        # Some assembly is only included.
        objects = {name[:-1] + "o" for name in ["lib/crypto/blake3.c", *touched]
                   if not re.search(rf"vector|rounds|(?<!{ARCHES[arch]})/blake3-", name)}
        assert run(*make, "W=1", *objects) == "", patch.name
        assert all((out / name).exists() for name in objects)
    shutil.rmtree(tree)


@slow
@pytest.mark.parametrize("arch", ARCHES)
def test_everything_has_a_caller(arch):
    """The compiler answers for what is static."""
    def symbols(kinds, *patterns):
        objects = [path for pattern in patterns for path in kernel(arch).kdir.glob(pattern)]
        return set(re.findall(rf" [{kinds}] (blake3\w*)$", run("nm", *objects), re.M))

    library, assembly = "lib/crypto/blake3.o", f"lib/crypto/{ARCHES[arch]}/blake3*.o"
    assert symbols("T", library) == symbols("U", "fs/verity/*.o", "drivers/md/dm-*.o")
    assert symbols("T", assembly) == symbols("U", library) != set()


def kunit(guest):
    guest.append += " kunit.autorun=1 kunit.timeout=1800"
    guest.add_module("blake3_kunit")
    return "modprobe blake3_kunit"


def verify_kunit(result):
    result.check()
    assert re.search(r"^# blake3: pass:12 fail:0 skip:1 total:13$", result.log, re.M), result.log


@cache
def boot(arch):
    folder = DISKS / arch
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "files").mkdir(parents=True)
    for number in range(len(FILES)):
        (folder / f"files/{number}").write_bytes(DATA)

    guest = Guest(kernel(arch), Qemu(memory=1024), "bdev_allow_write_mounted=1")
    stored = released_fsverity.RELEASED / "c5350c2"
    guest.add_disk(released_fsverity.image("c5350c2", folder))
    guest.add_disk(Path(shutil.copy(stored / "fsverity.hash", folder)))
    disk = guest.add_disk(images.ext4(folder / "ext4", 8, folder / "files"))
    variables = cases.add_disks(guest, folder, ["blake3"])
    guest.add_file("data", DATA)
    damage = [("read", 0, 150), ("flip", 21, 1), ("read", 0, 150), ("read", 0, 21), ("read", 22, 9)]
    return guest.run({
        **{name: cases.script(case, variables) for name, case in cases.CASES.items()},
        **dict(case for volume in VOLUMES for case in volume.cases(guest, folder).items()),
        "kunit": kunit(guest),
        "released": f"dmsetup create -r old --table '{(stored / 'fsverity.table').read_text()}'\n"
                    + released_fsverity.script(guest, "c5350c2", "/dev/mapper/old"),
        "enable": f"mount -t ext4 {disk} /mnt\n" + "".join(
            f"enable /mnt/{number} 179 {size} '{salt}'\n"
            for number, (size, salt) in enumerate(FILES)),
        "read": f"umount /mnt; mount -t ext4 {disk} /mnt\n"
                "for file in /mnt/[0-9]; do cmp $file /data; done\n"
                + probe(f"/mnt/1 /data {disk} cached", damage)}, timeout=3600)


@slow
@pytest.mark.parametrize("arch", ARCHES)
class TestBooted:
    def test_kunit(self, arch):
        verify_kunit(boot(arch)["kunit"])

    def test_released_files_open_on_a_released_volume(self, arch):
        released_fsverity.verify("c5350c2", boot(arch)["released"])

    def test_dm_verity(self, arch):
        assert {name: boot(arch)[name].check().split() for name in cases.CASES} == {
            name: case.expected for name, case in cases.CASES.items()}

    def test_dm_integrity(self, arch):
        for volume in VOLUMES:
            volume.verify_tags(boot(arch), DISKS / arch)
            volume.verify_refusal(boot(arch))

    def test_fs_verity(self, arch):
        assert [f"blake3:{digest}" for digest in boot(arch)["enable"].check().split()[::2]] == [
            file_digest(DATA, "blake3", size, salt.encode()) for size, salt in FILES]
        assert boot(arch)["read"].check() == ".E.."


@slow
def test_kunit_with_avx512():
    guest = Guest(kernel("x86_64"), Bochs("corei3_cnl"))
    results = guest.run({"cpu": "grep -q avx512vl /proc/cpuinfo", "kunit": kunit(guest)}, 3600)
    results["cpu"].check()
    verify_kunit(results["kunit"])
