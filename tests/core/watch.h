/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Forced into each source of the core, so that its FPU sections can be watched.
 */
#if !defined(_BLAKE3_WATCH_H) && !defined(__ASSEMBLER__)
#define _BLAKE3_WATCH_H

#include <blake3_compat.h>

/**
 * struct watch - the rules that the core runs under, and what it has done
 * @fpu_is_free: as in a process, not as in the kernel
 * @refusals: may_use_simd() fails for each bit set, going round from bit 0
 * @sections: FPU sections opened
 * @routines: calls into assembly that needs an FPU section
 * @jobs: jobs of input blocks
 * @steps: their length in blocks, which is their time if lanes are free
 * @blocks: their length times their lanes
 */
struct watch {
	bool fpu_is_free;
	u32 refusals;
	unsigned long sections;
	unsigned long routines;
	unsigned long jobs;
	unsigned long steps;
	unsigned long blocks;
};

extern struct watch watch;

bool watch_may_use_simd(void);
void watch_begin(void);
void watch_end(void);
bool watch_in_section(void);

typedef void (routine_fn)(void);

/* sentinels.S: return 0 if @routine kept every register that it must. */
long call_with_sentinels(long a, long b, long c, long d, long e, routine_fn *routine);

/* On x86, the addresses of its call and of the instruction after that. */
extern const char sentinels_set[], sentinels_due[];

/* The kernel's frame is the smaller, and so the harder to fit. */
#ifndef FRAME_OF_A_PROCESS
#undef BLAKE3_FRAME_NODES
#undef BLAKE3_MAX_MESSAGES
#endif

#undef BLAKE3_FPU_IS_FREE
#undef may_use_simd
#undef kernel_fpu_begin
#undef kernel_fpu_end
#undef kernel_vector_begin
#undef kernel_vector_end
#undef kernel_neon_begin
#undef kernel_neon_end
#undef blake3_neon_begin
#undef blake3_neon_end

#define BLAKE3_FPU_IS_FREE	(watch.fpu_is_free)
#define may_use_simd()		watch_may_use_simd()
#define kernel_fpu_begin()	watch_begin()
#define kernel_fpu_end()	watch_end()
#define kernel_vector_begin()	watch_begin()
#define kernel_vector_end()	watch_end()
#define kernel_neon_begin()	watch_begin()
#define kernel_neon_end()	watch_end()
#define blake3_neon_begin(simd)	((void)(simd), watch_begin())
#define blake3_neon_end(simd)	((void)(simd), watch_end())

#endif
