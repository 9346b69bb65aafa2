// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The calls of the BLAKE3 team's C library.  A hasher is a struct blake3_ctx.
 */
#include <compat/blake3.h>

#include "lib/ctx.h"

static_assert(sizeof(blake3_hasher) == sizeof(struct blake3_ctx));

const char *blake3_version(void)
{
	return BLAKE3_VERSION_STRING;
}

void blake3_hasher_init(blake3_hasher *hasher)
{
	blake3_init((void *)hasher);
}

void blake3_hasher_init_keyed(blake3_hasher *hasher, const u8 key[BLAKE3_KEY_LEN])
{
	blake3_init_key((void *)hasher, key);
}

void blake3_hasher_init_derive_key(blake3_hasher *hasher, const char *context)
{
	blake3_init_derive_key((void *)hasher, context, strlen(context));
}

void blake3_hasher_init_derive_key_raw(blake3_hasher *hasher, const void *context, size_t len)
{
	blake3_init_derive_key((void *)hasher, context, len);
}

void blake3_hasher_update(blake3_hasher *hasher, const void *in, size_t len)
{
	blake3_update((void *)hasher, in, len);
}

void blake3_hasher_update_tbb(blake3_hasher *hasher, const void *in, size_t len)
{
	blake3_update_parallel((void *)hasher, in, len);
}

void blake3_hasher_finalize(const blake3_hasher *hasher, u8 *out, size_t len)
{
	blake3_xof((const void *)hasher, 0, out, len);
}

void blake3_hasher_finalize_seek(const blake3_hasher *hasher, u64 offset, u8 *out, size_t len)
{
	blake3_xof((const void *)hasher, offset, out, len);
}

void blake3_hasher_reset(blake3_hasher *hasher)
{
	struct blake3_ctx *ctx = (void *)hasher;

	blake3_ctx_start(ctx, ctx->flags);
}
