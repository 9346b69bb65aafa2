// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The state of every block, and the report of those that are not sound. */
#include <stdlib.h>

#include "json.h"
#include "repair.h"

/* The states are kept in pages, and a page of sound blocks takes no memory. */
#define PAGE_BLOCKS	(64 * KiB)

struct area {
	const char *key, *words;
};

static const struct area data_area = { "data", "data" };
static const struct area superblock_area = { "superblock", "the superblock" };
static const struct area tree_area = { "tree", "the hash tree" };
static const struct area parity_area = { "parity", "the parity" };

/* For the JSON object, which a failure anywhere has to print. */
static const struct verity *volume;
static struct json_object *ranges;
static bool loaded;

static u64 count_blocks(const struct verity *v)
{
	return v->fec.path ? v->fec_covered + v->fec_blocks :
			     v->params.data_blocks + v->tree.end - v->tree.start;
}

void damage_init(struct damage *damage, const struct verity *v)
{
	*damage = (struct damage){ .v = v };
	damage->pages = xalloc(howmany(count_blocks(v), PAGE_BLOCKS) * sizeof(*damage->pages));
	loaded = true;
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

static void add_json_range(const struct area *area, const char *path, u64 at, u64 bytes, u8 state)
{
	struct json_object *range = json_object_new_object();

	json_add_text(range, "device", path);
	json_add_number(range, "offset", at);
	json_add_number(range, "size", bytes);
	json_add_text(range, "holds", area->key);
	json_add_text(range, "state", state & UNREADABLE ? "unreadable" :
				      state == UNCHECKED ? "unchecked" : "damaged");
	json_object_object_add(range, "repairable",
			       json_object_new_boolean((state & STATE_MASK) == MENDED));
	json_object_array_add(ranges, range);
}

static void report_range(struct damage *damage, const struct area *area, struct extent in, u8 state)
{
	const struct verity *v = damage->v;
	uintmax_t at = in.dev->part.offset + in.offset, bytes = in.blocks * in.block_size;
	bool unreadable = state & UNREADABLE;
	const char *path = in.dev->path;

	if (state == SOUND)
		return;
	if (ranges)
		add_json_range(area, path, at, bytes, state);
	damage->unreadable += unreadable * in.blocks;

	if (state == UNCHECKED) {
		complain(0,
			 "Cannot check %ju bytes of %s at position %ju of %s: their hashes are damaged.",
			 bytes, area->words, at, path);
	} else if ((state & STATE_MASK) == MENDED) {
		damage->mended += in.blocks;
		damage->beyond_kernel += state & BEYOND_KERNEL ? in.blocks : 0;
		complain(0, "%s at position %ju of %s: %ju bytes of %s, which %s.",
			 unreadable ? "Read error" : "Damage", at, path, bytes, area->words,
			 v->writable ? "are now repaired" :
			 state & BEYOND_KERNEL ? "repair can restore, but the kernel may not" :
			 area == &data_area || area == &tree_area ? "FEC can repair" :
								    "can be written again");
	} else {
		damage->damaged += in.blocks;
		complain(0, "Verification failed at position %ju of %s: %ju bytes of %s %s%s.", at,
			 path, bytes, area->words, unreadable ? "cannot be read" : "are damaged",
			 v->fec.path ? ", and FEC cannot repair them" : "");
	}
}

/* The blocks of @all have the numbers from @first on. */
static void report_area(struct damage *damage, const struct area *area, struct extent all,
			u64 first)
{
	for (u64 start = 0, end; start < all.blocks; start = end) {
		u8 state = damage_get(damage, first + start);
		struct extent run = all;

		end = start + 1;
		while (end < all.blocks && damage_get(damage, first + end) == state)
			end++;
		run.offset += start * all.block_size;
		run.blocks = end - start;
		report_range(damage, area, run, state);
	}
}

void damage_report(struct damage *damage)
{
	const struct verity *v = damage->v;
	struct extent superblock = { &v->hash, v->hash_offset, 1, SUPERBLOCK_SIZE };
	struct extent parity = { &v->fec, v->fec_offset, v->fec_blocks, v->params.data_block_size };

	report_area(damage, &data_area, level_extent(v, DATA_LEVEL), 0);
	report_range(damage, &superblock_area, superblock, damage->superblock);
	for (int level = v->tree.levels - 1; level >= 0; level--)
		report_area(damage, &tree_area, level_extent(v, level), block_number(v, level, 0));
	if (v->fec.path)
		report_area(damage, &parity_area, parity, v->fec_covered);
}

void damage_print_json(const char *error)
{
	struct json_object *report = json_object_new_object();
	char hex[2 * DIGEST_SIZE + 1];

	on_failure = NULL;
	json_object_object_add(report, "ok", json_object_new_boolean(!error));
	json_add_text(report, "error", error);
	json_add_text(report, "root_hash",
		      loaded ? hex_encode(hex, volume->root, DIGEST_SIZE) : NULL);
	json_object_object_add(report, "authenticated",
			       json_object_new_boolean(loaded && !volume->unauthenticated));
	json_object_object_add(report, "damage", ranges);
	json_print(report);
}

void damage_json_on_failure(const struct verity *v)
{
	volume = v;
	ranges = json_object_new_array();
	on_failure = damage_print_json;
}
