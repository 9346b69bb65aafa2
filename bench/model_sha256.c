// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * One of Linux's SHA-256 routines between two marks, with the command line and the
 * input of model_calls.c.  bench/sha256.py takes the routine from the kernel's
 * source, and names it as BLOCKS, or as PAIR if it hashes two messages at once.
 */
#include <endian.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model_mark.h"

/* As the kernel lays it out. */
static struct {
	uint32_t state[8];
	uint64_t length;
	uint8_t held[64];
} ctx = {
	.state = {
		0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
		0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
	},
};

static uint8_t data[1 << 14] __attribute__((aligned(64)));
static uint32_t out[2][8];

#ifdef PAIR
void PAIR(const void *ctx, const void *in0, const void *in1, int len, void *out0, void *out1);

static void work(size_t salt, size_t len)
{
	memcpy(ctx.held, data, salt);
	ctx.length = salt;
	mark();
	PAIR(&ctx, data, data + len, len, out[0], out[1]);
	mark();
}
#else
void BLOCKS(uint32_t *state, const void *in, size_t nblocks);

/* The padding is left out of the trace, which favours SHA-256 a little. */
static void work(size_t salt, size_t len)
{
	static uint8_t padded[sizeof(data)] __attribute__((aligned(64)));
	size_t nblocks = (salt + len + 8) / 64 + 1;
	uint64_t bits = htobe64(8 * (salt + len));

	memcpy(padded, data, salt);
	memcpy(padded + salt, data, len);
	padded[salt + len] = 0x80;
	memcpy(padded + 64 * nblocks - 8, &bits, 8);
	mark();
	BLOCKS(ctx.state, padded, nblocks);
	mark();
	for (int i = 0; i < 8; i++)
		out[0][i] = htobe32(ctx.state[i]);
}
#endif

int main(int argc, char *argv[])
{
	size_t len, count;

	if (argc != 5) {
		fprintf(stderr, "usage: %s SALT LENGTH COUNT OUTPUT-LENGTH\n", argv[0]);
		return 2;
	}
	len = atol(argv[2]);
	count = atol(argv[3]);
	for (size_t i = 0; i < count * len; i++)
		data[i] = i % 251;
	work(atol(argv[1]), len);
	fwrite(out, sizeof(out[0]), count, stdout);
	return 0;
}
