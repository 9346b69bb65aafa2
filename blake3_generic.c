// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The BLAKE3 compression function in portable C.
 */
#include "blake3_arch.h"

/* The message permutation, applied 0 to 6 times. */
static const u8 blake3_schedule[7][16] = {
	{ 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 },
	{ 2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8 },
	{ 3, 4, 10, 12, 13, 2, 7, 14, 6, 5, 9, 0, 11, 15, 8, 1 },
	{ 10, 7, 12, 9, 14, 3, 13, 15, 4, 0, 11, 2, 5, 8, 1, 6 },
	{ 12, 13, 9, 11, 15, 10, 14, 8, 7, 2, 5, 3, 0, 1, 6, 4 },
	{ 9, 14, 11, 5, 8, 12, 15, 1, 13, 3, 0, 10, 2, 6, 4, 7 },
	{ 11, 15, 5, 0, 1, 9, 8, 6, 14, 10, 2, 12, 3, 4, 7, 13 },
};

static __always_inline void blake3_half_g(u32 v[16], int a, int b, int c, int d,
					  u32 word, int rot_d, int rot_b)
{
	u32 sum = v[a] + word;

	/* b is the last to be ready: keep the compiler from adding it first. */
	OPTIMIZER_HIDE_VAR(sum);
	v[a] = sum + v[b];
	v[d] = ror32(v[d] ^ v[a], rot_d);
	v[c] += v[d];
	v[b] = ror32(v[b] ^ v[c], rot_b);
}

static __always_inline void blake3_g(u32 v[16], int a, int b, int c, int d,
				     const u8 *block, const u8 words[2])
{
	blake3_half_g(v, a, b, c, d, get_unaligned_le32(block + 4 * words[0]), 16, 12);
	blake3_half_g(v, a, b, c, d, get_unaligned_le32(block + 4 * words[1]), 8, 7);
}

static __always_inline void blake3_round(u32 v[16], const u8 *block, int round)
{
	const u8 *words = blake3_schedule[round];

	/* Reloading a word is cheaper than the spill that would keep it. */
	barrier();
	blake3_g(v, 0, 4, 8, 12, block, words + 0);
	blake3_g(v, 1, 5, 9, 13, block, words + 2);
	blake3_g(v, 2, 6, 10, 14, block, words + 4);
	blake3_g(v, 3, 7, 11, 15, block, words + 6);
	blake3_g(v, 0, 5, 10, 15, block, words + 8);
	blake3_g(v, 1, 6, 11, 12, block, words + 10);
	blake3_g(v, 2, 7, 8, 13, block, words + 12);
	blake3_g(v, 3, 4, 9, 14, block, words + 14);
}

static __always_inline void blake3_put_xor(u8 *out, const u32 x[4], const u32 y[4])
{
	put_unaligned_le32(x[0] ^ y[0], out);
	put_unaligned_le32(x[1] ^ y[1], out + 4);
	put_unaligned_le32(x[2] ^ y[2], out + 8);
	put_unaligned_le32(x[3] ^ y[3], out + 12);
}

/*
 * Write the new chaining value to @out, which may overlap @cv or @block.
 *
 * Where unaligned loads are slow, the compiler reads each word as four bytes, in
 * every round.  So there, a block that is not aligned is copied first.
 */
static void blake3_compress_block(const struct blake3_job *job, const u8 *cv,
				  const u8 *block, u32 counter, u32 flags,
				  u8 *out, bool extend)
{
	u32 v[16] = {
		get_unaligned_le32(cv), get_unaligned_le32(cv + 4),
		get_unaligned_le32(cv + 8), get_unaligned_le32(cv + 12),
		get_unaligned_le32(cv + 16), get_unaligned_le32(cv + 20),
		get_unaligned_le32(cv + 24), get_unaligned_le32(cv + 28),
		BLAKE3_IV0, BLAKE3_IV1, BLAKE3_IV2, BLAKE3_IV3,
		counter, job->counter_hi, job->block_len, flags,
	};
	u32 copy[BLAKE3_BLOCK_SIZE / sizeof(u32)] __uninitialized;
	bool copied = BLAKE3_UNALIGNED_IS_SLOW &&
		      (unsigned long)block % sizeof(u32);

	if (copied)
		block = memcpy(copy, block, sizeof(copy));
	if (BLAKE3_UNALIGNED_IS_SLOW)
		block = __builtin_assume_aligned(block, sizeof(u32));

	blake3_round(v, block, 0);
	blake3_round(v, block, 1);
	blake3_round(v, block, 2);
	blake3_round(v, block, 3);
	blake3_round(v, block, 4);
	blake3_round(v, block, 5);
	blake3_round(v, block, 6);

	blake3_put_xor(out, v, v + 8);
	blake3_put_xor(out + 16, v + 4, v + 12);
#ifndef BLAKE3_MAINLINE
	/* The rest of an output block follows.  In this case @out may overlap nothing. */
	if (extend) {
		const u32 h[8] = {
			get_unaligned_le32(cv), get_unaligned_le32(cv + 4),
			get_unaligned_le32(cv + 8), get_unaligned_le32(cv + 12),
			get_unaligned_le32(cv + 16), get_unaligned_le32(cv + 20),
			get_unaligned_le32(cv + 24), get_unaligned_le32(cv + 28),
		};

		blake3_put_xor(out + 32, v + 8, h);
		blake3_put_xor(out + 48, v + 12, h + 4);
	}
#endif
	if (copied)
		memzero_explicit(copy, sizeof(copy));
}

void blake3_generic_compress(const struct blake3_job *job, size_t first)
{
	unsigned int lane, left;

	for (lane = first; lane < job->nlanes; lane++) {
		u8 *out = job->cvs + job->cv[lane];
		const u8 *cv = job->key ?: out;
		const u8 *block = job->in[lane];
		u32 flags = job->flags | job->first_flags;

		for (left = job->nblocks; left; left--) {
			if (left == 1)
				flags |= job->last_flags;
			blake3_compress_block(job, cv, block, job->counter[lane],
					      flags, out, false);
			block += BLAKE3_BLOCK_SIZE;
			flags = job->flags;
			cv = out;
		}
	}
}

#ifndef BLAKE3_MAINLINE
void blake3_generic_expand(const struct blake3_job *job, u8 *out, size_t nblocks)
{
	unsigned int i;

	for (i = 0; i < nblocks; i++, out += BLAKE3_BLOCK_SIZE)
		blake3_compress_block(job, job->key, job->in[0],
				      job->counter[0] + i, job->flags, out, true);
}
#endif
