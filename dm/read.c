// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Read requests.  The data device fills the reader's pages, and a worker then
 * checks them before the request completes.
 *
 * Blocks are hashed in batches, but judged one by one in ascending order, so a
 * request fails at the same block as it would with the kernel's own target.
 *
 * A direct read can name the same memory for several blocks, and its owner can
 * write to that memory meanwhile.  Neither is corruption, so a block that does
 * not match is read again into a page of our own before it is condemned.  It
 * follows that we write to the request, and that any write can change other
 * blocks.  Hence the rule: no digest is used if it was computed before a write.
 * Zero blocks are filled before their batch is hashed, and a second read ends
 * the batch.
 */
#include <linux/bio.h>
#include <linux/highmem.h>

#include "dm/verity.h"

/* With HIGHMEM, a task and the interrupts on top of it share 16 mappings. */
#define VERITY_BATCH	(IS_ENABLED(CONFIG_HIGHMEM) ? 4 : 16)

static u64 verity_block_at(const struct verity_volume *v, const struct bvec_iter *iter)
{
	return iter->bi_sector >> (v->data_bits - SECTOR_SHIFT);
}

/* The position of data block @block, which must not have been passed yet. */
static struct bvec_iter verity_position(const struct verity_request *req, u64 block)
{
	struct bvec_iter iter = req->next;

	bio_advance_iter(req->bio, &iter,
			 (block - verity_block_at(req->v, &iter)) << req->v->data_bits);
	return iter;
}

static bool verity_was_checked(const struct verity_volume *v, u64 block)
{
	return v->checked && test_bit(block, v->checked);
}

static void verity_mark_checked(struct verity_volume *v, u64 block)
{
	if (v->checked)
		set_bit(block, v->checked);
}

/* The one block at @start.  It is in several pieces if it crosses a page. */
static struct bvec_iter verity_one_block(const struct verity_volume *v, struct bvec_iter start)
{
	start.bi_size = 1 << v->data_bits;
	return start;
}

static int verity_read_again(struct verity_volume *v, sector_t sector, struct page *page)
{
	struct bio_vec bvec;
	struct bio bio;
	int err;

	bio_init(&bio, v->data_dev->bdev, &bvec, 1, REQ_OP_READ);
	bio.bi_iter.bi_sector = sector;
	__bio_add_page(&bio, page, 1 << v->data_bits, 0);
	err = submit_bio_wait(&bio);
	bio_uninit(&bio);
	return err;
}

/* Check the next block in a page of our own.  It failed in a batch, or crosses a page. */
static noinline int verity_check_alone(struct verity_request *req, const u8 *wanted)
{
	struct verity_volume *v = req->v;
	struct page *page = mempool_alloc(&v->spare_pages, GFP_NOIO);
	unsigned int size = 1 << v->data_bits;
	u64 block = verity_block_at(v, &req->next);
	u8 *copy = page_address(page);
	struct bvec_iter iter;
	struct bio_vec piece;
	bool good;

	__bio_for_each_segment(piece, req->bio, iter, verity_one_block(v, req->next))
		memcpy_from_bvec(copy + size - iter.bi_size, &piece);
	good = verity_block_matches(req, copy, size, wanted);

	if (!good && !verity_read_again(v, req->next.bi_sector, page))
		good = verity_block_matches(req, copy, size, wanted);
	if (good) {
		__bio_for_each_segment(piece, req->bio, iter, verity_one_block(v, req->next))
			memcpy_to_bvec(&piece, copy + size - iter.bi_size);
		verity_mark_checked(v, block);
	}
	mempool_free(page, &v->spare_pages);

	bio_advance_iter(req->bio, &req->next, size);
	return good ? 0 : verity_report_corruption(req, VERITY_DATA_BLOCK, block);
}

static bool verity_expects_zeros(const struct verity_volume *v, const u8 *wanted)
{
	return verity_has(v, VERITY_IGNORE_ZERO_BLOCKS) &&
	       !memcmp(wanted, v->zero_digest, BLAKE3_HASH_SIZE);
}

/* Check the next block, and as many after it as one batch and @leaf cover. */
static int verity_check_batch(struct verity_request *req, const struct verity_leaf *leaf)
{
	struct verity_volume *v = req->v;
	u8 digests[VERITY_BATCH][BLAKE3_HASH_SIZE];
	unsigned int size = 1 << v->data_bits, n = 0, i;
	struct bvec_iter at = req->next, iter;
	u64 block = verity_block_at(v, &at);
	unsigned int slots[VERITY_BATCH];
	const u8 *data[VERITY_BATCH];
	struct bio_vec piece;

	for (; at.bi_size && block <= leaf->last && n < VERITY_BATCH;
	     block++, bio_advance_iter(req->bio, &at, size)) {
		const u8 *wanted = leaf->digests[block - leaf->first];

		if (verity_was_checked(v, block))
			continue;
		if (verity_expects_zeros(v, wanted)) {
			__bio_for_each_segment(piece, req->bio, iter, verity_one_block(v, at))
				memzero_bvec(&piece);
			continue;
		}

		piece = bio_iter_iovec(req->bio, at);
		if (piece.bv_len < size) {
			if (n)
				break;
			req->next = at;
			return verity_check_alone(req, wanted);
		}
		slots[n] = block - leaf->first;
		data[n++] = bvec_kmap_local(&piece);
	}

	verity_hash_blocks(v, req->ctx, data, size, n, digests);
	for (i = n; i--;)
		kunmap_local(data[i]);

	for (i = 0; i < n; i++) {
		const u8 *wanted = leaf->digests[slots[i]];

		block = leaf->first + slots[i];
		if (memcmp(digests[i], wanted, BLAKE3_HASH_SIZE)) {
			req->next = verity_position(req, block);
			return verity_check_alone(req, wanted);
		}
		verity_mark_checked(v, block);
	}
	req->next = at;
	return 0;
}

/* Return 0, -EBADMSG for corruption, or the error from reading a hash block. */
static int verity_check_request(struct verity_request *req)
{
	struct verity_volume *v = req->v;
	struct verity_leaf leaf;
	int err = 0;

	while (!err && req->next.bi_size) {
		u64 block = verity_block_at(v, &req->next);

		/* A block that needs no check does not need its leaf either. */
		if (verity_was_checked(v, block)) {
			req->next = verity_position(req, block + 1);
			continue;
		}

		err = verity_get_leaf(req, block, &leaf);
		if (err)
			break;
		do {
			err = verity_check_batch(req, &leaf);
			cond_resched();
		} while (!err && req->next.bi_size && verity_block_at(v, &req->next) <= leaf.last);
		verity_put_leaf(&leaf);
	}
	return err;
}

static void verity_work(struct work_struct *work)
{
	struct verity_request *req = container_of(work, struct verity_request, work);
	struct bio *bio = req->bio;
	int err = 0;

	if (!bio->bi_status) {
		err = verity_check_request(req);
		bio->bi_status = errno_to_blk_status(err);
	}
	if (bio->bi_status && err != -EBADMSG)
		verity_report_io_error(req);

	req->finished = true;
	bio_endio(bio);
}

/* This runs twice for a request: when the device has read it, and when it has been checked. */
int verity_end_io(struct dm_target *ti, struct bio *bio, blk_status_t *status)
{
	struct verity_request *req = dm_per_bio_data(bio, ti->per_io_data_size);

	if (req->finished)
		return DM_ENDIO_DONE;

	INIT_WORK(&req->work, verity_work);
	queue_work(req->v->wq, &req->work);
	return DM_ENDIO_INCOMPLETE;
}

int verity_map(struct dm_target *ti, struct bio *bio)
{
	struct verity_request *req = dm_per_bio_data(bio, ti->per_io_data_size);
	struct verity_volume *v = ti->private;
	u64 first, blocks;

	if (bio_op(bio) != REQ_OP_READ)
		return DM_MAPIO_KILL;

	bio_set_dev(bio, v->data_dev->bdev);
	bio->bi_iter.bi_sector = dm_target_offset(ti, bio->bi_iter.bi_sector);
	if (!IS_ALIGNED(bio->bi_iter.bi_sector << SECTOR_SHIFT | bio->bi_iter.bi_size,
			1 << v->data_bits)) {
		DMERR_LIMIT("unaligned io");
		return DM_MAPIO_KILL;
	}

	first = verity_block_at(v, &bio->bi_iter);
	blocks = bio->bi_iter.bi_size >> v->data_bits;
	/* Device-mapper keeps a request within the target, which is within the data. */
	if (WARN_ON_ONCE(first + blocks > v->data_blocks))
		return DM_MAPIO_KILL;
	if (blocks)
		verity_prefetch(v, first, first + blocks - 1);

	req->v = v;
	req->bio = bio;
	req->next = bio->bi_iter;
	req->finished = false;
	return DM_MAPIO_REMAPPED;
}
