// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The public calls.
 */
#include "lib/absorb.h"
#include "lib/ctx.h"

void blake3_init(struct blake3_ctx *ctx)
{
	memcpy(ctx->key, blake3_iv, BLAKE3_KEY_SIZE);
	blake3_ctx_start(ctx, 0);
}
EXPORT_SYMBOL_GPL(blake3_init);

void blake3_init_key(struct blake3_ctx *ctx, const u8 key[BLAKE3_KEY_SIZE])
{
	memcpy(ctx->key, key, BLAKE3_KEY_SIZE);
	blake3_ctx_start(ctx, BLAKE3_KEYED_HASH);
}
EXPORT_SYMBOL_GPL(blake3_init_key);

void blake3_update(struct blake3_ctx *ctx, const void *in, size_t len)
{
	struct blake3_tree tree = blake3_ctx_tree(ctx);

	if (!blake3_ctx_is_live(ctx) || !len)
		return;

	/* Nothing is compressed until there is more than one block. */
	if (ctx->len + len <= BLAKE3_BLOCK_SIZE) {
		blake3_copy_part(blake3_block(&tree, 0) + ctx->len, in, len);
		ctx->len += len;
		return;
	}
	blake3_absorb(&tree, in, len, NULL);
	ctx->len = tree.len;
}
EXPORT_SYMBOL_GPL(blake3_update);

void blake3_final(struct blake3_ctx *ctx, u8 out[BLAKE3_HASH_SIZE])
{
	struct blake3_tree tree = blake3_ctx_tree(ctx);

	if (blake3_ctx_is_live(ctx))
		blake3_absorb(&tree, NULL, 0, out);
	else
		get_random_bytes(out, BLAKE3_HASH_SIZE);
	memzero_explicit(ctx, sizeof(*ctx));
}
EXPORT_SYMBOL_GPL(blake3_final);

void blake3(const void *in, size_t len, u8 out[BLAKE3_HASH_SIZE])
{
	blake3_digest(blake3_iv, 0, in, len, out);
}
EXPORT_SYMBOL_GPL(blake3);

static __always_inline void blake3_finup(const struct blake3_ctx *prefix, const u8 *heads,
					 size_t head_len, const u8 *const in[], size_t len,
					 size_t n, u8 out[][BLAKE3_HASH_SIZE])
{
	struct blake3_tree tree = blake3_prefix_tree(prefix);

	if (!prefix || blake3_ctx_is_live(prefix))
		blake3_absorb_many(&tree, heads, head_len, in, len, n, out);
	else
		get_random_bytes(out, n * BLAKE3_HASH_SIZE);
}

void blake3_finup_many(const struct blake3_ctx *prefix, const u8 *const in[],
		       size_t len, size_t n, u8 out[][BLAKE3_HASH_SIZE])
{
	blake3_finup(prefix, NULL, 0, in, len, n, out);
}
EXPORT_SYMBOL_GPL(blake3_finup_many);

void blake3_finup_headed(const struct blake3_ctx *prefix, const void *heads, size_t head_len,
			 const u8 *const in[], size_t len, size_t n, u8 out[][BLAKE3_HASH_SIZE])
{
	blake3_finup(prefix, heads, head_len, in, len, n, out);
}
EXPORT_SYMBOL_GPL(blake3_finup_headed);

#ifndef BLAKE3_MAINLINE
void blake3_keyed(const u8 key[BLAKE3_KEY_SIZE], const void *in, size_t len,
		  u8 out[BLAKE3_HASH_SIZE])
{
	blake3_digest(key, BLAKE3_KEYED_HASH, in, len, out);
}
EXPORT_SYMBOL_GPL(blake3_keyed);

void blake3_updatev(struct blake3_ctx *ctx, const struct kvec *in, size_t n)
{
	struct blake3_tree tree = blake3_ctx_tree(ctx);
	struct blake3_pieces pieces __uninitialized;
	size_t taken;

	if (!blake3_ctx_is_live(ctx))
		return;

	tree.pieces = &pieces;
	for (; n; in += taken, n -= taken) {
		taken = blake3_pieces_begin(&pieces, in, n);
		blake3_tree_absorb(&tree, NULL, pieces.len, NULL);
		blake3_pieces_end(&pieces);
	}
	ctx->len = tree.len;
}
EXPORT_SYMBOL_GPL(blake3_updatev);

void blake3_init_derive_key(struct blake3_ctx *ctx, const void *context,
			    size_t context_len)
{
	blake3_digest(blake3_iv, BLAKE3_DERIVE_KEY_CONTEXT, context, context_len, ctx->key);
	blake3_ctx_start(ctx, BLAKE3_DERIVE_KEY_MATERIAL);
}
EXPORT_SYMBOL_GPL(blake3_init_derive_key);

void blake3_xof(const struct blake3_ctx *ctx, u64 offset, void *out, size_t len)
{
	const struct blake3_tree tree = blake3_ctx_tree(ctx);

	if (blake3_ctx_is_live(ctx))
		blake3_output(&tree, offset, out, len);
	else
		get_random_bytes(out, len);
}
EXPORT_SYMBOL_GPL(blake3_xof);

int blake3_hash_subtree(const struct blake3_ctx *ctx, u64 offset,
			const void *in, size_t len,
			struct blake3_subtree *subtree)
{
	/* A subtree leaves no block waiting, and its stack is its two halves. */
	struct blake3_tree tree = blake3_tree_of(subtree->halves, sizeof(subtree->halves), 0,
						 ctx->key, ctx->flags);

	if (!blake3_ctx_is_live(ctx) || len < 2 * BLAKE3_CHUNK_SIZE || !is_power_of_2(len) ||
	    offset & (len - 1) || offset + len < offset)
		return -EINVAL;

	tree.first_chunk = offset / BLAKE3_CHUNK_SIZE;
	blake3_absorb(&tree, in, len, NULL);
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
#endif /* !BLAKE3_MAINLINE */
