// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Seeded inputs, the turn of each backend, and failures that say where they were.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/backend.h"
#include "harness.h"

u8 noise[NOISE_SIZE] __attribute__((aligned(4096)));
unsigned int effort_percent = 100;

static u64 random_state;
static char description[200];

unsigned int rounds(unsigned int n)
{
	return DIV_ROUND_UP(n * effort_percent, 100);
}

u64 random64(void)
{
	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (random_state ^ random_state >> 32) * 0x9e3779b97f4a7c15ULL ^ random_state >> 29;
}

void reseed(u64 value)
{
	random_state = value;
}

void seed(u64 value)
{
	reseed(value);
	for (size_t i = 0; i < NOISE_SIZE; i += 4)
		put_unaligned_le32(random64() >> 32, noise + i);
}

size_t below(size_t limit)
{
	return (random64() >> 16) % limit;
}

/* Of any magnitude up to @most, and often at or beside the edge of something. */
size_t random_len(size_t most)
{
	static const size_t units[] = { 1, 1, 64, 1024, 1024, 4096, 16384 };
	size_t len = below((most >> below(3) * below(5)) + 1);
	size_t unit = units[below(ARRAY_SIZE(units))];

	if (unit <= len)
		len = len - len % unit + below(3) - 1;
	return min(len, most);
}

const u8 *random_input(size_t len)
{
	return noise + below(NOISE_SIZE - len + 1);
}

bool use_backend(unsigned int turn)
{
	const struct blake3_backend *backend = blake3_usable_backend(turn / 2);

	expect(!watch_in_section());
	watch = (struct watch) { .fpu_is_free = turn % 2 };
	if (!backend || (backend == &blake3_generic && watch.fpu_is_free))
		return false;
	expect(!blake3_select_backend(backend->id) && blake3_active == backend);
	return true;
}

struct ref_hash start_hash(struct blake3_ctx *ctx)
{
	size_t len = random_len(3 * KIB);
	const u8 *key = random_input(len + BLAKE3_KEY_SIZE);

	/* Nothing may depend on what was there. */
	memcpy(ctx, random_input(sizeof(*ctx)), sizeof(*ctx));
	switch (below(3)) {
	case 0:
		blake3_init(ctx);
		return ref_plain();
	case 1:
		blake3_init_key(ctx, key);
		return ref_keyed(key);
	default:
		blake3_init_derive_key(ctx, key, len);
		return ref_derive_key(key, len);
	}
}

/* Make a new hash look as if it had absorbed @len bytes, a multiple of 2 KiB. */
void skip_input(struct blake3_ctx *ctx, struct ref_hash *ref, u64 len)
{
	struct blake3_subtree subtree = {};

	for (subtree.len = 1ULL << 63; subtree.len; subtree.len /= 2) {
		if (!(len & subtree.len))
			continue;
		ref_unseen_children(subtree.offset, subtree.len, (u8 *)subtree.halves);
		expect(!blake3_append_subtree(ctx, &subtree));
		subtree.offset += subtree.len;
	}
	ref->unseen = len;
}

void update_in_pieces(struct blake3_ctx *ctx, const u8 *in, size_t len)
{
	for (unsigned int cuts = below(8); cuts; cuts--) {
		size_t n = random_len(len);

		blake3_update(ctx, n ? in : NULL, n);
		in += n;
		len -= n;
	}
	blake3_update(ctx, in, len);
}

void describe(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(description, sizeof(description), format, args);
	va_end(args);
}

void fail(const char *format, ...)
{
	va_list args;

	fprintf(stderr, "FAILED on %s, as in %s: %s: ", blake3_active->id,
		watch.fpu_is_free ? "a process" : "the kernel", description);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(1);
}

void expect_bytes(const void *got, const void *want, size_t len)
{
	const u8 *x = got, *y = want;

	for (size_t i = 0; i < len; i++)
		if (x[i] != y[i])
			fail("byte %zu of %zu is %02x, not %02x", i, len, x[i], y[i]);
}

void expect_filled(const void *got, u8 value, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (((const u8 *)got)[i] != value)
			fail("byte %zu of %zu is not %02x", i, len, value);
}

/* By each of the three ways to finish a hash. */
void expect_digest(const struct blake3_ctx *ctx, const u8 want[BLAKE3_HASH_SIZE])
{
	struct blake3_ctx copy = *ctx;
	u8 got[3][BLAKE3_HASH_SIZE];
	const u8 *nothing = NULL;

	blake3_xof(&copy, 0, got[0], BLAKE3_HASH_SIZE);
	blake3_finup_many(&copy, &nothing, 0, 1, &got[1]);
	expect(!memcmp(&copy, ctx, sizeof(copy)));
	blake3_final(&copy, got[2]);
	for (size_t i = 0; i < ARRAY_SIZE(got); i++)
		expect_bytes(got[i], want, BLAKE3_HASH_SIZE);
}
