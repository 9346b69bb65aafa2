/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The RISC-V routines, and the jobs that each is the fastest for.  Both C and
 * assembly include this file.
 *
 * checkpatch: ignore MACRO_ARG_REUSE,COMPLEX_MACRO
 */
#ifndef _BLAKE3_RISCV_ROUTINES_H
#define _BLAKE3_RISCV_ROUTINES_H

/* Each lane takes 64 bytes of stack. */
#define BLAKE3_RVV_MAX_LANES	16

#ifndef __ASSEMBLER__

/* An FPU section needs nothing kept. */
struct blake3_simd_state {
};

enum blake3_rvv_variant {
	BLAKE3_RVV_ZVBB,
	BLAKE3_RVV_BASE,
};

/* The width of the routines on this CPU.  It can be read only in an FPU section. */
static inline unsigned int blake3_rvv_lanes(void)
{
	unsigned long bytes;

	__asm__ __volatile__("csrr %0, 0xc22" : "=r" (bytes));	/* vlenb */
	return min_t(unsigned long, bytes / sizeof(u32), BLAKE3_RVV_MAX_LANES);
}

/* Fewer lanes are faster one after another in the portable code. */
#define BLAKE3_COMPRESS_ROUTINES(ROW)						\
	ROW(BLAKE3_RVV_ZVBB, 2, blake3_rvv_lanes(), blake3_compress_zvbb)	\
	ROW(BLAKE3_RVV_BASE, 3, blake3_rvv_lanes(), blake3_compress_rvv)

#ifndef BLAKE3_MAINLINE
/* These write just the blocks that they are asked for. */
#define BLAKE3_EXPAND_ROUTINES(ROW)				\
	ROW(BLAKE3_RVV_ZVBB, 2, 1, blake3_expand_zvbb)		\
	ROW(BLAKE3_RVV_BASE, 3, 1, blake3_expand_rvv)
#endif

#endif /* !__ASSEMBLER__ */
#endif /* _BLAKE3_RISCV_ROUTINES_H */
