/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * verity-blake3: a device-mapper target that takes the table and the on-disk
 * format of dm-verity, and hashes the blocks of a request in batches.
 *
 * target.c creates a volume from what table.c reads, if policy.c accepts its
 * root hash.  A read then goes down this list:
 *
 *   read.c	passes it to the disk, and finishes a small one where it completes
 *   workers.c	shares the others out among the CPUs
 *   check.c	decides what becomes of a block that does not pass
 *   fec.c	rebuilds a block from parity
 *   report.c	tells the world about a block that could not be rebuilt
 *   batch.c	compares data blocks with their digests
 *   tree.c	traces those digests to the root
 *
 * Only check.c changes or fails a request, and it goes through the blocks in
 * order.  The quicker ways can only find that all is well, or leave the request
 * to check.c.  So the outcome does not depend on which way a request took.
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

/* With HIGHMEM, a task and the interrupts on top of it share 16 mappings. */
#define VERITY_BATCH		(IS_ENABLED(CONFIG_HIGHMEM) ? 4 : 16)

/* The most data blocks in a read that is checked without a worker. */
#define VERITY_SMALL_BLOCKS	8

#define VERITY_MIN_ROOTS	2
#define VERITY_MAX_ROOTS	24

/* In the order in which a table lists them. */
enum verity_option {
	VERITY_IGNORE_CORRUPTION,
	VERITY_RESTART_ON_CORRUPTION,
	VERITY_PANIC_ON_CORRUPTION,
	VERITY_RESTART_ON_ERROR,
	VERITY_PANIC_ON_ERROR,
	VERITY_IGNORE_ZERO_BLOCKS,
	VERITY_CHECK_AT_MOST_ONCE,
	VERITY_TRY_VERIFY_IN_TASKLET,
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
	struct dm_dev *fec_dev;		/* NULL if there is no parity */
	u64 fec_blocks, fec_start, fec_roots;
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
	struct verity_fec *fec;
	struct workqueue_struct *local_wq;	/* runs work on the CPU that queued it */
	struct workqueue_struct *gentle_wq;	/* likewise, at a normal priority */
	struct workqueue_struct *unbound_wq;	/* lets the scheduler find a free CPU */
	mempool_t spare_pages;
	unsigned long *checked;		/* for check_at_most_once, a bit for each data block */
	u8 zero_digest[BLAKE3_HASH_SIZE];
	/* How often a read has met such a block. */
	atomic64_t corrupt_blocks, corrected_blocks;
	struct blake3_ctx prefix;	/* the state from which each block's hash starts */
};

/* What device-mapper keeps for us beside each read request. */
struct verity_request {
	struct verity_volume *v;
	struct bio *bio;
	struct bvec_iter next;		/* the part that has yet to be checked */
	struct work_struct work;
	unsigned int cpu;		/* the one whose backlog @work counts in */
	bool finished;
	bool has_digests;		/* it is small, and its digests were in the cache */
	u8 digests[VERITY_SMALL_BLOCKS][BLAKE3_HASH_SIZE];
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

static inline u64 verity_block_at(const struct verity_volume *v, const struct bvec_iter *iter)
{
	return iter->bi_sector >> (v->data_bits - SECTOR_SHIFT);
}

static inline bool verity_expects_zeros(const struct verity_volume *v, const u8 *wanted)
{
	return verity_has(v, VERITY_IGNORE_ZERO_BLOCKS) &&
	       !memcmp(wanted, v->zero_digest, BLAKE3_HASH_SIZE);
}

/* After a failed read, the request's pages say nothing about what the disk holds. */
static inline bool verity_was_checked(const struct verity_request *req, u64 block)
{
	return req->v->checked && !req->bio->bi_status && test_bit(block, req->v->checked);
}

static inline void verity_mark_checked(const struct verity_request *req, u64 block)
{
	if (req->v->checked && !req->bio->bi_status)
		set_bit(block, req->v->checked);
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

/* keyring.c */
struct key *verity_get_keyring(void);

/* read.c */
int verity_map(struct dm_target *ti, struct bio *bio);
int verity_end_io(struct dm_target *ti, struct bio *bio, blk_status_t *status);

/* workers.c */
void verity_queue(struct verity_request *req);

/* check.c */
void verity_check(struct verity_request *req);

/* fec.c */
int verity_read_block(struct verity_request *req, struct dm_dev *dev, u64 number,
		      struct page *page);
int verity_open_fec(struct verity_volume *v);
void verity_close_fec(struct verity_volume *v);
bool verity_fec_data_block(struct verity_request *req, u64 block, const u8 *wanted, u8 *out);
struct dm_buffer *verity_fec_hash_block(struct verity_request *req, u64 number, const u8 *wanted);

/* report.c */
bool verity_is_shutting_down(void);
int verity_report_corruption(struct verity_request *req, enum verity_block_kind kind, u64 number);
void verity_report_io_error(struct verity_request *req);
int verity_message(struct dm_target *ti, unsigned int argc, char **argv, char *result,
		   unsigned int maxlen);

/* batch.c */
bool verity_pass_batch(struct verity_request *req, struct bvec_iter *at,
		       const u8 wanted[][BLAKE3_HASH_SIZE], unsigned int count);
bool verity_pass_leaf(struct verity_request *req, struct bvec_iter *at,
		      const struct verity_leaf *leaf);

/* tree.c */
typedef struct dm_buffer *verity_rescue_fn(struct verity_request *req, u64 number,
					   const u8 *wanted, int err);

int verity_open_tree(struct verity_volume *v);
void verity_hash_blocks(const struct verity_volume *v, struct blake3_ctx *ctx,
			const u8 *const blocks[], size_t size, unsigned int n,
			u8 digests[][BLAKE3_HASH_SIZE]);
bool verity_block_matches(struct verity_request *req, const u8 *block, size_t size,
			  const u8 *wanted);
struct dm_buffer *verity_cached_hash_block(struct verity_volume *v, u64 number);
struct dm_buffer *verity_replace_hash_block(struct verity_volume *v, u64 number, const u8 *data);
int verity_find_digest(struct verity_request *req, enum verity_block_kind kind, u64 number,
		       u8 *digest);
bool verity_get_cached_leaf(struct verity_volume *v, u64 block, struct verity_leaf *leaf);
int verity_get_leaf(struct verity_request *req, u64 block, verity_rescue_fn *rescue,
		    struct verity_leaf *leaf);
void verity_put_leaf(struct verity_leaf *leaf);
void verity_prefetch(struct verity_volume *v, u64 first, u64 last, unsigned short ioprio);

#endif /* _BLAKE3_DM_VERITY_H */
