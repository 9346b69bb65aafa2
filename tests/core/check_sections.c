// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * How the work is cut into jobs and FPU sections.  watch.c does the counting,
 * and fails any check that breaks a rule.
 */
#include "lib/backend.h"
#include "harness.h"

#ifdef BLAKE3_ARCH

static bool uses_vectors(void)
{
	return blake3_active->simd_lanes != BLAKE3_NO_SIMD;
}

/* Every kind of work, with all results in one digest. */
static void mixed_work(u8 digest[32])
{
	static u8 out[40 * KIB];
	struct blake3_ctx ctx;
	const u8 *in[19];

	for (size_t i = 0; i < ARRAY_SIZE(in); i++)
		in[i] = noise + 100 * i;
	blake3_init_key(&ctx, noise);
	blake3_update(&ctx, noise, 32);
	blake3_finup_many(&ctx, in, 4096, ARRAY_SIZE(in), (void *)out);
	blake3_update(&ctx, out, 32 * ARRAY_SIZE(in));
	blake3_xof(&ctx, 5, out, sizeof(out));
	blake3_update(&ctx, out, sizeof(out));
	blake3_update(&ctx, noise, 100 * KIB);
	blake3_final(&ctx, digest);
}

CHECK(simd_refused)
{
	static const u32 patterns[] = { 0, ~0U, 0x55555555, 0xaaaaaaaa, 0x0f0f33c6 };
	u8 want[32], got[32];

	expect(!blake3_select_backend("generic"));
	mixed_work(want);
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		describe("refusals %#x", patterns[i]);
		for_each_backend() {
			bool vectors = uses_vectors() && patterns[i] != ~0U;

			watch.refusals = patterns[i];
			mixed_work(got);
			expect_bytes(got, want, 32);
			expect(!!watch.sections == vectors && !!watch.routines == vectors);
		}
	}
}

/* Opening a section costs as much as many blocks, so each should be well used. */
CHECK(sections_are_few)
{
	struct blake3_ctx ctx;
	u8 digest[32];

	for_each_backend() {
		blake3_init(&ctx);
		blake3_update(&ctx, noise, 32);
		blake3_finup_many(&ctx, (const u8 *[]){ noise }, 4096, 1, &digest);
		expect(watch.fpu_is_free || watch.sections <= 1);

		watch.sections = 0;
		blake3(noise, 1024 * KIB, digest);
		expect(watch.sections <= 1024 / 16 + 1);
		expect(watch.sections >= 1024 / 32 || !uses_vectors());
	}
}

static void expect_lanes(unsigned int least)
{
	if (!watch.steps || watch.blocks < least * watch.steps)
		fail("%lu blocks took %lu steps in %lu jobs, under %u lanes on average",
		     watch.blocks, watch.steps, watch.jobs, least);
}

CHECK(lanes_stay_wide)
{
	static const size_t firsts[] = { 0, 1, 32, 1000, 1024, 3072, 5000 };
	static u8 buf[BLAKE3_BUFFER_SIZE];
	struct blake3_buffered hash;
	struct iovec pieces[128];
	struct blake3_ctx ctx;

	for (size_t i = 0; i < ARRAY_SIZE(firsts); i++) {
		describe("after %zu bytes", firsts[i]);
		for_each_backend() {
			blake3_init(&ctx);
			blake3_update(&ctx, noise, firsts[i]);
			blake3_buffered_init(&hash, &ctx, buf, sizeof(buf));

			watch = (struct watch) {};
			for (int n = 0; n < 4; n++)
				blake3_update(&ctx, noise, 64 * KIB);
			expect_lanes(blake3_active->lanes * 5 / 8);

			watch = (struct watch) {};
			for (int n = 0; n < 64; n++)
				blake3_buffered_update(&hash, noise, 4 * KIB);
			expect_lanes(blake3_active->lanes * 5 / 8);

			watch = (struct watch) {};
			for (size_t n = 0; n < ARRAY_SIZE(pieces); n++)
				pieces[n] = (struct iovec) { noise, i % 2 ? 1448 : 4 * KIB };
			blake3_updatev(&ctx, pieces, ARRAY_SIZE(pieces));
			expect_lanes(blake3_active->lanes * 5 / 8);
		}
	}
}

/* The chunks of a salted block run together, and a batch shares the lanes. */
CHECK(salt_keeps_lanes_wide)
{
	struct blake3_ctx salted, ctx;
	const u8 *in[16];
	u8 out[16][32];

	for (size_t i = 0; i < ARRAY_SIZE(in); i++)
		in[i] = noise + 4096 * i;
	blake3_init(&salted);
	blake3_update(&salted, noise, 32);
	for_each_backend() {
		ctx = salted;
		blake3_update(&ctx, noise, 4096);
		blake3_final(&ctx, out[0]);
		expect_lanes(3);

		watch = (struct watch) {};
		blake3_finup_many(&salted, in, 4096, 16, out);
		expect_lanes(BLAKE3_MAX_LANES / 2);
	}
}

CHECK(short_messages_fill_every_lane)
{
	const u8 *in[BLAKE3_MAX_LANES];
	u8 out[BLAKE3_MAX_LANES][32];

	for (size_t i = 0; i < ARRAY_SIZE(in); i++)
		in[i] = noise + 512 * i;
	for_each_backend() {
		blake3_finup_many(NULL, in, 512, ARRAY_SIZE(in), out);
		expect_lanes(BLAKE3_MAX_LANES);
	}
}

#endif /* BLAKE3_ARCH */
