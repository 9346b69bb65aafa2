// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A root hash covers the data and the salt, and nothing else.  It does not even fix the
 * size of the volume, since any level of a tree can pass for the data of a smaller one.
 * So build puts a seal into the second half of the salt: the size, and the choices that
 * make a boot line safe.  Whoever trusts the root hash can then trust those too.
 *
 * A salt that the user chose has no seal, and nor has one of an earlier release.
 */
#include "image.h"

#define SEAL_OFFSET	16
#define SEAL_MAGIC	"b3seal"

/* Little-endian. */
struct seal {
	char magic[6];
	u8 flags;
	u8 purpose;
	u64 data_blocks;
};

/* The bits of a purpose.  With neither of the first two, the volume is a root file system. */
enum { FOR_USR = 1, FOR_NO_BOOT = 2, ON_STOCK = 4, ON_BATCHING = 8, ON_ANY = 12 };

/*
 * The salt has 32 random bytes.  Without --target, a @reproducible build says nothing of the
 * target, so that it gives the root hash that it gave before seals held one.
 */
void seal_write(struct params *p, const struct boot *boot, bool reproducible)
{
	struct seal seal = {
		.flags = boot->flags,
		.purpose = (boot->usr ? FOR_USR : 0) | (boot->none ? FOR_NO_BOOT : 0),
		.data_blocks = htole64(p->data_blocks),
	};

	if (boot->target)
		seal.purpose |= strcmp(boot->target, STOCK_TARGET) ? ON_BATCHING : ON_STOCK;
	else if (!reproducible)
		seal.purpose |= ON_ANY;
	memcpy(seal.magic, SEAL_MAGIC, sizeof(seal.magic));
	memcpy(p->salt + SEAL_OFFSET, &seal, sizeof(seal));
}

/* Store what the salt's seal says in @boot and @data_blocks, and return which choices it has. */
unsigned int seal_read(const struct params *p, struct boot *boot, u64 *data_blocks)
{
	struct seal seal;
	unsigned int on;

	memcpy(&seal, p->salt + SEAL_OFFSET, sizeof(seal));
	if (p->salt_size != SEAL_OFFSET + sizeof(seal) ||
	    memcmp(seal.magic, SEAL_MAGIC, sizeof(seal.magic)))
		return 0;
	boot->flags = seal.flags;
	boot->usr = seal.purpose & FOR_USR;
	boot->none = seal.purpose & FOR_NO_BOOT;
	boot->no_safeguards = false;
	*data_blocks = le64toh(seal.data_blocks);
	on = seal.purpose & ON_ANY;
	if (!on)
		return SEALED_FLAGS;
	boot->target = on == ON_STOCK ? STOCK_TARGET : on == ON_BATCHING ? BATCHING_TARGET : NULL;
	return SEALED_FLAGS | SEALED_TARGET;
}
