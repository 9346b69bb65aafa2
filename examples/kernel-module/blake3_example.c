// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A module that calls blake3.ko.  It logs the digest of its parameter, a key
 * derived from it, and a MAC under that key.  It then hashes some pages, first
 * as one message and then as a batch of messages.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <crypto/blake3.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/scatterlist.h>
#include <linux/slab.h>
#include <linux/string.h>

#define NPAGES	16

static char *text = "abc";
module_param(text, charp, 0444);
MODULE_PARM_DESC(text, "what to hash");

/* At nearly 2 KiB, a context is too large for most kernel stack frames. */
struct example {
	struct blake3_ctx ctx;
	struct scatterlist sg[NPAGES];
	const u8 *pages[NPAGES];
	u8 digests[NPAGES][BLAKE3_HASH_SIZE];
};

static void hash_text(struct blake3_ctx *ctx)
{
	static const char purpose[] = "blake3_example session key";
	u8 key[BLAKE3_KEY_SIZE], out[BLAKE3_HASH_SIZE];

	blake3(text, strlen(text), out);
	pr_info("digest %*phN\n", BLAKE3_HASH_SIZE, out);

	blake3_init_derive_key(ctx, purpose, strlen(purpose));
	blake3_update(ctx, text, strlen(text));
	blake3_final(ctx, key);
	pr_info("key %*phN\n", BLAKE3_KEY_SIZE, key);

	/* To check a MAC, compare it with crypto_memneq(). */
	blake3_keyed(key, text, strlen(text), out);
	pr_info("mac %*phN\n", BLAKE3_HASH_SIZE, out);
	memzero_explicit(key, sizeof(key));
}

static int hash_pages(struct example *ex)
{
	int err;

	/* All the pages as one message. */
	blake3_init(&ex->ctx);
	err = blake3_update_sg(&ex->ctx, ex->sg, 0, NPAGES * PAGE_SIZE);
	if (err)
		return err;
	blake3_final(&ex->ctx, ex->digests[0]);
	pr_info("pages %*phN\n", BLAKE3_HASH_SIZE, ex->digests[0]);

	/* Each page as a message of its own, with the text as a salt. */
	blake3_init(&ex->ctx);
	blake3_update(&ex->ctx, text, strlen(text));
	blake3_finup_many(&ex->ctx, ex->pages, PAGE_SIZE, NPAGES, ex->digests);
	pr_info("last of the batch %*phN\n", BLAKE3_HASH_SIZE, ex->digests[NPAGES - 1]);
	return 0;
}

static int __init blake3_example_init(void)
{
	struct example *ex = kzalloc(sizeof(*ex), GFP_KERNEL);
	int err = -ENOMEM, i;

	if (!ex)
		return err;
	hash_text(&ex->ctx);

	/* Every byte of a page is the number of that page. */
	sg_init_table(ex->sg, NPAGES);
	for (i = 0; i < NPAGES; i++) {
		void *page = (void *)__get_free_page(GFP_KERNEL);

		if (!page)
			goto out;
		ex->pages[i] = memset(page, i, PAGE_SIZE);
		sg_set_buf(&ex->sg[i], page, PAGE_SIZE);
	}
	err = hash_pages(ex);
out:
	while (i--)
		free_page((unsigned long)ex->pages[i]);
	kfree(ex);
	return err;
}
module_init(blake3_example_init);

static void __exit blake3_example_exit(void)
{
}
module_exit(blake3_example_exit);

MODULE_DESCRIPTION("An example of the BLAKE3 C API");
MODULE_LICENSE("Dual MIT/GPL");
