/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Checking every block of a volume, and repairing it.
 *
 *   check.c	goes through the tree and the parity
 *   root.c	checks only the top of the tree
 *   kernel_fec.c	says whether the kernel would correct a block too
 *   repair.c	restores the blocks of one column from its parity
 *   damage.c	keeps the state of each block
 *
 * Each block has a number, as from block_number(), and the parity comes last.  With C columns,
 * block N lies in row N / C of column N % C.  Each column has parity of its own.
 *
 * The folder builds on volume/.  It returns what it has found, and leaves the verdict to others.
 */
#ifndef CHECK_H
#define CHECK_H

#include "../volume/volume.h"

/* The state of a block, and two flags for it.  Only a repaired block can be beyond the kernel. */
enum { SOUND, UNCHECKED, DAMAGED, REPAIRED, STATE_MASK = 3, UNREADABLE = 4, BEYOND_KERNEL = 8 };

/**
 * struct damage - the result of a check
 * @v: the volume
 * @pages: the states of its blocks
 * @superblock: the state of that
 * @wrong_root: the top of the tree does not match, and the rest was checked against that top
 * @foreign_parity: no part of the parity fits, so it may belong to something else
 * @bad_top: a repair stopped at once, because the top of the tree cannot be restored
 * @bad_padding: the check stopped, because the tree has digests for more data than there is
 */
struct damage {
	const struct volume *v;
	u8 **pages;
	u8 superblock;
	bool wrong_root, foreign_parity, bad_top, bad_padding;
};

/* Whether to write repairs back, and whether the parity is known to be this volume's. */
enum { CHECK_REPAIR = 1, CHECK_OWN_PARITY = 2 };

void volume_check(struct volume *v, unsigned int flags, struct damage *damage);
bool root_matches(const struct volume *v, bool ignore_zero_blocks);
u8 damage_get(const struct damage *damage, u64 number);
void damage_free(struct damage *damage);

/* The rest is private to this folder. */

void damage_init(struct damage *damage, const struct volume *v);
void damage_set(struct damage *damage, u64 number, u8 state);

/* What is known of a block before its column is read. */
enum block_status {
	IS_UNKNOWN,	/* the way to its digest is damaged */
	IS_SOUND,
	HAS_DIGEST,
	IS_DAMAGED,	/* and it has a digest too */
};

/**
 * struct column - the repairing of one column
 * @number: which one
 * @info: for each row
 * @info.status: what is known of its block
 * @info.digest: the digest that the block must have
 * @info.known: if not NULL, the contents to use for it
 * @info.repaired: set to its true contents, for free(), if it was damaged and has been repaired
 * @parity: NULL, or room for the column's parity
 * @other_errors: NULL, or set to each codeword's count of errors outside the data and the tree
 * @bad_parity: set to a bit for each block of that parity which is wrong
 * @lost_parity: set to a bit for each one that cannot be read
 */
struct column {
	u64 number;
	struct row_info {
		enum block_status status;
		u8 digest[DIGEST_SIZE];
		const u8 *known;
		u8 *repaired;
	} info[RS_LENGTH];
	u8 *parity, *other_errors;
	u32 bad_parity, lost_parity;
};

/* Return true if every block is now known.  Only then are the parity and the other errors right. */
bool repair_column(const struct volume *v, struct column *column);
/* Return true if @block then has the digest @want, and otherwise leave it as it is. */
bool repair_block(const struct volume *v, int level, u64 index, const u8 *want, u8 *block);

/*
 * Flag the repaired blocks of a column that the kernel is not sure to correct.  @column has been
 * through repair_column(), which returned @all_known, and has its other errors.
 */
void kernel_fec_forecast(struct damage *damage, const struct column *column, bool all_known);

#endif /* CHECK_H */
