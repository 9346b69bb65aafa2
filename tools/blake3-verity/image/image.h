/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An image: a volume as build lays it out, with its boot choices and its signature.  A volume
 * that only the command line describes counts as an image with none of those.
 *
 *   load.c	takes the description from a manifest or a GPT, and refuses a forged one
 *   trust.c	finds what vouches for the root hash
 *   manifest.c	parses the manifest and the signature partition
 *   describe.c	writes the manifest
 *   cmdline.c	makes the kernel command lines
 *   seal.c	keeps the boot choices in the salt
 *   signature.c	reads certificates, and checks signatures
 *   partition.c	names an image's partitions, and compares a disk's with them
 *   gpt.c	reads and edits a partition table
 *
 * The folder builds on map/, check/ and volume/.
 */
#ifndef IMAGE_H
#define IMAGE_H

#include <openssl/store.h>
#include <openssl/x509.h>

#include "../map/map.h"
#include "json.h"

#define MAX_MANIFEST		(256 * KiB)
#define MANIFEST_VERSION	1
#define GPT_ALIGNMENT		MiB
/* The prefixes with which a UUID names a partition. */
#define BY_PARTUUID		"PARTUUID="
#define BY_UDEV_LINK		"/dev/disk/by-partuuid/"
/* The flags that build takes.  A seal stores them, so their numbers are fixed. */
#define NR_BOOT_FLAGS		USE_TASKLETS

enum role { DATA_PARTITION, HASH_PARTITION, SIGNATURE_PARTITION, NR_ROLES };

/* Where the description came from. */
enum origin { FROM_OPERANDS, FROM_MANIFEST, FROM_GPT };

enum layout {
	APPENDED,	/* there are no partitions, and the tree follows the data */
	WHOLE_DISK,	/* one device holds a GPT and the partitions */
	SPLIT,		/* the two partitions are on devices of their own */
};

/* What vouches for the root hash. */
enum trust { TRUST_NONE, TRUST_WAIVED, TRUST_ROOT_HASH, TRUST_CERT };

/* The choices that shape an image's boot lines. */
struct boot {
	unsigned int flags;
	const char *target, *device;	/* NULL for the defaults */
	bool usr;
	bool none;		/* the data is no file system */
	bool no_safeguards;	/* as in the manifests of the first release that had any */
};

struct image {
	struct volume volume;
	enum origin origin;
	const char *described_by;	/* the manifest, or the disk with the GPT */
	enum layout layout;
	struct partition part[SIGNATURE_PARTITION];	/* as in the whole disk */
	struct boot boot;
	struct signature signature;
	X509 *signer;			/* of @signature, if that is known */
	struct signature separate;	/* one that the user has given beside the image */
	enum trust trust;
};

/* What the user offers in order to vouch for an image.  Any member may be empty. */
struct credentials {
	const char *root_hex, *root_file, *signature_file;
	struct words certs;
	bool waived;
	unsigned int flags;		/* boot choices that no seal need cover */
	const char *target;
};

/* The signature that counts, or NULL. */
static inline const struct signature *image_signature(const struct image *img)
{
	return img->separate.size ? &img->separate : img->signature.size ? &img->signature : NULL;
}

/* load.c.  A description fills in the volume, whose devices may have been named already. */
const char *image_plan(struct image *img);
char *image_beside(const char *manifest);
void load_manifest_text(struct image *img, const char *name, char *text, ssize_t len,
			const struct credentials *cred);
void load_manifest(struct image *img, const char *path, const struct credentials *cred);
bool load_gpt(struct image *img, const char *path, const struct credentials *cred);
void image_open(struct image *img, int mode);
void image_require_superblock(const struct image *img);

/* trust.c */
enum trust trust_find(struct image *img, const struct credentials *cred);
void trust_require(struct image *img, const struct credentials *cred);

/* manifest.c: no I/O.  The parsers return NULL, or what is wrong. */
const char *manifest_parse(struct image *img, char *text, size_t len, struct json_object **top);
const char *signature_partition_parse(struct signature *signature, const char *text,
				      const u8 root[DIGEST_SIZE]);
bool signature_decode(struct signature *signature, const char *base64, size_t len);

/* describe.c */
struct json_object *describe_volume(struct json_object *top, const struct volume *v,
				    bool with_root);
struct json_object *describe_image(const struct image *img);

/* cmdline.c.  A line is NULL if the image cannot be booted in that way. */
char *own_cmdline(const struct image *img);
char *systemd_cmdline(const struct image *img);
char *open_options(const struct image *img, const char *hash_device, bool with_signature);
char *flag_options(unsigned int flags, const char *separator);
const char *cmdline_device(const char *name);
void cmdline_guess(struct image *img, const char *line);

/* seal.c */
enum { SEALED_FLAGS = 1, SEALED_TARGET = 2 };

void seal_write(struct params *p, const struct boot *boot, bool reproducible);
unsigned int seal_read(const struct params *p, struct boot *boot, u64 *data_blocks);

/* signature.c */
char *signature_encode(const struct signature *signature);
void signature_read(struct signature *signature, const char *source);
X509 *signature_signer(const struct signature *signature, const u8 root[DIGEST_SIZE],
		       struct stack_st_X509 *certs);
bool certs_load(struct stack_st_X509 *certs, const char *name, const UI_METHOD *ui);
OSSL_STORE_INFO *store_next(OSSL_STORE_CTX *store, int type);
const char *openssl_reason(void);

/* partition.c */

/* The first three partitions of a GPT, and how many it has in all. */
struct partition_table {
	unsigned int sector_size;
	int count;
	struct partition part[NR_ROLES];
	uuid_t uuid[NR_ROLES];
	char data_type[UUID_STR_LEN];
	bool is_image, usr;	/* the second partition has a name that build gives; for /usr */
	bool in_file, has_backup;
	bool is_signed;		/* the third has the UUID of a signature for the first two */
	struct signature signature;
	const char *problem;	/* NULL, or what is wrong with that signature's partition */
};

void partition_id(uuid_t uuid, const u8 root[DIGEST_SIZE], enum role role);
char *partition_name(const u8 root[DIGEST_SIZE], const char *prefix, enum role role);
bool partitions_read(struct partition_table *table, const char *path);
const char *partitions_mismatch(const struct image *img, bool with_signature);
void partitions_require(const struct image *img, bool with_signature);

/* gpt.c.  The header and the entries are little-endian. */
struct gpt_header {
	char magic[8];
	u32 revision, size, crc, reserved;
	u64 lba, other_lba, first_usable, last_usable;
	u8 disk_guid[16];
	u64 entries_lba;
	u32 nr_entries, entry_size, entries_crc;
	u8 rest[LARGE_SECTOR - 92];
};

struct gpt_entry {
	u8 type[16], guid[16];
	u64 first_lba, last_lba, attributes;
	uint16_t name[36];
};

enum { GPT_PRIMARY, GPT_BACKUP };

/**
 * struct gpt - both copies of a table
 * @sector_size: in bytes
 * @has_mbr: the protective MBR is there, without which the kernel ignores the table
 * @sound: which copies are right.  A backup that differs from a sound primary is not.
 * @header: that of each copy, or if it is damaged, what it should be
 * @entries: those of the first sound copy, for free()
 * @nr_entries: their number
 */
struct gpt {
	unsigned int sector_size;
	bool has_mbr, sound[2];
	struct gpt_header header[2];
	struct gpt_entry *entries;
	size_t nr_entries;
};

/* Return false if neither copy is sound. */
bool gpt_read(struct gpt *gpt, const struct device *disk, unsigned int sector_size);
/* Whether both copies would lie on the disk, and outside the space for partitions. */
bool gpt_fits(const struct gpt *gpt, const struct device *disk);
/* Give both copies @gpt->entries.  The disk has a sound table at every moment. */
void gpt_store(struct gpt *gpt, const struct device *disk);
/* Turn a GUID into a UUID, or a UUID into a GUID. */
void guid_convert(u8 to[16], const u8 from[16]);

#endif /* IMAGE_H */
