// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * verify and repair: check every block, as the kernel would.  A digest is
 * believed only once the block that holds it has been checked, up to the root hash.
 *
 * Both commands find the damage, and then mend the columns that have any.  A mended hash
 * block lets the blocks below it be checked, which may show more damage.  The parity comes
 * last, since only a column that is known in full tells what its parity should be.
 * verify leaves the damage on the disk, so it then asks whether the kernel will correct it.
 */
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "repair.h"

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
	struct verity *v;
	struct damage damage;
	struct level level[MAX_LEVELS];
	void *substitutes;
	u8 *pending;		/* a bit for each column that is worth mending */
	bool wrong_root, parity_served, foreign_parity, parity_written;
};

static u8 state_of(const struct check *c, u64 number)
{
	return damage_get(&c->damage, number) & STATE_MASK;
}

/* Note what a check has found.  That a block was damaged is never forgotten. */
static void note(struct check *c, int level, u64 index, u8 state)
{
	u64 number = block_number(c->v, level, index);
	u8 old = damage_get(&c->damage, number);

	if (state == old || old > UNCHECKED)
		return;
	damage_set(&c->damage, number, state);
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
static void check_padding(const struct verity *v, int level, const u8 *last_block)
{
	size_t size = v->params.hash_block_size;
	size_t used = level_extent(v, level - 1).blocks * DIGEST_SIZE % size;

	if (used && !is_zero(last_block + used, size - used))
		die(EXIT_CORRUPT, 0,
		    "Spare area is not zeroed in %s: it is damaged, or covers more data blocks.",
		    v->hash.path);
}

/* Return NULL if the digest, or one on the way to it, is damaged. */
static const u8 *trusted_digest(struct check *c, int level, u64 index)
{
	const struct verity *v = c->v;
	size_t fanout = v->params.hash_block_size / DIGEST_SIZE;
	struct level *above = &c->level[level + 1];
	u64 parent = index / fanout;
	int up = level + 1;

	if (up == v->tree.levels)
		return v->root;
	if (above->index != parent) {
		u8 state = load(c, up, parent, trusted_digest(c, up, parent), above->block);

		note(c, up, parent, state);
		above->index = parent;
		above->trusted = state == SOUND;
		if (above->trusted && parent == v->tree.level[up].blocks - 1)
			check_padding(v, up, above->block);
	}
	return above->trusted ? above->block + index % fanout * DIGEST_SIZE : NULL;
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
		span = MIN(span * (p->hash_block_size / DIGEST_SIZE), p->data_blocks);
	hash_readable(c->v, index * span, MIN(span, p->data_blocks - index * span), check_digests,
		      c);
}

static void set_mended(struct check *c, u64 number)
{
	damage_set(&c->damage, number, MENDED | (damage_get(&c->damage, number) & UNREADABLE));
}

static void store_block(struct check *c, int level, u64 index, const u8 *block)
{
	struct extent in = level_extent(c->v, level);
	u64 number = block_number(c->v, level, index);

	set_mended(c, number);
	c->parity_served |= !is_zero(block, in.block_size);
	if (c->v->writable)
		device_write(in.dev, block, in.block_size, in.offset + index * in.block_size);
	if (level != DATA_LEVEL)
		add_substitute(c, number, block, in.block_size);
}

/* Nothing else can be trusted until the top block is.  It may be the only data block. */
static void check_top(struct check *c)
{
	const struct verity *v = c->v;
	int level = v->tree.levels - 1;
	size_t size = level_extent(v, level).block_size;
	u64 number = block_number(v, level, 0);
	u8 *block = xalloc(size), state = load(c, level, 0, v->root, block);

	damage_set(&c->damage, number, state);
	if (state != SOUND && v->fec.path && mend_block(v, level, 0, v->root, block)) {
		store_block(c, level, 0, block);
	} else if (state != SOUND && v->writable) {
		die(EXIT_CORRUPT, 0,
		    "Nothing was written: the root hash is not the one for this data, or the top of the tree is beyond repair.");
	} else if (state == DAMAGED) {
		/* Whether the root hash or the top block is at fault, the rest will tell. */
		damage_set(&c->damage, number, SOUND);
		add_substitute(c, number, block, size);
		c->wrong_root = true;
	}
	free(block);
}

static void find_clue(struct check *c, u64 number, bool hash_again, struct clue *clue)
{
	u8 state = state_of(c, number);
	const u8 *want;
	u64 index;
	int level;

	clue->known = find_substitute(c, number);
	if (state == SOUND && !hash_again) {
		clue->belief = IS_SOUND;
		return;
	}
	want = block_place(c->v, number, &level, &index) ? trusted_digest(c, level, index) : NULL;
	if (!want)
		return;
	memcpy(clue->digest, want, DIGEST_SIZE);
	clue->belief = state == DAMAGED ? IS_DAMAGED : HAS_DIGEST;
}

/* Like mend_column().  Before parity is made from a block, the block is hashed again. */
static bool mend_and_store(struct check *c, struct column *column)
{
	u64 columns = fec_columns(c->v), number = column->number, index;
	bool all_known;
	int level;

	for (struct clue *clue = column->clue; number < c->v->fec_covered; number += columns)
		find_clue(c, number, column->parity, clue++);
	all_known = mend_column(c->v, column);

	number = column->number;
	for (struct clue *clue = column->clue; number < c->v->fec_covered; number += columns) {
		/* Since verify writes nothing, it may mend the same block again. */
		if (clue->mended && state_of(c, number) != MENDED) {
			block_place(c->v, number, &level, &index);
			store_block(c, level, index, clue->mended);
			if (level != DATA_LEVEL)
				check_below(c, level, index);
		}
		free(clue++->mended);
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

static void mend_columns(struct check *c)
{
	u64 columns = fec_columns(c->v);

	progress_start("mend", 0);
	/* Go round until a whole turn has found nothing to do. */
	for (u64 idle = 0, number = 0; idle < columns; number = (number + 1) % columns) {
		idle++;
		if (isclr(c->pending, number))
			continue;
		clrbit(c->pending, number);
		if (!column_has(c, number, DAMAGED))
			continue;
		mend_and_store(c, &(struct column){ .number = number });
		progress_add(RS_LENGTH * c->v->params.data_block_size);
		idle = 0;
	}
	progress_stop();
}

static void mend_parity(struct check *c, u64 number)
{
	struct verity *v = c->v;
	size_t size = v->params.data_block_size;
	struct column column = { .number = number, .parity = xalloc(v->fec_roots * size) };
	bool known = mend_and_store(c, &column);

	for (size_t r = 0; r < v->fec_roots; r++) {
		u64 block = number * v->fec_roots + r;
		bool lost = column.lost_parity >> r & 1;

		if (lost)
			damage_set(&c->damage, v->fec_covered + block, DAMAGED | UNREADABLE);
		if (!known || !(lost || column.bad_parity >> r & 1))
			continue;
		set_mended(c, v->fec_covered + block);
		if (!v->writable)
			continue;
		/* Parity that is sound may lie on a read-only disk. */
		if (!c->parity_written) {
			close(v->fec.fd);
			device_open(&v->fec, O_RDWR);
			c->parity_written = true;
		}
		device_write(&v->fec, column.parity + r * size, size, v->fec_offset + block * size);
	}
	free(column.parity);
}

/* Only beside blocks that are right on the disk does a difference speak against the parity. */
static bool parity_is_foreign(const struct check *c, const struct parity_survey *survey)
{
	const struct verity *v = c->v;

	if (v->manifest || !survey->foreign || survey->fits || c->parity_served)
		return false;
	for (u64 number = 0; number < fec_columns(v); number++)
		if (isset(survey->differs, number) && !column_has(c, number, DAMAGED) &&
		    !column_has(c, number, UNCHECKED) &&
		    (v->writable || !column_has(c, number, MENDED)))
			return true;
	return false;
}

static void check_parity(struct check *c)
{
	struct parity_survey survey;

	fec_compare(c->v, &survey);
	/* A mistyped option must not make us write over another file. */
	c->foreign_parity = parity_is_foreign(c, &survey);
	for (u64 number = 0; number < fec_columns(c->v) && !c->foreign_parity; number++)
		if (isset(survey.differs, number) && !column_has(c, number, DAMAGED))
			mend_parity(c, number);
	free(survey.differs);
}

/* Mend a column once more, now that every digest is known, to learn which bytes are wrong. */
static void forecast_column(struct check *c, u64 number)
{
	const struct verity *v = c->v;
	struct column column = { .number = number, .strays = xalloc(v->params.data_block_size) };
	struct clue *clue = column.clue;

	for (; number < v->fec_covered; number += fec_columns(v))
		find_clue(c, number, false, clue++);
	kernel_fec_forecast(&c->damage, &column, mend_column(v, &column));
	while (clue > column.clue)
		free((--clue)->mended);
	free(column.strays);
}

/* The manifest has every field of the superblock, and build puts zeros after it. */
static void mend_superblock(struct check *c)
{
	const struct verity *v = c->v;
	size_t size = head_size(v);
	u8 *head = xalloc(size);

	superblock_build(head, &v->params);
	if (v->writable)
		device_write(&v->hash, head, size, v->hash_offset);
	c->damage.superblock = MENDED;
	free(head);
}

/* Return only if the volume passes. */
static void conclude(const struct check *c)
{
	const struct verity *v = c->v;
	uintmax_t mended = c->damage.mended, damaged = c->damage.damaged;
	uintmax_t beyond_kernel = c->damage.beyond_kernel;
	/* veritysetup passes a volume whose damage the kernel corrects as it reads. */
	bool like_veritysetup = !v->manifest && !v->json && !v->writable;
	const char *plural = mended == 1 ? "" : "s";

	if (mended && v->writable)
		complain(0, "Repaired %ju damaged block%s.", mended, plural);
	else if (beyond_kernel && !c->wrong_root)
		complain(0,
			 "Found %ju damaged block%s that can be repaired, but the kernel may fail to read %ju: run 'blake3-verity repair'.",
			 mended, plural, beyond_kernel);
	else if (mended && !c->wrong_root)
		complain(0,
			 "Found %ju damaged block%s, which %s repair: run 'blake3-verity repair'.",
			 mended, plural, v->fec.path ? "FEC can" : "the manifest can");
	if (c->foreign_parity)
		complain(0,
			 "None of the parity in %s fits this volume: check --fec-device, --fec-offset and --fec-roots, or format it again with the same --salt.",
			 v->fec.path);

	if (c->wrong_root && v->bad_superblock)
		die(EXIT_CORRUPT, 0,
		    "The superblock in %s does not agree with %s, nor does the root hash: they may come from different builds.",
		    v->hash.path, v->manifest);
	if (c->wrong_root && damaged)
		die(EXIT_CORRUPT, 0,
		    "The top of the tree does not match the root hash, so the damage may lie there.");
	if (c->wrong_root)
		die(v->fec.path || v->manifest ? EXIT_CORRUPT : EXIT_PARAMS, 0,
		    "Verification of root hash failed: it is not the one for this data.");

	if (like_veritysetup && c->damage.unreadable)
		exit(EXIT_PARAMS);
	if (like_veritysetup && (damaged || beyond_kernel))
		exit(EXIT_CORRUPT);
	if (!like_veritysetup && (damaged || c->foreign_parity || (mended && !v->writable)))
		die(EXIT_CORRUPT, 0, "The volume is %sdamaged.", v->writable ? "still " : "");
}

static void run_check(struct check *c)
{
	struct verity *v = c->v;

	check_top(c);
	progress_start(v->writable ? "repair" : "verify", data_end(v));
	if (v->tree.levels)
		check_below(c, v->tree.levels - 1, 0);
	progress_stop();
	if (v->fec.path)
		mend_columns(c);
	if (v->fec.path && !c->wrong_root)
		check_parity(c);
	for (u64 number = 0; v->fec.path && !v->writable && number < fec_columns(v); number++)
		if (column_has(c, number, MENDED))
			forecast_column(c, number);
	if (v->bad_superblock && c->wrong_root)
		c->damage.superblock = DAMAGED;
	else if (v->bad_superblock)
		mend_superblock(c);

	if (v->writable) {
		device_sync(&v->data);
		device_sync(&v->hash);
	}
	if (c->parity_written)
		device_sync(&v->fec);
}

void volume_check(struct verity *v)
{
	struct check c = { .v = v };

	damage_init(&c.damage, v);
	for (int i = 0; i < v->tree.levels; i++)
		c.level[i].block = xalloc(v->params.hash_block_size);
	if (v->fec.path)
		c.pending = xalloc(howmany(fec_columns(v), NBBY));

	run_check(&c);
	damage_report(&c.damage);
	conclude(&c);

	tdestroy(c.substitutes, free);
	free(c.pending);
	for (int i = 0; i < v->tree.levels; i++)
		free(c.level[i].block);
	damage_free(&c.damage);
}

void cmd_verify(struct verity *v)
{
	volume_load(v);
	volume_check(v);
	table_require(v);
	require_unchanged(v->data.fd, &v->data.st, v->data.path);
	require_unchanged(v->hash.fd, &v->hash.st, v->hash.path);
	if (v->fec.path)
		require_unchanged(v->fec.fd, &v->fec.st, v->fec.path);
	if (v->json)
		damage_print_json(NULL);
}

void cmd_repair(struct verity *v)
{
	v->writable = true;
	volume_load(v);
	if (!v->fec.path && !v->bad_superblock)
		die(EXIT_PARAMS, 0, "repair needs error correction data: %s", v->manifest ?
		    "this image was built without --fec" : "give --fec-device");
	volume_check(v);
	table_require(v);
}
