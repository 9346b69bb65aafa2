// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The verify command.  Threads hash the groups, which are then compared with the tree in order. */
#include "stream.h"

static const char damaged[] = "damaged", unproven[] = "unproven";

struct check {
	struct input file, outboard;
	struct blake3_stored_tree tree;
	struct blake3_prover prover;
	u64 next, present;	/* the file has all the groups before @present */
	u64 last_fault;
};

struct job {
	struct blake3_range range;
	u8 cvs[BLAKE3_PIECE_GROUPS][BLAKE3_HASH_SIZE];
};

static bool next_piece(void *arg, void *slot, void *work)
{
	struct check *c = arg;
	struct job *job = slot;

	job->range.start = c->next;
	job->range.count = MIN(c->present - c->next, blake3_piece_size(&c->tree));
	c->next += job->range.count;
	return job->range.count;
}

static void hash_piece(void *arg, void *slot, void *work)
{
	const struct check *c = arg;
	struct job *job = slot;

	input_pread(&c->file, work, job->range.count, job->range.start);
	blake3_hash_groups(&c->tree, job->range, work, work, job->cvs);
}

static int compare_piece(void *arg, void *slot, void *work)
{
	const struct job *job = slot;
	struct check *c = arg;
	u64 size = c->tree.group_size;

	for (u64 i = 0; i * size < job->range.count; i++) {
		struct blake3_range group = { job->range.start + i * size,
					      MIN(job->range.count - i * size, size) };
		u8 want[BLAKE3_HASH_SIZE];

		if (!blake3_prove(&c->prover, group, want)) {
			if (memcmp(want, job->cvs[i], sizeof(want)))
				ranges_add(group, damaged);
			continue;
		}
		if (c->prover.fault != c->last_fault)
			complain(0, "%s does not match the hash at offset %" PRIu64
				 ": get a good copy", c->outboard.name, c->prover.fault);
		c->last_fault = c->prover.fault;
		ranges_add(group, unproven);
	}
	progress_add(job->range.count);
	return 0;
}

static bool root_is_wrong(struct check *c, const u8 *hash)
{
	struct blake3_range first = { 0, MIN(c->tree.len, c->tree.group_size) };
	u8 cv[BLAKE3_HASH_SIZE];

	if (first.count)
		return blake3_prove(&c->prover, first, cv) && c->prover.fault <= BLAKE3_HEADER_SIZE;
	blake3(NULL, 0, cv);
	return memcmp(cv, hash, sizeof(cv));
}

int cmd_verify(const struct args *args)
{
	static struct check c = { .last_fault = UINT64_MAX };
	const struct blake3_stored_tree *tree = &c.tree;
	struct pipeline pipeline = {
		.next = next_piece,
		.work = hash_piece,
		.done = compare_piece,
		.job_size = sizeof(struct job),
	};
	u64 end;

	input_open(&c.file, args->input);
	if (!c.file.seekable)
		die(1, 0, "%s is not a file or a block device: use decode for a pipe", c.file.name);
	input_open(&c.outboard, args->outboard);
	check_shape(args, &c.outboard, false, &c.file);
	c.tree = stored_tree(args, &c.outboard, iroh_length(args, &c.file));
	end = blake3_stored_size(&c.tree);
	/* If the file's own length stands in for a header, it would hide that it was cut short. */
	if (args->iroh && args->size == BLAKE3_UNKNOWN_LENGTH && c.outboard.size > end &&
	    !journal_follows(&c.outboard, end, c.file.size))
		die(1, 0, "%s is for a longer file than %s: give the true length as --size",
		    c.outboard.name, c.file.name);
	blake3_prover_init(&c.prover, &c.tree, args->hash);
	/* With a wrong hash, a list of all the file as damaged would only mislead. */
	if (root_is_wrong(&c, args->hash))
		die(1, 0, "%s does not match the hash at its root: check the hash, or %s",
		    c.outboard.name, journal_follows(&c.outboard, end, tree->len) ?
		    "run its unfinished update again" : "get a good copy");

	c.present = c.file.size < tree->len ? c.file.size & -args->group_size : tree->len;
	pipeline.buf_size = blake3_work_size(tree);
	ranges_begin(args->json);
	progress_start("verifying", c.present);
	pipeline_run(&pipeline, &c);

	ranges_add((struct blake3_range){ c.present, tree->len - c.present }, "missing");
	/* A device is seldom just as long as what was written to it. */
	if (c.file.size > tree->len && S_ISREG(c.file.st.st_mode))
		ranges_add((struct blake3_range){ tree->len, c.file.size - tree->len }, "extra");
	return ranges_end();
}
