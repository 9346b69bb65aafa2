// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Calls that finish a copy of a hash: one message, a batch, or the extendable
 * output.  The copy lives on the stack, in a frame sized for the work.
 */
#include "blake3_tree.h"

/* Enough to hash a salt and 8 KiB in one pass. */
#define BLAKE3_SHORT_NODES	9

/* Enough for 16 salted blocks of 4 KiB, two chunks of each at a time. */
#define BLAKE3_BATCH_NODES	48

static const struct blake3_tree blake3_plain = { .key = blake3_iv };

/* Set every hash in @copy, which has its storage, to the state of @prefix. */
static void blake3_copy_prefix(struct blake3_tree *copy,
			       const struct blake3_tree *prefix)
{
	unsigned int used = blake3_nodes_used(prefix->len), msg, i;

	copy->len = prefix->len;
	copy->key = prefix->key;
	copy->flags = prefix->flags;
	for (msg = 0; msg < copy->nmsgs; msg++) {
		if (prefix->len)
			memcpy(copy->blocks[msg], prefix->blocks, BLAKE3_BLOCK_SIZE);
		else
			memset(copy->blocks[msg], 0, BLAKE3_BLOCK_SIZE);
		for (i = 0; i < used; i++)
			memcpy(copy->nodes[msg * copy->capacity + i],
			       prefix->nodes[i], BLAKE3_HASH_SIZE);
	}
}

/* Wipe @copy, as far as it can have been written. */
static void blake3_wipe_copy(struct blake3_tree *copy)
{
	size_t nodes = min_t(u64, copy->capacity, copy->len / BLAKE3_CHUNK_SIZE + 1);

	nodes += (copy->nmsgs - 1) * copy->capacity;
	memzero_explicit(copy->blocks, copy->nmsgs * BLAKE3_BLOCK_SIZE);
	memzero_explicit(copy->nodes, nodes * BLAKE3_HASH_SIZE);
}

static __always_inline void
blake3_finup_in(struct blake3_tree *copy, const struct blake3_tree *prefix,
		const u8 *const in[], size_t len, u8 out[][BLAKE3_HASH_SIZE])
{
	blake3_copy_prefix(copy, prefix);
	blake3_tree_absorb(copy, in, len, out);
	blake3_wipe_copy(copy);
}

static noinline_for_stack void
blake3_finup_short(const struct blake3_tree *prefix, const u8 *in, size_t len,
		   u8 (*out)[BLAKE3_HASH_SIZE])
{
	BLAKE3_TREE_ON_STACK(copy, BLAKE3_SHORT_NODES);

	blake3_finup_in(&copy, prefix, &in, len, out);
}

static noinline_for_stack void
blake3_finup_long(const struct blake3_tree *prefix, const u8 *in, size_t len,
		  u8 (*out)[BLAKE3_HASH_SIZE])
{
	BLAKE3_TREE_ON_STACK(copy, BLAKE3_CTX_NODES);

	blake3_finup_in(&copy, prefix, &in, len, out);
}

/* Write the digest of @prefix, one hash, followed by @in. */
void blake3_tree_finup(const struct blake3_tree *prefix, const u8 *in,
		       size_t len, u8 out[BLAKE3_HASH_SIZE])
{
	u8 (*digest)[BLAKE3_HASH_SIZE] = (void *)out;

	if (!prefix->len && len <= BLAKE3_CHUNK_SIZE)
		blake3_chunk_digest(prefix, in, len, out);
	else if (prefix->len + len <= BLAKE3_SHORT_NODES * BLAKE3_CHUNK_SIZE)
		blake3_finup_short(prefix, in, len, digest);
	else
		blake3_finup_long(prefix, in, len, digest);
}

void blake3(const void *in, size_t len, u8 out[BLAKE3_HASH_SIZE])
{
	blake3_tree_finup(&blake3_plain, in, len, out);
}
EXPORT_SYMBOL_GPL(blake3);

void blake3_xof(const struct blake3_ctx *ctx, u64 offset, void *out, size_t len)
{
	const struct blake3_tree tree = blake3_ctx_tree(ctx);

	BLAKE3_TREE_ON_STACK(copy, BLAKE3_CTX_NODES);

	if (!blake3_ctx_is_live(ctx)) {
		get_random_bytes(out, len);
		return;
	}
	blake3_copy_prefix(&copy, &tree);
	blake3_tree_expand(&copy, offset, out, len);
	blake3_wipe_copy(&copy);
}
EXPORT_SYMBOL_GPL(blake3_xof);

/* The blocks and the nodes of a batch are too much for one frame. */
static noinline_for_stack void
blake3_batch_with_blocks(struct blake3_tree *copy, const struct blake3_tree *prefix,
			 const u8 *const in[], size_t len, u8 out[][BLAKE3_HASH_SIZE])
{
	u8 nodes[BLAKE3_BATCH_NODES][BLAKE3_HASH_SIZE] __uninitialized;

	copy->nodes = nodes;
	blake3_finup_in(copy, prefix, in, len, out);
	copy->nodes = NULL;
}

static noinline_for_stack void
blake3_batch(const struct blake3_tree *prefix, const u8 *const in[], size_t len,
	     unsigned int n, u8 out[][BLAKE3_HASH_SIZE])
{
	u8 blocks[BLAKE3_MAX_MESSAGES][BLAKE3_BLOCK_SIZE] __uninitialized;
	struct blake3_tree copy = {
		.nmsgs		= n,
		.capacity	= BLAKE3_BATCH_NODES / n,
		.blocks		= blocks,
	};

	blake3_batch_with_blocks(&copy, prefix, in, len, out);
}

/* How many messages of @len bytes to take together after @prefix_len bytes. */
static unsigned int blake3_batch_size(u64 prefix_len, size_t len)
{
	u64 first = prefix_len / BLAKE3_CHUNK_SIZE;
	u64 last = (prefix_len + len) / BLAKE3_CHUNK_SIZE;
	unsigned int bits = fls64(first ^ last), depth, n;

	/* A long message fills the lanes by itself. */
	if (len >= 2 * BLAKE3_MAX_LANES * BLAKE3_CHUNK_SIZE)
		return 1;

	/* The stack has a node for each bit set in the number of chunks. */
	depth = hweight64(last >> bits) + fls64((last & ((1ULL << bits) - 1)) + 1) - 1;
	for (n = BLAKE3_MAX_MESSAGES; n > 1; n /= 2)
		if (n * (depth + 1) <= BLAKE3_BATCH_NODES)
			break;
	return n;
}

void blake3_finup_many(const struct blake3_ctx *prefix, const u8 *const in[],
		       size_t len, size_t n, u8 out[][BLAKE3_HASH_SIZE])
{
	const struct blake3_tree tree = prefix ? blake3_ctx_tree(prefix) : blake3_plain;
	size_t most = blake3_batch_size(tree.len, len), i, step;

	if (prefix && !blake3_ctx_is_live(prefix)) {
		get_random_bytes(out, n * BLAKE3_HASH_SIZE);
		return;
	}
	for (i = 0; i < n; i += step) {
		step = min(n - i, most);
		if (step > 1)
			blake3_batch(&tree, in + i, len, step, out + i);
		else
			blake3_tree_finup(&tree, len ? in[i] : NULL, len, out[i]);
	}
}
EXPORT_SYMBOL_GPL(blake3_finup_many);
