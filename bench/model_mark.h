/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _BLAKE3_MODEL_MARK_H
#define _BLAKE3_MODEL_MARK_H

/* bench/model.py cuts its trace at this instruction, which nothing else executes. */
static inline void mark(void)
{
#ifdef __riscv
	__asm__ __volatile__("fence.tso" : : : "memory");
#else
	__asm__ __volatile__("yield" : : : "memory");
#endif
}

#endif /* _BLAKE3_MODEL_MARK_H */
