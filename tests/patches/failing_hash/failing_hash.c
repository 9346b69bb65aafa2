// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The hash "failing", a source of driver errors.  It fails with -EIO on any
 * input that holds a '!'.  Its digest is the length of the message.
 */
#include <crypto/internal/hash.h>
#include <linux/device.h>
#include <linux/module.h>
#include <linux/string.h>

static int failing_start(struct shash_desc *desc)
{
	__le32 *length = shash_desc_ctx(desc);

	*length = 0;
	return 0;
}

static int failing_update(struct shash_desc *desc, const u8 *data, unsigned int len)
{
	if (memchr(data, '!', len))
		return -EIO;
	le32_add_cpu(shash_desc_ctx(desc), len);
	return 0;
}

static int failing_final(struct shash_desc *desc, u8 *out)
{
	memcpy(out, shash_desc_ctx(desc), sizeof(__le32));
	return 0;
}

static struct shash_alg failing = {
	.init		= failing_start,
	.update		= failing_update,
	.final		= failing_final,
	.descsize	= sizeof(__le32),
	.digestsize	= sizeof(__le32),
	.base = {
		.cra_name		= "failing",
		.cra_driver_name	= "failing-generic",
		.cra_blocksize		= 1,
		.cra_module		= THIS_MODULE,
	},
};

module_driver(failing, crypto_register_shash, crypto_unregister_shash);

MODULE_DESCRIPTION("A hash that fails on request, for testing AF_ALG");
MODULE_LICENSE("Dual MIT/GPL");
