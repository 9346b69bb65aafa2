// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Comparing a request's data blocks with their digests, in batches.
 *
 * A block passes if it can go to the reader as it is.  Nothing here writes to
 * the request or reports a fault, so several CPUs can work on one request.
 */
#include <linux/bio.h>
#include <linux/highmem.h>

#include "dm/verity.h"

static bool verity_is_zeros(struct bio_vec *block, unsigned int size)
{
	const u8 *data = bvec_kmap_local(block);
	bool zeros = !memchr_inv(data, 0, size);

	kunmap_local(data);
	return zeros;
}

/*
 * Move @at past @count blocks, which is at most VERITY_BATCH, and return true.
 * If one of them does not pass, stop at it and return false.  This does not sleep.
 */
bool verity_pass_batch(struct verity_request *req, struct bvec_iter *at,
		       const u8 wanted[][BLAKE3_HASH_SIZE], unsigned int count)
{
	struct verity_volume *v = req->v;
	unsigned int size = 1 << v->data_bits, n = 0, passed, i;
	u8 digests[VERITY_BATCH][BLAKE3_HASH_SIZE];
	u64 first = verity_block_at(v, at);
	const u8 *data[VERITY_BATCH];
	struct bvec_iter iter = *at;
	u8 places[VERITY_BATCH];

	for (passed = 0; passed < count; passed++, bio_advance_iter(req->bio, &iter, size)) {
		struct bio_vec block = bio_iter_iovec(req->bio, iter);

		if (verity_was_checked(req, first + passed))
			continue;
		/* It crosses a page. */
		if (block.bv_len < size)
			break;

		if (!verity_expects_zeros(v, wanted[passed])) {
			places[n] = passed;
			data[n++] = bvec_kmap_local(&block);
		} else if (!verity_is_zeros(&block, size)) {
			break;
		}
	}

	verity_hash_blocks(v, req->ctx, data, size, n, digests);
	for (i = n; i--;)
		kunmap_local(data[i]);

	for (i = 0; i < n; i++) {
		if (memcmp(digests[i], wanted[places[i]], BLAKE3_HASH_SIZE)) {
			bio_advance_iter(req->bio, at, places[i] * size);
			return false;
		}
		verity_mark_checked(req, first + places[i]);
	}
	*at = iter;
	return passed == count;
}

/* Likewise for all the blocks of @at that @leaf covers.  This may sleep. */
bool verity_pass_leaf(struct verity_request *req, struct bvec_iter *at,
		      const struct verity_leaf *leaf)
{
	u64 block = verity_block_at(req->v, at);
	u64 end = min(leaf->last + 1, block + (at->bi_size >> req->v->data_bits));

	for (; block < end; block += VERITY_BATCH) {
		if (!verity_pass_batch(req, at, leaf->digests + (block - leaf->first),
				       min_t(u64, end - block, VERITY_BATCH)))
			return false;
		cond_resched();
	}
	return true;
}
