// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The way of a read through the target.  The data device fills the reader's
 * pages, and they are checked before the request completes.
 *
 * Waking a worker costs more than hashing a few blocks, so a small read is
 * checked where it completes, which may be a softirq.  Its digests are copied
 * out of the cache when it is submitted.  The completion therefore takes no
 * lock, and the cache can keep locks that sleep.
 */
#include <linux/bio.h>
#include <linux/ioprio.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>

#include "dm/verity.h"

/* A 32-bit kernel has half the stack, and one block takes half as much of it as a batch. */
#define VERITY_SMALL_BATCH	(IS_ENABLED(CONFIG_64BIT) ? VERITY_SMALL_BLOCKS : 1)

static unsigned int small_read_bytes = SZ_32K;
module_param(small_read_bytes, uint, 0644);
MODULE_PARM_DESC(small_read_bytes, "Largest read to check without a worker, up to 8 blocks");

static bool verity_is_small(const struct verity_request *req)
{
	/* There, completions run at a real-time priority, ahead of tasks that need the CPU. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !verity_has(req->v, VERITY_TRY_VERIFY_IN_TASKLET))
		return false;

	return req->next.bi_size >> req->v->data_bits <= VERITY_SMALL_BLOCKS &&
	       req->next.bi_size <= READ_ONCE(small_read_bytes) &&
	       IOPRIO_PRIO_CLASS(req->bio->bi_ioprio) != IOPRIO_CLASS_IDLE;
}

/* Copy the digests of data blocks @first to @end - 1, if the cache has them all. */
static bool verity_copy_digests(struct verity_request *req, u64 first, u64 end)
{
	struct verity_leaf leaf;
	u64 block, n;

	for (block = first; block < end; block += n) {
		n = 1;
		if (verity_was_checked(req, block))
			continue;
		if (!verity_get_cached_leaf(req->v, block, &leaf))
			return false;
		n = min(end, leaf.last + 1) - block;
		memcpy(req->digests + (block - first), leaf.digests + (block - leaf.first),
		       n * BLAKE3_HASH_SIZE);
		verity_put_leaf(&leaf);
	}
	return true;
}

int verity_map(struct dm_target *ti, struct bio *bio)
{
	struct verity_request *req = dm_per_bio_data(bio, ti->per_io_data_size);
	struct verity_volume *v = ti->private;
	u64 first, end;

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
	end = first + (bio->bi_iter.bi_size >> v->data_bits);
	/* Device-mapper keeps a request within the target, which is within the data. */
	if (WARN_ON_ONCE(end > v->data_blocks))
		return DM_MAPIO_KILL;

	req->v = v;
	req->bio = bio;
	req->next = bio->bi_iter;
	req->finished = false;
	req->has_digests = verity_is_small(req) && verity_copy_digests(req, first, end);
	if (!req->has_digests && end > first)
		verity_prefetch(v, first, end - 1, bio->bi_ioprio);
	return DM_MAPIO_REMAPPED;
}

/* A disk that is memory completes a read on top of whatever the reader has on its stack. */
static bool verity_stack_is_deep(void)
{
	void *frame = __builtin_frame_address(0);

	return object_is_on_stack(frame) &&
	       abs(frame - (void *)end_of_stack(current)) < THREAD_SIZE * 5 / 8;
}

static bool verity_pass_small(struct verity_request *req)
{
	unsigned int count = req->next.bi_size >> req->v->data_bits, i;

	/* Hashing takes several times as long without the vector registers. */
	if (!verity_may_use_simd() || verity_stack_is_deep())
		return false;

	for (i = 0; i < count; i += VERITY_SMALL_BATCH) {
		if (!verity_pass_batch(req, &req->next, req->digests + i,
				       min_t(unsigned int, count - i, VERITY_SMALL_BATCH)))
			return false;
	}
	return true;
}

static void verity_softirq_work(struct work_struct *work)
{
	struct verity_request *req = container_of(work, struct verity_request, work);

	if (verity_pass_small(req)) {
		req->finished = true;
		bio_endio(req->bio);
	} else {
		verity_queue(req);
	}
}

/* This runs when the device has read a request, and again if a work item has checked it. */
int verity_end_io(struct dm_target *ti, struct bio *bio, blk_status_t *status)
{
	struct verity_request *req = dm_per_bio_data(bio, ti->per_io_data_size);
	struct workqueue_struct *softirq_wq = VERITY_SOFTIRQ_WQ;

	if (req->finished)
		return DM_ENDIO_DONE;

	if (req->has_digests && !*status && !need_resched()) {
		if (!in_hardirq() && !irqs_disabled()) {
			if (verity_pass_small(req))
				return DM_ENDIO_DONE;
		} else if (softirq_wq) {
			INIT_WORK(&req->work, verity_softirq_work);
			queue_work(softirq_wq, &req->work);
			return DM_ENDIO_INCOMPLETE;
		}
	}
	verity_queue(req);
	return DM_ENDIO_INCOMPLETE;
}
