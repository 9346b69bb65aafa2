// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The dispatcher.  It decides whether a job is worth an FPU section, and shares
 * the job's lanes out among the routines in the architecture's tables.
 *
 * checkpatch: ignore MACRO_WITH_FLOW_CONTROL,MACRO_ARG_REUSE,MULTISTATEMENT_MACRO_USE_DO_WHILE
 * checkpatch: ignore TRAILING_SEMICOLON,COMPLEX_MACRO
 */
#include "lib/dispatch.h"

/* A job with too few lanes for vectors needs this many blocks to repay a section. */
#define BLAKE3_NARROW_SIMD_BLOCKS	8

#define BLAKE3_DECLARE_COMPRESS(variant, fewest, width, routine) blake3_compress_fn routine;

BLAKE3_COMPRESS_ROUTINES(BLAKE3_DECLARE_COMPRESS)

/*
 * Account for @nblocks of work, in an FPU section if one is open or @wanted.
 * Return whether vectors may be used.
 */
static __always_inline bool blake3_section(struct blake3_run *run, unsigned int nblocks,
					   bool wanted)
{
	if (run->open && run->budget < nblocks)
		blake3_run_end(run);
	if (!run->open) {
		if (!wanted || !blake3_arch_open(&run->simd))
			return false;
		run->open = true;
		run->budget = BLAKE3_SECTION_BLOCKS;
	}
	run->budget -= nblocks;
	return true;
}

#define BLAKE3_TRY_COMPRESS(for_variant, fewest, width, routine)		\
	if (run->backend->variant == (for_variant) &&				\
	    job->nlanes - first >= (fewest))					\
		return blake3_call(routine, width, job, first, &run->simd);

/* Run some lanes of @job from @first up, and return the next lane to run. */
static __always_inline unsigned int blake3_step(struct blake3_run *run, struct blake3_job *job,
						unsigned int first)
{
	BLAKE3_COMPRESS_ROUTINES(BLAKE3_TRY_COMPRESS)
	blake3_generic_compress(job, first);
	return job->nlanes;
}

/* Run a job outside any FPU section. */
static __always_inline void blake3_run_scalar(struct blake3_run *run, const struct blake3_job *job)
{
#ifdef BLAKE3_SCALAR_ROUTINE
	blake3_compress_fn BLAKE3_SCALAR_ROUTINE;
	unsigned int lane;

	if (run->backend != &blake3_generic) {
		for (lane = 0; lane < job->nlanes; lane++)
			BLAKE3_SCALAR_ROUTINE(job, lane, NULL);
		return;
	}
#endif
	blake3_generic_compress(job, 0);
}

/* Run a job.  Its lanes from job->nlanes up may be overwritten. */
void blake3_run_job(struct blake3_run *run, struct blake3_job *job)
{
	const struct blake3_backend *backend = run->backend;
	unsigned int first = 0;
	bool wanted = job->nlanes >= backend->simd_lanes ||
		      (backend->narrow_simd &&
		       (BLAKE3_FPU_IS_FREE || job->nblocks >= BLAKE3_NARROW_SIMD_BLOCKS));

	if (!blake3_section(run, job->nlanes * job->nblocks, wanted)) {
		blake3_run_scalar(run, job);
		return;
	}
	do {
		first = blake3_step(run, job, first);
	} while (first < job->nlanes);
}

#ifndef BLAKE3_MAINLINE
#define BLAKE3_DECLARE_EXPAND(variant, fewest, width, routine) blake3_expand_fn routine;

BLAKE3_EXPAND_ROUTINES(BLAKE3_DECLARE_EXPAND)

/* A routine that is wider than the caller's spare room gets only whole groups. */
#define BLAKE3_TRY_EXPAND(for_variant, fewest, width, routine)			\
	if (run->backend->variant == (for_variant) && nblocks >= (fewest) &&	\
	    ((width) <= BLAKE3_EXPAND_BLOCKS || nblocks % (width) == 0)) {	\
		routine(job, out, nblocks, &run->simd);				\
		return;								\
	}

/*
 * Write up to %BLAKE3_SECTION_BLOCKS blocks of extendable output, from a job as
 * blake3_expand_fn describes it.  The low word of the counter must not wrap.
 */
void blake3_run_expand(struct blake3_run *run, const struct blake3_job *job, u8 *out,
		       unsigned int nblocks)
{
	if (blake3_section(run, nblocks, nblocks >= run->backend->simd_lanes)) {
		/* This returns if it finds a routine. */
		BLAKE3_EXPAND_ROUTINES(BLAKE3_TRY_EXPAND)
	}
	blake3_generic_expand(job, out, nblocks);
}
#endif /* !BLAKE3_MAINLINE */
