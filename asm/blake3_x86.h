/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The x86-64 routines.  The number in a name is how many lanes it takes, idle
 * or not.  All need an FPU section.
 */
#ifndef _BLAKE3_X86_H
#define _BLAKE3_X86_H

#include "../blake3_job.h"

/* Ask CPUID itself: userspace and User-Mode Linux have no boot_cpu_data for this. */
static inline u32 blake3_cpu_signature(void)
{
	u32 eax = 1, ebx, ecx = 0, edx;

	asm("cpuid" : "+a" (eax), "=b" (ebx), "+c" (ecx), "=d" (edx));
	return eax;
}

/* Run that many lanes of @job, from @first up. */
typedef void blake3_lanes_fn(const struct blake3_job *job, size_t first);

/* As blake3_arch_expand(), with @nblocks rounded up to a multiple of the lanes. */
typedef void blake3_expand_fn(const struct blake3_job *job, u8 *out, size_t nblocks);

blake3_lanes_fn blake3_rows1_sse2, blake3_rows2_sse2, blake3_columns4_sse2;
blake3_lanes_fn blake3_rows1_sse41, blake3_rows2_sse41, blake3_columns4_sse41;
blake3_lanes_fn blake3_rows1_avx2, blake3_rows2_avx2, blake3_rows4_avx2, blake3_columns8_avx2;
blake3_lanes_fn blake3_rows1_avx512, blake3_rows2_avx512, blake3_rows4_avx512;
blake3_lanes_fn blake3_rows1_zen4, blake3_rows2_zen4, blake3_rows4_avx512_ymm;
blake3_lanes_fn blake3_columns8_avx512, blake3_columns16_avx512, blake3_columns32_avx512;

blake3_expand_fn blake3_expand4_sse2, blake3_expand4_sse41, blake3_expand8_avx2;
blake3_expand_fn blake3_expand8_avx512, blake3_expand16_avx512, blake3_expand32_avx512;

#endif /* _BLAKE3_X86_H */
