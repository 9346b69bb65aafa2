// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * x86-64: which backends this CPU has, which routine suits a job, and the FPU
 * sections around them.
 */
#include "blake3_backend.h"

/* Each routine that runs lanes of a job, and how many it takes. */
#define BLAKE3_X86_ROUTINES(X)						\
	X(rows1_sse2, 1)	X(rows2_sse2, 2)	X(columns4_sse2, 4)	\
	X(rows1_sse41, 1)	X(rows2_sse41, 2)	X(columns4_sse41, 4)	\
	X(rows1_avx2, 1)	X(rows2_avx2, 2)	X(rows4_avx2, 4)	\
	X(columns8_avx2, 8)	X(rows1_avx512, 1)	X(rows2_avx512, 2)	\
	X(rows4_avx512_ymm, 4)	X(rows4_avx512, 4)	X(columns8_avx512, 8)	\
	X(columns16_avx512, 16)	X(columns32_avx512, 32)				\
	X(rows1_zen4, 1)	X(rows2_zen4, 2)

#define BLAKE3_X86_DECLARE(name, lanes) \
	asmlinkage void blake3_##name(const struct blake3_job *job, size_t first_lane);
#define BLAKE3_X86_ENUM(name, lanes)	BLAKE3_##name,
#define BLAKE3_X86_LANES(name, lanes)	[BLAKE3_##name] = lanes,
#define BLAKE3_X86_CALL(name, lanes) \
	case BLAKE3_##name: blake3_##name(job, first); break;

BLAKE3_X86_ROUTINES(BLAKE3_X86_DECLARE)

asmlinkage void blake3_expand4_sse2(const struct blake3_job *job, u8 *out, size_t n);
asmlinkage void blake3_expand4_sse41(const struct blake3_job *job, u8 *out, size_t n);
asmlinkage void blake3_expand8_avx2(const struct blake3_job *job, u8 *out, size_t n);
asmlinkage void blake3_expand8_avx512(const struct blake3_job *job, u8 *out, size_t n);
asmlinkage void blake3_expand16_avx512(const struct blake3_job *job, u8 *out, size_t n);
asmlinkage void blake3_expand32_avx512(const struct blake3_job *job, u8 *out, size_t n);

enum blake3_x86_routine {
	BLAKE3_X86_ROUTINES(BLAKE3_X86_ENUM)
};

static const u8 blake3_x86_lanes[] = {
	BLAKE3_X86_ROUTINES(BLAKE3_X86_LANES)
};

/* In order of the instructions they need. */
enum blake3_x86_tuning {
	BLAKE3_SSE2,
	BLAKE3_SSE41,
	BLAKE3_AVX2,
	BLAKE3_AVX512_8,
	BLAKE3_AVX512_16,
	BLAKE3_AVX512_32,
	BLAKE3_AVX512_ZEN4,
};

/**
 * struct blake3_x86_backend - the routines of one tuning
 * @base: what the tree sees
 * @tuning: its index in blake3_x86_backends[]
 * @routines: the routine to start with for 1, 2, up to 4, 8, 16, 24 and 32 lanes
 */
struct blake3_x86_backend {
	struct blake3_backend base;
	u8 tuning;
	u8 routines[7];
};

static const struct blake3_x86_backend blake3_x86_backends[] = {
	{ { "sse2", "sse2", 16 }, BLAKE3_SSE2, {
		BLAKE3_rows1_sse2, BLAKE3_rows2_sse2, BLAKE3_columns4_sse2,
		BLAKE3_columns4_sse2, BLAKE3_columns4_sse2,
		BLAKE3_columns4_sse2, BLAKE3_columns4_sse2 } },
	{ { "sse41", "sse41", 16 }, BLAKE3_SSE41, {
		BLAKE3_rows1_sse41, BLAKE3_rows2_sse41, BLAKE3_columns4_sse41,
		BLAKE3_columns4_sse41, BLAKE3_columns4_sse41,
		BLAKE3_columns4_sse41, BLAKE3_columns4_sse41 } },
	{ { "avx2", "avx2", 16 }, BLAKE3_AVX2, {
		BLAKE3_rows1_avx2, BLAKE3_rows2_avx2, BLAKE3_rows4_avx2,
		BLAKE3_columns8_avx2, BLAKE3_columns8_avx2,
		BLAKE3_columns8_avx2, BLAKE3_columns8_avx2 } },
	{ { "avx512", "avx512:8", 16 }, BLAKE3_AVX512_8, {
		BLAKE3_rows1_avx512, BLAKE3_rows2_avx512, BLAKE3_rows4_avx512_ymm,
		BLAKE3_columns8_avx512, BLAKE3_columns8_avx512,
		BLAKE3_columns8_avx512, BLAKE3_columns8_avx512 } },
	{ { "avx512", "avx512:16", 16 }, BLAKE3_AVX512_16, {
		BLAKE3_rows1_avx512, BLAKE3_rows2_avx512, BLAKE3_rows4_avx512,
		BLAKE3_columns8_avx512, BLAKE3_columns16_avx512,
		BLAKE3_columns16_avx512, BLAKE3_columns16_avx512 } },
	{ { "avx512", "avx512:32", 32 }, BLAKE3_AVX512_32, {
		BLAKE3_rows1_avx512, BLAKE3_rows2_avx512, BLAKE3_rows4_avx512,
		BLAKE3_columns8_avx512, BLAKE3_columns16_avx512,
		BLAKE3_columns32_avx512, BLAKE3_columns32_avx512 } },
	{ { "avx512", "avx512:zen4", 32 }, BLAKE3_AVX512_ZEN4, {
		BLAKE3_rows1_zen4, BLAKE3_rows2_zen4, BLAKE3_rows4_avx512_ymm,
		BLAKE3_columns8_avx512, BLAKE3_columns16_avx512,
		BLAKE3_columns16_avx512, BLAKE3_columns32_avx512 } },
};

static const struct blake3_x86_backend *blake3_x86(const struct blake3_run *run)
{
	return container_of(run->backend, struct blake3_x86_backend, base);
}

/* The last tuning whose instructions the CPU has and the kernel has enabled. */
static enum blake3_x86_tuning blake3_x86_limit(void)
{
	if (!boot_cpu_has(X86_FEATURE_SSSE3) || !boot_cpu_has(X86_FEATURE_XMM4_1))
		return BLAKE3_SSE2;
	if (!boot_cpu_has(X86_FEATURE_AVX) || !boot_cpu_has(X86_FEATURE_AVX2) ||
	    !blake3_ymm_enabled())
		return BLAKE3_SSE41;
	if (!boot_cpu_has(X86_FEATURE_AVX512F) || !boot_cpu_has(X86_FEATURE_AVX512VL) ||
	    !blake3_zmm_enabled())
		return BLAKE3_AVX2;
	return BLAKE3_AVX512_ZEN4;
}

/* Ask CPUID itself: userspace and User-Mode Linux have no boot_cpu_data for this. */
static enum blake3_x86_tuning blake3_avx512_tuning(void)
{
	u32 eax = 1, ebx, ecx = 0, edx, family, model;

	asm("cpuid" : "+a" (eax), "=b" (ebx), "+c" (ecx), "=d" (edx));
	family = (eax >> 8 & 0xf) + (eax >> 20 & 0xff);
	model = (eax >> 4 & 0xf) | (eax >> 12 & 0xf0);

	if (blake3_cpu_prefers_ymm())
		return BLAKE3_AVX512_8;

	if (family == 0x19)
		return BLAKE3_AVX512_ZEN4;

	/* Zen 5: four full-width pipes, but two cycles for every operation. */
	if (family == 0x1a)
		return BLAKE3_AVX512_32;

	/* These lower their clock for zmm registers, which slows all else. */
	if (family == 6) {
		switch (model) {
		case 0x55:	/* Skylake-X to Cooper Lake */
		case 0x6a:	/* Ice Lake */
		case 0x6c:
		case 0x7d:
		case 0x7e:
		case 0x9d:
		case 0x8c:	/* Tiger Lake */
		case 0x8d:
			return BLAKE3_AVX512_8;
		}
	}
	return BLAKE3_AVX512_16;
}

/* This CPU's own tuning comes first, and then the others from the widest. */
const struct blake3_backend *blake3_arch_backend(unsigned int index)
{
	unsigned int limit = blake3_x86_limit(), best, next;

	if (index > limit)
		return NULL;
	best = limit > BLAKE3_AVX2 ? blake3_avx512_tuning() : limit;
	next = limit - index + (limit - index >= best);
	return &blake3_x86_backends[index ? next : best].base;
}

void blake3_arch_close(struct blake3_run *run)
{
	kernel_fpu_end();
	run->open = false;
}

/*
 * Account for @nblocks of work, in an FPU section if one is open or @wanted.
 * Return whether vectors may be used.
 */
static bool blake3_x86_section(struct blake3_run *run, unsigned int nblocks, bool wanted)
{
	if (run->open && run->budget < nblocks)
		blake3_arch_close(run);
	if (!run->open) {
		if (!wanted || !may_use_simd())
			return false;
		kernel_fpu_begin();
		run->open = true;
		run->budget = BLAKE3_SECTION_BLOCKS;
	}
	run->budget -= nblocks;
	return true;
}

void blake3_arch_compress(struct blake3_run *run, struct blake3_job *job)
{
	unsigned int first = 0, nlanes = job->nlanes;

	/*
	 * One lane is a single chain of operations.  Vectors shorten it a little,
	 * but not by enough to pay for a section, and on Zen 5 they double it.
	 */
	if (run->backend == &blake3_generic ||
	    !blake3_x86_section(run, nlanes * job->nblocks, nlanes > 1 || BLAKE3_FPU_IS_FREE) ||
	    (nlanes == 1 && blake3_x86(run)->tuning == BLAKE3_AVX512_32)) {
		blake3_generic_compress(job);
		return;
	}

	do {
		unsigned int left = nlanes - first;
		u8 routine = blake3_x86(run)->routines[fls64(left - 1) + (left > 24)];
		unsigned int end = first + blake3_x86_lanes[routine];

		blake3_job_pad(job, end);
		switch (routine) {
		BLAKE3_X86_ROUTINES(BLAKE3_X86_CALL)
		}
		first = end;
	} while (first < nlanes);
}

void blake3_arch_expand(struct blake3_run *run, struct blake3_job *job, u8 *out,
			unsigned int nblocks)
{
	if (run->backend == &blake3_generic ||
	    !blake3_x86_section(run, nblocks, nblocks > 1) || nblocks == 1) {
		blake3_generic_expand(job, out, nblocks);
		return;
	}

	switch (blake3_x86(run)->tuning) {
	case BLAKE3_SSE2:
		blake3_expand4_sse2(job, out, nblocks);
		break;
	case BLAKE3_SSE41:
		blake3_expand4_sse41(job, out, nblocks);
		break;
	case BLAKE3_AVX2:
		blake3_expand8_avx2(job, out, nblocks);
		break;
	default:
		if (blake3_x86(run)->tuning == BLAKE3_AVX512_8 || nblocks <= 8)
			blake3_expand8_avx512(job, out, nblocks);
		else if (blake3_x86(run)->tuning == BLAKE3_AVX512_16 || nblocks % 32)
			blake3_expand16_avx512(job, out, nblocks);
		else
			blake3_expand32_avx512(job, out, nblocks);
	}
}
