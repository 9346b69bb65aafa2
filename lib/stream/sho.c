// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The stateful hash object: a keyed hash that can be rekeyed with its digest.
 */
#include <blake3_compat.h>
#include <crypto/blake3_stream.h>

void blake3_sho_init(struct blake3_sho *sho, const void *label, size_t label_len)
{
	/* The first key is the plain hash of the label. */
	blake3_init(&sho->ctx);
	blake3_update(&sho->ctx, label, label_len);
	blake3_sho_ratchet(sho);
}
EXPORT_SYMBOL_GPL(blake3_sho_init);

void blake3_sho_absorb(struct blake3_sho *sho, const void *in, size_t len)
{
	blake3_update(&sho->ctx, in, len);
}
EXPORT_SYMBOL_GPL(blake3_sho_absorb);

void blake3_sho_ratchet(struct blake3_sho *sho)
{
	u8 key[BLAKE3_KEY_SIZE];

	blake3_final(&sho->ctx, key);
	blake3_init_key(&sho->ctx, key);
	memzero_explicit(key, sizeof(key));
}
EXPORT_SYMBOL_GPL(blake3_sho_ratchet);

void blake3_sho_squeeze(struct blake3_sho *sho, void *out, size_t len)
{
	/* The first block holds the key that a copy would ratchet to. */
	blake3_xof(&sho->ctx, BLAKE3_BLOCK_SIZE, out, len);
	memzero_explicit(sho, sizeof(*sho));
}
EXPORT_SYMBOL_GPL(blake3_sho_squeeze);
