/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What a process can learn about arm64 CPUs.  Part of blake3_compat.h.
 */
#ifndef _BLAKE3_COMPAT_ARM64_H
#define _BLAKE3_COMPAT_ARM64_H

#include <sys/auxv.h>
#include <unistd.h>

/* Advanced SIMD is part of the arm64 ABI. */
#define cpu_has_neon()		true

/* The register is privileged, but Linux may offer to answer for it. */
static inline u32 read_cpuid_id(void)
{
	u64 midr = 0;

	if (getauxval(AT_HWCAP) & HWCAP_CPUID)
		__asm__ __volatile__("mrs %0, midr_el1" : "=r" (midr));
	return midr;
}

#ifndef BLAKE3_MIDR_FILE
#define BLAKE3_MIDR_FILE "/sys/devices/system/cpu/cpu%ld/regs/identification/midr_el1"
#endif

/* A CPU that is offline has no file, and may be of any kind. */
static inline bool blake3_all_cpus_are(u32 midr)
{
	int saved_errno = errno;
	long cpu = sysconf(_SC_NPROCESSORS_CONF);
	bool alike = cpu > 0;

	while (alike && cpu--) {
		char path[sizeof(BLAKE3_MIDR_FILE) + 20];
		unsigned long other;
		FILE *file;

		snprintf(path, sizeof(path), BLAKE3_MIDR_FILE, cpu);
		file = fopen(path, "re");
		alike = file && fscanf(file, "%lx", &other) == 1 && other == midr;
		if (file)
			fclose(file);
	}
	errno = saved_errno;
	return alike;
}

#endif /* _BLAKE3_COMPAT_ARM64_H */
