/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The fuzzer reads its input as a program: each step is a call and its arguments.
 */
#ifndef _BLAKE3_FUZZ_H
#define _BLAKE3_FUZZ_H

#include "kernel.h"

/* A stream hashes the noise from some place on, so two numbers say what it holds. */
#define STREAM_LIMIT	(1024 * KIB)

unsigned int take(unsigned int limit);
size_t take_len(size_t most);

/* What has been reached, so that a run can show it was not idle. */
enum event {
	DIGEST, LONG_DIGEST, BATCH, OUTPUT, IMPORT, STALE_COPY, NO_MEMORY, CROWDED_OUT, REST,
	EVENTS
};

extern unsigned long events[EVENTS];

void expect_output(const struct ref_hash *ref, const u8 *in, size_t len, u64 offset,
		   const u8 *got, size_t size);

void api_begin(void);
void api_step(void);
void api_end(void);

void shash_begin(void);
void shash_step(void);
void shash_end(void);

#endif /* _BLAKE3_FUZZ_H */
