// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The result of hashing one file. */
#include <stdlib.h>
#include <string.h>

#include "sum.h"

/* An item has a context if anything beyond its digest can be asked for. */
void item_output(const struct item *item, u64 offset, u8 *out, size_t len)
{
	if (item->ctx)
		blake3_xof(item->ctx, opt.seek + offset, out, len);
	else
		memcpy(out, item->digest + opt.seek + offset, len);
}

bool item_matches(const struct item *item, const u8 *expected, size_t len)
{
	u8 *actual = xalloc(len), differences = 0;

	item_output(item, 0, actual, len);
	for (size_t i = 0; i < len; i++)
		differences |= actual[i] ^ expected[i];
	free(actual);
	return !differences;
}

void item_free(struct item *item)
{
	free(item->name);
	free(item->label);
	free(item->expected);
	free(item->ctx);
	free(item);
}

void complain_of_item(const struct item *item)
{
	complain(item->err, "%s%s%s", item->name, item->failure ? ": " : "", item->failure ?: "");
}

void note_left_out(const char *name, const char *why)
{
	if (!opt.quiet && !opt.status)
		complain(0, "left out %s: %s", name, why);
}
