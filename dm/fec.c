// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Forward error correction, from the parity that veritysetup writes.
 *
 * The parity covers fec_blocks blocks: the data, and then the hash device from
 * hash_start.  Lay them out in 255 - roots rows of equal length, with zeros at
 * the end.  Byte i of every block in a column, from the top, is the message of
 * a Reed-Solomon codeword.  Each column has as many blocks of parity as there
 * are roots, which hold the parity bytes of one codeword after another.
 *
 * The decoder needs only a codeword's syndromes, which are its values, as a
 * polynomial, at the roots of the code.  Horner's rule gives those a row at a
 * time, so a column is read once and is never in memory as a whole.
 *
 * One block of a volume is corrected at a time.  The holder of the lock may wait
 * for a buffer of the cache, so no task may ask for the lock while it has one.
 */
#include <linux/bio.h>
#include <linux/math64.h>
#include <linux/rslib.h>
#include <linux/slab.h>

#include "dm/verity.h"

/* Read block @number of @dev, which is as large as a data block, past every cache. */
int verity_read_block(struct verity_request *req, struct dm_dev *dev, u64 number,
		      struct page *page)
{
	unsigned int bits = req->v->data_bits;
	struct bio_vec bvec;
	struct bio bio;
	int err;

	bio_init(&bio, dev->bdev, &bvec, 1, REQ_OP_READ);
	bio.bi_iter.bi_sector = number << (bits - SECTOR_SHIFT);
	bio.bi_ioprio = req->bio->bi_ioprio;
	__bio_add_page(&bio, page, 1 << bits, 0);
	err = submit_bio_wait(&bio);
	bio_uninit(&bio);
	return err;
}

#if VERITY_HAS_DECODE_RS8

#undef DM_MSG_PREFIX
#define DM_MSG_PREFIX		"verity-fec"

#define VERITY_CODEWORD_SIZE	255

struct verity_fec {
	unsigned int roots, rows, size;
	u64 columns;
	u8 times_root[VERITY_MAX_ROOTS][256];	/* multiplication by each root */

	struct mutex lock;		/* protects all that follows */
	struct rs_control *rs;
	struct page *page;		/* the last block read, and then the corrected one */
	u8 *damaged;			/* the block to correct, as it was read */
	u8 *syndromes;			/* for each root, a byte for each codeword */
	int erasures[VERITY_MAX_ROOTS];	/* the rows that are known to be wrong */
	unsigned int nr_erasures;	/* may be more than that holds */
};

static int verity_check_fec_table(struct verity_volume *v, u64 *columns)
{
	u64 hash_blocks = bdev_nr_bytes(v->hash_dev->bdev) >> v->hash_bits;
	u64 parity_blocks = bdev_nr_bytes(v->fec_dev->bdev) >> v->data_bits;

	if (v->data_bits != v->hash_bits)
		return verity_refuse(v, -EINVAL, "Block sizes must match to use FEC");
	if (bdev_logical_block_size(v->fec_dev->bdev) > 1 << v->data_bits)
		return verity_refuse(v, -EINVAL, "FEC device has sectors larger than a block");
	if (v->fec_roots < VERITY_MIN_ROOTS || v->fec_roots > VERITY_MAX_ROOTS)
		return verity_refuse(v, -EINVAL, "Invalid fec_roots: it must be from 2 to 24");
	if (v->data_blocks > bdev_nr_bytes(v->data_dev->bdev) >> v->data_bits)
		return verity_refuse(v, -E2BIG, "Data device is too small");
	if (v->fec_blocks < v->data_blocks + (v->hash_end - v->hash_start))
		return verity_refuse(v, -EINVAL, "Invalid fec_blocks: it must cover data and tree");
	if (v->fec_blocks - v->data_blocks > hash_blocks - v->hash_start)
		return verity_refuse(v, -E2BIG, "Hash device is too small for fec_blocks");

	*columns = DIV_ROUND_UP_ULL(v->fec_blocks, VERITY_CODEWORD_SIZE - (u32)v->fec_roots);
	if (v->fec_start > parity_blocks || *columns * v->fec_roots > parity_blocks - v->fec_start)
		return verity_refuse(v, -E2BIG, "FEC device is too small");
	return 0;
}

/* On failure, what has been allocated so far stays in @v for verity_close_fec(). */
int verity_open_fec(struct verity_volume *v)
{
	const struct rs_codec *field;
	struct verity_fec *fec;
	unsigned int root, x;
	u64 columns;
	int err;

	if (!v->fec_dev)
		return 0;
	err = verity_check_fec_table(v, &columns);
	if (err)
		return err;

	v->fec = kzalloc(sizeof(*fec), GFP_KERNEL);
	fec = v->fec;
	if (!fec)
		return verity_refuse(v, -ENOMEM, "Cannot allocate FEC structure");
	fec->roots = v->fec_roots;
	fec->rows = VERITY_CODEWORD_SIZE - fec->roots;
	fec->size = 1 << v->data_bits;
	fec->columns = columns;
	mutex_init(&fec->lock);

	fec->rs = init_rs(8, 0x11d, 0, 1, fec->roots);
	fec->page = alloc_page(GFP_KERNEL);
	fec->damaged = kmalloc(fec->size, GFP_KERNEL);
	fec->syndromes = kvcalloc(fec->roots, fec->size, GFP_KERNEL);
	if (!fec->rs || !fec->page || !fec->damaged || !fec->syndromes)
		return verity_refuse(v, -ENOMEM, "Cannot allocate FEC buffers");

	field = fec->rs->codec;
	for (root = 0; root < fec->roots; root++) {
		for (x = 1; x < 256; x++)
			fec->times_root[root][x] =
				field->alpha_to[(field->index_of[x] + root) % VERITY_CODEWORD_SIZE];
	}
	return 0;
}

void verity_close_fec(struct verity_volume *v)
{
	struct verity_fec *fec = v->fec;

	if (!fec)
		return;
	free_rs(fec->rs);
	if (fec->page)
		__free_page(fec->page);
	kfree(fec->damaged);
	kvfree(fec->syndromes);
	kfree(fec);
}

/* Put covered block @index into fec->page.  Return false if it is known to be wrong. */
static bool verity_load_row(struct verity_request *req, u64 index)
{
	struct verity_volume *v = req->v;
	bool is_data = index < v->data_blocks, known;
	u64 number = is_data ? index : index - v->data_blocks + v->hash_start;
	u8 *block = page_address(v->fec->page), wanted[BLAKE3_HASH_SIZE];
	unsigned int size = v->fec->size;
	struct dm_buffer *buffer;

	memset(block, 0, size);
	if (index >= v->fec_blocks)
		return true;

	/* The cache may have a hash block that is no longer right on the disk. */
	buffer = is_data ? NULL : verity_cached_hash_block(v, number);
	if (buffer) {
		memcpy(block, dm_bufio_get_block_data(buffer), size);
		dm_bufio_release(buffer);
		return true;
	}

	known = !verity_find_digest(req, is_data ? VERITY_DATA_BLOCK : VERITY_HASH_BLOCK, number,
				    wanted);
	if (known && verity_expects_zeros(v, wanted))
		return true;
	if (verity_read_block(req, is_data ? v->data_dev : v->hash_dev, number, v->fec->page))
		return false;
	return !known || verity_block_matches(req, block, size, wanted);
}

/* Find the syndromes and the erasures of a column, and keep its block in row @target. */
static int verity_read_column(struct verity_request *req, u64 column, unsigned int target)
{
	struct verity_volume *v = req->v;
	struct verity_fec *fec = v->fec;
	unsigned int size = fec->size, roots = fec->roots, row, root, i;
	const u8 *block = page_address(fec->page);
	int err;

	memset(fec->syndromes, 0, roots * size);
	fec->nr_erasures = 0;

	for (row = 0; row < fec->rows; row++) {
		if (!verity_load_row(req, row * fec->columns + column) &&
		    fec->nr_erasures++ < roots)
			fec->erasures[fec->nr_erasures - 1] = row;
		if (row == target)
			memcpy(fec->damaged, block, size);

		for (root = 0; root < roots; root++) {
			const u8 *times_root = fec->times_root[root];
			u8 *sums = fec->syndromes + root * size;

			for (i = 0; i < size; i++)
				sums[i] = times_root[sums[i]] ^ block[i];
		}
		cond_resched();
	}

	for (row = 0; row < roots; row++) {
		err = verity_read_block(req, v->fec_dev, v->fec_start + column * roots + row,
					fec->page);
		if (err)
			return err;
		for (i = 0; i < size; i++) {
			u8 *sum = fec->syndromes + (row * size + i) / roots;

			for (root = 0; root < roots; root++, sum += size)
				*sum = fec->times_root[root][*sum] ^ block[i];
		}
	}
	return 0;
}

/*
 * Decode row @target into fec->page.  Return the number of wrong bytes in the
 * column, or -EBADMSG.  The decoder can be misled, by chance or by design, so
 * the result counts only if it has the digest @wanted.
 */
static int verity_decode(struct verity_request *req, unsigned int target, unsigned int nr_erasures,
			 const u8 *wanted)
{
	struct verity_fec *fec = req->v->fec;
	u16 syndromes[VERITY_MAX_ROOTS], changes[VERITY_MAX_ROOTS];
	int rows[VERITY_MAX_ROOTS], errors = 0, n;
	u8 *block = page_address(fec->page);
	unsigned int root, i;

	for (i = 0; i < fec->size; i++) {
		/* The library takes their logarithms, and replaces the erasures by the errors. */
		for (root = 0; root < fec->roots; root++)
			syndromes[root] =
				fec->rs->codec->index_of[fec->syndromes[root * fec->size + i]];
		memcpy(rows, fec->erasures, sizeof(rows));
		n = decode_rs8(fec->rs, NULL, NULL, fec->rows, syndromes, nr_erasures, rows, 0,
			       changes);
		if (n < 0)
			return -EBADMSG;

		errors += n;
		block[i] = fec->damaged[i];
		while (n--) {
			if (rows[n] == target)
				block[i] ^= changes[n];
		}
		cond_resched();
	}
	return verity_block_matches(req, block, fec->size, wanted) ? errors : -EBADMSG;
}

/* Rebuild covered block @index, which has the digest @wanted, in fec->page. */
static bool verity_fec_correct(struct verity_request *req, u64 index, const u8 *wanted)
{
	struct verity_volume *v = req->v;
	struct verity_fec *fec = v->fec;
	u64 column;
	unsigned int row = div64_u64_rem(index, fec->columns, &column);
	int ret = verity_read_column(req, column, row);

	if (ret) {
		DMERR_LIMIT("%s: FEC %llu: parity read failed: %d", v->data_dev->name, index, ret);
		return false;
	}

	/*
	 * A root makes up for an erasure, while any other error takes two.  But
	 * an erasure counts in every codeword, even if few of its bytes are wrong.
	 */
	ret = verity_decode(req, row, 0, wanted);
	if (ret < 0 && fec->nr_erasures <= fec->roots)
		ret = verity_decode(req, row, fec->nr_erasures, wanted);
	if (ret < 0) {
		DMERR_LIMIT("%s: FEC %llu: failed to correct (%u erasures)", v->data_dev->name,
			    index, fec->nr_erasures);
		return false;
	}
	DMWARN_LIMIT("%s: FEC %llu: corrected %d errors", v->data_dev->name, index, ret);
	atomic64_inc(&v->corrected_blocks);
	return true;
}

/* Write the right contents of data block @block to @out, if parity allows. */
bool verity_fec_data_block(struct verity_request *req, u64 block, const u8 *wanted, u8 *out)
{
	struct verity_fec *fec = req->v->fec;
	bool corrected;

	if (!fec)
		return false;

	mutex_lock(&fec->lock);
	corrected = verity_fec_correct(req, block, wanted);
	if (corrected)
		memcpy(out, page_address(fec->page), fec->size);
	mutex_unlock(&fec->lock);
	return corrected;
}

/* Put the right contents of hash block @number into the cache, and get it, or return NULL. */
struct dm_buffer *verity_fec_hash_block(struct verity_request *req, u64 number, const u8 *wanted)
{
	struct verity_volume *v = req->v;
	struct dm_buffer *buffer;

	if (!v->fec)
		return NULL;

	mutex_lock(&v->fec->lock);
	/* The last holder of the lock may have come for the same block. */
	buffer = verity_cached_hash_block(v, number);
	if (!buffer && verity_fec_correct(req, v->data_blocks + (number - v->hash_start), wanted))
		buffer = verity_replace_hash_block(v, number, page_address(v->fec->page));
	mutex_unlock(&v->fec->lock);
	return buffer;
}

#else /* !VERITY_HAS_DECODE_RS8 */

int verity_open_fec(struct verity_volume *v)
{
	if (!v->fec_dev)
		return 0;
	return verity_refuse(v, -EINVAL, "FEC needs a kernel with CONFIG_DM_VERITY_FEC");
}

void verity_close_fec(struct verity_volume *v)
{
}

bool verity_fec_data_block(struct verity_request *req, u64 block, const u8 *wanted, u8 *out)
{
	return false;
}

struct dm_buffer *verity_fec_hash_block(struct verity_request *req, u64 number, const u8 *wanted)
{
	return NULL;
}

#endif /* VERITY_HAS_DECODE_RS8 */
