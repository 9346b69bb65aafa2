// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Forward error correction.  The data blocks, the tree and whatever follows it
 * on the hash device are cut into 255 - roots rows of equal length, padded with
 * zeros.  Each column of bytes is one Reed-Solomon message, and the FEC area
 * holds the parity of one column after another.
 */
#include <fec.h>
#include <stdlib.h>
#include <string.h>

#include "verity.h"

#define RS_LENGTH	255
#define RS_POLYNOMIAL	0x11d
#define JOB_COLUMNS	(16 * KiB)

struct encoder {
	const struct verity *v;
	size_t words;	/* 64-bit words that hold one column's parity */
	u64 *shares;	/* [row][byte value][words] */
	u64 next;
};

struct job {
	u64 column;
	size_t count;
};

static size_t rows(const struct verity *v)
{
	return RS_LENGTH - v->fec_roots;
}

/* The length of a row in blocks. */
u64 fec_columns(const struct verity *v)
{
	return howmany(v->fec_covered, rows(v));
}

static u64 row_length(const struct verity *v)
{
	return fec_columns(v) * v->params.data_block_size;
}

void fec_check(const struct verity *v)
{
	u64 size = v->params.data_block_size;

	if (v->fec_roots < MIN_ROOTS || v->fec_roots > MAX_ROOTS)
		die(EXIT_PARAMS, 0, "--fec-roots must be from %d to %d", MIN_ROOTS, MAX_ROOTS);
	if (size != v->params.hash_block_size)
		die(EXIT_PARAMS, 0, "FEC needs the data and hash block sizes to be equal");
	if (v->fec_offset % size)
		die(EXIT_PARAMS, 0, "--fec-offset must be a multiple of the block size");
}

void fec_plan(struct verity *v)
{
	u64 size = v->params.data_block_size, end;

	fec_check(v);
	end = device_same(&v->fec, &v->hash) ? v->fec_offset : MAX(v->hash.size, tree_end(v));
	v->fec_covered = v->params.data_blocks + end / size - v->tree.start;
	v->fec_blocks = fec_columns(v) * v->fec_roots;
	if (MAX(v->fec_covered, v->fec_offset / size + v->fec_blocks) > INT64_MAX / size)
		die(EXIT_PARAMS, 0, "the FEC area must end below 2^63 bytes");
}

static void *new_code(const struct verity *v)
{
	void *code = init_rs_char(8, RS_POLYNOMIAL, 0, 1, v->fec_roots, 0);

	if (!code)
		die(EXIT_MEMORY, 0, "out of memory");
	return code;
}

static void read_row(const struct verity *v, size_t row, u64 column, u8 *buf, size_t len)
{
	u64 at = row * row_length(v) + column, size = v->params.data_block_size;
	u64 end = v->fec_covered * size;
	size_t data = at < data_end(v) ? MIN(len, data_end(v) - at) : 0;
	size_t covered = at < end ? MIN(len, end - at) : 0;

	device_read(&v->data, buf, data, at);
	device_read(&v->hash, buf + data, covered - data,
		    v->tree.start * size + at + data - data_end(v));
	memset(buf + covered, 0, len - covered);
}

/*
 * The code is linear: a column's parity is the XOR of each byte's share, the
 * parity it would have alone.  With those in a table, rows are taken as they are
 * read, at one look-up a byte.
 */
static void tabulate_shares(struct encoder *enc)
{
	void *code = new_code(enc->v);
	size_t words = enc->words;

	enc->shares = xalloc(rows(enc->v) * 256 * words * sizeof(u64));
	for (size_t row = 0; row < rows(enc->v); row++) {
		u64 *share = enc->shares + row * 256 * words;
		u8 message[RS_LENGTH] = {};

		for (size_t bit = 1; bit < 256; bit *= 2) {
			message[row] = bit;
			encode_rs_char(code, message, (u8 *)&share[bit * words]);
			for (size_t i = words; i < bit * words; i++)
				share[bit * words + i] = share[bit * words + i % words] ^ share[i];
		}
	}
	free_rs_char(code);
}

static inline void add_row(u64 *restrict sums, const u64 *shares, const u8 *bytes,
			   size_t count, size_t words)
{
	for (size_t i = 0; i < count; i++)
		for (size_t w = 0; w < words; w++)
			sums[i * words + w] ^= shares[bytes[i] * words + w];
}

static bool next_job(void *arg, void *slot, void *buf)
{
	struct encoder *enc = arg;
	struct job *job = slot;

	job->column = enc->next;
	job->count = MIN(JOB_COLUMNS, row_length(enc->v) - enc->next);
	enc->next += job->count;
	return job->count;
}

static void encode_job(void *arg, void *slot, void *buf)
{
	const struct encoder *enc = arg;
	const struct verity *v = enc->v;
	size_t words = enc->words, roots = v->fec_roots;
	const struct job *job = slot;
	u8 *bytes = buf, *parity = bytes + JOB_COLUMNS;
	u64 *sums = memset(parity, 0, job->count * words * sizeof(u64));

	for (size_t row = 0; row < rows(v); row++) {
		const u64 *shares = enc->shares + row * 256 * words;

		read_row(v, row, job->column, bytes, job->count);
		/* The usual case, spelled out so that its inner loop vanishes. */
		if (words == 1)
			add_row(sums, shares, bytes, job->count, 1);
		else
			add_row(sums, shares, bytes, job->count, words);
	}
	for (size_t i = 0; i < job->count; i++)
		memmove(parity + i * roots, &sums[i * words], roots);
	device_write(&v->fec, parity, job->count * roots, v->fec_offset + job->column * roots);
}

static int end_job(void *arg, void *slot, void *buf)
{
	const struct encoder *enc = arg;
	const struct job *job = slot;

	progress_add(job->count * rows(enc->v));
	return 0;
}

void fec_encode(const struct verity *v)
{
	struct encoder enc = { .v = v, .words = howmany(v->fec_roots, sizeof(u64)) };
	const struct pipeline pipeline = {
		.next = next_job,
		.work = encode_job,
		.done = end_job,
		.job_size = sizeof(struct job),
		.buf_size = JOB_COLUMNS * (1 + enc.words * sizeof(u64)),
		.threads = MIN(v->threads, UINT_MAX),
	};

	tabulate_shares(&enc);
	progress_start("FEC", row_length(v) * rows(v));
	pipeline_run(&pipeline, &enc);
	progress_stop();
	free(enc.shares);
}

/*
 * Decode covered block @index into @block, given @count rows that are known to be @erased.
 * Only its digest can tell if that worked.
 */
void fec_decode(const struct verity *v, u64 index, const int *erased, size_t count, u8 *block)
{
	size_t size = v->params.data_block_size, roots = v->fec_roots;
	size_t width = MIN(size, JOB_COLUMNS), wanted = index * size / row_length(v);
	u8 *bytes = xalloc(RS_LENGTH * width), *parity = bytes + rows(v) * width;
	void *code = new_code(v);

	for (size_t at = 0; at < size; at += width) {
		u64 column = index * size % row_length(v) + at;

		for (size_t row = 0; row < rows(v); row++)
			read_row(v, row, column, bytes + row * width, width);
		device_read(&v->fec, parity, width * roots, v->fec_offset + column * roots);

		for (size_t i = 0; i < width; i++) {
			int positions[MAX_ROOTS];
			u8 word[RS_LENGTH];

			for (size_t row = 0; row < rows(v); row++)
				word[row] = bytes[row * width + i];
			memcpy(word + rows(v), parity + i * roots, roots);
			memcpy(positions, erased, count * sizeof(*erased));
			decode_rs_char(code, word, positions, count);
			block[at + i] = word[wanted];
		}
	}
	free_rs_char(code);
	free(bytes);
}
