/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The state of a hash.
 *
 * BLAKE3 hashes each chunk of 1 KiB to a chaining value, and joins those in a
 * binary tree.  We call a stored chaining value a node.  A hash in progress is a
 * row of nodes.  The row begins with a stack that has one node for each finished
 * subtree, and it ends with the block that has not yet been compressed:
 *
 *	| subtree | subtree | open chunk | free | free | waiting block |
 *
 * Between calls, these invariants hold:
 *
 * 1. Each subtree has a power of two of chunks, and that power is its level.
 *    The stack lists the subtrees from the left, and their levels fall.
 *
 * 2. No two subtrees have the same level, so there is one for each bit that is
 *    set in the number of finished chunks.  The exception follows from (3).
 *
 * 3. Nothing has been compressed that could still turn out to be the root,
 *    because the root takes a flag of its own.  So the last block of the first
 *    chunk waits for more input, and an input of exactly 2^n chunks is kept as
 *    its two halves.
 *
 * 4. If some blocks of the next chunk have been compressed, the chunk is open,
 *    and its chaining value so far lies just above the stack.
 *
 * 5. If a block waits, it is padded with zeros.  If none does, its two nodes are
 *    free like any others.
 *
 * So the length alone gives the shape of the state, and the functions below
 * compute it.
 */
#ifndef _BLAKE3_TREE_H
#define _BLAKE3_TREE_H

#include "lib/bytes.h"
#include "lib/pieces.h"

/* The most messages that one tree can take in step.  A kernel has no stack for more. */
#ifndef BLAKE3_MAX_MESSAGES
#define BLAKE3_MAX_MESSAGES	(BLAKE3_MAX_LANES / 2)
#endif

#define BLAKE3_BLOCK_NODES	(BLAKE3_BLOCK_SIZE / BLAKE3_HASH_SIZE)

/* The row that a message of one chunk needs. */
#define BLAKE3_CHUNK_NODES	(1 + BLAKE3_BLOCK_NODES)

/**
 * struct blake3_tree - a view of hashes in progress, all at the same position
 * @len: bytes absorbed by each
 * @first_chunk: number of the first chunk, not 0 only for a subtree
 * @key: the key, which is the IV for a plain hash
 * @flags: the mode
 * @nmsgs: number of hashes
 * @capacity: number of nodes in each row.  It must exceed the deepest stack on
 *	      the way; any more is only faster.
 * @nshared: how many nodes at the bottom of the stack are in @shared and not in
 *	     the rows.  At least the top two of the stack must start in the rows.
 * @shared: those nodes, which all hashes have in common, and which are only
 *	    read.  This lets a copy of a deep stack fit in a short row.
 * @nodes: a row for each hash, in storage that belongs to the caller
 * @stride: if not 0, only the first hash is given the address of its input, and
 *	    that of each other lies so many bytes further on
 *
 * The deepest call has two of these on the stack, so the small members are narrow.
 */
struct blake3_tree {
	u64 len;
	u64 first_chunk;
	const u8 *key;
	u16 flags;
	u16 nmsgs;
	u16 capacity;
	u16 nshared;
	const u8 *shared;
	u8 *nodes;
	size_t stride;
#ifndef BLAKE3_MAINLINE
	/** @pieces: if not NULL, the input of one hash, in place of any that lies in a row */
	struct blake3_pieces *pieces;
#endif
};

extern const u8 blake3_iv[BLAKE3_KEY_SIZE];

/* A view of one hash, whose row has @size bytes and has absorbed @len. */
static inline struct blake3_tree blake3_tree_of(u8 *row, size_t size, u64 len, const u8 *key,
						u32 flags)
{
	/* Any member that is left out would make this a "rep stos", which is slow to start. */
	return (struct blake3_tree) {
		.len		= len,
		.first_chunk	= 0,
		.key		= key,
		.flags		= flags,
		.nmsgs		= 1,
		.capacity	= size / BLAKE3_HASH_SIZE,
		.nshared	= 0,
		.shared		= NULL,
		.nodes		= row,
		.stride		= 0,
#ifndef BLAKE3_MAINLINE
		.pieces		= NULL,
#endif
	};
}

/* Where node @index of hash @msg is, in bytes from the first row. */
static inline u32 blake3_node_offset(const struct blake3_tree *tree, unsigned int msg,
				     unsigned int index)
{
	return (msg * tree->capacity + index) * BLAKE3_HASH_SIZE;
}

static inline u8 *blake3_node(const struct blake3_tree *tree, unsigned int msg,
			      unsigned int index)
{
	return tree->nodes + blake3_node_offset(tree, msg, index);
}

static inline u8 *blake3_block(const struct blake3_tree *tree, unsigned int msg)
{
	return blake3_node(tree, msg, tree->capacity - BLAKE3_BLOCK_NODES);
}

/* Each hash's share of @total, but at least one. */
static inline unsigned int blake3_share(const struct blake3_tree *tree, unsigned int total)
{
	return tree->nmsgs == 1 ? total : max(total / tree->nmsgs, 1U);
}

/* Whether a block waits after @len bytes.  An empty message has an empty one. */
static inline bool blake3_block_waits(u64 len)
{
	return len % BLAKE3_CHUNK_SIZE || len <= BLAKE3_CHUNK_SIZE;
}

/* The number of blocks that are compressed after @len bytes. */
static inline u64 blake3_blocks_done(u64 len)
{
	return (len - (len && blake3_block_waits(len))) / BLAKE3_BLOCK_SIZE;
}

/* Whether a chunk is open after @len bytes. */
static inline bool blake3_chunk_is_open(u64 len)
{
	return blake3_blocks_done(len) % BLAKE3_CHUNK_BLOCKS;
}

/* The number of finished subtrees on the stack after @len bytes. */
static inline unsigned int blake3_stack_depth(u64 len)
{
	if (len <= BLAKE3_CHUNK_SIZE)
		return 0;
	if (!(len & (len - 1)))
		return 2;
	return hweight64(len / BLAKE3_CHUNK_SIZE);
}

/* The number of nodes that hold a chaining value after @len bytes. */
static inline unsigned int blake3_nodes_used(u64 len)
{
	return blake3_stack_depth(len) + blake3_chunk_is_open(len);
}

#ifndef BLAKE3_MAINLINE
/* Give one hash the state of another.  If @from shares any nodes, they are those of @to. */
static inline void blake3_tree_assign(struct blake3_tree *to, const struct blake3_tree *from)
{
	unsigned int n = blake3_nodes_used(from->len) - from->nshared, i;

	to->len = from->len;
	for (i = 0; i < n; i++)
		memcpy(blake3_node(to, 0, from->nshared + i), blake3_node(from, 0, i),
		       BLAKE3_HASH_SIZE);
	if (blake3_block_waits(from->len))
		memcpy(blake3_block(to, 0), blake3_block(from, 0), BLAKE3_BLOCK_SIZE);
}
#endif

void blake3_tree_absorb(struct blake3_tree *tree, const u8 *const in[],
			size_t len, u8 out[][BLAKE3_HASH_SIZE]);
void blake3_tree_append(struct blake3_tree *tree, const u8 halves[BLAKE3_BLOCK_SIZE], u64 len);
void blake3_tree_expand(struct blake3_tree *tree, u64 offset, u8 *out,
			size_t len);

#endif /* _BLAKE3_TREE_H */
