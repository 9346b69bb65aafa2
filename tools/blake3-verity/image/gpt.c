// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The two copies of a GUID partition table.  libblkid and libfdisk both hide a damaged copy
 * behind the other, and libfdisk cannot edit a table that ends before its disk does.
 */
#include <stddef.h>

#include "image.h"

#define GPT_MAGIC	"EFI PART"
#define MAX_ENTRIES	32768
/* A board may keep its boot loader between the header and the entries. */
#define MAX_SPAN	(32 * MiB)
#define PROTECTIVE_TYPE	0xee

struct mbr {
	u8 code[446];
	struct {
		u8 flags[4], type, end[3];
		u32 first_lba, sectors;
	} __attribute__((packed)) entries[4];
	u8 magic[2];
};

static u32 crc32_le(const void *buf, size_t len)
{
	u32 crc = ~0U;

	for (size_t i = 0; i < len; i++) {
		crc ^= ((const u8 *)buf)[i];
		for (int bit = 0; bit < NBBY; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return htole32(~crc);
}

void guid_convert(u8 to[16], const u8 from[16])
{
	static const u8 order[16] = { 3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15 };

	for (size_t i = 0; i < countof(order); i++)
		to[i] = from[order[i]];
}

static u32 header_crc(struct gpt_header header)
{
	header.crc = 0;
	return crc32_le(&header, le32toh(header.size));
}

static size_t entries_size(const struct gpt_header *header)
{
	return le32toh(header->nr_entries) * sizeof(struct gpt_entry);
}

static bool read_sectors(const struct gpt *gpt, const struct device *disk, void *buf, size_t len,
			 u64 lba)
{
	return lba < disk->size / gpt->sector_size && len <= disk->size - lba * gpt->sector_size &&
	       device_salvage(disk, buf, len, lba * gpt->sector_size, len, NULL);
}

static bool read_header(struct gpt *gpt, const struct device *disk, int copy, u64 lba)
{
	struct gpt_header *h = &gpt->header[copy];

	return read_sectors(gpt, disk, h, gpt->sector_size, lba) &&
	       !memcmp(h->magic, GPT_MAGIC, sizeof(h->magic)) &&
	       le32toh(h->size) >= offsetof(struct gpt_header, rest) &&
	       le32toh(h->size) <= gpt->sector_size && h->crc == header_crc(*h) &&
	       le64toh(h->lba) == lba && le64toh(h->first_usable) <= le64toh(h->last_usable) &&
	       le64toh(h->last_usable) < disk->size / gpt->sector_size &&
	       le32toh(h->entry_size) == sizeof(struct gpt_entry) &&
	       h->nr_entries && le32toh(h->nr_entries) <= MAX_ENTRIES;
}

static void read_entries(struct gpt *gpt, const struct device *disk, int copy)
{
	const struct gpt_header *h = &gpt->header[copy];
	size_t size = entries_size(h);
	struct gpt_entry *entries = xalloc(size);

	gpt->sound[copy] = read_sectors(gpt, disk, entries, size, le64toh(h->entries_lba)) &&
			   h->entries_crc == crc32_le(entries, size) &&
			   (!gpt->entries || (size == gpt->nr_entries * sizeof(*entries) &&
					      !memcmp(entries, gpt->entries, size)));
	if (gpt->entries || !gpt->sound[copy]) {
		free(entries);
		return;
	}
	gpt->entries = entries;
	gpt->nr_entries = size / sizeof(*entries);
}

/* Make the header of @copy from the other.  If it was @readable, its entries keep their place. */
static void mirror_header(struct gpt *gpt, int copy, bool readable)
{
	struct gpt_header *h = &gpt->header[copy], made = gpt->header[!copy];
	u64 sectors = howmany(entries_size(&made), gpt->sector_size);

	made.lba = gpt->header[!copy].other_lba;
	made.other_lba = gpt->header[!copy].lba;
	made.entries_lba = readable ? h->entries_lba :
			   htole64(copy == GPT_PRIMARY ? 2 : le64toh(made.lba) - sectors);
	made.crc = header_crc(made);
	gpt->sound[copy] &= made.crc == h->crc;
	*h = made;
}

/* Return the last sector of the disk for which the table was made, or 0. */
static u64 read_mbr(struct gpt *gpt, const struct device *disk)
{
	struct mbr mbr;

	if (!read_sectors(gpt, disk, &mbr, sizeof(mbr), 0) || memcmp(mbr.magic, "\x55\xaa", 2))
		return 0;
	for (size_t i = 0; i < countof(mbr.entries); i++) {
		gpt->has_mbr = mbr.entries[i].type == PROTECTIVE_TYPE &&
			       le32toh(mbr.entries[i].first_lba) == 1;
		if (gpt->has_mbr)
			return le32toh(mbr.entries[i].sectors);
	}
	return 0;
}

bool gpt_read(struct gpt *gpt, const struct device *disk, unsigned int sector_size)
{
	bool readable[2];
	u64 old_end;
	int lesser;

	*gpt = (struct gpt){ .sector_size = sector_size };
	old_end = read_mbr(gpt, disk);
	readable[GPT_PRIMARY] = read_header(gpt, disk, GPT_PRIMARY, 1);
	if (readable[GPT_PRIMARY])
		readable[GPT_BACKUP] = read_header(gpt, disk, GPT_BACKUP,
						   le64toh(gpt->header[GPT_PRIMARY].other_lba));
	else
		readable[GPT_BACKUP] = read_header(gpt, disk, GPT_BACKUP, old_end) ||
				       read_header(gpt, disk, GPT_BACKUP,
						   disk->size / sector_size - 1);
	for (int copy = GPT_PRIMARY; copy <= GPT_BACKUP; copy++)
		if (readable[copy])
			read_entries(gpt, disk, copy);
	if (!gpt->entries)
		return false;
	lesser = gpt->sound[GPT_PRIMARY] ? GPT_BACKUP : GPT_PRIMARY;
	mirror_header(gpt, lesser, readable[lesser]);
	gpt->sound[GPT_BACKUP] &= gpt->header[GPT_BACKUP].lba != gpt->header[GPT_PRIMARY].lba;
	return true;
}

bool gpt_fits(const struct gpt *gpt, const struct device *disk)
{
	const struct gpt_header *front = &gpt->header[GPT_PRIMARY];
	const struct gpt_header *back = &gpt->header[GPT_BACKUP];
	u64 sectors = howmany(entries_size(front), gpt->sector_size);
	u64 first = le64toh(front->entries_lba), second = le64toh(back->entries_lba);
	u64 end = le64toh(back->lba), most = MAX_SPAN / gpt->sector_size;

	return le64toh(front->lba) == 1 && first > 1 && first <= most &&
	       first + sectors <= le64toh(front->first_usable) &&
	       second > le64toh(front->last_usable) && second < end && end - second >= sectors &&
	       end < disk->size / gpt->sector_size;
}

void gpt_store(struct gpt *gpt, const struct device *disk)
{
	const struct gpt_header *front = &gpt->header[GPT_PRIMARY];
	const struct gpt_header *back = &gpt->header[GPT_BACKUP];
	size_t sector = gpt->sector_size, size = entries_size(front);
	size_t at = (le64toh(front->entries_lba) - 1) * sector, len = roundup(at + size, sector);
	__autofree u8 *span = xalloc(len);

	for (int copy = GPT_PRIMARY; copy <= GPT_BACKUP; copy++) {
		gpt->header[copy].entries_crc = crc32_le(gpt->entries, size);
		gpt->header[copy].crc = header_crc(gpt->header[copy]);
	}
	if (!device_holds(disk, back, sector, le64toh(back->lba) * sector) ||
	    !gpt->sound[GPT_BACKUP]) {
		device_write(disk, gpt->entries, size, le64toh(back->entries_lba) * sector);
		device_write(disk, back, sector, le64toh(back->lba) * sector);
		device_sync(disk);
	}

	/* The kernel may not look at the backup, so the primary changes in one short write. */
	device_read(disk, span, len, sector);
	memcpy(span, front, sector);
	memcpy(span + at, gpt->entries, size);
	while (len && device_holds(disk, span + len - sector, sector, len))
		len -= sector;
	device_write(disk, span, len, sector);
	device_sync(disk);
}
