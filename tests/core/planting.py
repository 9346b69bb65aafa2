# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Plants a bug in compiled code, by taking one instruction out of a routine."""

import re

from rig.shell import run

# The prefix of the binary tools, the steps of G, and the instruction that does nothing.
X86 = ("", r"v?paddd|ro[lr]x?\s", b"\x90")
ARM = ("aarch64-linux-gnu-", r"add\s+v|ror\s", b"\x1f\x20\x03\xd5")
ARM32 = ("arm-linux-gnueabihf-", r"vadd|eor\s", b"\x00\xf0\x20\xe3")
RVV = ("riscv64-linux-gnu-", r"vadd\.vv|xor\s", b"\x01\x00")


def plant(program, routine, victim, machine=X86):
    """Write a copy of a program or a module to victim, with the bug in it."""
    tools, steps, nop = machine
    listing = run(f"{tools}objdump", "-F", "--insn-width=16", f"--disassemble={routine}", program)
    start, offset = re.search(r"^(\w+) <.*File Offset: (\w+)\):$", listing, re.M).groups()
    found = re.findall(rf"^ *(\w+):\t([\w ]+)\t(?:{steps})", listing, re.M)
    address, code = found[len(found) // 2]
    at, size = int(address, 16) - int(start, 16) + int(offset, 16), len(bytes.fromhex(code))

    image = bytearray(program.read_bytes())
    image[at:at + size] = nop * (size // len(nop))
    victim.write_bytes(image)
    victim.chmod(0o755)
