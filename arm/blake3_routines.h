/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The routines of 32-bit Arm, and the jobs that each is the fastest for.
 *
 * checkpatch: ignore MACRO_ARG_REUSE,COMPLEX_MACRO
 */
#ifndef _BLAKE3_ARM_ROUTINES_H
#define _BLAKE3_ARM_ROUTINES_H

/* An FPU section needs nothing kept. */
struct blake3_simd_state {
};

enum blake3_arm_variant {
	BLAKE3_ARM,
	BLAKE3_NEON,
};

#define BLAKE3_SCALAR_ROUTINE	blake3_compress1_scalar

/* One or two lanes are faster one after another in scalar code. */
#define BLAKE3_COMPRESS_ROUTINES(ROW)				\
	ROW(BLAKE3_NEON, 3, 4, blake3_compress4_neon)		\
	ROW(BLAKE3_NEON, 1, 1, blake3_compress1_scalar)

#ifndef BLAKE3_MAINLINE
#define BLAKE3_EXPAND_ROUTINES(ROW)				\
	ROW(BLAKE3_NEON, 3, 4, blake3_expand4_neon)
#endif

#endif /* _BLAKE3_ARM_ROUTINES_H */
