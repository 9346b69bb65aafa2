/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What an architecture supplies: its feature checks, its SIMD guard, and its
 * table of routines, BLAKE3_COMPRESS_ROUTINES().
 *
 * A table is a macro that applies its argument to each of its rows:
 *
 *	ROW(variant, fewest, width, routine)
 *
 * The routine takes @width lanes at once, whether they are all in use or not.
 * The first row of the backend's @variant for which at least @fewest lanes are
 * left is the one that runs.  If there is none, the portable code runs.  The
 * tables are macros so that every routine is called directly, since a kernel
 * pays for an indirect call with a retpoline or a check.
 *
 * An architecture may also define BLAKE3_SCALAR_ROUTINE, as a blake3_compress_fn
 * that takes one lane and needs no FPU section.  All its backends then use that
 * instead of the portable code for a job that gets no section.
 */
#ifndef _BLAKE3_ARCH_H
#define _BLAKE3_ARCH_H

#include "blake3_job.h"

/* What goes with an FPU section.  Each architecture has its own. */
struct blake3_simd_state;

/**
 * struct blake3_backend - an instruction set, used in the way that suits one CPU
 * @variant: which rows of the tables are for this backend
 * @lanes: the size of job that keeps it busy, from 16 to %BLAKE3_MAX_LANES
 * @simd_lanes: the fewest lanes for which an FPU section is always worth opening
 * @narrow_simd: whether vectors beat scalar code for even fewer lanes, once the
 *		 section is paid for
 */
struct blake3_backend {
#ifndef BLAKE3_MAINLINE
	/** @name: the instruction set, as blake3_backend() reports it */
	const char *name;
	/** @id: @name, and a suffix if the set has several variants */
	const char *id;
#endif
	unsigned int variant;
	unsigned int lanes;
	unsigned int simd_lanes;
	bool narrow_simd;
};

/* As @simd_lanes, for a backend that never opens an FPU section: no job is that wide. */
#define BLAKE3_NO_SIMD	(~0U)

/*
 * Run the lanes of @job from @first up, as many as the routine is wide.  @simd
 * is what blake3_arch_open() set up for the FPU section.
 */
typedef void blake3_compress_fn(const struct blake3_job *job, size_t first,
				const struct blake3_simd_state *simd);

#ifndef BLAKE3_MAINLINE
/*
 * Write @nblocks blocks of extendable output, rounded up to a multiple of the
 * routine's width.  Lane 0 of @job is the root block, with a key, all its flags
 * in job->flags, and the counter of the first block.  A second table,
 * BLAKE3_EXPAND_ROUTINES(), lists these routines, whose lanes are blocks of output.
 */
typedef void blake3_expand_fn(const struct blake3_job *job, u8 *out, size_t nblocks,
			      const struct blake3_simd_state *simd);
#endif

/* The portable routines take all the lanes that are left, and round nothing up. */
void blake3_generic_compress(const struct blake3_job *job, size_t first);
void blake3_generic_expand(const struct blake3_job *job, u8 *out, size_t nblocks);

/*
 * Run @routine, which is @width lanes wide, and return the next lane to run.
 * Idle lanes become copies of the last one.  They then read and write only what
 * it does, so a vector routine needs no masks.
 */
static __always_inline unsigned int blake3_call(blake3_compress_fn *routine, unsigned int width,
						struct blake3_job *job, unsigned int first,
						const struct blake3_simd_state *simd)
{
	unsigned int last = job->nlanes - 1, i;

	for (i = job->nlanes; i < first + width; i++) {
		job->in[i] = job->in[last];
		job->cv[i] = job->cv[last];
		job->counter[i] = job->counter[last];
	}
	routine(job, first, simd);
	return first + width;
}

#ifdef BLAKE3_ARCH

/* The @index'th best backend of this architecture that can run here, or NULL. */
const struct blake3_backend *blake3_arch_backend(unsigned int index);

/* Open an FPU section, unless this context allows none; and close it. */
bool blake3_arch_open(struct blake3_simd_state *simd);
void blake3_arch_close(struct blake3_simd_state *simd);

#include <blake3_routines.h>

#else

struct blake3_simd_state {
};

static inline bool blake3_arch_open(struct blake3_simd_state *simd)
{
	return false;
}

static inline void blake3_arch_close(struct blake3_simd_state *simd)
{
}

#define BLAKE3_COMPRESS_ROUTINES(ROW)

#ifndef BLAKE3_MAINLINE
#define BLAKE3_EXPAND_ROUTINES(ROW)

static inline const struct blake3_backend *blake3_arch_backend(unsigned int index)
{
	return NULL;
}
#endif

#endif /* !BLAKE3_ARCH */

/* Take the memory that the backends need, before any is chosen; and give it back. */
#ifndef BLAKE3_ARCH_HAS_INIT
static inline int blake3_arch_init(void)
{
	return 0;
}

static inline void blake3_arch_exit(void)
{
}
#else
int blake3_arch_init(void);
void blake3_arch_exit(void);
#endif

#endif /* _BLAKE3_ARCH_H */
