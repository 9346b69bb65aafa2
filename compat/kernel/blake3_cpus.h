/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How an arm64 kernel asks what its other CPUs are.
 */
#ifndef _BLAKE3_CPUS_H
#define _BLAKE3_CPUS_H

static inline void blake3_read_midr(void *midr)
{
	*(u32 *)midr = read_cpuid_id();
}

/* For task context.  A CPU that is offline cannot answer, and may be of any kind. */
static inline bool blake3_all_cpus_are(u32 midr)
{
	unsigned int cpu;
	u32 other;

	for_each_present_cpu(cpu)
		if (smp_call_function_single(cpu, blake3_read_midr, &other, true) || other != midr)
			return false;
	return true;
}

#endif /* _BLAKE3_CPUS_H */
