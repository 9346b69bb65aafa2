// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Building the tree.  The content is cut into groups, subtrees that fit in a
 * CPU's cache, which threads hash and lay out each by itself.  In pre-order, the
 * few parents above the groups each stand just before their leftmost group.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "stream.h"

#define GROUP_LEVELS	8
#define GROUP_CHUNKS	(1 << GROUP_LEVELS)
#define GROUP_SIZE	((size_t)GROUP_CHUNKS * BLAKE3_CHUNK_SIZE)

/* A thread's buffer.  The last value of an odd level is carried up as it is. */
struct group {
	u8 data[GROUP_SIZE];
	u8 encoded[GROUP_SIZE + (GROUP_CHUNKS + MAX_LEVELS) * BLAKE3_PARENT_SIZE];
	u8 cvs[GROUP_LEVELS + 1][GROUP_CHUNKS][BLAKE3_HASH_SIZE];
	unsigned int count[GROUP_LEVELS + 1];
};

struct job {
	u64 offset, pos;
	size_t len;
	unsigned int parents_before;
	struct digest digest;
};

/* A parent above the groups that waits for its children. */
struct open_parent {
	u64 pos;
	unsigned int nchildren;
	u8 cvs[2][BLAKE3_HASH_SIZE];
};

struct encoder {
	const struct input *in;
	struct sink sink;
	u64 offset, len, taken;
	struct digest digest;
	unsigned int depth;
	struct open_parent open[MAX_LEVELS];
};

static u64 encoded_size(const struct sink *sink, u64 len)
{
	return parents_size(len) + (sink->with_chunks ? len : 0);
}

/* How many parents have group @index of @len bytes as their leftmost. */
static unsigned int parents_before(u64 index, u64 len)
{
	u64 rest = howmany(len, GROUP_SIZE) - index;

	return ceil_log2(index ? MIN(index & -index, rest) : rest);
}

struct digest hash_parent(const void *parent)
{
	struct digest digest;

	blake3_hash_parents(parent, 1, &digest.cv);
	blake3_hash_root(parent, digest.root);
	return digest;
}

/* Write node @index of @level, and all below it, at @out.  Return the end. */
static u8 *lay_out(const struct group *group, size_t data_len, unsigned int level,
		   unsigned int index, u8 *out)
{
	size_t offset = index * BLAKE3_CHUNK_SIZE;

	if (!level--)
		return data_len ? mempcpy(out, group->data + offset,
					  MIN(data_len - offset, BLAKE3_CHUNK_SIZE)) : out;
	if (2 * index + 1 == group->count[level])
		return lay_out(group, data_len, level, 2 * index, out);
	out = mempcpy(out, group->cvs[level] + 2 * index, BLAKE3_PARENT_SIZE);
	out = lay_out(group, data_len, level, 2 * index, out);
	return lay_out(group, data_len, level, 2 * index + 1, out);
}

static void encode_group(void *arg, void *job_arg, void *buf)
{
	const struct sink *sink = &((struct encoder *)arg)->sink;
	struct group *group = buf;
	struct job *job = job_arg;
	unsigned int level = 0, n = howmany(job->len, BLAKE3_CHUNK_SIZE);

	blake3_hash_chunks(group->data, job->len, job->offset / BLAKE3_CHUNK_SIZE, group->cvs[0]);
	for (; n > 1; n -= n / 2, level++) {
		group->count[level] = n;
		blake3_hash_parents(group->cvs[level], n / 2, group->cvs[level + 1]);
		if (n % 2)
			memcpy(group->cvs[level + 1][n / 2], group->cvs[level][n - 1],
			       BLAKE3_HASH_SIZE);
	}
	memcpy(job->digest.cv, group->cvs[level][0], BLAKE3_HASH_SIZE);
	if (level)
		blake3_hash_root(group->cvs[level - 1], job->digest.root);
	else
		blake3(group->data, job->len, job->digest.root);

	if (sink->out) {
		u8 *end = lay_out(group, sink->with_chunks ? job->len : 0, level, 0,
				  group->encoded);

		output_pwrite(sink->out, group->encoded, end - group->encoded, job->pos);
	}
	progress_add(job->len);
}

static void place_group(struct encoder *encoder, struct job *job)
{
	job->offset = encoder->offset + encoder->taken;
	job->pos = encoder->sink.pos + job->parents_before * BLAKE3_PARENT_SIZE;
	encoder->sink.pos = job->pos + encoded_size(&encoder->sink, job->len);
	encoder->taken += job->len;
}

static bool next_of_file(void *arg, void *job_arg, void *buf)
{
	struct encoder *encoder = arg;
	struct job *job = job_arg;

	job->len = MIN(encoder->len - encoder->taken, GROUP_SIZE);
	job->parents_before = parents_before(encoder->taken / GROUP_SIZE, encoder->len);
	place_group(encoder, job);
	return job->len;
}

static void read_and_encode_group(void *arg, void *job_arg, void *buf)
{
	struct encoder *encoder = arg;
	struct job *job = job_arg;

	input_pread(encoder->in, ((struct group *)buf)->data, job->len, job->offset);
	encode_group(arg, job, buf);
}

/* Open the parents that begin with this group, and close those that end with it. */
static int join_group(void *arg, void *job_arg, void *buf)
{
	struct encoder *encoder = arg;
	struct job *job = job_arg;

	for (unsigned int i = job->parents_before; i; i--)
		encoder->open[encoder->depth++] = (struct open_parent) {
			.pos = job->pos - i * BLAKE3_PARENT_SIZE,
		};

	for (encoder->digest = job->digest; encoder->depth; encoder->depth--) {
		struct open_parent *parent = &encoder->open[encoder->depth - 1];

		memcpy(parent->cvs[parent->nchildren++], encoder->digest.cv, BLAKE3_HASH_SIZE);
		if (parent->nchildren < 2)
			break;
		if (encoder->sink.out)
			output_pwrite(encoder->sink.out, parent->cvs, BLAKE3_PARENT_SIZE,
				      parent->pos);
		encoder->digest = hash_parent(parent->cvs);
	}
	return 0;
}

struct digest encode_subtree(const struct input *in, u64 offset, u64 len, struct sink sink)
{
	struct encoder encoder = { .in = in, .sink = sink, .offset = offset, .len = len };
	const struct pipeline pipeline = {
		.next = next_of_file,
		.work = read_and_encode_group,
		.done = join_group,
		.job_size = sizeof(struct job),
		.buf_size = sizeof(struct group),
		.threads = len <= GROUP_SIZE,
	};

	pipeline_run(&pipeline, &encoder);
	return encoder.digest;
}

/* The files of /proc and /sys claim a size that is small and false. */
bool has_usable_size(const struct input *in)
{
	return in->seekable && in->size > GROUP_SIZE;
}

struct digest encode_file(const struct input *in, struct sink sink)
{
	struct digest digest = encode_subtree(in, 0, in->size, sink);
	u8 more;

	if (pread_full(in->fd, &more, 1, in->base + in->size) > 0)
		die(1, 0, "%s grew while it was read: run this again when nothing writes to it",
		    in->name);
	return digest;
}

static bool next_of_stream(void *arg, void *job_arg, void *buf)
{
	struct encoder *encoder = arg;
	struct job *job = job_arg;
	ssize_t len;

	/* After a short group the input has ended, even if a terminal would go on. */
	if (encoder->taken % GROUP_SIZE)
		return false;
	len = read_full(encoder->in->fd, ((struct group *)buf)->data, GROUP_SIZE);
	if (len < 0)
		die(1, len, "cannot read %s after offset %" PRIu64, encoder->in->name,
		    encoder->taken);
	job->len = len;
	place_group(encoder, job);
	return len;
}

/*
 * The groups of @len bytes lie end to end from @sink.pos.  From the last to the
 * first, move each to its place and put its parents before it.
 */
static void insert_parents(struct sink sink, u64 len, struct digest last)
{
	struct group *group = xalloc(sizeof(*group));
	u8 *body = group->encoded + MAX_LEVELS * BLAKE3_PARENT_SIZE;
	const struct input written = { .name = sink.out->name, .fd = sink.out->fd };
	u64 end = sink.pos + encoded_size(&sink, len);
	struct digest right[MAX_LEVELS];
	unsigned int depth = 0;

	progress_start("arranging", len);
	for (u64 index = howmany(len, GROUP_SIZE); index--; depth++) {
		size_t group_len = MIN(len - index * GROUP_SIZE, GROUP_SIZE);
		size_t size = encoded_size(&sink, group_len);
		struct digest digest;
		u8 *head = body;

		input_pread(&written, body, size,
			    sink.pos + index * encoded_size(&sink, GROUP_SIZE));
		digest = depth ? hash_parent(body) : last;
		for (unsigned int n = parents_before(index, len); n; n--) {
			head -= BLAKE3_PARENT_SIZE;
			memcpy(head, digest.cv, BLAKE3_HASH_SIZE);
			memcpy(head + BLAKE3_HASH_SIZE, right[--depth].cv, BLAKE3_HASH_SIZE);
			digest = hash_parent(head);
		}
		right[depth] = digest;
		size += body - head;
		end -= size;
		output_pwrite(sink.out, head, size, end);
		progress_add(group_len);
	}
	free(group);
}

/* Where the upper parents go depends on the length, so they are left till the end. */
u64 encode_stream(const struct input *in, struct sink sink)
{
	struct encoder encoder = { .in = in, .sink = sink };
	const struct pipeline pipeline = {
		.next = next_of_stream,
		.work = encode_group,
		.done = join_group,
		.job_size = sizeof(struct job),
		.buf_size = sizeof(struct group),
	};

	pipeline_run(&pipeline, &encoder);
	if (encoder.taken > GROUP_SIZE)
		insert_parents(sink, encoder.taken, encoder.digest);
	return encoder.taken;
}
