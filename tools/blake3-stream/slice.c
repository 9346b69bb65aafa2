// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The slice command.  It is given no hash, so it copies and does not verify. */
#include <endian.h>
#include <string.h>

#include "stream.h"

struct reader {
	struct input in;
	struct blake3_source src;
	u64 pos;
};

struct slicer {
	struct output out;
	size_t fill;
	u8 buf[BLAKE3_MAX_GROUP_SIZE];
};

static void flush(struct slicer *slicer)
{
	output_write(&slicer->out, slicer->buf, slicer->fill);
	progress_add(slicer->fill);
	slicer->fill = 0;
}

static void copy(struct slicer *slicer, struct reader *from, struct blake3_range span)
{
	struct blake3_source *src = &from->src;
	size_t len = span.count;

	src->skip += span.start - from->pos;
	from->pos = span.start + len;
	if (slicer->fill + len > sizeof(slicer->buf))
		flush(slicer);
	while (len) {
		size_t n;

		if (!src->avail && !input_fill(&from->in, src))
			die_cut_short(&from->in);
		n = MIN(src->skip ?: len, src->avail);
		if (src->skip) {
			src->skip -= n;
		} else {
			memcpy(slicer->buf + slicer->fill, src->next, n);
			slicer->fill += n;
			len -= n;
		}
		src->next += n;
		src->avail -= n;
	}
}

static u64 read_header(struct slicer *slicer, struct reader *from)
{
	u64 len;

	copy(slicer, from, (struct blake3_range){ 0, BLAKE3_HEADER_SIZE });
	memcpy(&len, slicer->buf, sizeof(len));
	return le64toh(len);
}

int cmd_slice(const struct args *args)
{
	static struct reader in, outboard;
	static struct slicer slicer;
	struct reader *parents = args->outboard ? &outboard : &in;
	struct blake3_range span = args->ranges[0];
	struct blake3_stored_tree tree;
	struct blake3_slicer spans;
	bool in_content;

	input_open(&in.in, args->input);
	if (args->outboard)
		input_open(&outboard.in, args->outboard);
	check_shape(args, &parents->in, !args->outboard, args->outboard ? &in.in : NULL);
	open_result(&slicer.out, args->output, &in.in, &parents->in);

	tree = tree_shape(args, !args->outboard,
			  args->iroh ? iroh_length(args, &in.in) : read_header(&slicer, parents));
	if (blake3_slicer_init(&spans, &tree, span, slicer.buf))
		die_cut_short(&parents->in);
	slicer.fill = BLAKE3_HEADER_SIZE;

	progress_start("slicing", MIN(tree.len - MIN(span.start, tree.len), span.count));
	while (blake3_slicer_next(&spans, &span, &in_content))
		copy(&slicer, in_content ? &in : parents, span);
	flush(&slicer);
	outputs_commit();
	return 0;
}
