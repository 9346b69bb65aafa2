// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The peak use of the kernel stack, measured by painting it.
 */
#include <linux/scatterlist.h>
#include <linux/sched/task_stack.h>

#include "common.h"

#define PAINT		(ULONG_MAX / 0xff * 0xb3)
#ifdef CONFIG_ARM64
/* The stack also holds the vectors that the routines spill, and those that Linux 7.3 saves. */
#define VERITY_LIMIT	(5 * SZ_512)
#define ANY_LIMIT	(9 * SZ_512)
#else
#define VERITY_LIMIT	(2 * SZ_1K)
#define ANY_LIMIT	(IS_ENABLED(CONFIG_64BIT) ? 3 * SZ_1K : 5 * SZ_512)
#endif
/* What an interrupt adds to a call that it hits, if the scheduler then preempts that call. */
#define INTERRUPT	SZ_1K

static struct blake3_ctx *ctx;
static struct shash_desc *desc;
static u8 *salted, *out;
static int errors;

/* dm-verity from Linux 6.11 on, with the salt first. */
static void verity_import(void)
{
	errors |= crypto_shash_import(desc, salted) ?: crypto_shash_finup(desc, noise, SZ_4K, out);
}

static void shash_in_two(u32 first, u32 second)
{
	errors |= crypto_shash_init(desc) ?: crypto_shash_update(desc, noise, first) ?:
		  crypto_shash_update(desc, noise, second) ?: crypto_shash_final(desc, out);
}

static void verity_salt_first(void)
{
	shash_in_two(32, SZ_4K);
}

static void verity_salt_last(void)
{
	shash_in_two(SZ_4K, 256);
}

static void shash_update(void)
{
	shash_in_two(32, 70 * SZ_1K);
}

static void shash_digest(void)
{
	errors |= crypto_shash_digest(desc, noise, 70 * SZ_1K, out);
}

static void shash_long_stream(void)
{
	shash_in_two(32, SZ_256K);
}

static void one_call(void)
{
	blake3(noise, 70 * SZ_1K, out);
}

static void derive_key(void)
{
	blake3_init_derive_key(ctx, noise, 35 * SZ_1K);
}

static void batch(void)
{
	static const u8 *in[32];

	for (int i = 0; i < ARRAY_SIZE(in); i++)
		in[i] = noise;
	blake3_init(ctx);
	blake3_update(ctx, noise, 32);
	blake3_finup_many(ctx, in, SZ_4K, ARRAY_SIZE(in), (void *)out);
}

static void headed(void)
{
	static const u8 *in[32];

	for (int i = 0; i < ARRAY_SIZE(in); i++)
		in[i] = noise;
	/* A head this long is compressed before the message comes. */
	blake3_finup_headed(NULL, noise, 100, in, SZ_4K, ARRAY_SIZE(in), (void *)out);
}

static void scatterlist(void)
{
	static struct scatterlist sg[50];

	sg_init_table(sg, ARRAY_SIZE(sg));
	for (int i = 0; i < ARRAY_SIZE(sg); i++)
		sg_set_page(&sg[i], vmalloc_to_page(noise), 1448, 0);
	blake3_init(ctx);
	errors |= blake3_update_sg(ctx, sg, 0, ARRAY_SIZE(sg) * 1448);
}

static void xof(void)
{
	blake3_init(ctx);
	blake3_update(ctx, noise, 5000);
	blake3_xof(ctx, 1, out, SZ_4K);
}

static void subtree(void)
{
	blake3_init(ctx);
	errors |= blake3_hash_subtree(ctx, 0, noise, SZ_64K, (void *)out) ?:
		  blake3_append_subtree(ctx, (void *)out);
}

static void parallel(void)
{
	blake3_init(ctx);
	blake3_update_parallel(ctx, noise, SZ_512K);
}

static noinline __no_sanitize_address size_t depth_of(void (*call)(void))
{
	unsigned long *bottom = end_of_stack(current) + 1, *word;
	unsigned long top = current_stack_pointer;

	for (word = bottom; (unsigned long)word < top - 128; word++)
		WRITE_ONCE(*word, PAINT);
	call();
	for (word = bottom; READ_ONCE(*word) == PAINT;)
		word++;
	return top - (unsigned long)word;
}

/* An interrupt leaves a frame of its own on our stack, which is not ours to count. */
static size_t peak(void (*call)(void))
{
	size_t depth = SIZE_MAX;

	/* This call sleeps, so interrupts have to stay on. */
	if (call == parallel)
		return depth_of(call);

	/* arm64 allows no SIMD with interrupts off, so take the try that they disturbed least. */
	if (IS_ENABLED(CONFIG_ARM64)) {
		for (int i = 0; i < 16; i++)
			depth = min(depth, depth_of(call));
		return depth;
	}

	local_irq_disable();
	depth = depth_of(call);
	local_irq_enable();
	return depth;
}

#define CALL(name, limit)	{ #name, name, limit }

static const struct {
	const char *name;
	void (*call)(void);
	size_t limit;
} calls[] = {
	CALL(verity_import, VERITY_LIMIT),
	CALL(verity_salt_first, VERITY_LIMIT),
	CALL(verity_salt_last, VERITY_LIMIT),
	CALL(shash_update, ANY_LIMIT),
	CALL(shash_digest, ANY_LIMIT),
	CALL(shash_long_stream, ANY_LIMIT),
	CALL(one_call, ANY_LIMIT),
	CALL(derive_key, ANY_LIMIT),
	CALL(batch, ANY_LIMIT),
	CALL(headed, ANY_LIMIT),
	CALL(scatterlist, ANY_LIMIT),
	CALL(xof, ANY_LIMIT),
	CALL(subtree, ANY_LIMIT),
	CALL(parallel, ANY_LIMIT + INTERRUPT),
};

static void peak_stack_use(struct kunit *test)
{
	/* KASAN puts guards around each array, and doubles the stack to make up. */
	unsigned int allowance = IS_ENABLED(CONFIG_KASAN) ? 2 : 1;

	ctx = test_alloc(test, sizeof(*ctx));
	desc = test_desc(test, test_tfm(test, "blake3"));
	salted = test_alloc(test, PAGE_SIZE);
	out = test_alloc(test, SZ_4K);
	errors = crypto_shash_init(desc) ?: crypto_shash_update(desc, noise, 32) ?:
		 crypto_shash_export(desc, salted);

	for_each_backend() {
		for (int i = 0; i < ARRAY_SIZE(calls); i++) {
			size_t depth = peak(calls[i].call);

			kunit_info(test, "stack %s %s %zu\n", backend_id, calls[i].name, depth);
			KUNIT_EXPECT_GT(test, depth, 512);
			KUNIT_EXPECT_LT(test, depth, allowance * calls[i].limit);
		}
	}
	KUNIT_EXPECT_EQ(test, errors, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(peak_stack_use),
	{}
};

BLAKE3_SUITE(stack, cases);
