/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The Reed-Solomon code of dm-verity, for many codewords side by side.  A codeword has
 * one byte from each of 255 rows, and its last @roots rows are the parity.
 *
 * The code is linear.  So the parity that the other rows call for is a sum with one share
 * from each byte.  Add the stored parity to that sum, and the result is the remainder.  It
 * depends on the errors alone, and is zero if there are none.
 */
#ifndef RS_H
#define RS_H

#include "tool.h"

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

#endif /* RS_H */
