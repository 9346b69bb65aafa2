// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The encode command. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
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

/* The root comes first and is known last, so a pipe gets a finished copy. */
static void encode_by_spool(const struct input *in, const struct output *out, bool with_chunks)
{
	char *path = xasprintf("%s/blake3-stream.XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
	struct output spool = { .name = path, .fd = mkstemp(path) };
	struct input back = { .name = path, .fd = spool.fd, .seekable = true };
	struct blake3_source src = {};

	if (spool.fd < 0)
		die(1, errno, "cannot create %s (TMPDIR chooses the folder)", path);
	unlink(path);
	encode(in, &spool, with_chunks);
	progress_stop();
	while (input_fill(&back, &src))
		output_write(out, src.next, src.avail);
	input_close(&back);
	free(path);
}

int cmd_encode(const struct args *args)
{
	struct output out;
	struct input in;
	u64 size;

	if (!args->output == !args->outboard)
		die_usage(1, "encode takes either OUTPUT or --outboard=FILE");
	input_open(&in, args->input);
	output_open(&out, args->outboard ?: args->output, &in, NULL);
	if (out.fd != STDOUT_FILENO && !file_size(out.fd, &size))
		encode(&in, &out, !args->outboard);
	else
		encode_by_spool(&in, &out, !args->outboard);
	output_commit(&out);
	return 0;
}
