// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The calls that set up, feed and finish a struct blake3_ctx.
 */
#include "lib/chunk.h"
#include "lib/ctx.h"
#include "lib/finup.h"

/* The nodes are left as they are: none is read before it is written. */
void blake3_init_mode(struct blake3_ctx *ctx, const u8 key[BLAKE3_KEY_SIZE], u32 flags)
{
	ctx->len = 0;
	ctx->flags = flags;
	memcpy(ctx->key, key, BLAKE3_KEY_SIZE);
	memset(ctx->block, 0, BLAKE3_BLOCK_SIZE);
}

void blake3_init(struct blake3_ctx *ctx)
{
	blake3_init_mode(ctx, blake3_iv, 0);
}
EXPORT_SYMBOL_GPL(blake3_init);

void blake3_init_key(struct blake3_ctx *ctx, const u8 key[BLAKE3_KEY_SIZE])
{
	blake3_init_mode(ctx, key, BLAKE3_KEYED_HASH);
}
EXPORT_SYMBOL_GPL(blake3_init_key);

/* The key under which key material is hashed for @context. */
void blake3_context_key(const void *context, size_t len, u8 key[BLAKE3_KEY_SIZE])
{
	const struct blake3_tree empty = {
		.key	= blake3_iv,
		.flags	= BLAKE3_DERIVE_KEY_CONTEXT,
	};

	blake3_tree_finup(&empty, context, len, key);
}

void blake3_init_derive_key(struct blake3_ctx *ctx, const void *context,
			    size_t context_len)
{
	u8 key[BLAKE3_KEY_SIZE];

	blake3_context_key(context, context_len, key);
	blake3_init_mode(ctx, key, BLAKE3_DERIVE_KEY_MATERIAL);
	memzero_explicit(key, sizeof(key));
}
EXPORT_SYMBOL_GPL(blake3_init_derive_key);

/* As blake3_tree_absorb(), for one hash, by the shortest way. */
static inline void blake3_absorb_one(struct blake3_tree *tree, const u8 *in,
				     size_t len, u8 out[BLAKE3_HASH_SIZE])
{
	if (tree->len + len <= BLAKE3_CHUNK_SIZE)
		blake3_chunk_absorb(tree, in, len, out);
	else
		blake3_tree_absorb(tree, &in, len, (void *)out);
}

void blake3_update(struct blake3_ctx *ctx, const void *in, size_t len)
{
	struct blake3_tree tree = blake3_ctx_tree(ctx);

	if (!blake3_ctx_is_live(ctx) || !len)
		return;

	/* Nothing is compressed until there is more than one block. */
	if (ctx->len + len <= BLAKE3_BLOCK_SIZE) {
		memcpy(ctx->block + ctx->len, in, len);
		ctx->len += len;
		return;
	}
	blake3_absorb_one(&tree, in, len, NULL);
	ctx->len = tree.len;
}
EXPORT_SYMBOL_GPL(blake3_update);

void blake3_final(struct blake3_ctx *ctx, u8 out[BLAKE3_HASH_SIZE])
{
	struct blake3_tree tree = blake3_ctx_tree(ctx);

	if (blake3_ctx_is_live(ctx))
		blake3_absorb_one(&tree, NULL, 0, out);
	else
		get_random_bytes(out, BLAKE3_HASH_SIZE);
	memzero_explicit(ctx, sizeof(*ctx));
}
EXPORT_SYMBOL_GPL(blake3_final);

int blake3_hash_subtree(const struct blake3_ctx *ctx, u64 offset,
			const void *in, size_t len,
			struct blake3_subtree *subtree)
{
	/* A subtree leaves no block waiting, and its stack is its two halves. */
	u8 block[BLAKE3_BLOCK_SIZE] __uninitialized;
	struct blake3_tree tree = {
		.first_chunk	= offset / BLAKE3_CHUNK_SIZE,
		.key		= ctx->key,
		.flags		= ctx->flags,
		.blocks		= &block,
		.nodes		= subtree->halves,
	};

	if (!blake3_ctx_is_live(ctx) || len < 2 * BLAKE3_CHUNK_SIZE || !is_power_of_2(len) ||
	    offset & (len - 1) || offset + len < offset)
		return -EINVAL;

	blake3_tree_update(&tree, in, len);
	subtree->offset = offset;
	subtree->len = len;
	return 0;
}
EXPORT_SYMBOL_GPL(blake3_hash_subtree);

int blake3_append_subtree(struct blake3_ctx *ctx,
			  const struct blake3_subtree *subtree)
{
	struct blake3_tree tree = blake3_ctx_tree(ctx);

	if (!blake3_ctx_is_live(ctx) || !subtree->len || subtree->offset != ctx->len)
		return -EINVAL;

	blake3_tree_append(&tree, subtree->halves, subtree->len);
	ctx->len = tree.len;
	return 0;
}
EXPORT_SYMBOL_GPL(blake3_append_subtree);
