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

/* slot.c: the devices that are written */

/**
 * struct slot - where an image goes
 * @v: the volume, whose devices are the slot's
 * @whole: all of the device that holds the data
 * @mending: the slot has the right superblock, so it once held this image
 * @labelled: its partitions have the UUIDs of this image
 * @changed: something has been written
 * @disk: for the data and the tree, the disk whose table must name them, or NULL
 * @partition: their numbers there
 */
struct slot {
	struct verity *v;
	struct device whole;
	bool mending, labelled, changed;
	char *disk[SIGNATURE_PARTITION];
	size_t partition[SIGNATURE_PARTITION];
};

void slot_open(struct slot *slot, struct verity *v);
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
