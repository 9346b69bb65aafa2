// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * One piece of work between two marks, for bench/model.py to trace.  It is linked
 * with libkblake3, or with upstream's library if UPSTREAM is defined, and prints
 * its result so that the two can be compared.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef UPSTREAM
#include <blake3.h>
#else
#include <crypto/blake3.h>
#endif

#include "model_mark.h"

static uint8_t data[1 << 20] __attribute__((aligned(64)));
static uint8_t out[1 << 16] __attribute__((aligned(64)));
static const uint8_t *in[64];
static size_t salt, len, count, out_len;

#ifdef UPSTREAM
static void work(void)
{
	blake3_hasher hasher;
	size_t i;

	/* For a salt within one block, this is cheaper than copying a prefix. */
	mark();
	for (i = 0; i < count; i++) {
		blake3_hasher_init(&hasher);
		if (salt)
			blake3_hasher_update(&hasher, data, salt);
		blake3_hasher_update(&hasher, in[i], len);
		blake3_hasher_finalize(&hasher, out + i * out_len, out_len);
	}
	mark();
}
#else
static void work(void)
{
	struct blake3_ctx ctx;

	mark();
	blake3_init(&ctx);
	if (salt)
		blake3_update(&ctx, data, salt);
	if (out_len == BLAKE3_HASH_SIZE) {
		blake3_finup_many(&ctx, in, len, count, (void *)out);
	} else {
		blake3_update(&ctx, in[0], len);
		blake3_xof(&ctx, 0, out, out_len);
	}
	mark();
}
#endif

int main(int argc, char *argv[])
{
	size_t i;

	if (argc != 5) {
		fprintf(stderr, "usage: %s SALT LENGTH COUNT OUTPUT-LENGTH\n", argv[0]);
		return 2;
	}
	salt = atol(argv[1]);
	len = atol(argv[2]);
	count = atol(argv[3]);
	out_len = atol(argv[4]);

	for (i = 0; i < count * len; i++)
		data[i] = i % 251;
	for (i = 0; i < count; i++)
		in[i] = data + i * len;
	work();
	fwrite(out, out_len, count, stdout);
	return 0;
}
