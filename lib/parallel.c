// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * One large buffer on several CPUs.  The caller and some workers take subtrees
 * from a common counter, so a worker that is slow to start delays nobody.
 */
#include <blake3_compat.h>
#include <blake3_workers.h>
#include <crypto/blake3.h>

/* Long enough to hide the serial top of a subtree, short enough to share out. */
#define BLAKE3_PIECE_SIZE	SZ_256K
#define BLAKE3_ROUND_PIECES	256
#define BLAKE3_MAX_WORKERS	31

struct blake3_worker {
	struct work_struct work;
	struct blake3_round *round;
};

/* The pieces that follow what @ctx has absorbed.  It stands still meanwhile. */
struct blake3_round {
	const struct blake3_ctx *ctx;
	const u8 *in;
	unsigned int npieces;
	atomic_t next;
	struct blake3_worker workers[BLAKE3_MAX_WORKERS];
	struct blake3_subtree subtrees[];
};

static void blake3_take_pieces(struct blake3_round *round)
{
	unsigned int i;

	while ((i = atomic_fetch_inc(&round->next)) < round->npieces) {
		size_t offset = (size_t)i * BLAKE3_PIECE_SIZE;

		blake3_hash_subtree(round->ctx, round->ctx->len + offset,
				    round->in + offset, BLAKE3_PIECE_SIZE,
				    &round->subtrees[i]);
		cond_resched();
	}
}

static void blake3_work(struct work_struct *work)
{
	blake3_take_pieces(container_of(work, struct blake3_worker, work)->round);
}

/* Absorb @npieces pieces.  Return false, with nothing done, if memory is short. */
static bool blake3_absorb_round(struct blake3_ctx *ctx, const u8 *in,
				unsigned int npieces)
{
	unsigned int nworkers = min3(npieces, num_online_cpus(), BLAKE3_MAX_WORKERS + 1U) - 1;
	struct blake3_round *round;
	unsigned int i;

	round = kmalloc(struct_size(round, subtrees, npieces),
			GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (!round)
		return false;
	round->ctx = ctx;
	round->in = in;
	round->npieces = npieces;
	atomic_set(&round->next, 0);

	for (i = 0; i < nworkers; i++) {
		round->workers[i].round = round;
		INIT_WORK(&round->workers[i].work, blake3_work);
		queue_work(blake3_unbound_wq, &round->workers[i].work);
	}
	blake3_take_pieces(round);
	for (i = 0; i < nworkers; i++)
		cancel_work_sync(&round->workers[i].work);

	for (i = 0; i < npieces; i++)
		blake3_append_subtree(ctx, &round->subtrees[i]);
	kfree_sensitive(round);
	return true;
}

void blake3_update_parallel(struct blake3_ctx *ctx, const void *in, size_t len)
{
	might_sleep();

	while (len) {
		size_t npieces = min_t(size_t, len / BLAKE3_PIECE_SIZE, BLAKE3_ROUND_PIECES);
		size_t skew = ctx->len & (BLAKE3_PIECE_SIZE - 1);
		size_t n = npieces * BLAKE3_PIECE_SIZE;

		if (skew || npieces < 2 || !blake3_absorb_round(ctx, in, npieces)) {
			n = min_t(size_t, len, BLAKE3_PIECE_SIZE - skew);
			blake3_update(ctx, in, n);
			cond_resched();
		}
		in += n;
		len -= n;
	}
}
EXPORT_SYMBOL_GPL(blake3_update_parallel);
