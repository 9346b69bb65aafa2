// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What a call leaves behind: in its context, and on the stack.
 */
#include <pthread.h>

#include "lib/backend.h"
#include "harness.h"

CHECK(final_wipes_context)
{
	for (unsigned int n = rounds(50); n; n--) {
		size_t len = random_len(100 * KIB);
		struct blake3_ctx ctx;
		u8 digest[32];

		start_hash(&ctx);
		blake3_update(&ctx, noise, len);
		blake3_final(&ctx, digest);
		expect_filled(&ctx, 0, sizeof(ctx));
	}
}

/* The compiler may spill a register or two.  An unwiped array is longer. */
#define LONGEST_SPILL	16

/* The scalar rounds spill much more, where C cannot wipe it.  Leave that out. */
static noinline_for_stack void wipe_spills(void)
{
	u8 frames[512];

	memzero_explicit(frames, sizeof(frames));
}

typeof(blake3_generic_compress) __real_blake3_generic_compress, __wrap_blake3_generic_compress;
typeof(blake3_generic_expand) __real_blake3_generic_expand, __wrap_blake3_generic_expand;

void __wrap_blake3_generic_compress(const struct blake3_job *job, size_t first)
{
	__real_blake3_generic_compress(job, first);
	wipe_spills();
}

void __wrap_blake3_generic_expand(const struct blake3_job *job, u8 *out, size_t nblocks)
{
	__real_blake3_generic_expand(job, out, nblocks);
	wipe_spills();
}

static u8 stack[256 * KIB] __attribute__((aligned(4096)));
static const u8 *secret;
static size_t secret_len;

static struct blake3_ctx ctx;
static u8 output[3 * KIB];

static void one_call(void)
{
	blake3(secret, secret_len, output);
}

static void derive_key(void)
{
	blake3_init_derive_key(&ctx, secret, secret_len);
}

static void update(void)
{
	blake3_update(&ctx, secret, secret_len);
}

static void keyed(void)
{
	blake3_keyed(secret, secret, secret_len, output);
}

static void in_pieces(void)
{
	struct iovec pieces[30];

	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
		pieces[i] = (struct iovec) { (void *)secret + i, secret_len / 39 };
	blake3_updatev(&ctx, pieces, ARRAY_SIZE(pieces));
}

static void final(void)
{
	blake3_final(&ctx, output);
}

static void expand(void)
{
	blake3_xof(&ctx, 3, output, min(secret_len, sizeof(output)));
}

static void finup(void)
{
	blake3_finup_many(&ctx, &secret, secret_len, 1, (void *)output);
}

static void batch(void)
{
	const u8 *in[5] = { secret, secret + 1, secret + 2, secret + 3, secret + 4 };

	blake3_finup_many(&ctx, in, secret_len, ARRAY_SIZE(in), (void *)output);
}

static void headed(void)
{
	const u8 *in[3] = { secret, secret + 1, secret + 2 };

	blake3_finup_headed(&ctx, secret, 40, in, secret_len, ARRAY_SIZE(in), (void *)output);
}

static void unequal(void)
{
	const u8 *in[] = { secret, secret + 1, secret + 2 };
	const size_t len[] = { secret_len, secret_len / 2, 63 };

	blake3_init_key(&ctx, secret);
	blake3_finup_unequal(&ctx, in, len, ARRAY_SIZE(in), (void *)output);
}

static void subtree(void)
{
	expect(!blake3_hash_subtree(&ctx, 0, secret, 8 * KIB, (void *)output));
}

static const struct call {
	const char *name;
	void (*run)(void);
} calls[] = {
	{ "blake3", one_call }, { "init_derive_key", derive_key }, { "update", update },
	{ "final", final }, { "xof", expand }, { "finup", finup }, { "batch", batch },
	{ "unequal", unequal }, { "hash_subtree", subtree }, { "keyed", keyed },
	{ "updatev", in_pieces }, { "headed", headed },
};

#define RESIDUE_SIZE	(16 * KIB)

static u8 *residue;

static void *run_and_save_stack(void *call)
{
	const volatile u8 *below_here = (u8 *)__builtin_frame_address(0) - RESIDUE_SIZE;

	((const struct call *)call)->run();
	/* No call here, which would write over the evidence. */
	for (size_t i = 0; i < RESIDUE_SIZE; i++)
		residue[i] = below_here[i];
	return NULL;
}

/* Run @call on a clean stack, with every secret taken from @source. */
static void leave_residue(const struct call *call, const u8 *source, u8 *to)
{
	static u8 secrets[64 * KIB];
	pthread_attr_t attr;
	pthread_t thread;

	memcpy(secrets, source, sizeof(secrets));
	secret = secrets + 256;
	blake3_init_key(&ctx, secrets);
	blake3_update(&ctx, secrets + 32, secret_len % 2 ? 3 * KIB + 100 : 40);

	residue = to;
	memset(stack, 0, sizeof(stack));
	expect(!pthread_attr_init(&attr) && !pthread_attr_setstack(&attr, stack, sizeof(stack)));
	expect(!pthread_create(&thread, &attr, run_and_save_stack, (void *)call));
	expect(!pthread_join(thread, NULL) && !pthread_attr_destroy(&attr));
}

/* Whatever differs between two runs with other secrets was derived from them. */
static size_t longest_difference(const u8 *x, const u8 *y)
{
	size_t run = 0, longest = 0;

	for (size_t i = 0; i < RESIDUE_SIZE; i += 4) {
		run = memcmp(x + i, y + i, 4) ? run + 4 : 0;
		longest = run > longest ? run : longest;
	}
	return longest;
}

CHECK(stack_is_wiped)
{
	static const size_t lens[] = { 60, 600, 1000, 2049, 4096, 7001, 20000, 40001 };
	static u8 first[RESIDUE_SIZE], second[RESIDUE_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(calls) * ARRAY_SIZE(lens); i++) {
		const struct call *call = &calls[i / ARRAY_SIZE(lens)];

		secret_len = lens[i % ARRAY_SIZE(lens)];
		describe("%s of %zu bytes", call->name, secret_len);
		for_each_backend() {
			leave_residue(call, noise, first);
			leave_residue(call, noise + 64 * KIB, second);
			if (longest_difference(first, second) > LONGEST_SPILL)
				fail("%zu secret bytes in a row are left on the stack",
				     longest_difference(first, second));
		}
	}
}
