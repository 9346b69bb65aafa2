// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Does one piece of work between two marks, for bench/model.py to trace, and prints the result.
 * The function to call is named by IMPLEMENTATION.  A SHA-256 routine from Linux is named by
 * BLOCKS instead, or by PAIR if it hashes two messages at once.
 */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#include "linux_sha256.h"

static uint8_t data[1 << 20] __attribute__((aligned(64)));
static uint8_t out[1 << 16] __attribute__((aligned(64)));

/* The trace is cut at this instruction, which nothing else executes. */
static inline void mark(void)
{
	__asm__ __volatile__(MARK : : : "memory");
}

#if defined(PAIR)
linux_sha256_pair PAIR;

static void run(const struct work *w)
{
	struct linux_sha256_ctx ctx = linux_sha256_start(w);

	mark();
	PAIR(&ctx, data, data + w->length, w->length, out, out + 32);
	mark();
}
#elif defined(BLOCKS)
linux_sha256_blocks BLOCKS;

/* The padding is left out of the trace, which favours SHA-256 a little. */
static void run(const struct work *w)
{
	static uint8_t padded[sizeof(data)] __attribute__((aligned(64)));
	struct linux_sha256_ctx ctx = linux_sha256_start(w);
	size_t total = w->salt + w->length, nblocks = (total + 8) / 64 + 1;
	uint64_t bits = htobe64(8 * total);

	memcpy(padded, data, w->salt);
	memcpy(padded + w->salt, data, w->length);
	padded[total] = 0x80;
	memcpy(padded + 64 * nblocks - 8, &bits, 8);
	mark();
	BLOCKS(ctx.state, padded, nblocks);
	mark();
	for (int i = 0; i < 8; i++)
		ctx.state[i] = htobe32(ctx.state[i]);
	memcpy(out, ctx.state, 32);
}
#else
void IMPLEMENTATION(const struct work *w);

static void run(const struct work *w)
{
	mark();
	IMPLEMENTATION(w);
	mark();
}
#endif

/* The arguments are the numbers of a struct work, in its order. */
int main(int argc, char *argv[])
{
	struct work w = {
		.in = data, .out = out, .length = atol(argv[1]), .salt = atol(argv[2]),
		.messages = atol(argv[3]), .update = atol(argv[4]), .output = atol(argv[5]),
	};

	for (size_t i = 0; i < w.messages * w.length; i++)
		data[i] = i % 251;
	run(&w);
	return fwrite(out, w.output, w.messages, stdout) != w.messages;
}
