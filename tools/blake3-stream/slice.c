// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The slice command.  It is given no hash, so it copies and does not verify. */
#include <endian.h>
#include <string.h>

#include "stream.h"

struct reader {
	struct input in;
	struct blake3_source src;
};

struct slicer {
	struct reader *parents, *chunks;
	struct output out;
	/* Offsets of the first and last byte wanted. */
	u64 first, last;
	size_t fill;
	u8 buf[256 * KiB];
};

static void flush(struct slicer *slicer)
{
	output_write(&slicer->out, slicer->buf, slicer->fill);
	progress_add(slicer->fill);
	slicer->fill = 0;
}

static void copy(struct slicer *slicer, struct reader *from, size_t len)
{
	struct blake3_source *src = &from->src;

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

static void copy_subtree(struct slicer *slicer, u64 offset, u64 len)
{
	if (offset > slicer->last)
		return;
	if (len && offset + len <= slicer->first) {
		slicer->parents->src.skip += parents_size(len);
		slicer->chunks->src.skip += len;
	} else if (len <= BLAKE3_CHUNK_SIZE) {
		copy(slicer, slicer->chunks, len);
	} else {
		copy(slicer, slicer->parents, BLAKE3_PARENT_SIZE);
		copy_subtree(slicer, offset, left_len(len));
		copy_subtree(slicer, offset + left_len(len), len - left_len(len));
	}
}

int cmd_slice(const struct args *args)
{
	static struct reader in, outboard;
	static struct slicer slicer;
	u64 len;

	slicer.chunks = &in;
	slicer.parents = args->outboard ? &outboard : &in;
	input_open(&in.in, args->input);
	if (args->outboard)
		input_open(&outboard.in, args->outboard);
	open_result(&slicer.out, args->output, &in.in, &slicer.parents->in);

	copy(&slicer, slicer.parents, BLAKE3_HEADER_SIZE);
	memcpy(&len, slicer.buf, sizeof(len));
	len = le64toh(len);

	/* Every slice has a chunk: the one at its start, or else the last. */
	slicer.first = MIN(args->start, len - !!len);
	slicer.last = slicer.first + MIN(args->count - !!args->count, ~slicer.first);
	progress_start("slicing", MIN(len - slicer.first, args->count));
	copy_subtree(&slicer, 0, len);
	flush(&slicer);
	outputs_commit();
	return 0;
}
