/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A plain encoder, one node at a time, for the kernel and for userspace.  It makes
 * up the values of subtrees outside the range, so a slice may be of any length.
 */
#ifndef STREAM_MODEL_H
#define STREAM_MODEL_H

#include <blake3_compat.h>
#include <crypto/blake3_stream.h>

#define MAX_CONTENT	(80 * 1024)
#define MAX_ENCODING	(MAX_CONTENT + 16 * 1024)

/* @read tells which bytes a decoder has to look at. */
struct tape {
	u8 bytes[MAX_ENCODING];
	bool read[MAX_ENCODING];
	size_t len;
};

/* The caller sets the first five. */
static struct {
	enum blake3_encoding kind;
	u64 len, start, count;
	unsigned int level;	/* a group has 2^level chunks */
	u64 first, last;
	u8 hash[BLAKE3_HASH_SIZE];
	struct tape encoding, content;
} model;

static u8 content_at(u64 pos)
{
	return ((u32)pos + (u32)(pos >> 32)) * 2654435761U >> 24;
}

static u8 *append(struct tape *tape, size_t len, bool read)
{
	memset(tape->read + tape->len, read, len);
	tape->len += len;
	return memset(tape->bytes + tape->len - len, 0xee, len);
}

static size_t group_size(void)
{
	return (size_t)BLAKE3_CHUNK_SIZE << model.level;
}

static void hash_node(const u8 *in, u64 offset, size_t len, u8 (*cv)[BLAKE3_HASH_SIZE])
{
	u8 halves[2][BLAKE3_HASH_SIZE];
	size_t left = BLAKE3_CHUNK_SIZE;

	if (len <= BLAKE3_CHUNK_SIZE) {
		blake3_hash_chunks(in, len, offset / BLAKE3_CHUNK_SIZE, cv);
		return;
	}
	while (left < len - left)
		left *= 2;
	hash_node(in, offset, left, halves);
	hash_node(in + left, offset + left, len - left, halves + 1);
	blake3_hash_parents(halves, 1, cv);
}

static void encode_node(u64 offset, u64 len, u8 (*cv)[BLAKE3_HASH_SIZE])
{
	struct tape *chunks = model.kind == BLAKE3_OUTBOARD ? &model.content : &model.encoding;
	u64 left = BLAKE3_CHUNK_SIZE;
	u8 *node;

	if (offset > model.last || (len && offset + len <= model.first)) {
		memset(cv, content_at(offset + len), sizeof(*cv));
		if (model.kind != BLAKE3_SLICE) {
			append(&model.encoding,
			       ((len - 1) >> (10 + model.level)) * BLAKE3_PARENT_SIZE,
			       false);
			append(chunks, len, false);
		}
	} else if (len <= group_size()) {
		node = append(chunks, len, true);
		for (size_t i = 0; i < len; i++)
			node[i] = content_at(offset + i);
		if (len == model.len)
			blake3(node, len, *cv);
		else
			hash_node(node, offset, len, cv);
	} else {
		while (left < len - left)
			left *= 2;
		node = append(&model.encoding, BLAKE3_PARENT_SIZE, true);
		encode_node(offset, left, (void *)node);
		encode_node(offset + left, len - left, (void *)(node + BLAKE3_HASH_SIZE));
		if (len == model.len)
			blake3_hash_root(node, *cv);
		else
			blake3_hash_parents(node, 1, cv);
	}
}

static void set_header(u64 len)
{
	put_unaligned_le32(len, model.encoding.bytes);
	put_unaligned_le32(len >> 32, model.encoding.bytes + 4);
}

static void encode_model(void)
{
	model.first = min(model.start, model.len - !!model.len);
	model.last = model.first + min(model.count - !!model.count, ~model.first);
	model.encoding.len = 0;
	model.content.len = 0;
	append(&model.encoding, BLAKE3_HEADER_SIZE, true);
	set_header(model.len);
	encode_node(0, model.len, &model.hash);
}

#endif /* STREAM_MODEL_H */
