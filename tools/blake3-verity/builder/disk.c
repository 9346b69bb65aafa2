// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The partition table of an image, as the Discoverable Partitions Specification lays it out. */
#include <libfdisk/libfdisk.h>
#include <sys/utsname.h>

#include "builder.h"

#define READ_ONLY_ATTRIBUTE	"GUID:60"
#define SIGNATURE_ALIGNMENT	4096

static const struct {
	const char *type, *label;
} suffixes[] = {
	[DATA_PARTITION]	= { "", "" },
	[HASH_PARTITION]	= { " verity", "-verity" },
	[SIGNATURE_PARTITION]	= { " verity sign.", "-verity-sig" },
};

/* The words of uname, Debian and systemd for a CPU, where they are not libfdisk's. */
static const char *const arch_aliases[][2] = {
	{ "amd64", "x86-64" }, { "x86_64", "x86-64" }, { "aarch64", "arm64" }, { "i386", "x86" },
	{ "i686", "x86" }, { "armhf", "arm" }, { "armv7l", "arm" }, { "ppc64el", "ppc64le" },
};

/* The CPU that the image is for. */
const char *disk_arch(const struct disk_params *disk)
{
	static struct utsname machine;
	const char *arch;

	uname(&machine);
	arch = disk->arch ?: machine.machine;
	for (size_t i = 0; i < countof(arch_aliases); i++)
		if (!strcmp(arch, arch_aliases[i][0]))
			return arch_aliases[i][1];
	return arch;
}

/* libfdisk knows the types by name, and ignores case and punctuation in those. */
static struct fdisk_parttype *find_type(struct fdisk_context *ctx, const struct image *img,
					const char *arch, enum role role)
{
	__autofree char *name = xasprintf("Linux %s%s (%s)", img->boot.usr ? "/usr" : "root",
					  suffixes[role].type, arch);
	struct fdisk_parttype *type;

	type = fdisk_label_advparse_parttype(fdisk_get_label(ctx, "gpt"), name,
					     FDISK_PARTTYPE_PARSE_NAME);
	if (!type || fdisk_parttype_is_unknown(type))
		die(EXIT_PARAMS, 0,
		    "there is no partition type for %s: give --arch a name such as x86-64, arm64, arm or riscv64",
		    arch);
	return type;
}

static struct fdisk_context *gpt_context(void)
{
	struct fdisk_context *ctx = allocated(fdisk_new_context());

	fdisk_disable_dialogs(ctx, 1);
	return ctx;
}

/* Refuse what disk_write() could not do, and a CPU that is not known. */
void disk_check(const struct image *img, const struct disk_params *disk)
{
	const struct params *p = &img->volume.params;
	struct fdisk_context *ctx = gpt_context();

	if (MIN(p->data_block_size, p->hash_block_size) < disk->sector_size)
		die_usage(EXIT_PARAMS, "no block size may be smaller than --sector-size");
	if (img->layout == WHOLE_DISK || disk->arch)
		find_type(ctx, img, disk_arch(disk), HASH_PARTITION);
	fdisk_unref_context(ctx);
}

/* The partition holds JSON, padded with zeros. */
static struct partition write_signature(const struct image *img, const struct output *out,
					u64 offset)
{
	__autofree char *base64 = signature_encode(&img->signature);
	struct json_object *object = json_object_new_object();
	u8 digest[EVP_MAX_MD_SIZE];
	const char *text;
	size_t len;

	json_add_text(object, "rootHash", digest_hex(img->volume.root));
	if (img->signer && X509_digest(img->signer, EVP_sha256(), digest, NULL))
		json_add_text(object, "certificateFingerprint", digest_hex(digest));
	json_add_text(object, "signature", base64);
	text = json_format(object);
	len = strlen(text);
	output_pwrite(out, text, len, offset);
	json_object_put(object);
	return (struct partition){ offset, roundup(len, SIGNATURE_ALIGNMENT) };
}

static int add_partition(struct fdisk_context *ctx, const struct image *img, const char *arch,
			 struct partition part, enum role role)
{
	__autofree char *label = xasprintf("%s%s", img->boot.usr ? "usr" : "root",
					   suffixes[role].label);
	struct fdisk_partition *entry = fdisk_new_partition();
	u64 sector = fdisk_get_sector_size(ctx);
	__autofree char *uuid = partition_name(img->volume.root, "", role);
	int err;

	err = fdisk_partition_set_partno(entry, role) ?:
	      fdisk_partition_set_start(entry, part.offset / sector) ?:
	      fdisk_partition_set_size(entry, part.size / sector) ?:
	      fdisk_partition_size_explicit(entry, 1) ?:
	      fdisk_partition_set_type(entry, find_type(ctx, img, arch, role)) ?:
	      fdisk_partition_set_uuid(entry, uuid) ?:
	      fdisk_partition_set_name(entry, label) ?:
	      fdisk_partition_set_attrs(entry, READ_ONLY_ATTRIBUTE) ?:
	      fdisk_add_partition(ctx, entry, NULL);
	fdisk_unref_partition(entry);
	return err;
}

static u64 aligned_end(struct partition part)
{
	return roundup(part.offset + part.size, GPT_ALIGNMENT);
}

/* The signature, and then the backup of the table, each take one unit of alignment. */
u64 disk_size(const struct image *img)
{
	return aligned_end(img->part[HASH_PARTITION]) + (1 + !!img->signature.size) * GPT_ALIGNMENT;
}

/* The data and the tree are in place in @out.  What lies around them is zeros. */
void disk_write(const struct image *img, const struct disk_params *disk, const struct output *out)
{
	struct partition parts[] = { img->part[DATA_PARTITION], img->part[HASH_PARTITION], {} };
	enum role last = img->signature.size ? SIGNATURE_PARTITION : HASH_PARTITION;
	unsigned int sector = disk->sector_size ?: SECTOR_SIZE;
	struct fdisk_context *ctx = gpt_context();
	char disk_uuid[UUID_STR_LEN];
	u64 size = 0;
	uuid_t uuid;
	int err;

	if (img->signature.size)
		parts[last] = write_signature(img, out, aligned_end(parts[HASH_PARTITION]));
	derive_uuid(uuid, "disk", img->volume.root);
	uuid_unparse_lower(uuid, disk_uuid);

	file_size(out->fd, &size);
	err = size < disk_size(img) && ftruncate(out->fd, disk_size(img)) ? errno :
	      fdisk_save_user_sector_size(ctx, sector, sector) ?:
	      fdisk_assign_device_by_fd(ctx, out->fd, out->name, 0) ?:
	      fdisk_create_disklabel(ctx, "gpt") ?:
	      fdisk_set_disklabel_id_from_string(ctx, disk_uuid);
	for (enum role role = DATA_PARTITION; role <= last; role++)
		err = err ?: add_partition(ctx, img, disk_arch(disk), parts[role], role);
	err = err ?: fdisk_write_disklabel(ctx) ?: fdisk_deassign_device(ctx, 1);
	if (err)
		die(EXIT_PARAMS, err, "cannot write the partition table of %s", out->name);
	fdisk_unref_context(ctx);
}

/* Find in an image's table what build was told, so that disk_write() can make it again. */
struct disk_params disk_recall(const char *path, const char *arch)
{
	struct fdisk_context *ctx = gpt_context();
	struct partition_table table = {};
	struct fdisk_parttype *type;
	char *found = NULL;

	partitions_read(&table, path);
	type = fdisk_label_get_parttype_from_string(fdisk_get_label(ctx, "gpt"), table.data_type);
	if (!arch &&
	    (!type || sscanf(fdisk_parttype_get_name(type), "Linux %*s (%m[^)]", &found) != 1))
		die(EXIT_PARAMS, 0, "the partitions of %s name no CPU: give --arch", path);
	fdisk_unref_context(ctx);
	return (struct disk_params){ arch ?: found, table.sector_size };
}
