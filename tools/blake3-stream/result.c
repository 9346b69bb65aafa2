// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The output that a command line names. */
#include "stream.h"

void open_result(struct output *out, const char *path)
{
	output_create(out, path && strcmp(path, "-") ? path : NULL, OUTPUT_REPLACE, DEFFILEMODE);
}

static int read_output(void *out, void *buf, size_t len, u64 offset)
{
	output_pread(out, buf, len, offset);
	return 0;
}

static int write_output(void *out, const void *buf, size_t len, u64 offset)
{
	output_pwrite(out, buf, len, offset);
	return 0;
}

static int sync_output(void *out)
{
	output_sync(out);
	return 0;
}

struct blake3_storage output_storage(struct output *out)
{
	return (struct blake3_storage){ read_output, write_output, sync_output, out };
}
