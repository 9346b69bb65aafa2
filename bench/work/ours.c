// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libkblake3. */
#include <stdlib.h>

#include <crypto/blake3.h>

#include "work.h"

#define SUBTREE_SIZE	(1024 * 1024)

static void hash_batch(const struct work *w)
{
	const uint8_t *messages[MAX_MESSAGES];
	const struct work work = *w;
	struct blake3_ctx prefix;

	if (work.salt) {
		blake3_init(&prefix);
		blake3_update(&prefix, work.in, work.salt);
	}
	for (size_t i = 0; i < work.messages; i++)
		messages[i] = work.in + i * work.length;
	blake3_finup_many(work.salt ? &prefix : NULL, messages, work.length, work.messages,
			  (void *)work.out);
}

static void hash_buffered(const struct work *w)
{
	static uint8_t buf[BLAKE3_BUFFER_SIZE] __attribute__((aligned(64)));
	struct blake3_buffered hash;

	blake3_buffered_init(&hash, NULL, buf, sizeof(buf));
	for (size_t at = 0; at < w->length; at += w->update)
		blake3_buffered_update(&hash, w->in + at, w->update);
	blake3_buffered_final(&hash, w->out);
}

static void make_output(const struct work *w)
{
	struct blake3_ctx ctx;

	blake3_init(&ctx);
	blake3_update(&ctx, w->in, w->length);
	blake3_xof(&ctx, 0, w->out, w->output);
}

/* A commit given as the baseline may be older than blake3_updatev(). */
static void hash_pieces(const struct work *w)
{
	struct blake3_ctx ctx;

	blake3_init(&ctx);
	blake3_update(&ctx, w->in, w->salt);
#ifdef NO_UPDATEV
	for (size_t n = 0; n < w->npieces; n++)
		blake3_update(&ctx, w->pieces[n].iov_base, w->pieces[n].iov_len);
#else
	blake3_updatev(&ctx, w->pieces, w->npieces);
#endif
	blake3_final(&ctx, w->out);
}

void ours(const struct work *w)
{
	if (w->piece)
		hash_pieces(w);
	else if (w->salt || w->messages > 1)
		hash_batch(w);
	else if (w->update)
		hash_buffered(w);
	else if (w->output != BLAKE3_HASH_SIZE)
		make_output(w);
	else
		blake3(w->in, w->length, w->out);
}

void ours_in_a_row(const struct work *w)
{
	struct work whole = *w;

	whole.piece = 0;
	ours(&whole);
}

DEFINE_IMPLEMENTATION(ours_update, struct blake3_ctx, blake3_init, blake3_update, blake3_final)

#ifdef _OPENMP
void ours_two_threads(const struct work *w)
{
	size_t n = w->length / SUBTREE_SIZE;
	struct blake3_subtree *parts = calloc(n, sizeof(*parts));
	struct blake3_ctx ctx;

	if (!parts)
		abort();
	blake3_init(&ctx);
#pragma omp parallel for num_threads(2) schedule(dynamic)
	for (size_t i = 0; i < n; i++)
		blake3_hash_subtree(&ctx, i * SUBTREE_SIZE, w->in + i * SUBTREE_SIZE,
				    SUBTREE_SIZE, &parts[i]);
	for (size_t i = 0; i < n; i++)
		blake3_append_subtree(&ctx, &parts[i]);
	blake3_final(&ctx, w->out);
	free(parts);
}
#endif
