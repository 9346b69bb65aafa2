# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Directories that are made once, by whichever process asks first."""

import fcntl
import hashlib
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def fingerprint(inputs: Iterable[str | Path]) -> str:
    """Hash strings, and the contents of files."""
    total = hashlib.sha256()
    for item in inputs:
        data = item.read_bytes() if isinstance(item, Path) else item.encode()
        total.update(hashlib.sha256(data).digest())
    return total.hexdigest()


def cached(path: Path, make: Callable[[Path], object], inputs: Iterable[str | Path] = (),
           incremental: bool = False) -> Path:
    """Call make(path) unless it has already succeeded with the same inputs.

    It finds the directory empty, or as the last call left it if incremental.
    """
    stamp, key = Path(f"{path}.stamp"), fingerprint(inputs)
    with locked(path):
        if not (path.is_dir() and stamp.exists() and stamp.read_text() == key):
            stamp.unlink(missing_ok=True)
            if not incremental and path.exists():
                shutil.rmtree(path)
            path.mkdir(exist_ok=True)
            make(path)
            stamp.write_text(key)
    return path
