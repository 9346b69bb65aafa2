// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The known-answer test at load.  The crypto API has none for a name that it
 * does not know.
 *
 * The sizes reach every lane width of every backend, in all three modes.  All
 * results go into one hash, so there is one answer to know.
 */
#include <blake3_compat.h>
#include <crypto/blake3.h>
#include <linux/init.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "module/module.h"

#define BLAKE3_TEST_LEN		(33 * BLAKE3_CHUNK_SIZE + 1)
#define BLAKE3_TEST_BATCH	16

static const unsigned int blake3_test_lens[] __initconst = {
	0, 1, 64, 1024, 1025, 2048, 3072, 4096, 7168, 16384, 32768, BLAKE3_TEST_LEN,
};

static const unsigned int blake3_test_xof_lens[] __initconst = {
	64, 512, 1024, 2048,
};

/* Computed with the BLAKE3 team's implementation. */
static const u8 blake3_test_answer[BLAKE3_HASH_SIZE] __initconst = {
	0x75, 0xae, 0xe1, 0xfa, 0xfa, 0x41, 0xcf, 0x7a,
	0xff, 0x46, 0x98, 0x8f, 0x24, 0xac, 0x30, 0x98,
	0xec, 0x2f, 0x34, 0x54, 0x03, 0x09, 0xdb, 0x3e,
	0xe9, 0xaf, 0xd8, 0xd4, 0xd6, 0x0b, 0x0e, 0xd7,
};

struct blake3_test {
	struct blake3_ctx results;
	struct blake3_ctx ctx;
	u8 digests[BLAKE3_TEST_BATCH][BLAKE3_HASH_SIZE];
	u8 output[2048];
	u8 input[BLAKE3_TEST_LEN];
};

static void __init blake3_test_plain(struct blake3_test *t)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(blake3_test_lens); i++) {
		blake3(t->input, blake3_test_lens[i], t->output);
		blake3_update(&t->results, t->output, BLAKE3_HASH_SIZE);
	}
}

static void __init blake3_test_keyed_batch(struct blake3_test *t)
{
	const u8 *blocks[BLAKE3_TEST_BATCH];
	unsigned int i;

	for (i = 0; i < BLAKE3_TEST_BATCH; i++)
		blocks[i] = t->input + i;
	blake3_init_key(&t->ctx, t->input);
	blake3_update(&t->ctx, t->input, 32);
	blake3_finup_many(&t->ctx, blocks, 4096, BLAKE3_TEST_BATCH, t->digests);
	blake3_update(&t->results, t->digests, sizeof(t->digests));
}

static void __init blake3_test_derived_output(struct blake3_test *t)
{
	static const char context[] __initconst = "blake3-kmod self-test";
	unsigned int i, len;

	blake3_init_derive_key(&t->ctx, context, sizeof(context) - 1);
	blake3_update(&t->ctx, t->input, 100);
	for (i = 0; i < ARRAY_SIZE(blake3_test_xof_lens); i++) {
		len = blake3_test_xof_lens[i];
		blake3_xof(&t->ctx, len, t->output, len);
		blake3_update(&t->results, t->output, len);
	}
}

/* Return 0, -EBADMSG if the active backend is wrong, or -ENOMEM. */
int __init blake3_selftest(void)
{
	struct blake3_test *t = kvmalloc(sizeof(*t), GFP_KERNEL);
	u8 answer[BLAKE3_HASH_SIZE];
	unsigned int i;

	if (!t)
		return -ENOMEM;
	for (i = 0; i < BLAKE3_TEST_LEN; i++)
		t->input[i] = i % 251;

	blake3_init(&t->results);
	blake3_test_plain(t);
	blake3_test_keyed_batch(t);
	blake3_test_derived_output(t);
	blake3_final(&t->results, answer);
	kvfree(t);

	return memcmp(answer, blake3_test_answer, sizeof(answer)) ? -EBADMSG : 0;
}
