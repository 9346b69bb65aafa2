// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sequences of calls to the C API, none of which may fail or be wrong.
 */
#include <stdlib.h>

#include "fuzz.h"

/* A buffer of size 0 passes everything on, which covers the plain calls. */
static struct stream {
	struct blake3_buffered hash;
	u8 *buffer;
	struct ref_hash ref;
	const u8 *in;
	size_t len;
} streams[3];

static void adopt(struct stream *stream, const struct blake3_ctx *ctx, size_t size)
{
	free(stream->buffer);
	stream->buffer = size ? malloc(size) : NULL;
	blake3_buffered_init(&stream->hash, ctx, stream->buffer, size);
}

static void restart(struct stream *stream, u64 unseen)
{
	struct blake3_ctx ctx;

	stream->ref = start_hash(&ctx);
	stream->in = random_input(2 * STREAM_LIMIT);
	stream->len = 0;
	skip_input(&ctx, &stream->ref, unseen);
	adopt(stream, &ctx, 0);
}

/* Somewhat short of a multiple of a power of two, where the stack is deep. */
static u64 take_position(void)
{
	u64 edge = (u64)(1 + take(7)) << (20 + take(41));

	return edge - 2 * KIB * take(64);
}

static void copy(struct stream *to, struct stream *from)
{
	struct blake3_ctx ctx = *blake3_buffered_flush(&from->hash);

	to->ref = from->ref;
	to->in = from->in;
	to->len = from->len;
	adopt(to, &ctx, take(2) ? take_len(64 * KIB) : 0);
}

static void update(struct stream *stream)
{
	size_t len = take_len(STREAM_LIMIT - stream->len);

	blake3_buffered_update(&stream->hash, len ? stream->in + stream->len : NULL, len);
	stream->len += len;
}

/* Go on to the next multiple of a subtree's length, and add that subtree. */
static void append(struct stream *stream)
{
	struct blake3_ctx ctx = *blake3_buffered_flush(&stream->hash);
	size_t len = 2 * KIB << take(7), gap = -(stream->ref.unseen + stream->len) % len;
	struct blake3_subtree subtree;

	if (stream->len + gap + len > STREAM_LIMIT)
		return;
	expect(!blake3_hash_subtree(&ctx, stream->ref.unseen + stream->len + gap,
				    stream->in + stream->len + gap, len, &subtree));
	expect(!gap || blake3_append_subtree(&ctx, &subtree) == -EINVAL);
	blake3_update(&ctx, stream->in + stream->len, gap);
	expect(!blake3_append_subtree(&ctx, &subtree));
	stream->len += gap + len;
	adopt(stream, &ctx, 0);
}

static void output(struct stream *stream)
{
	u64 offset = take(2) ? take_position() : 0;
	size_t size = take_len(40 * KIB);
	u8 *out = malloc(size);

	offset += take_len(4 * KIB);
	blake3_xof(blake3_buffered_flush(&stream->hash), offset, out, size);
	expect_output(&stream->ref, stream->in, stream->len, offset, out, size);
	free(out);
	events[OUTPUT]++;
}

static void batch(struct stream *stream)
{
	size_t n = take(stream->len < 16 * KIB ? 40 : 5), len = take_len(256 * KIB / (n + 1));
	u8 (*out)[32] = malloc(32 * n), *whole = malloc(stream->len + len + 1);
	const u8 *in[40];

	for (size_t i = 0; i < n; i++)
		in[i] = random_input(len);
	blake3_finup_many(blake3_buffered_flush(&stream->hash), in, len, n, out);

	memcpy(whole, stream->in, stream->len);
	for (size_t i = 0; i < n; i++) {
		memcpy(whole + stream->len, in[i], len);
		expect_output(&stream->ref, whole, stream->len + len, 0, out[i], 32);
	}
	free(whole);
	free(out);
	events[BATCH]++;
}

static void finish(struct stream *stream)
{
	u8 digest[32];

	blake3_buffered_final(&stream->hash, digest);
	expect_output(&stream->ref, stream->in, stream->len, 0, digest, 32);
	events[DIGEST]++;
}

void api_begin(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		restart(&streams[i], 0);
}

void api_step(void)
{
	struct stream *stream = &streams[take(ARRAY_SIZE(streams))];

	switch (take(10)) {
	case 0:
		restart(stream, take_position());
		break;
	case 1:
		copy(stream, &streams[take(ARRAY_SIZE(streams))]);
		break;
	case 2:
		append(stream);
		break;
	case 3:
		output(stream);
		break;
	case 4:
		batch(stream);
		break;
	case 5:
		finish(stream);
		restart(stream, 0);
		break;
	default:
		update(stream);
	}
}

void api_end(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		finish(&streams[i]);
}
