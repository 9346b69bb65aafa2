// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A volume as JSON, for --json and for the manifest. */
#include "image.h"

/* Add the members to @top, and return that. */
struct json_object *describe_volume(struct json_object *top, const struct volume *v, bool with_root)
{
	const struct params *p = &v->params;
	char text[2 * MAX_SALT_SIZE + 1];

	json_add_text(top, "hash", "blake3");
	if (with_root)
		json_add_text(top, "root_hash", hex_encode(text, v->root, DIGEST_SIZE));
	json_add_text(top, "salt", hex_encode(text, p->salt, p->salt_size));
	uuid_unparse_lower(p->uuid, text);
	json_add_text(top, "uuid", v->no_superblock ? NULL : text);
	json_add_number(top, "hash_type", p->hash_type);
	json_add_number(top, "data_blocks", p->data_blocks);
	json_add_number(top, "data_block_size", p->data_block_size);
	json_add_number(top, "hash_blocks", v->tree.end - v->tree.start);
	json_add_number(top, "hash_block_size", p->hash_block_size);
	json_add_number(top, "hash_offset", v->hash_offset);
	if (v->fec.path) {
		json_add_number(top, "fec_roots", v->fec_roots);
		json_add_number(top, "fec_blocks", v->fec_blocks);
		json_add_number(top, "fec_offset", v->fec_offset);
	}
	return top;
}

/* Add @text unless it is NULL, and free it. */
static void add_made_text(struct json_object *object, const char *key, char *text)
{
	if (text)
		json_add_text(object, key, text);
	free(text);
}

static struct json_object *describe_partition(const struct image *img, enum role role)
{
	struct json_object *object = json_object_new_object();

	json_add_number(object, "offset", img->part[role].offset);
	json_add_number(object, "size", img->part[role].size);
	add_made_text(object, "uuid", partition_name(img->volume.root, "", role));
	return object;
}

/* It names no path, so that it is the same wherever the image was built. */
struct json_object *describe_image(const struct image *img)
{
	struct json_object *top = json_object_new_object();

	json_add_number(top, "version", MANIFEST_VERSION);
	describe_volume(top, &img->volume, true);
	if (img->layout != APPENDED) {
		struct json_object *partitions = json_object_new_object();

		json_object_object_add(partitions, "data", describe_partition(img, DATA_PARTITION));
		json_object_object_add(partitions, "hash", describe_partition(img, HASH_PARTITION));
		json_object_object_add(top, "partitions", partitions);
	}
	if (img->signature.size)
		add_made_text(top, "signature", signature_encode(&img->signature));
	add_made_text(top, "cmdline", own_cmdline(img));
	add_made_text(top, "systemd_cmdline", systemd_cmdline(img));
	return top;
}
