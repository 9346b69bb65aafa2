/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The state of a hash, over storage that belongs to the caller.
 *
 * BLAKE3 hashes each chunk of 1 KiB to a chaining value, and joins those in a
 * binary tree.  We call a stored chaining value a node.  A hash in progress is a
 * stack of nodes, one for each finished subtree, and the block that it has not
 * yet compressed.  Between calls, these invariants hold:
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
 * 5. The waiting block is padded with zeros.
 *
 * So the length alone gives the shape of the state, and the functions below
 * compute it.  Within a call, lib/tree.c relaxes (2).
 */
#ifndef _BLAKE3_TREE_H
#define _BLAKE3_TREE_H

#include "blake3_job.h"

/* The most messages that one tree can take in step. */
#define BLAKE3_MAX_MESSAGES	(BLAKE3_MAX_LANES / 2)

/**
 * struct blake3_tree - a view of hashes in progress, all at the same position
 * @len: bytes absorbed by each
 * @first_chunk: number of the first chunk, not 0 only for a subtree
 * @key: the key, which is the IV for a plain hash
 * @flags: the mode
 * @nmsgs: number of hashes
 * @capacity: size of @nodes for each hash, at most %BLAKE3_CTX_NODES.  It must
 *	      exceed the deepest stack on the way; any more is only faster.
 * @nshared: how many nodes at the bottom of the stack are in @shared and not in
 *	     @nodes.  At least the top two of the stack must start in @nodes.
 * @shared: those nodes, which all hashes have in common, and which are only
 *	    read.  This lets a copy of a deep stack fit in little storage.
 * @blocks: for each hash, the waiting block
 * @nodes: for each hash, the rest of the stack and then the open chunk
 */
struct blake3_tree {
	u64 len;
	u64 first_chunk;
	const u8 *key;
	u32 flags;
	unsigned int nmsgs;
	unsigned int capacity;
	unsigned int nshared;
	const u8 *shared;
	u8 (*blocks)[BLAKE3_BLOCK_SIZE];
	u8 (*nodes)[BLAKE3_HASH_SIZE];
};

/* Declare a tree of one hash, with its storage. */
#define BLAKE3_TREE_ON_STACK(name, nnodes)				\
	u8 name##_block[BLAKE3_BLOCK_SIZE] __uninitialized;		\
	u8 name##_nodes[nnodes][BLAKE3_HASH_SIZE] __uninitialized;	\
	struct blake3_tree name = {					\
		.nmsgs		= 1,					\
		.capacity	= ARRAY_SIZE(name##_nodes),		\
		.blocks		= &name##_block,			\
		.nodes		= name##_nodes,				\
	}

extern const u8 blake3_iv[BLAKE3_KEY_SIZE];

/* The number of blocks that are compressed after @len bytes. */
static inline u64 blake3_blocks_done(u64 len)
{
	bool waiting = len % BLAKE3_CHUNK_SIZE || len == BLAKE3_CHUNK_SIZE;

	return (len - waiting) / BLAKE3_BLOCK_SIZE;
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

/* The number of nodes that hold something after @len bytes. */
static inline unsigned int blake3_nodes_used(u64 len)
{
	return blake3_stack_depth(len) + blake3_chunk_is_open(len);
}

void blake3_tree_absorb(struct blake3_tree *tree, const u8 *const in[],
			size_t len, u8 out[][BLAKE3_HASH_SIZE]);
void blake3_tree_append(struct blake3_tree *tree,
			const u8 halves[2][BLAKE3_HASH_SIZE], u64 len);
void blake3_tree_expand(struct blake3_tree *tree, u64 offset, u8 *out,
			size_t len);

#endif /* _BLAKE3_TREE_H */
