// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Repairing one column.  Its parity restores as many blocks as it has roots, if we know which
 * blocks those are.  The tree tells us, except for the blocks below a damaged hash block.  For
 * those we have to guess.  A wrong guess is harmless, since every result is hashed.
 */
#include "check.h"

/* The most sets that one search tries, which is enough for every pair of rows. */
#define MAX_GUESSES	(RS_LENGTH * RS_LENGTH / 2)
/* After this many such searches have failed, the volume is taken to be beyond them. */
#define MAX_SEARCHES	8
/* Codewords are decoded one by one only if some of a sample can be. */
#define SAMPLES		32
#define STRETCH		64

enum row_state {
	PROVEN,		/* it has the right digest, or is padding */
	LIKELY,		/* it has the digest that a damaged part of the tree holds, or needs none */
	DOUBTFUL,	/* it has another, or that cannot be read; parity counts as this */
	LOST,		/* it cannot be read, and its digest is not known */
	WANTED,		/* it is damaged, and its digest is known */
};

struct repair {
	const struct volume *v;
	const struct code *code;
	struct column *column;
	size_t size;
	u64 *remainders;
	u8 *errors, *scratch;
	struct row {
		enum row_state state;
		bool in_tree, unreadable;
		int level;
		u64 index;
		struct row_info *info;
		u8 *block;	/* as it was read, if it is wanted */
	} row[RS_LENGTH];
};

static struct rows select_rows(const struct repair *m, enum row_state from, enum row_state to)
{
	struct rows rows = {};

	for (size_t i = 0; i < RS_LENGTH; i++)
		if (m->row[i].state >= from && m->row[i].state <= to)
			rows_add(&rows, i);
	return rows;
}

static bool has_digest(const struct repair *m, const struct row *row, const u8 *block)
{
	return block_matches(&m->v->params, block, m->size, row->info->digest);
}

static enum row_state classify_row(const struct repair *m, struct row *row, const u8 *block)
{
	const struct volume *v = m->v;

	if (!row->in_tree)
		return row->unreadable ? LOST : LIKELY;

	switch (row->info->status) {
	case IS_DAMAGED:
		return WANTED;
	case HAS_DIGEST:
		return !row->unreadable && has_digest(m, row, block) ? PROVEN : WANTED;
	case IS_SOUND:
		return row->unreadable ? LOST : PROVEN;
	case IS_UNKNOWN:
		break;
	}
	if (row->unreadable)
		return LOST;
	if (row->level == v->tree.levels - 1)
		return DOUBTFUL;
	if (pread_full(v->hash.fd, row->info->digest, DIGEST_SIZE, v->hash.part.offset +
		       level_extent(v, row->level + 1).offset + row->index * DIGEST_SIZE) < 0)
		return DOUBTFUL;
	return has_digest(m, row, block) ? LIKELY : DOUBTFUL;
}

static void read_column(struct repair *m, u8 *parity)
{
	const struct volume *v = m->v;
	size_t roots = v->fec_roots, size = m->size;
	struct column *column = m->column;
	u64 number = column->number;
	bool lost[MAX_ROOTS];

	for (size_t i = 0; number < v->fec_covered; i++, number += fec_columns(v)) {
		struct row *row = &m->row[i];
		const u8 *known = column->info[i].known;

		row->info = &column->info[i];
		if (known)
			memcpy(m->scratch, known, size);
		else
			row->unreadable = !fec_salvage(v, m->scratch, size, number * size);
		row->in_tree = block_place(v, number, &row->level, &row->index);
		row->state = known ? PROVEN : classify_row(m, row, m->scratch);
		if (row->state == WANTED)
			row->block = memcpy(xalloc(size), m->scratch, size);
		rs_add_row(m->code, m->remainders, i, m->scratch, size);
	}

	device_salvage(&v->fec, parity, roots * size,
		       v->fec_offset + column->number * roots * size, size, lost);
	rs_remainders(m->code, m->remainders, parity, size);
	for (size_t r = 0; r < roots; r++) {
		m->row[RS_LENGTH - roots + r].state = DOUBTFUL;
		column->lost_parity |= lost[r] << r;
	}
}

/* If these are the errors in row @i, hand the block over and take them out of the remainders. */
static bool try_errors(struct repair *m, size_t i, const u8 *errors)
{
	struct row *row = &m->row[i];

	for (size_t at = 0; at < m->size; at++)
		m->scratch[at] = row->block[at] ^ errors[at];
	if (!has_digest(m, row, m->scratch))
		return false;
	rs_add_row(m->code, m->remainders, i, errors, m->size);
	row->state = PROVEN;
	row->info->repaired = memcpy(xalloc(m->size), m->scratch, m->size);
	return true;
}

/* A guess that is right for one wanted row is right for all, so the first decides. */
static bool try_erasures(struct repair *m, const struct rows *erased)
{
	bool repaired = false;

	for (size_t i = 0; erased->count <= m->code->roots && i < erased->count; i++) {
		size_t row = erased->row[i];

		if (m->row[row].state != WANTED)
			continue;
		rs_solve(m->code, m->remainders, m->size, erased, row, m->errors);
		if (!try_errors(m, row, m->errors))
			break;
		repaired = true;
	}
	return repaired;
}

/* One damaged stretch of the disk lies in neighbouring rows. */
static bool try_neighbours(struct repair *m, const struct rows *known, const struct rows *guesses)
{
	size_t spare = MIN(m->code->roots - known->count, guesses->count);

	for (size_t first = 0; first + spare <= guesses->count; first++) {
		struct rows erased = *known;

		for (size_t i = first; i < first + spare; i++)
			rows_add(&erased, guesses->row[i]);
		if (try_erasures(m, &erased))
			return true;
	}
	return false;
}

static bool try_located(struct repair *m, const struct rows *known, const struct rows *guesses)
{
	struct rows erased = *known;

	rs_locate(m->code, m->remainders, m->size, &erased, guesses);
	return erased.count > known->count && try_erasures(m, &erased);
}

/* Fill @erased up in every way, with the @guesses from @first on. */
static bool try_subsets(struct repair *m, struct rows *erased, const struct rows *guesses,
			size_t first)
{
	if (erased->count == m->code->roots)
		return try_erasures(m, erased);
	for (size_t i = first; i + m->code->roots - erased->count <= guesses->count; i++) {
		rows_add(erased, guesses->row[i]);
		if (try_subsets(m, erased, guesses, i + 1))
			return true;
		erased->count--;
	}
	return false;
}

static bool try_all_guesses(struct repair *m, struct rows erased, const struct rows *guesses)
{
	static unsigned int failed_searches;
	size_t spare = m->code->roots - erased.count;
	double subsets = 1;

	/* try_neighbours() has been through these. */
	if (spare < 2 || spare >= guesses->count)
		return false;
	for (size_t i = 0; i < spare; i++)
		subsets = subsets * (guesses->count - i) / (i + 1);
	if (subsets > MAX_GUESSES || failed_searches == MAX_SEARCHES)
		return false;
	if (try_subsets(m, &erased, guesses, 0))
		return true;
	failed_searches += subsets > RS_LENGTH;
	return false;
}

/* If the codeword @at cannot be decoded, its @errors are left as zeros. */
static bool decode(const struct repair *m, const struct rows *erased, size_t at,
		   u8 errors[RS_LENGTH])
{
	const u64 *remainder = m->remainders + at * m->code->words;
	bool clean = is_zero(remainder, m->code->roots);
	bool decoded = !clean && rs_decode(m->code, remainder, erased, errors);

	for (size_t row = 0; decoded && row < RS_LENGTH; row++)
		decoded = !errors[row] || m->row[row].state != PROVEN;
	if (!decoded)
		memset(errors, 0, RS_LENGTH);
	return clean || decoded;
}

static bool is_hopeless(const struct repair *m, const struct rows *erased)
{
	u8 errors[RS_LENGTH];
	size_t decoded = 0;

	for (size_t at = 0; at < m->size; at += m->size / SAMPLES)
		decoded += decode(m, erased, at, errors);
	/* One may decode by chance. */
	return decoded < 2;
}

/*
 * Decoding each codeword on its own is slow.  But it repairs more blocks than there are roots
 * if they are damaged at different bytes, and it can step around damaged parity.  Beside a
 * codeword that fails, another may decode wrongly, so a second try leaves such stretches out.
 */
static bool try_each_codeword(struct repair *m, const struct rows *erased)
{
	struct rows wanted = select_rows(m, WANTED, WANTED);
	__autofree u8 *errors = NULL, *failed = NULL;
	u8 found[RS_LENGTH];
	bool repaired = false;

	if (erased->count > m->code->roots || is_hopeless(m, erased))
		return false;
	errors = xalloc(wanted.count * m->size);
	failed = xalloc(m->size / STRETCH);
	for (size_t at = 0; at < m->size; at++) {
		failed[at / STRETCH] |= !decode(m, erased, at, found);
		for (size_t w = 0; w < wanted.count; w++)
			errors[w * m->size + at] = found[wanted.row[w]];
	}

	for (size_t w = 0; w < wanted.count; w++) {
		u8 *in_row = errors + w * m->size;
		bool right = try_errors(m, wanted.row[w], in_row);

		for (size_t at = 0; at < m->size; at += STRETCH)
			if (failed[at / STRETCH])
				memset(in_row + at, 0, STRETCH);
		repaired |= right || try_errors(m, wanted.row[w], in_row);
	}
	return repaired;
}

/* The kernel erases only damaged data and unreadable blocks, and decodes the rest. */
static bool try_like_the_kernel(struct repair *m, const struct rows *known)
{
	struct rows erased = {};

	for (size_t i = 0; i < known->count; i++) {
		const struct row *row = &m->row[known->row[i]];

		if (row->unreadable || row->level == DATA_LEVEL)
			rows_add(&erased, known->row[i]);
	}
	return erased.count && erased.count < known->count && try_each_codeword(m, &erased);
}

/* A block of zeros needs no parity.  Its errors are all that it holds. */
static bool try_zeros(struct repair *m, const struct rows *wanted)
{
	bool repaired = false;

	for (size_t i = 0; i < wanted->count; i++)
		repaired |= try_errors(m, wanted->row[i], m->row[wanted->row[i]].block);
	return repaired;
}

/* Repair at least one row, by the quickest way that works. */
static bool repair_some(struct repair *m)
{
	struct rows wanted = select_rows(m, WANTED, WANTED), known = select_rows(m, LOST, WANTED);
	struct rows doubtful = select_rows(m, DOUBTFUL, DOUBTFUL);
	struct rows unproven = select_rows(m, LIKELY, DOUBTFUL);
	bool spare = known.count < m->code->roots;

	if (!wanted.count)
		return false;
	if (try_erasures(m, &known) || try_zeros(m, &wanted))
		return true;
	if (is_zero(m->remainders, m->size * m->code->words * sizeof(u64)))
		return false;
	if (spare && (try_located(m, &known, &unproven) || try_neighbours(m, &known, &doubtful) ||
		      try_each_codeword(m, &known)))
		return true;
	if (try_each_codeword(m, &(struct rows){}) || try_like_the_kernel(m, &known))
		return true;
	if (spare && unproven.count > doubtful.count && try_neighbours(m, &known, &unproven))
		return true;
	return spare && try_all_guesses(m, known, &doubtful);
}

/* With every block right, the remainders are the errors in the parity. */
static void correct_parity(const struct repair *m, u8 *parity)
{
	size_t roots = m->code->roots, size = m->size;
	__autofree u8 *errors = xalloc(roots * size);

	rs_add_parity(m->code, m->remainders, errors, size);
	rs_add_parity(m->code, m->remainders, parity, size);
	for (size_t r = 0; r < roots; r++)
		m->column->bad_parity |= !is_zero(errors + r * size, size) << r;
}

/* With every block of the data and the tree right, the remainders hold all other errors. */
static void count_other_errors(const struct repair *m, u8 *other_errors)
{
	u8 errors[RS_LENGTH];

	for (size_t at = 0; at < m->size; at++) {
		other_errors[at] = 0;
		if (is_zero(m->remainders + at * m->code->words, m->code->roots))
			continue;
		if (!decode(m, &(struct rows){}, at, errors))
			other_errors[at] = m->code->roots;
		for (size_t row = 0; row < RS_LENGTH; row++)
			other_errors[at] += !!errors[row];
	}
}

bool repair_column(const struct volume *v, struct column *column)
{
	const struct code *code = rs_code(v->fec_roots);
	size_t size = v->params.data_block_size;
	__autofree u64 *remainders = xalloc(size * code->words * sizeof(u64));
	__autofree u8 *errors = xalloc(size), *scratch = xalloc(size);
	struct repair m = { v, code, column, size, remainders, errors, .scratch = scratch };
	u8 *parity = column->parity ?: xalloc(v->fec_roots * size);
	bool all_known = true;

	read_column(&m, parity);
	while (repair_some(&m))
		;
	for (struct row *row = m.row; row < m.row + RS_LENGTH; row++) {
		all_known &= row->in_tree ? row->state == PROVEN : !row->unreadable;
		free(row->block);
	}
	if (column->other_errors && all_known)
		count_other_errors(&m, column->other_errors);
	if (column->parity)
		correct_parity(&m, parity);
	else
		free(parity);
	return all_known;
}

bool repair_block(const struct volume *v, int level, u64 index, const u8 *want, u8 *block)
{
	u64 number = block_number(v, level, index);
	struct column column = { .number = number % fec_columns(v) };
	struct row_info *info = &column.info[number / fec_columns(v)];
	__autofree u8 *repaired = NULL;

	info->status = IS_DAMAGED;
	memcpy(info->digest, want, DIGEST_SIZE);
	repair_column(v, &column);
	repaired = info->repaired;
	if (repaired)
		memcpy(block, repaired, v->params.data_block_size);
	return repaired;
}
