/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The inside of a struct blake3_ctx, for the files of lib/ alone.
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
	blake3_report_misuse("a finished context was used; start it again, or use blake3_xof()");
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

void blake3_init_mode(struct blake3_ctx *ctx, const u8 key[BLAKE3_KEY_SIZE], u32 flags);
void blake3_context_key(const void *context, size_t len, u8 key[BLAKE3_KEY_SIZE]);

#endif /* _BLAKE3_CTX_H */
