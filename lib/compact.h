/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A hash of limited length, in a state small enough for a shash descriptor.
 */
#ifndef _BLAKE3_COMPACT_H
#define _BLAKE3_COMPACT_H

#include <crypto/blake3.h>

#define BLAKE3_COMPACT_NODES	8

/* The longest input that is sure to fit in those nodes. */
#define BLAKE3_COMPACT_MAX_LEN	(255 * BLAKE3_CHUNK_SIZE)

/**
 * struct blake3_mode - what a compact hash has no room for
 * @key: the key, or the IV for a plain hash
 * @flags: whether the hash is plain, keyed or a key derivation
 */
struct blake3_mode {
	u8 key[BLAKE3_KEY_SIZE];
	u32 flags;
};

/**
 * struct blake3_compact - a hash in progress, which may be copied at any time
 * @len: the length of the input so far, at most %BLAKE3_COMPACT_MAX_LEN
 */
struct blake3_compact {
	u64 len;
	/* private: */
	u8 block[BLAKE3_BLOCK_SIZE];
	u8 nodes[BLAKE3_COMPACT_NODES][BLAKE3_HASH_SIZE];
};

void blake3_mode_plain(struct blake3_mode *mode);
void blake3_mode_keyed(struct blake3_mode *mode, const u8 key[BLAKE3_KEY_SIZE]);
void blake3_mode_derive_key(struct blake3_mode *mode, const void *context, size_t len);

void blake3_compact_init(struct blake3_compact *hash);
void blake3_compact_update(struct blake3_compact *hash, const struct blake3_mode *mode,
			   const u8 *in, unsigned int len);
void blake3_compact_finup(const struct blake3_compact *hash, const struct blake3_mode *mode,
			  const u8 *in, unsigned int len, u8 out[BLAKE3_HASH_SIZE]);
void blake3_compact_scrub(struct blake3_compact *hash);
void blake3_compact_grow(const struct blake3_compact *hash, const struct blake3_mode *mode,
			 struct blake3_buffered *full, void *buf, size_t size);

#endif /* _BLAKE3_COMPACT_H */
