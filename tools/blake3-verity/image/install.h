/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The parts of install.  It keeps no record of its progress: the root hash tells which blocks
 * of the slot are right, so a run that was cut short is simply a slot with less to mend.
 */
#ifndef INSTALL_H
#define INSTALL_H

#include "image.h"

/* fetch.c: the manifest, and the image, from a folder or a server */

/**
 * struct order - blocks to fetch from the image
 * @offset: where block 0 lies in the image
 * @blocks: how many there are
 * @block_size: the size of each
 * @wanted: a bit for each block that is needed
 * @take: called for those blocks in order, with contents that nothing has checked
 * @arg: for @take
 */
struct order {
	u64 offset, blocks;
	size_t block_size;
	const u8 *wanted;
	void (*take)(void *arg, u64 index, const u8 *block);
	void *arg;
};

/* Each is a path or a URL.  If @image is NULL, it lies beside the manifest. */
void fetch_open(const char *manifest, const char *image);
/* As read_small_file(), but the only error that it returns is -EFBIG. */
ssize_t fetch_manifest(char *text, size_t size);
void fetch_blocks(const struct order *order);
_Noreturn void fetch_reject(const struct order *order, u64 index);
bool fetch_reads_from(const struct stat *st);
u64 fetched_bytes(void);

/* occupant.c: what a device of the slot holds now */

#define MAGIC_TEXT	48
#define MAX_MAGICS	16
/* Stands for the magic number of the superblock until every block has been checked. */
#define UNCHECKED_MAGIC	"b3unchk"

/* A signature that libblkid knows. */
struct magic {
	char type[MAGIC_TEXT], uuid[MAGIC_TEXT];
	u64 offset;
	size_t size, uuid_size;
};

/**
 * struct occupant - an older image, or parts of one
 * @magics: its signatures
 * @nr_magics: their number
 * @superblock: where its superblock lies if that follows its data, or else 0
 * @end: where its data ends, or 0 if that is not known
 */
struct occupant {
	struct magic magics[MAX_MAGICS];
	size_t nr_magics;
	u64 superblock, end;
};

struct slot;

/* Exit unless all that @dev holds may be overwritten.  @partner may have its tree, or be NULL. */
void occupant_check(struct occupant *found, const struct slot *slot, const struct device *dev,
		    const struct device *partner);

/* slot.c: the devices that are written */

/**
 * struct slot - where an image goes
 * @v: the volume, whose devices are the slot's
 * @whole: all of the device that holds the data
 * @mending: the slot has the right superblock, so it once held this image
 * @labelled: its partitions have the UUIDs of this image
 * @changed: something has been written
 * @old: what @whole held, and the device of the tree if that is another
 * @head: the start of the data, which is kept in memory until the rest has been written
 * @head_size: its size
 * @disk: for the data and the tree, the disk whose table must name them, or NULL
 * @partition: their numbers there
 */
struct slot {
	struct verity *v;
	struct device whole;
	bool mending, labelled, changed;
	struct occupant old[2];
	u8 *head;
	size_t head_size;
	char *disk[SIGNATURE_PARTITION];
	size_t partition[SIGNATURE_PARTITION];
};

void slot_open(struct slot *slot, struct verity *v);
/* Get ready for the data, and return how far @slot->whole may hold blocks of any use. */
u64 slot_begin_data(struct slot *slot);
/* Correct what was read from @slot->whole for the writes that are held back. */
void slot_overlay(const struct slot *slot, u8 *buf, size_t len, u64 offset);
void slot_write(struct slot *slot, const struct device *dev, const void *buf, size_t len,
		u64 offset);
void slot_finish(struct slot *slot);

/* relabel.c */
char *partition_find(const struct device *dev, size_t *number);
bool partition_has_uuid(const char *disk, size_t number, const uuid_t uuid);
void partitions_relabel(const char *disk, const size_t *numbers, uuid_t *uuids, size_t count);

/* gather.c: how many data blocks came from where */
struct tally {
	u64 kept, moved, seeded, zeros, fetched;
};

void gather_tree(struct slot *slot);
void gather_data(struct slot *slot, const struct device *seeds, size_t count, struct tally *tally);

#endif /* INSTALL_H */
