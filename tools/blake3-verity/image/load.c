// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Taking a volume's description from its manifest, or from the partition table of its image.
 *
 * Only the root hash can be signed.  So every other member of a manifest must either be
 * needed to reach that hash, or be exactly what build would write for it.
 */
#include "image.h"

/* With these, a read can return data that does not match the root hash. */
#define LAX_FLAGS	(1 << IGNORE_CORRUPTION | 1 << CHECK_AT_MOST_ONCE)

/*
 * Lay out an image as build does, for which no device need be open.  The tree follows the data,
 * or has a partition of its own.  The parity follows the tree, and is empty if it has no roots.
 * Return NULL, or what is wrong.
 */
const char *image_plan(struct image *img)
{
	struct volume *v = &img->volume;
	const char *problem;

	v->hash_offset = img->layout == APPENDED ? roundup(data_end(v), v->params.hash_block_size) :
						   0;
	problem = tree_plan(&v->tree, &v->params, v->hash_offset, true);
	v->fec_offset = tree_end(v);
	v->fec_blocks = 0;
	if (!problem && v->fec_roots)
		problem = fec_plan(v, tree_end(v));
	if (img->layout != APPENDED) {
		u64 second = GPT_ALIGNMENT + roundup(data_end(v), GPT_ALIGNMENT);

		img->part[DATA_PARTITION] = (struct partition){ GPT_ALIGNMENT, data_end(v) };
		img->part[HASH_PARTITION] = (struct partition){ second, fec_end(v) };
	}
	return problem;
}

static void require(const struct image *img, bool met, const char *member)
{
	if (!met)
		die(EXIT_PARAMS, 0,
		    "\"%s\" in %s is not what build writes for this root hash: someone has changed it, so get the original",
		    member, img->described_by);
}

/* Describe the image again, and compare the members that follow from the others. */
static void check_derived(const struct image *img, struct json_object *manifest)
{
	static const char *const members[] = {
		"hash_offset", "hash_blocks", "fec_offset", "fec_blocks", "partitions", "cmdline",
		"systemd_cmdline",
	};
	struct json_object *description = describe_image(img);

	for (size_t i = 0; i < countof(members); i++) {
		struct json_object *found, *wanted;
		bool present = json_object_object_get_ex(manifest, members[i], &found);
		bool needed = json_object_object_get_ex(description, members[i], &wanted);

		require(img, present == needed && json_object_equal(found, wanted), members[i]);
	}
	json_object_put(description);
}

/* Without a seal, only the user can say that a line was meant to let such data through. */
static void apply_seal(struct image *img, const struct credentials *cred)
{
	const struct params *p = &img->volume.params;
	struct boot *boot = &img->boot;
	u64 data_blocks = p->data_blocks;
	unsigned int sealed = seal_read(p, boot, &data_blocks);
	unsigned int lax = boot->flags & LAX_FLAGS & ~cred->flags;
	bool stock = boot->target && !strcmp(boot->target, STOCK_TARGET);

	require(img, data_blocks == p->data_blocks, "data_blocks");
	if (cred->waived)
		return;
	if (!(sealed & SEALED_FLAGS) && lax)
		die(EXIT_PARAMS, 0,
		    "the boot line in %s lets changed data through, and the root hash does not cover that choice: if the image was built with --%s, say so here too",
		    img->described_by, flag_options(lax, " --"));
	if (!(sealed & SEALED_TARGET) && stock && !p->hash_type &&
	    strcmp(cred->target ?: "", STOCK_TARGET))
		die(EXIT_PARAMS, 0,
		    "the boot line in %s gives format 0 to a target that may let changed data through: if the image was built with --target=verity, say so here too",
		    img->described_by);
}

/* Fill in what the command line would otherwise have had to say. */
static void place_devices(struct image *img)
{
	struct volume *v = &img->volume;

	v->hash.path = v->hash.path ?: v->data.path;
	v->data.path = v->data.path ?: v->hash.path;
	if (img->layout == WHOLE_DISK && !same_file(v->data.path, v->hash.path))
		img->layout = SPLIT;
	if (img->layout == WHOLE_DISK) {
		v->data.part = img->part[DATA_PARTITION];
		v->hash.part = img->part[HASH_PARTITION];
	}
	if (v->fec_roots)
		v->fec = v->hash;
}

/* @text has @len bytes and a NUL.  A @len of -EFBIG means that there were too many. */
void load_manifest_text(struct image *img, const char *name, char *text, ssize_t len,
			const struct credentials *cred)
{
	const char *problem = "it is 256 KiB or more";
	struct json_object *top;

	if (len >= 0)
		problem = manifest_parse(img, text, len, &top) ?: image_plan(img);
	if (problem)
		die(EXIT_PARAMS, 0, "%s is not a manifest as 'blake3-verity build' writes it: %s",
		    name, problem);
	img->origin = FROM_MANIFEST;
	img->described_by = name;
	cmdline_guess(img, json_object_get_string(json_object_object_get(top, "cmdline")));
	place_devices(img);
	apply_seal(img, cred);
	check_derived(img, top);
	/* The lines that we print or store from now on have them. */
	img->boot.no_safeguards = false;
}

/* The image is never named by the manifest's contents, which anyone may have written. */
char *image_beside(const char *name)
{
	int len = strlen(name) - strlen(".json");

	if (len <= 0 || strcmp(name + len, ".json"))
		die_usage(EXIT_PARAMS, "name the image, since %s does not end in .json", name);
	return xasprintf("%.*s", len, name);
}

void load_manifest(struct image *img, const char *path, const struct credentials *cred)
{
	static char text[MAX_MANIFEST];
	ssize_t len = read_small_file(path, text, sizeof(text));

	if (len < 0 && len != -EFBIG)
		die(EXIT_PARAMS, len, "cannot read %s", path);
	if (!img->volume.data.path && !img->volume.hash.path)
		img->volume.data.path = image_beside(path);
	load_manifest_text(img, path, text, len, cred);
}

/* The parity fills what the tree leaves of its partition, which tells its number of roots. */
static const char *plan_to_fill(struct image *img, u64 size)
{
	struct volume *v = &img->volume;

	for (v->fec_roots = MIN_ROOTS; v->fec_roots <= MAX_ROOTS; v->fec_roots++)
		if (!image_plan(img) && fec_end(v) == size)
			return NULL;
	v->fec_roots = 0;
	return image_plan(img);
}

/* If @path is an image with partitions, let it stand for its own manifest. */
bool load_gpt(struct image *img, const char *path, const struct credentials *cred)
{
	struct device disk = { .path = path };
	struct partition_table table;
	u8 raw[SUPERBLOCK_SIZE];
	const char *problem;

	if (!partitions_read(&table, path) || !table.part[HASH_PARTITION].size)
		return false;
	device_open(&disk, O_RDONLY);
	device_read(&disk, raw, sizeof(raw), table.part[HASH_PARTITION].offset);
	close(disk.fd);
	img->layout = WHOLE_DISK;
	problem = !table.part[DATA_PARTITION].size ? "there is no first partition" :
		  superblock_parse(&img->volume.params, raw) ?: table.problem ?:
		  plan_to_fill(img, table.part[HASH_PARTITION].size);
	if (problem)
		die(EXIT_PARAMS, 0,
		    "the partitions of %s are damaged, or not as 'blake3-verity build' makes them: %s",
		    path, problem);

	img->origin = FROM_GPT;
	img->described_by = path;
	img->boot.usr = table.usr;
	img->signature = table.signature;
	memcpy(img->volume.root, table.uuid, DIGEST_SIZE);
	/* They need not lie where build put them. */
	memcpy(img->part, table.part, sizeof(img->part));
	place_devices(img);
	apply_seal(img, cred);
	return true;
}

void image_open(struct image *img, int mode)
{
	volume_open(&img->volume, mode, img->origin != FROM_OPERANDS);
	volume_require_areas(&img->volume);
}

void image_require_superblock(const struct image *img)
{
	if (img->volume.bad_superblock)
		die(EXIT_PARAMS, 0,
		    "the superblock in %s does not agree with %s: one is damaged, or they come from different builds",
		    img->volume.hash.path, img->described_by);
}
