// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The slice command.  It is given no hash, so it copies and does not verify. */
#include "stream.h"

int cmd_slice(const struct args *args)
{
	static u8 buf[BLAKE3_MAX_GROUP_SIZE];
	static struct input in, outboard;
	struct input *parents = args->outboard ? &outboard : &in;
	struct blake3_range span = args->ranges[0];
	size_t fill = BLAKE3_HEADER_SIZE;
	struct blake3_stored_tree tree;
	struct blake3_slicer slicer;
	struct output out;
	bool in_content;
	u64 header;

	input_open(&in, args->input);
	if (args->outboard)
		input_open(&outboard, args->outboard);
	check_shape(args, parents, !args->outboard, args->outboard ? &in : NULL);
	open_result(&out, args->output);

	if (!args->iroh)
		input_read(parents, &header, sizeof(header), 0);
	tree = tree_shape(args, !args->outboard,
			  args->iroh ? iroh_length(args, &in) : le64toh(header));
	if (blake3_slicer_init(&slicer, &tree, span, buf))
		die_cut_short(parents);

	progress_start("slicing", MIN(tree.len - MIN(span.start, tree.len), span.count));
	while (blake3_slicer_next(&slicer, &span, &in_content)) {
		if (fill + span.count > sizeof(buf)) {
			output_write(&out, buf, fill);
			progress_add(fill);
			fill = 0;
		}
		input_read(in_content ? &in : parents, buf + fill, span.count, span.start);
		fill += span.count;
	}
	output_write(&out, buf, fill);
	inputs_check();
	outputs_commit();
	return 0;
}
