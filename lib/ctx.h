/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The inside of a struct blake3_ctx.
 */
#ifndef _BLAKE3_CTX_H
#define _BLAKE3_CTX_H

#include "lib/tree.h"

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
	WARN_ONCE(1, "blake3: a finished context was used; start it again, or finish a copy\n");
	return false;
}

/* A view of @ctx.  A caller that absorbs through it must store len back. */
static inline struct blake3_tree blake3_ctx_tree(const struct blake3_ctx *ctx)
{
	return blake3_tree_of((u8 *)ctx->nodes, sizeof(ctx->nodes), ctx->len, ctx->key, ctx->flags);
}

/* A view of @prefix that is only to be copied.  NULL stands for an empty plain hash. */
static inline struct blake3_tree blake3_prefix_tree(const struct blake3_ctx *prefix)
{
	return prefix ? blake3_ctx_tree(prefix) : blake3_tree_of(NULL, 0, 0, blake3_iv, 0);
}

/* Make the input empty, and keep the key.  No node is read before it is written. */
static inline void blake3_ctx_start(struct blake3_ctx *ctx, u32 flags)
{
	ctx->len = 0;
	ctx->flags = flags;
	blake3_zero(ctx->nodes + sizeof(ctx->nodes) - BLAKE3_BLOCK_SIZE, BLAKE3_BLOCK_SIZE);
}

#endif /* _BLAKE3_CTX_H */
