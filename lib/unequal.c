// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A batch of messages whose lengths differ.
 *
 * lib/tree.c needs all its messages to be at the same position.  Here each short
 * message has a node for every chunk instead, and a group of messages goes
 * through four stages together: their whole chunks, the blocks of their last
 * chunks, their parents, and their roots.
 *
 * Every branch and address here depends on lengths alone.
 *
 * checkpatch: ignore MACRO_ARG_REUSE
 */
#include "lib/absorb.h"
#include "lib/ctx.h"
#include "lib/dispatch.h"

/* A longer message fills the lanes by itself. */
#define BLAKE3_SHORT_MESSAGE	(16 * BLAKE3_CHUNK_SIZE)
#define BLAKE3_GROUP_NODES	(4 * BLAKE3_MAX_LANES)

/**
 * struct blake3_message - a short message
 * @in: its bytes
 * @out: where its digest goes
 * @whole: number of whole chunks, or 0 if the only chunk is the root
 * @rest: bytes after those chunks
 * @cv: where its first node is, as a job wants it
 * @count: number of its nodes, which falls as they are merged
 */
struct blake3_message {
	const u8 *in;
	u8 *out;
	unsigned int whole;
	unsigned int rest;
	u32 cv;
	unsigned int count;
};

struct blake3_group {
	const struct blake3_tree *mode;
	unsigned int nmsgs;
	unsigned int nnodes;
	struct blake3_message msgs[BLAKE3_MAX_LANES];
	struct blake3_run run;
	struct blake3_job job;
	u8 nodes[BLAKE3_GROUP_NODES * BLAKE3_HASH_SIZE];
};

#define blake3_for_each_message(msg, group) \
	for (msg = (group)->msgs; msg < (group)->msgs + (group)->nmsgs; msg++)

static void blake3_start_stage(struct blake3_group *group, u32 flags)
{
	blake3_job_init(&group->job, group->nodes, group->mode->key, group->mode->flags | flags, 0);
	group->job.prefetch = 2 * BLAKE3_BLOCK_SIZE;
	group->job.nlanes = 0;
}

static void blake3_run_lanes(struct blake3_group *group)
{
	if (group->job.nlanes)
		blake3_run_job(&group->run, &group->job);
	group->job.nlanes = 0;
}

/* Add a lane whose result is node @index of @msg, and run the job if that fills it. */
static void blake3_add_lane(struct blake3_group *group, const struct blake3_message *msg,
			    unsigned int index, const u8 *in, u32 counter)
{
	struct blake3_job *job = &group->job;

	job->in[job->nlanes] = in;
	job->cv[job->nlanes] = msg->cv + index * BLAKE3_HASH_SIZE;
	job->counter[job->nlanes] = counter;
	if (++job->nlanes == BLAKE3_MAX_LANES)
		blake3_run_lanes(group);
}

static void blake3_whole_chunks(struct blake3_group *group)
{
	const struct blake3_message *msg;
	unsigned int i;

	blake3_start_stage(group, 0);
	blake3_job_blocks(&group->job, group->mode->key, 0, BLAKE3_CHUNK_BLOCKS);
	blake3_for_each_message(msg, group)
		for (i = 0; i < msg->whole; i++)
			blake3_add_lane(group, msg, i, msg->in + i * BLAKE3_CHUNK_SIZE, i);
	blake3_run_lanes(group);
}

/* How many blocks after the whole chunks come before the message's last block. */
static unsigned int blake3_leading_blocks(const struct blake3_message *msg)
{
	return msg->rest ? (msg->rest - 1) / BLAKE3_BLOCK_SIZE : 0;
}

static const u8 *blake3_rest(const struct blake3_message *msg, unsigned int block)
{
	return msg->in + msg->whole * BLAKE3_CHUNK_SIZE + block * BLAKE3_BLOCK_SIZE;
}

/* The last chunks start together, and each job runs until the shortest of them drops out. */
static void blake3_last_chunks(struct blake3_group *group)
{
	const struct blake3_message *msg;
	unsigned int done, next;

	blake3_start_stage(group, 0);
	for (done = 0; done < BLAKE3_CHUNK_BLOCKS; done = next) {
		next = BLAKE3_CHUNK_BLOCKS;
		blake3_for_each_message(msg, group)
			if (blake3_leading_blocks(msg) > done)
				next = min(next, blake3_leading_blocks(msg));

		blake3_job_blocks(&group->job, group->mode->key, done, next - done);
		blake3_for_each_message(msg, group)
			if (blake3_leading_blocks(msg) > done)
				blake3_add_lane(group, msg, msg->whole, blake3_rest(msg, done),
						msg->whole);
		blake3_run_lanes(group);
	}
}

/* A job has one block length for all its lanes, so each last block runs alone. */
static void blake3_last_block(struct blake3_group *group, const struct blake3_message *msg)
{
	unsigned int done = blake3_leading_blocks(msg);
	unsigned int len = msg->rest - done * BLAKE3_BLOCK_SIZE;
	u8 block[BLAKE3_BLOCK_SIZE] = {};

	if (len)
		memcpy(block, blake3_rest(msg, done), len);
	blake3_start_stage(group, msg->whole ? 0 : BLAKE3_ROOT);
	blake3_job_last_blocks(&group->job, group->mode->key, done, 1, len);
	blake3_add_lane(group, msg, msg->whole, block, msg->whole);
	blake3_run_lanes(group);
	memzero_explicit(block, sizeof(block));
}

/*
 * Turn the pairs of nodes into parents, in each message that has over @above nodes.  A node
 * with no sibling moves up a level as it is.  Return whether there was any such message.
 */
static bool blake3_merge_level(struct blake3_group *group, unsigned int above, u32 flags)
{
	struct blake3_message *msg;
	bool found = false;
	unsigned int i;

	blake3_start_stage(group, BLAKE3_PARENT | flags);
	blake3_for_each_message(msg, group)
		for (i = 0; msg->count > above && i < msg->count / 2; i++)
			blake3_add_lane(group, msg, i,
					group->nodes + msg->cv + i * BLAKE3_BLOCK_SIZE, 0);
	blake3_run_lanes(group);

	blake3_for_each_message(msg, group) {
		u8 *nodes = group->nodes + msg->cv;

		if (msg->count <= above)
			continue;
		if (msg->count % 2)
			memcpy(nodes + msg->count / 2 * BLAKE3_HASH_SIZE,
			       nodes + (msg->count - 1) * BLAKE3_HASH_SIZE, BLAKE3_HASH_SIZE);
		msg->count = DIV_ROUND_UP(msg->count, 2);
		found = true;
	}
	return found;
}

/* Write the digests of the group's messages, and leave it empty. */
static void blake3_finish_group(struct blake3_group *group)
{
	const struct blake3_message *msg;

	blake3_run_begin(&group->run);
	blake3_whole_chunks(group);
	blake3_last_chunks(group);
	blake3_for_each_message(msg, group)
		if (msg->count > msg->whole)
			blake3_last_block(group, msg);
	while (blake3_merge_level(group, 2, 0))
		;
	blake3_merge_level(group, 1, BLAKE3_ROOT);
	blake3_run_end(&group->run);

	blake3_for_each_message(msg, group)
		memcpy(msg->out, group->nodes + msg->cv, BLAKE3_HASH_SIZE);
	memzero_explicit(group->nodes, group->nnodes * BLAKE3_HASH_SIZE);
	group->nmsgs = 0;
	group->nnodes = 0;
}

static void blake3_add_message(struct blake3_group *group, const u8 *in, unsigned int len, u8 *out)
{
	unsigned int whole = len > BLAKE3_CHUNK_SIZE ? len / BLAKE3_CHUNK_SIZE : 0;
	unsigned int count = DIV_ROUND_UP(len, BLAKE3_CHUNK_SIZE) ?: 1;

	if (group->nmsgs == ARRAY_SIZE(group->msgs) || group->nnodes + count > BLAKE3_GROUP_NODES)
		blake3_finish_group(group);
	group->msgs[group->nmsgs++] = (struct blake3_message){
		.in	= in,
		.out	= out,
		.whole	= whole,
		.rest	= len - whole * BLAKE3_CHUNK_SIZE,
		.cv	= group->nnodes * BLAKE3_HASH_SIZE,
		.count	= count,
	};
	group->nnodes += count;
}

void blake3_finup_unequal(const struct blake3_ctx *prefix, const u8 *const in[],
			  const size_t len[], size_t n, u8 out[][BLAKE3_HASH_SIZE])
{
	struct blake3_tree mode = blake3_prefix_tree(prefix);
	struct blake3_group group __uninitialized;
	size_t i;

	if (prefix && !blake3_ctx_is_live(prefix)) {
		get_random_bytes(out, n * BLAKE3_HASH_SIZE);
		return;
	}
	group.mode = &mode;
	group.nmsgs = 0;
	group.nnodes = 0;
	for (i = 0; i < n; i++) {
		if (mode.len || len[i] > BLAKE3_SHORT_MESSAGE)
			blake3_absorb_many(&mode, NULL, 0, in + i, len[i], 1, out + i);
		else
			blake3_add_message(&group, in[i], len[i], out[i]);
	}
	blake3_finish_group(&group);
}
