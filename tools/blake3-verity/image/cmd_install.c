// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* install: make a slot hold an image, fetching only what this machine does not have. */
#include <fcntl.h>
#include <stdlib.h>

#include "install.h"
#include "json.h"

static void report(const struct slot *slot, const struct tally *tally)
{
	const struct verity *v = slot->v;
	const struct {
		const char *key, *label;
		u64 value;
	} rows[] = {
		{ "data_blocks", "Data blocks:", v->params.data_blocks },
		{ "kept_blocks", "  in place:", tally->kept },
		{ "moved_blocks", "  moved:", tally->moved },
		{ "zero_blocks", "  zeros:", tally->zeros },
		{ "seed_blocks", "  from a seed:", tally->seeded },
		{ "fetched_blocks", "  from the image:", tally->fetched },
		{ "fetched_bytes", "Bytes fetched:", fetched_bytes() },
	};
	bool named = v->data.part.size || (slot->disk[0] && slot->disk[1]);
	char hex[2 * DIGEST_SIZE + 1];
	struct json_object *top;

	hex_encode(hex, v->root, DIGEST_SIZE);
	if (!v->json) {
		printf("%-17s\t%s\n", "Root hash:", hex);
		for (size_t i = 0; i < countof(rows); i++)
			printf("%-17s\t%" PRIu64 "\n", rows[i].label, rows[i].value);
		if (v->boot.gpt)
			printf("%-17s\t%s\n", "Partition UUIDs:",
			       named ? "set" : "not set, since the slot is not two partitions");
		return;
	}
	top = json_object_new_object();
	json_add_text(top, "root_hash", hex);
	for (size_t i = 0; i < countof(rows); i++)
		json_add_number(top, rows[i].key, rows[i].value);
	json_object_object_add(top, "partition_uuids_set", json_object_new_boolean(named));
	json_print(top);
}

void cmd_install(struct verity *v)
{
	struct device *seeds = xalloc((v->seeds.count + 1) * sizeof(*seeds));
	static char text[MAX_MANIFEST];
	struct tally tally = {};
	struct slot slot;

	fetch_open(v->manifest, v->image);
	adopt_manifest_text(v, text, fetch_manifest(text, sizeof(text)));
	trust_require(v);
	/* A separate signature only vouches for the image, and does not become part of it. */
	if (v->signature_file) {
		v->signature = v->own_signature;
		v->signer = NULL;
	}
	if (v->data.part.size || v->recipe.arch)
		gpt_check(v);
	slot_open(&slot, v);
	for (size_t i = 0; i < v->seeds.count; i++) {
		seeds[i].path = v->seeds.words[i];
		device_open(&seeds[i], O_RDONLY);
	}

	gather_tree(&slot);
	gather_data(&slot, seeds, v->seeds.count, &tally);
	slot_finish(&slot);
	report(&slot, &tally);
	free(seeds);
}
