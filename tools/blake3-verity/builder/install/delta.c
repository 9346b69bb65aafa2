// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Filling a slot.  The tree comes first, since it names every data block by its digest.
 * After that, any block from anywhere can be hashed and looked up, and is written wherever
 * the tree wants that digest.  So nothing is written that has not been verified, and
 * only blocks that are nowhere on this machine are fetched.
 */
#include "install.h"

#define SCAN_SIZE	(256 * KiB)
#define SCAN_BLOCKS	(SCAN_SIZE / SECTOR_SIZE)
#define BUCKETS		256
#define ANYWHERE	INT64_MAX

static u8 *new_bitmap(u64 bits)
{
	return xalloc(howmany(bits, NBBY));
}

/* Read the digests that blocks of a level must have.  The level above must be sound there. */
static void read_digests(const struct volume *v, int level, u64 first, size_t count, void *digests)
{
	if (level == v->tree.levels - 1)
		memcpy(digests, v->root, count * DIGEST_SIZE);
	else
		device_read(&v->hash, digests, count * DIGEST_SIZE,
			    level_extent(v, level + 1).offset + first * DIGEST_SIZE);
}

static bool belongs_at(const struct volume *v, int level, u64 index, const u8 *block)
{
	u8 digest[DIGEST_SIZE];

	read_digests(v, level, index, 1, digest);
	return block_matches(&v->params, block, level_extent(v, level).block_size, digest);
}

/* The tree's blocks are numbered as they lie, so each comes after its parent. */
struct tree_job {
	struct slot *slot;
	struct fetch_list list;
	u8 *sound, *wanted;
};

static u64 parent_number(const struct volume *v, int level, u64 index)
{
	return block_number(v, level + 1, index / fanout(v)) - v->params.data_blocks;
}

static void take_hash_block(void *arg, u64 number, const u8 *block)
{
	struct tree_job *job = arg;
	const struct volume *v = job->slot->v;
	size_t size = v->params.hash_block_size;
	u64 index;
	int level;

	block_place(v, v->params.data_blocks + number, &level, &index);
	if (!belongs_at(v, level, index, block))
		fetch_reject(&job->list, number);
	slot_write(job->slot, &v->hash, block, size, (v->tree.start + number) * size);
	setbit(job->sound, number);
}

/*
 * Return whether any block is wanted.  Below a wrong block, nothing can be checked yet.
 * In a slot that is only damaged, those blocks are probably sound, and wait for the next round.
 */
static bool survey_tree(struct tree_job *job, u8 *block)
{
	const struct volume *v = job->slot->v;
	size_t size = v->params.hash_block_size;
	bool any = false;

	memset(job->wanted, 0, howmany(job->list.blocks, NBBY));
	for (u64 number = 0, index; number < job->list.blocks; number++) {
		u64 offset = (v->tree.start + number) * size;
		bool checkable;
		int level;

		block_place(v, v->params.data_blocks + number, &level, &index);
		checkable = level == v->tree.levels - 1 ||
			    isset(job->sound, parent_number(v, level, index));
		if (isset(job->sound, number) || (!checkable && job->slot->repairing))
			continue;
		if (checkable && device_salvage(&v->hash, block, size, offset, size, NULL) &&
		    belongs_at(v, level, index, block)) {
			setbit(job->sound, number);
			continue;
		}
		setbit(job->wanted, number);
		any = true;
	}
	return any;
}

void install_tree(struct slot *slot)
{
	const struct volume *v = slot->v;
	u64 blocks = v->tree.end - v->tree.start;
	size_t size = v->params.hash_block_size;
	__autofree u8 *sound = new_bitmap(blocks), *wanted = new_bitmap(blocks);
	struct tree_job job = { .slot = slot, .sound = sound, .wanted = wanted };
	__autofree u8 *block = xalloc(size);

	job.list = (struct fetch_list){
		slot->img->part[HASH_PARTITION].offset + v->tree.start * size, blocks, size,
		job.wanted, take_hash_block, &job,
	};
	while (survey_tree(&job, block))
		fetch_blocks(&job.list);
}

/**
 * struct delta - the search for the data blocks
 * @slot: where they go
 * @counts: how many came from where
 * @list: for those that must be fetched
 * @keys: one for each block that is not zeros, in order.  A key is the start of the block's
 *	  digest, with the block's index in its lowest bits, so equal blocks form a run.
 * @nr_keys: their number
 * @index_mask: those lowest bits
 * @served: a bit for each key that starts a run whose blocks are all in place
 * @missing: a bit for each block that is not in place
 * @nr_missing: their number
 * @zeros: a bit for each block that holds zeros
 * @deferred: one more than the last block of the slot that must move up
 * @out: blocks that wait to be written together
 * @out_first: the first of them
 * @out_count: their number
 */
struct delta {
	struct slot *slot;
	struct block_counts *counts;
	struct fetch_list list;
	u64 *keys, nr_keys, index_mask;
	u8 *served, *missing, *zeros;
	u64 nr_missing, deferred;
	u8 *out;
	u64 out_first, out_count;
};

static u64 key_prefix(const struct delta *d, const u8 *digest)
{
	u64 start;

	memcpy(&start, digest, sizeof(start));
	return start & ~d->index_mask;
}

/* Count each key in @next, by its top byte.  If there is room for the keys, store it there. */
static void bucket_keys(struct delta *d, u64 next[BUCKETS], const u8 *zero_digest)
{
	const struct volume *v = d->slot->v;
	u8 digests[SCAN_BLOCKS][DIGEST_SIZE];

	for (u64 index = 0; index < v->params.data_blocks; index++) {
		const u8 *digest = digests[index % SCAN_BLOCKS];
		u64 key, place;

		if (!(index % SCAN_BLOCKS))
			read_digests(v, DATA_LEVEL, index,
				     MIN(SCAN_BLOCKS, v->params.data_blocks - index), digests);
		if (!memcmp(digest, zero_digest, DIGEST_SIZE)) {
			setbit(d->zeros, index);
			continue;
		}
		key = key_prefix(d, digest) | index;
		place = next[key >> 56]++;
		if (d->keys)
			d->keys[place] = key;
	}
}

/* qsort() takes as much memory again as it sorts, so it gets one bucket at a time. */
static void make_keys(struct delta *d)
{
	const struct params *p = &d->slot->v->params;
	u64 sizes[BUCKETS] = {}, next[BUCKETS];
	u8 zero_digest[DIGEST_SIZE];

	while (d->index_mask < p->data_blocks)
		d->index_mask = 2 * d->index_mask + 1;
	digest_blocks(p, d->out, p->data_block_size, 1, zero_digest);
	bucket_keys(d, sizes, zero_digest);
	for (int i = 0; i < BUCKETS; i++) {
		next[i] = d->nr_keys;
		d->nr_keys += sizes[i];
	}
	d->keys = xresize(NULL, d->nr_keys + 1, sizeof(*d->keys));
	bucket_keys(d, next, zero_digest);
	for (int i = 0; i < BUCKETS; i++)
		qsort(d->keys + next[i] - sizes[i], sizes[i], sizeof(*d->keys), compare_numbers);
}

/* How many keys are below @key. */
static u64 keys_below(const struct delta *d, u64 key)
{
	u64 low = 0, high = d->nr_keys;

	while (low < high) {
		u64 middle = low + (high - low) / 2;

		if (d->keys[middle] < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void flush(struct delta *d)
{
	size_t size = d->list.block_size;

	if (d->out_count)
		slot_write(d->slot, &d->slot->v->data, d->out, d->out_count * size,
			   d->out_first * size);
	d->out_count = 0;
}

static void found(struct delta *d, u64 index, u64 *counter)
{
	clrbit(d->missing, index);
	d->nr_missing--;
	++*counter;
}

static void put(struct delta *d, u64 index, const u8 *block, u64 *counter)
{
	size_t size = d->list.block_size;

	if (index != d->out_first + d->out_count || d->out_count * size >= SCAN_SIZE)
		flush(d);
	if (!d->out_count)
		d->out_first = index;
	memcpy(d->out + d->out_count++ * size, block, size);
	found(d, index, counter);
}

/* Write @block wherever it is missing.  Do nothing, and return false, if that is above @limit. */
static bool offer(struct delta *d, const u8 *block, const u8 *digest, int64_t limit, u64 *counter)
{
	u64 prefix = key_prefix(d, digest), first = keys_below(d, prefix), end;
	bool served = true;

	if (first == d->nr_keys || (d->keys[first] & ~d->index_mask) != prefix ||
	    isset(d->served, first))
		return true;
	/* No block has the index that is all ones. */
	end = keys_below(d, prefix | d->index_mask);
	if ((int64_t)(d->keys[end - 1] & d->index_mask) > limit)
		return false;

	for (u64 i = first; i < end; i++) {
		u64 index = d->keys[i] & d->index_mask;
		u8 wanted[DIGEST_SIZE];

		if (isclr(d->missing, index))
			continue;
		read_digests(d->slot->v, DATA_LEVEL, index, 1, wanted);
		if (memcmp(wanted, digest, DIGEST_SIZE))
			served = false;
		else
			put(d, index, block, counter);
	}
	if (served)
		setbit(d->served, first);
	return true;
}

enum scan { SLOT_UPWARD, SLOT_DOWNWARD, SEED };

/* Some blocks of a device.  One that cannot be read is taken for zeros, and marked. */
struct piece {
	u64 first;
	size_t count;
	u8 digests[SCAN_BLOCKS][DIGEST_SIZE];
	bool lost[SCAN_BLOCKS];
	u8 blocks[];
};

/* Keep the blocks that are in place, and move those that belong lower down. */
static void take_upward(struct delta *d, const struct piece *piece)
{
	const struct volume *v = d->slot->v;
	size_t size = d->list.block_size;
	int64_t first = piece->first - v->data.part.offset / size;
	u8 wanted[SCAN_BLOCKS][DIGEST_SIZE];
	size_t inside = 0;

	if (first >= 0 && (u64)first < v->params.data_blocks) {
		inside = MIN(piece->count, v->params.data_blocks - first);
		read_digests(v, DATA_LEVEL, first, inside, wanted);
	}
	for (size_t i = 0; i < piece->count; i++) {
		const u8 *digest = piece->digests[i];

		if (i < inside && !piece->lost[i] && !memcmp(wanted[i], digest, DIGEST_SIZE))
			found(d, first + i, &d->counts->kept);
		if (!offer(d, piece->blocks + i * size, digest, first + i, &d->counts->moved))
			d->deferred = piece->first + i + 1;
	}
}

/* Look at the first @blocks of @dev, until nothing is missing. */
static void scan(struct delta *d, const struct device *dev, u64 blocks, enum scan how)
{
	size_t size = d->list.block_size, step = howmany(SCAN_SIZE, size);
	__autofree struct piece *piece = xalloc(sizeof(*piece) + step * size);
	u64 pieces = howmany(blocks, step);

	progress_start(how == SEED ? "seed" : "slot", blocks * size);
	for (u64 n = 0; n < pieces && d->nr_missing; n++) {
		piece->first = (how == SLOT_DOWNWARD ? pieces - 1 - n : n) * step;
		piece->count = MIN(step, blocks - piece->first);
		device_salvage(dev, piece->blocks, piece->count * size, piece->first * size, size,
			       piece->lost);
		if (how != SEED)
			slot_overlay(d->slot, piece->blocks, piece->count * size,
				     piece->first * size);
		digest_blocks(&d->slot->v->params, piece->blocks, size, piece->count,
			      piece->digests);
		if (how == SLOT_UPWARD)
			take_upward(d, piece);
		for (size_t i = 0; how != SLOT_UPWARD && i < piece->count; i++)
			offer(d, piece->blocks + i * size, piece->digests[i], ANYWHERE,
			      how == SEED ? &d->counts->seeded : &d->counts->moved);
		progress_add(piece->count * size);
	}
	flush(d);
	progress_stop();
}

static void write_zeros(struct delta *d)
{
	__autofree u8 *block = xalloc(d->list.block_size);

	for (u64 index = 0; index < d->list.blocks; index++)
		if (isset(d->zeros, index) && isset(d->missing, index))
			put(d, index, block, &d->counts->zeros);
	flush(d);
}

static void take_data_block(void *arg, u64 index, const u8 *block)
{
	struct delta *d = arg;
	u8 digest[DIGEST_SIZE];

	digest_blocks(&d->slot->v->params, block, d->list.block_size, 1, digest);
	offer(d, block, digest, ANYWHERE, &d->counts->fetched);
	flush(d);
	if (isset(d->missing, index))
		fetch_reject(&d->list, index);
}

/* Fetch one block of each run.  Two digests can start alike, which takes another round. */
static void fetch_missing(struct delta *d)
{
	__autofree u8 *wanted = new_bitmap(d->list.blocks);
	bool any = false;
	u64 last = 0;

	for (u64 i = 0; i < d->nr_keys; i++) {
		u64 key = d->keys[i], index = key & d->index_mask;

		if (isclr(d->missing, index) || (any && !((key ^ last) & ~d->index_mask)))
			continue;
		setbit(wanted, index);
		last = key;
		any = true;
	}
	d->list.wanted = wanted;
	fetch_blocks(&d->list);
}

/*
 * The slot is both read and written.  As in memmove(), blocks that move down go first, from
 * the bottom, and the others then go from the top.  If blocks have changed their order, one
 * may be overwritten before its turn, and must then come from a seed or from the image.
 */
void install_data(struct slot *slot, const struct device *seeds, size_t count,
		  struct block_counts *counts)
{
	const struct volume *v = slot->v;
	size_t size = v->params.data_block_size;
	u64 offset = slot->img->part[DATA_PARTITION].offset, blocks = v->params.data_blocks;
	struct delta d = {
		.slot = slot,
		.counts = counts,
		.list = { offset, blocks, size, NULL, take_data_block, &d },
		.served = new_bitmap(blocks),
		.missing = memset(new_bitmap(blocks), 0xff, howmany(blocks, NBBY)),
		.zeros = new_bitmap(blocks),
		.nr_missing = blocks,
		.out = xalloc(MAX(SCAN_SIZE, size)),
	};

	make_keys(&d);
	scan(&d, &slot->whole, slot_begin_data(slot) / size, SLOT_UPWARD);
	scan(&d, &slot->whole, d.deferred, SLOT_DOWNWARD);
	write_zeros(&d);
	for (size_t i = 0; i < count; i++)
		scan(&d, &seeds[i], seeds[i].size / size, SEED);
	while (d.nr_missing)
		fetch_missing(&d);

	free(d.out);
	free(d.zeros);
	free(d.missing);
	free(d.served);
	free(d.keys);
}
