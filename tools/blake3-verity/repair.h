/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The parts of verify and repair.
 *
 * They give each block a number: first come the data blocks, then the tree as it lies on the
 * disk, then anything else that the parity covers, and then the parity.  With C columns, block
 * N lies in row N / C of column N % C.  Each column has parity of its own.
 */
#ifndef REPAIR_H
#define REPAIR_H

#include "rs.h"
#include "verity.h"

static inline u64 block_number(const struct verity *v, int level, u64 index)
{
	if (level == DATA_LEVEL)
		return index;
	return v->params.data_blocks + v->tree.level[level].start - v->tree.start + index;
}

/* For qsort() and tsearch(), with items that begin with a u64. */
static inline int compare_numbers(const void *a, const void *b)
{
	u64 first = *(const u64 *)a, second = *(const u64 *)b;

	return (first > second) - (first < second);
}

/* hash.c */

/* Return false if the tree has no digest for that block. */
bool block_place(const struct verity *v, u64 number, int *level, u64 *index);
/* Like hash_level() for some data blocks, but one that cannot be read gets a digest of zeros. */
void hash_readable(const struct verity *v, u64 first, u64 count, digests_fn *take, void *arg);

/* fec.c */

/* What a comparison of the stored parity with the blocks has shown. */
struct parity_survey {
	u8 *differs;	/* a bit for each column */
	bool fits;	/* some piece is right, and not merely zeros */
	bool foreign;	/* some piece is wrong, and not merely zeros */
};

void fec_compare(const struct verity *v, struct parity_survey *survey);
/* Read @len bytes from byte @at of the covered blocks.  Return false if any were lost. */
bool fec_salvage(const struct verity *v, u8 *buf, size_t len, u64 at);

/* mend.c */

/* What is known of a block before its column is read. */
enum belief {
	IS_UNKNOWN,	/* the way to its digest is damaged */
	IS_SOUND,
	HAS_DIGEST,
	IS_DAMAGED,	/* and it has a digest too */
};

/**
 * struct column - the mending of one column
 * @number: which one
 * @clue: for each row
 * @clue.belief: what is known of its block
 * @clue.digest: the digest that the block must have
 * @clue.known: if not NULL, the contents to use for it
 * @clue.mended: set to its true contents, for free(), if it was damaged and has been mended
 * @parity: NULL, or room for the column's parity
 * @strays: NULL, or set to how many wrong bytes each codeword has outside the data and the tree
 * @bad_parity: set to a bit for each block of that parity which is wrong
 * @lost_parity: set to a bit for each one that cannot be read
 */
struct column {
	u64 number;
	struct clue {
		enum belief belief;
		u8 digest[DIGEST_SIZE];
		const u8 *known;
		u8 *mended;
	} clue[RS_LENGTH];
	u8 *parity, *strays;
	u32 bad_parity, lost_parity;
};

/* Return true if every block is now known.  Only then are the parity and the strays right. */
bool mend_column(const struct verity *v, struct column *column);

/* damage.c */

/* The state of a block, and two flags for it.  Only a mended block can be beyond the kernel. */
enum { SOUND, UNCHECKED, DAMAGED, MENDED, STATE_MASK = 3, UNREADABLE = 4, BEYOND_KERNEL = 8 };

struct damage {
	const struct verity *v;
	u8 **pages;
	u8 superblock;
	/* What damage_report() has counted. */
	u64 damaged, mended, unreadable, beyond_kernel;
};

void damage_init(struct damage *damage, const struct verity *v);
void damage_free(struct damage *damage);
u8 damage_get(const struct damage *damage, u64 number);
void damage_set(struct damage *damage, u64 number, u8 state);
/* Print every range that is not sound, and keep it for the JSON. */
void damage_report(struct damage *damage);
/* Print the JSON object of verify.  @error is NULL for success. */
void damage_print_json(const char *error);

/* kernel_fec.c */

/*
 * Flag the mended blocks of a column that the kernel is not sure to correct.  @column has been
 * through mend_column(), which returned @all_known, and has its strays.
 */
void kernel_fec_forecast(struct damage *damage, const struct column *column, bool all_known);

#endif /* REPAIR_H */
