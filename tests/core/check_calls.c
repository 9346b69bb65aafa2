// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each call of the C API against the reference.
 */
#include <stdlib.h>

#include "harness.h"

static void try_one_call(size_t len)
{
	const struct ref_hash ref = ref_plain();
	const u8 *in = random_input(len);
	const u8 *key = random_input(32);
	const struct ref_hash keyed = ref_keyed(key);
	u8 want[32], mac[32], got[32];

	describe("%zu bytes in one call", len);
	ref_output(&keyed, in, len, 0, mac, 32);
	ref_output(&ref, in, len, 0, want, 32);
	for_each_backend() {
		blake3(len ? in : NULL, len, got);
		expect_bytes(got, want, 32);
		blake3_keyed(key, len ? in : NULL, len, got);
		expect_bytes(got, mac, 32);
	}
}

CHECK(one_call)
{
	for (size_t len = 0; len <= rounds(2200); len++)
		try_one_call(len);
	for (size_t len = KIB; len <= 67 * KIB; len += KIB) {
		try_one_call(len);
		try_one_call(len + 1 + below(KIB - 1));
	}
}

static void try_stream(size_t first, size_t rest, bool cut_rest)
{
	const u8 *in = random_input(first + rest);
	struct blake3_ctx start, ctx;
	struct ref_hash ref = start_hash(&start);
	u8 want[32];

	describe("%zu bytes, then %zu", first, rest);
	ref_output(&ref, in, first + rest, 0, want, 32);
	for_each_backend() {
		ctx = start;
		blake3_update(&ctx, in, first);
		if (cut_rest)
			update_in_pieces(&ctx, in + first, rest);
		else
			blake3_update(&ctx, in + first, rest);
		expect_digest(&ctx, want);
	}
}

CHECK(random_pieces)
{
	for (unsigned int n = rounds(400); n; n--)
		try_stream(random_len(3 * KIB), random_len(n % 32 ? 80 * KIB : 1100 * KIB), true);
}

/* The first lane joins and the last leaves at each pair of blocks. */
CHECK(ragged_ends)
{
	for (size_t head = 0; head <= KIB; head += 64) {
		for (size_t tail = 0; tail < KIB; tail += 64) {
			for (unsigned int n = rounds(4); n; n--) {
				size_t first = head + below(2) * below(64);
				size_t end = (2 + below(n == 2 ? 34 : 4)) * KIB + tail;

				try_stream(first, end + below(2) * below(64) - first, false);
			}
		}
	}
}

CHECK(salted_blocks)
{
	for (size_t salt = 0; salt <= 256; salt += salt < rounds(256) ? 1 : 16) {
		try_stream(salt, 512 << below(4), false);
		try_stream(512 << below(4), salt, false);
	}
}

/* A state is the same on every backend, so a hash may change backends at any time. */
CHECK(change_of_backend)
{
	for (unsigned int n = rounds(50); n; n--) {
		const u8 *in = random_input(1024 * KIB);
		struct blake3_ctx ctx;
		struct ref_hash ref = start_hash(&ctx);
		size_t len = 0, piece;
		u8 want[32];

		for_each_backend() {
			piece = random_len(20 * KIB);
			blake3_update(&ctx, in + len, piece);
			len += piece;
		}
		ref_output(&ref, in, len, 0, want, 32);
		expect_digest(&ctx, want);
	}
}

CHECK(extended_output)
{
	static const u64 edges[] = { 0, 64ULL << 31, 64ULL << 32, 64ULL << 33, 1ULL << 63 };
	static u8 want[70 * KIB], got[sizeof(want) + 128];

	for (unsigned int n = rounds(300); n; n--) {
		size_t len = random_len(5 * KIB), size = random_len(n % 8 ? 5 * KIB : 70 * KIB);
		u64 edge = edges[below(ARRAY_SIZE(edges))], offset = random_len(size + 100);
		const u8 *in = random_input(len);
		u8 *out = got + below(64);
		struct blake3_ctx ctx;
		struct ref_hash ref = start_hash(&ctx);

		if (n % 16 == 1)
			offset = -(u64)size;
		else if (edge)
			offset = edge - offset;
		describe("%zu bytes in, %zu out from %#llx", len, size, (unsigned long long)offset);
		ref_output(&ref, in, len, offset, want, size);
		blake3_update(&ctx, in, len);
		for_each_backend() {
			memset(got, 0xa5, size + 128);
			blake3_xof(&ctx, offset, out, size);
			expect_bytes(out, want, size);
			expect_filled(got, 0xa5, out - got);
			expect_filled(out + size, 0xa5, 64);
		}
	}
}

/* The result must not depend on the output's place, even on top of the input. */
CHECK(output_over_input)
{
	static u8 buf[10 * KIB];

	for (unsigned int n = rounds(100); n; n--) {
		size_t len = random_len(sizeof(buf) - 32), at = below(len + 1);
		const u8 *in = random_input(len);
		u8 want[32];

		blake3(in, len, want);
		for_each_backend() {
			memcpy(buf, in, len);
			blake3(buf, len, buf + at);
			expect_bytes(buf + at, want, 32);
		}
	}
}

CHECK(buffered)
{
	static const size_t sizes[] = { 0, 1, 2047, 2048, 5000, 16384, BLAKE3_BUFFER_SIZE, 70001 };

	for (unsigned int n = rounds(100); n; n--) {
		size_t size = sizes[n % ARRAY_SIZE(sizes)], len = random_len(200 * KIB);
		size_t first = n % 3 ? random_len(len) : 0, most = 3 * KIB << below(6);
		u8 *buf = size ? calloc(1, size) : NULL, want[32], got[32];
		const u8 *in = random_input(len);
		struct blake3_buffered hash;
		struct blake3_ctx ctx;
		struct ref_hash ref = n % 3 ? start_hash(&ctx) : ref_plain();

		describe("%zu bytes after %zu, through a buffer of %zu", len - first, first, size);
		ref_output(&ref, in, len, 0, want, 32);
		if (n % 3)
			blake3_update(&ctx, in, first);
		for_each_backend() {
			blake3_buffered_init(&hash, n % 3 ? &ctx : NULL, buf, size);
			for (size_t done = first, piece; done < len; done += piece) {
				piece = min(random_len(most), len - done);
				blake3_buffered_update(&hash, piece ? in + done : NULL, piece);
				if (!below(40))
					blake3_buffered_flush(&hash);
			}
			if (below(2))
				expect_digest(blake3_buffered_flush(&hash), want);
			blake3_buffered_final(&hash, got);
			expect_bytes(got, want, 32);
			expect_filled(&hash.ctx, 0, sizeof(hash.ctx));
			expect(!hash.buf && !hash.size && !hash.fill);
			expect_filled(buf, 0, size);
		}
		free(buf);
	}
}

/* Take each stretch either as a subtree, if it can be one, or as plain input. */
static void absorb_with_subtrees(struct blake3_ctx *ctx, const u8 *in, size_t len)
{
	const struct blake3_ctx start = *ctx;
	struct blake3_subtree subtree;
	size_t done, piece;

	for (done = 0; done < len; done += piece) {
		piece = 2 * KIB << below(7);
		if (done % piece || piece > len - done || !below(4)) {
			piece = below(4) ? piece - done % piece : random_len(piece);
			piece = min(piece, len - done);
			blake3_update(ctx, in + done, piece);
			continue;
		}
		expect(!blake3_hash_subtree(below(2) ? ctx : &start, done, in + done, piece,
					    &subtree));
		expect(!blake3_append_subtree(ctx, &subtree));
	}
}

CHECK(subtrees)
{
	for (unsigned int n = rounds(80); n; n--) {
		size_t len = n % 2 ? 2 * KIB << below(8) : random_len(500 * KIB);
		const u8 *in = random_input(len);
		struct blake3_ctx start, ctx;
		struct ref_hash ref = start_hash(&start);
		u8 want[32];

		describe("%zu bytes with subtrees", len);
		ref_output(&ref, in, len, 0, want, 32);
		for_each_backend() {
			ctx = start;
			absorb_with_subtrees(&ctx, in, len);
			expect_digest(&ctx, want);
		}
	}
}

CHECK(bad_subtrees)
{
	static const struct {
		u64 offset;
		size_t len;
	} bad[] = {
		{ 0, 0 }, { 0, 1024 }, { 0, 2047 }, { 0, 3072 }, { 6144, 6144 }, { 1, 2048 },
		{ 1024, 2048 }, { 2048, 4096 }, { -2048ULL, 2048 },
	};
	struct blake3_subtree subtree = {};
	struct blake3_ctx ctx, before;

	start_hash(&ctx);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		expect(blake3_hash_subtree(&ctx, bad[i].offset, noise, bad[i].len, &subtree) ==
		       -EINVAL);
	expect(blake3_append_subtree(&ctx, &subtree) == -EINVAL);

	expect(!blake3_hash_subtree(&ctx, 2048, noise, 2048, &subtree));
	for (size_t len = 0; len <= 4096; len++) {
		before = ctx;
		if (len != 2048)
			expect(blake3_append_subtree(&ctx, &subtree) == -EINVAL);
		expect(!memcmp(&before, &ctx, sizeof(ctx)));
		blake3_update(&ctx, noise, 1);
	}
}
