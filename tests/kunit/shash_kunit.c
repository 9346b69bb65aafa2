// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The shash driver: every sequence of calls gives the right digest or an error.
 */
#include <linux/mm.h>
#include <linux/vmstat.h>

#include "module/slots.h"
#include "common.h"

#define BOUND		(255 * SZ_1K)
#define LONG_LEN	(BOUND + 5000)
#define TFM_BUFFERS	(BLAKE3_TFM_MAX_BUFFERS * BLAKE3_BUFFER_SIZE)

#define OK(call)		KUNIT_ASSERT_EQ(test, call, 0)
#define REFUSED(call, err)	KUNIT_ASSERT_EQ(test, call, -(err))

/* Streams hash the noise from its start, so a position says what they hold. */
static void feed(struct kunit *test, struct shash_desc *desc, u32 from, u32 to, u32 piece)
{
	for (; from < to; from += piece)
		OK(crypto_shash_update(desc, noise + from, min(piece, to - from)));
}

static struct shash_desc *new_stream(struct kunit *test, struct crypto_shash *tfm, u32 len)
{
	struct shash_desc *desc = test_desc(test, tfm);

	OK(crypto_shash_init(desc));
	feed(test, desc, 0, len, SZ_4K);
	return desc;
}

static struct shash_desc *copy_of(struct kunit *test, const struct shash_desc *desc)
{
	return memcpy(test_desc(test, desc->tfm), desc,
		      sizeof(*desc) + crypto_shash_descsize(desc->tfm));
}

static void finish_as(struct kunit *test, struct shash_desc *desc, struct ref_hash ref,
		      u32 from, u32 to)
{
	u8 got[32];

	OK(crypto_shash_finup(desc, noise + from, to - from, got));
	expect_reference(test, got, &ref, noise, to);
}

static void finish(struct kunit *test, struct shash_desc *desc, u32 from, u32 to)
{
	finish_as(test, desc, ref_plain(), from, to);
}

/*
 * An update of a lost stream seems to work.  Whatever asks for a result gets
 * @err and no digest, and once the stream is finished it gets -EINVAL.
 */
static void expect_lost(struct kunit *test, struct shash_desc *desc, int err)
{
	u8 *out = kunit_kzalloc(test, crypto_shash_statesize(desc->tfm), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, out);
	OK(crypto_shash_update(desc, noise, 1));
	OK(crypto_shash_update(desc, noise, LONG_LEN));
	REFUSED(crypto_shash_export(desc, out), err);
	KUNIT_ASSERT_NULL(test, memchr_inv(out, 0, crypto_shash_statesize(desc->tfm)));
	/* Given input, -ESTALE would be the end of the tfm. */
	REFUSED(crypto_shash_finup(desc, noise, err != ESTALE, out), err);
	REFUSED(crypto_shash_final(desc, out), EINVAL);
	/* Where AF_ALG may pass the output on in spite of the error, it is random. */
	KUNIT_ASSERT_EQ(test, !!memchr_inv(out, 0, 32), err == ESTALE);
}

static void try_every_route(struct kunit *test, struct crypto_shash *tfm, struct ref_hash ref)
{
	static const u32 lens[] = { 0, 1, 1024, 4128, 8256, 8257, 40000, BOUND, BOUND + 1 };
	struct shash_desc *desc = test_desc(test, tfm);
	u8 want[32], got[4][32];

	KUNIT_EXPECT_EQ(test, crypto_shash_digestsize(tfm), 32);
	KUNIT_EXPECT_EQ(test, crypto_shash_blocksize(tfm), 64);
	for (int i = 0; i < ARRAY_SIZE(lens); i++) {
		u32 len = lens[i], cut = random_len(len);

		OK(crypto_shash_digest(desc, noise, len, got[0]));
		OK(crypto_shash_init(desc));
		OK(crypto_shash_update(desc, noise, len));
		OK(crypto_shash_final(desc, got[1]));
		OK(crypto_shash_init(desc));
		feed(test, desc, 0, len, SZ_4K);
		OK(crypto_shash_final(desc, got[2]));
		OK(crypto_shash_init(desc));
		feed(test, desc, 0, cut, 333);
		OK(crypto_shash_finup(desc, noise + cut, len - cut, got[3]));

		ref_output(&ref, noise, len, 0, want, 32);
		for (int route = 0; route < ARRAY_SIZE(got); route++)
			expect_digest(test, got[route], want, len);
		KUNIT_ASSERT_NULL(test, memchr_inv(shash_desc_ctx(desc), 0,
						   crypto_shash_descsize(tfm)));
	}
}

static void every_name_and_route(struct kunit *test)
{
	struct crypto_shash *tfm = test_tfm(test, "blake3");

	try_every_route(test, tfm, ref_plain());
	OK(crypto_shash_setkey(tfm, noise + 1, 32));
	try_every_route(test, tfm, ref_keyed(noise + 1));

	tfm = test_tfm(test, "blake3-keyed");
	OK(crypto_shash_setkey(tfm, noise + 2, 32));
	try_every_route(test, tfm, ref_keyed(noise + 2));

	tfm = test_tfm(test, "blake3-derive-key");
	OK(crypto_shash_setkey(tfm, noise + 3, 3000));
	try_every_route(test, tfm, ref_derive_key(noise + 3, 3000));
	OK(crypto_shash_setkey(tfm, noise, 0));
	finish_as(test, new_stream(test, tfm, 0), ref_derive_key(noise, 0), 0, 100);
}

static void expect_no_key(struct kunit *test, struct crypto_shash *tfm)
{
	struct shash_desc *desc = test_desc(test, tfm);
	u8 out[32];

	REFUSED(crypto_shash_init(desc), ENOKEY);
	REFUSED(crypto_shash_import(desc, noise), ENOKEY);
	REFUSED(crypto_shash_digest(desc, noise, 1, out), ENOKEY);
}

static void refuse_keys(struct kunit *test, struct crypto_shash *tfm)
{
	struct shash_desc *streams[] = {
		new_stream(test, tfm, 0), new_stream(test, tfm, 100),
		new_stream(test, tfm, LONG_LEN),
	};

	for (u32 len = 0; len <= 65; len += len == 31 ? 2 : 1) {
		REFUSED(crypto_shash_setkey(tfm, noise + 1, len), EINVAL);
		expect_no_key(test, tfm);
	}
	for (int i = 0; i < ARRAY_SIZE(streams); i++)
		expect_lost(test, streams[i], ENOKEY);

	OK(crypto_shash_setkey(tfm, noise, 32));
	finish_as(test, new_stream(test, tfm, 0), ref_keyed(noise), 0, 100);
}

static void bad_and_missing_keys(struct kunit *test)
{
	struct crypto_shash *optional = test_tfm(test, "blake3");
	struct crypto_shash *keyed = test_tfm(test, "blake3-keyed");

	expect_no_key(test, keyed);
	expect_no_key(test, test_tfm(test, "blake3-derive-key"));

	/* The first time there is no key to fall back on, and the second time there is. */
	refuse_keys(test, optional);
	refuse_keys(test, optional);
	OK(crypto_shash_setkey(keyed, noise, 32));
	refuse_keys(test, keyed);
}

static void key_changed_in_mid_stream(struct kunit *test)
{
	struct crypto_shash *tfm = test_tfm(test, "blake3");
	struct shash_desc *streams[] = {
		new_stream(test, tfm, 0), new_stream(test, tfm, 100),
		new_stream(test, tfm, SZ_64K), new_stream(test, tfm, LONG_LEN),
	};
	struct shash_desc *desc;

	OK(crypto_shash_setkey(tfm, noise, 32));
	for (int i = 0; i < ARRAY_SIZE(streams); i++)
		expect_lost(test, streams[i], EKEYREJECTED);

	desc = new_stream(test, tfm, 5000);
	OK(crypto_shash_setkey(tfm, noise, 32));
	finish_as(test, desc, ref_keyed(noise), 5000, 6000);
}

static void export_up_to_the_bound(struct kunit *test)
{
	static const u32 lens[] = { 0, 32, 1024, 2048, SZ_64K + 1, BOUND - 1023, BOUND - 1, BOUND };
	struct crypto_shash *tfm = test_tfm(test, "blake3");
	struct shash_desc *other = test_desc(test, test_tfm(test, "blake3"));
	size_t size = crypto_shash_statesize(tfm);
	u8 *state = test_alloc(test, PAGE_SIZE) + PAGE_SIZE - size;
	u8 *unaligned = test_alloc(test, size + 1) + 1;

	for (int i = 0; i < ARRAY_SIZE(lens); i++) {
		struct shash_desc *desc = new_stream(test, tfm, lens[i]);

		OK(crypto_shash_export(desc, state));
		finish(test, desc, lens[i], lens[i] + 1);

		OK(crypto_shash_import(other, state));
		feed(test, other, lens[i], lens[i] + 3000, 1000);
		finish(test, other, lens[i] + 3000, lens[i] + 3000);

		/* The route leaves no trace, and neither does the descriptor's past. */
		memset(shash_desc_ctx(other), 0xff, crypto_shash_descsize(tfm));
		OK(crypto_shash_init(other));
		OK(crypto_shash_update(other, noise, lens[i]));
		OK(crypto_shash_export(other, unaligned));
		KUNIT_ASSERT_MEMEQ(test, unaligned, state, size);
	}
}

static void export_beyond_the_bound(struct kunit *test)
{
	struct shash_desc *desc = new_stream(test, test_tfm(test, "blake3"), BOUND + 1);
	u8 *state = test_alloc(test, PAGE_SIZE);

	REFUSED(crypto_shash_export(desc, state), EOVERFLOW);
	KUNIT_EXPECT_NULL(test, memchr_inv(state, 0, PAGE_SIZE));
	finish(test, desc, BOUND + 1, LONG_LEN);
}

static void import_of_foreign_states(struct kunit *test)
{
	struct crypto_shash *tfm = test_tfm(test, "blake3");
	struct shash_desc *desc = new_stream(test, tfm, 100);
	u8 *state = test_alloc(test, PAGE_SIZE);

	REFUSED(crypto_shash_import(desc, state), EINVAL);
	expect_lost(test, desc, EINVAL);
	REFUSED(crypto_shash_import(desc, noise), EINVAL);
	REFUSED(crypto_shash_import(desc, shash_desc_ctx(new_stream(test, tfm, LONG_LEN))), EINVAL);

	OK(crypto_shash_export(new_stream(test, tfm, 100), state));
	OK(crypto_shash_setkey(tfm, noise, 32));
	REFUSED(crypto_shash_import(desc, state), EKEYREJECTED);
	expect_lost(test, desc, EINVAL);
}

static void use_after_final(struct kunit *test)
{
	struct crypto_shash *tfm = test_tfm(test, "blake3");

	for (u32 len = 0; len <= LONG_LEN; len += LONG_LEN) {
		struct shash_desc *desc = new_stream(test, tfm, len);

		finish(test, desc, len, len);
		expect_lost(test, desc, EINVAL);
		OK(crypto_shash_init(desc));
		finish(test, desc, 0, 10);
	}
}

static void copied_descriptors(struct kunit *test)
{
	struct crypto_shash *tfm = test_tfm(test, "blake3");
	struct shash_desc *desc = new_stream(test, tfm, BOUND), *copy = copy_of(test, desc);

	finish(test, desc, BOUND, LONG_LEN);
	finish(test, copy, BOUND, BOUND + 1000);

	/* Of two copies of a long stream, the first to be used goes on. */
	for (int moved = 0; moved < 2; moved++) {
		desc = new_stream(test, tfm, LONG_LEN);
		copy = copy_of(test, desc);
		if (moved)
			swap(desc, copy);
		feed(test, desc, LONG_LEN, LONG_LEN + 1, 1);
		expect_lost(test, copy, ESTALE);
		OK(crypto_shash_init(copy));
		finish(test, desc, LONG_LEN + 1, LONG_LEN + 2);
	}
}

/* The copy's slot has gone to a new stream of the same length, at the same address. */
static void copy_outlives_its_stream(struct kunit *test)
{
	struct shash_desc *desc = new_stream(test, test_tfm(test, "blake3"), LONG_LEN);
	struct shash_desc *copy = copy_of(test, desc);
	u8 out[32];

	OK(crypto_shash_init(desc));
	feed(test, desc, 0, LONG_LEN, SZ_4K);
	REFUSED(crypto_shash_final(copy, out), ESTALE);
	finish(test, desc, LONG_LEN, LONG_LEN);
}

/* A state at the bound, so that one more byte makes a long stream. */
static void *state_at_bound(struct kunit *test)
{
	void *state = test_alloc(test, PAGE_SIZE);

	OK(crypto_shash_export(new_stream(test, test_tfm(test, "blake3"), BOUND), state));
	return state;
}

static void make_long(struct kunit *test, struct shash_desc *desc, const void *state)
{
	OK(crypto_shash_import(desc, state));
	OK(crypto_shash_update(desc, noise + BOUND, 1));
}

/* Abandon @n long streams, each at an address of its own in @room. */
static void abandon(struct kunit *test, struct crypto_shash *tfm, const void *state,
		    void *room, int n)
{
	while (n--) {
		struct shash_desc *desc = room + n * __alignof__(*desc);

		desc->tfm = tfm;
		make_long(test, desc, state);
	}
}

static long slab_bytes(void)
{
	return global_node_page_state_pages(NR_SLAB_UNRECLAIMABLE_B) * PAGE_SIZE;
}

/* The allocator keeps some slabs in hand, and KASAN pads and withholds objects. */
static void expect_growth_under(struct kunit *test, long before, long most)
{
	kunit_info(test, "slab memory grew by %ld KiB\n", (slab_bytes() - before) / SZ_1K);
	if (!IS_ENABLED(CONFIG_KASAN))
		KUNIT_EXPECT_LE(test, slab_bytes() - before, most + SZ_1M);
}

static void restarts_strand_nothing(struct kunit *test)
{
	struct crypto_shash *tfm = test_tfm(test, "blake3");
	struct shash_desc *oldest = new_stream(test, tfm, LONG_LEN), *desc = test_desc(test, tfm);
	void *state = state_at_bound(test);
	long before;
	u8 out[32];

	/* With the buffers all taken, the restarts have less to wipe. */
	abandon(test, tfm, state, test_alloc(test, SZ_4K), BLAKE3_TFM_MAX_BUFFERS);
	before = slab_bytes();
	for (int n = 0; n < 10000; n++) {
		make_long(test, desc, state);
		if (n % 3 == 1)
			OK(crypto_shash_init(desc));
		else if (n % 3 == 2)
			OK(crypto_shash_digest(desc, noise, 0, out));
	}
	expect_growth_under(test, before, 0);
	finish(test, oldest, LONG_LEN, LONG_LEN);
}

static void longest_idle_stream_loses_its_slot(struct kunit *test)
{
	struct crypto_shash *tfm = test_tfm(test, "blake3");
	struct shash_desc *busy = new_stream(test, tfm, LONG_LEN);
	struct shash_desc *idle = new_stream(test, tfm, LONG_LEN);
	void *state = state_at_bound(test);

	abandon(test, tfm, state, test_alloc(test, SZ_128K), BLAKE3_TFM_MAX_SLOTS - 2);
	feed(test, busy, LONG_LEN, LONG_LEN + 1, 1);
	finish(test, new_stream(test, tfm, LONG_LEN), LONG_LEN, LONG_LEN);
	expect_lost(test, idle, ESTALE);
	finish(test, busy, LONG_LEN + 1, LONG_LEN + 2);
}

static void abandoned_slots_are_limited_and_go_with_their_tfm(struct kunit *test)
{
	void *state = state_at_bound(test), *room = test_alloc(test, SZ_128K);
	struct crypto_shash *tfm = crypto_alloc_shash("blake3", 0, 0);
	long before = slab_bytes();

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, tfm);
	abandon(test, tfm, state, room, 2 * BLAKE3_TFM_MAX_SLOTS);
	expect_growth_under(test, before, BLAKE3_TFM_MAX_SLOTS * SZ_2K + TFM_BUFFERS);
	crypto_free_shash(tfm);
	expect_growth_under(test, before, 0);
}

/* Return a descriptor whose long stream has lost its slot to a copy. */
static struct shash_desc *lost_stream(struct kunit *test, struct crypto_shash *tfm)
{
	struct shash_desc *thief = new_stream(test, tfm, LONG_LEN), *desc = copy_of(test, thief);

	OK(crypto_shash_update(thief, noise, 1));
	return desc;
}

static void failure_that_may_be_hidden_ends_the_tfm(struct kunit *test)
{
	static const char * const names[] = { "blake3", "blake3-keyed", "hmac(blake3)" };
	static const u32 lens[] = { 0, 1, SZ_64K, LONG_LEN };
	u8 out[32];

	for (int i = 0; i < ARRAY_SIZE(names); i++) {
		struct crypto_shash *tfm = test_tfm(test, names[i]);
		struct crypto_shash *other = test_tfm(test, names[i]);
		struct shash_desc *begun[2];

		OK(crypto_shash_setkey(tfm, noise, 32));
		OK(crypto_shash_setkey(other, noise, 32));
		begun[0] = new_stream(test, tfm, 100);
		begun[1] = new_stream(test, tfm, LONG_LEN);
		REFUSED(crypto_shash_finup(lost_stream(test, tfm), noise, 1, out), ESTALE);

		REFUSED(crypto_shash_final(begun[0], out), ESTALE);
		REFUSED(crypto_shash_final(begun[1], out), ESTALE);
		for (int n = 0; n < ARRAY_SIZE(lens); n++) {
			OK(crypto_shash_setkey(tfm, noise + n, 32));
			REFUSED(crypto_shash_tfm_digest(tfm, noise, lens[n], out), ESTALE);
			OK(crypto_shash_tfm_digest(other, noise, lens[n], out));
		}
	}
}

/* This is how IMA and DRBD end a stream, on a tfm that they keep. */
static void failure_of_final_spares_the_tfm(struct kunit *test)
{
	struct crypto_shash *tfm = test_tfm(test, "blake3");
	struct shash_desc *desc = lost_stream(test, tfm);
	u8 out[32];

	REFUSED(crypto_shash_final(desc, out), ESTALE);
	OK(crypto_shash_init(desc));
	finish(test, desc, 0, 100);
	finish(test, new_stream(test, tfm, LONG_LEN), LONG_LEN, LONG_LEN + 1);
}

/* RFC 2104, with @buf as room for a padded key and the message. */
static void reference_hmac(u8 *buf, const u8 *key, u32 key_len, u32 len, u8 out[32])
{
	const struct ref_hash ref = ref_plain();
	u8 padded[64] = {};

	if (key_len > 64)
		ref_output(&ref, key, key_len, 0, padded, 32);
	else
		memcpy(padded, key, key_len);

	for (int i = 0; i < 64; i++)
		buf[i] = padded[i] ^ 0x36;
	memcpy(buf + 64, noise, len);
	ref_output(&ref, buf, 64 + len, 0, out, 32);

	for (int i = 0; i < 64; i++)
		buf[i] = padded[i] ^ 0x5c;
	memcpy(buf + 64, out, 32);
	ref_output(&ref, buf, 96, 0, out, 32);
}

static void under_hmac(struct kunit *test)
{
	static const u32 cases[][2] = {
		{ 0, 0 }, { 1, 960 }, { 32, 4096 }, { 64, SZ_64K }, { 65, 1 }, { 2000, LONG_LEN },
	};
	struct crypto_shash *tfm = test_tfm(test, "hmac(blake3)");
	u8 *buf = test_alloc(test, 64 + LONG_LEN), want[32], got[32];

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		u32 key_len = cases[i][0], len = cases[i][1];

		reference_hmac(buf, noise + 7, key_len, len, want);
		OK(crypto_shash_setkey(tfm, noise + 7, key_len));
		OK(crypto_shash_final(new_stream(test, tfm, len), got));
		expect_digest(test, got, want, len);
		OK(crypto_shash_tfm_digest(tfm, noise, len, got));
		expect_digest(test, got, want, len);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(every_name_and_route),
	KUNIT_CASE_SLOW(bad_and_missing_keys),
	KUNIT_CASE_SLOW(key_changed_in_mid_stream),
	KUNIT_CASE_SLOW(export_up_to_the_bound),
	KUNIT_CASE(export_beyond_the_bound),
	KUNIT_CASE_SLOW(import_of_foreign_states),
	KUNIT_CASE_SLOW(use_after_final),
	KUNIT_CASE_SLOW(copied_descriptors),
	KUNIT_CASE_SLOW(copy_outlives_its_stream),
	KUNIT_CASE_SLOW(restarts_strand_nothing),
	KUNIT_CASE_SLOW(longest_idle_stream_loses_its_slot),
	KUNIT_CASE_SLOW(abandoned_slots_are_limited_and_go_with_their_tfm),
	KUNIT_CASE_SLOW(failure_that_may_be_hidden_ends_the_tfm),
	KUNIT_CASE_SLOW(failure_of_final_spares_the_tfm),
	KUNIT_CASE(under_hmac),
	{}
};

BLAKE3_SUITE(shash, cases);
