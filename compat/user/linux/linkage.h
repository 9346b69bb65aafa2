/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The kernel's assembly annotations, for building the same sources in userspace.
 * The routines are hidden and only ever called directly.
 */
#ifndef _BLAKE3_LINKAGE_H
#define _BLAKE3_LINKAGE_H

#ifdef __x86_64__
#include <cet.h>
#endif

/* The assembly is of the same kind as the C, Arm or Thumb-2. */
#ifdef __arm__
	.syntax		unified
#ifdef __thumb2__
	.thumb
#else
	.arm
#endif
#endif

#define SYM_FUNC_START(name)	_blake3_func_start name
#define SYM_FUNC_END(name)	.size name, . - name
#define RET			ret

.macro _blake3_func_start name
	.globl		\name
	.hidden		\name
	.type		\name, %function
	.p2align	4
\name:
.endm

	.pushsection	.note.GNU-stack, "", %progbits
	.popsection

#ifdef __ARM_FEATURE_BTI_DEFAULT
	/* One object without this note would turn BTI off for the whole library. */
	.pushsection	.note.gnu.property, "a"
	.p2align	3
	.word		4, 16, 5		/* NT_GNU_PROPERTY_TYPE_0 */
	.asciz		"GNU"
	.word		0xc0000000, 4, 3, 0	/* BTI and PAC */
	.popsection
#endif

#endif /* _BLAKE3_LINKAGE_H */
