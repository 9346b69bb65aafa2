/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Hashing no more than one chunk: of one message in chunk.c, and of many in short.c.
 */
#ifndef _BLAKE3_CHUNK_H
#define _BLAKE3_CHUNK_H

#include "lib/tree.h"

void blake3_chunk_absorb(struct blake3_tree *tree, const u8 *in, unsigned int len,
			 u8 out[BLAKE3_HASH_SIZE]);
void blake3_chunk_digest(const u8 key[BLAKE3_KEY_SIZE], u32 flags, const u8 *in,
			 unsigned int len, u8 out[BLAKE3_HASH_SIZE], u64 chunk);
void blake3_short_many(const struct blake3_tree *prefix, const u8 *heads, unsigned int head_len,
		       const u8 *const in[], unsigned int len, size_t n,
		       u8 out[][BLAKE3_HASH_SIZE]);

#endif /* _BLAKE3_CHUNK_H */
