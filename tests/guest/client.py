# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Scripts for afalg.c, each with the answers that the oracle expects of it."""

import hmac
import random
import re
from collections import Counter
from dataclasses import dataclass
from itertools import count

from blake3 import blake3

# The length is prime, so no two chunks of a message are alike for 64 MiB.
SEED = random.Random(3).randbytes(65521)
KiB, MiB = 1 << 10, 1 << 20
# The longest stream that the driver can export.
BOUND = 255 * KiB
# How many longer ones a bound socket can keep.
SLOTS = 4096
# The error for a lost stream depends on the kernel, and on whether it hid the first one.
ANY_ERROR = "any error"
# The oracle takes a context only as text.
CONTEXT_AT = len(SEED) - 2000
SEED = SEED[:CONTEXT_AT] + bytes(32 + byte % 95 for byte in SEED[CONTEXT_AT:])


def data(offset, length):
    offset %= len(SEED)
    return (SEED * ((offset + length) // len(SEED) + 1))[offset:offset + length]


@dataclass
class Tfm:
    number: int
    name: str
    key: bytes | None = None

    def hasher(self):
        if self.name == "hmac(blake3)":
            return hmac.new(self.key, digestmod=blake3)
        if self.name == "blake3-derive-key":
            return blake3(derive_key_context=self.key.decode())
        return blake3(key=self.key)


@dataclass
class Stream:
    number: int
    tfm: Tfm
    hasher: object = None


class Client:
    """Each method adds a command.  Unless told otherwise, it expects success."""

    def __init__(self):
        self.commands = []
        self.answers = {}
        self.empty_digests = {}
        self.numbers = count()
        self.copies = 1

    def add(self, *words, answer=None):
        self.commands.append(" ".join(map(str, words)))
        if answer:
            self.answers[len(self.commands)] = answer

    def open(self, name="blake3", key=None, error=None):
        """key is the length of a key to set."""
        tfm = Tfm(next(self.numbers), name)
        self.add("open", tfm.number, name, answer=error)
        if key is not None:
            self.setkey(tfm, key)
        return tfm

    def setkey(self, tfm, length, error=None):
        offset = CONTEXT_AT if tfm.name == "blake3-derive-key" else len(self.commands)
        self.add("key", tfm.number, offset, length, answer=error)
        if not error:
            tfm.key = data(offset, length)

    def accept(self, tfm, error=None):
        stream = Stream(next(self.numbers), tfm)
        self.add("accept", stream.number, tfm.number, answer=error)
        return stream

    def clone(self, stream, error=None):
        twin = Stream(next(self.numbers), stream.tfm, stream.hasher and stream.hasher.copy())
        self.add("accept", twin.number, stream.number, answer=error)
        return twin

    def send(self, stream, length, piece=None, route="send", more=True, error=None):
        offset = len(self.commands) * 37
        self.add(route, stream.number, offset, length, piece or length, int(more), answer=error)
        if error:
            stream.hasher = None
            return
        stream.hasher = stream.hasher or stream.tfm.hasher()
        for done in range(0, length, MiB):
            stream.hasher.update(data(offset + done, min(MiB, length - done)))

    def read(self, stream, error=None):
        answer = error or (stream.hasher or stream.tfm.hasher()).hexdigest()
        self.add("read", stream.number, answer=answer)
        stream.hasher = None

    def read_after_failure(self, stream):
        """Expect an error, or from Linux 6.1, which does not ask the driver, random bytes."""
        self.read(stream, error=ANY_ERROR)
        self.empty_digests[len(self.commands)] = stream.tfm.hasher().hexdigest()

    def persist(self):
        """From now on, follow a short send with the rest."""
        self.add("persist", 0)

    def digest(self, stream, length, piece=None, route="send"):
        self.send(stream, length, piece, route, more=False)
        self.read(stream)

    def close(self, *sockets):
        for socket in sockets:
            self.add("close", socket.number)

    def fork(self):
        """Twice as many processes run the rest, on the tfms that are open.  Read nothing before."""
        self.add("fork", 0)
        self.copies *= 2

    def shell(self, command):
        """Run a command while the sockets stay open.  Its lines must not start with a digit."""
        self.add("shell", 0, command)

    def install(self, guest, name):
        """Return the command that runs this script in the guest."""
        guest.add_file(f"/scripts/{name}", "".join(f"{line}\n" for line in self.commands))
        return f"afalg </scripts/{name}"

    def simplify(self, line, answer):
        """Return ANY_ERROR if that is what the line expects, and the answer will do."""
        is_random = line in self.empty_digests and len(answer) == 64 and answer not in (
            self.empty_digests[line], "00" * 32, *self.answers.values())
        will_do = is_random or answer in ("ENOMEM", "ESTALE", "EINVAL")
        return ANY_ERROR if will_do and self.answers.get(line) == ANY_ERROR else answer

    def verify(self, output, tolerate=None, runs=1):
        """Return how many answers were the tolerated error instead."""
        got = Counter((int(n), self.simplify(int(n), answer)) for n, answer in
                      re.findall(r"^(\d+) (.*)$", output, re.M))
        wanted = Counter({pair: self.copies * runs for pair in self.answers.items()})
        excused = Counter({(n, self.answers.get(n)): times
                           for (n, answer), times in got.items() if answer == tolerate})
        wrong = [f"line {n}, {self.commands[n - 1]}: {what} {answer}"
                 for what, pairs in (("got", got - wanted), ("wanted", wanted - got - excused))
                 for n, answer in pairs if answer != tolerate or n not in self.answers]
        assert self.answers and not wrong, "\n".join(sorted(wrong)[:20])
        return excused.total()
