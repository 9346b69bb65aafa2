// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The calls for batches, for any count, length and prefix.
 */
#include <stdlib.h>

#include "harness.h"

/* The prefix is @unseen imaginary bytes and then @salt real ones. */
static void try_headed(u64 unseen, size_t salt, size_t head, size_t len, size_t n)
{
	const u8 *heads = random_input(n * head);
	u8 (*want)[32] = malloc(32 * n + 1), (*got)[32] = malloc(32 * n + 32);
	const u8 **in = malloc(sizeof(*in) * n + 1);
	bool no_prefix = !unseen && !salt && below(2);
	u8 *whole = malloc(salt + head + len + 1);
	struct blake3_ctx prefix, before, *from = no_prefix ? NULL : &prefix;
	struct ref_hash ref = start_hash(&prefix);

	describe("%zu messages of %zu + %zu bytes after %#llx + %zu", n, head, len,
		 (unsigned long long)unseen, salt);
	if (no_prefix)
		ref = ref_plain();
	skip_input(&prefix, &ref, unseen);
	memcpy(whole, random_input(salt), salt);
	update_in_pieces(&prefix, whole, salt);
	before = prefix;

	for (size_t i = 0; i < n; i++) {
		in[i] = i && !below(16) ? in[i - 1] : random_input(len);
		memcpy(whole + salt, heads + i * head, head);
		memcpy(whole + salt + head, in[i], len);
		ref_output(&ref, whole, salt + head + len, 0, want[i], 32);
	}
	for_each_backend() {
		memset(got, 0xa5, 32 * n + 32);
		if (head)
			blake3_finup_headed(from, heads, head, in, len, n, got);
		else
			blake3_finup_many(from, in, len, n, got);
		expect_bytes(got, want, 32 * n);
		expect_filled(got + n, 0xa5, 32);
		expect(!memcmp(&before, &prefix, sizeof(prefix)));
	}
	free(whole);
	free(in);
	free(got);
	free(want);
}

static void try_batch(u64 unseen, size_t salt, size_t len, size_t n)
{
	try_headed(unseen, salt, 0, len, n);
}

CHECK(batch_of_each_size)
{
	for (size_t n = 0; n <= 35; n++) {
		try_batch(0, 32, 4096, n);
		try_batch(0, 0, random_len(2 * KIB), n);
	}
}

CHECK(random_batches)
{
	for (unsigned int n = rounds(200); n; n--)
		try_batch(0, random_len(n % 4 ? 2 * KIB : 40 * KIB),
			  random_len(n % 8 ? 9 * KIB : 70 * KIB), below(n % 16 ? 20 : 70));
}

/* Around each edge of a block and of the chunk, in the prefix and in the whole. */
CHECK(batches_within_a_chunk)
{
	static const size_t edges[] = { 0, 1, 7, 8, 16, 17, 32, 33, 63, 64, 65, 128, 150, 960, 961,
					1023, 1024, 1025 };

	for (size_t i = 0; i < ARRAY_SIZE(edges); i++)
		for (size_t j = i; j < ARRAY_SIZE(edges); j++)
			try_batch(0, edges[i], edges[j] - edges[i], 1 + below(rounds(40)));
	for (unsigned int n = rounds(40); n; n--)
		try_batch(0, below(2) * below(200), below(n % 2 ? 200 : 800), 30 + below(300));
}

/* In a process, these take a message for every lane. */
CHECK(wide_batches)
{
	for (unsigned int n = rounds(40); n; n--)
		try_batch(0, below(2) * random_len(n % 4 ? 100 : 9 * KIB),
			  KIB + random_len(7 * KIB), 17 + below(50));
}

/* A batch shares its room for nodes, and each bit of the chunk count takes one. */
CHECK(batch_with_deep_stacks)
{
	for (unsigned int bits = 1; bits <= 52; bits++) {
		for (unsigned int n = rounds(bits < 8 ? 16 : 2); n; n--) {
			u64 ones = ((1ULL << bits) - 1) << 11;

			try_batch(ones - 2 * KIB * below(min(bits, 4U)), random_len(2 * KIB),
				  random_len(6 * KIB), 1 + below(n % 2 ? 17 : 34));
		}
	}
	try_batch(-(u64)(8 * KIB), 1, 8 * KIB - 2, 3);
}

CHECK(batches_with_heads)
{
	/* As dm-integrity has them, with and without its salt. */
	for (size_t n = 0; n <= 35; n++)
		try_headed(0, 16 * below(2), 8, 512 << below(4), n);

	for (unsigned int n = rounds(300); n; n--)
		try_headed(0, random_len(200), random_len(200), random_len(700),
			   below(n % 50 ? 40 : 600));

	for (unsigned int n = rounds(300); n; n--) {
		u64 ones = ((1ULL << below(52)) - 1) << 11;
		size_t salt = n % 3 ? random_len(2 * KIB) : 2 * KIB - below(70);

		try_headed(n % 2 ? ones : 0, salt, random_len(n % 4 ? 70 : 9 * KIB),
			   random_len(n % 5 ? 5 * KIB : 70), below(20));
	}
}

static void try_unequal(size_t salt, const size_t len[], size_t n)
{
	u8 (*want)[32] = malloc(32 * n + 1), (*got)[32] = malloc(32 * n + 32);
	u8 **in = malloc(sizeof(*in) * n + 1);
	bool no_prefix = !salt && below(2);
	struct blake3_ctx prefix, before;
	struct ref_hash ref = start_hash(&prefix);

	describe("%zu unequal messages after %zu bytes", n, salt);
	if (no_prefix)
		ref = ref_plain();
	blake3_update(&prefix, noise, salt);
	before = prefix;

	/* Each message has an allocation of its own, so that AddressSanitizer guards it. */
	for (size_t i = 0; i < n; i++) {
		u8 *whole = malloc(salt + len[i] + 1);

		memcpy(whole, noise, salt);
		memcpy(whole + salt, random_input(len[i]), len[i]);
		ref_output(&ref, whole, salt + len[i], 0, want[i], 32);
		in[i] = len[i] ? memcpy(malloc(len[i]), whole + salt, len[i]) : NULL;
		free(whole);
	}
	for_each_backend() {
		memset(got, 0xa5, 32 * n + 32);
		blake3_finup_unequal(no_prefix ? NULL : &prefix, (void *)in, len, n, got);
		expect_bytes(got, want, 32 * n);
		expect_filled(got + n, 0xa5, 32);
		expect(!memcmp(&before, &prefix, sizeof(prefix)));
	}
	while (n--)
		free(in[n]);
	free(in);
	free(got);
	free(want);
}

CHECK(unequal_batches)
{
	static const size_t longest[] = { 130, KIB + 1, 4 * KIB, 18 * KIB };
	size_t len[80];

	/* Around the end of every chunk, up to where a message is hashed alone. */
	for (size_t i = 0; i < 54; i++)
		len[i] = (i / 3 + 1) * KIB + i % 3 - 1;
	try_unequal(0, len, 54);
	try_unequal(0, len, 0);

	for (unsigned int round = rounds(80); round; round--) {
		size_t n = below(ARRAY_SIZE(len) + 1);

		for (size_t i = 0; i < n; i++)
			len[i] = random_len(longest[round % ARRAY_SIZE(longest)]);
		try_unequal(round % 7 ? 0 : random_len(2 * KIB), len, n);
	}
}
