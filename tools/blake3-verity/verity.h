/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * blake3-verity.  Unless it returns an error, a call that fails ends the
 * program with a message and one of veritysetup's exit statuses.
 */
#ifndef VERITY_H
#define VERITY_H

#include <inttypes.h>
#include <libdevmapper.h>
#include <string.h>
#include <uuid/uuid.h>

#include "output.h"

enum { EXIT_PARAMS = 1, EXIT_CORRUPT, EXIT_MEMORY, EXIT_DEVICE, EXIT_BUSY };

#define VERITY_MAGIC	"verity\0"
#define STOCK_TARGET	"verity"
#define BATCHING_TARGET	"verity-blake3"
#define DIGEST_SIZE	BLAKE3_HASH_SIZE
#define SECTOR_SIZE	512
#define LARGE_SECTOR	4096
#define SUPERBLOCK_SIZE	512
#define MAX_BLOCK_SIZE	(512 * KiB)
#define MAX_SALT_SIZE	256
/* The smallest hash block holds 16 digests, and there are under 2^64 blocks. */
#define MAX_LEVELS	16
#define MIN_ROOTS	2
#define MAX_ROOTS	24
/* The most that the kernel's keyring takes. */
#define MAX_SIGNATURE	32767
#define MAX_MANIFEST	(256 * KiB)
#define MANIFEST_VERSION 1

/* What a superblock stores. */
struct params {
	u64 hash_type;
	u64 data_block_size;
	u64 hash_block_size;
	u64 data_blocks;
	size_t salt_size;
	u8 salt[MAX_SALT_SIZE];
	uuid_t uuid;
};

/* Where the tree lies, in hash blocks.  Level 0 holds the data's digests. */
struct tree {
	u64 start, end;
	int levels;
	struct {
		u64 start, blocks;
	} level[MAX_LEVELS];
};

enum role { DATA_PARTITION, HASH_PARTITION, SIGNATURE_PARTITION, NR_ROLES };

/* A partition of an image, in bytes.  A size of 0 means that there is none. */
struct partition {
	u64 offset, size;
};

/* A block device or an image file, or one partition of it.  Several may be the same one. */
struct device {
	const char *path;
	struct partition part;
	int fd;
	u64 size;
	struct stat st;
	struct output *out;	/* if format or build is writing to it */
};

/* PKCS#7 in DER.  A size of 0 means that there is none. */
struct signature {
	size_t size;
	u8 der[MAX_SIGNATURE + 1];
};

/* Where a new signature comes from: @key, or else the file @attach. */
struct signing {
	const char *key, *attach, *cert, *pass_file;
};

/* The choices that shape an image's boot lines. */
struct boot {
	unsigned int flags;
	const char *target, *device;	/* NULL for the defaults */
	bool gpt, usr;
	bool none;		/* the data is no file system */
	bool no_safeguards;	/* as in the manifests of the first release that had any */
};

/* The options of build. */
struct recipe {
	const char *source, *image, *fs, *arch;
	struct words for_mkfs;
	bool fec, all_root;
	bool have_data_block_size, have_hash_block_size;
	u64 sector_size;	/* 0 stands for SECTOR_SIZE */
};

/* The kernel's switches for a verity target, as bits of verity.flags. */
enum {
	IGNORE_CORRUPTION, RESTART_ON_CORRUPTION, PANIC_ON_CORRUPTION,
	IGNORE_ZERO_BLOCKS, CHECK_AT_MOST_ONCE, USE_TASKLETS,
	RESTART_ON_ERROR, PANIC_ON_ERROR, NR_FLAGS
};

/* Those that build takes.  A seal stores them, so their numbers are fixed. */
#define NR_BOOT_FLAGS	USE_TASKLETS

/* The command line, and what follows from it. */
struct verity {
	struct params params;
	struct tree tree;
	struct device data, hash, fec;
	/* Where the data and the tree lie in their image, even if the devices are copies. */
	struct partition part[SIGNATURE_PARTITION];
	u64 hash_offset, fec_offset, fec_roots;
	u64 fec_covered;	/* blocks that the parity protects */
	u64 fec_blocks;		/* blocks of parity */
	u8 root[DIGEST_SIZE];
	struct signature signature;
	struct signature own_signature;	/* the image's, which @signature_file does not replace */
	struct x509_st *signer;	/* the certificate of the signature, if one is known */
	struct signing signing;
	struct words certs, seeds;
	struct boot boot;
	struct recipe recipe;
	u64 threads;
	unsigned int flags;
	bool no_superblock, have_salt, have_uuid;
	bool shared, deferred, cancel_deferred, verbose, json, without_signature;
	bool unauthenticated;
	bool bad_superblock;	/* it differs from the manifest */
	bool writable;		/* repair may write to the data and the tree */
	char **argv;
	const char *name, *target, *root_hex, *root_file, *signature_file;
	const char *manifest;	/* or the image, if its partitions stand for one */
	const char *image;	/* what install reads, if that is not beside the manifest */
	const char *boot_name, *data_as, *hash_as, *fec_as;
};

void cmd_format(struct verity *v);
void cmd_build(struct verity *v);
void cmd_sign(struct verity *v);
void cmd_install(struct verity *v);
void cmd_verify(struct verity *v);
void cmd_repair(struct verity *v);
void cmd_dump(struct verity *v);
void cmd_table(struct verity *v);
void cmd_open(struct verity *v);
void cmd_close(struct verity *v);
void cmd_status(struct verity *v);

/* main.c: @options have no dashes. */
struct verity *read_open_command(const struct words *options, const char *data, const char *name,
				 const char *hash, const char *root);

/* cmd_open.c: map a loaded volume. */
void volume_activate(const struct verity *v);

/* cmd_dump.c */
void print_header(const struct verity *v, bool with_root);

/* cmd_format.c */
void choose_defaults(struct verity *v);
void write_areas(struct verity *v);

/* superblock.c: no I/O.  These return NULL, or what is wrong. */
const char *superblock_parse(struct params *p, const u8 raw[SUPERBLOCK_SIZE]);
const char *params_check(const struct params *p);
const char *tree_plan(struct tree *tree, const struct params *p, u64 offset, bool superblock);
void superblock_build(u8 raw[SUPERBLOCK_SIZE], const struct params *p);

/* device.c */
void device_open(struct device *dev, int flags);
void device_create(struct device *dev);
struct device device_part(const struct device *whole, struct partition part);
void device_sync(const struct device *dev);
bool same_file(const char *a, const char *b);
bool device_same(const struct device *a, const struct device *b);
void device_require(const struct device *dev, u64 size, const char *what);
void device_require_unused(const struct device *dev);
void device_read(const struct device *dev, void *buf, size_t len, u64 offset);
bool device_salvage(const struct device *dev, void *buf, size_t len, u64 offset, size_t unit,
		    bool *lost);
bool device_holds(const struct device *dev, const void *bytes, size_t len, u64 offset);
void device_write(const struct device *dev, const void *buf, size_t len, u64 offset);
dev_t device_attach(const struct device *dev);

/* volume.c */
void volume_size_data(struct verity *v);
void volume_plan(struct verity *v);
const char *image_plan(struct verity *v);
void volume_read_superblock(struct verity *v);
void volume_require_superblock(const struct verity *v);
void volume_load(struct verity *v);

/* Whether the kernel is to check a signature. */
static inline bool is_signed(const struct verity *v)
{
	return v->signature.size && !v->without_signature;
}

static inline u64 data_end(const struct verity *v)
{
	return v->params.data_blocks * v->params.data_block_size;
}

/* The superblock, and the rest of its hash block. */
static inline size_t head_size(const struct verity *v)
{
	return v->tree.start * v->params.hash_block_size - v->hash_offset;
}

static inline u64 tree_end(const struct verity *v)
{
	return v->tree.end * v->params.hash_block_size;
}

static inline u64 fec_end(const struct verity *v)
{
	return v->fec_offset + v->fec_blocks * v->params.data_block_size;
}

/* hash.c.  The data counts as level -1 of the tree. */
#define DATA_LEVEL	(-1)

struct extent {
	const struct device *dev;
	u64 offset, blocks;
	size_t block_size;
};

typedef void digests_fn(void *arg, u64 first, const u8 *digests, size_t n);

struct extent level_extent(const struct verity *v, int level);
void digest_blocks(const struct params *p, const u8 *blocks, size_t size, size_t count,
		   void *digests);
bool block_matches(const struct params *p, const u8 *block, size_t size, const u8 *digest);
void hash_level(const struct verity *v, int level, digests_fn *take, void *arg);

/* fec.c */
void fec_check(const struct verity *v);
void fec_plan(struct verity *v);
void fec_encode(const struct verity *v);
u64 fec_columns(const struct verity *v);

/* cmd_verify.c: check a loaded volume, repair it if it is writable, and exit if it fails. */
void volume_check(struct verity *v);

/* damage.c: from now on, a failure prints the JSON object of verify. */
void damage_json_on_failure(const struct verity *v);

/* root.c */
void check_root(const struct verity *v);

/* mend.c */
bool mend_block(const struct verity *v, int level, u64 index, const u8 *want, u8 *block);

/* manifest.c: no I/O.  The parsers return NULL, or what is wrong. */
struct json_object;

const char *manifest_parse(struct verity *v, char *text, size_t len, struct json_object **top);
const char *signature_partition_parse(struct signature *signature, const char *text,
				      const u8 root[DIGEST_SIZE]);
bool signature_decode(struct signature *signature, const char *base64, size_t len);

/* adopt.c */
char *image_beside(const char *name);
void adopt_manifest_text(struct verity *v, char *text, ssize_t len);
void adopt_manifest(struct verity *v);
bool adopt_partitions(struct verity *v, const char *path);
void adopt_image(struct verity *v, const char *beside);

/* trust.c */
bool trust_find(struct verity *v);
void trust_require(struct verity *v);

/* seal.c */
enum { SEALED_FLAGS = 1, SEALED_TARGET = 2 };

void seal_write(struct params *p, const struct boot *boot, bool reproducible);
unsigned int seal_read(const struct params *p, struct boot *boot, u64 *data_blocks);

/* secrets.c */
char **hide_secrets(int argc, char **argv);
char *hide_word(char *word);
char *with_secrets(const char *value);

/* describe.c */
struct json_object *describe_volume(const struct verity *v, bool with_root);
struct json_object *describe_image(const struct verity *v);

/* cmdline.c.  A line is NULL if the image cannot be booted in that way. */
char *own_cmdline(const struct verity *v, const struct boot *boot);
char *systemd_cmdline(const struct verity *v, const struct boot *boot);
char *flag_options(unsigned int flags, const char *separator);
const char *cmdline_device(const char *name);
void cmdline_guess(struct boot *boot, const char *line);

/* signature.c */
char *signature_encode(const struct signature *signature);
void signature_read(struct signature *signature, const char *source);

/* partition.c */
#define GPT_ALIGNMENT	MiB
/* The prefixes with which a UUID names a partition. */
#define BY_PARTUUID	"PARTUUID="
#define BY_UDEV_LINK	"/dev/disk/by-partuuid/"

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
char *partition_name(const struct verity *v, const char *prefix, enum role role);
bool table_read(struct partition_table *table, const char *path);
const char *table_compare(const struct verity *v, const char *path);
void table_require(const struct verity *v);

/* target.c */
extern const char *const flag_names[NR_FLAGS];

__printf(3, 4) void append(char **text, const char *separator, const char *fmt, ...);
char *target_params(const struct verity *v, const char *data, const char *hash,
		    const char *fec, bool with_signature);
const char *table_field(const char *name, const char *option);
char *target_uuid(const struct verity *v, const char *name);

/* choice.c */
const char *why_stock(bool format_0, bool parity);
bool stock_is_unsafe(bool format_0);
const char *target_for_open(bool format_0, bool parity);
const char *target_for_table(bool format_0, bool dm_mod_create);

/* mapper.c */
#define FEC_DEVICE_KEY	"use_fec_from_device"
#define SIGNATURE_KEY	"root_hash_sig_key_desc"
/* The description of the key in which the kernel finds the signature. */
#define SIGNATURE_NAME	"blake3-verity:signature"

/* The parameters with which every verity table begins. */
enum {
	TABLE_FORMAT, TABLE_DATA, TABLE_HASH, TABLE_DATA_SIZE, TABLE_HASH_SIZE, TABLE_BLOCKS,
	TABLE_HASH_START, TABLE_ALGORITHM, TABLE_ROOT, TABLE_SALT, TABLE_FIXED
};

/* A mapped device.  Unless it is a verity device, its parameters have no words. */
struct mapping {
	struct dm_info info;
	dev_t dev;
	u64 sectors;
	bool batching;		/* its target is BATCHING_TARGET */
	bool corrupt;		/* the kernel has met a block that it could not verify */
	char *params, *word[64];
	int words;
};

extern bool mapper_debug;

struct dm_task *mapper_task(const char *name, int type);
int batching_minor_version(void);
int mapper_change(struct dm_task *task);
void mapping_read(struct mapping *map, const char *name);
void mapping_split(struct mapping *map, const char *params);
const char *mapping_value(const struct mapping *map, const char *key);
dev_t device_number(const char *number);
const char *device_path(const char *number);

/* match.c */
const char *mapping_mismatch(const struct mapping *map, const struct verity *v);

#endif /* VERITY_H */
