/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Reading an input that lies in pieces.  A position counts the bytes from the
 * start of the first piece, as if they were in a row.
 */
#ifndef _BLAKE3_PIECES_H
#define _BLAKE3_PIECES_H

#include "blake3_job.h"

/**
 * struct blake3_cursor - a place in the pieces, which only moves forward
 * @piece: the piece that it is in
 * @end: the position at which that piece ends
 */
struct blake3_cursor {
	const struct kvec *piece;
	size_t end;
};

/**
 * struct blake3_pieces - what a walk needs to read its input from pieces
 * @ncopies: how many of @copies have been used, and so must be wiped
 * @lanes: how far each chunk of the job has come.  The first is never ahead of
 *	   any input that is still to be read, so the others start from it.
 * @copies: the blocks of the job that lie in more than one piece
 */
struct blake3_pieces {
	size_t ncopies;
	struct blake3_cursor lanes[BLAKE3_MAX_LANES];
	u8 copies[BLAKE3_MAX_LANES / 2][BLAKE3_BLOCK_SIZE];
};

/* Move to the byte at @pos, which must exist, and return its address. */
static inline const u8 *blake3_seek(struct blake3_cursor *cursor, size_t pos)
{
	while (cursor->end <= pos)
		cursor->end += (++cursor->piece)->iov_len;
	return (u8 *)cursor->piece->iov_base + cursor->piece->iov_len - (cursor->end - pos);
}

/* Copy the @len bytes at @pos to @out. */
static inline void blake3_gather(struct blake3_cursor *cursor, size_t pos, u8 *out, size_t len)
{
	while (len) {
		const u8 *in = blake3_seek(cursor, pos);
		size_t n = min(len, cursor->end - pos);

		memcpy(out, in, n);
		out += n;
		pos += n;
		len -= n;
	}
}

#endif /* _BLAKE3_PIECES_H */
