// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Mending one block with FEC.  A column's parity corrects as many damaged blocks
 * as it has roots if the decoder is told which they are, and half as many if not.
 * The tree can tell, although its word is only a hint until the result is hashed.
 */
#include <stdlib.h>

#include "verity.h"

/* The number of a block among those that the parity covers. */
static u64 covered_index(const struct verity *v, int level, u64 index)
{
	if (level == DATA_LEVEL)
		return index;
	return v->params.data_blocks + v->tree.level[level].start - v->tree.start + index;
}

/* Whether a covered block differs from the digest that is stored for it.  @block is scratch. */
static bool looks_damaged(const struct verity *v, u64 covered, u8 *block)
{
	for (int level = DATA_LEVEL; level < v->tree.levels; level++) {
		struct extent in = level_extent(v, level);
		u64 index = covered - covered_index(v, level, 0);
		u8 digest[DIGEST_SIZE];

		if (index >= in.blocks)
			continue;
		if (level == v->tree.levels - 1)
			memcpy(digest, v->root, DIGEST_SIZE);
		else
			device_read(&v->hash, digest, DIGEST_SIZE,
				    level_extent(v, level + 1).offset + index * DIGEST_SIZE);
		device_read(in.dev, block, in.block_size, in.offset + index * in.block_size);
		return !block_matches(&v->params, block, in.block_size, digest);
	}
	return false;
}

/* Return true only if @block then has the digest @want. */
bool mend_block(const struct verity *v, int level, u64 index, const u8 *want, u8 *block)
{
	/* Without this, a wiped gigabyte would take an hour to give up on. */
	static u8 *hopeless;
	u64 covered = covered_index(v, level, index), columns = fec_columns(v);
	u64 column = covered % columns;
	size_t size = v->params.data_block_size, count = 0;
	int erased[MAX_ROOTS + 1];

	hopeless = hopeless ?: xalloc(howmany(columns, NBBY));
	if (isset(hopeless, column))
		return false;

	for (u64 other = column; other < v->fec_covered && count <= v->fec_roots; other += columns)
		if (other == covered || looks_damaged(v, other, block))
			erased[count++] = other / columns;
	if (count <= v->fec_roots) {
		fec_decode(v, covered, erased, count, block);
		if (block_matches(&v->params, block, size, want))
			return true;
	}

	/* More blocks can be mended if they are damaged at different bytes. */
	fec_decode(v, covered, erased, 0, block);
	if (block_matches(&v->params, block, size, want))
		return true;
	setbit(hopeless, column);
	return false;
}
