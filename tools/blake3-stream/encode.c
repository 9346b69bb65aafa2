// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The encode and hash commands.  They run on all CPUs, and each job is one piece. */
#include "stream.h"

/* The files of /proc and /sys claim a size that is false, but never this large. */
#define LARGEST_FALSE_SIZE	(256 * KiB)

/* If the tree's length is unknown, @in is read in order, and the pieces are joined later. */
struct encoding {
	const struct input *in;
	const struct blake3_stored_tree *tree;
	u64 next, end;
	struct blake3_encoder encoder;
	struct blake3_piece last;
};

/* The callbacks exit by themselves, so an error here is our own fault. */
static void check(int err)
{
	if (err)
		die(1, err, "cannot encode");
}

static bool next_piece(void *arg, void *job, void *work)
{
	struct blake3_piece *piece = job;
	struct encoding *e = arg;
	ssize_t size = blake3_piece_size(e->tree), len = MIN(e->end - e->next, (u64)size);

	if (e->tree->len == BLAKE3_UNKNOWN_LENGTH) {
		len = read_full(e->in->fd, work, len);
		if (len < 0)
			die(1, len, "cannot read %s after offset %" PRIu64, e->in->name, e->next);
		/* After a short piece the input has ended, even if a terminal would go on. */
		if (len < size)
			e->end = e->next + len;
	}
	piece->range = (struct blake3_range){ e->next, len };
	e->next += len;
	return len;
}

static void encode_piece(void *arg, void *job, void *work)
{
	struct blake3_piece *piece = job;
	const struct encoding *e = arg;

	if (e->tree->len != BLAKE3_UNKNOWN_LENGTH)
		input_pread(e->in, work, piece->range.count, piece->range.start);
	check(blake3_encode_piece(e->tree, piece->range, work, work, piece));
	progress_add(piece->range.count);
}

static int add_piece(void *arg, void *job, void *work)
{
	struct encoding *e = arg;

	e->last = *(struct blake3_piece *)job;
	return e->tree->len == BLAKE3_UNKNOWN_LENGTH ? 0 : blake3_encoder_add(&e->encoder, job);
}

static void run(struct encoding *e)
{
	const struct pipeline pipeline = {
		.next = next_piece,
		.work = encode_piece,
		.done = add_piece,
		.job_size = sizeof(struct blake3_piece),
		.buf_size = blake3_work_size(e->tree),
		.threads = e->end - e->next <= blake3_piece_size(e->tree),
	};

	check(pipeline_run(&pipeline, e));
}

int encode_subtree(void *in, const struct blake3_stored_tree *tree, struct blake3_range range,
		   struct blake3_piece *result)
{
	struct encoding e = { in, tree, range.start, .end = range.start + range.count };

	blake3_encoder_init(&e.encoder, tree, range);
	run(&e);
	*result = e.encoder.result;
	return 0;
}

static void encode_file(struct input *in, const struct blake3_stored_tree *tree,
			struct blake3_piece *all)
{
	u8 more;

	encode_subtree(in, tree, (struct blake3_range){ 0, in->size }, all);
	if (pread_full(in->fd, &more, 1, in->base + in->size) > 0)
		die(1, 0, "%s grew while it was read: run this again when nothing writes to it",
		    in->name);
}

static void encode_stream(const struct input *in, struct blake3_stored_tree *tree)
{
	struct encoding e = { in, tree, .end = BLAKE3_UNKNOWN_LENGTH };
	__autofree void *work = xalloc(blake3_work_size(tree));
	u8 hash[BLAKE3_HASH_SIZE];

	tree->len = BLAKE3_UNKNOWN_LENGTH;
	run(&e);
	tree->len = e.end;
	check(blake3_encode_arrange(tree, &e.last, work, hash));
}

int cmd_encode(const struct args *args)
{
	struct blake3_stored_tree tree;
	struct blake3_piece all;
	struct output out;
	struct input in;
	u64 size;

	if (!args->output == !args->outboard)
		die_usage(1, "encode takes either OUTPUT or --outboard=FILE");
	input_open(&in, args->input);
	open_result(&out, args->outboard ?: args->output);
	/* An encoding starts with the top of the tree, which is known only at the end. */
	if (out.fd == STDOUT_FILENO || file_size(out.fd, &size))
		output_spool(&out);

	tree = tree_shape(args, !args->outboard, in.size);
	tree.storage = output_storage(&out);
	progress_start("encoding", in.size);
	if (in.size > LARGEST_FALSE_SIZE)
		encode_file(&in, &tree, &all);
	else
		encode_stream(&in, &tree);
	inputs_check();
	outputs_commit();
	return 0;
}

static int hash_input(struct input *in, struct blake3_piece *all)
{
	const struct blake3_stored_tree tree = { .len = in->size, .group_size = BLAKE3_CHUNK_SIZE };
	static u8 buf[64 * KiB];
	struct blake3_ctx ctx;
	ssize_t len;

	if (in->size > LARGEST_FALSE_SIZE) {
		encode_file(in, &tree, all);
		return 0;
	}
	blake3_init(&ctx);
	do {
		len = read_full(in->fd, buf, sizeof(buf));
		if (len < 0)
			return len;
		blake3_update(&ctx, buf, len);
		progress_add(len);
	} while (len == sizeof(buf));
	blake3_final(&ctx, all->hash);
	return 0;
}

static bool hash_one(const char *path, bool with_name)
{
	struct blake3_piece all;
	bool changed = false;
	struct input in;
	int err = input_try(&in, path);

	if (!err) {
		progress_start("hashing", in.size);
		err = hash_input(&in, &all);
		progress_stop();
		changed = file_changed(in.fd, &in.st);
		close(in.fd);
	}
	if (err || changed) {
		complain(err, err ? "cannot read %s" : "%s changed while it was read", in.name);
		return false;
	}

	fputs(digest_hex(all.hash), stdout);
	if (with_name) {
		fputs("  ", stdout);
		put_printable(path, stdout);
	}
	putchar('\n');
	return true;
}

int cmd_hash(const struct args *args)
{
	char **files = args->files[0] ? args->files : (char *[]){ "-", NULL };
	bool ok = true;

	for (size_t i = 0; files[i]; i++)
		protect_input(strcmp(files[i], "-") ? files[i] : "/dev/stdin", NULL);
	refuse_input_as_stdout();
	for (size_t i = 0; files[i]; i++)
		ok &= hash_one(files[i], files[1]);
	return finish(!ok);
}
