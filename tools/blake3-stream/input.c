// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading files and pipes, without reading much that is skipped. */
#include "stream.h"

#define LARGEST_READ	(256 * KiB)
/* A decoder does not say how much it needs. */
#define DECODER_READ	(4 * KiB)

/* No command reads more than two files together. */
static const struct input *opened[2];

int input_try(struct input *in, const char *path)
{
	bool named = path && strcmp(path, "-");
	int err;

	*in = (struct input) {
		.name = named ? path : "standard input",
		.fd = named ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO),
	};
	if (in->fd < 0 || fstat(in->fd, &in->st))
		return -errno;
	err = file_size(in->fd, &in->size);
	if (err && err != -ESPIPE) {
		close(in->fd);
		return err;
	}
	if (!err) {
		off_t base = lseek(in->fd, 0, SEEK_CUR);

		in->seekable = base >= 0;
		in->base = MAX(base, 0);
		in->size -= MIN(in->base, in->size);
	}
	return 0;
}

void input_open(struct input *in, const char *path)
{
	static int from_stdin;
	int err = input_try(in, path);

	if (err)
		die(1, err, "cannot open %s", in->name);
	if (in->name != path && from_stdin++)
		die_usage(1, "two inputs cannot both be standard input");
	protect_input(in->name, &in->st);
	refuse_input_as_stdout();
	opened[!!opened[0]] = in;
}

void inputs_check(void)
{
	for (size_t i = 0; i < countof(opened) && opened[i]; i++)
		require_unchanged(opened[i]->fd, &opened[i]->st, opened[i]->name);
}

/*
 * Have the byte at @offset in the buffer, or return false at the end.  In a file, reads
 * start at @least bytes after each seek, and double from there.
 */
static bool reach(struct input *in, u64 offset, size_t least)
{
	if (!in->buf)
		in->buf = xalloc(LARGEST_READ);
	while (offset - in->at >= in->len) {
		size_t ahead = 2 * in->len;
		ssize_t len;

		in->at += in->len;
		if (in->seekable && offset != in->at) {
			in->at = MIN(offset, in->size);
			in->len = 0;
			ahead = 0;
			if (offset > in->size)
				return false;
		}
		ahead = MIN(MAX(ahead, least), LARGEST_READ);

		/* A single read, so that what has arrived on a slow pipe is used at once. */
		len = TEMP_FAILURE_RETRY(in->seekable ?
					 pread(in->fd, in->buf, ahead, in->base + in->at) :
					 read(in->fd, in->buf, LARGEST_READ));
		if (len < 0)
			die(1, errno, "cannot read %s at offset %" PRIu64, in->name, in->at);
		in->len = len;
		if (!len)
			return false;
	}
	return true;
}

bool input_fill(struct input *in, struct blake3_source *src)
{
	u64 offset = in->at + in->len + src->skip;

	if (!reach(in, offset, DECODER_READ))
		return false;
	*src = (struct blake3_source){ in->buf + (offset - in->at), in->at + in->len - offset, 0 };
	return true;
}

void input_read(struct input *in, void *buf, size_t len, u64 offset)
{
	for (size_t n; len; len -= n, offset += n) {
		if (!reach(in, offset, len))
			die_cut_short(in);
		n = MIN(len, in->at + in->len - offset);
		buf = mempcpy(buf, in->buf + (offset - in->at), n);
	}
}

static int read_input(void *in, void *buf, size_t len, u64 offset)
{
	input_read(in, buf, len, offset);
	return 0;
}

struct blake3_storage input_storage(struct input *in)
{
	return (struct blake3_storage){ .read = read_input, .arg = in };
}

void input_pread(const struct input *in, void *buf, size_t len, u64 offset)
{
	ssize_t got = pread_full(in->fd, buf, len, in->base + offset);

	if (got < 0)
		die(1, got, "cannot read %s at offset %" PRIu64, in->name, offset);
	if ((size_t)got < len)
		die(1, 0, "%s shrank while it was read, at offset %" PRIu64
		    ": run this again when nothing writes to it", in->name, offset + got);
}

void die_cut_short(const struct input *in)
{
	inputs_check();
	die(1, 0, "%s ends early, at offset %" PRIu64
	    ": it was cut short or the length header is false; get a whole copy",
	    in->name, in->at + in->len);
}
