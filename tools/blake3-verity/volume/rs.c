// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reed-Solomon arithmetic.  libfec takes one codeword at a time, which is too slow for most. */
#include <fec.h>

#include "volume.h"

#define RS_POLYNOMIAL	0x11d

/* The powers of x in GF(256), twice over, and their inverse. */
static u8 power[2 * RS_LENGTH], logarithm[256];

static u8 multiply(u8 a, u8 b)
{
	return a && b ? power[logarithm[a] + logarithm[b]] : 0;
}

static u8 divide(u8 a, u8 b)
{
	return a ? power[logarithm[a] + RS_LENGTH - logarithm[b]] : 0;
}

static void tabulate_shares(struct code *code)
{
	size_t words = code->words;

	code->shares = xalloc(RS_LENGTH * 256 * words * sizeof(u64));
	for (size_t row = 0; row < RS_LENGTH; row++) {
		u64 *share = code->shares + row * 256 * words;
		size_t first_parity = RS_LENGTH - code->roots;
		u8 message[RS_LENGTH] = {};

		for (size_t bit = 1; bit < 256; bit *= 2) {
			u8 *parity = (u8 *)&share[bit * words];

			message[row] = bit;
			if (row < first_parity)
				encode_rs_char(code->libfec, message, parity);
			else
				parity[row - first_parity] = bit;
			for (size_t i = words; i < bit * words; i++)
				share[bit * words + i] = share[bit * words + i % words] ^ share[i];
		}
	}
}

const struct code *rs_code(size_t roots)
{
	static struct code code;

	if (code.roots)
		return &code;
	for (unsigned int i = 0, x = 1; i < countof(power); i++) {
		power[i] = x;
		logarithm[x] = i % RS_LENGTH;
		x = x * 2 ^ (x & 0x80 ? RS_POLYNOMIAL : 0);
	}
	code.roots = roots;
	code.words = howmany(roots, sizeof(u64));
	code.libfec = allocated(init_rs_char(8, RS_POLYNOMIAL, 0, 1, roots, 0));
	tabulate_shares(&code);
	return &code;
}

static inline void add_shares(u64 *restrict sums, const u64 *shares, const u8 *bytes,
			      size_t count, size_t words)
{
	for (size_t i = 0; i < count; i++)
		for (size_t w = 0; w < words; w++)
			sums[i * words + w] ^= shares[bytes[i] * words + w];
}

void rs_add_row(const struct code *code, u64 *sums, size_t row, const u8 *bytes, size_t count)
{
	const u64 *shares = code->shares + row * 256 * code->words;

	/* The usual case, spelled out so that its inner loop vanishes. */
	if (code->words == 1)
		add_shares(sums, shares, bytes, count, 1);
	else
		add_shares(sums, shares, bytes, count, code->words);
}

void rs_add_parity(const struct code *code, const u64 *sums, u8 *parity, size_t count)
{
	for (size_t i = 0; i < count; i++, sums += code->words)
		for (size_t r = 0; r < code->roots; r++)
			*parity++ ^= ((const u8 *)sums)[r];
}

void rs_remainders(const struct code *code, u64 *sums, const u8 *parity, size_t count)
{
	for (size_t i = 0; i < count; i++, sums += code->words)
		for (size_t r = 0; r < code->roots; r++)
			((u8 *)sums)[r] ^= *parity++;
}

/* The rows are the coefficients of a polynomial, with the highest power first. */
static u8 locator(size_t row)
{
	return power[RS_LENGTH - 1 - row];
}

/*
 * Take any polynomial P of a degree below @roots.  The sum of error * P(locator) over all rows
 * equals the sum of remainder * P(locator) over the parity rows.  Choose the P that is 1 for
 * @row and 0 for the other erased rows, and the first sum is just the error in @row.  The
 * weights in the second sum are then the same for every codeword.
 */
void rs_solve(const struct code *code, const u64 *remainders, size_t count,
	      const struct rows *erased, size_t row, u8 *errors)
{
	size_t stride = code->words * sizeof(u64);

	memset(errors, 0, count);
	for (size_t r = 0; r < code->roots; r++) {
		const u8 *bytes = (const u8 *)remainders + r;
		u8 at = locator(RS_LENGTH - code->roots + r), weight = 1, times[256];

		for (size_t i = 0; i < erased->count; i++) {
			u8 other = locator(erased->row[i]);

			if (erased->row[i] != row)
				weight = multiply(weight, divide(at ^ other, locator(row) ^ other));
		}
		for (size_t byte = 0; byte < 256; byte++)
			times[byte] = multiply(byte, weight);
		for (size_t i = 0; i < count; i++)
			errors[i] ^= times[bytes[i * stride]];
	}
}

/* Vectors of @roots bytes in echelon form: @vector[i] is zero, or begins with a 1 at byte i. */
struct span {
	size_t roots, rank;
	u8 vector[MAX_ROOTS][MAX_ROOTS];
};

/* Tell whether @sum lies in the span.  If not, it joins it if @extend is set. */
static bool span_has(struct span *span, const u64 *sum, bool extend)
{
	u8 rest[MAX_ROOTS];

	memcpy(rest, sum, span->roots);
	for (size_t i = 0; i < span->roots; i++) {
		u8 lead = rest[i], *vector = span->vector[i];

		if (lead && !vector[i]) {
			for (size_t j = i; extend && j < span->roots; j++)
				vector[j] = divide(rest[j], lead);
			span->rank += extend;
			return false;
		}
		for (size_t j = i; lead && j < span->roots; j++)
			rest[j] ^= multiply(vector[j], lead);
	}
	return true;
}

static const u64 *unit_share(const struct code *code, size_t row)
{
	return code->shares + (row * 256 + 1) * code->words;
}

/*
 * Each remainder is a combination of the damaged rows' shares, and with enough different
 * errors the remainders span them all.  Any @roots shares are independent, so unless that
 * span is the whole space, no sound row's share lies in it.
 */
void rs_locate(const struct code *code, const u64 *remainders, size_t count, struct rows *erased,
	       const struct rows *candidates)
{
	struct span span = { .roots = code->roots };

	for (size_t i = 0; i < erased->count; i++)
		span_has(&span, unit_share(code, erased->row[i]), true);
	for (size_t i = 0; i < count && span.rank < span.roots; i++)
		span_has(&span, remainders + i * code->words, true);
	for (size_t i = 0; i < candidates->count && span.rank < span.roots; i++)
		if (span_has(&span, unit_share(code, candidates->row[i]), false))
			rows_add(erased, candidates->row[i]);
}

/* Zeros are a codeword, and with the remainder as their parity they have the same errors. */
bool rs_decode(const struct code *code, const u64 *remainder, const struct rows *erased,
	       u8 errors[RS_LENGTH])
{
	size_t first_parity = RS_LENGTH - code->roots;
	int positions[MAX_ROOTS];

	for (size_t i = 0; i < erased->count; i++)
		positions[i] = erased->row[i];
	memset(errors, 0, first_parity);
	memcpy(errors + first_parity, remainder, code->roots);
	if (decode_rs_char(code->libfec, errors, positions, erased->count) < 0)
		return false;
	for (size_t r = 0; r < code->roots; r++)
		errors[first_parity + r] ^= ((const u8 *)remainder)[r];
	return true;
}
