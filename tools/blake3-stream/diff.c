// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The diff command.  It is given no hash, so it takes each outboard at its word. */
#include <inttypes.h>

#include "stream.h"

static void open_outboard(struct stored *stored, struct blake3_prover *prover,
			  const struct args *args, const char *path, u64 size)
{
	struct input *in = &stored->in;

	input_open(in, path);
	if (size == BLAKE3_UNKNOWN_LENGTH) {
		check_shape(args, in, false, NULL);
		/* With no header, all that is known is the number of groups. */
		size = (in->size / BLAKE3_PARENT_SIZE + 1) * args->group_size;
	}
	stored_examine(stored, args, size);
	if (in->size != blake3_stored_size(&stored->tree))
		die(1, 0, "%s goes on after offset %" PRIu64
		    ", where an outboard would end: check %s, or finish its update",
		    in->name, blake3_stored_size(&stored->tree),
		    args->iroh ? "--format and --size" : "--format");
	blake3_prover_init(prover, &stored->tree, NULL);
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

/* A range that includes the last group ends where the file does. */
static void require_no_length(struct blake3_prover *a, struct blake3_prover *b)
{
	u64 end = MAX(a->tree->len, b->tree->len);

	if (blake3_diff(a, b, reaches_end, &end) > 0)
		die(1, 0,
		    "the files may differ at their ends, and iroh's outboards hold no length: give --size for each file");
}

int cmd_diff(const struct args *args)
{
	static struct blake3_prover a, b;
	static struct stored first, second;

	open_outboard(&first, &a, args, args->outboard, args->size);
	open_outboard(&second, &b, args, args->other, args->other_size);
	if (args->iroh && args->size == BLAKE3_UNKNOWN_LENGTH)
		require_no_length(&a, &b);
	if (first.tree.len == second.tree.len && first.tree.len &&
	    first.tree.len <= args->group_size)
		complain(0,
			 "the outboards hold no hashes for files this short: compare the files' hashes");

	ranges_begin(args->json);
	/* A root is never at fault here, so the offset is not 0. */
	if (blake3_diff(&a, &b, found, NULL))
		die(1, 0, "%s does not match its own root at offset %" PRIu64 ": get a good copy",
		    a.fault ? first.in.name : second.in.name, a.fault ?: b.fault);
	return ranges_end();
}
