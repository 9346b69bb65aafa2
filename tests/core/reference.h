/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * BLAKE3 as the paper defines it, for tests in userspace and in the kernel.
 */
#ifndef _BLAKE3_REFERENCE_H
#define _BLAKE3_REFERENCE_H

#include <crypto/blake3.h>

#ifndef __KERNEL__
typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
#endif

/**
 * struct ref_hash - what a hash depends on, besides its input
 * @key: the key words
 * @mode: the flag of the mode
 * @unseen: length of an imaginary start of the input, a multiple of two chunks.
 *	    It lets a test go where no machine could hash its way.
 */
struct ref_hash {
	u32 key[8];
	u32 mode;
	u64 unseen;
};

struct ref_hash ref_plain(void);
struct ref_hash ref_keyed(const u8 key[32]);
struct ref_hash ref_derive_key(const u8 *context, size_t len);

/* Write @n bytes of the output for @in, from position @offset on. */
void ref_output(const struct ref_hash *hash, const u8 *in, size_t len,
		u64 offset, u8 *out, size_t n);

/* The made-up children of one of the largest whole subtrees that are unseen. */
void ref_unseen_children(u64 start, u64 len, u8 block[64]);

#endif /* _BLAKE3_REFERENCE_H */
