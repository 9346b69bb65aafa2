# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""dm-verity's Reed-Solomon parity, worked out without our own tools."""

from functools import cache


@cache
def times(factor):
    """The table that multiplies bytes by factor, in the field of the polynomial 0x11d."""
    if factor < 2:
        return bytes(x * factor for x in range(256))
    return bytes((half << 1 ^ 0x11d * (half >> 7)) ^ (x * (factor & 1))
                 for x, half in enumerate(times(factor >> 1)))


def xor(left, right):
    return (int.from_bytes(left, "big") ^ int.from_bytes(right, "big")).to_bytes(len(left), "big")


def parity(covered, block_size, roots):
    generator, root = b"\1", 1
    for _ in range(roots):
        generator = xor(generator + b"\0", b"\0" + generator.translate(times(root)))
        root = times(2)[root]

    # Divide all the messages by the generator at once, a row at a time.
    rows = 255 - roots
    width = -(-len(covered) // (block_size * rows)) * block_size
    covered = covered.ljust(rows * width, b"\0")
    remainder = roots * [bytes(width)]
    for at in range(0, len(covered), width):
        quotient = xor(covered[at:at + width], remainder[0])
        remainder = [xor(term, quotient.translate(times(factor))) for term, factor
                     in zip([*remainder[1:], bytes(width)], generator[1:], strict=True)]
    return bytes(byte for codeword in zip(*remainder, strict=True) for byte in codeword)
