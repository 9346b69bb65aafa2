// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Which CPUs check a request.
 *
 * A request stays on the CPU where it completed, which is the quickest to get
 * started, unless that CPU has an earlier request to check.  Then it goes to an
 * unbound worker, for which the scheduler finds a free CPU.
 *
 * If CPUs are left over, a large request is also cut into pieces.  Its worker
 * and some helpers each take the next piece until there is none.  Whoever ends
 * the last piece finishes the request, and checks all of it again if any piece
 * did not pass.  So no worker waits for another, which under memory pressure
 * might never start.  A helper that comes too late does not touch the request.
 */
#include <linux/bio.h>
#include <linux/refcount.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "dm/verity.h"

#define VERITY_PIECE_SIZE	SZ_64K
/* Waking another CPU pays if it gets about this many bytes to hash. */
#define VERITY_SHARE_SIZE	SZ_256K
#define VERITY_MAX_HELPERS	7

struct verity_split {
	struct verity_request *req;	/* may be used only while a piece is unfinished */
	unsigned int pieces;
	atomic_t taken, unfinished;
	bool failed;
	refcount_t users;
	struct verity_helper {
		struct work_struct work;
		struct verity_split *split;
	} helpers[];
};

/* The requests of all volumes that workers have yet to finish, and those from each CPU. */
static atomic_t verity_backlog;
static DEFINE_PER_CPU(atomic_t, verity_cpu_backlog);

static void verity_finish(struct verity_request *req)
{
	verity_check(req);
	atomic_dec(per_cpu_ptr(&verity_cpu_backlog, req->cpu));
	atomic_dec(&verity_backlog);
	req->finished = true;
	bio_endio(req->bio);
}

static bool verity_pass_piece(struct verity_request *req, unsigned int piece_nr)
{
	struct bvec_iter at = req->next;
	struct verity_leaf leaf;
	bool passed = true;

	bio_advance_iter(req->bio, &at, piece_nr * VERITY_PIECE_SIZE);
	at.bi_size = min_t(unsigned int, at.bi_size, VERITY_PIECE_SIZE);
	while (passed && at.bi_size) {
		if (verity_get_leaf(req, verity_block_at(req->v, &at), NULL, &leaf))
			return false;
		passed = verity_pass_leaf(req, &at, &leaf);
		verity_put_leaf(&leaf);
	}
	return passed;
}

static void verity_take_pieces(struct verity_split *split)
{
	struct verity_request *req = split->req;
	unsigned int piece_nr;

	while ((piece_nr = atomic_fetch_inc(&split->taken)) < split->pieces) {
		if (!READ_ONCE(split->failed) && !verity_pass_piece(req, piece_nr))
			WRITE_ONCE(split->failed, true);

		/* This is a full barrier, so the last worker sees what all the others found. */
		if (atomic_dec_and_test(&split->unfinished)) {
			if (!READ_ONCE(split->failed))
				req->next.bi_size = 0;
			verity_finish(req);
		}
	}
	if (refcount_dec_and_test(&split->users))
		kfree(split);
}

static void verity_help(struct work_struct *work)
{
	verity_take_pieces(container_of(work, struct verity_helper, work)->split);
}

static int verity_count_helpers(const struct verity_request *req)
{
	int shares = req->next.bi_size / VERITY_SHARE_SIZE;

	/*
	 * Pieces cannot share the request's one hash context, nor mark blocks as
	 * checked in order.  The last test is for pages that are larger than a piece.
	 */
	if (req->bio->bi_status || verity_salt_is_last(req->v) || req->v->checked ||
	    1 << req->v->data_bits > VERITY_PIECE_SIZE)
		return 0;
	return min3(shares - 1, (int)num_online_cpus() - atomic_read(&verity_backlog),
		    VERITY_MAX_HELPERS);
}

static void verity_work(struct work_struct *work)
{
	struct verity_request *req = container_of(work, struct verity_request, work);
	struct workqueue_struct *wq = req->v->unbound_wq;
	int helpers = verity_count_helpers(req), i;
	struct verity_split *split = NULL;

	if (helpers > 0)
		split = kzalloc(struct_size(split, helpers, helpers),
				GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN);
	if (!split) {
		verity_finish(req);
		return;
	}

	split->req = req;
	split->pieces = DIV_ROUND_UP(req->next.bi_size, VERITY_PIECE_SIZE);
	atomic_set(&split->unfinished, split->pieces);
	refcount_set(&split->users, helpers + 1);
	for (i = 0; i < helpers; i++) {
		split->helpers[i].split = split;
		INIT_WORK(&split->helpers[i].work, verity_help);
		queue_work(wq, &split->helpers[i].work);
	}
	verity_take_pieces(split);
}

/* Have workers check and complete a request.  This may be called in any context. */
void verity_queue(struct verity_request *req)
{
	struct workqueue_struct *wq = req->v->local_wq;

	req->cpu = raw_smp_processor_id();
	atomic_inc(&verity_backlog);
	if (atomic_fetch_inc(per_cpu_ptr(&verity_cpu_backlog, req->cpu)) && num_online_cpus() > 1)
		wq = req->v->unbound_wq;

	INIT_WORK(&req->work, verity_work);
	queue_work(wq, &req->work);
}
