/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The arm64 routines, and the jobs that each is the fastest for.
 *
 * checkpatch: ignore MACRO_ARG_REUSE,COMPLEX_MACRO
 */
#ifndef _BLAKE3_ARM64_ROUTINES_H
#define _BLAKE3_ARM64_ROUTINES_H

/* By the number of lanes in the widest routine. */
enum blake3_neon_variant {
	BLAKE3_NEON_4,
	BLAKE3_NEON_5,
	BLAKE3_NEON_8,
};

#define BLAKE3_SCALAR_ROUTINE	blake3_compress1_scalar

/* One or two lanes are faster one after another in scalar code. */
#define BLAKE3_COMPRESS_ROUTINES(ROW)				\
	ROW(BLAKE3_NEON_4, 3, 4, blake3_compress4_neon)		\
	ROW(BLAKE3_NEON_4, 1, 1, blake3_compress1_scalar)	\
								\
	ROW(BLAKE3_NEON_5, 5, 5, blake3_compress5_neon)		\
	ROW(BLAKE3_NEON_5, 3, 4, blake3_compress4_neon)		\
	ROW(BLAKE3_NEON_5, 1, 1, blake3_compress1_scalar)	\
								\
	ROW(BLAKE3_NEON_8, 6, 8, blake3_compress8_neon)		\
	ROW(BLAKE3_NEON_8, 5, 5, blake3_compress5_neon)		\
	ROW(BLAKE3_NEON_8, 3, 4, blake3_compress4_neon)		\
	ROW(BLAKE3_NEON_8, 1, 1, blake3_compress1_scalar)

#ifndef BLAKE3_MAINLINE
#define BLAKE3_EXPAND_ROUTINES(ROW)				\
	ROW(BLAKE3_NEON_4, 3, 4, blake3_expand4_neon)		\
	ROW(BLAKE3_NEON_5, 3, 4, blake3_expand4_neon)		\
	ROW(BLAKE3_NEON_8, 3, 4, blake3_expand4_neon)
#endif

#endif /* _BLAKE3_ARM64_ROUTINES_H */
