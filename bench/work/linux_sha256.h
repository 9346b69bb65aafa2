/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How to call the SHA-256 routines that the benchmarks take from Linux's source. */
#ifndef _BENCH_LINUX_SHA256_H
#define _BENCH_LINUX_SHA256_H

#include <string.h>

#include "work.h"

struct linux_sha256_ctx {
	uint32_t state[8];
	uint64_t length;
	uint8_t held[64];
};

typedef void linux_sha256_blocks(uint32_t *state, const void *in, size_t nblocks);
typedef void linux_sha256_pair(const struct linux_sha256_ctx *ctx, const void *in0,
			       const void *in1, int len, void *out0, void *out1);

/* A context that holds the salt. */
static inline struct linux_sha256_ctx linux_sha256_start(const struct work *w)
{
	struct linux_sha256_ctx ctx = {
		.state = { 0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
			   0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19 },
		.length = w->salt,
	};

	memcpy(ctx.held, w->in, w->salt);
	return ctx;
}

#endif /* _BENCH_LINUX_SHA256_H */
