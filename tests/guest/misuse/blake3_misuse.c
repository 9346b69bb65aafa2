// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Use finished contexts in every way that gives a result, and log the results.
 */
#include <crypto/blake3_stream.h>
#include <linux/module.h>

static const u8 key[BLAKE3_KEY_SIZE] = { 1 };
static const u8 message[2 * BLAKE3_CHUNK_SIZE];
static struct blake3_ctx ctx;
static struct blake3_buffered buffered;
static struct blake3_sho sho;
static u8 out[2][BLAKE3_HASH_SIZE];

static void report(const char *call)
{
	pr_info("result of %s: %32phN\n", call, out[1]);
	memset(out, 0, sizeof(out));
}

static int __init blake3_misuse_init(void)
{
	const u8 *in[] = { message, message };
	struct blake3_subtree subtree;

	blake3_init_key(&ctx, key);
	blake3_hash_subtree(&ctx, 0, message, sizeof(message), &subtree);
	blake3_final(&ctx, out[0]);

	blake3_update(&ctx, "abc", 3);
	blake3_final(&ctx, out[1]);
	report("final");
	blake3_xof(&ctx, 0, out, sizeof(out));
	report("xof");
	blake3_finup_many(&ctx, in, sizeof(message), ARRAY_SIZE(in), out);
	report("finup_many");
	pr_info("subtree calls: %d %d\n", blake3_append_subtree(&ctx, &subtree),
		blake3_hash_subtree(&ctx, 0, message, sizeof(message), &subtree));

	blake3_buffered_init(&buffered, &ctx, NULL, 0);
	blake3_buffered_update(&buffered, "abc", 3);
	blake3_buffered_final(&buffered, out[1]);
	report("buffered_final");

	blake3_sho_init(&sho, key, sizeof(key));
	blake3_sho_squeeze(&sho, out[0], BLAKE3_HASH_SIZE);
	blake3_sho_ratchet(&sho);
	blake3_sho_squeeze(&sho, out, sizeof(out));
	report("sho_squeeze");
	return 0;
}
module_init(blake3_misuse_init);

static void __exit blake3_misuse_exit(void)
{
}
module_exit(blake3_misuse_exit);

MODULE_DESCRIPTION("Wrong use of the BLAKE3 library, for a test");
MODULE_LICENSE("Dual MIT/GPL");
