// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The digests of all the blocks on one level, in batches and on all cores. */
#include "volume.h"

/* One read stays in the CPU's cache, and one job makes one sizeable write. */
#define READ_SIZE	(128 * KiB)
#define JOB_SIZE	(1 * MiB)
#define JOB_BLOCKS	256

struct pass {
	const struct params *params;
	struct extent in;
	size_t read_blocks;
	u64 next, end;
	bool salvage;
	digests_fn *take;
	void *arg;
};

struct job {
	u64 first;
	size_t count;
	u8 digests[JOB_BLOCKS][DIGEST_SIZE];
};

unsigned int max_threads;

struct extent level_extent(const struct volume *v, int level)
{
	size_t size = v->params.hash_block_size;

	if (level == DATA_LEVEL)
		return (struct extent){ &v->data, 0, v->params.data_blocks,
					v->params.data_block_size };
	return (struct extent){ &v->hash, v->tree.level[level].start * size,
				v->tree.level[level].blocks, size };
}

bool block_place(const struct volume *v, u64 number, int *level, u64 *index)
{
	for (*level = DATA_LEVEL; *level < v->tree.levels; ++*level) {
		*index = number - block_number(v, *level, 0);
		if (*index < level_extent(v, *level).blocks)
			return true;
	}
	return false;
}

/* Format 1 puts the salt before each block, and format 0 after it. */
static size_t suffix_size(const struct params *p)
{
	return p->hash_type ? 0 : p->salt_size;
}

/* A suffix is added in @room, which may begin at @blocks.  @count is at most JOB_BLOCKS. */
static void digest_batch(const struct params *p, const u8 *blocks, size_t size, size_t count,
			 u8 *room, u8 digests[][DIGEST_SIZE])
{
	size_t suffix = suffix_size(p), stride = size + suffix;
	const u8 *messages[JOB_BLOCKS];
	struct blake3_ctx prefix;

	blake3_init(&prefix);
	blake3_update(&prefix, p->salt, p->salt_size - suffix);
	/* Last block first, so that none is moved onto another. */
	for (size_t i = count; i--;) {
		messages[i] = blocks + i * size;
		if (!suffix)
			continue;
		messages[i] = memmove(room + i * stride, messages[i], size);
		memcpy(room + i * stride + size, p->salt, suffix);
	}
	blake3_finup_many(&prefix, messages, stride, count, digests);
}

/* The digests of @count blocks that lie one after another in memory. */
void digest_blocks(const struct params *p, const u8 *blocks, size_t size, size_t count,
		   void *digests)
{
	__autofree u8 *room = suffix_size(p) ? xresize(NULL, count, size + suffix_size(p)) : NULL;

	for (size_t at = 0; at < count; at += JOB_BLOCKS)
		digest_batch(p, blocks + at * size, size, MIN(count - at, JOB_BLOCKS), room,
			     digests + at * DIGEST_SIZE);
}

bool block_matches(const struct params *p, const u8 *block, size_t size, const u8 *digest)
{
	u8 actual[DIGEST_SIZE];

	digest_blocks(p, block, size, 1, actual);
	return !memcmp(actual, digest, DIGEST_SIZE);
}

static bool next_job(void *arg, void *item, void *buf)
{
	struct pass *pass = arg;
	struct job *job = item;

	job->first = pass->next;
	job->count = MIN(MIN(JOB_SIZE / pass->in.block_size, JOB_BLOCKS),
			 pass->end - pass->next);
	pass->next += job->count;
	return job->count;
}

static void hash_job(void *arg, void *item, void *buf)
{
	const struct pass *pass = arg;
	size_t size = pass->in.block_size;
	struct job *job = item;
	u8 *blocks = buf;

	for (size_t at = 0; at < job->count; at += pass->read_blocks) {
		size_t n = MIN(pass->read_blocks, job->count - at);
		u64 offset = pass->in.offset + (job->first + at) * size;
		bool whole = true, lost[JOB_BLOCKS];

		if (pass->salvage)
			whole = device_salvage(pass->in.dev, blocks, n * size, offset, size, lost);
		else
			device_read(pass->in.dev, blocks, n * size, offset);
		digest_batch(pass->params, blocks, size, n, blocks, &job->digests[at]);
		for (size_t i = 0; !whole && i < n; i++)
			if (lost[i])
				memset(job->digests[at + i], 0, DIGEST_SIZE);
	}
}

static int end_job(void *arg, void *item, void *buf)
{
	const struct pass *pass = arg;
	const struct job *job = item;

	pass->take(pass->arg, job->first, (const u8 *)job->digests, job->count);
	progress_add(job->count * pass->in.block_size);
	return 0;
}

static void run_pass(const struct volume *v, struct pass *pass)
{
	struct pipeline pipeline = {
		.next = next_job,
		.work = hash_job,
		.done = end_job,
		.job_size = sizeof(struct job),
		.threads = max_threads,
	};

	pass->params = &v->params;
	pass->read_blocks = howmany(READ_SIZE, pass->in.block_size);
	pipeline.buf_size = pass->read_blocks * (pass->in.block_size + suffix_size(&v->params));
	pipeline_run(&pipeline, pass);
}

/* Pass the digests to @take in order, one call at a time. */
void hash_level(const struct volume *v, int level, digests_fn *take, void *arg)
{
	struct pass pass = { .in = level_extent(v, level), .take = take, .arg = arg };

	pass.end = pass.in.blocks;
	run_pass(v, &pass);
}

void hash_readable(const struct volume *v, u64 first, u64 count, digests_fn *take, void *arg)
{
	struct pass pass = {
		.in = level_extent(v, DATA_LEVEL),
		.next = first,
		.end = first + count,
		.salvage = true,
		.take = take,
		.arg = arg,
	};

	run_pass(v, &pass);
}
