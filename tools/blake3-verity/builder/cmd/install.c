// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* install: make a slot hold an image, fetching only what this machine does not have. */
#include "actions.h"

static void report(const struct slot *slot, const struct block_counts *counts, bool json)
{
	const struct volume *v = slot->v;
	const struct {
		const char *key, *label;
		u64 value;
	} rows[] = {
		{ "data_blocks", "Data blocks:", v->params.data_blocks },
		{ "kept_blocks", "  in place:", counts->kept },
		{ "moved_blocks", "  moved:", counts->moved },
		{ "zero_blocks", "  zeros:", counts->zeros },
		{ "seed_blocks", "  from a seed:", counts->seeded },
		{ "fetched_blocks", "  from the image:", counts->fetched },
		{ "fetched_bytes", "Bytes fetched:", fetched_bytes() },
	};
	bool named = slot->img->layout == WHOLE_DISK || (slot->disk[0] && slot->disk[1]);
	struct json_object *top;

	if (!json) {
		printf("%-17s\t%s\n", "Root hash:", digest_hex(v->root));
		for (size_t i = 0; i < countof(rows); i++)
			printf("%-17s\t%" PRIu64 "\n", rows[i].label, rows[i].value);
		if (slot->img->layout != APPENDED)
			printf("%-17s\t%s\n", "Partition UUIDs:",
			       named ? "set" : "not set, since the slot is not two partitions");
		return;
	}
	top = json_object_new_object();
	json_add_text(top, "root_hash", digest_hex(v->root));
	for (size_t i = 0; i < countof(rows); i++)
		json_add_number(top, rows[i].key, rows[i].value);
	json_object_object_add(top, "partition_uuids_set", json_object_new_boolean(named));
	json_print(top);
}

void cmd_install(const struct options *opt)
{
	const struct disk_params disk = { opt->given[OPT_ARCH], opt->sector_size };
	__autofree struct device *seeds = xalloc((opt->seeds.count + 1) * sizeof(*seeds));
	const char *manifest = opt->given[OPT_MANIFEST];
	struct image *img = new_image(opt);
	static char text[MAX_MANIFEST];
	struct block_counts counts = {};
	struct slot slot;

	fetch_open(manifest, opt->given[OPT_IMAGE]);
	load_manifest_text(img, manifest, text, fetch_manifest(text, sizeof(text)), &opt->cred);
	trust_require(img, &opt->cred);
	disk_check(img, &disk);
	slot_open(&slot, img, &disk);
	for (size_t i = 0; i < opt->seeds.count; i++) {
		seeds[i].path = opt->seeds.words[i];
		device_open(&seeds[i], O_RDONLY);
	}

	install_tree(&slot);
	install_data(&slot, seeds, opt->seeds.count, &counts);
	slot_flush(&slot);
	require_sound(img, false);
	slot_commit(&slot);
	report(&slot, &counts, opt->given[OPT_JSON]);
}
