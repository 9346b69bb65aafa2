/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the KUnit suites of blake3.ko share.
 */
#ifndef _BLAKE3_KUNIT_COMMON_H
#define _BLAKE3_KUNIT_COMMON_H

#include <crypto/hash.h>
#include <kunit/test.h>
#include <linux/sizes.h>

#include "../core/reference.h"
#include "lib/backend.h"

#define NOISE_SIZE	SZ_2M

/* Seeded random bytes, followed by a page that faults. */
extern u8 *noise;

u32 below(u32 limit);
u32 random_len(u32 most);

/* Start a hash and its reference in a random mode. */
struct ref_hash start_hash(struct blake3_ctx *ctx);

/* The id of the backend in use, within for_each_backend(). */
extern const char *backend_id;

bool next_backend(unsigned int *index);
#define for_each_backend() \
	for (unsigned int _index = 0; next_backend(&_index);)

/* These are freed when the test ends. */
void *test_alloc(struct kunit *test, size_t size);
struct crypto_shash *test_tfm(struct kunit *test, const char *name);
struct shash_desc *test_desc(struct kunit *test, struct crypto_shash *tfm);

void expect_digest(struct kunit *test, const u8 *got, const u8 *want, size_t len);
void expect_reference(struct kunit *test, const u8 *got, const struct ref_hash *ref,
		      const u8 *in, size_t len);

int common_init(struct kunit *test);
void common_exit(struct kunit *test);

#define BLAKE3_SUITE(topic, cases)			\
	static struct kunit_suite topic##_suite = {	\
		.name		= "blake3_" #topic,	\
		.init		= common_init,		\
		.exit		= common_exit,		\
		.test_cases	= cases,		\
	};						\
	kunit_test_suite(topic##_suite)

#endif /* _BLAKE3_KUNIT_COMMON_H */
