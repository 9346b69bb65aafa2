// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Checking every block, as the kernel would.  A digest is
 * believed only once the block that holds it has been checked, up to the root hash.
 *
 * We find the damage, and then repair the columns that have any.  A repaired hash
 * block lets the blocks below it be checked, which may show more damage.  The parity comes
 * last, since only a column that is known in full tells what its parity should be.
 * If the damage is left on the disk, we then ask whether the kernel will correct it.
 */
#include <search.h>

#include "check.h"

/* The hash block that was loaded last on one level. */
struct level {
	u8 *block;
	u64 index;
	bool trusted;
};

/* A hash block that is to be used instead of the one on the disk. */
struct substitute {
	u64 number;
	u8 block[];
};

struct check {
	struct volume *v;
	struct damage *damage;
	struct level level[MAX_LEVELS];
	void *substitutes;
	u8 *pending;		/* a bit for each column that is worth repairing */
	bool writable, own_parity, parity_served, parity_written;
};

static u8 state_of(const struct check *c, u64 number)
{
	return damage_get(c->damage, number) & STATE_MASK;
}

/* Note what a check has found.  That a block was damaged is never forgotten. */
static void note(struct check *c, int level, u64 index, u8 state)
{
	u64 number = block_number(c->v, level, index);
	u8 old = damage_get(c->damage, number);

	if (state == old || old > UNCHECKED)
		return;
	damage_set(c->damage, number, state);
	if (c->pending && state != UNCHECKED)
		setbit(c->pending, number % fec_columns(c->v));
}

static void add_substitute(struct check *c, u64 number, const u8 *block, size_t size)
{
	struct substitute *new = xalloc(sizeof(*new) + size);

	new->number = number;
	memcpy(new->block, block, size);
	allocated(tsearch(new, &c->substitutes, compare_numbers));
}

static const u8 *find_substitute(const struct check *c, u64 number)
{
	struct substitute **found = tfind(&number, &c->substitutes, compare_numbers);

	return found ? (*found)->block : NULL;
}

/* Read a block whose digest must be @want, and return its state. */
static u8 load(struct check *c, int level, u64 index, const u8 *want, u8 *block)
{
	struct extent in = level_extent(c->v, level);
	const u8 *substitute = find_substitute(c, block_number(c->v, level, index));
	size_t size = in.block_size;

	if (!want)
		return UNCHECKED;
	if (substitute) {
		memcpy(block, substitute, size);
		return SOUND;
	}
	if (!device_salvage(in.dev, block, size, in.offset + index * size, size, NULL))
		return DAMAGED | UNREADABLE;
	return block_matches(&c->v->params, block, size, want) ? SOUND : DAMAGED;
}

/* Digests in the padding would mean that the superblock understates the data. */
static bool has_bad_padding(const struct volume *v, int level, const u8 *last_block)
{
	size_t size = v->params.hash_block_size;
	size_t used = level_extent(v, level - 1).blocks * DIGEST_SIZE % size;

	return used && !is_zero(last_block + used, size - used);
}

/* Return NULL if the digest, or one on the way to it, is damaged. */
static const u8 *trusted_digest(struct check *c, int level, u64 index)
{
	const struct volume *v = c->v;
	struct level *above = &c->level[level + 1];
	u64 parent = index / fanout(v);
	int up = level + 1;

	if (up == v->tree.levels)
		return v->root;
	if (above->index != parent) {
		u8 state = load(c, up, parent, trusted_digest(c, up, parent), above->block);

		note(c, up, parent, state);
		above->index = parent;
		above->trusted = state == SOUND;
		if (above->trusted && parent == v->tree.level[up].blocks - 1)
			c->damage->bad_padding |= has_bad_padding(v, up, above->block);
	}
	return above->trusted ? above->block + index % fanout(v) * DIGEST_SIZE : NULL;
}

static void check_digests(void *arg, u64 first, const u8 *digests, size_t n)
{
	struct check *c = arg;

	for (size_t i = 0; i < n; i++, digests += DIGEST_SIZE) {
		const u8 *want = trusted_digest(c, DATA_LEVEL, first + i);

		note(c, DATA_LEVEL, first + i,
		     !want ? UNCHECKED :
		     is_zero(digests, DIGEST_SIZE) ? DAMAGED | UNREADABLE :
		     memcmp(digests, want, DIGEST_SIZE) ? DAMAGED : SOUND);
	}
}

/* Check all that lies below one hash block. */
static void check_below(struct check *c, int level, u64 index)
{
	const struct params *p = &c->v->params;
	u64 span = 1;

	for (int i = 0; i < c->v->tree.levels; i++)
		c->level[i].index = UINT64_MAX;
	for (int i = 0; i <= level; i++)
		span = MIN(span * fanout(c->v), p->data_blocks);
	hash_readable(c->v, index * span, MIN(span, p->data_blocks - index * span), check_digests,
		      c);
}

static void set_repaired(struct check *c, u64 number)
{
	damage_set(c->damage, number, REPAIRED | (damage_get(c->damage, number) & UNREADABLE));
}

static void store_block(struct check *c, int level, u64 index, const u8 *block)
{
	struct extent in = level_extent(c->v, level);
	u64 number = block_number(c->v, level, index);

	set_repaired(c, number);
	c->parity_served |= !is_zero(block, in.block_size);
	if (c->writable)
		device_write(in.dev, block, in.block_size, in.offset + index * in.block_size);
	if (level != DATA_LEVEL)
		add_substitute(c, number, block, in.block_size);
}

/* Nothing else can be trusted until the top block is.  It may be the only data block. */
static void check_top(struct check *c)
{
	const struct volume *v = c->v;
	int level = v->tree.levels - 1;
	size_t size = level_extent(v, level).block_size;
	u64 number = block_number(v, level, 0);
	__autofree u8 *block = xalloc(size);
	u8 state = load(c, level, 0, v->root, block);

	damage_set(c->damage, number, state);
	if (state != SOUND && v->fec.path && repair_block(v, level, 0, v->root, block)) {
		store_block(c, level, 0, block);
	} else if (state != SOUND && c->writable) {
		c->damage->bad_top = true;
	} else if (state == DAMAGED) {
		/* Whether the root hash or the top block is at fault, the rest will tell. */
		damage_set(c->damage, number, SOUND);
		add_substitute(c, number, block, size);
		c->damage->wrong_root = true;
	}
}

static void describe_row(struct check *c, u64 number, bool hash_again, struct row_info *info)
{
	u8 state = state_of(c, number);
	const u8 *want;
	u64 index;
	int level;

	info->known = find_substitute(c, number);
	if (state == SOUND && !hash_again) {
		info->status = IS_SOUND;
		return;
	}
	want = block_place(c->v, number, &level, &index) ? trusted_digest(c, level, index) : NULL;
	if (!want)
		return;
	memcpy(info->digest, want, DIGEST_SIZE);
	info->status = state == DAMAGED ? IS_DAMAGED : HAS_DIGEST;
}

/* Like repair_column().  Before parity is made from a block, the block is hashed again. */
static bool repair_and_store(struct check *c, struct column *column)
{
	u64 columns = fec_columns(c->v), number = column->number, index;
	bool all_known;
	int level;

	for (struct row_info *info = column->info; number < c->v->fec_covered; number += columns)
		describe_row(c, number, column->parity, info++);
	all_known = repair_column(c->v, column);

	number = column->number;
	for (struct row_info *info = column->info; number < c->v->fec_covered; number += columns) {
		/* Since verify writes nothing, it may repair the same block again. */
		if (info->repaired && state_of(c, number) != REPAIRED) {
			block_place(c->v, number, &level, &index);
			store_block(c, level, index, info->repaired);
			if (level != DATA_LEVEL)
				check_below(c, level, index);
		}
		free(info++->repaired);
	}
	return all_known;
}

static bool column_has(const struct check *c, u64 column, u8 state)
{
	for (u64 number = column; number < c->v->fec_covered; number += fec_columns(c->v))
		if (state_of(c, number) == state)
			return true;
	return false;
}

static void repair_columns(struct check *c)
{
	u64 columns = fec_columns(c->v);

	progress_start("repair", 0);
	/* Go round until a whole turn has found nothing to do. */
	for (u64 idle = 0, number = 0; idle < columns; number = (number + 1) % columns) {
		idle++;
		if (isclr(c->pending, number))
			continue;
		clrbit(c->pending, number);
		if (!column_has(c, number, DAMAGED))
			continue;
		repair_and_store(c, &(struct column){ .number = number });
		progress_add(RS_LENGTH * c->v->params.data_block_size);
		idle = 0;
	}
	progress_stop();
}

static void repair_parity(struct check *c, u64 number)
{
	struct volume *v = c->v;
	size_t size = v->params.data_block_size;
	__autofree u8 *parity = xalloc(v->fec_roots * size);
	struct column column = { .number = number, .parity = parity };
	bool known = repair_and_store(c, &column);

	for (size_t r = 0; r < v->fec_roots; r++) {
		u64 block = number * v->fec_roots + r;
		bool lost = column.lost_parity >> r & 1;

		if (lost)
			damage_set(c->damage, v->fec_covered + block, DAMAGED | UNREADABLE);
		if (!known || !(lost || column.bad_parity >> r & 1))
			continue;
		set_repaired(c, v->fec_covered + block);
		if (!c->writable)
			continue;
		/* Parity that is sound may lie on a read-only disk. */
		if (!c->parity_written) {
			close(v->fec.fd);
			device_open(&v->fec, O_RDWR);
			c->parity_written = true;
		}
		device_write(&v->fec, parity + r * size, size, v->fec_offset + block * size);
	}
}

/* Only beside blocks that are right on the disk does a difference speak against the parity. */
static bool parity_is_foreign(const struct check *c, const struct parity_survey *survey)
{
	const struct volume *v = c->v;

	if (c->own_parity || !survey->foreign || survey->fits || c->parity_served)
		return false;
	for (u64 number = 0; number < fec_columns(v); number++)
		if (isset(survey->differs, number) && !column_has(c, number, DAMAGED) &&
		    !column_has(c, number, UNCHECKED) &&
		    (c->writable || !column_has(c, number, REPAIRED)))
			return true;
	return false;
}

static void check_parity(struct check *c)
{
	struct parity_survey survey;

	fec_compare(c->v, &survey);
	/* A mistyped option must not make us write over another file. */
	c->damage->foreign_parity = parity_is_foreign(c, &survey);
	for (u64 number = 0; number < fec_columns(c->v) && !c->damage->foreign_parity; number++)
		if (isset(survey.differs, number) && !column_has(c, number, DAMAGED))
			repair_parity(c, number);
	free(survey.differs);
}

/* Repair a column once more, now that every digest is known, to learn which bytes are wrong. */
static void forecast_column(struct check *c, u64 number)
{
	const struct volume *v = c->v;
	__autofree u8 *other_errors = xalloc(v->params.data_block_size);
	struct column column = { .number = number, .other_errors = other_errors };
	struct row_info *info = column.info;

	for (; number < v->fec_covered; number += fec_columns(v))
		describe_row(c, number, false, info++);
	kernel_fec_forecast(c->damage, &column, repair_column(v, &column));
	while (info > column.info)
		free((--info)->repaired);
}

/* The manifest has every field of the superblock, and build puts zeros after it. */
static void repair_superblock(struct check *c)
{
	const struct volume *v = c->v;
	size_t size = head_size(v);
	__autofree u8 *head = xalloc(size);

	superblock_build(head, &v->params);
	if (c->writable)
		device_write(&v->hash, head, size, v->hash_offset);
	c->damage->superblock = REPAIRED;
}

static void run_check(struct check *c)
{
	struct volume *v = c->v;

	check_top(c);
	if (c->damage->bad_top)
		return;
	progress_start(c->writable ? "repair" : "verify", data_end(v));
	if (v->tree.levels)
		check_below(c, v->tree.levels - 1, 0);
	progress_stop();
	if (c->damage->bad_padding)
		return;
	if (v->fec.path)
		repair_columns(c);
	if (v->fec.path && !c->damage->wrong_root && !c->damage->bad_padding)
		check_parity(c);
	for (u64 number = 0; v->fec.path && !c->writable && number < fec_columns(v); number++)
		if (column_has(c, number, REPAIRED))
			forecast_column(c, number);
	if (v->bad_superblock && c->damage->wrong_root)
		c->damage->superblock = DAMAGED;
	else if (v->bad_superblock)
		repair_superblock(c);

	if (c->writable) {
		device_sync(&v->data);
		device_sync(&v->hash);
	}
	if (c->parity_written)
		device_sync(&v->fec);
}

void volume_check(struct volume *v, unsigned int flags, struct damage *damage)
{
	struct check c = { v, damage, .writable = flags & CHECK_REPAIR,
			   .own_parity = flags & CHECK_OWN_PARITY };

	damage_init(damage, v);
	for (int i = 0; i < v->tree.levels; i++)
		c.level[i].block = xalloc(v->params.hash_block_size);
	if (v->fec.path)
		c.pending = xalloc(howmany(fec_columns(v), NBBY));

	run_check(&c);

	tdestroy(c.substitutes, free);
	free(c.pending);
	for (int i = 0; i < v->tree.levels; i++)
		free(c.level[i].block);
}
