// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * fuzz_superblock ROUNDS SEED: mutate a superblock, and check that whatever is
 * accepted describes a tree that can be addressed.  Prints how many were, and not.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "volume/volume.h"

static u64 edgy_number(void)
{
	if (random() % 4)
		return (1ULL << random() % (random() % 2 ? 64 : 21)) + random() % 3 - 1;
	return (u64)random() << 33 ^ random();
}

static void mutate(u8 *raw)
{
	static const u8 fields[][2] = {
		{ 8, 4 }, { 12, 4 }, { 32, 8 }, { 64, 4 }, { 68, 4 }, { 72, 8 }, { 80, 2 },
	};
	const u8 *field = fields[random() % countof(fields)];
	u64 value = edgy_number();
	size_t at = random() % SUPERBLOCK_SIZE;

	if (random() % 4)
		memcpy(raw + field[0], &value, field[1]);
	else
		memset(raw + at, value, random() % 64 % (SUPERBLOCK_SIZE - at));
}

static void check(const struct params *p, const struct tree *tree, u64 offset)
{
	unsigned __int128 size = p->hash_block_size, below = p->data_blocks, end = tree->end;
	u8 raw[SUPERBLOCK_SIZE];
	struct params again;

	assert(below && below * p->data_block_size <= INT64_MAX && end * size <= INT64_MAX);
	assert(tree->start * size >= (unsigned __int128)offset + SUPERBLOCK_SIZE);
	for (int i = 0; i < tree->levels; i++) {
		u64 blocks = tree->level[i].blocks;

		assert(blocks * size >= below * DIGEST_SIZE);
		assert((blocks - 1) * size < below * DIGEST_SIZE);
		assert(tree->level[i].start + blocks == end);
		end = tree->level[i].start;
		below = blocks;
	}
	assert(below == 1 && end == tree->start);

	superblock_build(raw, p);
	assert(!superblock_parse(&again, raw));
	assert(!memcmp(&again, p, offsetof(struct params, salt) + p->salt_size));
}

int main(int argc, char **argv)
{
	const struct params seed = { 1, 4096, 512, 1000, .salt_size = 32 };
	long rounds, accepted = 0;

	assert(argc == 3);
	rounds = atol(argv[1]);
	srandom(atoi(argv[2]));
	for (long i = 0; i < rounds; i++) {
		u64 offset = random() % 2 ? 0 : edgy_number() * SECTOR_SIZE;
		u8 raw[SUPERBLOCK_SIZE];
		struct params p;
		struct tree tree;

		superblock_build(raw, &seed);
		do {
			mutate(raw);
		} while (random() % 2);
		if (superblock_parse(&p, raw) || tree_plan(&tree, &p, offset, true))
			continue;
		check(&p, &tree, offset);
		accepted++;
	}
	printf("%ld %ld\n", accepted, rounds - accepted);
	return 0;
}
