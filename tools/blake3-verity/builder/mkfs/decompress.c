// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading a file or a pipe that may be compressed, and saying why that failed. */
#include <archive.h>

#include "fs.h"

#define GZIP_MAGIC	"\x1f\x8b\x08"

void refuse_damaged(const struct stream *in, const char *why)
{
	require_unchanged(in->fd, &in->st, in->name);
	die(1, 0, "%s is cut short or damaged: %s", in->name, why);
}

/* libarchive has one error code for damage and for its own limits, so go by its words. */
static _Noreturn void refuse_stream(const struct stream *in)
{
	static const struct {
		const char *words, *cure;
	} limits[] = {
		{ "too much memory", "its window is large, so pipe it from 'zstd -dc --long=31'" },
		{ "dictionary", "it needs a dictionary, so decompress it first" },
		{ "invalid options", "it needs a newer liblzma, so decompress it first" },
		{ "unable to run", "install that program" },
	};
	const char *why = archive_error_string(in->reader) ?: "it cannot be decompressed";
	int err = archive_errno(in->reader);

	for (size_t i = 0; i < countof(limits); i++)
		if (strcasestr(why, limits[i].words))
			die(1, 0, "cannot decompress %s (%s): %s", in->name, why, limits[i].cure);
	if (err > 0 && err != EILSEQ)
		die(1, err, "cannot read %s", in->name);
	refuse_damaged(in, why);
}

void stream_open(struct stream *in, int fd, const char *name)
{
	struct archive *reader = allocated(archive_read_new());
	struct archive_entry *whole;
	int result;

	*in = (struct stream){ .name = name, .fd = fd, .reader = reader };
	if (fstat(fd, &in->st))
		die(1, errno, "cannot read %s", name);
	/* libarchive's own gzip does not look at the checksum. */
	archive_read_support_filter_program_signature(reader, "gzip -d", GZIP_MAGIC,
						      strlen(GZIP_MAGIC));
	archive_read_support_filter_bzip2(reader);
	archive_read_support_filter_compress(reader);
	archive_read_support_filter_lz4(reader);
	archive_read_support_filter_lzip(reader);
	archive_read_support_filter_lzma(reader);
	archive_read_support_filter_lzop(reader);
	archive_read_support_filter_xz(reader);
	archive_read_support_filter_zstd(reader);
	archive_read_support_format_raw(reader);
	archive_read_support_format_empty(reader);

	result = archive_read_open_fd(reader, fd, PIECE_SIZE) ?:
		 archive_read_next_header(reader, &whole);
	if (result < 0)
		refuse_stream(in);
	in->empty = result == ARCHIVE_EOF;
	in->compressed = archive_filter_count(reader) > 1;
}

/* Return less than @len only at the end. */
size_t stream_read(struct stream *in, void *buf, size_t len)
{
	la_ssize_t got = in->empty ? 0 : archive_read_data(in->reader, buf, len);

	if (got < 0)
		refuse_stream(in);
	in->offset += got;
	return got;
}

void stream_read_full(struct stream *in, void *buf, size_t len)
{
	if (stream_read(in, buf, len) < len)
		refuse_damaged(in, "it has no end mark");
}

/* Read the rest, which a compressor's checksum follows.  Return whether it is all zeros. */
bool stream_drain(struct stream *in)
{
	static u8 piece[PIECE_SIZE];
	bool zeros = true;

	for (size_t len; (len = stream_read(in, piece, sizeof(piece)));)
		zeros = zeros && is_zero(piece, len);
	if (archive_read_close(in->reader))
		refuse_stream(in);
	require_unchanged(in->fd, &in->st, in->name);
	return zeros;
}

void stream_close(struct stream *in)
{
	archive_read_free(in->reader);
}
