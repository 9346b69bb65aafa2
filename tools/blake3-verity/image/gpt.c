// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The partition table of an image, as the Discoverable Partitions Specification lays it out. */
#include <errno.h>
#include <libfdisk/libfdisk.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "image.h"
#include "json.h"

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
const char *gpt_arch(const struct recipe *recipe)
{
	static struct utsname machine;
	const char *arch;

	uname(&machine);
	arch = recipe->arch ?: machine.machine;
	for (size_t i = 0; i < countof(arch_aliases); i++)
		if (!strcmp(arch, arch_aliases[i][0]))
			return arch_aliases[i][1];
	return arch;
}

/* libfdisk knows the types by name, and ignores case and punctuation in those. */
static struct fdisk_parttype *find_type(struct fdisk_context *disk, const struct verity *v,
					enum role role)
{
	struct fdisk_parttype *type;
	const char *arch = gpt_arch(&v->recipe);
	char *name;

	name = xasprintf("Linux %s%s (%s)", v->boot.usr ? "/usr" : "root", suffixes[role].type,
			 arch);
	type = fdisk_label_advparse_parttype(fdisk_get_label(disk, "gpt"), name,
					     FDISK_PARTTYPE_PARSE_NAME);
	if (!type || fdisk_parttype_is_unknown(type))
		die(EXIT_PARAMS, 0,
		    "there is no partition type for %s: give --arch a name such as x86-64, arm64, arm or riscv64",
		    arch);
	free(name);
	return type;
}

struct fdisk_context *gpt_context(void)
{
	struct fdisk_context *disk = allocated(fdisk_new_context());

	fdisk_disable_dialogs(disk, 1);
	return disk;
}

void gpt_check(const struct verity *v)
{
	struct fdisk_context *disk = gpt_context();

	find_type(disk, v, HASH_PARTITION);
	fdisk_unref_context(disk);
}

/* The partition holds JSON, padded with zeros. */
static struct partition write_signature(const struct verity *v, const struct output *out,
					u64 offset)
{
	char *base64 = signature_encode(&v->signature);
	char *fingerprint = v->signer ? signer_fingerprint(v) : NULL;
	struct json_object *object = json_object_new_object();
	char hex[2 * DIGEST_SIZE + 1];
	const char *text;
	size_t len;

	json_add_text(object, "rootHash", hex_encode(hex, v->root, DIGEST_SIZE));
	if (fingerprint)
		json_add_text(object, "certificateFingerprint", fingerprint);
	json_add_text(object, "signature", base64);
	text = json_format(object);
	len = strlen(text);
	output_pwrite(out, text, len, offset);
	json_object_put(object);
	free(fingerprint);
	free(base64);
	return (struct partition){ offset, roundup(len, SIGNATURE_ALIGNMENT) };
}

static int add_partition(struct fdisk_context *disk, const struct verity *v,
			 struct partition part, enum role role)
{
	char *label = xasprintf("%s%s", v->boot.usr ? "usr" : "root", suffixes[role].label);
	struct fdisk_partition *entry = fdisk_new_partition();
	u64 sector = fdisk_get_sector_size(disk);
	char *uuid = partition_name(v, "", role);
	int err;

	err = fdisk_partition_set_partno(entry, role) ?:
	      fdisk_partition_set_start(entry, part.offset / sector) ?:
	      fdisk_partition_set_size(entry, part.size / sector) ?:
	      fdisk_partition_size_explicit(entry, 1) ?:
	      fdisk_partition_set_type(entry, find_type(disk, v, role)) ?:
	      fdisk_partition_set_uuid(entry, uuid) ?:
	      fdisk_partition_set_name(entry, label) ?:
	      fdisk_partition_set_attrs(entry, READ_ONLY_ATTRIBUTE) ?:
	      fdisk_add_partition(disk, entry, NULL);
	fdisk_unref_partition(entry);
	free(uuid);
	free(label);
	return err;
}

static u64 aligned_end(struct partition part)
{
	return roundup(part.offset + part.size, GPT_ALIGNMENT);
}

/* The signature, and then the backup of the table, each take one unit of alignment. */
u64 gpt_image_size(const struct verity *v)
{
	return aligned_end(v->hash.part) + (1 + !!v->signature.size) * GPT_ALIGNMENT;
}

/* The data and the tree are in place in @out.  What lies around them is zeros. */
void gpt_write(const struct verity *v, const struct output *out)
{
	struct partition parts[] = { v->data.part, v->hash.part, {} };
	enum role last = v->signature.size ? SIGNATURE_PARTITION : HASH_PARTITION;
	unsigned int sector = v->recipe.sector_size ?: SECTOR_SIZE;
	struct fdisk_context *disk = gpt_context();
	char disk_uuid[UUID_STR_LEN];
	u64 size = 0;
	uuid_t uuid;
	int err;

	if (v->signature.size)
		parts[SIGNATURE_PARTITION] = write_signature(v, out, aligned_end(v->hash.part));
	derive_uuid(uuid, "disk", v->root);
	uuid_unparse_lower(uuid, disk_uuid);

	file_size(out->fd, &size);
	err = size < gpt_image_size(v) && ftruncate(out->fd, gpt_image_size(v)) ? errno :
	      fdisk_save_user_sector_size(disk, sector, sector) ?:
	      fdisk_assign_device_by_fd(disk, out->fd, out->name, 0) ?:
	      fdisk_create_disklabel(disk, "gpt") ?:
	      fdisk_set_disklabel_id_from_string(disk, disk_uuid);
	for (enum role role = DATA_PARTITION; role <= last; role++)
		err = err ?: add_partition(disk, v, parts[role], role);
	err = err ?: fdisk_write_disklabel(disk) ?: fdisk_deassign_device(disk, 1);
	if (err)
		die(EXIT_PARAMS, err, "cannot write the partition table of %s", out->name);
	fdisk_unref_context(disk);
}

/* Find in an image's table what build was told, so that gpt_write() can make it again. */
void gpt_recall(struct recipe *recipe, const char *path)
{
	struct fdisk_context *disk = gpt_context();
	struct partition_table table = {};
	struct fdisk_parttype *type;
	char *arch;

	table_read(&table, path);
	type = fdisk_label_get_parttype_from_string(fdisk_get_label(disk, "gpt"), table.data_type);
	if (!recipe->arch &&
	    (!type || sscanf(fdisk_parttype_get_name(type), "Linux %*s (%m[^)]", &arch) != 1))
		die(EXIT_PARAMS, 0, "the partitions of %s name no CPU: give --arch", path);
	recipe->arch = recipe->arch ?: arch;
	recipe->sector_size = table.sector_size;
	fdisk_unref_context(disk);
}
