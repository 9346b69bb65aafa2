// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * verify: check every block, as the kernel would.  A digest is believed only
 * once the block that holds it has been checked, up to the root hash.
 */
#include <stdlib.h>
#include <string.h>

#include "verity.h"

struct check {
	const struct verity *v;
	u8 *data_block;
	/* The hash block last checked on each level. */
	struct {
		u8 *block;
		u64 index;
	} path[MAX_LEVELS];
	u64 repaired;
	bool wrong_root;
};

/* Read a block whose digest must be @want, mending it in memory if FEC can. */
static void load(struct check *c, int level, u64 index, const u8 *want, u8 *block)
{
	const struct verity *v = c->v;
	struct extent in = level_extent(v, level);
	u64 offset = in.offset + index * in.block_size;

	device_read(in.dev, block, in.block_size, offset);
	if (block_matches(&v->params, block, in.block_size, want))
		return;

	if (v->fec.path) {
		if (level != DATA_LEVEL)
			index += v->params.data_blocks + v->tree.level[level].start - v->tree.start;
		fec_repair(v, index, block);
		if (block_matches(&v->params, block, in.block_size, want)) {
			c->repaired++;
			return;
		}
	}
	/* Whether the root hash or the top block is at fault, the rest will tell. */
	if (level == v->tree.levels - 1) {
		c->wrong_root = true;
		return;
	}
	die(EXIT_CORRUPT, 0, "Verification failed at position %" PRIu64 " of %s%s.", offset,
	    in.dev->path, v->fec.path ? ", and FEC cannot repair it" : "");
}

/* Digests in the padding would mean that the superblock understates the data. */
static void check_padding(const struct verity *v, int level, const u8 *last_block)
{
	size_t size = v->params.hash_block_size;

	for (size_t i = level_extent(v, level - 1).blocks * DIGEST_SIZE % size; i % size; i++)
		if (last_block[i])
			die(EXIT_CORRUPT, 0,
			    "Spare area is not zeroed in %s: it is damaged, or covers more data blocks.",
			    v->hash.path);
}

static const u8 *trusted_digest(struct check *c, int level, u64 index)
{
	const struct verity *v = c->v;
	size_t fanout = v->params.hash_block_size / DIGEST_SIZE;
	u64 parent = index / fanout;
	int up = level + 1;

	if (up == v->tree.levels)
		return v->root;
	if (c->path[up].index != parent) {
		load(c, up, parent, trusted_digest(c, up, parent), c->path[up].block);
		c->path[up].index = parent;
		if (parent == v->tree.level[up].blocks - 1)
			check_padding(v, up, c->path[up].block);
	}
	return c->path[up].block + index % fanout * DIGEST_SIZE;
}

static void check_digests(void *arg, u64 first, const u8 *digests, size_t n)
{
	struct check *c = arg;

	for (size_t i = 0; i < n; i++) {
		const u8 *want = trusted_digest(c, DATA_LEVEL, first + i);

		if (memcmp(digests + i * DIGEST_SIZE, want, DIGEST_SIZE))
			load(c, DATA_LEVEL, first + i, want, c->data_block);
	}
}

void cmd_verify(struct verity *v)
{
	struct check c = { .v = v };

	volume_load(v);
	c.data_block = xalloc(v->params.data_block_size);
	for (int i = 0; i < v->tree.levels; i++) {
		c.path[i].block = xalloc(v->params.hash_block_size);
		c.path[i].index = UINT64_MAX;
	}

	progress_start("verify", data_end(v));
	hash_level(v, DATA_LEVEL, check_digests, &c);
	progress_stop();

	if (c.wrong_root)
		die(v->fec.path ? EXIT_CORRUPT : EXIT_PARAMS, 0,
		    "Verification of root hash failed: it is not the one for this data.");
	if (c.repaired)
		complain(0, "Found %" PRIu64 " damaged block%s, which FEC can repair.", c.repaired,
			 c.repaired == 1 ? "" : "s");
	for (int i = 0; i < v->tree.levels; i++)
		free(c.path[i].block);
	free(c.data_block);
}
