// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * All input comes through here, and two things are decided on the way.
 *
 * The first is where to work.  A hash is worked on where it lies, unless it is
 * a prefix that must stay as it is, or its row is too short to keep the lanes
 * full.  Then it is copied to a frame on the stack.
 *
 * The second is who does the work.  A message of up to one chunk needs no tree,
 * and takes a shorter way.
 */
#include "lib/absorb.h"
#include "lib/chunk.h"

/* A copy starts with this many nodes of the stack, and shares those below. */
#define BLAKE3_COPIED_NODES	2

/*
 * The frame holds any input that fits in memory, or a full batch of 4 KiB blocks
 * with three nodes for each.  It is as large as it can be while every call stays
 * under 3 KiB of stack on x86-64, and every function under 1 KiB on 32-bit CPUs.
 */
#ifndef BLAKE3_FRAME_NODES
#define BLAKE3_FRAME_NODES	(sizeof(size_t) == 8 ? 48 : 28)
#endif

static inline void blake3_absorb_here(struct blake3_tree *tree, const u8 *const in[],
				      size_t len, u8 out[][BLAKE3_HASH_SIZE])
{
	if (tree->len + len <= BLAKE3_CHUNK_SIZE && tree->nmsgs == 1)
		blake3_chunk_absorb(tree, len ? in[0] : NULL, len, (u8 *)out);
	else
		blake3_tree_absorb(tree, in, len, out);
}

/* Set every hash in @copy, which has its storage, to the state of @prefix. */
static void blake3_copy_prefix(struct blake3_tree *copy, const struct blake3_tree *prefix)
{
	unsigned int depth = blake3_stack_depth(prefix->len), msg, i;
	unsigned int nshared = depth - min_t(unsigned int, depth, BLAKE3_COPIED_NODES);
	unsigned int ncopied = depth - nshared + blake3_chunk_is_open(prefix->len);

	copy->len = prefix->len;
	copy->first_chunk = prefix->first_chunk;
	copy->key = prefix->key;
	copy->flags = prefix->flags;
	copy->nshared = nshared;
	copy->shared = prefix->nodes;
	for (msg = 0; msg < copy->nmsgs; msg++) {
		for (i = 0; i < ncopied; i++)
			memcpy(blake3_node(copy, msg, i), blake3_node(prefix, 0, nshared + i),
			       BLAKE3_HASH_SIZE);
		if (!prefix->len)
			blake3_zero(blake3_block(copy, msg), BLAKE3_BLOCK_SIZE);
		else if (blake3_block_waits(prefix->len))
			memcpy(blake3_block(copy, msg), blake3_block(prefix, 0), BLAKE3_BLOCK_SIZE);
	}
}

/* Wipe @copy, as far as it can have been written. */
static void blake3_wipe_copy(struct blake3_tree *copy)
{
	size_t nodes = min_t(u64, copy->capacity, copy->len / BLAKE3_CHUNK_SIZE + 1);
	unsigned int last = copy->nmsgs - 1;

	memzero_explicit(copy->nodes, (last * copy->capacity + nodes) * BLAKE3_HASH_SIZE);
	blake3_zero(blake3_block(copy, last), BLAKE3_BLOCK_SIZE);
}

/*
 * Absorb each of @n messages, after its head, into a copy of @tree.  Then write
 * the digests to @out and leave @tree alone.
 */
static noinline_for_stack void
blake3_absorb_in_frame(struct blake3_tree *tree, const u8 *heads, size_t head_len,
		       const u8 *const in[], size_t len, unsigned int n,
		       u8 out[][BLAKE3_HASH_SIZE])
{
	u8 nodes[BLAKE3_FRAME_NODES * BLAKE3_HASH_SIZE] __uninitialized;
	struct blake3_tree copy = blake3_tree_of(nodes, 0, 0, tree->key, tree->flags);

	copy.nmsgs = n;
	/* A row that is longer than the input can fill would only take longer to wipe. */
	copy.capacity = min_t(size_t, blake3_share(&copy, BLAKE3_FRAME_NODES),
			      ((u64)head_len + len) / BLAKE3_CHUNK_SIZE + 1 +
			      BLAKE3_COPIED_NODES + BLAKE3_CHUNK_NODES);
	blake3_copy_prefix(&copy, tree);
	if (head_len) {
		copy.stride = head_len;
		blake3_tree_absorb(&copy, &heads, head_len, NULL);
		copy.stride = 0;
	}
	blake3_absorb_here(&copy, in, len, out);
#ifndef BLAKE3_MAINLINE
	/* With no @out, the frame stands in for a short row, which gets the new state. */
	if (!out)
		blake3_tree_assign(tree, &copy);
#endif
	blake3_wipe_copy(&copy);
}

#ifndef BLAKE3_MAINLINE
/* Whether a frame would be of no help: the row is as long, or takes all new chunks at once. */
static inline bool blake3_has_room(const struct blake3_tree *tree, size_t len)
{
	u64 first, end;

	if (tree->len + len <= BLAKE3_CHUNK_SIZE || tree->capacity == BLAKE3_CTX_NODES)
		return true;
	first = blake3_blocks_done(tree->len) / BLAKE3_CHUNK_BLOCKS;
	end = (blake3_blocks_done(tree->len + len) + BLAKE3_CHUNK_BLOCKS - 1) / BLAKE3_CHUNK_BLOCKS;
	return blake3_stack_depth(tree->len) + end - first + BLAKE3_BLOCK_NODES <= tree->capacity;
}
#endif

/*
 * Absorb @in into one hash.  If @out is NULL, its row must have room for the new
 * state.  If not, write the digest there; the row is then fit only to be wiped.
 */
void blake3_absorb(struct blake3_tree *tree, const u8 *in, size_t len,
		   u8 out[BLAKE3_HASH_SIZE])
{
#ifndef BLAKE3_MAINLINE
	if (!blake3_has_room(tree, len)) {
		blake3_absorb_in_frame(tree, NULL, 0, &in, len, 1, (void *)out);
		return;
	}
#endif
	blake3_absorb_here(tree, &in, len, (void *)out);
}

BLAKE3_EXPORT_FOR_SHASH(blake3_absorb);

/* Hash a whole message.  An empty hash that is only copied needs no row. */
void blake3_digest(const u8 key[BLAKE3_KEY_SIZE], u32 flags, const u8 *in, size_t len,
		   u8 out[BLAKE3_HASH_SIZE])
{
	if (len <= BLAKE3_CHUNK_SIZE) {
		blake3_chunk_digest(key, flags | BLAKE3_ROOT, in, len, out, 0);
	} else {
		struct blake3_tree empty = blake3_tree_of(NULL, 0, 0, key, flags);
		const u8 *message = in;

		blake3_absorb_in_frame(&empty, NULL, 0, &message, len, 1, (void *)out);
	}
}

BLAKE3_EXPORT_FOR_SHASH(blake3_digest);

/*
 * The capacity that a copy needs, to absorb @len bytes after @prefix_len.
 *
 * A stack has a node for each bit set in the number of chunks, and one more is
 * needed to work in.  After a long prefix, only the low bits change: the copy
 * has a node for each of those, and for the higher ones it has at most the
 * nodes that it started with, or what a carry made of them.
 *
 * A block may wait beside the stack at the start and at the end.
 */
static unsigned int blake3_nodes_needed(u64 prefix_len, u64 len)
{
	u64 total = prefix_len + len;
	u64 first = prefix_len / BLAKE3_CHUNK_SIZE, last = total / BLAKE3_CHUNK_SIZE;
	unsigned int work = min(fls64(last + 1), fls64(last - first) + BLAKE3_COPIED_NODES + 1);
	unsigned int beside_block = 0;

	if (blake3_block_waits(prefix_len))
		beside_block = min(blake3_nodes_used(prefix_len), work);
	if (blake3_block_waits(total))
		beside_block = max(beside_block, min(blake3_nodes_used(total), work));
	return max(work, beside_block + BLAKE3_BLOCK_NODES);
}

/* How many of the @left messages of @len bytes to take together after a prefix and a head. */
static unsigned int blake3_batch_size(u64 prefix_len, size_t head_len, size_t len, size_t left)
{
	unsigned int needed = blake3_nodes_needed(prefix_len, (u64)head_len + len);
	unsigned int n = BLAKE3_MAX_MESSAGES;

	/* A long message fills the lanes by itself. */
	if (len >= 2 * BLAKE3_MAX_LANES * BLAKE3_CHUNK_SIZE)
		return 1;

	/*
	 * Give each message two lanes if one would leave many idle.  Also do so for
	 * whole pages, whose lanes would all compete for one set of the cache.
	 */
	if (len >= 2 * BLAKE3_CHUNK_SIZE &&
	    (left < BLAKE3_MAX_LANES * 7 / 8 || len % (4 * BLAKE3_CHUNK_SIZE) == 0))
		n = BLAKE3_MAX_LANES / 2;

	if (head_len)
		needed = max(needed, blake3_nodes_needed(prefix_len, head_len));
	while (n > 1 && n * needed > BLAKE3_FRAME_NODES)
		n /= 2;
	return min_t(size_t, n, left);
}

/* Write the digest of @prefix followed by each of @n heads and messages.  @prefix stays. */
void blake3_absorb_many(struct blake3_tree *prefix, const u8 *heads, size_t head_len,
			const u8 *const in[], size_t len, size_t n,
			u8 out[][BLAKE3_HASH_SIZE])
{
	size_t i, step;

	if (prefix->len + head_len + len <= BLAKE3_CHUNK_SIZE) {
		blake3_short_many(prefix, heads, head_len, in, len, n, out);
		return;
	}
	for (i = 0; i < n; i += step) {
		step = n > 1 ? blake3_batch_size(prefix->len, head_len, len, n - i) : 1;
		blake3_absorb_in_frame(prefix, head_len ? heads + i * head_len : NULL, head_len,
				       in + i, len, step, out + i);
	}
}

#ifndef BLAKE3_MAINLINE
/* Write a part of the extendable output, and leave @tree alone. */
void blake3_output(const struct blake3_tree *tree, u64 offset, u8 *out, size_t len)
{
	u8 nodes[(BLAKE3_COPIED_NODES + BLAKE3_CHUNK_NODES) * BLAKE3_HASH_SIZE] __uninitialized;
	struct blake3_tree copy = blake3_tree_of(nodes, sizeof(nodes), 0, NULL, 0);

	blake3_copy_prefix(&copy, tree);
	blake3_tree_expand(&copy, offset, out, len);
	blake3_wipe_copy(&copy);
}
#endif
