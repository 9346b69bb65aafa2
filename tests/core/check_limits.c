// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The edges: of the counter's words, of the stack of nodes, and of memory.
 */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "lib/tree.h"

static void try_after(u64 unseen, size_t len)
{
	const u8 *in = random_input(len);
	struct blake3_ctx start, ctx;
	struct ref_hash ref = start_hash(&start);
	u8 want[32];

	describe("%zu bytes after %#llx", len, (unsigned long long)unseen);
	skip_input(&start, &ref, unseen);
	ref_output(&ref, in, len, 0, want, 32);
	for_each_backend() {
		ctx = start;
		blake3_update(&ctx, in, len);
		expect_digest(&ctx, want);
		ctx = start;
		update_in_pieces(&ctx, in, len);
		expect_digest(&ctx, want);
	}
}

/* The carry falls in each lane in turn, and each width runs with a high word. */
CHECK(counter_carries)
{
	static const u64 chunks[] = { 1ULL << 31, 1ULL << 32, 3ULL << 32, 1ULL << 53 };

	for (size_t i = 0; i < ARRAY_SIZE(chunks); i++) {
		for (size_t back = 0; back <= 34; back += back < rounds(34) ? 2 : 10) {
			try_after((chunks[i] - back) * KIB, (back + 1 + below(3)) * KIB);
			try_after((chunks[i] - back) * KIB, back * KIB + random_len(40 * KIB));
			try_after(chunks[i] * KIB, back * KIB + below(2 * KIB));
		}
	}
}

CHECK(subtrees_at_high_counters)
{
	for (unsigned int shift = 40; shift < 64; shift++) {
		size_t len = 2 * KIB << shift % 6;
		u64 offset = (1ULL << shift) - len * below(2);
		struct blake3_subtree subtree;
		struct blake3_ctx start, ctx;
		struct ref_hash ref = start_hash(&start);
		u8 want[32];

		describe("a subtree of %zu bytes at %#llx", len, (unsigned long long)offset);
		skip_input(&start, &ref, offset);
		ref_output(&ref, noise, len, 0, want, 32);
		for_each_backend() {
			ctx = start;
			expect(!blake3_hash_subtree(&ctx, offset, noise, len, &subtree));
			expect(!blake3_append_subtree(&ctx, &subtree));
			expect_digest(&ctx, want);
		}
	}
}

/* Just below a power of two the stack is deepest, and just above it collapses. */
CHECK(every_depth_of_stack)
{
	for (unsigned int shift = 12; shift < 64; shift++)
		for (size_t len = 2 * KIB - 1; len <= 2 * KIB + 1; len++)
			try_after((1ULL << shift) - 2 * KIB, len);
}

CHECK(longest_input)
{
	for (size_t room = 2 * KIB; room <= 128 * KIB; room *= 2) {
		try_after(-(u64)room, room - 1);
		try_after(-(u64)room, room - KIB);
		try_after(-(u64)room, room - KIB + 1);
	}
}

#define FENCED_SIZE	(128 * KIB)

/* Noise between two pages that fault.  Sanitizers do not see into assembly. */
static u8 *fenced(int protection)
{
	size_t page = sysconf(_SC_PAGESIZE);
	u8 *area = mmap(NULL, FENCED_SIZE + 2 * page, PROT_NONE,
			MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect(area != MAP_FAILED);
	area += page;
	expect(!mprotect(area, FENCED_SIZE, PROT_READ | PROT_WRITE));
	memcpy(area, noise, FENCED_SIZE);
	expect(!mprotect(area, FENCED_SIZE, protection));
	return area;
}

static void try_fenced_input(const u8 *in, size_t len, struct blake3_ctx *ctx)
{
	static u8 whole[FENCED_SIZE];
	const u8 *batch[3] = { in, in, in };
	size_t salt = below(2) * below(KIB);
	struct blake3_ctx prefix;
	struct ref_hash ref = start_hash(&prefix);
	u8 want[32], got[3][32];

	describe("%zu bytes at a fence, after %zu", len, salt);
	memcpy(whole + salt, in, len);
	ref_output(&ref, whole, salt + len, 0, want, 32);
	blake3_update(&prefix, whole, salt);
	for_each_backend() {
		size_t n = len < 6 * KIB ? 1 + below(3) : len < 10 * KIB;

		*ctx = prefix;
		blake3_update(ctx, in, len);
		blake3_final(ctx, got[0]);
		expect_bytes(got[0], want, 32);
		blake3_finup_many(&prefix, batch, len, n, got);
		while (n--)
			expect_bytes(got[n], want, 32);
		if (len < 2 * KIB)
			blake3(in, len, got[0]);
	}
}

CHECK(input_at_guard_pages)
{
	static const int steps[] = { 0, 1, -1, 64, -64, 63, -65 };
	struct blake3_ctx *ctx = (void *)(fenced(PROT_READ | PROT_WRITE) + FENCED_SIZE);
	const u8 *area = fenced(PROT_READ);

	for (size_t len = 0; len <= 129; len++)
		try_fenced_input(area + FENCED_SIZE - len, len, ctx - 1);
	for (size_t kib = 1; kib <= 65; kib++) {
		for (size_t i = 0; i < min(rounds(7), 7U); i++) {
			size_t len = kib * KIB + steps[(i + kib) % 7];

			try_fenced_input(area + FENCED_SIZE - len, len, ctx - 1);
		}
		try_fenced_input(area, kib * KIB / 4, ctx - 1);
	}
}

CHECK(output_at_guard_pages)
{
	u8 *end = fenced(PROT_READ | PROT_WRITE) + FENCED_SIZE;
	const u8 *key = fenced(PROT_READ) + FENCED_SIZE - BLAKE3_KEY_SIZE;
	struct ref_hash ref = ref_keyed(key);
	static u8 want[5 * KIB];
	struct blake3_ctx ctx;

	blake3_init_key(&ctx, key);
	ref_output(&ref, noise, 0, 0, want, sizeof(want));
	for (size_t len = 0; len <= sizeof(want); len += len < 130 ? 1 : 64 - len % 64) {
		describe("%zu bytes of output at a fence", len);
		for_each_backend() {
			memset(end - len, 0, len);
			blake3_xof(&ctx, 0, end - len, len);
			expect_bytes(end - len, want, len);
		}
	}
}

/* A copy shares the bottom of its prefix's stack, until a carry reaches that far. */
CHECK(carries_into_a_shared_stack)
{
	for (unsigned int n = rounds(150); n; n--) {
		u64 ones = (1ULL << (6 + below(46))) - 1;
		u64 pairs_of_chunks = (random64() >> (12 + below(52)) | ones) - below(64);
		u64 unseen = pairs_of_chunks * 2 * KIB;
		size_t salt = random_len(3 * KIB), len = random_len(150 * KIB);
		const u8 *whole = random_input(salt + len), *in = whole + salt;
		struct blake3_ctx prefix;
		struct ref_hash ref = start_hash(&prefix);
		u8 want[32], got[32];

		describe("%zu bytes after %#llx + %zu", len, (unsigned long long)unseen, salt);
		skip_input(&prefix, &ref, unseen);
		blake3_update(&prefix, whole, salt);
		ref_output(&ref, whole, salt + len, 0, want, 32);
		for_each_backend() {
			blake3_finup_many(&prefix, &in, len, 1, &got);
			expect_bytes(got, want, 32);
		}
	}
}

/* Three nodes cannot hold seven chunks and work on an eighth. */
CHECK(a_stack_too_small_stops_the_program)
{
	pid_t child = fork();
	int status;

	if (!child) {
		u8 row[3 * BLAKE3_HASH_SIZE] = {};
		struct blake3_tree tree = blake3_tree_of(row, sizeof(row), 0, blake3_iv, 0);
		const u8 *in = noise;

		expect(!setrlimit(RLIMIT_CORE, &(struct rlimit){}) && !close(STDERR_FILENO));
		blake3_tree_absorb(&tree, &in, 9 * KIB, NULL);
		_exit(0);
	}
	expect(waitpid(child, &status, 0) == child);
	expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}
