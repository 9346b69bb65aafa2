// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Whether some data is a file system, and what that needs in order to mount. */
#include <blkid/blkid.h>
#include <byteswap.h>

#include "fs.h"

#define EXT4_64BIT	0x80

static u64 number_at(int fd, u64 offset, size_t size)
{
	u64 number = 0;

	return pread_full(fd, &number, size, offset) < 0 ? 0 : le64toh(number);
}

/* The size that the superblock claims, or 0.  libblkid tells it only from version 2.39 on. */
static u64 claimed_size(int fd, const char *type, u64 block_size)
{
	u64 high;

	if (!strcmp(type, "squashfs"))
		return number_at(fd, 40, 8);
	if (!strcmp(type, "erofs"))
		return number_at(fd, 1024 + 36, 4) * block_size;
	if (!strcmp(type, "f2fs"))
		return number_at(fd, 1024 + 36, 8) * block_size;
	if (!strcmp(type, "btrfs"))
		return number_at(fd, 65536 + 209, 8);
	if (!strcmp(type, "xfs"))
		return bswap_64(number_at(fd, 8, 8)) * bswap_32(number_at(fd, 4, 4));
	if (strncmp(type, "ext", 3))
		return 0;
	high = number_at(fd, 1024 + 96, 4) & EXT4_64BIT ? number_at(fd, 1024 + 336, 4) : 0;
	return (high << 32 | number_at(fd, 1024 + 4, 4)) * block_size;
}

void probe_filesystem(struct probe *fs, int fd, const char *name)
{
	blkid_probe blkid = allocated(blkid_new_probe());
	const char *type, *text;
	u64 size, claimed;

	*fs = (struct probe){};
	blkid_probe_set_superblocks_flags(blkid, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_UUID);
	if (!file_size(fd, &size) && !blkid_probe_set_device(blkid, fd, 0, 0) &&
	    !blkid_probe_filter_superblocks_usage(blkid, BLKID_FLTR_ONLYIN,
						  BLKID_USAGE_FILESYSTEM) &&
	    !blkid_do_probe(blkid) && !blkid_probe_lookup_value(blkid, "TYPE", &type, NULL)) {
		fs->found = true;
		/* squashfs reads whatever blocks its device has. */
		if (strcmp(type, "squashfs") &&
		    !blkid_probe_lookup_value(blkid, "BLOCK_SIZE", &text, NULL))
			parse_u64(text, &fs->block_size);
		if (!blkid_probe_lookup_value(blkid, "UUID", &text, NULL))
			snprintf(fs->uuid, sizeof(fs->uuid), "%s", text);
		claimed = claimed_size(fd, type, fs->block_size);
		if (claimed > size)
			die(1, 0,
			    "%s is cut short: it has %ju bytes, and its %s file system needs %ju",
			    name, (uintmax_t)size, type, (uintmax_t)claimed);
	}
	blkid_free_probe(blkid);
}
