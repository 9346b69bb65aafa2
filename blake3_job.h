/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The job, which is the unit of work that the core gives to a backend.  Both C
 * and assembly include this file.
 */
#ifndef _BLAKE3_JOB_H
#define _BLAKE3_JOB_H

#define BLAKE3_IV0		0x6a09e667
#define BLAKE3_IV1		0xbb67ae85
#define BLAKE3_IV2		0x3c6ef372
#define BLAKE3_IV3		0xa54ff53a

/* A 32-bit kernel has small stack frames, and its CPUs have narrow vectors. */
#if __SIZEOF_POINTER__ == 8
#define BLAKE3_MAX_LANES	32
#else
#define BLAKE3_MAX_LANES	16
#endif

/* The offsets in struct blake3_job, for assembly. */
#define BLAKE3_JOB_CVS		0
#define BLAKE3_JOB_KEY		__SIZEOF_POINTER__
#define BLAKE3_JOB_NLANES	(2 * __SIZEOF_POINTER__)
#define BLAKE3_JOB_NBLOCKS	(BLAKE3_JOB_NLANES + 4)
#define BLAKE3_JOB_COUNTER_HI	(BLAKE3_JOB_NLANES + 8)
#define BLAKE3_JOB_BLOCK_LEN	(BLAKE3_JOB_NLANES + 12)
#define BLAKE3_JOB_FLAGS	(BLAKE3_JOB_NLANES + 16)
#define BLAKE3_JOB_FIRST_FLAGS	(BLAKE3_JOB_NLANES + 20)
#define BLAKE3_JOB_LAST_FLAGS	(BLAKE3_JOB_NLANES + 24)
#define BLAKE3_JOB_PREFETCH	(BLAKE3_JOB_NLANES + 28)
#define BLAKE3_JOB_IN		(BLAKE3_JOB_NLANES + 32)
#define BLAKE3_JOB_CV		(BLAKE3_JOB_IN + __SIZEOF_POINTER__ * BLAKE3_MAX_LANES)
#define BLAKE3_JOB_COUNTER	(BLAKE3_JOB_CV + 4 * BLAKE3_MAX_LANES)

#ifndef __ASSEMBLER__

#include <blake3_compat.h>
#include <crypto/blake3.h>

#define BLAKE3_CHUNK_BLOCKS	(BLAKE3_CHUNK_SIZE / BLAKE3_BLOCK_SIZE)

enum blake3_flags {
	BLAKE3_CHUNK_START		= 1 << 0,
	BLAKE3_CHUNK_END		= 1 << 1,
	BLAKE3_PARENT			= 1 << 2,
	BLAKE3_ROOT			= 1 << 3,
	BLAKE3_KEYED_HASH		= 1 << 4,
#ifndef BLAKE3_MAINLINE
	BLAKE3_DERIVE_KEY_CONTEXT	= 1 << 5,
	BLAKE3_DERIVE_KEY_MATERIAL	= 1 << 6,
#endif
};

/**
 * struct blake3_job - independent runs of blocks, to be compressed side by side
 * @cvs: the base for @cv
 * @key: the chaining value that every lane starts from, or NULL if each lane
 *	 goes on from the value stored at its @cv
 * @nlanes: number of lanes, 1 to %BLAKE3_MAX_LANES
 * @nblocks: number of blocks in each lane, 1 to 16
 * @counter_hi: the high word of every lane's counter.  No backend has a carry
 *		to get wrong, because no job spans a multiple of 2^32.
 * @block_len: the length to declare for each block.  All 64 bytes are read.
 * @flags: flags for every block
 * @first_flags: more flags for the first block
 * @last_flags: more flags for the last block
 * @prefetch: distance from a block to input that will be wanted soon; a hint
 * @in: each lane's first block, at any alignment
 * @cv: where each lane's result goes, in bytes from @cvs.  If @nblocks is 1,
 *	it may overlap the input of this lane or an earlier one.
 * @counter: the low word of each lane's counter
 *
 * A lane is a chunk, a part of one, or a parent, of any message.  Chaining
 * values are little-endian in memory, so two side by side are a parent's block.
 */
struct blake3_job {
	u8 *cvs;
	const u8 *key;
	u32 nlanes;
	u32 nblocks;
	u32 counter_hi;
	u32 block_len;
	u32 flags;
	u32 first_flags;
	u32 last_flags;
	u32 prefetch;
	const u8 *in[BLAKE3_MAX_LANES];
	u32 cv[BLAKE3_MAX_LANES];
	u32 counter[BLAKE3_MAX_LANES];
};

#define BLAKE3_JOB_ASSERT(member, offset) \
	static_assert(offsetof(struct blake3_job, member) == (offset))

BLAKE3_JOB_ASSERT(cvs, BLAKE3_JOB_CVS);
BLAKE3_JOB_ASSERT(key, BLAKE3_JOB_KEY);
BLAKE3_JOB_ASSERT(nlanes, BLAKE3_JOB_NLANES);
BLAKE3_JOB_ASSERT(nblocks, BLAKE3_JOB_NBLOCKS);
BLAKE3_JOB_ASSERT(counter_hi, BLAKE3_JOB_COUNTER_HI);
BLAKE3_JOB_ASSERT(block_len, BLAKE3_JOB_BLOCK_LEN);
BLAKE3_JOB_ASSERT(flags, BLAKE3_JOB_FLAGS);
BLAKE3_JOB_ASSERT(first_flags, BLAKE3_JOB_FIRST_FLAGS);
BLAKE3_JOB_ASSERT(last_flags, BLAKE3_JOB_LAST_FLAGS);
BLAKE3_JOB_ASSERT(prefetch, BLAKE3_JOB_PREFETCH);
BLAKE3_JOB_ASSERT(in, BLAKE3_JOB_IN);
BLAKE3_JOB_ASSERT(cv, BLAKE3_JOB_CV);
BLAKE3_JOB_ASSERT(counter, BLAKE3_JOB_COUNTER);

/*
 * Set up all of a job but its lanes, for one whole block in each.  @counter is
 * that of any lane, since they all have the same high word.
 */
static inline void blake3_job_init(struct blake3_job *job, u8 *cvs, const u8 *key,
				   u32 flags, u64 counter)
{
	job->cvs = cvs;
	job->key = key;
	job->nblocks = 1;
	job->counter_hi = upper_32_bits(counter);
	job->block_len = BLAKE3_BLOCK_SIZE;
	job->flags = flags;
	job->first_flags = 0;
	job->last_flags = 0;
	job->prefetch = 0;
}

/* Make the lanes chunks, and run the @nblocks blocks after the first @done of each. */
static inline void blake3_job_blocks(struct blake3_job *job, const u8 *key,
				     unsigned int done, unsigned int nblocks)
{
	job->key = done ? NULL : key;
	job->nblocks = nblocks;
	job->first_flags = done ? 0 : BLAKE3_CHUNK_START;
	job->last_flags = done + nblocks == BLAKE3_CHUNK_BLOCKS ? BLAKE3_CHUNK_END : 0;
}

/*
 * The same, for blocks that end the message.  The last has @len bytes, and is
 * padded with zeros.  If it is not whole, it must be the job's only block.
 */
static inline void blake3_job_last_blocks(struct blake3_job *job, const u8 *key,
					  unsigned int done, unsigned int nblocks,
					  unsigned int len)
{
	blake3_job_blocks(job, key, done, nblocks);
	job->block_len = len;
	job->last_flags = BLAKE3_CHUNK_END;
}

/* How many of the @n counters from @counter up may share a job.  @n is not 0. */
static inline unsigned int blake3_before_carry(u64 counter, unsigned int n)
{
	return min_t(u32, n - 1, ~lower_32_bits(counter)) + 1;
}

#endif /* !__ASSEMBLER__ */
#endif /* _BLAKE3_JOB_H */
