// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Calls that work in a copy of a hash: one message, a batch, or the extendable
 * output.  The copy lives on the stack, in a frame sized for the input.
 */
#include "lib/backend.h"
#include "lib/chunk.h"
#include "lib/ctx.h"
#include "lib/finup.h"

/* A copy starts with this many nodes of the stack, and shares those below. */
#define BLAKE3_COPIED_NODES	2

/* Enough to hash a salt and 8 KiB in one pass. */
#define BLAKE3_SHORT_NODES	9

/*
 * The long frame holds any input that fits in memory, and keeps 16 lanes full.
 * More lanes need the wide frame, for which there is not always room: a frame
 * may take 2 KiB, KASAN's guards included, or 1 KiB on a 32-bit machine.
 */
#define BLAKE3_LONG_NODES	(sizeof(size_t) == 8 ? 42 : 26)
#define BLAKE3_WIDE_NODES	(sizeof(size_t) == 8 && !BLAKE3_STACK_HAS_GUARDS ? \
				 BLAKE3_CTX_NODES : BLAKE3_LONG_NODES)

/* Enough for salted blocks of 4 KiB, two chunks of each at a time. */
#define BLAKE3_BATCH_NODES	(3 * BLAKE3_MAX_MESSAGES)

static const struct blake3_tree blake3_plain = { .key = blake3_iv };

/*
 * The capacity that a copy needs, to absorb @len bytes after @prefix_len.
 *
 * A stack has a node for each bit set in the number of chunks, and one more is
 * needed to work in.  After a long prefix, only the low bits change: the copy
 * has a node for each of those, and for the higher ones it has at most the
 * nodes that it started with, or what a carry made of them.
 */
static unsigned int blake3_nodes_needed(u64 prefix_len, size_t len)
{
	u64 first = prefix_len / BLAKE3_CHUNK_SIZE;
	u64 last = (prefix_len + len) / BLAKE3_CHUNK_SIZE;

	return min_t(unsigned int, fls64(last + 1),
		     fls64(last - first) + BLAKE3_COPIED_NODES + 1);
}

/* Set every hash in @copy, which has its storage, to the state of @prefix. */
static void blake3_copy_prefix(struct blake3_tree *copy,
			       const struct blake3_tree *prefix)
{
	unsigned int depth = blake3_stack_depth(prefix->len), msg, i;
	unsigned int nshared = depth - min_t(unsigned int, depth, BLAKE3_COPIED_NODES);
	unsigned int ncopied = depth - nshared + blake3_chunk_is_open(prefix->len);

	copy->len = prefix->len;
	copy->first_chunk = prefix->first_chunk;
	copy->key = prefix->key;
	copy->flags = prefix->flags;
	copy->nshared = nshared;
	copy->shared = (const u8 *)prefix->nodes;
	for (msg = 0; msg < copy->nmsgs; msg++) {
		if (prefix->len)
			memcpy(copy->blocks[msg], prefix->blocks, BLAKE3_BLOCK_SIZE);
		else
			memset(copy->blocks[msg], 0, BLAKE3_BLOCK_SIZE);
		for (i = 0; i < ncopied; i++)
			memcpy(copy->nodes[msg * copy->capacity + i],
			       prefix->nodes[nshared + i], BLAKE3_HASH_SIZE);
	}
}

/* Set the hash that @copy was made from to the state that @copy has reached. */
static void blake3_copy_back(struct blake3_tree *tree, const struct blake3_tree *copy)
{
	tree->len = copy->len;
	memcpy(tree->blocks, copy->blocks, BLAKE3_BLOCK_SIZE);
	memcpy(tree->nodes + copy->nshared, copy->nodes,
	       (blake3_nodes_used(copy->len) - copy->nshared) * BLAKE3_HASH_SIZE);
}

/* Wipe @copy, as far as it can have been written. */
static void blake3_wipe_copy(struct blake3_tree *copy)
{
	size_t nodes = min_t(u64, copy->capacity, copy->len / BLAKE3_CHUNK_SIZE + 1);

	nodes += (copy->nmsgs - 1) * copy->capacity;
	memzero_explicit(copy->blocks, copy->nmsgs * BLAKE3_BLOCK_SIZE);
	memzero_explicit(copy->nodes, nodes * BLAKE3_HASH_SIZE);
}

/*
 * Absorb @in after @prefix, working in @copy.  Then write the digests to @out,
 * or if that is NULL, write the new state back to @prefix.
 */
static __always_inline void
blake3_in_copy(struct blake3_tree *copy, const struct blake3_tree *prefix,
	       const u8 *const in[], size_t len, u8 out[][BLAKE3_HASH_SIZE])
{
	blake3_copy_prefix(copy, prefix);
	blake3_tree_absorb(copy, in, len, out);
	if (!out)
		blake3_copy_back((struct blake3_tree *)prefix, copy);
	blake3_wipe_copy(copy);
}

static noinline_for_stack void blake3_in_short_frame(const struct blake3_tree *prefix,
						     const u8 *in, size_t len, u8 *out)
{
	BLAKE3_TREE_ON_STACK(copy, BLAKE3_SHORT_NODES);

	blake3_in_copy(&copy, prefix, &in, len, (void *)out);
}

static noinline_for_stack void blake3_in_long_frame(const struct blake3_tree *prefix,
						    const u8 *in, size_t len, u8 *out)
{
	BLAKE3_TREE_ON_STACK(copy, BLAKE3_LONG_NODES);

	blake3_in_copy(&copy, prefix, &in, len, (void *)out);
}

static noinline_for_stack void blake3_in_wide_frame(const struct blake3_tree *prefix,
						    const u8 *in, size_t len, u8 *out)
{
	BLAKE3_TREE_ON_STACK(copy, BLAKE3_WIDE_NODES);

	blake3_in_copy(&copy, prefix, &in, len, (void *)out);
}

/* As blake3_in_copy(), for one hash, in the smallest frame that costs no speed. */
static __always_inline void blake3_in_frame(const struct blake3_tree *prefix, const u8 *in,
					    size_t len, u8 *out)
{
	u64 first = blake3_blocks_done(prefix->len) / BLAKE3_CHUNK_BLOCKS;
	u64 last = (prefix->len + len) / BLAKE3_CHUNK_SIZE;

	if (min_t(u64, first, BLAKE3_COPIED_NODES) + last - first < BLAKE3_SHORT_NODES)
		blake3_in_short_frame(prefix, in, len, out);
	else if (READ_ONCE(blake3_active)->lanes <= 16 &&
		 blake3_nodes_needed(prefix->len, len) <= BLAKE3_LONG_NODES)
		blake3_in_long_frame(prefix, in, len, out);
	else
		blake3_in_wide_frame(prefix, in, len, out);
}

/* Absorb @in into one hash that has room for the result, but not for the work. */
void blake3_tree_update(struct blake3_tree *tree, const u8 *in, size_t len)
{
	blake3_in_frame(tree, in, len, NULL);
}

/* Write the digest of one hash followed by @in.  An empty @prefix needs no storage. */
void blake3_tree_finup(const struct blake3_tree *prefix, const u8 *in,
		       size_t len, u8 out[BLAKE3_HASH_SIZE])
{
	if (!prefix->len && len <= BLAKE3_CHUNK_SIZE)
		blake3_chunk_digest(prefix, in, len, BLAKE3_ROOT, out);
	else
		blake3_in_frame(prefix, in, len, out);
}

void blake3(const void *in, size_t len, u8 out[BLAKE3_HASH_SIZE])
{
	blake3_tree_finup(&blake3_plain, in, len, out);
}
EXPORT_SYMBOL_GPL(blake3);

void blake3_xof(const struct blake3_ctx *ctx, u64 offset, void *out, size_t len)
{
	const struct blake3_tree tree = blake3_ctx_tree(ctx);

	BLAKE3_TREE_ON_STACK(copy, BLAKE3_COPIED_NODES + 1);

	if (!blake3_ctx_is_live(ctx)) {
		get_random_bytes(out, len);
		return;
	}
	blake3_copy_prefix(&copy, &tree);
	blake3_tree_expand(&copy, offset, out, len);
	blake3_wipe_copy(&copy);
}
EXPORT_SYMBOL_GPL(blake3_xof);

/* The blocks and the nodes of a full batch are more than one frame may hold. */
static noinline_for_stack void
blake3_batch_with_blocks(struct blake3_tree *copy, const struct blake3_tree *prefix,
			 const u8 *const in[], size_t len, u8 out[][BLAKE3_HASH_SIZE])
{
	u8 nodes[BLAKE3_BATCH_NODES][BLAKE3_HASH_SIZE] __uninitialized;

	copy->nodes = nodes;
	blake3_copy_prefix(copy, prefix);
	blake3_tree_absorb(copy, in, len, out);
	blake3_wipe_copy(copy);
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
	unsigned int needed = blake3_nodes_needed(prefix_len, len), n = BLAKE3_MAX_MESSAGES;

	/* A long message fills the lanes by itself. */
	if (len >= 2 * BLAKE3_MAX_LANES * BLAKE3_CHUNK_SIZE)
		return 1;

	while (n > 1 && n * needed > BLAKE3_BATCH_NODES)
		n /= 2;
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
