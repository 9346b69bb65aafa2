/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Reading an input that lies in pieces.  A position counts the bytes from the
 * start of the first piece, as if they were in a row.
 */
#ifndef _BLAKE3_PIECES_H
#define _BLAKE3_PIECES_H

#include "lib/bytes.h"

/* How far ahead of itself a lane prefetches. */
#define BLAKE3_PIECES_AHEAD	(3 * BLAKE3_BLOCK_SIZE)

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
 * @len: the length of all pieces together
 * @ncopies: how many of @copies have been used, and so must be wiped
 * @lanes: how far each chunk of the job has come.  The first is never ahead of
 *	   any input that is still to be read, so the others start from it.
 * @copies: the blocks of the job that lie in more than one piece.  There is room
 *	    for one from each page of 4 KiB, which is what a salt causes.
 */
struct blake3_pieces {
	size_t len;
	size_t ncopies;
	struct blake3_cursor lanes[BLAKE3_MAX_LANES];
	u8 copies[BLAKE3_MAX_LANES / 4][BLAKE3_BLOCK_SIZE];
};

/*
 * Take as many of the @n pieces at @in as a size_t can measure, and return their
 * number.  That may not be all, since pieces may overlap.
 */
static inline size_t blake3_pieces_begin(struct blake3_pieces *pieces, const struct kvec *in,
					 size_t n)
{
	size_t len = 0, i;

	for (i = 0; i < n && in[i].iov_len <= SIZE_MAX - len; i++)
		len += in[i].iov_len;
	pieces->len = len;
	pieces->ncopies = 0;
	pieces->lanes[0] = (struct blake3_cursor) { in, in->iov_len };
	return i;
}

static inline void blake3_pieces_end(struct blake3_pieces *pieces)
{
	if (pieces->ncopies)
		memzero_explicit(pieces->copies, pieces->ncopies * BLAKE3_BLOCK_SIZE);
}

/* Move to the byte at @pos, which must exist, and return its address. */
static inline const u8 *blake3_seek(struct blake3_cursor *cursor, size_t pos)
{
	while (cursor->end <= pos)
		cursor->end += (++cursor->piece)->iov_len;
	return (u8 *)cursor->piece->iov_base + cursor->piece->iov_len - (cursor->end - pos);
}

/* Copy up to a block from @pos. */
static inline void blake3_gather(struct blake3_cursor *cursor, size_t pos, u8 *out, size_t len)
{
	while (len) {
		const u8 *in = blake3_seek(cursor, pos);
		size_t n = min(len, cursor->end - pos);

		blake3_copy_part(out, in, n);
		out += n;
		pos += n;
		len -= n;
	}
}

/*
 * A lane's own prefetches miss the first blocks of its chunk, and of each piece
 * that it enters.  Prefetch those for the @nchunks chunks from @pos.
 */
static inline void blake3_prefetch_chunks(const struct blake3_pieces *pieces,
					  struct blake3_cursor cursor, size_t pos, size_t nchunks)
{
	size_t chunk = pos, end = pos + nchunks * BLAKE3_CHUNK_SIZE, i;

	for (end = min(end, pieces->len); pos < end; pos = min(chunk, cursor.end)) {
		const u8 *in = blake3_seek(&cursor, pos);

		for (i = 0; i < BLAKE3_PIECES_AHEAD; i += BLAKE3_BLOCK_SIZE)
			__builtin_prefetch(in + i);
		if (pos == chunk)
			chunk += BLAKE3_CHUNK_SIZE;
	}
}

#endif /* _BLAKE3_PIECES_H */
