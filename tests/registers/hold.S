/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * void hold_NAME(int fd, char *text, const void *before, void *after);
 *
 * Load all vector registers from before, spin, pread(fd, text, 31, 0), spin again,
 * and store the registers in after.  In C, the compiler would have its own uses
 * for them.  On RISC-V, a system call is allowed to discard them, so it comes first.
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

#elif defined(__arm__)

	.syntax	unified
	.arm
	.fpu	neon

.macro	spin
	mov	r12, #SPINS
1:	subs	r12, r12, #1
	bne	1b
.endm

	.globl	hold_neon
	.type	hold_neon, %function
hold_neon:
	push	{r4-r7}
	vpush	{d8-d15}
	mov	r6, r3
	vldm	r2!, {d0-d15}
	vldm	r2, {d16-d31}
	spin
	mov	r7, #SYS_pread64
	mov	r2, #31
	mov	r4, #0
	mov	r5, #0
	svc	#0
	spin
	vstm	r6!, {d0-d15}
	vstm	r6, {d16-d31}
	vpop	{d8-d15}
	pop	{r4-r7}
	bx	lr

#elif defined(__riscv)

	.option	arch, +v

/* These moves go by vl and vtype, so they also show whether those survive. */
.macro	move	insn, place
.irp n, 0, 8, 16, 24
	\insn	v\n, (\place)
	add	\place, \place, t0
.endr
.endm

	.globl	hold_rvv
hold_rvv:
	mv	t1, a2
	mv	t2, a3
	li	a7, SYS_pread64
	li	a2, 31
	li	a3, 0
	ecall
	vsetvli	t0, zero, e8, m8, ta, ma
	move	vle8.v, t1
	/* Only an interrupt can do harm here, so give it most of the time. */
	li	t3, 32 * SPINS
1:	addi	t3, t3, -1
	bnez	t3, 1b
	move	vse8.v, t2
	ret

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
