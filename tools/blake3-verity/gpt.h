/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A GUID partition table as it lies on a disk.  libblkid and libfdisk both hide a damaged copy
 * behind the other, and libfdisk cannot edit a table that ends before its disk does.
 */
#ifndef GPT_H
#define GPT_H

#include "verity.h"

/* Both are little-endian. */
struct gpt_header {
	char magic[8];
	u32 revision, size, crc, reserved;
	u64 lba, other_lba, first_usable, last_usable;
	u8 disk_guid[16];
	u64 entries_lba;
	u32 nr_entries, entry_size, entries_crc;
	u8 rest[LARGE_SECTOR - 92];
};

struct gpt_entry {
	u8 type[16], guid[16];
	u64 first_lba, last_lba, attributes;
	uint16_t name[36];
};

enum { GPT_PRIMARY, GPT_BACKUP };

/**
 * struct gpt - both copies of a table
 * @sector_size: in bytes
 * @has_mbr: the protective MBR is there, without which the kernel ignores the table
 * @sound: which copies are right.  A backup that differs from a sound primary is not.
 * @header: that of each copy, or if it is damaged, what it should be
 * @entries: those of the first sound copy, for free()
 * @nr_entries: their number
 */
struct gpt {
	unsigned int sector_size;
	bool has_mbr, sound[2];
	struct gpt_header header[2];
	struct gpt_entry *entries;
	size_t nr_entries;
};

/* Return false if neither copy is sound. */
bool gpt_read(struct gpt *gpt, const struct device *disk, unsigned int sector_size);
/* Whether both copies would lie on the disk, and outside the space for partitions. */
bool gpt_fits(const struct gpt *gpt, const struct device *disk);
/* Give both copies @gpt->entries.  The disk has a sound table at every moment. */
void gpt_store(struct gpt *gpt, const struct device *disk);
/* Turn a GUID into a UUID, or a UUID into a GUID. */
void guid_convert(u8 to[16], const u8 from[16]);

#endif /* GPT_H */
