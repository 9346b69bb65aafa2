/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The way into the core, for the contexts and for the shash.
 */
#ifndef _BLAKE3_ABSORB_H
#define _BLAKE3_ABSORB_H

#include "lib/tree.h"

void blake3_absorb(struct blake3_tree *tree, const u8 *in, size_t len,
		   u8 out[BLAKE3_HASH_SIZE]);
void blake3_absorb_many(struct blake3_tree *prefix, const u8 *heads, size_t head_len,
			const u8 *const in[], size_t len, size_t n, u8 out[][BLAKE3_HASH_SIZE]);
void blake3_digest(const u8 key[BLAKE3_KEY_SIZE], u32 flags, const u8 *in, size_t len,
		   u8 out[BLAKE3_HASH_SIZE]);
void blake3_output(const struct blake3_tree *tree, u64 offset, u8 *out, size_t len);

#endif /* _BLAKE3_ABSORB_H */
