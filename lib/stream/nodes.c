// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The chaining values of single chunks and parents, for those who store the
 * tree or check a stored one.
 */
#include <crypto/blake3_stream.h>

#include "blake3_backend.h"
#include "blake3_nodes.h"
#include "blake3_tree.h"

/* Set up whole blocks from the IV, with no flags and the results in order. */
static void blake3_nodes_job(struct blake3_job *job, unsigned int nblocks, u64 counter,
			     unsigned int step, u8 cvs[][BLAKE3_HASH_SIZE])
{
	unsigned int lane;

	for (lane = 0; lane < job->nlanes; lane++) {
		job->cv[lane] = lane * BLAKE3_HASH_SIZE;
		job->counter[lane] = lower_32_bits(counter) + lane * step;
	}
	job->cvs = cvs[0];
	job->key = blake3_iv;
	job->nblocks = nblocks;
	job->counter_hi = upper_32_bits(counter);
	job->block_len = BLAKE3_BLOCK_SIZE;
	job->flags = 0;
	job->first_flags = 0;
	job->last_flags = 0;
	job->prefetch = 0;
}

static noinline_for_stack void blake3_nodes_run(struct blake3_job *job)
{
	struct blake3_run run __uninitialized;

	blake3_run_begin(&run);
	blake3_arch_compress(&run, job);
	blake3_run_end(&run);
}

void blake3_run_chunks(struct blake3_job *job, u64 first_chunk, u8 cvs[][BLAKE3_HASH_SIZE])
{
	blake3_nodes_job(job, BLAKE3_CHUNK_BLOCKS, first_chunk, 1, cvs);
	job->first_flags = BLAKE3_CHUNK_START;
	job->last_flags = BLAKE3_CHUNK_END;
	job->prefetch = job->nlanes * BLAKE3_CHUNK_SIZE;
	blake3_nodes_run(job);
}

void blake3_run_parents(struct blake3_job *job, u32 flags, u8 cvs[][BLAKE3_HASH_SIZE])
{
	blake3_nodes_job(job, 1, 0, 0, cvs);
	job->flags = BLAKE3_PARENT | flags;
	blake3_nodes_run(job);
}

void blake3_run_last_chunk(struct blake3_job *job, const u8 *in, size_t len, u64 chunk,
			   u32 flags, u8 cv[][BLAKE3_HASH_SIZE])
{
	unsigned int before = len ? (len - 1) / BLAKE3_BLOCK_SIZE : 0;
	u8 block[BLAKE3_BLOCK_SIZE] = {};

	job->nlanes = 1;
	job->in[0] = in;
	blake3_nodes_job(job, before, chunk, 0, cv);
	job->first_flags = BLAKE3_CHUNK_START;
	if (before) {
		blake3_nodes_run(job);
		job->key = NULL;
		job->first_flags = 0;
	}

	job->block_len = len - before * BLAKE3_BLOCK_SIZE;
	memcpy(block, in + before * BLAKE3_BLOCK_SIZE, job->block_len);
	job->in[0] = block;
	job->nblocks = 1;
	job->last_flags = BLAKE3_CHUNK_END | flags;
	blake3_nodes_run(job);
	memzero_explicit(block, sizeof(block));
}

void blake3_hash_chunks(const void *in, size_t len, u64 first_chunk,
			u8 cvs[][BLAKE3_HASH_SIZE])
{
	struct blake3_job job __uninitialized;
	const u8 *data = in;

	while (len >= BLAKE3_CHUNK_SIZE) {
		u32 until_carry = ~lower_32_bits(first_chunk);
		size_t most = min_t(u32, until_carry, BLAKE3_MAX_LANES - 1) + 1;
		size_t n = min_t(size_t, len / BLAKE3_CHUNK_SIZE, most);

		for (job.nlanes = 0; job.nlanes < n; data += BLAKE3_CHUNK_SIZE)
			job.in[job.nlanes++] = data;
		blake3_run_chunks(&job, first_chunk, cvs);
		first_chunk += n;
		cvs += n;
		len -= n * BLAKE3_CHUNK_SIZE;
	}
	if (len)
		blake3_run_last_chunk(&job, data, len, first_chunk, 0, cvs);
}
EXPORT_SYMBOL_GPL(blake3_hash_chunks);

void blake3_hash_parents(const void *parents, size_t n, u8 cvs[][BLAKE3_HASH_SIZE])
{
	struct blake3_job job __uninitialized;
	const u8 *data = parents;

	while (n) {
		size_t nlanes = min_t(size_t, n, BLAKE3_MAX_LANES);

		for (job.nlanes = 0; job.nlanes < nlanes; data += BLAKE3_PARENT_SIZE)
			job.in[job.nlanes++] = data;
		blake3_run_parents(&job, 0, cvs);
		cvs += nlanes;
		n -= nlanes;
	}
}
EXPORT_SYMBOL_GPL(blake3_hash_parents);

void blake3_hash_root(const void *parent, u8 out[BLAKE3_HASH_SIZE])
{
	struct blake3_job job __uninitialized;

	job.nlanes = 1;
	job.in[0] = parent;
	blake3_run_parents(&job, BLAKE3_ROOT, (void *)out);
}
EXPORT_SYMBOL_GPL(blake3_hash_root);
