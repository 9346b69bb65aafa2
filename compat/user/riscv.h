/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What a process can learn about a RISC-V CPU.  Part of blake3_compat.h.
 */
#ifndef _BLAKE3_COMPAT_RISCV_H
#define _BLAKE3_COMPAT_RISCV_H

#include <sys/auxv.h>
#include <unistd.h>

/* Debian 12's headers are older than the system call riscv_hwprobe. */
#define BLAKE3_SYS_HWPROBE	258
#define BLAKE3_HWPROBE_KEY	4
#define BLAKE3_HWPROBE_V	(1 << 2)
#define BLAKE3_HWPROBE_ZVBB	(1 << 17)
#define BLAKE3_HWPROBE_ZVKB	(1 << 19)

/* The extensions that every CPU has, or none if the kernel is too old to say. */
static inline u64 blake3_riscv_extensions(void)
{
	u64 pair[2] = { BLAKE3_HWPROBE_KEY, 0 };
	int saved_errno = errno;

	if (syscall(BLAKE3_SYS_HWPROBE, pair, 1UL, 0UL, NULL, 0UL))
		pair[1] = 0;
	errno = saved_errno;
	return pair[1];
}

/*
 * Only AT_HWCAP says whether this process is allowed vectors.  But it is not enough,
 * since some vendors' kernels set its bit for the incompatible draft 0.7.
 */
#define blake3_cpu_has_rvv() \
	(getauxval(AT_HWCAP) & 1 << ('V' - 'A') && blake3_riscv_extensions() & BLAKE3_HWPROBE_V)

/* Zvkb is the part of Zvbb that has the rotation. */
#define blake3_cpu_has_vror() \
	(blake3_riscv_extensions() & (BLAKE3_HWPROBE_ZVBB | BLAKE3_HWPROBE_ZVKB))

#endif /* _BLAKE3_COMPAT_RISCV_H */
