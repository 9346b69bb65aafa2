/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * void hold_NAME(int fd, char *text, const void *before, void *after);
 *
 * Load all vector registers from before, spin, pread(fd, text, 31, 0), spin again,
 * and store the registers in after.  In C, the compiler would have its own uses
 * for them.
 */
#include <sys/syscall.h>

#define SPINS	0x20000

	.section .note.GNU-stack, "", %progbits
	.text

#define LOW	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH	16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

#ifdef __x86_64__

.macro	spin
	mov	$SPINS, %eax
1:	dec	%eax
	jnz	1b
.endm

.macro	hold	kind, size, move, numbers:vararg
	.globl	hold_\kind
hold_\kind:
	mov	%rcx, %r8
.irp n, \numbers
	\move	\size * \n(%rdx), %\kind\n
.endr
.if \size == 64
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
	kmovq	2048 + 8 * \n(%rdx), %k\n
  .endr
.endif
	spin
	mov	$SYS_pread64, %eax
	mov	$31, %edx
	xor	%r10d, %r10d
	syscall
	spin
.irp n, \numbers
	\move	%\kind\n, \size * \n(%r8)
.endr
.if \size == 64
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
	kmovq	%k\n, 2048 + 8 * \n(%r8)
  .endr
.endif
	ret
.endm

	hold	xmm, 16, movups, LOW
	hold	ymm, 32, vmovups, LOW
	hold	zmm, 64, vmovups, LOW, HIGH

#else

.macro	spin
	mov	x9, #SPINS
1:	subs	x9, x9, #1
	b.ne	1b
.endm

	.globl	hold_neon
hold_neon:
	mov	x10, x3
	sub	sp, sp, #64
	st1	{v8.1d-v11.1d}, [sp]
	add	x11, sp, #32
	st1	{v12.1d-v15.1d}, [x11]
.irp n, LOW, HIGH
	ldr	q\n, [x2, #16 * \n]
.endr
	spin
	mov	x8, #SYS_pread64
	mov	x2, #31
	mov	x3, #0
	svc	#0
	spin
.irp n, LOW, HIGH
	str	q\n, [x10, #16 * \n]
.endr
	ld1	{v8.1d-v11.1d}, [sp], #32
	ld1	{v12.1d-v15.1d}, [sp], #32
	ret

#endif
