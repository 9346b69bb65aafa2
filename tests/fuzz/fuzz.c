// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * libFuzzer's entry points, and the reading of its input.
 */
#include <stdio.h>
#include <stdlib.h>

#include "module/module.h"
#include "fuzz.h"

/* Bytes that one input may have hashed, which keeps the runs quick. */
#define WORK_LIMIT	(1536 * KIB)

unsigned long events[EVENTS];

static const u8 *program, *program_end;
static size_t work;

/* A number under @limit, which is at most 256. */
unsigned int take(unsigned int limit)
{
	return program < program_end ? *program++ % limit : 0;
}

size_t take_len(size_t most)
{
	static const size_t units[] = { 1, 1, 64, 64, 256, 1024 };
	static const size_t nudges[] = { 0, 0, 1, -1, 32, 65 };
	unsigned int shape = take(36);
	size_t len = take(256) * units[shape % 6];

	len = min(len + (len ? nudges[shape / 6] : 0), most);
	work += len;
	return len;
}

void expect_output(const struct ref_hash *ref, const u8 *in, size_t len, u64 offset,
		   const u8 *got, size_t size)
{
	u8 *want = malloc(size + 1);

	describe("%zu bytes after %#llx", len, (unsigned long long)ref->unseen);
	ref_output(ref, in, len, offset, want, size);
	if (memcmp(got, want, size))
		expect_bytes(got, want, size);
	free(want);
	work += len;
}

static void report(void)
{
	printf("digests %lu long %lu batches %lu outputs %lu imports %lu stale %lu starved %lu",
	       events[DIGEST], events[LONG_DIGEST], events[BATCH], events[OUTPUT],
	       events[IMPORT], events[STALE_COPY], events[NO_MEMORY]);
	printf(" crowded %lu rests %lu\n", events[CROWDED_OUT], events[REST]);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	seed(1);
	return blake3_register_shashes() ?: atexit(report);
}

static void change_backend(void)
{
	unsigned int turn = take(32);

	while (!use_backend(turn))
		turn /= 2;
	if (!take(8))
		watch.refusals = take(256) * 0x01010101U;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	bool api;

	program = data;
	program_end = data + size;
	work = 0;
	reseed(take(256));
	change_backend();

	api = take(2);
	(api ? api_begin : shash_begin)();
	while (program < program_end && work < WORK_LIMIT) {
		if (take(16) == 15)
			change_backend();
		(api ? api_step : shash_step)();
		expect(!watch_in_section());
	}
	(api ? api_end : shash_end)();
	return 0;
}
