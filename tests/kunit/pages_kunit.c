// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Input in pieces: as an array, a scatterlist and a bio.
 */
#include <linux/bio.h>
#include <linux/highmem.h>
#include <linux/scatterlist.h>

#include "common.h"

#define SEGMENTS	80
#define SEGMENT_ORDER	2
#define SEGMENT_ROOM	(PAGE_SIZE << SEGMENT_ORDER)

/* The message is the start of the noise, after a salt.  @sg and @vecs have the same segments. */
struct scattered {
	struct page *pages[SEGMENTS];
	struct scatterlist sg[SEGMENTS + 1];
	struct bio_vec vecs[SEGMENTS];
	struct bio bio;
	struct blake3_ctx start, ctx;
	struct ref_hash ref;
	size_t salt, len;
};

static void release(void *page)
{
	__free_pages(page, SEGMENT_ORDER);
}

static struct scattered *new_scattered(struct kunit *test)
{
	struct scattered *s = test_alloc(test, sizeof(*s));
	bool high = false;

	for (int i = 0; i < SEGMENTS; i++) {
		s->pages[i] = alloc_pages(GFP_HIGHUSER, SEGMENT_ORDER);
		KUNIT_ASSERT_NOT_NULL(test, s->pages[i]);
		KUNIT_ASSERT_FALSE(test, kunit_add_action_or_reset(test, release, s->pages[i]));
		high |= PageHighMem(s->pages[i]);
	}
	KUNIT_EXPECT_EQ(test, high, totalhigh_pages() != 0);
	return s;
}

/* Segments are whole pages, or else begin anywhere in their room and may span several. */
static void scatter(struct scattered *s, bool whole_pages)
{
	const int link = SEGMENTS / 3;

	s->ref = start_hash(&s->start);
	s->salt = below(2) * below(SZ_2K);
	blake3_update(&s->start, noise, s->salt);
	s->len = 0;

	sg_init_table(s->sg, ARRAY_SIZE(s->sg));
	sg_chain(s->sg, link + 1, s->sg + link + 1);
	for (int i = 0; i < SEGMENTS; i++) {
		u32 len = whole_pages ? SZ_4K : 1 + random_len(SZ_8K);
		u32 offset = whole_pages ? 0 : below(SEGMENT_ROOM - len + 1);

		for (u32 at = offset, n; at < offset + len; at += n, s->len += n) {
			n = min_t(u32, offset + len - at, PAGE_SIZE - offset_in_page(at));
			memcpy_to_page(s->pages[i] + at / PAGE_SIZE, offset_in_page(at),
				       noise + s->salt + s->len, n);
		}
		sg_set_page(&s->sg[i + (i >= link)], s->pages[i], len, offset);
		bvec_set_page(&s->vecs[i], s->pages[i], len, offset);
	}
	s->bio.bi_io_vec = s->vecs;
	s->bio.bi_iter = (struct bvec_iter) { .bi_size = s->len };
}

static void expect_message(struct kunit *test, struct scattered *s, const u8 *want)
{
	u8 got[32];

	blake3_final(&s->ctx, got);
	expect_digest(test, got, want, s->len);
}

static void pieces_cut_at_random(struct kunit *test)
{
	struct scattered *s = test_alloc(test, sizeof(*s));
	struct kvec *pieces = test_alloc(test, SEGMENTS * sizeof(*pieces));
	u8 *whole = test_alloc(test, SEGMENTS * SZ_4K), want[32];

	for (int round = 0; round < 10; round++) {
		s->ref = start_hash(&s->start);
		s->len = 0;
		for (int i = 0; i < SEGMENTS; i++) {
			size_t len = random_len(SZ_4K);

			pieces[i] = (struct kvec) { noise + NOISE_SIZE - len - 999 * i, len };
			memcpy(whole + s->len, pieces[i].iov_base, len);
			s->len += len;
		}
		ref_output(&s->ref, whole, s->len, 0, want, 32);
		for_each_backend() {
			s->ctx = s->start;
			blake3_updatev(&s->ctx, pieces, round);
			blake3_updatev(&s->ctx, pieces + round, SEGMENTS - round);
			expect_message(test, s, want);
		}
	}
}

/* Each is absorbed in two parts, which meet anywhere, and the second may stop short. */
static void scatterlists_and_bios(struct kunit *test)
{
	struct scattered *s = new_scattered(test);
	u8 want[32];

	for (int round = 0; round < 6; round++) {
		struct bvec_iter first, second;

		scatter(s, round < 2);
		first = s->bio.bi_iter;
		second = first;
		second.bi_size -= round % 2 * below(SZ_16K);
		first.bi_size = round ? below(second.bi_size) : 0;
		ref_output(&s->ref, noise, s->salt + second.bi_size, 0, want, 32);
		bio_advance_iter(&s->bio, &second, first.bi_size);

		for_each_backend() {
			s->ctx = s->start;
			KUNIT_EXPECT_EQ(test, blake3_update_sg(&s->ctx, s->sg, 0,
							       first.bi_size), 0);
			KUNIT_EXPECT_EQ(test, blake3_update_sg(&s->ctx, s->sg, first.bi_size,
							       second.bi_size), 0);
			expect_message(test, s, want);

			s->ctx = s->start;
			KUNIT_EXPECT_EQ(test, blake3_update_bio(&s->ctx, &s->bio, &first), 0);
			KUNIT_EXPECT_EQ(test, blake3_update_bio(&s->ctx, &s->bio, &second), 0);
			expect_message(test, s, want);
		}
	}
}

static void missing_input_is_refused(struct kunit *test)
{
	struct scattered *s = new_scattered(test);

	scatter(s, false);
	s->ctx = s->start;
	KUNIT_EXPECT_EQ(test, blake3_update_sg(&s->ctx, s->sg, 0, s->len + 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, blake3_update_sg(&s->ctx, s->sg, s->len, 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, blake3_update_sg(&s->ctx, s->sg, 2, SIZE_MAX), -EINVAL);
	KUNIT_EXPECT_EQ(test, blake3_update_sg(&s->ctx, s->sg, s->len, 0), 0);
	KUNIT_EXPECT_EQ(test, blake3_update_sg(&s->ctx, NULL, 0, 0), 0);
	s->bio.bi_opf = REQ_OP_WRITE_ZEROES;
	s->bio.bi_io_vec = NULL;
	KUNIT_EXPECT_EQ(test, blake3_update_bio(&s->ctx, &s->bio, &s->bio.bi_iter), -EINVAL);
	KUNIT_EXPECT_MEMEQ(test, &s->ctx, &s->start, sizeof(s->ctx));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(pieces_cut_at_random),
	KUNIT_CASE(scatterlists_and_bios),
	KUNIT_CASE(missing_input_is_refused),
	{}
};

BLAKE3_SUITE(pages, cases);
