// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The superblock, and the shape of the tree that it describes. */
#include "volume.h"

#define ALGORITHM	"blake3"

/* Little-endian. */
struct superblock {
	char magic[8];
	u32 version;
	u32 hash_type;
	u8 uuid[16];
	char algorithm[32];
	u32 data_block_size;
	u32 hash_block_size;
	u64 data_blocks;
	uint16_t salt_size;
	u8 unused[6];
	u8 salt[MAX_SALT_SIZE];
	u8 padding[168];
};

_Static_assert(sizeof(struct superblock) == SUPERBLOCK_SIZE, "superblock layout");

static bool block_size_valid(u64 size)
{
	return size >= SECTOR_SIZE && size <= MAX_BLOCK_SIZE && powerof2(size);
}

const char *params_check(const struct params *p)
{
	if (p->hash_type > 1)
		return "the format (hash type) must be 0 or 1";
	if (!block_size_valid(p->data_block_size) || !block_size_valid(p->hash_block_size))
		return "a block size must be a power of two from 512 to 524288";
	if (p->salt_size > MAX_SALT_SIZE)
		return "the salt must be at most 256 bytes";
	if (p->data_blocks > INT64_MAX / p->data_block_size)
		return "the data blocks must come to less than 2^63 bytes";
	return NULL;
}

const char *superblock_parse(struct params *p, const u8 raw[SUPERBLOCK_SIZE])
{
	struct superblock sb;

	memcpy(&sb, raw, sizeof(sb));
	if (memcmp(sb.magic, VERITY_MAGIC, sizeof(sb.magic)))
		return "there is no superblock; check --hash-offset, or give --no-superblock";
	if (le32toh(sb.version) != 1)
		return "the superblock's version must be 1";
	if (strncasecmp(sb.algorithm, ALGORITHM, sizeof(sb.algorithm)))
		return "the hash is not blake3; use veritysetup for other hashes";

	p->hash_type = le32toh(sb.hash_type);
	p->data_block_size = le32toh(sb.data_block_size);
	p->hash_block_size = le32toh(sb.hash_block_size);
	p->data_blocks = le64toh(sb.data_blocks);
	p->salt_size = le16toh(sb.salt_size);
	memcpy(p->salt, sb.salt, sizeof(p->salt));
	memcpy(p->uuid, sb.uuid, sizeof(p->uuid));
	return p->data_blocks ? params_check(p) : "the superblock covers no data";
}

void superblock_build(u8 raw[SUPERBLOCK_SIZE], const struct params *p)
{
	struct superblock sb = {
		.magic = VERITY_MAGIC,
		.version = htole32(1),
		.hash_type = htole32(p->hash_type),
		.algorithm = ALGORITHM,
		.data_block_size = htole32(p->data_block_size),
		.hash_block_size = htole32(p->hash_block_size),
		.data_blocks = htole64(p->data_blocks),
		.salt_size = htole16(p->salt_size),
	};

	memcpy(sb.uuid, p->uuid, sizeof(sb.uuid));
	memcpy(sb.salt, p->salt, p->salt_size);
	memcpy(raw, &sb, sizeof(sb));
}

/* @p has passed params_check(). */
const char *tree_plan(struct tree *tree, const struct params *p, u64 offset, bool superblock)
{
	u64 size = p->hash_block_size, blocks = p->data_blocks;

	if (superblock && offset % SECTOR_SIZE)
		return "--hash-offset must be a multiple of 512";
	if (!superblock && offset % size)
		return "with --no-superblock, --hash-offset must be in whole hash blocks";

	for (tree->levels = 0; blocks > 1; tree->levels++) {
		blocks = howmany(blocks, size / DIGEST_SIZE);
		tree->level[tree->levels].blocks = blocks;
	}

	/* The superblock lies within one hash block.  The top level comes next. */
	tree->start = offset / size + superblock;
	tree->end = tree->start;
	for (int i = tree->levels - 1; i >= 0; i--) {
		tree->level[i].start = tree->end;
		tree->end += tree->level[i].blocks;
	}
	return tree->end > INT64_MAX / size ? "the hash tree must end below 2^63 bytes" : NULL;
}
