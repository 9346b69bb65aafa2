// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The diff command.  It is given no hash, so it takes each outboard at its word. */
#include "stream.h"

struct side {
	struct input in;
	struct blake3_stored_tree tree;
	struct blake3_prover prover;
};

static void open_side(struct side *side, const struct args *args, const char *path, u64 size)
{
	struct input *in = &side->in;

	input_open(in, path);
	if (size == BLAKE3_UNKNOWN_LENGTH) {
		check_shape(args, in, false, NULL);
		/* With no header, all that is known is the number of groups. */
		size = (in->size / BLAKE3_PARENT_SIZE + 1) * args->group_size;
	}
	side->tree = stored_tree(args, in, size);
	if (in->size != blake3_stored_size(&side->tree))
		die(1, 0, "%s goes on after offset %" PRIu64
		    ", where an outboard would end: check %s, or finish its update",
		    in->name, blake3_stored_size(&side->tree),
		    args->iroh ? "--format and --size" : "--format");
	blake3_prover_init(&side->prover, &side->tree, NULL);
}

static int found(void *arg, struct blake3_range range)
{
	ranges_add(range, NULL);
	return 0;
}

static int reaches_end(void *end, struct blake3_range range)
{
	return range.start + range.count == *(u64 *)end;
}

int cmd_diff(const struct args *args)
{
	static struct side a, b;
	u64 end;

	open_side(&a, args, args->outboard, args->size);
	open_side(&b, args, args->other, args->other_size);
	end = MAX(a.tree.len, b.tree.len);
	/* A range that includes the last group ends where the file does. */
	if (args->iroh && args->size == BLAKE3_UNKNOWN_LENGTH &&
	    blake3_diff(&a.prover, &b.prover, reaches_end, &end) > 0)
		die(1, 0,
		    "the files may differ at their ends, and iroh's outboards hold no length: give --size for each file");
	if (a.tree.len == b.tree.len && end && end <= args->group_size)
		complain(0,
			 "the outboards hold no hashes for files this short: compare the files' hashes");

	ranges_begin(args->json);
	/* A root is never at fault here, so the offset is not 0. */
	if (blake3_diff(&a.prover, &b.prover, found, NULL))
		die(1, 0, "%s does not match its own root at offset %" PRIu64 ": get a good copy",
		    a.prover.fault ? a.in.name : b.in.name, a.prover.fault ?: b.prover.fault);
	return ranges_end();
}
