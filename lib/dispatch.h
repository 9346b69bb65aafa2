/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Running jobs on the chosen backend.
 */
#ifndef _BLAKE3_DISPATCH_H
#define _BLAKE3_DISPATCH_H

#include "lib/backend.h"

/* Preemption may be off in an FPU section, so this is all that one covers. */
#define BLAKE3_SECTION_BLOCKS	(32 * BLAKE3_CHUNK_BLOCKS)

#ifndef BLAKE3_MAINLINE
/* blake3_run_expand() may round its output up to a multiple of this. */
#define BLAKE3_EXPAND_BLOCKS	(BLAKE3_MAX_LANES / 2)
#endif

/**
 * struct blake3_run - a series of jobs that may share FPU sections
 * @backend: the backend for the whole series
 * @budget: blocks left to the open FPU section
 * @open: whether an FPU section is open
 * @simd: what the kernel wants kept during an FPU section
 *
 * Nothing may sleep between blake3_run_begin() and blake3_run_end().
 */
struct blake3_run {
	const struct blake3_backend *backend;
	unsigned int budget;
	bool open;
	struct blake3_simd_state simd;
};

static inline void blake3_run_begin(struct blake3_run *run)
{
	run->backend = READ_ONCE(blake3_active);
	run->open = false;
}

void blake3_run_job(struct blake3_run *run, struct blake3_job *job);
void blake3_run_expand(struct blake3_run *run, const struct blake3_job *job, u8 *out,
		       unsigned int nblocks);

static inline void blake3_run_end(struct blake3_run *run)
{
	if (run->open)
		blake3_arch_close(&run->simd);
	run->open = false;
}

#endif /* _BLAKE3_DISPATCH_H */
