// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The quick check of a root hash, against the top block of the tree. */
#include <stdlib.h>

#include "verity.h"

/* In a volume of one block, the root hash is the digest of that block. */
static bool top_matches_root(const struct verity *v, const struct extent *top, u8 *block)
{
	int level = v->tree.levels - 1;
	size_t size = top->block_size;
	ssize_t got;

	/* The kernel does not read a data block that should be zeros, if told not to. */
	if (level == DATA_LEVEL && v->flags & 1 << IGNORE_ZERO_BLOCKS &&
	    block_matches(&v->params, memset(block, 0, size), size, v->root))
		return true;

	got = pread_full(top->dev->fd, block, size, top->dev->part.offset + top->offset);
	if (got < 0)
		complain(got, "cannot read the top of the tree from %s", top->dev->path);
	else if (block_matches(&v->params, block, size, v->root))
		return true;
	return v->fec.path && mend_block(v, level, 0, v->root, block);
}

/* The kernel takes any root hash, and finds a wrong one only when the volume is read. */
void check_root(const struct verity *v)
{
	struct extent top = level_extent(v, v->tree.levels - 1);
	u8 *block = xalloc(top.block_size);
	bool matches = top_matches_root(v, &top, block);

	free(block);
	if (matches)
		return;
	if (!(v->flags & 1 << IGNORE_CORRUPTION))
		die(EXIT_PARAMS, 0,
		    "Verification of root hash failed: it does not match %s. Check the root hash, or run 'blake3-verity verify' to look for damage.",
		    top.dev->path);
	complain(0, "warning: the root hash does not match %s, so no block is verified",
		 top.dev->path);
}
