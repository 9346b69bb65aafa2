/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The work that the benchmark times, and the implementations that do it.
 */
#ifndef _BENCH_CONTENDERS_H
#define _BENCH_CONTENDERS_H

#include <stdbool.h>

#include <crypto/blake3.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;

#define SALT_SIZE	32
#define BATCH_BLOCKS	16
#define PIECE_SIZE	4096

enum work {
	WORK_HASH,	/* one message of len bytes */
	WORK_SALTED,	/* a salt, and then len bytes in a second update */
	WORK_BATCH,	/* BATCH_BLOCKS of those, from consecutive blocks */
	WORK_PIECES,	/* len bytes in updates of PIECE_SIZE */
	WORK_OUTPUT,	/* len bytes of extendable output */
	NUM_WORKS
};

typedef void (*work_fn)(const u8 *in, size_t len, u8 *out);

/**
 * struct contender - an implementation
 * @name: its name in the results
 * @algorithm: contenders that share this must give the same output
 * @usable: whether it can run on this CPU; NULL for always
 * @works: what it can do; NULL for what it cannot
 */
struct contender {
	const char *name;
	const char *algorithm;
	bool (*usable)(void);
	work_fn works[NUM_WORKS];
};

/* Linux's two-at-a-time SHA-256, and the context that it reads. */
struct linux_sha256_ctx {
	u32 state[8];
	u64 bytecount;
	u8 buf[64];
};

void sha256_ni_finup2x(const struct linux_sha256_ctx *ctx, const u8 *data1,
		       const u8 *data2, int len, u8 out1[32], u8 out2[32]);

/* Ends with an entry that has no name. */
extern const struct contender contenders[];

#endif /* _BENCH_CONTENDERS_H */
