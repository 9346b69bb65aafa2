// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The decode and decode-slice commands. */
#include "stream.h"

#define OUT_SIZE	(512 * KiB)

struct decoding {
	struct blake3_decoder dec;
	struct blake3_decoder_io io;
	/* The length of the header that we made up for an outboard that has none. */
	size_t made_up;
	/* The last result of blake3_decode(). */
	int need;
	/* @content is NULL unless there is an outboard. */
	struct input *encoding, *content, *cut_short;
	struct output out;
	bool by_position;
	/* Where the next verified byte goes in the output. */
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

	if (d->by_position)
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
		cause = "check START, COUNT and --group-size, or get a good copy";
	else if (!d->encoding->seekable)
		cause = "check --group-size and --format, or get a good copy";

	if (chunk && d->content)
		die(1, 0, "%s does not match the hash in the chunk at offset %" PRIu64 ": %s",
		    d->content->name, content_offset, cause);
	die(1, 0, "%s does not match the hash at offset %" PRIu64 " (content offset %" PRIu64
	    "): %s", d->encoding->name, offset - d->made_up, content_offset, cause);
}

/* As with bao, bytes after the end are no error: a device or a frame may be padded. */
static void note_excess(const struct input *in, const struct blake3_source *src)
{
	u64 end = in->at + in->len - src->avail;

	if (in->seekable && in->size > end)
		complain(0, "warning: %s goes on after offset %" PRIu64 "; the rest was ignored",
			 in->name, end);
}

/* Unlike an OUTPUT, this file keeps the rest of its bytes, and what verified before a failure. */
static void open_in_place(struct output *out, const char *path)
{
	if (!stat(path, &out->old) && !S_ISREG(out->old.st_mode) && !S_ISBLK(out->old.st_mode))
		die(1, 0, "%s is not a file or a block device, which --into needs", path);
	refuse_input(path, &out->old);
	out->name = path;
	out->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
	if (out->fd < 0)
		die(1, errno, "cannot write to %s", path);
}

/* A range that goes past the end says that nothing belongs there. */
static void finish_in_place(const struct decoding *d, struct blake3_range range)
{
	u64 len;

	if (S_ISREG(d->out.old.st_mode) && blake3_decoder_length(&d->dec, &len) &&
	    range.count > len - MIN(range.start, len) && (u64)d->out.old.st_size > len &&
	    ftruncate(d->out.fd, len))
		die(1, errno, "cannot write to %s", d->out.name);
	output_sync(&d->out);
}

static void start_decoder(struct decoding *d, const struct args *args, enum blake3_encoding kind)
{
	static u8 group[BLAKE3_MAX_GROUP_SIZE];
	static u64 header;

	blake3_decoder_init(&d->dec, args->hash, kind, args->ranges->start, args->ranges->count);
	blake3_decoder_set_groups(&d->dec, args->group_size, group);
	if (args->iroh && d->content) {
		header = htole64(iroh_length(args, d->content));
		d->made_up = sizeof(header);
		d->io.encoding = (struct blake3_source){ (u8 *)&header, sizeof(header), 0 };
	}
}

static int decode(const struct args *args, enum blake3_encoding kind)
{
	const struct blake3_range range = args->ranges[0];
	static struct input in, outboard;
	struct decoding d = { .need = BLAKE3_NEED_ROOM, .encoding = &in };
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
	if (kind != BLAKE3_SLICE)
		check_shape(args, d.encoding, !d.content, d.content);
	start_decoder(&d, args, kind);
	if (args->into)
		open_in_place(&d.out, args->into);
	else
		open_result(&d.out, args->output);
	d.out.reader_may_leave = true;
	d.by_position = args->into || d.out.drafted;
	d.released = args->into ? range.start : 0;

	/* The bar goes by the input's size, since the header proves nothing yet. */
	len = d.content ? in.size : in.size - in.size / (args->group_size / BLAKE3_PARENT_SIZE + 1);
	if (kind != BLAKE3_SLICE)
		len -= MIN(len, range.start);
	progress_start("decoding", in.seekable ? MIN(len, range.count) : 0);

	/* Writing takes as long as all the rest, and a file can be written in any order. */
	pipeline.threads = d.by_position ? 2 : 1;
	pipeline_run(&pipeline, &d);
	inputs_check();
	if (d.cut_short)
		die_cut_short(d.cut_short);
	if (d.need)
		die_mismatch(&d, kind);

	if (args->into)
		finish_in_place(&d, range);
	outputs_commit();
	if (blake3_decoder_length(&d.dec, &len))
		note_excess(&in, d.content ? &d.io.content : &d.io.encoding);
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
