// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * arm64: which tuning suits this CPU, which routine suits a job, and the FPU
 * sections around them.
 */
#include "blake3_backend.h"

asmlinkage void blake3_compress1_scalar(const struct blake3_job *job, size_t first_lane);
asmlinkage void blake3_compress4_neon(const struct blake3_job *job, size_t first_lane);
asmlinkage void blake3_compress5_neon(const struct blake3_job *job, size_t first_lane);
asmlinkage void blake3_compress8_neon(const struct blake3_job *job, size_t first_lane);
asmlinkage void blake3_expand4_neon(const struct blake3_job *job, u8 *out, size_t n);

/* Fewer lanes than this are faster one after another in scalar code. */
#define BLAKE3_NEON_MIN_LANES	3

/* By the number of lanes in the widest routine. */
enum blake3_neon_tuning {
	BLAKE3_NEON_4,
	BLAKE3_NEON_5,
	BLAKE3_NEON_8,
};

static const struct blake3_backend blake3_neon_backends[] = {
	[BLAKE3_NEON_4] = { "neon", "neon:4", 16 },
	[BLAKE3_NEON_5] = { "neon", "neon:5", 20 },
	[BLAKE3_NEON_8] = { "neon", "neon:8", 16 },
};

/*
 * The wide routines lose on in-order cores, and a task may move to one at any
 * time.  So they are only for cores that are never paired with such.
 */
static enum blake3_neon_tuning blake3_neon_tuning(void)
{
	u32 midr = read_cpuid_id(), implementer = midr >> 24, part = midr >> 4 & 0xfff;

	switch (implementer << 16 | part) {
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

/* This CPU's own tuning comes first.  The assembly is little-endian only. */
const struct blake3_backend *blake3_arch_backend(unsigned int index)
{
	const unsigned int count = ARRAY_SIZE(blake3_neon_backends);

	if (index >= count || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || !cpu_has_neon())
		return NULL;
	return &blake3_neon_backends[(blake3_neon_tuning() + index) % count];
}

bool blake3_arch_open(struct blake3_run *run)
{
	if (!may_use_simd())
		return false;
	blake3_neon_begin(&run->simd);
	return true;
}

void blake3_arch_close(struct blake3_run *run)
{
	blake3_neon_end(&run->simd);
}

void blake3_arch_compress(struct blake3_run *run, struct blake3_job *job)
{
	const struct blake3_backend *backend = run->backend;
	unsigned int first = 0, nlanes = job->nlanes;

	if (backend == &blake3_generic ||
	    !blake3_run_section(run, nlanes * job->nblocks, nlanes >= BLAKE3_NEON_MIN_LANES)) {
		blake3_generic_compress(job);
		return;
	}

	do {
		unsigned int left = nlanes - first;

		if (left < BLAKE3_NEON_MIN_LANES) {
			blake3_compress1_scalar(job, first);
			first += 1;
		} else if (left >= 6 && backend == &blake3_neon_backends[BLAKE3_NEON_8]) {
			blake3_job_pad(job, first + 8);
			blake3_compress8_neon(job, first);
			first += 8;
		} else if (left >= 5 && backend != &blake3_neon_backends[BLAKE3_NEON_4]) {
			blake3_compress5_neon(job, first);
			first += 5;
		} else {
			blake3_job_pad(job, first + 4);
			blake3_compress4_neon(job, first);
			first += 4;
		}
	} while (first < nlanes);
}

void blake3_arch_expand(struct blake3_run *run, struct blake3_job *job, u8 *out,
			unsigned int nblocks)
{
	bool wide = nblocks >= BLAKE3_NEON_MIN_LANES;

	if (run->backend != &blake3_generic && blake3_run_section(run, nblocks, wide) && wide)
		blake3_expand4_neon(job, out, nblocks);
	else
		blake3_generic_expand(job, out, nblocks);
}
