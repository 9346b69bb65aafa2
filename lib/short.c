// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A batch of messages that each end within the first chunk.
 *
 * These need no tree, and so no rows of nodes that would limit how many run
 * side by side.  Each message is one lane, and its chaining value is kept where
 * its digest will go.  Whole blocks are read where they lie.  Only a block that
 * begins in the prefix or the head, and a last one that is not whole, are copied.
 *
 * Every branch and address here depends on lengths alone.
 */
#include "lib/chunk.h"
#include "lib/dispatch.h"

/* So many messages go through their blocks together, and stay in the cache meanwhile. */
#define BLAKE3_SHORT_GROUP	(8 * BLAKE3_MAX_LANES)

/**
 * struct blake3_short - a group of short messages
 * @prefix: what comes before each
 * @heads: what comes between the prefix and each, one after another
 * @in: the messages
 * @out: their digests
 * @n: how many there are
 * @start: where each starts, in bytes from the start of the prefix
 * @end: where each ends
 * @run: the FPU section
 * @job: the job being built
 */
struct blake3_short {
	const struct blake3_tree *prefix;
	const u8 *heads;
	const u8 *const *in;
	u8 (*out)[BLAKE3_HASH_SIZE];
	unsigned int n;
	unsigned int start;
	unsigned int end;
	struct blake3_run run;
	struct blake3_job job;
};

/*
 * Set up the job, but for its input, to compress @nblocks blocks from byte @pos.
 * It then serves the whole group, since only its last run has idle lanes.
 */
static void blake3_short_job(struct blake3_short *group, unsigned int pos, unsigned int nblocks)
{
	const struct blake3_tree *prefix = group->prefix;
	unsigned int done = pos / BLAKE3_BLOCK_SIZE, i;
	struct blake3_job *job = &group->job;

	blake3_job_init(job, NULL, NULL, prefix->flags, 0);
	if (pos + nblocks * BLAKE3_BLOCK_SIZE < group->end) {
		blake3_job_blocks(job, prefix->key, done, nblocks);
	} else {
		blake3_job_last_blocks(job, prefix->key, done, nblocks,
				       min_t(u32, group->end - pos, BLAKE3_BLOCK_SIZE));
		job->last_flags |= BLAKE3_ROOT;
	}
	/* The first job goes on from the prefix's open chunk, if there is one. */
	if (done && done == blake3_blocks_done(prefix->len))
		job->key = prefix->nodes;

	for (i = 0; i < min_t(u32, group->n, BLAKE3_MAX_LANES); i++) {
		job->cv[i] = i * BLAKE3_HASH_SIZE;
		/* Or this becomes a "rep stos", which is slow to start. */
		WRITE_ONCE(job->counter[i], 0);
	}
}

/* Run the job for the @nlanes messages from @first up. */
static inline void blake3_short_run(struct blake3_short *group, unsigned int first,
				    unsigned int nlanes)
{
	group->job.cvs = group->out[first];
	group->job.nlanes = nlanes;
	blake3_run_job(&group->run, &group->job);
}

/* Compress @nblocks whole blocks of each message from byte @pos, where they lie. */
static void blake3_short_in_place(struct blake3_short *group, unsigned int pos,
				  unsigned int nblocks)
{
	size_t offset = pos - group->start;
	unsigned int first, nlanes, i;

	blake3_short_job(group, pos, nblocks);
	group->job.prefetch = 2 * BLAKE3_BLOCK_SIZE;
	for (first = 0; first < group->n; first += nlanes) {
		const u8 *const *in = group->in + first;

		nlanes = min_t(u32, group->n - first, BLAKE3_MAX_LANES);
		for (i = 0; i < nlanes; i++)
			group->job.in[i] = in[i] + offset;
		blake3_short_run(group, first, nlanes);
	}
}

/* Compress one block of each message from byte @pos, by way of a padded copy. */
static noinline_for_stack void blake3_short_copied(struct blake3_short *group, unsigned int pos)
{
	u8 blocks[BLAKE3_MAX_MESSAGES][BLAKE3_BLOCK_SIZE] __uninitialized;
	unsigned int most = min_t(u32, group->n, BLAKE3_MAX_MESSAGES), first, nlanes, i;
	unsigned int head = group->prefix->len, start = group->start;
	/* The block has the head from @head_from to @from, and the message from there to @to. */
	unsigned int to = min_t(u32, group->end, pos + BLAKE3_BLOCK_SIZE);
	unsigned int head_from = max(pos, head), from = min_t(u32, max(pos, start), to);

	blake3_short_job(group, pos, 1);
	for (i = 0; i < most; i++) {
		if (pos < head)
			memcpy(blocks[i], blake3_block(group->prefix, 0), BLAKE3_BLOCK_SIZE);
		else
			blake3_zero(blocks[i], BLAKE3_BLOCK_SIZE);
		group->job.in[i] = blocks[i];
	}
	for (first = 0; first < group->n; first += nlanes) {
		const u8 *const *in = group->in + first;

		nlanes = min(group->n - first, most);
		for (i = 0; head_from < from && i < nlanes; i++)
			blake3_copy_part(blocks[i] + (head_from - pos),
					 group->heads + (first + i) * (start - head) +
					 (head_from - head), from - head_from);
		for (i = 0; from < to && i < nlanes; i++)
			blake3_copy_part(blocks[i] + (from - pos), in[i] + (from - start),
					 to - from);
		blake3_short_run(group, first, nlanes);
	}
	memzero_explicit(blocks, most * BLAKE3_BLOCK_SIZE);
}

static void blake3_short_group(struct blake3_short *group)
{
	unsigned int pos = blake3_blocks_done(group->prefix->len) * BLAKE3_BLOCK_SIZE, nblocks;

	do {
		nblocks = pos < group->start ? 0 : (group->end - pos) / BLAKE3_BLOCK_SIZE;
		if (nblocks)
			blake3_short_in_place(group, pos, nblocks);
		else
			blake3_short_copied(group, pos);
		pos += (nblocks ?: 1) * BLAKE3_BLOCK_SIZE;
	} while (pos < group->end);
}

/* As blake3_absorb_many(), if @prefix, a head and a message are together a chunk or less. */
noinline_for_stack void blake3_short_many(const struct blake3_tree *prefix, const u8 *heads,
					  unsigned int head_len, const u8 *const in[],
					  unsigned int len, size_t n,
					  u8 out[][BLAKE3_HASH_SIZE])
{
	struct blake3_short group __uninitialized;
	size_t i;

	group.prefix = prefix;
	group.start = prefix->len + head_len;
	group.end = group.start + len;
	blake3_run_begin(&group.run);
	for (i = 0; i < n; i += group.n) {
		group.heads = head_len ? heads + i * head_len : NULL;
		group.in = in + i;
		group.out = out + i;
		group.n = min_t(size_t, n - i, BLAKE3_SHORT_GROUP);
		blake3_short_group(&group);
	}
	blake3_run_end(&group.run);
}
