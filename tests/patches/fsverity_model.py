# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The fs-verity file digest, from Documentation/filesystems/fsverity.rst."""

import hashlib
import struct

import blake3

# The number, the function, and the size to which a salt is padded.
ALGORITHMS = {"sha256": (1, hashlib.sha256, 64), "sha512": (2, hashlib.sha512, 128),
              "blake3": (179, blake3.blake3, 64)}


def file_digest(data, algorithm, block_size=4096, salt=b""):
    number, function, padding = ALGORITHMS[algorithm]
    prefix = salt and salt.ljust(padding, b"\0")
    level, root = data, b""
    while level and not root:
        hashes = [function(prefix + level[at:at + block_size].ljust(block_size, b"\0")).digest()
                  for at in range(0, len(level), block_size)]
        level = b"".join(hashes)
        root = level if len(hashes) == 1 else b""
    descriptor = struct.pack("<BBBBIQ64s32s144x", 1, number, block_size.bit_length() - 1, len(salt),
                             0, len(data), root, salt)
    return f"{algorithm}:{function(descriptor).hexdigest()}"
