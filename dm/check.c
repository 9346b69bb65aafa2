// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The verdict on a request.  Blocks are judged in ascending order, so a request
 * fails at the same block as it would with the kernel's own target.
 *
 * A direct read can name the same memory for several blocks, and its owner can
 * write to that memory meanwhile.  Neither is corruption, so a block that does
 * not pass is read again into a page of our own before it is condemned.  It
 * follows that we write to the request, and that any write can change other
 * blocks.  Hence the rule: no digest is used if it was computed before a write.
 * A batch ends at the first block that needs one.
 */
#include <linux/bio.h>
#include <linux/highmem.h>

#include "dm/verity.h"

/* The next block is in several parts if it crosses a page. */
static struct bvec_iter verity_next_block(const struct verity_request *req)
{
	struct bvec_iter iter = req->next;

	iter.bi_size = 1 << req->v->data_bits;
	return iter;
}

/* Put the right contents into @page, from the request, from the disk or from parity. */
static bool verity_recover(struct verity_request *req, u64 block, const u8 *wanted,
			   struct page *page)
{
	unsigned int size = 1 << req->v->data_bits;
	u8 *copy = page_address(page);
	struct bvec_iter iter;
	struct bio_vec part;

	__bio_for_each_segment(part, req->bio, iter, verity_next_block(req))
		memcpy_from_bvec(copy + size - iter.bi_size, &part);

	if (verity_block_matches(req, copy, size, wanted) ||
	    (!verity_read_block(req, req->v->data_dev, block, page) &&
	     verity_block_matches(req, copy, size, wanted))) {
		verity_mark_checked(req, block);
		return true;
	}

	/* A corrected block is not marked as checked, since it is still wrong on the disk. */
	return verity_fec_data_block(req, block, wanted, copy);
}

/* Deal with the next block, which did not pass in a batch. */
static int verity_check_alone(struct verity_request *req, const u8 *wanted)
{
	struct verity_volume *v = req->v;
	u64 block = verity_block_at(v, &req->next);
	unsigned int size = 1 << v->data_bits;
	struct bvec_iter iter;
	struct bio_vec part;
	struct page *page;
	bool good;

	if (verity_expects_zeros(v, wanted)) {
		__bio_for_each_segment(part, req->bio, iter, verity_next_block(req))
			memzero_bvec(&part);
		return 0;
	}

	page = mempool_alloc(&v->spare_pages, GFP_NOIO);
	good = verity_recover(req, block, wanted, page);
	if (good) {
		__bio_for_each_segment(part, req->bio, iter, verity_next_block(req))
			memcpy_to_bvec(&part, page_address(page) + size - iter.bi_size);
	}
	mempool_free(page, &v->spare_pages);

	if (good)
		return 0;
	return req->bio->bi_status ? -EIO : verity_report_corruption(req, VERITY_DATA_BLOCK, block);
}

static struct dm_buffer *verity_rescue_hash_block(struct verity_request *req, u64 number,
						  const u8 *wanted, int err)
{
	struct dm_buffer *buffer = verity_fec_hash_block(req, number, wanted);
	const u8 *data;

	if (buffer)
		return buffer;
	if (err == -EBADMSG)
		err = verity_report_corruption(req, VERITY_HASH_BLOCK, number);
	if (err)
		return ERR_PTR(err);

	/* The table says to use it all the same.  It stays untrusted. */
	data = dm_bufio_read_with_ioprio(req->v->cache, number, &buffer, req->bio->bi_ioprio);
	return IS_ERR(data) ? ERR_CAST(data) : buffer;
}

/* Return 0, -EBADMSG for corruption, or another error for a block that cannot be read. */
static int verity_check_blocks(struct verity_request *req)
{
	struct verity_volume *v = req->v;
	u8 wanted[BLAKE3_HASH_SIZE];
	struct verity_leaf leaf;
	bool passed;
	int err;

	while (req->next.bi_size) {
		u64 block = verity_block_at(v, &req->next);

		/* A block that needs no check does not need its leaf either. */
		if (!verity_was_checked(req, block)) {
			err = verity_get_leaf(req, block, verity_rescue_hash_block, &leaf);
			if (err)
				return err;
			passed = verity_pass_leaf(req, &req->next, &leaf);
			if (!passed) {
				block = verity_block_at(v, &req->next);
				memcpy(wanted, leaf.digests[block - leaf.first], sizeof(wanted));
			}
			/* Correcting a block takes other leaves, and a task may hold only one. */
			verity_put_leaf(&leaf);
			if (passed)
				continue;

			err = verity_check_alone(req, wanted);
			if (err)
				return err;
			cond_resched();
		}
		bio_advance_iter(req->bio, &req->next, 1 << v->data_bits);
	}
	return 0;
}

/* Check what remains of a request, and set its status. */
void verity_check(struct verity_request *req)
{
	struct bio *bio = req->bio;
	int err = 0;

	/* Parity can make up for a failed read, which is not worth it for readahead. */
	if (!bio->bi_status ||
	    (req->v->fec && !(bio->bi_opf & REQ_RAHEAD) && !verity_is_shutting_down())) {
		err = verity_check_blocks(req);
		bio->bi_status = errno_to_blk_status(err);
	}
	if (bio->bi_status && err != -EBADMSG)
		verity_report_io_error(req);
}
