# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A dm-integrity volume that a guest writes, reads and damages, and what must come of that."""

from typing import NamedTuple

from blake3 import blake3

from tests.guest.verity import DATA, PAGE

KEY = bytes(range(32))
# A kernel that hashes in batches gets full ones, and one that is partial.
PAGES = 23


class Volume(NamedTuple):
    name: str
    # Direct or journalled.
    mode: str
    arguments: str
    key: bytes | None = KEY

    def add_disks(self, guest, folder):
        """Return the command that opens the volume, and the guest's name for its data."""
        def disk(suffix):
            (folder / f"{self.name}.{suffix}").write_bytes(bytes(1 << 20))
            return guest.add_disk(folder / f"{self.name}.{suffix}")

        data = disk("data")
        options = [f"meta_device:{disk('tags')}", f"block_size:{PAGE}", "journal_sectors:512",
                   *self.arguments.split()]
        return (f"dmsetup create vol --table '0 {PAGES * 8} integrity {data} 0 32 {self.mode} "
                f"{len(options)} {' '.join(options)}'", data)

    def cases(self, guest, folder):
        attach, data = self.add_disks(guest, folder)
        guest.add_file("/pages", DATA[:PAGES * PAGE])
        return {self.name: f"""
            {attach}; dd if=/pages of=/dev/mapper/vol bs=1M oflag=direct; dmsetup remove vol
            {attach}; cmp /pages /dev/mapper/vol
            dd if=/dev/mapper/vol bs=1M iflag=direct | cmp /pages -; dmsetup remove vol
        """, f"{self.name} changed": f"""
            printf changed | dd of={data} bs=1 seek={5 * PAGE + 9} conv=fsync status=none
            {attach}; trap 'dmsetup remove vol' EXIT
            # In the page cache, a large folio would fail as a whole.
            direct() {{ dd if=/dev/mapper/vol iflag=direct status=none "$@"; }}
            direct bs={PAGE} count=5 | cmp -n {5 * PAGE} /pages -
            direct bs={5 * PAGE} count=1 | cmp -n {5 * PAGE} /pages -
            direct bs={PAGE} skip=5 count=1 of=/dev/null ||
                direct bs={PAGES * PAGE} count=1 of=/dev/null
        """}

    def verify_tags(self, results, folder):
        results[self.name].check()
        # A tag covers the number of a block's first sector, and then the block.
        tags = (blake3((n * 8).to_bytes(8, "little") + DATA[n * PAGE:][:PAGE], key=self.key)
                for n in range(PAGES))
        assert b"".join(tag.digest() for tag in tags) in (folder / f"{self.name}.tags").read_bytes()

    def verify_refusal(self, results):
        result = results[f"{self.name} changed"]
        # A direct read gets the target's own error, EILSEQ: of the block alone, and of all.
        assert result.check(status=1) == 2 * (
            "dd: /dev/mapper/vol: Invalid or incomplete multibyte or wide character\n")
        assert "Checksum failed at sector 0x28" in result.log
