// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The state of every block. */
#include "check.h"

/* The states are kept in pages, and a page of sound blocks takes no memory. */
#define PAGE_BLOCKS	(64 * KiB)

static u64 count_blocks(const struct volume *v)
{
	return v->fec.path ? v->fec_covered + v->fec_blocks :
			     v->params.data_blocks + v->tree.end - v->tree.start;
}

void damage_init(struct damage *damage, const struct volume *v)
{
	*damage = (struct damage){ .v = v };
	damage->pages = xalloc(howmany(count_blocks(v), PAGE_BLOCKS) * sizeof(*damage->pages));
}

void damage_free(struct damage *damage)
{
	for (u64 i = 0; i < howmany(count_blocks(damage->v), PAGE_BLOCKS); i++)
		free(damage->pages[i]);
	free(damage->pages);
}

u8 damage_get(const struct damage *damage, u64 number)
{
	const u8 *page = damage->pages[number / PAGE_BLOCKS];

	return page ? page[number % PAGE_BLOCKS] : SOUND;
}

void damage_set(struct damage *damage, u64 number, u8 state)
{
	u8 **page = &damage->pages[number / PAGE_BLOCKS];

	*page = *page ?: xalloc(PAGE_BLOCKS);
	(*page)[number % PAGE_BLOCKS] = state;
}
