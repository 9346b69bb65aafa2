// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * x86-64: which backends this CPU has, which routine suits a job, and the FPU
 * sections around them.
 */
#include "asm/blake3_x86.h"
#include "blake3_backend.h"

/* In order of the instructions they need. */
enum blake3_x86_tuning {
	BLAKE3_SSE2,
	BLAKE3_SSE41,
	BLAKE3_AVX2,
	BLAKE3_AVX512_8,	/* no zmm registers */
	BLAKE3_AVX512_16,
	BLAKE3_AVX512_32,	/* for vectors with a latency of two cycles */
	BLAKE3_AVX512_ZEN4,	/* for zmm operations that run in two halves */
};

static const struct blake3_backend blake3_x86_backends[] = {
	[BLAKE3_SSE2]		= { "sse2",	"sse2",		16 },
	[BLAKE3_SSE41]		= { "sse41",	"sse41",	16 },
	[BLAKE3_AVX2]		= { "avx2",	"avx2",		16 },
	[BLAKE3_AVX512_8]	= { "avx512",	"avx512:8",	16 },
	[BLAKE3_AVX512_16]	= { "avx512",	"avx512:16",	16 },
	[BLAKE3_AVX512_32]	= { "avx512",	"avx512:32",	32 },
	[BLAKE3_AVX512_ZEN4]	= { "avx512",	"avx512:zen4",	32 },
};

static enum blake3_x86_tuning blake3_x86_tuning(const struct blake3_run *run)
{
	return run->backend - blake3_x86_backends;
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

static enum blake3_x86_tuning blake3_avx512_tuning(void)
{
	u32 signature = blake3_cpu_signature();
	u32 family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
	u32 model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);

	if (blake3_cpu_prefers_ymm())
		return BLAKE3_AVX512_8;

	if (family == 0x19)
		return BLAKE3_AVX512_ZEN4;
	if (family == 0x1a)	/* Zen 5 */
		return BLAKE3_AVX512_32;

	/* These lower their clock for zmm registers, which slows all else. */
	if (family == 6 && !BLAKE3_MAY_LOWER_CLOCK) {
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
	return &blake3_x86_backends[index ? next : best];
}

bool blake3_arch_open(struct blake3_run *run)
{
	if (!may_use_simd())
		return false;
	kernel_fpu_begin();
	return true;
}

void blake3_arch_close(struct blake3_run *run)
{
	kernel_fpu_end();
}

/* Inlined, so that @fn is called directly.  Return the next lane to run. */
static __always_inline unsigned int blake3_call(blake3_lanes_fn *fn, unsigned int width,
						struct blake3_job *job, unsigned int first)
{
	blake3_job_pad(job, first + width);
	fn(job, first);
	return first + width;
}

static unsigned int blake3_step_avx512(enum blake3_x86_tuning tuning,
				       struct blake3_job *job, unsigned int first)
{
	unsigned int left = job->nlanes - first;
	bool zmm = tuning != BLAKE3_AVX512_8, zen4 = tuning == BLAKE3_AVX512_ZEN4;

	if (tuning >= BLAKE3_AVX512_32 && left > (zen4 ? 24 : 16))
		return blake3_call(blake3_columns32_avx512, 32, job, first);
	if (left > 8 && zmm)
		return blake3_call(blake3_columns16_avx512, 16, job, first);
	if (left > 4)
		return blake3_call(blake3_columns8_avx512, 8, job, first);
	if (left > 2)
		return zmm && !zen4 ? blake3_call(blake3_rows4_avx512, 4, job, first) :
				      blake3_call(blake3_rows4_avx512_ymm, 4, job, first);
	if (left > 1)
		return zen4 ? blake3_call(blake3_rows2_zen4, 2, job, first) :
			      blake3_call(blake3_rows2_avx512, 2, job, first);
	return zen4 ? blake3_call(blake3_rows1_zen4, 1, job, first) :
		      blake3_call(blake3_rows1_avx512, 1, job, first);
}

/* Run some lanes from @first up, in the narrowest routine that takes them all. */
static unsigned int blake3_step(enum blake3_x86_tuning tuning,
				struct blake3_job *job, unsigned int first)
{
	unsigned int left = job->nlanes - first;

	switch (tuning) {
	case BLAKE3_SSE2:
		return left > 2 ? blake3_call(blake3_columns4_sse2, 4, job, first) :
		       left > 1 ? blake3_call(blake3_rows2_sse2, 2, job, first) :
				  blake3_call(blake3_rows1_sse2, 1, job, first);
	case BLAKE3_SSE41:
		return left > 2 ? blake3_call(blake3_columns4_sse41, 4, job, first) :
		       left > 1 ? blake3_call(blake3_rows2_sse41, 2, job, first) :
				  blake3_call(blake3_rows1_sse41, 1, job, first);
	case BLAKE3_AVX2:
		return left > 4 ? blake3_call(blake3_columns8_avx2, 8, job, first) :
		       left > 2 ? blake3_call(blake3_rows4_avx2, 4, job, first) :
		       left > 1 ? blake3_call(blake3_rows2_avx2, 2, job, first) :
				  blake3_call(blake3_rows1_avx2, 1, job, first);
	default:
		return blake3_step_avx512(tuning, job, first);
	}
}

void blake3_arch_compress(struct blake3_run *run, struct blake3_job *job)
{
	unsigned int first = 0, nlanes = job->nlanes;
	bool scalar, wanted;

	/*
	 * One lane is a single chain of operations.  Slow vectors double its
	 * length, and fast ones need some blocks to repay a section.
	 */
	scalar = run->backend == &blake3_generic ||
		 (nlanes == 1 && blake3_x86_tuning(run) == BLAKE3_AVX512_32);
	wanted = !scalar && (nlanes > 1 || job->nblocks >= 8 || BLAKE3_FPU_IS_FREE);
	if (!blake3_run_section(run, nlanes * job->nblocks, wanted) || scalar) {
		blake3_generic_compress(job);
		return;
	}

	do {
		first = blake3_step(blake3_x86_tuning(run), job, first);
	} while (first < nlanes);
}

void blake3_arch_expand(struct blake3_run *run, struct blake3_job *job, u8 *out,
			unsigned int nblocks)
{
	enum blake3_x86_tuning tuning;

	if (run->backend == &blake3_generic ||
	    !blake3_run_section(run, nblocks, nblocks > 1) || nblocks == 1) {
		blake3_generic_expand(job, out, nblocks);
		return;
	}

	tuning = blake3_x86_tuning(run);
	if (tuning == BLAKE3_SSE2)
		blake3_expand4_sse2(job, out, nblocks);
	else if (tuning == BLAKE3_SSE41)
		blake3_expand4_sse41(job, out, nblocks);
	else if (tuning == BLAKE3_AVX2)
		blake3_expand8_avx2(job, out, nblocks);
	else if (tuning == BLAKE3_AVX512_8 || nblocks <= 8)
		blake3_expand8_avx512(job, out, nblocks);
	else if (tuning == BLAKE3_AVX512_16 || nblocks % 32)
		blake3_expand16_avx512(job, out, nblocks);
	else
		blake3_expand32_avx512(job, out, nblocks);
}
