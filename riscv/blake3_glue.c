// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * RISC-V: which variants this CPU can run, and the guard around the use of the
 * vector registers.
 */
#include "blake3_arch.h"

/* Indexed by variant. */
static const struct blake3_backend blake3_rvv_backends[] = {
	{ "rvv", "rvv:zvbb", BLAKE3_RVV_ZVBB, 16, 2, false },
	{ "rvv", "rvv:base", BLAKE3_RVV_BASE, 16, 3, false },
};

static const struct blake3_backend *blake3_arch_best(void)
{
	/* The assembly is little-endian only. */
	if (!blake3_cpu_has_rvv() ||
	    __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
		return NULL;
	/* Zvkb is the part of Zvbb that has the rotation. */
	if (blake3_cpu_has_vror())
		return &blake3_rvv_backends[BLAKE3_RVV_ZVBB];
	return &blake3_rvv_backends[BLAKE3_RVV_BASE];
}

#ifndef BLAKE3_MAINLINE
const struct blake3_backend *blake3_arch_backend(unsigned int index)
{
	const struct blake3_backend *best = blake3_arch_best();

	return best && best->variant + index <= BLAKE3_RVV_BASE ? best + index : NULL;
}
#endif

bool blake3_arch_open(struct blake3_simd_state *simd)
{
	if (!may_use_simd())
		return false;
	kernel_vector_begin();
	return true;
}

void blake3_arch_close(struct blake3_simd_state *simd)
{
	kernel_vector_end();
}
