// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An image's partitions: their UUIDs, which follow from its root hash, and reading their table. */
#include "image.h"

/* The two halves of the root hash name the data and the tree, which is how systemd finds them. */
void partition_id(uuid_t uuid, const u8 root[DIGEST_SIZE], enum role role)
{
	if (role == SIGNATURE_PARTITION)
		derive_uuid(uuid, "signature partition", root);
	else
		memcpy(uuid, root + role * sizeof(uuid_t), sizeof(uuid_t));
}

/* The partition's UUID as text, after @prefix. */
char *partition_name(const u8 root[DIGEST_SIZE], const char *prefix, enum role role)
{
	char text[UUID_STR_LEN];
	uuid_t uuid;

	partition_id(uuid, root, role);
	uuid_unparse_lower(uuid, text);
	return xasprintf("%s%s", prefix, text);
}

static bool has_name(const struct gpt_entry *entry, const char *name)
{
	for (size_t i = 0; i <= strlen(name); i++)
		if (le16toh(entry->name[i]) != name[i])
			return false;
	return true;
}

static void describe_table(struct partition_table *table, const struct gpt *gpt)
{
	const struct gpt_header *header = &gpt->header[GPT_PRIMARY];
	uuid_t type;

	table->sector_size = gpt->sector_size;
	table->has_backup = gpt->sound[GPT_BACKUP];
	for (size_t i = 0; i < gpt->nr_entries; i++) {
		const struct gpt_entry *entry = &gpt->entries[i];
		u64 first = le64toh(entry->first_lba), last = le64toh(entry->last_lba);

		if (is_zero(entry->type, sizeof(entry->type)))
			continue;
		table->count++;
		if (i >= NR_ROLES || first < le64toh(header->first_usable) || last < first ||
		    last > le64toh(header->last_usable))
			continue;
		table->part[i].offset = first * gpt->sector_size;
		table->part[i].size = (last + 1 - first) * gpt->sector_size;
		guid_convert(table->uuid[i], entry->guid);
		if (i != HASH_PARTITION)
			continue;
		table->usr = has_name(entry, "usr-verity");
		table->is_image = table->usr || has_name(entry, "root-verity");
	}
	guid_convert(type, gpt->entries[DATA_PARTITION].type);
	uuid_unparse_lower(type, table->data_type);
}

static void read_signature(struct partition_table *table, const struct device *disk)
{
	struct partition part = table->part[SIGNATURE_PARTITION];
	size_t size = MIN(part.size, MAX_MANIFEST);
	const u8 *root = (const u8 *)table->uuid;
	__autofree char *text = xalloc(size + 1);
	uuid_t uuid;

	partition_id(uuid, root, SIGNATURE_PARTITION);
	table->is_signed = !uuid_compare(uuid, table->uuid[SIGNATURE_PARTITION]);
	if (table->is_signed) {
		device_read(disk, text, size, part.offset);
		table->problem = signature_partition_parse(&table->signature, text, root);
	}
}

/* Return false unless the kernel would find a GPT on @path.  Any sound copy fills @table. */
bool partitions_read(struct partition_table *table, const char *path)
{
	struct device disk = { .path = path };
	struct gpt gpt;

	device_open(&disk, O_RDONLY);
	*table = (struct partition_table){ .in_file = S_ISREG(disk.st.st_mode) };
	if (gpt_read(&gpt, &disk, SECTOR_SIZE) || gpt_read(&gpt, &disk, LARGE_SECTOR)) {
		describe_table(table, &gpt);
		read_signature(table, &disk);
	}
	free(gpt.entries);
	close(disk.fd);
	return gpt.has_mbr && gpt.sound[GPT_PRIMARY];
}

/*
 * Return NULL, or how the GPT of a whole disk differs from its manifest.  A disk may have
 * gained partitions, or have been given only two.  An image file must be as it was built.
 */
const char *partitions_mismatch(const struct image *img, bool with_signature)
{
	const struct signature *own = &img->signature;
	struct partition_table table;

	if (!partitions_read(&table, img->volume.data.path))
		return "it is missing or damaged";
	if (!table.has_backup)
		return "its backup is damaged, or differs from it";
	if (memcmp(table.part, img->part, sizeof(img->part)))
		return "the data or the tree is in another place";
	if (memcmp(table.uuid, img->volume.root, DIGEST_SIZE))
		return "the partitions have other UUIDs";
	if (table.in_file && table.count != SIGNATURE_PARTITION + table.is_signed)
		return "it has a partition that the root hash does not cover";
	if (!with_signature)
		return NULL;
	if (table.in_file && table.is_signed != !!own->size)
		return "only one of the two is signed";
	if (table.is_signed && (table.problem || table.signature.size != own->size ||
				memcmp(table.signature.der, own->der, own->size)))
		return "the signature partition is damaged, or holds another signature";
	return NULL;
}

void partitions_require(const struct image *img, bool with_signature)
{
	const char *problem = img->layout == WHOLE_DISK ? partitions_mismatch(img, with_signature) :
							  NULL;

	if (problem)
		die(EXIT_CORRUPT, 0,
		    "the partition table of %s does not agree with the manifest: %s. Copy or install the image again.",
		    img->volume.data.path, problem);
}
