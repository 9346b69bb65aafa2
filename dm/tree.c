// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The hash tree: where its blocks lie, and which of them are trusted.
 *
 * dm-bufio caches hash blocks, with a flag beside each.  The flag is cleared
 * whenever a buffer is given a block to read, and is set only once the contents
 * have matched the root, or a digest in a trusted parent.  So a block that left
 * the cache is verified again.  Two tasks may verify one buffer at the same
 * time, and will come to the same result.
 *
 * No task holds a buffer while it asks for another.  The one buffer that
 * dm-bufio reserves is therefore enough to make progress without free memory.
 */
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "dm/verity.h"

static unsigned int prefetch_cluster = SZ_256K;
module_param(prefetch_cluster, uint, 0644);
MODULE_PARM_DESC(prefetch_cluster, "Bytes of the tree's lowest level to read at a time");

struct verity_prefetch {
	struct work_struct work;
	struct verity_volume *v;
	u64 first, last;
	unsigned short ioprio;
};

static bool *verity_trusted(struct dm_buffer *buffer)
{
	return dm_bufio_get_aux_data(buffer);
}

static void verity_distrust(struct dm_buffer *buffer)
{
	*verity_trusted(buffer) = false;
}

static void verity_trust(struct dm_buffer *buffer)
{
	/* Whoever sees the flag must also see the contents that parity has corrected. */
	smp_store_release(verity_trusted(buffer), true);
}

static bool verity_is_trusted(struct dm_buffer *buffer)
{
	/* This pairs with verity_trust(). */
	return smp_load_acquire(verity_trusted(buffer));
}

/* The number, within @level, of the digest that covers data block @block. */
static u64 verity_digest_index(const struct verity_volume *v, unsigned int level, u64 block)
{
	return block >> (level * v->fanout_bits);
}

/* The hash block that holds that digest. */
static u64 verity_hash_block(const struct verity_volume *v, unsigned int level, u64 block)
{
	return v->level_start[level] + (verity_digest_index(v, level, block) >> v->fanout_bits);
}

int verity_open_tree(struct verity_volume *v)
{
	u64 last = v->data_blocks - 1, rest;
	struct dm_bufio_client *cache;
	unsigned int level;

	v->fanout_bits = v->hash_bits - ilog2(BLAKE3_HASH_SIZE);
	for (rest = last; rest; rest >>= v->fanout_bits)
		v->levels++;

	/* The levels follow each other on disk, from the top. */
	v->hash_end = v->hash_start;
	for (level = v->levels; level--;) {
		v->level_start[level] = v->hash_end;
		v->hash_end = verity_hash_block(v, level, last) + 1;
	}
	if (v->hash_end < v->hash_start ||
	    v->hash_end > bdev_nr_bytes(v->hash_dev->bdev) >> v->hash_bits)
		return verity_refuse(v, -E2BIG, "Hash device is too small");

	cache = dm_bufio_client_create(v->hash_dev->bdev, 1 << v->hash_bits, 1, sizeof(bool),
				       verity_distrust, NULL, 0);
	if (IS_ERR(cache))
		return verity_refuse(v, PTR_ERR(cache), "Cannot initialize dm-bufio");
	v->cache = cache;
	return 0;
}

/* Compute the salted digests of @n blocks.  @ctx is used only if the salt comes last. */
void verity_hash_blocks(const struct verity_volume *v, struct blake3_ctx *ctx,
			const u8 *const blocks[], size_t size, unsigned int n,
			u8 digests[][BLAKE3_HASH_SIZE])
{
	unsigned int i;

	if (!verity_salt_is_last(v)) {
		blake3_finup_many(&v->prefix, blocks, size, n, digests);
		return;
	}
	for (i = 0; i < n; i++) {
		blake3_init(ctx);
		blake3_update(ctx, blocks[i], size);
		blake3_update(ctx, v->salt, v->salt_size);
		blake3_final(ctx, digests[i]);
	}
}

bool verity_block_matches(struct verity_request *req, const u8 *block, size_t size,
			  const u8 *wanted)
{
	u8 digest[BLAKE3_HASH_SIZE];

	verity_hash_blocks(req->v, req->ctx, &block, size, 1, &digest);
	return !memcmp(digest, wanted, BLAKE3_HASH_SIZE);
}

/* Get hash block @number if it is cached and trusted.  This does no I/O. */
struct dm_buffer *verity_cached_hash_block(struct verity_volume *v, u64 number)
{
	struct dm_buffer *buffer;

	if (IS_ERR_OR_NULL(dm_bufio_get(v->cache, number, &buffer)))
		return NULL;
	if (verity_is_trusted(buffer))
		return buffer;
	dm_bufio_release(buffer);
	return NULL;
}

/* Get hash block @number, provided that it is trusted or has the digest @wanted. */
static struct dm_buffer *verity_read_hash_block(struct verity_request *req, u64 number,
						const u8 *wanted)
{
	struct verity_volume *v = req->v;
	struct dm_buffer *buffer;
	const u8 *data;

	data = dm_bufio_read_with_ioprio(v->cache, number, &buffer, req->bio->bi_ioprio);
	if (IS_ERR(data))
		return ERR_CAST(data);
	if (verity_is_trusted(buffer))
		return buffer;

	if (verity_block_matches(req, data, 1 << v->hash_bits, wanted)) {
		verity_trust(buffer);
		return buffer;
	}
	dm_bufio_release(buffer);
	return ERR_PTR(-EBADMSG);
}

/* Put @data, which has been verified, into the cache as hash block @number, and get it. */
struct dm_buffer *verity_replace_hash_block(struct verity_volume *v, u64 number, const u8 *data)
{
	struct dm_buffer *buffer;

	/* This fails only while the cache holds another task's failed read of the block. */
	while (IS_ERR(dm_bufio_new(v->cache, number, &buffer)))
		cond_resched();

	memcpy(dm_bufio_get_block_data(buffer), data, 1 << v->hash_bits);
	verity_trust(buffer);
	return buffer;
}

/* Copy the digest that covers data block @block out of @buffer, and release that. */
static void verity_take_digest(struct verity_volume *v, struct dm_buffer *buffer,
			       unsigned int level, u64 block, u8 *digest)
{
	unsigned int slot = verity_digest_index(v, level, block) & (BIT(v->fanout_bits) - 1);

	memcpy(digest, dm_bufio_get_block_data(buffer) + slot * BLAKE3_HASH_SIZE, BLAKE3_HASH_SIZE);
	dm_bufio_release(buffer);
}

/*
 * Get the hash block in level @bottom that covers data block @block, verifying
 * the path to it from the root.  A block on the path that is unreadable or
 * corrupt is left to @rescue.  If that is NULL, return the error, which is
 * -EBADMSG for corruption, and report nothing.
 */
static struct dm_buffer *verity_descend(struct verity_request *req, unsigned int bottom, u64 block,
					verity_rescue_fn *rescue)
{
	struct verity_volume *v = req->v;
	u8 wanted[BLAKE3_HASH_SIZE];
	struct dm_buffer *buffer;
	unsigned int level;

	buffer = verity_cached_hash_block(v, verity_hash_block(v, bottom, block));
	if (buffer)
		return buffer;

	memcpy(wanted, v->root, BLAKE3_HASH_SIZE);
	for (level = v->levels - 1; ; level--) {
		u64 number = verity_hash_block(v, level, block);

		buffer = verity_read_hash_block(req, number, wanted);
		if (IS_ERR(buffer) && rescue)
			buffer = rescue(req, number, wanted, PTR_ERR(buffer));
		if (IS_ERR(buffer) || level == bottom)
			return buffer;
		verity_take_digest(v, buffer, level, block, wanted);
	}
}

/* Find the digest that a data or hash block should have, if the path to it is intact. */
int verity_find_digest(struct verity_request *req, enum verity_block_kind kind, u64 number,
		       u8 *digest)
{
	struct verity_volume *v = req->v;
	struct dm_buffer *buffer;
	unsigned int level = 0;
	u64 block = number;

	if (kind == VERITY_HASH_BLOCK) {
		if (number >= v->hash_end)
			return -ENOENT;
		while (number < v->level_start[level])
			level++;
		block = number - v->level_start[level++];
	}
	if (level == v->levels) {
		memcpy(digest, v->root, BLAKE3_HASH_SIZE);
		return 0;
	}

	block <<= level * v->fanout_bits;
	buffer = verity_descend(req, level, block, NULL);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	verity_take_digest(v, buffer, level, block, digest);
	return 0;
}

static struct verity_leaf verity_leaf(struct verity_volume *v, struct dm_buffer *buffer, u64 block)
{
	u64 mask = BIT(v->fanout_bits) - 1;

	return (struct verity_leaf){
		.buffer		= buffer,
		.digests	= dm_bufio_get_block_data(buffer),
		.first		= block & ~mask,
		.last		= block | mask,
	};
}

/* Find the trusted digests of data block @block and its neighbours, if that needs no I/O. */
bool verity_get_cached_leaf(struct verity_volume *v, u64 block, struct verity_leaf *leaf)
{
	struct dm_buffer *buffer;

	if (!v->levels) {
		*leaf = (struct verity_leaf){ .digests = &v->root };
		return true;
	}

	buffer = verity_cached_hash_block(v, verity_hash_block(v, 0, block));
	if (buffer)
		*leaf = verity_leaf(v, buffer, block);
	return buffer;
}

/* Find them in any case.  @rescue is as for verity_descend(). */
int verity_get_leaf(struct verity_request *req, u64 block, verity_rescue_fn *rescue,
		    struct verity_leaf *leaf)
{
	struct dm_buffer *buffer;

	if (verity_get_cached_leaf(req->v, block, leaf))
		return 0;

	buffer = verity_descend(req, 0, block, rescue);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	*leaf = verity_leaf(req->v, buffer, block);
	return 0;
}

void verity_put_leaf(struct verity_leaf *leaf)
{
	if (leaf->buffer)
		dm_bufio_release(leaf->buffer);
}

static void verity_prefetch_work(struct work_struct *work)
{
	struct verity_prefetch *prefetch = container_of(work, struct verity_prefetch, work);
	struct verity_volume *v = prefetch->v;
	unsigned int cluster = READ_ONCE(prefetch_cluster) >> v->hash_bits, level;

	for (level = v->levels; level--;) {
		u64 first = verity_hash_block(v, level, prefetch->first);
		u64 last = verity_hash_block(v, level, prefetch->last);

		if (!level && cluster) {
			u64 mask = rounddown_pow_of_two(cluster) - 1;

			first = max(first & ~mask, v->level_start[0]);
			last = min(last | mask, v->hash_end - 1);
		}
		dm_bufio_prefetch_with_ioprio(v->cache, first, last - first + 1, prefetch->ioprio);
	}
	kfree(prefetch);
}

/*
 * Start reading the hash blocks for data blocks @first to @last, so that they
 * arrive with the data.  dm-bufio cannot start I/O from a target's map
 * function, so this takes a work item, which a warm cache is spared.
 */
void verity_prefetch(struct verity_volume *v, u64 first, u64 last, unsigned short ioprio)
{
	struct verity_prefetch *prefetch;
	struct verity_leaf leaf;

	if (v->checked && test_bit(last, v->checked))
		return;
	if (verity_get_cached_leaf(v, last, &leaf)) {
		verity_put_leaf(&leaf);
		return;
	}

	prefetch = kmalloc(sizeof(*prefetch), GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN);
	if (!prefetch)
		return;
	INIT_WORK(&prefetch->work, verity_prefetch_work);
	prefetch->v = v;
	prefetch->first = first;
	prefetch->last = last;
	prefetch->ioprio = ioprio;
	queue_work(v->local_wq, &prefetch->work);
}
