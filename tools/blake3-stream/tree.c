// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Encoding on all CPUs: each job is one piece. */
#include <inttypes.h>
#include <stdlib.h>

#include "stream.h"

/* The files of /proc and /sys claim a size that is false, but never this large. */
#define LARGEST_FALSE_SIZE	(256 * KiB)

struct encoding {
	const struct input *in;
	const struct blake3_stored_tree *tree;
	struct blake3_range left;
	bool ended;
	struct blake3_encoder encoder;
	struct blake3_piece last;
};

/* The callbacks exit by themselves, so an error here is our own fault. */
static void check(int err)
{
	if (err)
		die(1, err, "cannot encode");
}

static bool next_of_file(void *arg, void *job, void *work)
{
	struct blake3_piece *piece = job;
	struct encoding *e = arg;

	piece->range = (struct blake3_range){ e->left.start,
					      MIN(e->left.count, blake3_piece_size(e->tree)) };
	e->left.start += piece->range.count;
	e->left.count -= piece->range.count;
	return piece->range.count;
}

static void encode_piece(void *arg, void *job, void *work)
{
	struct blake3_piece *piece = job;
	const struct encoding *e = arg;

	check(blake3_encode_piece(e->tree, piece->range, work, work, piece));
	progress_add(piece->range.count);
}

static void read_and_encode_piece(void *arg, void *job, void *work)
{
	const struct blake3_piece *piece = job;

	input_pread(((struct encoding *)arg)->in, work, piece->range.count, piece->range.start);
	encode_piece(arg, job, work);
}

static int add_piece(void *arg, void *job, void *work)
{
	return blake3_encoder_add(&((struct encoding *)arg)->encoder, job);
}

struct blake3_piece encode_subtree(const struct input *in, const struct blake3_stored_tree *tree,
				   struct blake3_range range)
{
	struct encoding e = { .in = in, .tree = tree, .left = range };
	const struct pipeline pipeline = {
		.next = next_of_file,
		.work = read_and_encode_piece,
		.done = add_piece,
		.job_size = sizeof(struct blake3_piece),
		.buf_size = blake3_work_size(tree),
		.threads = range.count <= blake3_piece_size(tree),
	};

	blake3_encoder_init(&e.encoder, tree, range);
	check(pipeline_run(&pipeline, &e));
	return e.encoder.result;
}

bool has_usable_size(const struct input *in)
{
	return in->seekable && in->size > LARGEST_FALSE_SIZE;
}

struct blake3_piece encode_file(const struct input *in, const struct blake3_stored_tree *tree)
{
	struct blake3_piece all = encode_subtree(in, tree, (struct blake3_range){ 0, in->size });
	u8 more;

	if (pread_full(in->fd, &more, 1, in->base + in->size) > 0)
		die(1, 0, "%s grew while it was read: run this again when nothing writes to it",
		    in->name);
	return all;
}

static bool next_of_stream(void *arg, void *job, void *work)
{
	struct blake3_piece *piece = job;
	struct encoding *e = arg;
	size_t size = blake3_piece_size(e->tree);
	ssize_t len;

	/* After a short piece the input has ended, even if a terminal would go on. */
	if (e->ended)
		return false;
	len = read_full(e->in->fd, work, size);
	if (len < 0)
		die(1, len, "cannot read %s after offset %" PRIu64, e->in->name, e->left.start);
	piece->range = (struct blake3_range){ e->left.start, len };
	e->left.start += len;
	e->ended = (size_t)len < size;
	return len || !piece->range.start;
}

static int remember_piece(void *arg, void *job, void *work)
{
	((struct encoding *)arg)->last = *(struct blake3_piece *)job;
	return 0;
}

void encode_stream(const struct input *in, struct blake3_stored_tree *tree)
{
	struct encoding e = { .in = in, .tree = tree };
	const struct pipeline pipeline = {
		.next = next_of_stream,
		.work = encode_piece,
		.done = remember_piece,
		.job_size = sizeof(struct blake3_piece),
		.buf_size = blake3_work_size(tree),
	};
	void *work = xalloc(pipeline.buf_size);
	u8 hash[BLAKE3_HASH_SIZE];

	tree->len = BLAKE3_UNKNOWN_LENGTH;
	pipeline_run(&pipeline, &e);
	tree->len = e.left.start;
	check(blake3_encode_arrange(tree, &e.last, work, hash));
	free(work);
}
