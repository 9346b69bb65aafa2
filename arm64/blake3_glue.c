// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * arm64: which variant suits this CPU, and the guard around the use of the
 * vector registers.
 */
#include "blake3_arch.h"

/* Indexed by variant. */
static const struct blake3_backend blake3_neon_backends[] = {
	{ "neon", "neon:4", BLAKE3_NEON_4, 16, 3, false },
	{ "neon", "neon:5", BLAKE3_NEON_5, 20, 3, false },
	{ "neon", "neon:8", BLAKE3_NEON_8, 16, 3, false },
};

/*
 * The wide routines are for the cores that are known to gain from them.  They
 * lose on in-order cores, and a task may move to one at any time, so a core
 * that is ever paired with an in-order one gets them only where it is alone.
 */
static enum blake3_neon_variant blake3_neon_variant(void)
{
	u32 midr = read_cpuid_id(), implementer = midr >> 24, part = midr >> 4 & 0xfff;

	switch (implementer << 16 | part) {
	case 0x410d07:	/* Cortex-A57 */
	case 0x410d08:	/* Cortex-A72 */
		return blake3_all_cpus_are(midr) ? BLAKE3_NEON_8 : BLAKE3_NEON_4;
	case 0x410d49:	/* Neoverse N2 */
	case 0x6d0d49:	/* the same, as Cobalt 100 */
	case 0x410d8e:	/* Neoverse N3 */
		return BLAKE3_NEON_5;
	case 0x410d40:	/* Neoverse V1 */
	case 0x410d4f:	/* Neoverse V2 */
	case 0x410d84:	/* Neoverse V3 */
	case 0x510001:	/* Oryon */
	case 0x610000 ... 0x610fff:	/* Apple */
		return BLAKE3_NEON_8;
	}
	return BLAKE3_NEON_4;
}

static const struct blake3_backend *blake3_arch_best(void)
{
	/* The assembly is little-endian only. */
	if (!cpu_has_neon() || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
		return NULL;
	return &blake3_neon_backends[blake3_neon_variant()];
}

#ifndef BLAKE3_MAINLINE
/* This CPU's own variant comes first. */
const struct blake3_backend *blake3_arch_backend(unsigned int index)
{
	const unsigned int count = ARRAY_SIZE(blake3_neon_backends);
	const struct blake3_backend *best = blake3_arch_best();

	if (!best || index >= count)
		return NULL;
	return &blake3_neon_backends[(best->variant + index) % count];
}
#endif

bool blake3_arch_open(struct blake3_simd_state *simd)
{
	if (!may_use_simd())
		return false;
	blake3_neon_begin(simd);
	return true;
}

void blake3_arch_close(struct blake3_simd_state *simd)
{
	blake3_neon_end(simd);
}
