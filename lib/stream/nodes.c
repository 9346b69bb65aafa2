// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The chaining values of single chunks and parents, for those who store the
 * tree or check a stored one.
 */
#include <crypto/blake3_stream.h>

#include "lib/chunk.h"
#include "lib/dispatch.h"
#include "lib/stream/nodes.h"

/* Number the lanes from @counter up in steps of @step, and put their results in order. */
static void blake3_nodes_job(struct blake3_job *job, u32 flags, u64 counter,
			     unsigned int step, u8 cvs[][BLAKE3_HASH_SIZE])
{
	unsigned int lane;

	blake3_job_init(job, cvs[0], blake3_iv, flags, counter);
	for (lane = 0; lane < job->nlanes; lane++) {
		job->cv[lane] = lane * BLAKE3_HASH_SIZE;
		job->counter[lane] = lower_32_bits(counter) + lane * step;
	}
}

static void blake3_nodes_run(struct blake3_job *job)
{
	struct blake3_run run __uninitialized;

	blake3_run_begin(&run);
	blake3_run_job(&run, job);
	blake3_run_end(&run);
}

static void blake3_run_chunks(struct blake3_job *job, u64 first_chunk, u8 cvs[][BLAKE3_HASH_SIZE])
{
	blake3_nodes_job(job, 0, first_chunk, 1, cvs);
	blake3_job_blocks(job, blake3_iv, 0, BLAKE3_CHUNK_BLOCKS);
	job->prefetch = job->nlanes * BLAKE3_CHUNK_SIZE;
	blake3_nodes_run(job);
}

void blake3_run_parents(struct blake3_job *job, u32 flags, u8 cvs[][BLAKE3_HASH_SIZE])
{
	blake3_nodes_job(job, BLAKE3_PARENT | flags, 0, 0, cvs);
	blake3_nodes_run(job);
}

/* Replace the first 2 * @n of @cvs with their @n parents. */
static void blake3_pair_up(struct blake3_job *job, unsigned int n, u32 flags,
			   u8 cvs[][BLAKE3_HASH_SIZE])
{
	for (job->nlanes = 0; job->nlanes < n; job->nlanes++)
		job->in[job->nlanes] = cvs[2 * job->nlanes];
	blake3_run_parents(job, flags, cvs);
}

void blake3_run_groups(struct blake3_job *job, u64 first_chunk, unsigned int level,
		       u8 cvs[][BLAKE3_HASH_SIZE])
{
	unsigned int n = job->nlanes << level, lane;

	for (lane = n; level && lane--; )
		job->in[lane] = job->in[lane >> level] +
				(lane & ((1U << level) - 1)) * BLAKE3_CHUNK_SIZE;
	job->nlanes = n;
	blake3_run_chunks(job, first_chunk, cvs);
	for (; level; level--, n /= 2)
		blake3_pair_up(job, n / 2, 0, cvs);
}

static void blake3_run_last_chunk(const u8 *in, size_t len, u64 chunk, u32 flags,
				  u8 cv[BLAKE3_HASH_SIZE])
{
	blake3_chunk_digest(blake3_iv, flags, in, len, cv, chunk);
}

static void blake3_run_adjacent(struct blake3_job *job, const u8 *data, size_t len,
				u64 first_chunk, u8 cvs[][BLAKE3_HASH_SIZE])
{
	while (len >= BLAKE3_CHUNK_SIZE) {
		size_t most = blake3_before_carry(first_chunk, BLAKE3_MAX_LANES);
		size_t n = min_t(size_t, len / BLAKE3_CHUNK_SIZE, most);

		for (job->nlanes = 0; job->nlanes < n; data += BLAKE3_CHUNK_SIZE)
			job->in[job->nlanes++] = data;
		blake3_run_chunks(job, first_chunk, cvs);
		first_chunk += n;
		cvs += n;
		len -= n * BLAKE3_CHUNK_SIZE;
	}
	if (len)
		blake3_run_last_chunk(data, len, first_chunk, 0, cvs[0]);
}

void blake3_hash_chunks(const void *in, size_t len, u64 first_chunk,
			u8 cvs[][BLAKE3_HASH_SIZE])
{
	struct blake3_job job __uninitialized;

	blake3_run_adjacent(&job, in, len, first_chunk, cvs);
}
EXPORT_SYMBOL_GPL(blake3_hash_chunks);

/* Hash a subtree that has no more chunks than a job holds, to @cvs[0]. */
static void blake3_run_stretch(struct blake3_job *job, const u8 *in, size_t len, u64 first_chunk,
			       u32 flags, u8 cvs[][BLAKE3_HASH_SIZE])
{
	unsigned int n;

	blake3_run_adjacent(job, in, len, first_chunk, cvs);
	for (n = DIV_ROUND_UP(len, BLAKE3_CHUNK_SIZE); n > 1; n -= n / 2) {
		blake3_pair_up(job, n / 2, n == 2 ? flags : 0, cvs);
		if (n % 2)
			memcpy(cvs[n / 2], cvs[n - 1], BLAKE3_HASH_SIZE);
	}
}

/* The stack has a value for each bit that is set in the number of stretches so far. */
noinline_for_stack void blake3_run_one_group(struct blake3_job *job, const u8 *in, size_t len,
					     u64 first_chunk, u32 flags,
					     u8 cvs[][BLAKE3_HASH_SIZE])
{
	const size_t stretch = BLAKE3_MAX_LANES * BLAKE3_CHUNK_SIZE;
	u8 stack[7][BLAKE3_HASH_SIZE] __uninitialized;
	unsigned int depth = 0;
	u64 count = 0;
	size_t done, n;

	static_assert(BLAKE3_MAX_GROUP_SIZE / BLAKE3_CHUNK_SIZE / BLAKE3_MAX_LANES <= 1 << 6);
	if (len <= BLAKE3_CHUNK_SIZE) {
		blake3_run_last_chunk(in, len, first_chunk, flags, cvs[0]);
		return;
	}
	for (done = 0; done < len; first_chunk += BLAKE3_MAX_LANES) {
		n = min(len - done, stretch);
		blake3_run_stretch(job, in + done, n, first_chunk, n == len ? flags : 0, cvs);
		memcpy(stack[depth++], cvs[0], BLAKE3_HASH_SIZE);
		done += n;
		count++;
		for (; depth > (done < len ? hweight64(count) : 1); depth--)
			blake3_pair_up(job, 1, done == len && depth == 2 ? flags : 0,
				       stack + depth - 2);
	}
	memcpy(cvs[0], stack[0], BLAKE3_HASH_SIZE);
	memzero_explicit(stack, sizeof(stack));
}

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
