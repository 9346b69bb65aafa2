/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Writing an image to a slot, which is the device or the two partitions that are to hold it.
 * There is no record of the progress: the root hash tells which blocks of the slot are right,
 * so a run that was cut short leaves a slot with less to repair.
 *
 *   delta.c	finds each block in the slot, in a seed or in the image
 *   slot.c	orders the writes, so that a half-written slot never boots
 *   occupant.c	refuses a device that holds anything but a verity image
 *   relabel.c	changes the UUIDs of the slot's partitions
 *   fetch.c	reads the manifest and the image, from a folder or a server
 *   http.c	makes the requests to a server, which nobody trusts
 *
 * The folder builds on builder/disk.c, and on image/ and below.
 */
#ifndef INSTALL_H
#define INSTALL_H

#include "../builder.h"

/* http.c */

#define UNKNOWN_SIZE	UINTMAX_MAX

/**
 * struct remote - a file on a server
 * @name: its URL without the secrets, for messages
 * @url: the URL as libcurl has parsed it
 * @is_beside: the URL was made from that of another file
 * @borrows_query: and has its query
 * @has_answered: the server has sent something, so the URL names a real one
 * @failures: how many tries in a row have brought nothing new
 * @encoding: how the last reply says that it is encoded, or ""
 */
struct remote {
	const char *name;
	struct Curl_URL *url;
	bool is_beside, borrows_query, has_answered;
	unsigned int failures;
	char encoding[32];
};

/**
 * struct request - one request, and its reply
 * @file: what is asked for
 * @start: the first byte that is wanted
 * @end: one more than the last, or 0 to ask for no range
 * @take: gets each piece of a good reply, and returns false to end the reply there
 * @whole: set if the reply begins at byte 0, whatever the range
 * @first: if it does not, its first byte, or UNKNOWN_SIZE
 * @last: and its last
 * @size: the size of the file, or UNKNOWN_SIZE
 * @taken: how many bytes @take has had before this piece
 */
struct request {
	struct remote *file;
	u64 start, end;
	bool (*take)(struct request *req, const u8 *bytes, size_t len);
	bool whole;
	uintmax_t first, last, size;
	u64 taken;

	/* private: */
	u64 received;
	bool stopped;
};

bool is_url(const char *name);
void remote_open(struct remote *file, const char *url);
/* Name the file whose URL is that of @other without the @suffix, if that has it. */
bool remote_beside(struct remote *file, const struct remote *other, const char *suffix);
/* End the program, for a fault that another try would not cure. */
__printf(2, 3) _Noreturn void remote_fail(const struct remote *file, const char *fmt, ...);

/* Return NULL, or a fault that may pass.  Any other fault ends the program. */
const char *http_get(struct request *req);
/* Wait until it is time for another try, or end the program if there have been enough. */
void http_back_off(struct remote *file, const char *fault);

/* fetch.c */

/**
 * struct fetch_list - blocks to fetch from the image
 * @offset: where block 0 lies in the image
 * @blocks: how many there are
 * @block_size: the size of each
 * @wanted: a bit for each block that is needed
 * @take: called for those blocks in order, with contents that nothing has checked
 * @arg: for @take
 */
struct fetch_list {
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
void fetch_blocks(const struct fetch_list *list);
_Noreturn void fetch_reject(const struct fetch_list *list, u64 index);
bool fetch_reads_from(const struct stat *st);
u64 fetched_bytes(void);

/* occupant.c */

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

/* slot.c */

/**
 * struct slot - where an image goes
 * @img: the image
 * @v: its volume, whose devices are the slot's
 * @table: for the partition table, if the slot is a whole disk
 * @whole: all of the device that holds the data
 * @repairing: the slot has the right superblock, so it once held this image
 * @labelled: its partitions have the UUIDs of this image
 * @changed: something has been written
 * @old: what @whole held, and the device of the tree if that is another
 * @head: the start of the data, which is kept in memory until the rest has been written
 * @head_size: its size
 * @disk: for the data and the tree, the disk whose table must name them, or NULL
 * @partition: their numbers there
 */
struct slot {
	const struct image *img;
	struct volume *v;
	struct disk_params table;
	struct device whole;
	bool repairing, labelled, changed;
	struct occupant old[2];
	u8 *head;
	size_t head_size;
	char *disk[SIGNATURE_PARTITION];
	size_t partition[SIGNATURE_PARTITION];
};

void slot_open(struct slot *slot, struct image *img, const struct disk_params *table);
/* Get ready for the data, and return how far @slot->whole may hold blocks of any use. */
u64 slot_begin_data(struct slot *slot);
/* Correct what was read from @slot->whole for the writes that are held back. */
void slot_overlay(const struct slot *slot, u8 *buf, size_t len, u64 offset);
void slot_write(struct slot *slot, const struct device *dev, const void *buf, size_t len,
		u64 offset);
/* Write all that remains but the superblock and the UUIDs, and empty the cache. */
void slot_flush(struct slot *slot);
/* Write those too, once the slot has been checked. */
void slot_commit(struct slot *slot);

/* relabel.c */
char *partition_find(const struct device *dev, size_t *number);
bool partition_has_uuid(const char *disk, size_t number, const uuid_t uuid);
void partitions_relabel(const char *disk, const size_t *numbers, uuid_t *uuids, size_t count);

/* delta.c */

/* How many data blocks came from where. */
struct block_counts {
	u64 kept, moved, seeded, zeros, fetched;
};

void install_tree(struct slot *slot);
void install_data(struct slot *slot, const struct device *seeds, size_t count,
		  struct block_counts *counts);

#endif /* INSTALL_H */
