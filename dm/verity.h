/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * verity-blake3: a device-mapper target that takes the table and the on-disk
 * format of dm-verity, and hashes the blocks of a request in batches.
 *
 * target.c creates a volume from what table.c reads, if policy.c accepts its
 * root hash.  read.c checks data blocks against the digests that tree.c has
 * traced to the root.  Both pass what fails to report.c.
 */
#ifndef _BLAKE3_DM_VERITY_H
#define _BLAKE3_DM_VERITY_H

#include <blake3_dm_compat.h>
#include <crypto/blake3.h>
#include <linux/dm-bufio.h>
#include <linux/mempool.h>
#include <linux/workqueue.h>

/* Programs that watch the log must find the messages of the kernel's own target. */
#define DM_MSG_PREFIX		"verity"

/* The smallest hash block holds 16 digests, and there are under 2^64 blocks. */
#define VERITY_MAX_LEVELS	16

/* In the order in which a table lists them. */
enum verity_option {
	VERITY_IGNORE_CORRUPTION,
	VERITY_RESTART_ON_CORRUPTION,
	VERITY_PANIC_ON_CORRUPTION,
	VERITY_RESTART_ON_ERROR,
	VERITY_PANIC_ON_ERROR,
	VERITY_IGNORE_ZERO_BLOCKS,
	VERITY_CHECK_AT_MOST_ONCE,
	VERITY_NR_OPTIONS
};

/* The values appear in uevents. */
enum verity_block_kind { VERITY_DATA_BLOCK, VERITY_HASH_BLOCK };

struct verity_volume {
	struct dm_target *ti;

	/* The table. */
	unsigned int format;		/* 1 hashes the salt before a block, and 0 after it */
	struct dm_dev *data_dev, *hash_dev;
	unsigned int data_bits, hash_bits;	/* log2 of the block sizes */
	u64 data_blocks;
	u64 hash_start;
	u8 root[BLAKE3_HASH_SIZE];
	u8 *salt;
	size_t salt_size;
	unsigned long options;		/* a bit for each enum verity_option */
	char *key_desc;

	/* Set only if the kernel has verified it. */
	void *signature;
	size_t signature_size;

	/* The tree, in hash blocks.  Level 0 has the leaves, which hold the data's digests. */
	unsigned int fanout_bits;	/* log2 of the number of digests in a hash block */
	unsigned int levels;		/* 0 if the root is the digest of the only data block */
	u64 level_start[VERITY_MAX_LEVELS];
	u64 hash_end;

	struct dm_bufio_client *cache;
	struct workqueue_struct *wq;
	mempool_t spare_pages;
	unsigned long *checked;		/* for check_at_most_once, a bit for each data block */
	u8 zero_digest[BLAKE3_HASH_SIZE];
	atomic_t corruptions;
	struct blake3_ctx prefix;	/* the state from which each block's hash starts */
};

/* What device-mapper keeps for us beside each read request. */
struct verity_request {
	struct verity_volume *v;
	struct bio *bio;
	struct bvec_iter next;		/* the part that has yet to be checked */
	struct work_struct work;
	bool finished;
	struct blake3_ctx ctx[];	/* one if verity_salt_is_last(), or else none */
};

/* A reference to the trusted digests of data blocks @first to @last. */
struct verity_leaf {
	struct dm_buffer *buffer;
	const u8 (*digests)[BLAKE3_HASH_SIZE];
	u64 first, last;
};

static inline bool verity_has(const struct verity_volume *v, enum verity_option option)
{
	return v->options & BIT(option);
}

static inline bool verity_salt_is_last(const struct verity_volume *v)
{
	return !v->format && v->salt_size;
}

/* Set the message that device-mapper logs for a table that it refuses. */
static inline int verity_refuse(struct verity_volume *v, int err, char *reason)
{
	v->ti->error = reason;
	return err;
}

/* table.c */
int verity_parse_table(struct verity_volume *v, unsigned int argc, char **argv);
void verity_status(struct dm_target *ti, status_type_t type, unsigned int flags,
		   char *result, unsigned int maxlen);

/* policy.c */
int verity_check_signature(struct verity_volume *v, const char *root_hex);
int verity_tell_security_modules(struct dm_target *ti);

/* read.c */
int verity_map(struct dm_target *ti, struct bio *bio);
int verity_end_io(struct dm_target *ti, struct bio *bio, blk_status_t *status);

/* tree.c */
int verity_open_tree(struct verity_volume *v);
void verity_hash_blocks(const struct verity_volume *v, struct blake3_ctx *ctx,
			const u8 *const blocks[], size_t size, unsigned int n,
			u8 digests[][BLAKE3_HASH_SIZE]);
bool verity_block_matches(struct verity_request *req, const u8 *block, size_t size,
			  const u8 *wanted);
int verity_get_leaf(struct verity_request *req, u64 block, struct verity_leaf *leaf);
void verity_put_leaf(struct verity_leaf *leaf);
void verity_prefetch(struct verity_volume *v, u64 first, u64 last);

/* report.c */
int verity_report_corruption(struct verity_request *req, enum verity_block_kind kind, u64 block);
void verity_report_io_error(struct verity_request *req);

#endif /* _BLAKE3_DM_VERITY_H */
