// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Whether the kernel will correct a block that we can mend.  It has fewer means than mend.c.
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
#include <stdlib.h>

#include "repair.h"

enum try { NO_ERASURES, ERASE_DATA, ERASE_ALL };

/* A damaged block of the column. */
struct flaw {
	u64 number, index;
	int level;
	bool unreadable;
	u8 *wrong;		/* 1 for each byte that is wrong, and 0 for the others */
};

struct forecast {
	const struct damage *damage;
	const struct column *column;
	size_t size, count;
	struct flaw flaws[RS_LENGTH];
	unsigned int *needed;	/* roots, for each codeword */
};

static u64 fanout(const struct verity *v)
{
	return v->params.hash_block_size / DIGEST_SIZE;
}

/* Whether the block at @level and @index lies on the way from the root to @flaw. */
static bool is_above(const struct verity *v, int level, u64 index, const struct flaw *flaw)
{
	u64 ancestor = flaw->index;

	for (int up = flaw->level; up < level; up++)
		ancestor /= fanout(v);
	return level > flaw->level && ancestor == index;
}

enum reach { NEVER, PERHAPS, ALWAYS };

/* Whether the kernel finds the digest of @flaw while it corrects @wanted. */
static enum reach digest_reach(const struct forecast *f, const struct flaw *flaw,
			       const struct flaw *wanted)
{
	const struct verity *v = f->damage->v;
	u64 index = flaw->index;

	if (is_above(v, wanted->level, wanted->index, flaw))
		return NEVER;
	for (int level = flaw->level + 1; level < v->tree.levels; level++) {
		index /= fanout(v);
		if (damage_get(f->damage, block_number(v, level, index)) != SOUND &&
		    !is_above(v, level, index, wanted))
			return PERHAPS;
	}
	return ALWAYS;
}

static enum reach erased(const struct forecast *f, const struct flaw *flaw,
			 const struct flaw *wanted, enum try try)
{
	if (try == NO_ERASURES)
		return NEVER;
	if (flaw->unreadable)
		return ALWAYS;
	if (flaw->level != DATA_LEVEL && try == ERASE_DATA)
		return NEVER;
	return digest_reach(f, flaw, wanted);
}

static bool try_works(const struct forecast *f, const struct flaw *wanted, enum try try)
{
	const struct verity *v = f->damage->v;
	bool too_many = false;

	for (size_t at = 0; at < f->size; at++)
		f->needed[at] = 2 * f->column->strays[at];
	for (const struct flaw *flaw = f->flaws; flaw < f->flaws + f->count && !too_many; flaw++) {
		enum reach erasure = erased(f, flaw, wanted, try);
		unsigned int if_wrong = erasure == ALWAYS ? 1 : 2, if_right = erasure != NEVER;

		if (is_above(v, flaw->level, flaw->index, wanted))
			continue;
		for (size_t at = 0; at < f->size; at++) {
			f->needed[at] += flaw->wrong[at] ? if_wrong : if_right;
			too_many |= f->needed[at] > v->fec_roots;
		}
	}
	return !too_many;
}

static bool is_corrected(const struct forecast *f, const struct flaw *wanted)
{
	/* In Linux 6.12, the stock target gives up if it cannot read a hash block. */
	if (f->column->lost_parity || (wanted->unreadable && wanted->level != DATA_LEVEL))
		return false;
	return try_works(f, wanted, NO_ERASURES) ||
	       (try_works(f, wanted, ERASE_DATA) && try_works(f, wanted, ERASE_ALL));
}

static void add_flaw(struct forecast *f, u64 number, const u8 *right)
{
	const struct verity *v = f->damage->v;
	struct flaw *flaw = &f->flaws[f->count++];

	flaw->number = number;
	block_place(v, number, &flaw->level, &flaw->index);
	flaw->wrong = xalloc(f->size);
	flaw->unreadable = !fec_salvage(v, flaw->wrong, f->size, number * f->size);
	for (size_t at = 0; at < f->size; at++)
		flaw->wrong[at] = flaw->unreadable || !right || flaw->wrong[at] != right[at];
}

void kernel_fec_forecast(struct damage *damage, const struct column *column, bool all_known)
{
	const struct verity *v = damage->v;
	struct forecast f = { damage, column, .size = v->params.data_block_size };
	const struct clue *clue = column->clue;

	for (u64 number = column->number; number < v->fec_covered; number += fec_columns(v)) {
		if ((damage_get(damage, number) & STATE_MASK) == MENDED)
			add_flaw(&f, number, clue->known ?: clue->mended);
		clue++;
	}
	f.needed = xalloc(f.size * sizeof(*f.needed));
	for (const struct flaw *flaw = f.flaws; flaw < f.flaws + f.count; flaw++)
		if (!all_known || !is_corrected(&f, flaw))
			damage_set(damage, flaw->number,
				   damage_get(damage, flaw->number) | BEYOND_KERNEL);
	free(f.needed);
	while (f.count)
		free(f.flaws[--f.count].wrong);
}
