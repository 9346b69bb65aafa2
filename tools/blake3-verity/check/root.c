// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The quick check of a root hash, against the top block of the tree. */
#include "check.h"

/* In a volume of one block, the root hash is the digest of that block. */
bool root_matches(const struct volume *v, bool ignore_zero_blocks)
{
	int level = v->tree.levels - 1;
	struct extent top = level_extent(v, level);
	size_t size = top.block_size;
	__autofree u8 *block = xalloc(size);
	ssize_t got;

	/* The kernel does not read a data block that should be zeros, if told not to. */
	if (level == DATA_LEVEL && ignore_zero_blocks &&
	    block_matches(&v->params, block, size, v->root))
		return true;
	got = pread_full(top.dev->fd, block, size, top.dev->part.offset + top.offset);
	if (got < 0)
		complain(got, "cannot read the top of the tree from %s", top.dev->path);
	return (got >= 0 && block_matches(&v->params, block, size, v->root)) ||
	       (v->fec.path && repair_block(v, level, 0, v->root, block));
}
