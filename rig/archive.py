# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Packages from any Debian suite and architecture, unpacked but never installed."""

import os
import platform
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import CACHE, RigError
from .cache import cached, locked
from .shell import run, say

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
APT_TEMPLATE = Path("/usr/share/python-apt/templates/Debian.info")


def configured(label: str) -> str | None:
    """The mirror that this machine's apt uses for the archive with that label."""
    uris = run("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}").split()
    return uris[0].rstrip("/") if uris else None


def debian_mirror() -> str:
    mirror = os.environ.get("DEBIAN_MIRROR") or configured("Debian")
    if mirror:
        return mirror.rstrip("/")
    if APT_TEMPLATE.exists():
        known = re.search(r"^BaseURI: (\S+/debian)/?$", APT_TEMPLATE.read_text(), re.M)
        if known:
            return known[1]
    raise RigError("apt knows no Debian mirror: set DEBIAN_MIRROR to the address of one")


@dataclass(frozen=True)
class Archive:
    """A Debian suite; or, as suite "host", whatever this machine installs from.

    What was fetched stays until the cache is deleted, even if the suite moves on.
    """

    suite: str
    arch: str = "amd64"

    @property
    def home(self) -> Path:
        suite = self.suite
        if suite == "host":
            suite += "-" + platform.freedesktop_os_release().get("VERSION_CODENAME", "")
        return CACHE / "apt" / f"{suite}-{self.arch}"

    def sources(self, kind: str) -> str:
        mirror = debian_mirror()
        suites = {self.suite: mirror}
        if self.suite not in ("sid", "experimental") and "-" not in self.suite:
            suites[f"{self.suite}-security"] = configured("Debian-Security") or f"{mirror}-security"
        return "".join(f"{kind} [arch={self.arch} signed-by={KEYRING}] {uri} {suite} main\n"
                       for suite, uri in suites.items())

    def apt(self, program: str, *args: str, cwd: Path | None = None, kind: str = "deb") -> str:
        """Run apt-get or apt-cache with a state of our own."""
        state = self.home / kind
        options = [f"Dir::State::Lists={state}/lists", f"Dir::Cache={state}",
                   f"Dir::Cache::pkgcache={state}/pkgcache.bin", "Dir::State::status=/dev/null",
                   f"APT::Architecture={self.arch}", f"APT::Architectures={self.arch}",
                   "APT::Sandbox::User=root", "Acquire::Languages=none", "Acquire::Retries=3",
                   "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled=false"]
        if self.suite != "host":
            options += [f"Dir::Etc::SourceList={state}/sources.list", "Dir::Etc::SourceParts=-"]
        # The machine's hooks maintain the machine's state, so they must not run for ours.
        flags = [f"-c={Path(__file__).with_name('apt.conf')}", *(f"-o={o}" for o in options)]

        def update(_: Path) -> None:
            say(f"Reading the package index of {self.suite} for {self.arch}")
            (state / "lists/partial").mkdir(parents=True, exist_ok=True)
            if self.suite != "host":
                (state / "sources.list").write_text(self.sources(kind))
            run("apt-get", *flags, "-q", "--error-on=any", "update")

        cached(state, update)
        with locked(state):
            try:
                return run(program, *flags, *args, cwd=cwd)
            except RigError:
                # An old index names files that the mirror has dropped.
                update(state)
                return run(program, *flags, *args, cwd=cwd)

    def depends(self, package: str) -> list[str]:
        """Direct dependencies, which is how a meta-package names today's version."""
        def ask(path: Path) -> None:
            (path / "list").write_text(self.apt("apt-cache", "depends", "--important", package))

        listing = cached(self.home / "depends" / package, ask) / "list"
        return re.findall(r"Depends: ([^<\s:]+)", listing.read_text())

    def closure(self, *packages: str) -> list[str]:
        """The packages, and all that installing them on an empty system would bring."""
        plan = self.apt("apt-get", "install", "--simulate", "--no-install-recommends", *packages)
        return re.findall(r"^Inst (\S+)", plan, re.M)

    def download(self, into: Path, *packages: str) -> list[Path]:
        """Fetch .deb files into a directory, and return all that it holds."""
        say(f"Fetching {', '.join(packages)}")
        self.apt("apt-get", "-q", "download", *packages, cwd=into)
        return sorted(into.glob("*.deb"))

    def extract(self, into: Path, *packages: str) -> None:
        with tempfile.TemporaryDirectory(dir=into) as debs:
            for deb in self.download(Path(debs), *packages):
                run("dpkg-deb", "-x", deb, into)

    def unpack(self, *packages: str) -> Path:
        """A cached directory with the packages' files, laid out as under /."""
        return cached(self.home / "root" / "+".join(packages)[:200],
                      lambda path: self.extract(path, *packages), packages)

    def source(self, package: str) -> Path:
        """A cached tree of a source package, with Debian's patches applied."""
        def fetch(path: Path) -> None:
            say(f"Fetching the source of {package}")
            self.apt("apt-get", "-q", "source", "--download-only", package, cwd=path,
                     kind="deb-src")
            run("dpkg-source", "-x", *path.glob("*.dsc"), path / "tree")

        return cached(self.home / "source" / package, fetch) / "tree"
