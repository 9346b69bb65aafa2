// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A module that calls blake3.ko: it logs the digest of its parameter, and a
 * key derived from it.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <crypto/blake3.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>

static char *text = "abc";
module_param(text, charp, 0444);
MODULE_PARM_DESC(text, "what to hash");

static int __init blake3_example_init(void)
{
	static const char purpose[] = "blake3_example session key";
	struct blake3_ctx *ctx;
	u8 out[BLAKE3_HASH_SIZE];

	blake3(text, strlen(text), out);
	pr_info("digest %*phN\n", BLAKE3_HASH_SIZE, out);

	/* At nearly 2 KiB, a context is too large for most kernel stack frames. */
	ctx = kmalloc(sizeof(*ctx), GFP_KERNEL);
	if (!ctx)
		return -ENOMEM;
	blake3_init_derive_key(ctx, purpose, strlen(purpose));
	blake3_update(ctx, text, strlen(text));
	blake3_final(ctx, out);
	kfree(ctx);
	pr_info("key %*phN\n", BLAKE3_HASH_SIZE, out);
	return 0;
}
module_init(blake3_example_init);

static void __exit blake3_example_exit(void)
{
}
module_exit(blake3_example_exit);

MODULE_DESCRIPTION("An example of the BLAKE3 C API");
MODULE_LICENSE("Dual MIT/GPL");
