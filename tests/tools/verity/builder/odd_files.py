# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Files that are hard to pack, as a folder, as a tar archive and as list_tree.c shows them."""

import io
import os
import stat
import struct
import tarfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from stat import S_IFBLK, S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG, S_IFSOCK

from rig.archive import Archive
from tests.tools.programs import noise

KINDS = ["erofs", "squashfs", "ext4"]
ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
YEAR_2040, YEAR_2200 = 2208988800, 7258118400
NET_RAW = struct.pack("<5I", 0x2000001, 1 << 13, 0, 0, 0)


@dataclass(frozen=True)
class File:
    """The data of a symbolic link is its target.  A hard link has only the other name."""

    mode: int = S_IFREG | 0o644
    data: bytes = b""
    owner: tuple = (0, 0)
    time: int = 1600000000
    device: tuple = (0, 0)
    xattrs: dict = field(default_factory=dict)
    link: str = ""
    hole: int = 0


def acl(owner, user, group, mask, other):
    """In the kernel's form.  The named user is 1234."""
    rules = [(1, owner, -1), (2, user, 1234), (4, group, -1), (16, mask, -1), (32, other, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *rule) for rule in rules)


FOLDER = File(S_IFDIR | 0o755)
PRIVATE = File(S_IFREG | 0o660, b"secret", xattrs={ACCESS: acl(6, 6, 0, 6, 0)})
NAMES = ["lost+found.txt", "sub/lost+found", "lost+fount", "-e", "#", "two words", "new\nline",
         "back\\slash", "'\"", "é", "e\u0301", "\udcff\udcfe", "x" * 254, "...", "!", "+", " "]


def odd_files(kind):
    """All that this kind of file system can hold."""
    files = {
        ".": File(S_IFDIR | 0o1751, owner=(3, 4), xattrs={"user.top": b"1"}),
        "sub": replace(FOLDER, mode=S_IFDIR | 0o2750, owner=(70000, 80000)),
        "lost+found": replace(FOLDER, mode=S_IFDIR | 0o700),
        "lost+found/#12": File(data=b"found"),
        **{name: File(data=os.fsencode(name)) for name in NAMES},
        "closed": File(S_IFDIR), "closed/shadow": File(S_IFREG, b"x"),
        "su": File(S_IFREG | 0o6755, noise(300_000)), "copy": File(data=noise(300_000)),
        "sub/su": File(link="su"), "z": File(link="new\nline"),
        "ping": File(S_IFREG | 0o755, noise(4096), xattrs={"security.capability": NET_RAW}),
        "nobody": File(owner=(2**32 - 2, 2**31)),
        "1970": File(time=0), "2040": File(time=YEAR_2040), "2106": File(time=2**32 - 1),
        "labels": File(xattrs={"user.b": noise(2000), "user.a": b"", "trusted.c": b"\0\n"}),
        **{f"shared{n}": File(xattrs={"security.selinux": b"etc_t\0"}) for n in range(4)},
        "null": File(S_IFCHR | 0o666, device=(1, 3), xattrs={"trusted.d": b"d"}),
        "null2": File(link="null"), "whiteout": File(S_IFCHR),
        "disk": File(S_IFBLK | 0o660, owner=(0, 6), device=(4095, 2**20 - 1)),
        "fifo": File(S_IFIFO | 0o600), "socket": File(S_IFSOCK | 0o755),
        "short": File(S_IFLNK | 0o777, b"/etc/a b", (5, 6), xattrs={"trusted.e": b"e"}),
        "lines": File(S_IFLNK | 0o777, b"one\ntwo\\"), "short2": File(link="short"),
        **{f"link{n}": File(S_IFLNK | 0o777, b"x" * n) for n in (59, 60, 4095)},
        "sparse": File(data=b"end", hole=3_000_000), "zeros": File(data=bytes(10_000)),
        "many": FOLDER, **{f"many/{n:0{n}}": File(data=noise(n)) for n in range(1, 120)},
    }
    if kind != "squashfs":
        files |= {"private": PRIVATE, "1960": File(time=-315619200), "2200": File(time=YEAR_2200),
                  "inherits": replace(FOLDER, xattrs={DEFAULT: acl(7, 5, 5, 5, 0)})}
    return files


def for_anyone(files):
    """Without root, a folder can hold only these."""
    return {name: replace(file, owner=(os.getuid(), os.getgid()), xattrs={
        key: value for key, value in file.xattrs.items() if key.startswith(("user", "system"))})
        for name, file in files.items() if not name.startswith(("closed", "null", "white", "disk"))}


def write_folder(top, files):
    """Return what it holds."""
    files = files if os.getuid() == 0 else for_anyone(files)
    for name, file in {".": FOLDER, **files}.items():
        path = Path(top, name)
        if file.link:
            os.link(Path(top, file.link), path, follow_symlinks=False)
        elif stat.S_ISDIR(file.mode):
            path.mkdir()
        elif stat.S_ISLNK(file.mode):
            os.symlink(file.data, path)
        else:
            os.mknod(path, stat.S_IFMT(file.mode) | 0o600, os.makedev(*file.device))
        if file.data and stat.S_ISREG(file.mode):
            with path.open("r+b") as out:
                out.seek(file.hole)
                out.write(file.data)
    for name, file in files.items():
        path = Path(top, name)
        if not file.link:
            os.lchown(path, *file.owner)
            for key, value in file.xattrs.items():
                os.setxattr(path, key, value, follow_symlinks=False)
            if not stat.S_ISLNK(file.mode):
                path.chmod(stat.S_IMODE(file.mode))
            os.utime(path, (file.time, file.time), follow_symlinks=False)
    return files


def member(name, file, **pax):
    info = tarfile.TarInfo(name)
    info.type = tarfile.LNKTYPE if file.link else {
        S_IFREG: tarfile.REGTYPE, S_IFDIR: tarfile.DIRTYPE, S_IFLNK: tarfile.SYMTYPE,
        S_IFCHR: tarfile.CHRTYPE, S_IFBLK: tarfile.BLKTYPE, S_IFIFO: tarfile.FIFOTYPE,
    }[stat.S_IFMT(file.mode)]
    data = bytes(file.hole) + file.data if info.isreg() else b""
    info.mode, info.mtime, info.size = stat.S_IMODE(file.mode), file.time, len(data)
    info.uid, info.gid = file.owner
    info.devmajor, info.devminor = file.device
    info.linkname = os.fsdecode(file.data) if info.issym() else file.link
    info.pax_headers = pax | {f"SCHILY.xattr.{key}": os.fsdecode(value)
                              for key, value in file.xattrs.items()}
    return info, io.BytesIO(data)


def write_members(path, *members):
    with tarfile.open(path, "w", format=tarfile.PAX_FORMAT) as archive:
        for info, data in members:
            archive.addfile(info, data)


def write_archive(path, files):
    """Return what it holds, since tar has no sockets."""
    files = {name: file for name, file in files.items() if not stat.S_ISSOCK(file.mode)}
    write_members(path, *(member(f"./{name}", file) for name, file in files.items()))
    return files


def as_listed(files):
    """What parse_listing() must return for an image of these files."""
    listing = {}
    for name, entry in files.items():
        file = files[entry.link] if entry.link else entry
        links, body = 0, "{}:{}".format(*file.device)
        if stat.S_ISREG(file.mode):
            links = 1 + sum(other.link == (entry.link or name) for other in files.values())
            total = sum(at * byte for at, byte in enumerate(file.data, file.hole + 1))
            body = f"{file.hole + len(file.data)}:{total % 2**64}"
        elif stat.S_ISLNK(file.mode):
            body = file.data.hex()
        listing[name] = (file.mode, *file.owner, file.time, links, body,
                         {f"{key}={value.hex()}" for key, value in file.xattrs.items()})
    return listing


def parse_listing(text):
    return {os.fsdecode(bytes.fromhex(words[0])).removeprefix("./"):
            (*map(int, words[1:6]), words[6], set(words[7:]))
            for words in map(str.split, text.splitlines())}


def newer_tools(suite, folder):
    """The environment in which the mkfs programs are those of that Debian suite."""
    archive = Archive(suite)
    root = archive.unpack(*archive.closure("erofs-utils", "squashfs-tools", "e2fsprogs"))
    libraries = root / "usr/lib/x86_64-linux-gnu"
    folder.mkdir()
    for name in ("bin/mkfs.erofs", "bin/mksquashfs", "bin/unsquashfs", "sbin/mke2fs"):
        script = folder / Path(name).name
        script.write_text(f"#!/bin/sh\nexec {libraries}/ld-linux-x86-64.so.2 --argv0 {script.name} "
                          f'--library-path {libraries} {root}/usr/{name} "$@"\n')
        script.chmod(0o755)
    return {"PATH": f"{folder.resolve()}:{os.environ['PATH']}"}
