// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The kernel's rules for vector code, enforced on every call of every check.
 * The linker sends each job and each call into assembly through here.
 */
#include "lib/dispatch.h"
#include "harness.h"

#define SECTION_LIMIT	(32 * KIB)

struct watch watch;

static bool in_section, permitted;
static size_t covered;

bool watch_may_use_simd(void)
{
	/* The kernel's FPU sections do not nest. */
	permitted = !(watch.refusals & 1) && !in_section;
	watch.refusals = ror32(watch.refusals, 1);
	return permitted;
}

void watch_begin(void)
{
	expect(permitted);
	permitted = false;
	in_section = true;
	covered = 0;
	watch.sections++;
}

void watch_end(void)
{
	expect(in_section);
	in_section = false;
}

bool watch_in_section(void)
{
	return in_section;
}

/* Scalar work counts too, if it is done with a section open. */
static void cover(size_t blocks)
{
	if (!in_section)
		return;
	covered += blocks * BLAKE3_BLOCK_SIZE;
	if (covered > SECTION_LIMIT)
		fail("one FPU section covers %zu bytes", covered);
}

typeof(blake3_run_job) __real_blake3_run_job, __wrap_blake3_run_job;
typeof(blake3_run_expand) __real_blake3_run_expand, __wrap_blake3_run_expand;

void __wrap_blake3_run_job(struct blake3_run *run, struct blake3_job *job)
{
	size_t blocks = job->flags & BLAKE3_PARENT ? 0 : job->nlanes * job->nblocks;

	if (blocks) {
		watch.jobs++;
		watch.steps += job->nblocks;
		watch.blocks += blocks;
	}
	__real_blake3_run_job(run, job);
	cover(blocks);
}

void __wrap_blake3_run_expand(struct blake3_run *run, const struct blake3_job *job, u8 *out,
			      unsigned int nblocks)
{
	__real_blake3_run_expand(run, job, out, nblocks);
	cover(nblocks);
}

#ifdef BLAKE3_ARCH

static void call_routine(long a, long b, long c, long d, long e, routine_fn *routine,
			 const char *name)
{
	/* Each architecture's own tests check that these use no vector register. */
	if (!strstr(name, "_scalar")) {
		if (!in_section)
			fail("%s runs outside an FPU section", name);
		watch.routines++;
	}
	if (call_with_sentinels(a, b, c, d, e, routine))
		fail("%s overwrites a callee-saved register", name);
}

#define ROUTINE(name)							\
	routine_fn __real_##name;					\
	void __wrap_##name(long a, long b, long c, long d, long e)	\
	{								\
		call_routine(a, b, c, d, e, __real_##name, #name);	\
	}

/* The build lists the global symbols of the assembly. */
#include "routines.h"

#endif /* BLAKE3_ARCH */
