/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The BLAKE3 tree, over storage that belongs to the caller.
 */
#ifndef _BLAKE3_TREE_H
#define _BLAKE3_TREE_H

#include "blake3_job.h"

/* The most messages that one tree can take in step. */
#define BLAKE3_MAX_MESSAGES	16

/**
 * struct blake3_tree - a view of hashes in progress, all at the same position
 * @len: bytes absorbed by each; the shape of the rest follows from this alone
 * @first_chunk: number of the first chunk, not 0 only for a subtree
 * @key: the key, which is the IV for a plain hash
 * @flags: the mode
 * @nmsgs: number of hashes
 * @capacity: nodes for each hash, at most %BLAKE3_CTX_NODES.  Anything above
 *	      the deepest stack on the way is right; more is faster.
 * @blocks: for each hash, the input not yet compressed, padded with zeros
 * @nodes: for each hash, the stack of finished subtrees from the left, and then
 *	   the chaining value of the open chunk if that has been started
 *
 * Nothing is compressed while it could still turn out to be the root.  So the
 * last block of the first chunk waits for more input, and an input of exactly
 * 2^n chunks is kept as its two halves.
 */
struct blake3_tree {
	u64 len;
	u64 first_chunk;
	const u8 *key;
	u32 flags;
	unsigned int nmsgs;
	unsigned int capacity;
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
	return blake3_stack_depth(len) +
	       (blake3_blocks_done(len) % BLAKE3_CHUNK_BLOCKS != 0);
}

/*
 * Check that @ctx has not been finished, which leaves it all zeros.  No live
 * context looks like that, for one with no flags has the IV as its key.  Going
 * on would hash under a key that everybody knows.
 */
static inline bool blake3_ctx_is_live(const struct blake3_ctx *ctx)
{
	/* READ_ONCE() keeps a secret key out of the condition. */
	if (likely(ctx->flags || READ_ONCE(ctx->key[0])))
		return true;
	blake3_report_misuse("a finished context was used; start it again, or use blake3_xof() to read a digest and go on");
	return false;
}

/* A view of @ctx.  A caller that absorbs through it must store len back. */
static inline struct blake3_tree blake3_ctx_tree(const struct blake3_ctx *ctx)
{
	struct blake3_ctx *storage = (struct blake3_ctx *)ctx;

	return (struct blake3_tree) {
		.len		= ctx->len,
		.key		= ctx->key,
		.flags		= ctx->flags,
		.nmsgs		= 1,
		.capacity	= BLAKE3_CTX_NODES,
		.blocks		= &storage->block,
		.nodes		= storage->nodes,
	};
}

/* blake3_tree.c: these work in the tree's own storage. */
void blake3_tree_absorb(struct blake3_tree *tree, const u8 *const in[],
			size_t len, u8 out[][BLAKE3_HASH_SIZE]);
void blake3_tree_append(struct blake3_tree *tree,
			const u8 halves[2][BLAKE3_HASH_SIZE], u64 len);
void blake3_tree_expand(struct blake3_tree *tree, u64 offset, u8 *out,
			size_t len);

/* blake3_chunk.c */
void blake3_chunk_absorb(struct blake3_tree *tree, const u8 *in, unsigned int len,
			 u8 out[BLAKE3_HASH_SIZE]);
void blake3_chunk_digest(const struct blake3_tree *mode, const u8 *in,
			 unsigned int len, u8 out[BLAKE3_HASH_SIZE]);

/* As blake3_tree_absorb(), for one hash, by the shortest way. */
static inline void blake3_absorb_one(struct blake3_tree *tree, const u8 *in,
				     size_t len, u8 out[BLAKE3_HASH_SIZE])
{
	if (tree->len + len <= BLAKE3_CHUNK_SIZE)
		blake3_chunk_absorb(tree, in, len, out);
	else
		blake3_tree_absorb(tree, &in, len, (void *)out);
}

/* blake3_finup.c: this works on a copy.  An empty prefix needs no storage. */
void blake3_tree_finup(const struct blake3_tree *prefix, const u8 *in,
		       size_t len, u8 out[BLAKE3_HASH_SIZE]);

/* blake3_ctx.c */
void blake3_init_mode(struct blake3_ctx *ctx, const u8 key[BLAKE3_KEY_SIZE], u32 flags);
void blake3_context_key(const void *context, size_t len, u8 key[BLAKE3_KEY_SIZE]);

#endif /* _BLAKE3_TREE_H */
