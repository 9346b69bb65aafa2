# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Once the tools are installed, systemd opens our images as extensions, roots and containers."""

import shutil

import generators
import pytest
from manual import block
from systemd_guest import SystemdDisk

from rig import kernels
from rig.shell import run, which
from tests.tools.programs import VERITY, key_pair, poke

pytestmark = pytest.mark.slow

SAY = "/bin/busybox cat /usr/greeting"
GREETING = "Hello from the image\n"
APP = {
    "usr/greeting": GREETING,
    "etc/greeting": GREETING,
    "usr/lib/os-release": "ID=app\n",
    "usr/lib/systemd/system/app.service":
        f"[Service]\nType=oneshot\nExecStart={SAY}\nStandardOutput=file:/run/said\n",
    "etc/machine-id": "",
    "etc/resolv.conf": "",
}
EXTENSION = {
    "usr/greeting": GREETING,
    "etc/greeting": GREETING,
    # The comment fills a block of its own, where only verity minds a change.
    "usr/lib/extension-release.d/extension-release.extension": "ID=_any\n" + 999 * "# Note\n",
    "etc/extension-release.d/extension-release.extension": "ID=_any\n",
}
NSPAWN = ("[Exec]\nBoot=no\nPrivateUsers=no\nLinkJournal=no\nTimezone=off\n"
          f"Parameters=/bin/busybox sh -c '{SAY} >/mnt/said'\n"
          "[Files]\nReadOnly=yes\nBind=/run/machine:/mnt\n[Network]\nVirtualEthernet=no\n")


def merge(tool, image, folder, greeting):
    return f"""
        mkdir -p /run/{folder}; cp {image} /run/{folder}/extension.raw
        systemctl restart systemd-{tool} || :; cat {greeting} || echo refused
        systemctl stop systemd-{tool}; rm /run/{folder}/*"""


def service(image, more=""):
    return f"systemd-run -qP -p RootImage=/srv/{image} {more} {SAY} || echo refused"


OPENED = {
    "sysext": merge("sysext", "extension.raw", "extensions", "/usr/greeting"),
    "confext": merge("confext", "extension.raw", "confexts", "/etc/greeting"),
    "RootImage": service("app.raw"),
    "SHA-256": service("sha256.raw"),
    "portable": """
        portablectl -q attach --runtime -p trusted /srv/app.raw
        systemctl start app.service; cat /run/said""",
    "nspawn": """
        mkdir -p /run/machine /var/lib/machines; cp app.raw /var/lib/machines/
        systemctl start --wait systemd-nspawn@app || :; cat /run/machine/said""",
    "typed": f"""{generators.NO_SUDO}
        mkdir -p /run/extensions; cp extension.raw /run/extensions
        {block("boot", "blake3-run systemd-dissect")}
        cat /usr/greeting; systemd-sysext unmerge 2>/dev/null; rm /run/extensions/*""",
}
REFUSED = {
    "changed extension": merge("sysext", "changed-extension.raw", "extensions", "/usr/greeting"),
    "changed RootImage": service("changed-app.raw"),
}
OTHERS = {"environment": "systemd-run -qP env"}


def add_image(folder, srv, name, files, victim):
    """Also make a copy in which the last byte of `victim` has changed."""
    for path, text in files.items():
        (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / name / path).write_text(text)
    run(VERITY, "build", name, srv / f"{name}.raw", "--gpt", "--sign-key=signer.key",
        "--sign-cert=signer.pem", cwd=folder)
    bad = shutil.copy(srv / f"{name}.raw", srv / f"changed-{name}.raw")
    poke(bad, bad.read_bytes().index(victim) + len(victim) - 1, b"x")


def add_images(folder, root):
    srv = root.path / "srv"
    key_pair(folder / "signer")
    root.write("etc/verity.d/signer.crt", (folder / "signer.pem").read_text())
    for name in ("bin", "dev", "mnt", "proc", "root", "run", "sys", "tmp", "var/tmp"):
        (folder / "app" / name).mkdir(parents=True)
    shutil.copy(which("busybox"), folder / "app/bin")
    # An ELF header starts with 16 bytes, of which the last is padding.
    add_image(folder, srv, "app", APP, which("busybox").read_bytes()[:16])
    add_image(folder, srv, "extension", EXTENSION, b"# Note")
    # systemd finds the tree and the root hash by the image's name.
    run(which("mkfs.erofs"), srv / "sha256.raw", folder / "app")
    run(which("veritysetup"), "format", "sha256.raw", "sha256.verity",
        "--root-hash-file=sha256.roothash", cwd=srv)


@pytest.fixture(scope="module", params=["bookworm", "sid"])
def said(request, tmp_path_factory):
    folder, kernel = tmp_path_factory.mktemp("images"), kernels.get("6.12")
    root = generators.new_root(folder / "root", request.param, kernel)
    add_images(folder, root)
    root.write("etc/systemd/nspawn/app.nspawn", NSPAWN)
    disk = SystemdDisk.new(root, kernel, {"images": OPENED | REFUSED | OTHERS})
    reports = disk.boot("images", f"systemd-images-{request.param}")
    shutil.rmtree(folder)
    return {"suite": request.param} | reports


def test_the_images_open(said):
    # systemd 252 has no confext.
    cases = [case for case in OPENED if case != "confext" or said["suite"] != "bookworm"]
    assert {case: said[case] for case in cases if not said[case].endswith(GREETING)} == {}


@pytest.mark.parametrize("case", REFUSED)
def test_one_changed_byte_is_refused(said, case):
    assert said[case].endswith("refused\n") and "from the image" not in said[case]
    assert "is corrupted" in said[case]


def test_services_do_not_inherit_our_providers(said):
    assert "PATH=" in said["environment"] and "OPENSSL_MODULES" not in said["environment"]
