// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * x86-64: which backends this CPU can run, which of them suits it best, and the
 * guard around their use of the vector registers.
 */
#include "blake3_arch.h"

/* Indexed by variant. */
static const struct blake3_backend blake3_x86_backends[] = {
	{ "sse2",	"sse2",		BLAKE3_SSE2,		16, 2, true },
	{ "sse41",	"sse41",	BLAKE3_SSE41,		16, 2, true },
	{ "avx2",	"avx2:8",	BLAKE3_AVX2_8,		16, 2, true },
	{ "avx2",	"avx2:16",	BLAKE3_AVX2_16,		16, 2, false },
	{ "avx512",	"avx512:8",	BLAKE3_AVX512_8,	16, 2, true },
	{ "avx512",	"avx512:16",	BLAKE3_AVX512_16,	16, 2, true },
	{ "avx512",	"avx512:32",	BLAKE3_AVX512_32,	32, 2, false },
	{ "avx512",	"avx512:zen5",	BLAKE3_AVX512_ZEN5,	32, 2, false },
	{ "avx512",	"avx512:zen4",	BLAKE3_AVX512_ZEN4,	32, 2, true },
};

/* The last variant whose instructions the CPU has and the kernel has enabled. */
static enum blake3_x86_variant blake3_x86_limit(void)
{
	if (!boot_cpu_has(X86_FEATURE_SSSE3) || !boot_cpu_has(X86_FEATURE_XMM4_1))
		return BLAKE3_SSE2;
	if (!boot_cpu_has(X86_FEATURE_AVX) || !boot_cpu_has(X86_FEATURE_AVX2) ||
	    !cpu_has_xfeatures(XFEATURE_MASK_SSE | XFEATURE_MASK_YMM, NULL))
		return BLAKE3_SSE41;
	if (!boot_cpu_has(X86_FEATURE_AVX512F) || !boot_cpu_has(X86_FEATURE_AVX512VL) ||
	    !cpu_has_xfeatures(XFEATURE_MASK_AVX512, NULL))
		return BLAKE3_AVX2_16;
	return BLAKE3_AVX512_ZEN4;
}

#ifndef BLAKE3_MAINLINE
static unsigned int blake3_cpu_family(void)
{
	u32 signature = blake3_cpu_signature();

	return (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
}

static unsigned int blake3_cpu_model(void)
{
	u32 signature = blake3_cpu_signature();

	return (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
}

/* Some CPUs lower their clock for zmm registers, which slows all else. */
static bool blake3_avoid_zmm(void)
{
	if (blake3_cpu_prefers_ymm())
		return true;
	if (BLAKE3_MAY_LOWER_CLOCK || blake3_cpu_family() != 6)
		return false;

	switch (blake3_cpu_model()) {
	case 0x55:	/* Skylake-X to Cooper Lake */
	case 0x6a:	/* Ice Lake */
	case 0x6c:
	case 0x7d:
	case 0x7e:
	case 0x9d:
	case 0x8c:	/* Tiger Lake */
	case 0x8d:
		return true;
	}
	return false;
}
#endif /* !BLAKE3_MAINLINE */

static enum blake3_x86_variant blake3_avx512_variant(void)
{
	if (blake3_avoid_zmm())
		return BLAKE3_AVX512_8;
	if (blake3_cpu_family() == 0x19)	/* Zen 4 */
		return BLAKE3_AVX512_ZEN4;
	if (blake3_cpu_family() != 0x1a)
		return BLAKE3_AVX512_16;

	/* Zen 6 has this family too, and pacing would slow a CPU that does not need it. */
	switch (blake3_cpu_model()) {
	case 0x00 ... 0x2f:
	case 0x40 ... 0x4f:
	case 0x60 ... 0x7f:
	case 0xd0 ... 0xd7:
		return BLAKE3_AVX512_ZEN5;
	}
	return BLAKE3_AVX512_32;
}

/* Of the variants with the same instructions as @variant, the one that suits this CPU. */
static enum blake3_x86_variant blake3_x86_suited(enum blake3_x86_variant variant)
{
	if (variant >= BLAKE3_AVX512_8)
		return blake3_avx512_variant();
	if (variant >= BLAKE3_AVX2_8)
		return blake3_cpu_family() == 0x1a ? BLAKE3_AVX2_16 : BLAKE3_AVX2_8;
	return variant;
}

static const struct blake3_backend *blake3_arch_best(void)
{
	return &blake3_x86_backends[blake3_x86_suited(blake3_x86_limit())];
}

#ifndef BLAKE3_MAINLINE
/* They go from the widest, but in each instruction set this CPU's own variant comes first. */
const struct blake3_backend *blake3_arch_backend(unsigned int index)
{
	unsigned int limit = blake3_x86_limit(), next = limit - index, suited;

	if (index > limit)
		return NULL;
	if (!index)
		return blake3_arch_best();
	suited = blake3_x86_suited(next);
	if (strcmp(blake3_x86_backends[next].name, blake3_x86_backends[next + 1].name))
		return &blake3_x86_backends[suited];
	return &blake3_x86_backends[next + (next >= suited)];
}
#endif

#ifdef __KERNEL__
/*
 * It is allocated, because all modules together have only 8 KiB of static per-CPU
 * data.  kmemleak would not find the pointer if that were __ro_after_init.
 */
static void __percpu *blake3_scratch __read_mostly;

int __init blake3_arch_init(void)
{
	blake3_scratch = __alloc_percpu(BLAKE3_SCRATCH_SIZE, BLAKE3_SCRATCH_ALIGN);
	return blake3_scratch ? 0 : -ENOMEM;
}

void blake3_arch_exit(void)
{
	free_percpu(blake3_scratch);
}
#endif

bool blake3_arch_open(struct blake3_simd_state *simd)
{
	if (!may_use_simd())
		return false;
	kernel_fpu_begin();
#ifdef __KERNEL__
	simd->scratch = this_cpu_ptr(blake3_scratch);
#else
	simd->scratch = (void *)ALIGN((uintptr_t)simd->room, BLAKE3_SCRATCH_ALIGN);
#endif
	return true;
}

void blake3_arch_close(struct blake3_simd_state *simd)
{
	kernel_fpu_end();
}
