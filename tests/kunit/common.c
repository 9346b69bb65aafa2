// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Seeded inputs, the turn of each backend, and resources that free themselves.
 */
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/vmalloc.h>

#include "../core/reference.c"
#include "common.h"

static char *only = "";
module_param(only, charp, 0444);
MODULE_PARM_DESC(only, "test only the backends whose id begins with this");

u8 *noise;
const char *backend_id;

static struct rnd_state rng;
static const char *first_backend;

u32 below(u32 limit)
{
	return prandom_u32_state(&rng) % limit;
}

/* Short as often as long, and often a whole number of blocks or chunks. */
u32 random_len(u32 most)
{
	u32 len = below((most >> 3 * below(3)) + 1);

	return round_down(len, 1 << 2 * below(2) * below(6));
}

struct ref_hash start_hash(struct blake3_ctx *ctx)
{
	const u8 *key = noise + below(SZ_4K);
	u32 mode = below(3);

	if (mode == 0) {
		blake3_init(ctx);
		return ref_plain();
	}
	if (mode == 1) {
		blake3_init_key(ctx, key);
		return ref_keyed(key);
	}
	blake3_init_derive_key(ctx, key, 70);
	return ref_derive_key(key, 70);
}

bool next_backend(unsigned int *index)
{
	const struct blake3_backend *backend;

	do {
		backend = blake3_usable_backend((*index)++);
	} while (backend && !strstarts(backend->id, only));

	backend_id = backend ? backend->id : first_backend;
	WARN_ON(blake3_select_backend(backend_id));
	cond_resched();
	return backend;
}

KUNIT_DEFINE_ACTION_WRAPPER(free_memory, vfree, const void *);
KUNIT_DEFINE_ACTION_WRAPPER(free_tfm, crypto_free_shash, struct crypto_shash *);

/* Zeroed memory.  If @size is a multiple of pages, the byte after it faults. */
void *test_alloc(struct kunit *test, size_t size)
{
	void *p = vzalloc(size);

	KUNIT_ASSERT_NOT_NULL(test, p);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_memory, p), 0);
	return p;
}

struct crypto_shash *test_tfm(struct kunit *test, const char *name)
{
	struct crypto_shash *tfm = crypto_alloc_shash(name, 0, 0);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, tfm);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_tfm, tfm), 0);
	return tfm;
}

/* A descriptor that is full of noise, as one on the stack would be. */
struct shash_desc *test_desc(struct kunit *test, struct crypto_shash *tfm)
{
	size_t size = sizeof(struct shash_desc) + crypto_shash_descsize(tfm);
	struct shash_desc *desc = kunit_kmalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, desc);
	memcpy(desc, noise, size);
	desc->tfm = tfm;
	return desc;
}

void expect_digest(struct kunit *test, const u8 *got, const u8 *want, size_t len)
{
	KUNIT_ASSERT_TRUE_MSG(test, !memcmp(got, want, BLAKE3_HASH_SIZE),
			      "%zu bytes on %s gave %32phN, not %32phN",
			      len, backend_id, got, want);
}

void expect_reference(struct kunit *test, const u8 *got, const struct ref_hash *ref,
		      const u8 *in, size_t len)
{
	u8 want[BLAKE3_HASH_SIZE];

	ref_output(ref, in, len, 0, want, sizeof(want));
	expect_digest(test, got, want, len);
}

int common_init(struct kunit *test)
{
	first_backend = blake3_backend();
	backend_id = first_backend;
	prandom_seed_state(&rng, 3);
	return 0;
}

void common_exit(struct kunit *test)
{
	blake3_select_backend(first_backend);
}

/* KUnit runs the suites once this has returned. */
static int __init blake3_kunit_init(void)
{
	noise = vmalloc(NOISE_SIZE);
	if (!noise)
		return -ENOMEM;
	prandom_seed_state(&rng, 2);
	prandom_bytes_state(&rng, noise, NOISE_SIZE);
	return 0;
}
module_init(blake3_kunit_init);

static void __exit blake3_kunit_exit(void)
{
	vfree(noise);
}
module_exit(blake3_kunit_exit);

MODULE_DESCRIPTION("KUnit tests for BLAKE3");
MODULE_LICENSE("Dual MIT/GPL");
