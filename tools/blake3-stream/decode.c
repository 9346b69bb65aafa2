// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The decode and decode-slice commands. */
#include <inttypes.h>

#include "stream.h"

#define OUT_SIZE	(512 * KiB)

struct decoding {
	struct blake3_decoder dec;
	struct blake3_decoder_io io;
	/* The last result of blake3_decode(). */
	int need;
	/* @content is NULL unless there is an outboard. */
	struct input *encoding, *content, *cut_short;
	struct output out;
	u64 released;
};

struct job {
	u64 pos;
	size_t len;
};

/* Fill @buf with verified bytes, but hold none back while a pipe is awaited. */
static bool verify(void *arg, void *job_arg, void *buf)
{
	struct decoding *d = arg;
	struct job *job = job_arg;

	d->io.out = buf;
	d->io.room = OUT_SIZE;
	while (d->need > 0 && !d->cut_short && d->io.room) {
		bool content = d->need == BLAKE3_NEED_CONTENT;
		struct input *from = content ? d->content : d->encoding;

		if (d->need != BLAKE3_NEED_ROOM) {
			if (!from->seekable && d->io.out != buf)
				break;
			if (!input_fill(from, content ? &d->io.content : &d->io.encoding)) {
				d->cut_short = from;
				break;
			}
		}
		d->need = blake3_decode(&d->dec, &d->io);
	}
	job->pos = d->released;
	job->len = OUT_SIZE - d->io.room;
	d->released += job->len;
	return job->len;
}

static void store(void *arg, void *job_arg, void *buf)
{
	struct decoding *d = arg;
	struct job *job = job_arg;

	if (d->out.drafted)
		output_pwrite(&d->out, buf, job->len, job->pos);
	else
		output_write(&d->out, buf, job->len);
}

static int count_progress(void *arg, void *job, void *buf)
{
	progress_add(((struct job *)job)->len);
	return 0;
}

static _Noreturn void die_mismatch(const struct decoding *d, enum blake3_encoding kind)
{
	u64 offset, content_offset;
	bool chunk = blake3_decoder_position(&d->dec, &offset, &content_offset);
	const char *cause = "it was changed, or the length header is false; get a good copy";

	if (offset == BLAKE3_HEADER_SIZE)
		cause = "check the hash, or get a good copy";
	else if (kind == BLAKE3_SLICE)
		cause = "check START and COUNT, or get a good copy";

	if (chunk && d->content)
		die(1, 0, "%s does not match the hash in the chunk at offset %" PRIu64 ": %s",
		    d->content->name, content_offset, cause);
	die(1, 0, "%s does not match the hash at offset %" PRIu64 " (content offset %" PRIu64
	    "): %s", d->encoding->name, offset, content_offset, cause);
}

/* As with bao, bytes after the end are no error: a device or a frame may be padded. */
static void note_excess(const struct input *in, const struct blake3_source *src)
{
	u64 end = in->pos - src->avail;

	if (in->seekable && in->size > end)
		complain(0, "warning: %s goes on after offset %" PRIu64 "; the rest was ignored",
			 in->name, end);
}

static int decode(const struct args *args, enum blake3_encoding kind)
{
	struct input in, outboard;
	struct decoding d = { .need = BLAKE3_NEED_ENCODING, .encoding = &in };
	struct pipeline pipeline = {
		.next = verify,
		.work = store,
		.done = count_progress,
		.job_size = sizeof(struct job),
		.buf_size = OUT_SIZE,
	};
	u64 len;

	input_open(&in, args->input);
	if (args->outboard) {
		input_open(&outboard, args->outboard);
		d.encoding = &outboard;
		d.content = &in;
	}
	open_result(&d.out, args->output, d.encoding, d.content);
	d.out.reader_may_leave = true;

	/* The bar goes by the input's size, since the header proves nothing yet. */
	len = d.content ? in.size : in.size - in.size / 17;
	if (kind != BLAKE3_SLICE)
		len -= MIN(len, args->start);
	progress_start("decoding", in.seekable ? MIN(len, args->count) : 0);

	/* Writing takes as long as all the rest, and a file can be written in any order. */
	pipeline.threads = d.out.drafted ? 2 : 1;
	blake3_decoder_init(&d.dec, args->hash, kind, args->start, args->count);
	pipeline_run(&pipeline, &d);
	if (d.cut_short)
		die_cut_short(d.cut_short);
	if (d.need)
		die_mismatch(&d, kind);

	outputs_commit();
	if (blake3_decoder_length(&d.dec, &len))
		note_excess(&in, d.content ? &d.io.content : &d.io.encoding);
	input_close(&in);
	if (d.content)
		input_close(&outboard);
	return 0;
}

int cmd_decode(const struct args *args)
{
	return decode(args, args->outboard ? BLAKE3_OUTBOARD : BLAKE3_COMBINED);
}

int cmd_decode_slice(const struct args *args)
{
	return decode(args, BLAKE3_SLICE);
}
