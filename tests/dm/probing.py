# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Commands for rig/probe.c, which damages a verity volume and reads it back."""

# One for each lane of a batch, and the start of the next.
POSITIONS = range(18)
SPAN = 20
LINE = ("line", 0, 0)
RINGS = (1, 2, 3, 15, 16)


def probe(arguments, commands, block_size=4096):
    """A shell command that runs the probe.  Commands are (name, first block, blocks)."""
    sectors = block_size // 512
    lines = "".join(f"{name} {at * sectors} {n * sectors}\n" for name, at, n in commands)
    return f"probe {arguments} <<END\n{lines}END\n"


def shared_buffers(first):
    """A read for each of RINGS, in which every buffer of the ring receives several blocks."""
    return [*(command for ring in RINGS for command in (("ring", 1, ring), ("wrap", first, SPAN))),
            LINE]
