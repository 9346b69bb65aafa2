// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The encode command. */
#include <unistd.h>

#include "stream.h"

int cmd_encode(const struct args *args)
{
	static struct stored stored;
	struct blake3_stored_tree tree;
	struct output out;
	struct input in;
	u64 size;

	if (!args->output == !args->outboard)
		die_usage(1, "encode takes either OUTPUT or --outboard=FILE");
	input_open(&in, args->input);
	open_result(&out, args->outboard ?: args->output, &in, NULL);
	/* An encoding starts with the top of the tree, which is known only at the end. */
	if (out.fd == STDOUT_FILENO || file_size(out.fd, &size))
		output_spool(&out);

	tree = tree_shape(args, !args->outboard, in.size);
	tree.storage = stored_output(&stored, &out);
	progress_start("encoding", in.size);
	if (has_usable_size(&in))
		encode_file(&in, &tree);
	else
		encode_stream(&in, &tree);
	outputs_commit();
	return 0;
}
