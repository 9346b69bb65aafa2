// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The result of hashing one file. */
#include "sum.h"

/* An item has a context if anything beyond its digest can be asked for. */
void item_output(const struct item *item, u64 offset, u8 *out, size_t len)
{
	if (item->ctx)
		blake3_xof(item->ctx, opt.seek + offset, out, len);
	else
		memcpy(out, item->digest + (item->kind ? 0 : opt.seek) + offset, len);
}

bool same_bytes(const u8 *a, const u8 *b, size_t len)
{
	u8 differences = 0;

	for (size_t i = 0; i < len; i++)
		differences |= a[i] ^ b[i];
	return !differences;
}

bool item_matches(const struct item *item, enum kind kind, const u8 *expected, size_t len)
{
	__autofree u8 *actual = xalloc(len);

	if (item->err || item->failure || item->kind != kind)
		return false;
	item_output(item, 0, actual, len);
	return same_bytes(actual, expected, len);
}

void item_free(struct item *item)
{
	free(item->name);
	free(item->label);
	free(item->target);
	free(item->expected);
	free(item->ctx);
	free(item);
}

void complain_of_item(const struct item *item)
{
	complain(item->err, "%s%s%s", item->name, item->failure ? ": " : "", item->failure ?: "");
}
