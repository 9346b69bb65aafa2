// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Taking a volume's description from its manifest, or from the partition table of its image.
 *
 * Only the root hash can be signed.  So every other member of a manifest must either be
 * needed to reach that hash, or be exactly what build would write for it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "json.h"
#include "verity.h"

/* With these, a read can return data that does not match the root hash. */
#define LAX_FLAGS	(1 << IGNORE_CORRUPTION | 1 << CHECK_AT_MOST_ONCE)

static void require(const struct verity *v, bool met, const char *member)
{
	if (!met)
		die(EXIT_PARAMS, 0,
		    "\"%s\" in %s is not what build writes for this root hash: someone has changed it, so get the original",
		    member, v->manifest);
}

/* Describe the image again, and compare the members that follow from the others. */
static void check_derived(const struct verity *v, struct json_object *manifest)
{
	static const char *const members[] = {
		"hash_offset", "hash_blocks", "fec_offset", "fec_blocks", "partitions", "cmdline",
		"systemd_cmdline",
	};
	struct json_object *description = describe_image(v);

	for (size_t i = 0; i < countof(members); i++) {
		struct json_object *found, *wanted;
		bool present = json_object_object_get_ex(manifest, members[i], &found);
		bool needed = json_object_object_get_ex(description, members[i], &wanted);

		require(v, present == needed && json_object_equal(found, wanted), members[i]);
	}
	json_object_put(description);
}

/* Without a seal, only the user can say that a line was meant to let such data through. */
static void apply_seal(struct verity *v)
{
	const struct boot *boot = &v->boot;
	u64 data_blocks = v->params.data_blocks;
	unsigned int sealed = seal_read(&v->params, &v->boot, &data_blocks);
	unsigned int lax = boot->flags & LAX_FLAGS & ~v->flags;
	bool stock = boot->target && !strcmp(boot->target, STOCK_TARGET);

	require(v, data_blocks == v->params.data_blocks, "data_blocks");
	if (v->unauthenticated)
		return;
	if (!(sealed & SEALED_FLAGS) && lax)
		die(EXIT_PARAMS, 0,
		    "the boot line in %s lets changed data through, and the root hash does not cover that choice: if the image was built with --%s, say so here too",
		    v->manifest, flag_options(lax, " --"));
	if (!(sealed & SEALED_TARGET) && stock && !v->params.hash_type &&
	    strcmp(v->target ?: "", STOCK_TARGET))
		die(EXIT_PARAMS, 0,
		    "the boot line in %s gives format 0 to a target that may let changed data through: if the image was built with --target=verity, say so here too",
		    v->manifest);
}

/* Fill in what the command line would otherwise have had to say. */
static void adopt(struct verity *v)
{
	v->hash.path = v->hash.path ?: v->data.path;
	v->data.path = v->data.path ?: v->hash.path;
	/* Two different devices are the partitions themselves, copied out of the image. */
	if (same_file(v->data.path, v->hash.path)) {
		v->data.part = v->part[DATA_PARTITION];
		v->hash.part = v->part[HASH_PARTITION];
	}
	if (v->fec_roots)
		v->fec = v->hash;
	v->signature = v->own_signature;
	apply_seal(v);
}

/* @text has @len bytes and a NUL.  A @len of -EFBIG means that there were too many. */
void adopt_manifest_text(struct verity *v, char *text, ssize_t len)
{
	const char *problem = "it is 256 KiB or more";
	struct json_object *top;

	if (len >= 0)
		problem = manifest_parse(v, text, len, &top) ?: image_plan(v);
	if (problem)
		die(EXIT_PARAMS, 0, "%s is not a manifest as 'blake3-verity build' writes it: %s",
		    v->manifest, problem);
	cmdline_guess(&v->boot, json_object_get_string(json_object_object_get(top, "cmdline")));
	adopt(v);
	check_derived(v, top);
	/* The lines that we print or store from now on have them. */
	v->boot.no_safeguards = false;
}

/* The image is never named by the manifest's contents, which anyone may have written. */
char *image_beside(const char *name)
{
	int len = strlen(name) - strlen(".json");

	if (len <= 0 || strcmp(name + len, ".json"))
		die_usage(EXIT_PARAMS, "name the image, since %s does not end in .json", name);
	return xasprintf("%.*s", len, name);
}

void adopt_manifest(struct verity *v)
{
	static char text[MAX_MANIFEST];
	ssize_t len = read_small_file(v->manifest, text, sizeof(text));

	if (len < 0 && len != -EFBIG)
		die(EXIT_PARAMS, len, "cannot read %s", v->manifest);
	if (!v->data.path && !v->hash.path)
		v->data.path = image_beside(v->manifest);
	adopt_manifest_text(v, text, len);
}

/* The parity fills what the tree leaves of its partition, which tells its number of roots. */
static const char *plan_to_fill(struct verity *v, u64 size)
{
	for (v->fec_roots = MIN_ROOTS; v->fec_roots <= MAX_ROOTS; v->fec_roots++)
		if (!image_plan(v) && fec_end(v) == size)
			return NULL;
	v->fec_roots = 0;
	return image_plan(v);
}

/* If @path is an image with partitions, let it stand for its own manifest. */
bool adopt_partitions(struct verity *v, const char *path)
{
	struct device disk = { .path = path };
	struct partition_table table;
	u8 raw[SUPERBLOCK_SIZE];
	const char *problem;

	if (!table_read(&table, path) || !table.part[HASH_PARTITION].size)
		return false;
	device_open(&disk, O_RDONLY);
	device_read(&disk, raw, sizeof(raw), table.part[HASH_PARTITION].offset);
	close(disk.fd);
	v->boot.gpt = true;
	problem = !table.part[DATA_PARTITION].size ? "there is no first partition" :
		  superblock_parse(&v->params, raw) ?: table.problem ?:
		  plan_to_fill(v, table.part[HASH_PARTITION].size);
	if (problem)
		die(EXIT_PARAMS, 0,
		    "the partitions of %s are damaged, or not as 'blake3-verity build' makes them: %s",
		    path, problem);

	v->manifest = path;
	v->boot.usr = table.usr;
	v->own_signature = table.signature;
	memcpy(v->root, table.uuid, DIGEST_SIZE);
	/* They need not lie where build put them. */
	memcpy(v->part, table.part, sizeof(v->part));
	adopt(v);
	return true;
}

/*
 * Exit unless the data is an image with partitions.  If the manifest @beside is not NULL and is
 * for the same root hash, take that instead: it has the choices that no seal holds.
 */
void adopt_image(struct verity *v, const char *beside)
{
	static char text[MAX_MANIFEST];
	ssize_t len = beside ? read_small_file(beside, text, sizeof(text)) : -1;
	struct verity *other = xalloc(sizeof(*other));
	struct json_object *top;

	if (!adopt_partitions(v, v->data.path))
		die_usage(EXIT_PARAMS, "%s has no sound partition table, so give --manifest%s",
			  v->data.path, beside ? "" : ", or else DATA HASH [ROOT]");
	if (len >= 0 && !manifest_parse(other, text, len, &top) &&
	    !memcmp(other->root, v->root, DIGEST_SIZE)) {
		v->manifest = beside;
		adopt_manifest_text(v, text, len);
	}
	free(other);
}
