// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The C API, on every backend.
 */
#include "common.h"

/*
 * From the BLAKE3 team's implementation: plain, keyed and derived.  The input is
 * 0, 1, ..., 250, 0, 1, ...; the key is 32 bytes of that, and the context 100.
 */
static const struct {
	size_t len;
	const char *digests[3];
} answers[] = {
	{ 0, { "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262",
	       "73492b19995d71cdb1e9d74decc09809eb732f1b00bc95c27cb15f9dd4d6478f",
	       "b087a625f05477d61832ea82e7537a9f51bbda31f720a951c36d2bc9f41a9824" } },
	{ 1025, { "d00278ae47eb27b34faecf67b4fe263f82d5412916c1ffd97c8cb7fb814b8444",
		  "82223147a9b804a0c3f9a921b8d8aee250d1a51bb76be72152e6d5e8f27349b3",
		  "b998b7bb4656b58e801716713bd4409e0c6bae9deb38ace2c7a70688f08b7ec3" } },
	{ 40000, { "ccd32b4544a24c50fbefb249e10a8fcedc26e2794c79eb8a44ad0631bf07f53f",
		   "ff475c8d690b2562fa166ed12d50493bcddabba3f7868be48c8d8cd1c403ae2c",
		   "4508e1b0855539b521a1688829eb690a8c434a4cc7013b551fec9fdada62197e" } },
};

static void known_answers(struct kunit *test)
{
	struct blake3_ctx *ctx = test_alloc(test, 3 * sizeof(*ctx));
	u8 *in = test_alloc(test, 40000), got[32];
	char hex[65];

	for (int i = 0; i < 40000; i++)
		in[i] = i % 251;
	for_each_backend() {
		kunit_info(test, "backend %s\n", backend_id);
		for (int i = 0; i < ARRAY_SIZE(answers); i++) {
			blake3_init(&ctx[0]);
			blake3_init_key(&ctx[1], in);
			blake3_init_derive_key(&ctx[2], in, 100);
			for (int mode = 0; mode < 3; mode++) {
				blake3_update(&ctx[mode], in, answers[i].len);
				blake3_final(&ctx[mode], got);
				snprintf(hex, sizeof(hex), "%32phN", got);
				KUNIT_EXPECT_STREQ(test, hex, answers[i].digests[mode]);
			}
			blake3_keyed(in, in, answers[i].len, got);
			snprintf(hex, sizeof(hex), "%32phN", got);
			KUNIT_EXPECT_STREQ(test, hex, answers[i].digests[1]);
		}
	}
}

static void try_one_call(struct kunit *test, const u8 *in, size_t len)
{
	const struct ref_hash ref = ref_plain();
	u8 want[32], got[32];

	ref_output(&ref, in, len, 0, want, 32);
	for_each_backend() {
		blake3(in, len, got);
		expect_digest(test, got, want, len);
	}
}

static void every_length_to_4096(struct kunit *test)
{
	for (size_t len = 0; len <= 4096; len++)
		try_one_call(test, noise + len, len);
}

static void every_alignment(struct kunit *test)
{
	for (size_t offset = 0; offset < 64; offset++)
		try_one_call(test, noise + offset, random_len(SZ_16K));
}

static void input_at_guard_page(struct kunit *test)
{
	const u8 *end = noise + NOISE_SIZE;

	for (size_t len = 0; len <= 129; len++)
		try_one_call(test, end - len, len);
	for (size_t kib = 1; kib <= 34; kib++) {
		size_t len = kib * SZ_1K + kib % 3 - 1;

		try_one_call(test, end - len, len);
	}
}

/* The context and the digest each end at a guard page. */
static void incremental_updates(struct kunit *test)
{
	struct blake3_ctx *ctx = test_alloc(test, PAGE_SIZE) + PAGE_SIZE - sizeof(*ctx);
	struct blake3_ctx *start = test_alloc(test, sizeof(*start));
	u8 *got = test_alloc(test, PAGE_SIZE) + PAGE_SIZE - 32, want[32];

	for (int n = 0; n < 40; n++) {
		struct ref_hash ref = start_hash(start);
		size_t len = random_len(SZ_128K), done, piece;

		ref_output(&ref, noise + n, len, 0, want, 32);
		for_each_backend() {
			*ctx = *start;
			for (done = 0; done < len; done += piece) {
				piece = below(4) ? random_len(len - done) : len - done;
				blake3_update(ctx, noise + n + done, piece);
			}
			blake3_final(ctx, got);
			expect_digest(test, got, want, len);
			KUNIT_ASSERT_NULL(test, memchr_inv(ctx, 0, sizeof(*ctx)));
		}
	}
}

/* The digest may land on the input, and the input may change once it is absorbed. */
static void overlapping_buffers(struct kunit *test)
{
	struct blake3_ctx *ctx = test_alloc(test, sizeof(*ctx));
	u8 *buf = test_alloc(test, SZ_8K + 32), want[32];

	for (int n = 0; n < 30; n++) {
		size_t len = random_len(SZ_8K);
		u8 *out = buf + below(len + 1);

		blake3(noise, len, want);
		for_each_backend() {
			memcpy(buf, noise, len);
			blake3(buf, len, out);
			expect_digest(test, out, want, len);

			memcpy(buf, noise, len);
			blake3_init(ctx);
			blake3_update(ctx, buf, len);
			memset(buf, 0xff, len);
			blake3_final(ctx, out);
			expect_digest(test, out, want, len);
		}
	}
}

static void extended_output(struct kunit *test)
{
	struct blake3_ctx *ctx = test_alloc(test, sizeof(*ctx));
	u8 *want = test_alloc(test, SZ_64K), *end = test_alloc(test, SZ_64K) + SZ_64K;

	for (int n = 0; n < 20; n++) {
		size_t len = random_len(SZ_4K), size = n ? random_len(SZ_8K) : 40000;
		u64 offset = n % 2 ? random_len(SZ_4K) : (64ULL << 32) - random_len(size);
		struct ref_hash ref = start_hash(ctx);

		blake3_update(ctx, noise, len);
		ref_output(&ref, noise, len, offset, want, size);
		for_each_backend() {
			memset(end - size, 0, size);
			blake3_xof(ctx, offset, end - size, size);
			KUNIT_ASSERT_TRUE_MSG(test, !memcmp(end - size, want, size),
					      "%zu from %llu on %s", size, offset, backend_id);
		}
	}
}

static void batches(struct kunit *test)
{
	static const u8 counts[] = { 1, 2, 3, 5, 8, 16, 19 };
	struct blake3_ctx *prefix = test_alloc(test, sizeof(*prefix));
	u8 (*want)[32] = test_alloc(test, 19 * 32), (*got)[32] = test_alloc(test, 19 * 32);
	u8 *whole = test_alloc(test, SZ_8K);
	const u8 *in[19];

	for (int round = 0; round < 2 * ARRAY_SIZE(counts); round++) {
		size_t salt = round % 2 ? 32 : random_len(SZ_2K), n = counts[round / 2];
		size_t len = round % 2 ? SZ_4K : random_len(SZ_4K);
		struct ref_hash ref = start_hash(prefix);

		memcpy(whole, noise, salt);
		blake3_update(prefix, whole, salt);
		for (int i = 0; i < n; i++) {
			in[i] = noise + NOISE_SIZE - len - 1001 * i;
			memcpy(whole + salt, in[i], len);
			ref_output(&ref, whole, salt + len, 0, want[i], 32);
		}
		for_each_backend() {
			memset(got, 0, 32 * n);
			blake3_finup_many(prefix, in, len, n, got);
			for (int i = 0; i < n; i++)
				expect_digest(test, got[i], want[i], len);
		}
	}
}

/* As dm-integrity has them: a salt, the number of the sector, and its data. */
static void batches_with_heads(struct kunit *test)
{
	struct blake3_ctx *prefix = test_alloc(test, sizeof(*prefix));
	u8 (*want)[32] = test_alloc(test, 19 * 32), (*got)[32] = test_alloc(test, 19 * 32);
	u8 *whole = test_alloc(test, SZ_8K);
	const u8 *in[19];

	for (size_t len = 512; len <= SZ_4K; len *= 2) {
		size_t n = 1 + below(19);
		struct ref_hash ref = start_hash(prefix);

		blake3_update(prefix, memcpy(whole, noise, 16), 16);
		for (int i = 0; i < n; i++) {
			in[i] = noise + NOISE_SIZE - len - 1001 * i;
			memcpy(whole + 16, noise + 8 * i, 8);
			memcpy(whole + 24, in[i], len);
			ref_output(&ref, whole, 24 + len, 0, want[i], 32);
		}
		for_each_backend() {
			memset(got, 0, 32 * n);
			blake3_finup_headed(prefix, noise, 8, in, len, n, got);
			for (int i = 0; i < n; i++)
				expect_digest(test, got[i], want[i], len);
		}
	}
}

static void parallel_update(struct kunit *test)
{
	static const size_t cases[][2] = {
		{ 0, 0 }, { 0, SZ_512K - 1 }, { 0, SZ_512K }, { 0, SZ_2M },
		{ 32, SZ_1M }, { SZ_256K, SZ_512K + 1 }, { SZ_256K + 1025, SZ_1M + 77 },
	};
	struct blake3_ctx *ctx = test_alloc(test, sizeof(*ctx));
	u8 got[32];

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		size_t first = cases[i][0], len = cases[i][1];
		struct ref_hash ref = start_hash(ctx);

		blake3_update(ctx, noise, first);
		blake3_update_parallel(ctx, noise + first, len);
		blake3_final(ctx, got);
		expect_reference(test, got, &ref, noise, first + len);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(known_answers),
	KUNIT_CASE_SLOW(every_length_to_4096),
	KUNIT_CASE(every_alignment),
	KUNIT_CASE(input_at_guard_page),
	KUNIT_CASE(incremental_updates),
	KUNIT_CASE(overlapping_buffers),
	KUNIT_CASE(extended_output),
	KUNIT_CASE(batches),
	KUNIT_CASE(batches_with_heads),
	KUNIT_CASE_SLOW(parallel_update),
	{}
};

BLAKE3_SUITE(hash, cases);
