/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A volume: data, its hash tree, and perhaps parity, on one to three devices.
 *
 *   volume.c	fits the areas to the devices
 *   format.c	writes the tree, the parity and the superblock
 *   fec.c	lays the parity out, and computes it
 *   rs.c	has the Reed-Solomon arithmetic
 *   hash.c	hashes blocks
 *   superblock.c	parses a superblock, and works out the shape of its tree
 *   device.c	reads and writes block devices and image files
 *
 * The folder uses only tools/lib.  Here and in the folders above, a call that fails and
 * returns no error ends the program with a message and one of veritysetup's exit statuses.
 */
#ifndef VOLUME_H
#define VOLUME_H

#include <uuid/uuid.h>

#include "output.h"

enum { EXIT_PARAMS = 1, EXIT_CORRUPT, EXIT_MEMORY, EXIT_DEVICE, EXIT_BUSY };

#define VERITY_MAGIC	"verity\0"
#define DIGEST_SIZE	BLAKE3_HASH_SIZE
#define SECTOR_SIZE	512
#define LARGE_SECTOR	4096
#define SUPERBLOCK_SIZE	512
#define MAX_BLOCK_SIZE	(512 * KiB)
#define MAX_SALT_SIZE	256
/* The smallest hash block holds 16 digests, and there are under 2^64 blocks. */
#define MAX_LEVELS	16
/* The data counts as a level of the tree. */
#define DATA_LEVEL	(-1)
#define MIN_ROOTS	2
#define MAX_ROOTS	24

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

/* Offsets are in bytes.  A volume without parity has no @fec.path. */
struct volume {
	struct params params;
	struct tree tree;
	struct device data, hash, fec;
	u64 hash_offset, fec_offset, fec_roots;
	u64 fec_covered;	/* blocks that the parity protects */
	u64 fec_blocks;		/* blocks of parity */
	u8 root[DIGEST_SIZE];
	bool no_superblock;
	bool bad_superblock;	/* it differs from @params, which were known beforehand */
};

/* For the calls that return NULL, or what is wrong. */
static inline void refuse_if(const char *problem)
{
	if (problem)
		die(EXIT_PARAMS, 0, "%s", problem);
}

static inline u64 data_end(const struct volume *v)
{
	return v->params.data_blocks * v->params.data_block_size;
}

/* How many digests a hash block holds. */
static inline size_t fanout(const struct volume *v)
{
	return v->params.hash_block_size / DIGEST_SIZE;
}

/* The superblock, and the rest of its hash block. */
static inline size_t head_size(const struct volume *v)
{
	return v->tree.start * v->params.hash_block_size - v->hash_offset;
}

static inline u64 tree_end(const struct volume *v)
{
	return v->tree.end * v->params.hash_block_size;
}

static inline u64 fec_end(const struct volume *v)
{
	return v->fec_offset + v->fec_blocks * v->params.data_block_size;
}

/* Blocks are numbered as the parity covers them: first the data, then the tree as it lies. */
static inline u64 block_number(const struct volume *v, int level, u64 index)
{
	if (level == DATA_LEVEL)
		return index;
	return v->params.data_blocks + v->tree.level[level].start - v->tree.start + index;
}

/* volume.c */
void volume_size_data(struct volume *v);
void volume_plan(struct volume *v);
void volume_open(struct volume *v, int mode, bool params_known);
void volume_require_areas(const struct volume *v);

/* format.c */
void volume_write(struct volume *v);

/* fec.c.  The first two return NULL, or what is wrong. */

/* What a comparison of the stored parity with the blocks has shown. */
struct parity_survey {
	u8 *differs;	/* a bit for each column */
	bool fits;	/* some piece is right, and not merely zeros */
	bool foreign;	/* some piece is wrong, and not merely zeros */
};

const char *fec_check(const struct params *p);
const char *fec_plan(struct volume *v, u64 hash_end);
u64 fec_columns(const struct volume *v);
void fec_encode(const struct volume *v);
void fec_compare(const struct volume *v, struct parity_survey *survey);
/* Read @len bytes from byte @at of the covered blocks.  Return false if any were lost. */
bool fec_salvage(const struct volume *v, u8 *buf, size_t len, u64 at);

/*
 * rs.c has the Reed-Solomon code of dm-verity, for many codewords side by side.  A codeword
 * has one byte from each of 255 rows, and its last @roots rows are the parity.
 *
 * The code is linear.  So the parity that the other rows call for is a sum with one share
 * from each byte.  Add the stored parity to that sum, and the result is the remainder.  It
 * depends on the errors alone, and is zero if there are none.
 */
#define RS_LENGTH	255

/**
 * struct code - the code with one number of roots
 * @roots: the parity bytes in each codeword
 * @words: the 64-bit words that hold one codeword's sum, which is their first @roots bytes
 * @shares: what each byte adds to the sum, as [row][byte value][words]
 * @libfec: the same code, for decoding one codeword
 */
struct code {
	size_t roots, words;
	u64 *shares;
	void *libfec;
};

struct rows {
	size_t count;
	u8 row[RS_LENGTH];
};

static inline void rows_add(struct rows *rows, size_t row)
{
	rows->row[rows->count++] = row;
}

/* A program uses one number of roots.  Call this before there are threads. */
const struct code *rs_code(size_t roots);

/* In all of these, @count is the number of codewords. */

void rs_add_row(const struct code *code, u64 *sums, size_t row, const u8 *bytes, size_t count);
/* @parity has the bytes of one codeword after another, as on the disk. */
void rs_add_parity(const struct code *code, const u64 *sums, u8 *parity, size_t count);
void rs_remainders(const struct code *code, u64 *sums, const u8 *parity, size_t count);

/* Find the @errors in @row, given that all errors lie in @erased, of at most @roots rows. */
void rs_solve(const struct code *code, const u64 *remainders, size_t count,
	      const struct rows *erased, size_t row, u8 *errors);
/* Add to @erased the @candidates that have errors.  This takes one root that is to spare. */
void rs_locate(const struct code *code, const u64 *remainders, size_t count, struct rows *erased,
	       const struct rows *candidates);
/* Decode one codeword.  An error outside @erased takes two roots. */
bool rs_decode(const struct code *code, const u64 *remainder, const struct rows *erased,
	       u8 errors[RS_LENGTH]);

/* hash.c */

struct extent {
	const struct device *dev;
	u64 offset, blocks;
	size_t block_size;
};

typedef void digests_fn(void *arg, u64 first, const u8 *digests, size_t n);

/* The most threads to hash with, or 0 for one on each CPU. */
extern unsigned int max_threads;

struct extent level_extent(const struct volume *v, int level);
/* Return false if the tree has no digest for that block. */
bool block_place(const struct volume *v, u64 number, int *level, u64 *index);
void digest_blocks(const struct params *p, const u8 *blocks, size_t size, size_t count,
		   void *digests);
bool block_matches(const struct params *p, const u8 *block, size_t size, const u8 *digest);
void hash_level(const struct volume *v, int level, digests_fn *take, void *arg);
/* Like hash_level() for some data blocks, but one that cannot be read gets a digest of zeros. */
void hash_readable(const struct volume *v, u64 first, u64 count, digests_fn *take, void *arg);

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

#endif /* VOLUME_H */
