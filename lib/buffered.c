// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A buffer in front of a hash, so that small pieces of input fill the lanes.
 */
#include <blake3_compat.h>
#include <crypto/blake3.h>

void blake3_buffered_init(struct blake3_buffered *hash,
			  const struct blake3_ctx *start, void *buf,
			  size_t size)
{
	if (!start)
		blake3_init(&hash->ctx);
	else if (start != &hash->ctx)
		hash->ctx = *start;
	hash->buf = buf;
	hash->size = size < 2 * BLAKE3_CHUNK_SIZE ? 0 : size - size % BLAKE3_CHUNK_SIZE;
	hash->fill = 0;
}
EXPORT_SYMBOL_GPL(blake3_buffered_init);

const struct blake3_ctx *blake3_buffered_flush(struct blake3_buffered *hash)
{
	blake3_update(&hash->ctx, hash->buf, hash->fill);
	hash->fill = 0;
	return &hash->ctx;
}
EXPORT_SYMBOL_GPL(blake3_buffered_flush);

void blake3_buffered_update(struct blake3_buffered *hash, const void *in,
			    size_t len)
{
	const u8 *data = in;

	if (!hash->size) {
		blake3_update(&hash->ctx, data, len);
		return;
	}

	while (len) {
		/* Stop at the end of a chunk, so that later jobs get whole chunks. */
		size_t limit = hash->size - hash->ctx.len % BLAKE3_CHUNK_SIZE;
		size_t n;

		if (!hash->fill && len >= limit) {
			n = len - (len - limit) % hash->size;
			blake3_update(&hash->ctx, data, n);
		} else {
			n = min(len, limit - hash->fill);
			memcpy(hash->buf + hash->fill, data, n);
			hash->fill += n;
			if (hash->fill == limit)
				blake3_buffered_flush(hash);
		}
		data += n;
		len -= n;
	}
}
EXPORT_SYMBOL_GPL(blake3_buffered_update);

void blake3_buffered_final(struct blake3_buffered *hash,
			   u8 out[BLAKE3_HASH_SIZE])
{
	size_t used;

	blake3_buffered_flush(hash);
	used = min_t(u64, hash->size, hash->ctx.len);
	blake3_final(&hash->ctx, out);
	if (used)
		memzero_explicit(hash->buf, used);
	hash->buf = NULL;
	hash->size = 0;
}
EXPORT_SYMBOL_GPL(blake3_buffered_final);
