// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * blake3_updatev(), for messages that are cut at random.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"

#define MOST_PIECES	3000

static struct iovec pieces[MOST_PIECES];

/*
 * Cut @in into pieces of @size bytes, or if @vary, of up to that.  Each gets an
 * allocation of its own, so that its neighbours are other bytes than the message's.
 */
static size_t scatter(const u8 *in, size_t len, size_t size, bool vary)
{
	size_t n = 0;

	for (; len || (!below(3) && n < MOST_PIECES); n++) {
		size_t piece = vary ? random_len(size) : size;

		piece = n == MOST_PIECES - 1 ? len : min(len, piece);
		pieces[n].iov_base = piece ? memcpy(malloc(piece), in, piece) : NULL;
		pieces[n].iov_len = piece;
		in += piece;
		len -= piece;
	}
	return n;
}

/* The pieces follow @unseen imaginary bytes and @salt real ones, and some more follow them. */
static void try_pieces(u64 unseen, size_t salt, size_t len, size_t size, bool vary)
{
	size_t after = below(2) * random_len(2 * KIB), n;
	const u8 *in = random_input(salt + len + after);
	struct blake3_ctx start, ctx;
	struct ref_hash ref = start_hash(&start);
	u8 want[32];

	describe("%zu bytes in pieces of %s%zu after %#llx + %zu", len, vary ? "up to " : "", size,
		 (unsigned long long)unseen, salt);
	skip_input(&start, &ref, unseen);
	blake3_update(&start, in, salt);
	ref_output(&ref, in, salt + len + after, 0, want, 32);
	n = scatter(in + salt, len, size, vary);
	for_each_backend() {
		size_t first = below(4) ? n : below(n + 1);

		ctx = start;
		blake3_updatev(&ctx, first ? pieces : NULL, first);
		blake3_updatev(&ctx, pieces + first, n - first);
		blake3_update(&ctx, in + salt + len, after);
		expect_digest(&ctx, want);
	}
	while (n--)
		free(pieces[n].iov_base);
}

CHECK(scattered_input)
{
	static const size_t sizes[] = { 1, 63, 64, 65, 512, 1000, 1024, 1448, 4096, 9000, 50000 };

	for (unsigned int n = rounds(600); n; n--) {
		size_t salt = n % 3 ? random_len(n % 3 == 1 ? 70 : 5 * KIB) : 0;
		size_t len = n % 4 ? random_len(n % 4 == 1 ? 3 * KIB : 80 * KIB) : below(80 * KIB);

		try_pieces(0, salt, len, sizes[below(ARRAY_SIZE(sizes))], below(2));
	}
}

CHECK(scattered_input_at_carries)
{
	for (unsigned int n = rounds(100); n; n--)
		try_pieces((1ULL << (n % 2 ? 42 : 17 + below(46))) - 2 * KIB * below(30),
			   random_len(2 * KIB), below(100 * KIB), 1 + random_len(5 * KIB), n % 3);
}

/* Sanitizers do not see into assembly, so each piece here ends or begins at a page that faults. */
CHECK(pieces_at_guard_pages)
{
	const size_t page = sysconf(_SC_PAGESIZE), count = 48;
	u8 *area = mmap(NULL, (2 * count + 1) * page, PROT_NONE,
			MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect(area != MAP_FAILED);
	for (size_t i = 0; i < count; i++)
		expect(!mprotect(area + (2 * i + 1) * page, page, PROT_READ | PROT_WRITE));

	for (unsigned int n = rounds(60); n; n--) {
		struct blake3_ctx start, ctx;
		struct ref_hash ref = start_hash(&start);
		size_t len = 0;
		u8 want[32];

		for (size_t i = 0; i < count; i++) {
			size_t piece = random_len(4 * KIB);
			u8 *at = area + (2 * i + 1) * page + below(2) * (page - piece);

			pieces[i] = (struct iovec) { memcpy(at, noise + len, piece), piece };
			len += piece;
		}
		describe("%zu bytes between fences", len);
		ref_output(&ref, noise, len, 0, want, 32);
		for_each_backend() {
			ctx = start;
			blake3_updatev(&ctx, pieces, count);
			expect_digest(&ctx, want);
		}
	}
	munmap(area, (2 * count + 1) * page);
}
