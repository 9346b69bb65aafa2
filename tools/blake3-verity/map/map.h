/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Volumes in the kernel's device-mapper.
 *
 *   activate.c	maps a volume, through loop devices if need be
 *   match.c	says whether a mapping is that of a volume
 *   select_target.c	chooses between our target and the stock one
 *   table.c	writes a volume's table
 *   mapper.c	makes the requests, and reads a mapping
 *
 * The folder builds on check/ and volume/.
 */
#ifndef MAP_H
#define MAP_H

#include <libdevmapper.h>

#include "../check/check.h"

#define STOCK_TARGET	"verity"
#define BATCHING_TARGET	"verity-blake3"
#define FEC_DEVICE_KEY	"use_fec_from_device"
#define SIGNATURE_KEY	"root_hash_sig_key_desc"
/* The description of the key in which the kernel finds the signature. */
#define SIGNATURE_NAME	"blake3-verity:signature"
/* The most that the kernel's keyring takes. */
#define MAX_SIGNATURE	32767

/* PKCS#7 in DER.  A size of 0 means that there is none. */
struct signature {
	size_t size;
	u8 der[MAX_SIGNATURE + 1];
};

/* The kernel's switches for a verity target, as bits of a set of flags. */
enum {
	IGNORE_CORRUPTION, RESTART_ON_CORRUPTION, PANIC_ON_CORRUPTION,
	IGNORE_ZERO_BLOCKS, CHECK_AT_MOST_ONCE, USE_TASKLETS,
	RESTART_ON_ERROR, PANIC_ON_ERROR, NR_FLAGS
};

/* How to map a volume. */
struct map_params {
	const char *name;
	const char *target;			/* NULL for the best that is safe */
	const struct signature *signature;	/* for the kernel to check, or NULL */
	unsigned int flags;
	u64 readahead;				/* in bytes, or 0 for the default */
	bool shared;				/* the data may be in another mapping too */
	bool from_manifest;			/* which has given the signature */
};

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
	int64_t corrected;	/* blocks, as the stock target counts them; -1 if it does not */
	char *params, *word[64];
	int words;
};

/* activate.c */
void require_root(const struct volume *v, unsigned int flags);
void volume_activate(const struct volume *v, const struct map_params *how);

/* match.c */
const char *mapping_mismatch(const struct mapping *map, const struct volume *v,
			     const struct map_params *how);

/* select_target.c */
const char *why_stock(bool format_0, bool parity);
bool stock_is_unsafe(bool format_0);
const char *target_for_open(bool format_0, bool parity);
const char *target_for_table(bool format_0, bool dm_mod_create);

/* table.c */
extern const char *const flag_names[NR_FLAGS];

char *table_params(const struct volume *v, const struct map_params *how, const char *data,
		   const char *hash, const char *fec);
const char *table_field(const char *name, const char *option);
char *mapping_uuid(const struct volume *v, const char *name);

/* mapper.c */
extern bool mapper_debug;

struct dm_task *mapper_task(const char *name, int type);
int batching_minor_version(void);
int mapper_change(struct dm_task *task);
void mapping_read(struct mapping *map, const char *name);
struct words mapping_names(void);
char *mapping_message(const char *name, const char *message);
void mapping_split(struct mapping *map, const char *params);
const char *mapping_value(const struct mapping *map, const char *key);
dev_t device_number(const char *number);
const char *device_path(const char *number);

#endif /* MAP_H */
