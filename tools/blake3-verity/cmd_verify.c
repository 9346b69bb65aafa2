// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * verify and repair: check every block, as the kernel would.  A digest is
 * believed only once the block that holds it has been checked, up to the root hash.
 */
#include <stdlib.h>

#include "verity.h"

enum verdict { SOUND, MENDED, DAMAGED, UNCHECKED, NR_VERDICTS };

struct level {
	/* The block that was loaded last. */
	u8 *block;
	u64 index;
	bool trusted;
	/* Neighbouring blocks with one verdict, which have yet to be reported. */
	enum verdict verdict;
	u64 first, count;
};

struct check {
	const struct verity *v;
	struct level *level;	/* indexed from DATA_LEVEL */
	u64 blocks[NR_VERDICTS];
	bool wrong_root;
};

static void report_range(const struct check *c, int level)
{
	struct extent in = level_extent(c->v, level);
	struct level *l = &c->level[level];
	uintmax_t at = in.dev->part.offset + in.offset + l->first * in.block_size;
	uintmax_t bytes = l->count * in.block_size;
	const char *what = level == DATA_LEVEL ? "data" : "the hash tree";

	if (l->verdict == MENDED)
		complain(0, "Damage at position %ju of %s: %ju bytes of %s, which %s.", at,
			 in.dev->path, bytes, what,
			 c->v->writable ? "are now repaired" : "FEC can repair");
	else if (l->verdict == DAMAGED)
		complain(0,
			 "Verification failed at position %ju of %s: %ju bytes of %s are damaged%s.",
			 at, in.dev->path, bytes, what,
			 c->v->fec.path ? ", and FEC cannot repair them" : "");
	else if (l->verdict == UNCHECKED)
		complain(0,
			 "Cannot check %ju bytes of %s at position %ju of %s: their hashes are damaged.",
			 bytes, what, at, in.dev->path);
}

static void note(struct check *c, int level, u64 index, enum verdict verdict)
{
	struct level *l = &c->level[level];

	if (verdict != l->verdict || index != l->first + l->count) {
		report_range(c, level);
		l->verdict = verdict;
		l->first = index;
		l->count = 0;
	}
	l->count++;
	c->blocks[verdict]++;
}

/* Read a block whose digest must be @want, and mend it if FEC can. */
static enum verdict load(struct check *c, int level, u64 index, const u8 *want)
{
	const struct verity *v = c->v;
	struct extent in = level_extent(v, level);
	u64 offset = in.offset + index * in.block_size;
	u8 *block = c->level[level].block;

	if (!want)
		return UNCHECKED;
	device_read(in.dev, block, in.block_size, offset);
	if (block_matches(&v->params, block, in.block_size, want))
		return SOUND;

	if (v->fec.path && mend_block(v, level, index, want, block)) {
		if (v->writable)
			device_write(in.dev, block, in.block_size, offset);
		return MENDED;
	}
	if (level < v->tree.levels - 1)
		return DAMAGED;

	if (v->writable)
		die(EXIT_CORRUPT, 0,
		    "Nothing was written: the root hash is not the one for this data, or the top of the tree is beyond repair.");
	/* Whether the root hash or the top block is at fault, the rest will tell. */
	device_read(in.dev, block, in.block_size, offset);
	c->wrong_root = true;
	return SOUND;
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

/* Return NULL if the digest, or one on the way to it, is damaged. */
static const u8 *trusted_digest(struct check *c, int level, u64 index)
{
	const struct verity *v = c->v;
	size_t fanout = v->params.hash_block_size / DIGEST_SIZE;
	struct level *above = &c->level[level + 1];
	u64 parent = index / fanout;
	int up = level + 1;

	if (up == v->tree.levels)
		return v->root;
	if (above->index != parent) {
		enum verdict verdict = load(c, up, parent, trusted_digest(c, up, parent));

		note(c, up, parent, verdict);
		above->index = parent;
		above->trusted = verdict <= MENDED;
		if (above->trusted && parent == v->tree.level[up].blocks - 1)
			check_padding(v, up, above->block);
	}
	return above->trusted ? above->block + index % fanout * DIGEST_SIZE : NULL;
}

static void check_digests(void *arg, u64 first, const u8 *digests, size_t n)
{
	struct check *c = arg;

	for (size_t i = 0; i < n; i++) {
		const u8 *want = trusted_digest(c, DATA_LEVEL, first + i);

		if (!want || memcmp(digests + i * DIGEST_SIZE, want, DIGEST_SIZE))
			note(c, DATA_LEVEL, first + i, load(c, DATA_LEVEL, first + i, want));
	}
}

static void conclude(const struct check *c)
{
	uintmax_t mended = c->blocks[MENDED], damaged = c->blocks[DAMAGED];

	if (mended && c->v->writable)
		complain(0, "Repaired %ju damaged block%s.", mended, mended == 1 ? "" : "s");
	else if (mended && !c->wrong_root)
		complain(0,
			 "Found %ju damaged block%s, which FEC can repair: run 'blake3-verity repair'.",
			 mended, mended == 1 ? "" : "s");
	if (c->wrong_root && damaged)
		die(EXIT_CORRUPT, 0,
		    "The top of the tree does not match the root hash, so the damage may lie there.");
	if (c->wrong_root)
		die(c->v->fec.path ? EXIT_CORRUPT : EXIT_PARAMS, 0,
		    "Verification of root hash failed: it is not the one for this data.");
	if (damaged)
		exit(EXIT_CORRUPT);
}

void cmd_verify(struct verity *v)
{
	struct level levels[1 + MAX_LEVELS] = {};
	struct check c = { .v = v, .level = levels - DATA_LEVEL };

	volume_load(v);
	for (int i = DATA_LEVEL; i < v->tree.levels; i++) {
		c.level[i].block = xalloc(level_extent(v, i).block_size);
		c.level[i].index = UINT64_MAX;
	}

	progress_start(v->writable ? "repair" : "verify", data_end(v));
	hash_level(v, DATA_LEVEL, check_digests, &c);
	progress_stop();
	if (v->writable) {
		output_sync(&(struct output){ .name = v->data.path, .fd = v->data.fd });
		output_sync(&(struct output){ .name = v->hash.path, .fd = v->hash.fd });
	}

	for (int i = v->tree.levels - 1; i >= DATA_LEVEL; i--) {
		report_range(&c, i);
		free(c.level[i].block);
	}
	conclude(&c);
}

void cmd_repair(struct verity *v)
{
	if (!v->fec.path)
		die(EXIT_PARAMS, 0, "repair needs error correction data: %s", v->manifest ?
		    "this image was built without --fec" : "give --fec-device");
	v->writable = true;
	cmd_verify(v);
}
