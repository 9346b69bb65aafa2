// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Whether the kernel will correct a block that we can repair.  It has fewer means than repair.c.
 *
 * It decodes every codeword of the block's column, first as they are, and then with the blocks
 * that it knows to be damaged as erasures.  A wrong byte takes two roots, and an erasure takes
 * one in every codeword.  A try works if no codeword needs more roots than there are.
 *
 * It knows that a block is damaged only if it can reach that block's digest.  The stock target
 * looks up no digest of a hash block, but verity-blake3 does.  The hash blocks above the wanted
 * block have been corrected on the way to it.  Any other may or may not be in the cache,
 * depending on what was read before, so we count whichever takes more roots.
 */
#include "check.h"

enum try { NO_ERASURES, ERASE_DATA, ERASE_ALL };

/* A damaged block of the column. */
struct bad_block {
	u64 number, index;
	int level;
	bool unreadable;
	u8 *wrong;		/* 1 for each byte that is wrong, and 0 for the others */
};

struct forecast {
	const struct damage *damage;
	const struct column *column;
	size_t size, count;
	struct bad_block blocks[RS_LENGTH];
	unsigned int *needed;	/* roots, for each codeword */
};

/* Whether the block at @level and @index lies on the way from the root to @bad. */
static bool is_above(const struct volume *v, int level, u64 index, const struct bad_block *bad)
{
	u64 ancestor = bad->index;

	for (int up = bad->level; up < level; up++)
		ancestor /= fanout(v);
	return level > bad->level && ancestor == index;
}

enum reach { NEVER, PERHAPS, ALWAYS };

/* Whether the kernel finds the digest of @bad while it corrects @wanted. */
static enum reach digest_reach(const struct forecast *f, const struct bad_block *bad,
			       const struct bad_block *wanted)
{
	const struct volume *v = f->damage->v;
	u64 index = bad->index;

	if (is_above(v, wanted->level, wanted->index, bad))
		return NEVER;
	for (int level = bad->level + 1; level < v->tree.levels; level++) {
		index /= fanout(v);
		if (damage_get(f->damage, block_number(v, level, index)) != SOUND &&
		    !is_above(v, level, index, wanted))
			return PERHAPS;
	}
	return ALWAYS;
}

static enum reach erased(const struct forecast *f, const struct bad_block *bad,
			 const struct bad_block *wanted, enum try try)
{
	if (try == NO_ERASURES)
		return NEVER;
	if (bad->unreadable)
		return ALWAYS;
	if (bad->level != DATA_LEVEL && try == ERASE_DATA)
		return NEVER;
	return digest_reach(f, bad, wanted);
}

static bool try_works(const struct forecast *f, const struct bad_block *wanted, enum try try)
{
	const struct volume *v = f->damage->v;
	bool too_many = false;

	for (size_t at = 0; at < f->size; at++)
		f->needed[at] = 2 * f->column->other_errors[at];
	for (size_t i = 0; i < f->count && !too_many; i++) {
		const struct bad_block *bad = &f->blocks[i];
		enum reach erasure = erased(f, bad, wanted, try);
		unsigned int if_wrong = erasure == ALWAYS ? 1 : 2, if_right = erasure != NEVER;

		if (is_above(v, bad->level, bad->index, wanted))
			continue;
		for (size_t at = 0; at < f->size; at++) {
			f->needed[at] += bad->wrong[at] ? if_wrong : if_right;
			too_many |= f->needed[at] > v->fec_roots;
		}
	}
	return !too_many;
}

static bool is_corrected(const struct forecast *f, const struct bad_block *wanted)
{
	/* In Linux 6.12, the stock target gives up if it cannot read a hash block. */
	if (f->column->lost_parity || (wanted->unreadable && wanted->level != DATA_LEVEL))
		return false;
	return try_works(f, wanted, NO_ERASURES) ||
	       (try_works(f, wanted, ERASE_DATA) && try_works(f, wanted, ERASE_ALL));
}

static void add_bad_block(struct forecast *f, u64 number, const u8 *right)
{
	const struct volume *v = f->damage->v;
	struct bad_block *bad = &f->blocks[f->count++];

	bad->number = number;
	block_place(v, number, &bad->level, &bad->index);
	bad->wrong = xalloc(f->size);
	bad->unreadable = !fec_salvage(v, bad->wrong, f->size, number * f->size);
	for (size_t at = 0; at < f->size; at++)
		bad->wrong[at] = bad->unreadable || !right || bad->wrong[at] != right[at];
}

void kernel_fec_forecast(struct damage *damage, const struct column *column, bool all_known)
{
	const struct volume *v = damage->v;
	struct forecast f = { damage, column, .size = v->params.data_block_size };
	const struct row_info *info = column->info;

	for (u64 number = column->number; number < v->fec_covered; number += fec_columns(v)) {
		if ((damage_get(damage, number) & STATE_MASK) == REPAIRED)
			add_bad_block(&f, number, info->known ?: info->repaired);
		info++;
	}
	f.needed = xalloc(f.size * sizeof(*f.needed));
	for (const struct bad_block *bad = f.blocks; bad < f.blocks + f.count; bad++)
		if (!all_known || !is_corrected(&f, bad))
			damage_set(damage, bad->number,
				   damage_get(damage, bad->number) | BEYOND_KERNEL);
	free(f.needed);
	while (f.count)
		free(f.blocks[--f.count].wrong);
}
