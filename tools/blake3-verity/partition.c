// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An image's partitions: their UUIDs, which follow from its root hash, and reading their table. */
#include <blkid/blkid.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "verity.h"

/* The two halves of the root hash name the data and the tree, which is how systemd finds them. */
void partition_id(uuid_t uuid, const u8 root[DIGEST_SIZE], enum role role)
{
	if (role == SIGNATURE_PARTITION)
		derive_uuid(uuid, "signature partition", root);
	else
		memcpy(uuid, root + role * sizeof(uuid_t), sizeof(uuid_t));
}

/* The partition's UUID as text, after @prefix. */
char *partition_name(const struct verity *v, const char *prefix, enum role role)
{
	char text[UUID_STR_LEN];
	uuid_t uuid;

	partition_id(uuid, v->root, role);
	uuid_unparse_lower(uuid, text);
	return xasprintf("%s%s", prefix, text);
}

static bool probe_table(struct partition_table *table, const struct device *disk,
			unsigned int sector_size)
{
	blkid_probe probe = blkid_new_probe();
	blkid_parttable found = NULL;
	blkid_partlist list = NULL;

	/* Without the last sector, libblkid cannot hide a damaged table behind its backup. */
	if (probe && disk->size > sector_size &&
	    !blkid_probe_set_device(probe, disk->fd, 0, disk->size - sector_size) &&
	    !blkid_probe_set_sectorsize(probe, sector_size))
		list = blkid_probe_get_partitions(probe);
	if (list)
		found = blkid_partlist_get_table(list);
	if (!found || strcmp(blkid_parttable_get_type(found), "gpt")) {
		blkid_free_probe(probe);
		return false;
	}

	*table = (struct partition_table){
		.sector_size = sector_size,
		.count = blkid_partlist_numof_partitions(list),
		.in_file = S_ISREG(disk->st.st_mode),
	};
	for (enum role role = DATA_PARTITION; role < NR_ROLES; role++) {
		blkid_partition entry = blkid_partlist_get_partition_by_partno(list, role + 1);
		const char *name;

		if (!entry)
			continue;
		table->part[role].offset = blkid_partition_get_start(entry) * SECTOR_SIZE;
		table->part[role].size = blkid_partition_get_size(entry) * SECTOR_SIZE;
		uuid_parse(blkid_partition_get_uuid(entry) ?: "", table->uuid[role]);
		if (role == DATA_PARTITION)
			snprintf(table->data_type, sizeof(table->data_type), "%s",
				 blkid_partition_get_type_string(entry) ?: "");
		if (role != HASH_PARTITION)
			continue;
		name = blkid_partition_get_name(entry) ?: "";
		table->usr = !strcmp(name, "usr-verity");
		table->is_image = table->usr || !strcmp(name, "root-verity");
	}
	blkid_free_probe(probe);
	return true;
}

static void read_signature(struct partition_table *table, const struct device *disk)
{
	struct partition part = table->part[SIGNATURE_PARTITION];
	size_t size = MIN(part.size, MAX_MANIFEST);
	const u8 *root = (const u8 *)table->uuid;
	char *text = xalloc(size + 1);
	uuid_t uuid;

	partition_id(uuid, root, SIGNATURE_PARTITION);
	table->is_signed = !uuid_compare(uuid, table->uuid[SIGNATURE_PARTITION]);
	if (table->is_signed) {
		device_read(disk, text, size, part.offset);
		table->problem = signature_partition_parse(&table->signature, text, root);
	}
	free(text);
}

/* Return false unless @path has a sound GPT. */
bool table_read(struct partition_table *table, const char *path)
{
	struct device disk = { .path = path };
	bool sound;

	device_open(&disk, O_RDONLY);
	sound = probe_table(table, &disk, SECTOR_SIZE) || probe_table(table, &disk, LARGE_SECTOR);
	if (sound)
		read_signature(table, &disk);
	close(disk.fd);
	return sound;
}

/*
 * Return NULL, or how the partition table of @path differs from the manifest.  A disk may have
 * gained partitions, or have been given only two.  An image file must be as it was built.
 */
const char *table_compare(const struct verity *v, const char *path)
{
	const struct signature *own = &v->own_signature;
	struct partition_table table;

	if (!table_read(&table, path))
		return "it is missing or damaged";
	if (memcmp(table.part, v->part, sizeof(v->part)))
		return "the data or the tree is in another place";
	if (memcmp(table.uuid, v->root, DIGEST_SIZE))
		return "the partitions have other UUIDs";
	if (table.in_file && table.count != SIGNATURE_PARTITION + table.is_signed)
		return "it has a partition that the root hash does not cover";
	if (table.in_file && table.is_signed != !!own->size)
		return "only one of the two is signed";
	if (table.is_signed && (table.problem || table.signature.size != own->size ||
				memcmp(table.signature.der, own->der, own->size)))
		return "the signature partition is damaged, or holds another signature";
	return NULL;
}

/* For a volume that is loaded.  If it is not one whole image, it has no table to check. */
void table_require(const struct verity *v)
{
	const char *problem = v->data.part.size ? table_compare(v, v->data.path) : NULL;

	if (problem)
		die(EXIT_CORRUPT, 0,
		    "the partition table of %s does not agree with the manifest: %s. Copy or install the image again.",
		    v->data.path, problem);
}
