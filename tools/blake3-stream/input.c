// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading files and pipes, without reading much that is skipped. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stream.h"

/* Reads start small after each seek, and double from there. */
#define FIRST_READ	(4 * KiB)
#define LARGEST_READ	(256 * KiB)

int input_try(struct input *in, const char *path)
{
	bool named = path && strcmp(path, "-");
	int err;

	*in = (struct input) {
		.name = named ? path : "standard input",
		.fd = named ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO),
	};
	if (in->fd < 0)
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
	int err = input_try(in, path);

	if (err)
		die(1, err, "cannot open %s", in->name);
}

void input_close(struct input *in)
{
	close(in->fd);
	free(in->buf);
}

bool input_fill(struct input *in, struct blake3_source *src)
{
	ssize_t len;

	if (!in->buf)
		in->buf = xalloc(LARGEST_READ);
	if (in->seekable && src->skip) {
		if (in->pos > in->size || src->skip > in->size - in->pos) {
			in->pos = in->size;
			return false;
		}
		in->pos += src->skip;
		src->skip = 0;
		in->ahead = 0;
	}
	in->ahead = MIN(2 * in->ahead ?: FIRST_READ, LARGEST_READ);

	/* A single read, so that what has arrived on a slow pipe is used at once. */
	len = TEMP_FAILURE_RETRY(in->seekable ?
				 pread(in->fd, in->buf, in->ahead, in->base + in->pos) :
				 read(in->fd, in->buf, LARGEST_READ));
	if (len < 0)
		die(1, errno, "cannot read %s at offset %" PRIu64, in->name, in->pos);
	in->pos += len;
	src->next = in->buf;
	src->avail = len;
	return len;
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
	die(1, 0, "%s ends early, at offset %" PRIu64
	    ": it was cut short or the length header is false; get a whole copy",
	    in->name, in->pos);
}
