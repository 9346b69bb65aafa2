# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Races dm-integrity over RAM disks, for make bench-verity and make bench-patched."""

from collections.abc import Mapping, Sequence

from rig.guest import Guest

from . import report, turns
from .race import KiB, MiB

BARE, RIVAL = "No tags", "hmac(sha256)"
KEY = 32 * "5a"
# Each volume is far larger than a CPU's cache, and has a disk of its own.
VOLUME, DISK = 128 * MiB, 160 * MiB
# The mode and the block size of each kind of volume.
KINDS = {"direct": ("D", 4096), "journal": ("J", 4096), "small": ("D", 512)}
# The kind of volume, and the job.  A journal changes nothing for a read.
WORKLOADS = {
    "Integrity, read 1 MiB": ("direct", turns.blocks(MiB)),
    "Integrity, write 1 MiB": ("direct", turns.blocks(MiB, verb="write")),
    "Integrity, read 64 KiB": ("direct", turns.blocks(64 * KiB)),
    "Integrity, write 64 KiB": ("direct", turns.blocks(64 * KiB, verb="write")),
    "Integrity, read 4 KiB, random": ("direct", turns.blocks(4 * KiB, scattered=True)),
    "Integrity, write 4 KiB, random": ("direct",
                                       turns.blocks(4 * KiB, scattered=True, verb="write")),
    "Integrity, write 1 MiB, journal": ("journal", turns.blocks(MiB, verb="write")),
    "Integrity, read 1 MiB, 512-byte sectors": ("small", turns.blocks(MiB)),
    "Integrity, write 1 MiB, 512-byte sectors": ("small", turns.blocks(MiB, verb="write")),
}


def table(target: str | None, algorithm: str, kind: str, disk: int) -> str:
    """With a blank disk, the target formats it."""
    mode, block_size = KINDS[kind]
    if not target:
        return f"0 {VOLUME // 512} linear /dev/ram{disk} 0"
    return (f"0 {VOLUME // 512} {target} /dev/ram{disk} 0 32 {mode} 5 block_size:{block_size} "
            f"journal_sectors:{16 * MiB // 512} fix_padding fix_hmac "
            f"internal_hash:{algorithm}:{KEY}")


def race(guest: Guest, contestants: Mapping[str, tuple[str, str]], workloads: Sequence[str],
         rounds: int) -> None:
    """Each contestant has a target and a hash, and one of them is RIVAL."""
    everyone: dict[str, tuple[str | None, str]] = {BARE: (None, ""), **contestants}
    kinds = dict.fromkeys(WORKLOADS[name][0] for name in workloads)
    volumes = [(kind, n, *who) for kind in kinds for n, who in enumerate(everyone.values())]
    guest.append += f" brd.rd_nr={len(volumes)} brd.rd_size={DISK // KiB}"
    # A block has no valid tag until it has been written.
    start = "\n".join(f"dmsetup create {n}-{kind} --table '{table(target, algorithm, kind, disk)}'"
                      f"; job write /dev/mapper/{n}-{kind} {MiB} 1 1 0 {VOLUME}"
                      for disk, (kind, n, target, algorithm) in enumerate(volumes))
    backend, speeds = turns.measure(
        guest, start,
        {name: WORKLOADS[name][1].replace("$device", f"$device-{WORKLOADS[name][0]}")
         for name in workloads},
        {who: f"/dev/mapper/{n}" for n, who in enumerate(everyone)}, rounds)

    ratios = {name: {who: speed / row[RIVAL] for who, speed in row.items()}
              for name, row in speeds.items()}
    print(f"\ndm-integrity on one CPU, backend {backend}; the median of {rounds} turns\n"
          + report.table("MB/s", speeds, 0) + report.table(f"Times as fast as {RIVAL}", ratios))
