// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Scatterlists and bios, as pieces for blake3_updatev().
 */
#include <linux/bio.h>
#include <linux/highmem.h>
#include <linux/scatterlist.h>

#include "blake3_job.h"

/**
 * struct blake3_segments - the input that waits for the next blake3_updatev()
 * @ctx: the hash in progress
 * @len: length of the input that waits
 * @n: number of @pieces in use
 * @pieces: the segments.  With HIGHMEM, none ever waits.
 */
struct blake3_segments {
	struct blake3_ctx *ctx;
	size_t len;
	unsigned int n;
	struct kvec pieces[BLAKE3_MAX_LANES];
};

static void blake3_begin_segments(struct blake3_segments *segments, struct blake3_ctx *ctx)
{
	segments->ctx = ctx;
	segments->len = 0;
	segments->n = 0;
}

static void blake3_flush_segments(struct blake3_segments *segments)
{
	blake3_updatev(segments->ctx, segments->pieces, segments->n);
	blake3_begin_segments(segments, segments->ctx);
}

static void blake3_add_piece(struct blake3_segments *segments, u8 *in, size_t len)
{
	/* How much more input would end the widest job. */
	size_t rest = -(segments->ctx->len % BLAKE3_CHUNK_SIZE + segments->len) %
		      BLAKE3_BUFFER_SIZE;

	/* The array may be full before the next job is, so this is the best place to stop. */
	if (segments->n > ARRAY_SIZE(segments->pieces) / 2 && rest < len) {
		segments->pieces[segments->n++] = (struct kvec) { in, rest };
		blake3_flush_segments(segments);
		in += rest;
		len -= rest;
	}
	segments->pieces[segments->n++] = (struct kvec) { in, len };
	segments->len += len;
	if (segments->n == ARRAY_SIZE(segments->pieces))
		blake3_flush_segments(segments);
}

/*
 * A task can map only a few pages of high memory at once, and the caller may
 * need those.  One page is enough to fill the lanes of a 32-bit CPU.
 */
static void blake3_update_highmem(struct blake3_ctx *ctx, struct page *page, size_t offset,
				  size_t len)
{
	while (len) {
		u8 *in = kmap_local_page(pfn_to_page(page_to_pfn(page) + offset / PAGE_SIZE));
		size_t n = min_t(size_t, len, PAGE_SIZE - offset_in_page(offset));

		blake3_update(ctx, in + offset_in_page(offset), n);
		kunmap_local(in);
		offset += n;
		len -= n;
	}
}

/* A segment may begin and end beyond @page, in the pages that follow it. */
static void blake3_add_segment(struct blake3_segments *segments, struct page *page, size_t offset,
			       size_t len)
{
	if (IS_ENABLED(CONFIG_HIGHMEM))
		blake3_update_highmem(segments->ctx, page, offset, len);
	else
		blake3_add_piece(segments, page_address(page) + offset, len);
}

int blake3_update_sg(struct blake3_ctx *ctx, struct scatterlist *sg, size_t skip, size_t len)
{
	struct blake3_segments segments __uninitialized;

	if (skip + len < skip || sg_nents_for_len(sg, skip + len) < 0)
		return -EINVAL;

	blake3_begin_segments(&segments, ctx);
	for (; len; sg = sg_next(sg)) {
		size_t skipped = min_t(size_t, skip, sg->length);
		size_t n = min_t(size_t, len, sg->length - skipped);

		if (n)
			blake3_add_segment(&segments, sg_page(sg), sg->offset + skipped, n);
		skip -= skipped;
		len -= n;
	}
	blake3_flush_segments(&segments);
	return 0;
}
EXPORT_SYMBOL_GPL(blake3_update_sg);

int blake3_update_bio(struct blake3_ctx *ctx, struct bio *bio, const struct bvec_iter *start)
{
	struct blake3_segments segments __uninitialized;
	struct bvec_iter iter;
	struct bio_vec vec;

	if (start->bi_size && bio_no_advance_iter(bio))
		return -EINVAL;

	blake3_begin_segments(&segments, ctx);
	__bio_for_each_bvec(vec, bio, iter, *start)
		blake3_add_segment(&segments, vec.bv_page, vec.bv_offset, vec.bv_len);
	blake3_flush_segments(&segments);
	return 0;
}
EXPORT_SYMBOL_GPL(blake3_update_bio);
