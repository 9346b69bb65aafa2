// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A hash of limited length, in a state small enough for a shash descriptor.
 * Every call on one hash must be given the same mode.
 */
#include "lib/chunk.h"
#include "lib/compact.h"
#include "lib/ctx.h"
#include "lib/finup.h"

/* Up to here, the hash's own nodes can take all chunks in one job. */
#define BLAKE3_IN_PLACE_LEN	(BLAKE3_COMPACT_NODES * BLAKE3_CHUNK_SIZE + BLAKE3_BLOCK_SIZE)

void blake3_mode_plain(struct blake3_mode *mode)
{
	memcpy(mode->key, blake3_iv, BLAKE3_KEY_SIZE);
	mode->flags = 0;
}

BLAKE3_EXPORT_FOR_SHASH(blake3_mode_plain);

void blake3_mode_keyed(struct blake3_mode *mode, const u8 key[BLAKE3_KEY_SIZE])
{
	memcpy(mode->key, key, BLAKE3_KEY_SIZE);
	mode->flags = BLAKE3_KEYED_HASH;
}

BLAKE3_EXPORT_FOR_SHASH(blake3_mode_keyed);

void blake3_mode_derive_key(struct blake3_mode *mode, const void *context, size_t len)
{
	blake3_context_key(context, len, mode->key);
	mode->flags = BLAKE3_DERIVE_KEY_MATERIAL;
}

BLAKE3_EXPORT_FOR_SHASH(blake3_mode_derive_key);

static struct blake3_tree blake3_compact_tree(const struct blake3_compact *hash,
					      const struct blake3_mode *mode)
{
	struct blake3_compact *storage = (struct blake3_compact *)hash;

	return (struct blake3_tree) {
		.len		= hash->len,
		.key		= mode->key,
		.flags		= mode->flags,
		.nmsgs		= 1,
		.capacity	= BLAKE3_COMPACT_NODES,
		.blocks		= &storage->block,
		.nodes		= storage->nodes,
	};
}

/* The nodes are left as they are: none is read before it is written. */
void blake3_compact_init(struct blake3_compact *hash)
{
	hash->len = 0;
	memset(hash->block, 0, BLAKE3_BLOCK_SIZE);
}

BLAKE3_EXPORT_FOR_SHASH(blake3_compact_init);

/* The caller must keep the whole input within %BLAKE3_COMPACT_MAX_LEN. */
void blake3_compact_update(struct blake3_compact *hash, const struct blake3_mode *mode,
			   const u8 *in, unsigned int len)
{
	struct blake3_tree tree = blake3_compact_tree(hash, mode);

	if (hash->len + len <= BLAKE3_CHUNK_SIZE)
		blake3_chunk_absorb(&tree, in, len, NULL);
	else if (hash->len + len <= BLAKE3_IN_PLACE_LEN)
		blake3_tree_absorb(&tree, &in, len, NULL);
	else
		blake3_tree_update(&tree, in, len);
	hash->len = tree.len;
}

BLAKE3_EXPORT_FOR_SHASH(blake3_compact_update);

/* Write the digest of @hash followed by @in, which may have any length. */
void blake3_compact_finup(const struct blake3_compact *hash, const struct blake3_mode *mode,
			  const u8 *in, unsigned int len, u8 out[BLAKE3_HASH_SIZE])
{
	const struct blake3_tree tree = blake3_compact_tree(hash, mode);

	blake3_tree_finup(&tree, in, len, out);
}

BLAKE3_EXPORT_FOR_SHASH(blake3_compact_finup);

/* Clear the nodes that are not in use, so that @hash holds nothing but its state. */
void blake3_compact_scrub(struct blake3_compact *hash)
{
	unsigned int i;

	for (i = blake3_nodes_used(hash->len); i < BLAKE3_COMPACT_NODES; i++)
		memset(hash->nodes[i], 0, BLAKE3_HASH_SIZE);
}

BLAKE3_EXPORT_FOR_SHASH(blake3_compact_scrub);

/* As blake3_buffered_init(), but go on from a compact hash. */
void blake3_compact_grow(const struct blake3_compact *hash, const struct blake3_mode *mode,
			 struct blake3_buffered *full, void *buf, size_t size)
{
	struct blake3_ctx *ctx = &full->ctx;

	blake3_init_mode(ctx, mode->key, mode->flags);
	ctx->len = hash->len;
	memcpy(ctx->block, hash->block, BLAKE3_BLOCK_SIZE);
	memcpy(ctx->nodes, hash->nodes, blake3_nodes_used(hash->len) * BLAKE3_HASH_SIZE);
	blake3_buffered_init(full, ctx, buf, size);
}

BLAKE3_EXPORT_FOR_SHASH(blake3_compact_grow);
