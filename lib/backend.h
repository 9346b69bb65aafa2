/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the tree needs from a CPU: the choice of a backend, and a way to run
 * jobs on it.  Each architecture's glue implements the blake3_arch_*() calls.
 */
#ifndef _BLAKE3_BACKEND_H
#define _BLAKE3_BACKEND_H

#include "blake3_job.h"

/* Preemption may be off in an FPU section, so this is all that one covers. */
#define BLAKE3_SECTION_BLOCKS	(32 * BLAKE3_CHUNK_BLOCKS)

/* blake3_arch_expand() may round its output up to a multiple of this. */
#define BLAKE3_EXPAND_BLOCKS	16

/**
 * struct blake3_backend - an instruction set, tuned for one kind of CPU
 * @name: the instruction set, as blake3_backend() reports it
 * @id: @name, and a suffix if the set has several tunings
 * @lanes: the size of job that keeps it busy, from 16 to 32
 */
struct blake3_backend {
	const char *name;
	const char *id;
	unsigned int lanes;
};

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

extern const struct blake3_backend blake3_generic;
extern const struct blake3_backend *blake3_active;

const struct blake3_backend *blake3_usable_backend(unsigned int index);
int blake3_select_backend(const char *id);

void blake3_generic_compress(const struct blake3_job *job);
void blake3_generic_expand(const struct blake3_job *job, u8 *out,
			   unsigned int nblocks);

#ifdef BLAKE3_ARCH

/* The @index'th best vector backend that can run here, or NULL. */
const struct blake3_backend *blake3_arch_backend(unsigned int index);

/* Run a job.  The lanes from nlanes up may be overwritten. */
void blake3_arch_compress(struct blake3_run *run, struct blake3_job *job);

/*
 * Write up to %BLAKE3_SECTION_BLOCKS blocks of extendable output.  Lane 0 of
 * @job is the root block, with a key, all its flags in job->flags, and the
 * first block's counter.  The counter's low word must not wrap.
 */
void blake3_arch_expand(struct blake3_run *run, struct blake3_job *job, u8 *out,
			unsigned int nblocks);

/* Open an FPU section, unless this context allows none; and close it. */
bool blake3_arch_open(struct blake3_run *run);
void blake3_arch_close(struct blake3_run *run);

/*
 * For the glue: account for @nblocks of work, in an FPU section if one is open
 * or @wanted.  Return whether vectors may be used.
 */
static inline bool blake3_run_section(struct blake3_run *run, unsigned int nblocks,
				      bool wanted)
{
	if (run->open && run->budget < nblocks) {
		blake3_arch_close(run);
		run->open = false;
	}
	if (!run->open) {
		if (!wanted || !blake3_arch_open(run))
			return false;
		run->open = true;
		run->budget = BLAKE3_SECTION_BLOCKS;
	}
	run->budget -= nblocks;
	return true;
}

#else

static inline const struct blake3_backend *blake3_arch_backend(unsigned int index)
{
	return NULL;
}

static inline void blake3_arch_compress(struct blake3_run *run,
					struct blake3_job *job)
{
	blake3_generic_compress(job);
}

static inline void blake3_arch_expand(struct blake3_run *run,
				      struct blake3_job *job, u8 *out,
				      unsigned int nblocks)
{
	blake3_generic_expand(job, out, nblocks);
}

static inline void blake3_arch_close(struct blake3_run *run)
{
}

#endif /* !BLAKE3_ARCH */

static inline void blake3_run_begin(struct blake3_run *run)
{
	run->backend = READ_ONCE(blake3_active);
	run->open = false;
}

static inline void blake3_run_end(struct blake3_run *run)
{
	if (run->open)
		blake3_arch_close(run);
	run->open = false;
}

#endif /* _BLAKE3_BACKEND_H */
