/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * BLAKE3: verified streaming, single nodes of the tree, and the stateful hash
 * object.  These calls work in any context: none of them allocates or sleeps.
 *
 * See Documentation/streaming.rst for the encodings and for examples.
 *
 * checkpatch: ignore PREFER_KERNEL_TYPES
 */
#ifndef _CRYPTO_BLAKE3_STREAM_H
#define _CRYPTO_BLAKE3_STREAM_H

#include <crypto/blake3.h>

#ifndef __KERNEL__
#include <stdbool.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* An encoding begins with the content's length, as 64 bits, little-endian. */
#define BLAKE3_HEADER_SIZE	8
/* A parent is the chaining values of its two children. */
#define BLAKE3_PARENT_SIZE	(2 * BLAKE3_HASH_SIZE)

/* A tree may stop at groups of chunks, a power of two of bytes up to this. */
#define BLAKE3_MAX_GROUP_SIZE	(1024 * BLAKE3_CHUNK_SIZE)

/* The @count that means "to the end". */
#define BLAKE3_DECODE_ALL	(~(uint64_t)0)

/* 2^64 - 1 bytes make 54 levels of parents, and the lowest adds two values. */
#define BLAKE3_DECODER_DEPTH	55

/**
 * enum blake3_encoding - what a decoder is fed
 * @BLAKE3_COMBINED: the header, then all parents and chunks in pre-order
 * @BLAKE3_OUTBOARD: the header and the parents, and apart from them the content
 * @BLAKE3_SLICE: a combined encoding without the subtrees outside the range
 */
enum blake3_encoding {
	BLAKE3_COMBINED,
	BLAKE3_OUTBOARD,
	BLAKE3_SLICE,
};

/**
 * enum blake3_decode_need - why a decoder has stopped short of the end
 * @BLAKE3_NEED_ENCODING: it has used up &blake3_decoder_io.encoding
 * @BLAKE3_NEED_CONTENT: it has used up &blake3_decoder_io.content
 * @BLAKE3_NEED_ROOM: it has verified bytes, and no room to put them
 */
enum blake3_decode_need {
	BLAKE3_NEED_ENCODING = 1,
	BLAKE3_NEED_CONTENT,
	BLAKE3_NEED_ROOM,
};

/**
 * struct blake3_source - input for a decoder, which advances it
 * @next: the bytes at hand
 * @avail: how many there are; any number will do
 * @skip: how many bytes the decoder will drop before it reads on.  Start it at
 *	  0.  A caller that can seek may, when asked for more of this source,
 *	  move that far ahead and set it to 0.  It comes from the unverified
 *	  header, so it may be anything.
 */
struct blake3_source {
	const uint8_t *next;
	size_t avail;
	uint64_t skip;
};

/**
 * struct blake3_decoder_io - the buffers of a decoder, kept from call to call
 * @encoding: the encoding, outboard or slice, from its first byte
 * @content: for %BLAKE3_OUTBOARD only, the content, from its first byte
 * @out: where the next verified byte goes; must not overlap the input
 * @room: bytes free at @out; any number will do
 */
struct blake3_decoder_io {
	struct blake3_source encoding;
	struct blake3_source content;
	uint8_t *out;
	size_t room;
};

/**
 * struct blake3_decoder - a verification in progress
 *
 * It takes under 5 KiB, whatever the length of the content, which is too much for
 * a kernel stack.  It may be copied, unless it has been given a buffer for groups.
 */
struct blake3_decoder {
	/* private: */
	uint64_t start;
	uint64_t end;
	uint64_t len;
	uint64_t chunk;
	uint64_t span;
	uint64_t offset;
	uint32_t fill;
	uint32_t held;
	uint32_t depth;
	uint8_t encoding;
	uint8_t state;
	uint8_t group_level;
	uint8_t *group;
	uint8_t expected[BLAKE3_DECODER_DEPTH][BLAKE3_HASH_SIZE];
	uint8_t chunk_cvs[32][BLAKE3_HASH_SIZE];
	uint8_t parent_cvs[16][BLAKE3_HASH_SIZE];
	uint8_t buf[BLAKE3_CHUNK_SIZE];
};

/**
 * blake3_decoder_init() - start to verify a range of some content
 * @dec: the decoder to set up
 * @hash: the plain BLAKE3 hash of the whole content, from a trusted source
 * @encoding: what it will be fed
 * @start: position in the content of the first byte wanted
 * @count: number of bytes wanted, or %BLAKE3_DECODE_ALL
 *
 * The range is cut off at the end of the content.  Even an empty range verifies
 * one chunk: the one at @start, or else the last.  A slice must be decoded with
 * the range that it was made for.
 */
void blake3_decoder_init(struct blake3_decoder *dec, const uint8_t hash[BLAKE3_HASH_SIZE],
			 enum blake3_encoding encoding, uint64_t start, uint64_t count);

/**
 * blake3_decode() - take input, and release the bytes that it proves
 * @dec: the decoder
 * @io: the buffers, which are advanced past what was read and written.  Nothing
 *	may change the input during the call: copy it out of memory that a
 *	device or a process can write.
 *
 * Only verified bytes are ever stored at @io->out, and they are good whatever
 * is returned.  Nothing is read beyond the last chunk of the range.  The chunks
 * of one call are hashed side by side, so offer 32 KiB or more of input and of
 * room where you can.
 *
 * Return: 0 once the whole range has been released, -EBADMSG if the input does
 * not match the hash, or else an &enum blake3_decode_need.  If there is no more
 * of the input that it asks for, that was cut short.  After 0 or -EBADMSG, @dec
 * holds no content, and further calls return the same.
 */
int blake3_decode(struct blake3_decoder *dec, struct blake3_decoder_io *io);

/**
 * blake3_decoder_set_groups() - decode a tree that stops at groups of chunks
 * @dec: a decoder that has just been set up
 * @group_size: bytes in a group, a power of two from 1 KiB to 1 MiB
 * @buf: room for one group, which @dec uses until it has finished
 *
 * A group then takes the place of a chunk in all that is said of @dec.  For an
 * outboard of iroh's, feed it a header first.
 *
 * Return: 0, or -EINVAL.
 */
int blake3_decoder_set_groups(struct blake3_decoder *dec, size_t group_size, void *buf);

/**
 * blake3_decoder_position() - locate the node that is awaited, or that failed
 * @dec: the decoder
 * @encoding: receives the node's offset in the encoding, outboard or slice
 * @content: receives the offset of the first byte of content under the node
 *
 * Return: true if the node is a chunk, false for a parent or the header.
 */
bool blake3_decoder_position(const struct blake3_decoder *dec, uint64_t *encoding,
			     uint64_t *content);

/**
 * blake3_decoder_length() - get the content's length, if that has been proved
 * @dec: the decoder
 * @len: receives the length
 *
 * Only the last chunk proves it.  To learn just the length, decode from a
 * @start of %BLAKE3_DECODE_ALL.
 *
 * Return: true, or false with @len untouched if the last chunk has not verified.
 */
bool blake3_decoder_length(const struct blake3_decoder *dec, uint64_t *len);

/**
 * blake3_hash_chunks() - compute the chaining values of a plain hash's chunks
 * @in: consecutive chunks, of which only the content's last may be short
 * @len: length of @in in bytes
 * @first_chunk: the offset of @in in the content, divided by the chunk size
 * @cvs: receives one value for each chunk; must not overlap @in
 *
 * Content of one chunk or less has no tree: its hash is blake3().
 */
void blake3_hash_chunks(const void *in, size_t len, uint64_t first_chunk,
			uint8_t cvs[][BLAKE3_HASH_SIZE]);

/**
 * blake3_hash_parents() - compute the chaining values of a plain hash's parents
 * @parents: @n parents of %BLAKE3_PARENT_SIZE bytes, none of them the root
 * @n: number of parents
 * @cvs: receives one value for each; must not overlap @parents
 */
void blake3_hash_parents(const void *parents, size_t n, uint8_t cvs[][BLAKE3_HASH_SIZE]);

/**
 * blake3_hash_root() - compute a plain hash from the topmost parent
 * @parent: the root, of %BLAKE3_PARENT_SIZE bytes
 * @out: receives the digest
 */
void blake3_hash_root(const void *parent, uint8_t out[BLAKE3_HASH_SIZE]);

/**
 * struct blake3_sho - a stateful hash object, as in the BLAKE3 paper's 6.3
 *
 * It holds no pointer, and may be copied to fork a transcript.
 */
struct blake3_sho {
	/* private: */
	struct blake3_ctx ctx;
};

/**
 * blake3_sho_init() - start a stateful hash object
 * @sho: the object to set up
 * @label: a string that sets this use apart from all others
 * @label_len: length of @label in bytes
 */
void blake3_sho_init(struct blake3_sho *sho, const void *label, size_t label_len);

/**
 * blake3_sho_absorb() - add input
 * @sho: the object
 * @in: the input; may be NULL if @len is 0
 * @len: length of @in in bytes
 *
 * Calls run together: only a ratchet marks a boundary between inputs.
 */
void blake3_sho_absorb(struct blake3_sho *sho, const void *in, size_t len);

/**
 * blake3_sho_ratchet() - replace the state by a one-way function of it
 * @sho: the object, from which no earlier input can be recovered afterwards
 */
void blake3_sho_ratchet(struct blake3_sho *sho);

/**
 * blake3_sho_squeeze() - produce the output, and end the object
 * @sho: the object, which is wiped
 * @out: receives the output
 * @len: number of bytes wanted
 */
void blake3_sho_squeeze(struct blake3_sho *sho, void *out, size_t len);

#ifdef __cplusplus
}
#endif

#endif /* _CRYPTO_BLAKE3_STREAM_H */
