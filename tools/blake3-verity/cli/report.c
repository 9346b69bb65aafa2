// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The result of a check: the ranges that are not sound, and the verdict. */
#include "cli.h"

struct area {
	const char *key, *words;
};

static const struct area data_area = { "data", "data" };
static const struct area superblock_area = { "superblock", "the superblock" };
static const struct area tree_area = { "tree", "the hash tree" };
static const struct area parity_area = { "parity", "the parity" };

/* A check, and the blocks that have been reported so far. */
struct report {
	struct damage damage;
	bool repair;
	uintmax_t damaged, repaired, unreadable, beyond_kernel;
};

/* For the JSON object, which a failure anywhere has to print. */
static const struct image *checked;
static struct json_object *ranges;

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
			       json_object_new_boolean((state & STATE_MASK) == REPAIRED));
	json_object_array_add(ranges, range);
}

static void report_range(struct report *r, const struct area *area, struct extent in, u8 state)
{
	const struct volume *v = r->damage.v;
	uintmax_t at = in.dev->part.offset + in.offset, bytes = in.blocks * in.block_size;
	bool unreadable = state & UNREADABLE;
	const char *path = in.dev->path;

	if (state == SOUND)
		return;
	if (ranges)
		add_json_range(area, path, at, bytes, state);
	r->unreadable += unreadable * in.blocks;

	if (state == UNCHECKED) {
		complain(0,
			 "Cannot check %ju bytes of %s at position %ju of %s: their hashes are damaged.",
			 bytes, area->words, at, path);
	} else if ((state & STATE_MASK) == REPAIRED) {
		r->repaired += in.blocks;
		r->beyond_kernel += state & BEYOND_KERNEL ? in.blocks : 0;
		complain(0, "%s at position %ju of %s: %ju bytes of %s, which %s.",
			 unreadable ? "Read error" : "Damage", at, path, bytes, area->words,
			 r->repair ? "are now repaired" :
			 state & BEYOND_KERNEL ? "repair can restore, but the kernel may not" :
			 area == &data_area || area == &tree_area ? "FEC can repair" :
								    "can be written again");
	} else {
		r->damaged += in.blocks;
		complain(0, "Verification failed at position %ju of %s: %ju bytes of %s %s%s.", at,
			 path, bytes, area->words, unreadable ? "cannot be read" : "are damaged",
			 v->fec.path ? ", and FEC cannot repair them" : "");
	}
}

/* The blocks of @all have the numbers from @first on. */
static void report_area(struct report *r, const struct area *area, struct extent all,
			u64 first)
{
	for (u64 start = 0, end; start < all.blocks; start = end) {
		u8 state = damage_get(&r->damage, first + start);
		struct extent run = all;

		end = start + 1;
		while (end < all.blocks && damage_get(&r->damage, first + end) == state)
			end++;
		run.offset += start * all.block_size;
		run.blocks = end - start;
		report_range(r, area, run, state);
	}
}

static void report_damage(struct report *r)
{
	const struct volume *v = r->damage.v;
	struct extent superblock = { &v->hash, v->hash_offset, 1, SUPERBLOCK_SIZE };
	struct extent parity = { &v->fec, v->fec_offset, v->fec_blocks, v->params.data_block_size };

	report_area(r, &data_area, level_extent(v, DATA_LEVEL), 0);
	report_range(r, &superblock_area, superblock, r->damage.superblock);
	for (int level = v->tree.levels - 1; level >= 0; level--)
		report_area(r, &tree_area, level_extent(v, level), block_number(v, level, 0));
	if (v->fec.path)
		report_area(r, &parity_area, parity, v->fec_covered);
}

static void conclude(const struct report *r, const struct image *img)
{
	const struct damage *found = &r->damage;
	const struct volume *v = &img->volume;
	bool described = img->origin != FROM_OPERANDS;
	/* veritysetup passes a volume whose damage the kernel corrects as it reads. */
	bool like_veritysetup = !described && !ranges && !r->repair;
	const char *plural = r->repaired == 1 ? "" : "s";

	if (r->repaired && r->repair)
		complain(0, "Repaired %ju damaged block%s.", r->repaired, plural);
	else if (r->beyond_kernel && !found->wrong_root)
		complain(0,
			 "Found %ju damaged block%s that can be repaired, but the kernel may fail to read %ju: run 'blake3-verity repair'.",
			 r->repaired, plural, r->beyond_kernel);
	else if (r->repaired && !found->wrong_root)
		complain(0,
			 "Found %ju damaged block%s, which %s repair: run 'blake3-verity repair'.",
			 r->repaired, plural, v->fec.path ? "FEC can" : "the manifest can");
	if (found->foreign_parity)
		complain(0,
			 "None of the parity in %s fits this volume: check --fec-device, --fec-offset and --fec-roots, or format it again with the same --salt.",
			 v->fec.path);

	if (found->wrong_root && v->bad_superblock)
		die(EXIT_CORRUPT, 0,
		    "The superblock in %s does not agree with %s, nor does the root hash: they may come from different builds.",
		    v->hash.path, img->described_by);
	if (found->wrong_root && r->damaged)
		die(EXIT_CORRUPT, 0,
		    "The top of the tree does not match the root hash, so the damage may lie there.");
	if (found->wrong_root)
		die(v->fec.path || described ? EXIT_CORRUPT : EXIT_PARAMS, 0,
		    "Verification of root hash failed: it is not the one for this data.");

	if (like_veritysetup && r->unreadable)
		exit(EXIT_PARAMS);
	if (like_veritysetup && (r->damaged || r->beyond_kernel))
		exit(EXIT_CORRUPT);
	if (!like_veritysetup &&
	    (r->damaged || found->foreign_parity || (r->repaired && !r->repair)))
		die(EXIT_CORRUPT, 0, "The volume is %sdamaged.", r->repair ? "still " : "");
}

void require_sound(struct image *img, bool repair)
{
	struct report r = { .repair = repair };

	checked = img;
	volume_check(&img->volume, (repair ? CHECK_REPAIR : 0) |
		     (img->origin == FROM_OPERANDS ? 0 : CHECK_OWN_PARITY), &r.damage);
	if (r.damage.bad_top)
		die(EXIT_CORRUPT, 0,
		    "Nothing was written: the root hash is not the one for this data, or the top of the tree is beyond repair.");
	if (r.damage.bad_padding)
		die(EXIT_CORRUPT, 0,
		    "Spare area is not zeroed in %s: it is damaged, or covers more data blocks.",
		    img->volume.hash.path);
	report_damage(&r);
	conclude(&r, img);
	damage_free(&r.damage);
}

void print_json_report(const char *error)
{
	struct json_object *report = json_object_new_object();

	on_failure = NULL;
	json_object_object_add(report, "ok", json_object_new_boolean(!error));
	json_add_text(report, "error", error);
	json_add_text(report, "root_hash", checked ? digest_hex(checked->volume.root) : NULL);
	json_object_object_add(report, "authenticated",
			       json_object_new_boolean(checked && checked->trust != TRUST_WAIVED));
	json_object_object_add(report, "damage", ranges);
	json_print(report);
}

void report_as_json(void)
{
	ranges = json_object_new_array();
	on_failure = print_json_report;
}
