/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Copying and clearing a few bytes.  In an x86 kernel, a memset() of a block and
 * a memcpy() of variable length are string instructions, which are slow to start.
 * Each of them would cost a short message as much as a tenth of its time.
 */
#ifndef _BLAKE3_BYTES_H
#define _BLAKE3_BYTES_H

#include "blake3_job.h"

/* Clear, or wipe, a node or more. */
static __always_inline void blake3_zero(void *p, size_t len)
{
	size_t i;

	for (i = 0; i + BLAKE3_HASH_SIZE < len; i += BLAKE3_HASH_SIZE)
		memzero_explicit((u8 *)p + i, BLAKE3_HASH_SIZE);
	memzero_explicit((u8 *)p + len - BLAKE3_HASH_SIZE, BLAKE3_HASH_SIZE);
}

/* Copy up to a block. */
static __always_inline void blake3_copy_part(u8 *dst, const u8 *src, size_t len)
{
	if (len > 32) {
		memcpy(dst, src, 32);
		memcpy(dst + len - 32, src + len - 32, 32);
	} else if (len > 16) {
		memcpy(dst, src, 16);
		memcpy(dst + len - 16, src + len - 16, 16);
	} else if (len >= 8) {
		memcpy(dst, src, 8);
		memcpy(dst + len - 8, src + len - 8, 8);
	} else {
		while (len--)
			*dst++ = *src++;
	}
}

#endif /* _BLAKE3_BYTES_H */
