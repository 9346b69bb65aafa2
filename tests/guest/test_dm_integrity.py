# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""dm-integrity with plain and keyed BLAKE3."""

import pytest
from blake3 import blake3

from tests.guest.matrix import new_guest, slow
from tests.guest.verity import DATA, PAGE

KEY = bytes(range(32))
PAGES = 16
# The mode (direct or journalled), the arguments, and the key of the tags.
SETUPS = {
    "plain": ("D", "internal_hash:blake3", None),
    "plain-name-with-a-key": ("D", f"internal_hash:blake3:{KEY.hex()}", KEY),
    "keyed-with-a-journal": ("J", f"internal_hash:blake3-keyed:{KEY.hex()} "
                                  f"journal_mac:blake3-keyed:{KEY.hex()}", KEY),
}
REFUSED = {"no-key": "internal_hash:blake3-keyed", "short-key": "internal_hash:blake3-keyed:0011"}


def create(data, tags, mode, arguments):
    options = [f"meta_device:{tags}", f"block_size:{PAGE}", "journal_sectors:512",
               *arguments.split()]
    return (f"dmsetup create vol --table '0 {PAGES * 8} integrity {data} 0 32 {mode} "
            f"{len(options)} {' '.join(options)}'")


@pytest.fixture(scope="module", params=slow("6.1", "6.12", "7.3", "arm64-6.12"))
def boot(request, tmp_path_factory):
    folder, guest = tmp_path_factory.mktemp("integrity"), new_guest(request.param)
    guest.add_module("dm-integrity")
    guest.add_program("dmsetup")
    guest.add_file("/data", DATA[:PAGES * PAGE])

    def disk(name):
        (folder / name).write_bytes(bytes(1 << 20))
        return guest.add_disk(folder / name)

    cases = {"start": "modprobe dm-integrity"}
    for name, (mode, arguments, _) in SETUPS.items():
        data, tags = disk(f"{name}.data"), disk(f"{name}.tags")
        attach = create(data, tags, mode, arguments)
        cases[name] = f"""
            {attach}; dd if=/data of=/dev/mapper/vol bs={PAGE} conv=fsync; dmsetup remove vol
            {attach}; cmp /data /dev/mapper/vol; dmsetup remove vol
        """
        cases[f"{name} changed"] = f"""
            printf changed | dd of={data} bs=1 seek={5 * PAGE + 9} conv=fsync status=none
            {attach}; trap 'dmsetup remove vol' EXIT
            # In the page cache, a large folio would fail as a whole.
            pages() {{ dd if=/dev/mapper/vol iflag=direct bs={PAGE} status=none "$@"; }}
            pages count=5 | cmp -n {5 * PAGE} /data -
            pages skip=5 count=1 of=/dev/null
        """
    spare = disk("spare.data"), disk("spare.tags")
    cases |= {name: create(*spare, "D", arguments) for name, arguments in REFUSED.items()}
    return guest.run(cases), folder


@pytest.mark.parametrize("name", SETUPS)
def test_tags_equal_the_oracle(boot, name):
    results, folder = boot
    results[name].check()
    # A tag covers the number of a block's first sector, and then the block.
    tags = (blake3((n * 8).to_bytes(8, "little") + DATA[n * PAGE:][:PAGE], key=SETUPS[name][2])
            for n in range(PAGES))
    assert b"".join(tag.digest() for tag in tags) in (folder / f"{name}.tags").read_bytes()


@pytest.mark.parametrize("name", SETUPS)
def test_changed_data_is_refused(boot, name):
    result = boot[0][f"{name} changed"]
    # A direct read gets the target's own error, EILSEQ.
    assert result.check(status=1) == (
        "dd: /dev/mapper/vol: Invalid or incomplete multibyte or wide character\n")
    assert "Checksum failed at sector 0x28" in result.log


@pytest.mark.parametrize("name", REFUSED)
def test_a_mac_needs_a_whole_key(boot, name):
    boot[0][name].check(status=1)
    assert "internal hash key" in boot[0][name].log
