// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The encode command. */
#include <endian.h>
#include <unistd.h>

#include "stream.h"

static void encode(const struct input *in, const struct output *out, bool with_chunks)
{
	struct sink sink = { out, BLAKE3_HEADER_SIZE, with_chunks };
	u64 len = in->size;

	progress_start("encoding", len);
	if (has_usable_size(in))
		encode_file(in, sink);
	else
		len = encode_stream(in, sink);
	len = htole64(len);
	output_pwrite(out, &len, sizeof(len), 0);
}

int cmd_encode(const struct args *args)
{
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
	encode(&in, &out, !args->outboard);
	outputs_commit();
	return 0;
}
