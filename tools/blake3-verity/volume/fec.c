// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Forward error correction.  The data blocks, the tree and whatever follows it
 * on the hash device are cut into 255 - roots rows of equal length, padded with
 * zeros.  The bytes at one offset in every row are one Reed-Solomon message, and
 * the FEC area holds the parity of one codeword after another.
 */
#include "volume.h"

#define JOB_CODEWORDS	(16 * KiB)
#define JOB_PARITY	(JOB_CODEWORDS * MAX_ROOTS)
/* Parity is compared in pieces, which are too long to agree by chance. */
#define PIECE		32

struct encoder {
	const struct volume *v;
	struct parity_survey *survey;	/* NULL to write the parity */
	u64 next;
};

struct job {
	u64 first;
	size_t count;
	/* For the survey.  A column is at least a sector wide. */
	bool differs[JOB_CODEWORDS / SECTOR_SIZE], fits, foreign;
};

static size_t rows(const struct volume *v)
{
	return RS_LENGTH - v->fec_roots;
}

/* The length of a row in blocks. */
u64 fec_columns(const struct volume *v)
{
	return howmany(v->fec_covered, rows(v));
}

static u64 row_length(const struct volume *v)
{
	return fec_columns(v) * v->params.data_block_size;
}

const char *fec_check(const struct params *p)
{
	return p->data_block_size == p->hash_block_size ? NULL :
	       "FEC needs the data and hash block sizes to be equal";
}

/* The parity covers the hash device up to @hash_end. */
const char *fec_plan(struct volume *v, u64 hash_end)
{
	u64 size = v->params.data_block_size;

	if (fec_check(&v->params))
		return fec_check(&v->params);
	if (v->fec_offset % size)
		return "--fec-offset must be a multiple of the block size";
	v->fec_covered = v->params.data_blocks + hash_end / size - v->tree.start;
	v->fec_blocks = fec_columns(v) * v->fec_roots;
	if (MAX(v->fec_covered, v->fec_offset / size + v->fec_blocks) > INT64_MAX / size)
		return "the FEC area must end below 2^63 bytes";
	return NULL;
}

static bool read_part(const struct device *dev, u8 *buf, size_t len, u64 offset, size_t unit)
{
	if (unit)
		return device_salvage(dev, buf, len, offset, unit, NULL);
	device_read(dev, buf, len, offset);
	return true;
}

/* With a @unit of 0, a read that fails ends the program. */
static bool read_covered(const struct volume *v, u8 *buf, size_t len, u64 at, size_t unit)
{
	u64 size = v->params.data_block_size, end = v->fec_covered * size;
	size_t data = at < data_end(v) ? MIN(len, data_end(v) - at) : 0;
	size_t covered = at < end ? MIN(len, end - at) : 0;
	bool whole = read_part(&v->data, buf, data, at, unit);

	memset(buf + covered, 0, len - covered);
	return read_part(&v->hash, buf + data, covered - data,
			 v->tree.start * size + at + data - data_end(v), unit) && whole;
}

bool fec_salvage(const struct volume *v, u8 *buf, size_t len, u64 at)
{
	return read_covered(v, buf, len, at, v->params.data_block_size);
}

static bool next_job(void *arg, void *item, void *buf)
{
	struct encoder *enc = arg;
	struct job *job = item;

	job->first = enc->next;
	job->count = MIN(JOB_CODEWORDS, row_length(enc->v) - enc->next);
	enc->next += job->count;
	return job->count;
}

static void compare_parity(const struct volume *v, struct job *job, const u64 *sums, u8 *parity)
{
	size_t roots = v->fec_roots, len = job->count * roots, size = v->params.data_block_size;
	bool blank[JOB_PARITY / PIECE], lost[JOB_PARITY / SECTOR_SIZE];

	device_salvage(&v->fec, parity, len, v->fec_offset + job->first * roots, size, lost);
	for (size_t at = 0; at < len; at += PIECE)
		blank[at / PIECE] = is_zero(parity + at, PIECE);
	rs_add_parity(rs_code(roots), sums, parity, job->count);

	for (size_t at = 0; at < len; at += PIECE) {
		bool wrong = !is_zero(parity + at, PIECE);

		job->differs[at / roots / size] |= wrong || lost[at / size];
		job->fits |= !wrong && !blank[at / PIECE];
		job->foreign |= wrong && !blank[at / PIECE];
	}
}

static void encode_job(void *arg, void *item, void *buf)
{
	const struct encoder *enc = arg;
	const struct volume *v = enc->v;
	const struct code *code = rs_code(v->fec_roots);
	size_t unit = enc->survey ? v->params.data_block_size : 0;
	struct job *job = item;
	u64 *sums = memset(buf, 0, job->count * code->words * sizeof(u64));
	u8 *bytes = (u8 *)(sums + job->count * code->words);
	size_t len = job->count * code->roots;

	for (size_t row = 0; row < rows(v); row++) {
		read_covered(v, bytes, job->count, row * row_length(v) + job->first, unit);
		rs_add_row(code, sums, row, bytes, job->count);
	}
	if (enc->survey) {
		compare_parity(v, job, sums, bytes);
		return;
	}
	rs_add_parity(code, sums, memset(bytes, 0, len), job->count);
	device_write(&v->fec, bytes, len, v->fec_offset + job->first * code->roots);
}

static int end_job(void *arg, void *item, void *buf)
{
	const struct encoder *enc = arg;
	const struct job *job = item;
	struct parity_survey *survey = enc->survey;

	progress_add(job->count * rows(enc->v));
	if (!survey)
		return 0;
	for (size_t i = 0; i < countof(job->differs); i++)
		if (job->differs[i])
			setbit(survey->differs, job->first / enc->v->params.data_block_size + i);
	survey->fits |= job->fits;
	survey->foreign |= job->foreign;
	return 0;
}

static void encode_all(const struct volume *v, struct parity_survey *survey)
{
	const struct code *code = rs_code(v->fec_roots);
	struct encoder enc = { .v = v, .survey = survey };
	const struct pipeline pipeline = {
		.next = next_job,
		.work = encode_job,
		.done = end_job,
		.job_size = sizeof(struct job),
		.buf_size = JOB_CODEWORDS * (code->words * sizeof(u64) + code->roots),
		.threads = max_threads,
	};

	progress_start("FEC", row_length(v) * rows(v));
	pipeline_run(&pipeline, &enc);
	progress_stop();
}

void fec_encode(const struct volume *v)
{
	encode_all(v, NULL);
}

void fec_compare(const struct volume *v, struct parity_survey *survey)
{
	*survey = (struct parity_survey){ .differs = xalloc(howmany(fec_columns(v), NBBY)) };
	encode_all(v, survey);
}
