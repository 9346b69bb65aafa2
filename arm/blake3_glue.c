// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * 32-bit Arm: which backends this CPU can run, and the guard around the use of
 * the vector registers.
 */
#include "blake3_arch.h"

/* The assembly is little-endian, and loads words from any address, as ARMv6 can. */
#if defined(__ARMEL__) && defined(__ARM_FEATURE_UNALIGNED)
#define BLAKE3_ARM_CAN_RUN	true
#else
#define BLAKE3_ARM_CAN_RUN	false
#endif

/* The best first.  NEON wins on every core that has a model. */
static const struct blake3_backend blake3_arm_backends[] = {
	{ "neon", "neon", BLAKE3_NEON, 16, 3, false },
	{ "arm",  "arm",  BLAKE3_ARM,  16, BLAKE3_NO_SIMD, false },
};

static const struct blake3_backend *blake3_arch_best(void)
{
	return BLAKE3_ARM_CAN_RUN ? &blake3_arm_backends[!cpu_has_neon()] : NULL;
}

#ifndef BLAKE3_MAINLINE
const struct blake3_backend *blake3_arch_backend(unsigned int index)
{
	const struct blake3_backend *best = blake3_arch_best();

	/* The variants count down to 0 along the table. */
	return best && index <= best->variant ? best + index : NULL;
}
#endif

bool blake3_arch_open(struct blake3_simd_state *simd)
{
	if (!blake3_may_use_neon())
		return false;
	kernel_neon_begin();
	return true;
}

void blake3_arch_close(struct blake3_simd_state *simd)
{
	kernel_neon_end();
}
