// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The verifying decoder.  It visits the nodes in pre-order, with a stack of the
 * chaining values that they must have: a parent that matches the top of the
 * stack replaces it with its two halves.
 *
 * Only the comparisons need that order.  Each node can be hashed by itself, so
 * whenever one is, the next ones of its kind in the input fill the other lanes.
 *
 * The header's length gives the tree its shape, and is used for nothing else.
 * A chunk's value covers its position, so under a false length a chunk either
 * fails or is right all the same, and the last one always fails.
 *
 * If the tree stops at groups, read "group" for "chunk" throughout.
 */
#include <crypto/blake3_stream.h>

#include "lib/stream/nodes.h"

enum blake3_decoder_state {
	BLAKE3_AT_HEADER,
	BLAKE3_AT_NODE,
	BLAKE3_VERIFIED,
	BLAKE3_FAILED,
};

/* The node over @span chunks from number @chunk on: a parent unless @span is 1. */
struct blake3_node {
	u64 chunk;
	u64 span;
};

/*
 * Values computed ahead of their turn, of which @cvs[@next] comes first.  They count
 * only within one call, since the caller may offer other bytes in the next.
 */
struct blake3_ahead {
	u8 (*cvs)[BLAKE3_HASH_SIZE];
	unsigned int size;
	unsigned int next;
	unsigned int count;
};

static unsigned int blake3_leaf_bits(const struct blake3_decoder *dec)
{
	return fls64(BLAKE3_CHUNK_SIZE) - 1 + dec->group_level;
}

static size_t blake3_leaf_size(const struct blake3_decoder *dec)
{
	return (size_t)1 << blake3_leaf_bits(dec);
}

/* Room for one chunk, while it arrives or while it waits to be released. */
static u8 *blake3_leaf_buf(struct blake3_decoder *dec)
{
	return dec->group ?: dec->buf;
}

/* The number of the chunk with byte @pos, or else of the last one. */
static u64 blake3_chunk_at(const struct blake3_decoder *dec, u64 pos)
{
	return min(pos, dec->len - !!dec->len) >> blake3_leaf_bits(dec);
}

static u64 blake3_chunk_count(const struct blake3_decoder *dec)
{
	return blake3_chunk_at(dec, dec->len) + 1;
}

static u64 blake3_last_wanted(const struct blake3_decoder *dec)
{
	return blake3_chunk_at(dec, dec->end - (dec->end > dec->start));
}

static size_t blake3_node_size(const struct blake3_decoder *dec, struct blake3_node node)
{
	if (node.span > 1)
		return BLAKE3_PARENT_SIZE;
	return min_t(u64, dec->len - (node.chunk << blake3_leaf_bits(dec)), blake3_leaf_size(dec));
}

/* The node after @node in pre-order, in a tree of @nchunks. */
static struct blake3_node blake3_node_after(struct blake3_node node, u64 nchunks)
{
	if (node.span > 1) {
		node.span = 1ULL << (fls64(node.span - 1) - 1);
	} else {
		node.chunk++;
		node.span = min(node.chunk & -node.chunk, nchunks - node.chunk);
	}
	return node;
}

static void blake3_advance(struct blake3_source *src, size_t len)
{
	if (len) {
		src->next += len;
		src->avail -= len;
	}
}

/* Return the next @size bytes, or NULL after saving as many as there are. */
static const u8 *blake3_take(struct blake3_decoder *dec, struct blake3_source *src, size_t size)
{
	size_t n = min_t(u64, src->skip, src->avail);
	u8 *buf = blake3_leaf_buf(dec);
	const u8 *bytes;

	src->skip -= n;
	blake3_advance(src, n);
	bytes = src->next;
	n = min(size - dec->fill, src->avail);
	blake3_advance(src, n);
	if (n && n == size)
		return bytes;

	if (n)
		memcpy(buf + dec->fill, bytes, n);
	dec->fill += n;
	if (dec->fill < size)
		return NULL;
	dec->fill = 0;
	return buf;
}

/*
 * Fill @ahead, first with the value of @node, which is at @bytes.  @src is the
 * input that follows it, and @most the number of values worth having.
 */
static noinline_for_stack void
blake3_hash_ahead(const struct blake3_decoder *dec, struct blake3_node node, const u8 *bytes,
		  struct blake3_source src, size_t most, struct blake3_ahead *ahead)
{
	u64 nchunks = blake3_chunk_count(dec), last = blake3_last_wanted(dec);
	u32 flags = node.span == nchunks ? BLAKE3_ROOT : 0;
	size_t size = blake3_node_size(dec, node);
	unsigned int level = dec->group_level;
	struct blake3_job job __uninitialized;
	bool parents = node.span > 1;

	ahead->next = 0;
	ahead->count = 1;
	if (!parents && (flags || size < blake3_leaf_size(dec) || 1 << level > BLAKE3_MAX_LANES)) {
		blake3_run_one_group(&job, bytes, size, node.chunk << level, flags, ahead->cvs);
		return;
	}

	/* The root has a flag of its own, and the way down to the range has gaps. */
	if (flags || node.chunk < blake3_chunk_at(dec, dec->start))
		most = 1;
	else if (!parents)
		most = blake3_before_carry(node.chunk << level,
					   min_t(size_t, most << level, BLAKE3_MAX_LANES)) >> level;

	job.in[0] = bytes;
	job.nlanes = 1;
	while (job.nlanes < most) {
		bool alike;
		size_t n;

		node = blake3_node_after(node, nchunks);
		if (node.chunk > last)
			break;
		alike = (node.span > 1) == parents;
		if (!alike && dec->encoding == BLAKE3_OUTBOARD)
			continue;
		n = blake3_node_size(dec, node);
		if (n > src.avail)
			break;
		if (alike) {
			if (n != size)
				break;
			job.in[job.nlanes++] = src.next;
		}
		blake3_advance(&src, n);
	}

	ahead->count = job.nlanes;
	if (parents)
		blake3_run_parents(&job, flags, ahead->cvs);
	else
		blake3_run_groups(&job, dec->chunk << level, level, ahead->cvs);
}

/* In constant time, in case the hash is all that keeps the content secret. */
static bool blake3_cv_differs(const u8 *a, const u8 *b)
{
	unsigned int i;
	u32 diff = 0;

	for (i = 0; i < BLAKE3_HASH_SIZE; i += sizeof(diff)) {
		diff |= get_unaligned_le32(a + i) ^ get_unaligned_le32(b + i);
		OPTIMIZER_HIDE_VAR(diff);
	}
	return diff;
}

static void blake3_accept_header(struct blake3_decoder *dec, const u8 *header)
{
	dec->len = (u64)get_unaligned_le32(header + 4) << 32 | get_unaligned_le32(header);
	dec->span = blake3_chunk_count(dec);
	dec->offset = BLAKE3_HEADER_SIZE;
	dec->state = BLAKE3_AT_NODE;
}

/* Go down to the left child, or past it if the range begins further right. */
static void blake3_accept_parent(struct blake3_decoder *dec, struct blake3_decoder_io *io,
				 const u8 *parent)
{
	u64 left = 1ULL << (fls64(dec->span - 1) - 1), skip;

	dec->offset += BLAKE3_PARENT_SIZE;
	memcpy(dec->expected[dec->depth++], parent + BLAKE3_HASH_SIZE, BLAKE3_HASH_SIZE);
	if (dec->chunk + left > blake3_chunk_at(dec, dec->start)) {
		memcpy(dec->expected[dec->depth++], parent, BLAKE3_HASH_SIZE);
		dec->span = left;
		return;
	}

	dec->chunk += left;
	dec->span -= left;
	if (dec->encoding == BLAKE3_SLICE)
		return;
	skip = (left - 1) * BLAKE3_PARENT_SIZE;
	if (dec->encoding == BLAKE3_OUTBOARD)
		io->content.skip += left << blake3_leaf_bits(dec);
	else
		skip += left << blake3_leaf_bits(dec);
	io->encoding.skip += skip;
	dec->offset += skip;
}

/* Write verified bytes.  What does not fit waits at the end of the buffer. */
static void blake3_release(struct blake3_decoder *dec, struct blake3_decoder_io *io,
			   const u8 *bytes, size_t len)
{
	size_t n = min(len, io->room);

	if (n) {
		memcpy(io->out, bytes, n);
		io->out += n;
		io->room -= n;
	}
	dec->held = len - n;
	if (dec->held)
		memmove(blake3_leaf_buf(dec) + blake3_leaf_size(dec) - dec->held, bytes + n,
			dec->held);
}

static void blake3_accept_chunk(struct blake3_decoder *dec, struct blake3_decoder_io *io,
				const u8 *chunk, size_t size)
{
	struct blake3_node node = { dec->chunk, 1 };
	u64 pos = dec->chunk << blake3_leaf_bits(dec);
	size_t from = dec->start > pos ? min_t(u64, dec->start - pos, size) : 0;
	size_t to = min_t(u64, dec->end - pos, size);

	blake3_release(dec, io, chunk + from, to - from);
	if (dec->encoding != BLAKE3_OUTBOARD)
		dec->offset += size;
	if (dec->chunk == blake3_last_wanted(dec)) {
		dec->state = BLAKE3_VERIFIED;
		return;
	}
	node = blake3_node_after(node, blake3_chunk_count(dec));
	dec->chunk = node.chunk;
	dec->span = node.span;
}

/* Check one node.  Return false if its input has run out. */
static bool blake3_decode_node(struct blake3_decoder *dec, struct blake3_decoder_io *io,
			       struct blake3_source *src, struct blake3_ahead *ahead)
{
	struct blake3_node node = { dec->chunk, dec->span };
	size_t size = blake3_node_size(dec, node);
	const u8 *bytes = blake3_take(dec, src, size);

	if (!bytes)
		return false;
	if (ahead->next == ahead->count)
		blake3_hash_ahead(dec, node, bytes, *src,
				  min_t(size_t, (io->room >> blake3_leaf_bits(dec)) + 1,
					ahead->size),
				  ahead);

	if (blake3_cv_differs(ahead->cvs[ahead->next++], dec->expected[--dec->depth]))
		dec->state = BLAKE3_FAILED;
	else if (node.span > 1)
		blake3_accept_parent(dec, io, bytes);
	else
		blake3_accept_chunk(dec, io, bytes, size);
	return true;
}

void blake3_decoder_init(struct blake3_decoder *dec, const u8 hash[BLAKE3_HASH_SIZE],
			 enum blake3_encoding encoding, u64 start, u64 count)
{
	memset(dec, 0, offsetof(struct blake3_decoder, expected));
	dec->start = start;
	dec->end = start + min(count, ~start);
	dec->encoding = encoding;
	memcpy(dec->expected[dec->depth++], hash, BLAKE3_HASH_SIZE);
}
EXPORT_SYMBOL_GPL(blake3_decoder_init);

int blake3_decoder_set_groups(struct blake3_decoder *dec, size_t group_size, void *buf)
{
	if (dec->state != BLAKE3_AT_HEADER || dec->fill || !buf || !is_power_of_2(group_size) ||
	    group_size < BLAKE3_CHUNK_SIZE || group_size > BLAKE3_MAX_GROUP_SIZE)
		return -EINVAL;
	dec->group_level = fls64(group_size / BLAKE3_CHUNK_SIZE) - 1;
	dec->group = buf;
	return 0;
}
EXPORT_SYMBOL_GPL(blake3_decoder_set_groups);

int blake3_decode(struct blake3_decoder *dec, struct blake3_decoder_io *io)
{
	/* Parents are cheap, so half of the lanes will do for them. */
	struct blake3_ahead parents = { dec->parent_cvs, BLAKE3_MAX_LANES / 2, 0, 0 };
	struct blake3_ahead chunks = { dec->chunk_cvs, BLAKE3_MAX_LANES, 0, 0 };
	u8 *buf = blake3_leaf_buf(dec);
	int need = 0;

	static_assert(ARRAY_SIZE(dec->chunk_cvs) >= BLAKE3_MAX_LANES);
	if (dec->state == BLAKE3_AT_HEADER) {
		const u8 *header = blake3_take(dec, &io->encoding, BLAKE3_HEADER_SIZE);

		if (!header)
			return BLAKE3_NEED_ENCODING;
		blake3_accept_header(dec, header);
	}
	blake3_release(dec, io, buf + blake3_leaf_size(dec) - dec->held, dec->held);

	while (dec->state == BLAKE3_AT_NODE && !dec->held && !need) {
		bool apart = dec->span == 1 && dec->encoding == BLAKE3_OUTBOARD;

		if (!blake3_decode_node(dec, io, apart ? &io->content : &io->encoding,
					dec->span == 1 ? &chunks : &parents))
			need = apart ? BLAKE3_NEED_CONTENT : BLAKE3_NEED_ENCODING;
	}

	if (dec->held)
		return BLAKE3_NEED_ROOM;
	if (need)
		return need;
	memzero_explicit(dec->expected, sizeof(*dec) - offsetof(struct blake3_decoder, expected));
	if (dec->group)
		memzero_explicit(dec->group, blake3_leaf_size(dec));
	return dec->state == BLAKE3_VERIFIED ? 0 : -EBADMSG;
}
EXPORT_SYMBOL_GPL(blake3_decode);

bool blake3_decoder_position(const struct blake3_decoder *dec, u64 *encoding,
			     u64 *content)
{
	*encoding = dec->offset;
	*content = dec->chunk << blake3_leaf_bits(dec);
	return dec->span == 1;
}
EXPORT_SYMBOL_GPL(blake3_decoder_position);

bool blake3_decoder_length(const struct blake3_decoder *dec, u64 *len)
{
	if (dec->state != BLAKE3_VERIFIED || dec->chunk + 1 != blake3_chunk_count(dec))
		return false;
	*len = dec->len;
	return true;
}
EXPORT_SYMBOL_GPL(blake3_decoder_length);
