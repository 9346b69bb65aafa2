/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * long call_with_sentinels(long a, long b, long c, long d, long e, void (*routine)());
 *
 * Call routine(a, b, c, d, e) with a known value in each register that it must
 * keep.  Return 0 if they all come back.
 */
#include <linux/linkage.h>

	.text
#if defined(__x86_64__)

/* The call is made on a stack that is only 8-byte aligned, as in the kernel. */
SYM_FUNC_START(call_with_sentinels)
.set	VALUE, 0x5e471e00
.irp reg, rbx, rbp, r12, r13, r14, r15
	push	%\reg
	mov	$(-VALUE), %\reg
.set	VALUE, VALUE + 1
.endr
	.globl	sentinels_set, sentinels_due
sentinels_set:
	call	*%r9
sentinels_due:
	xor	%eax, %eax
.irp reg, r15, r14, r13, r12, rbp, rbx
.set	VALUE, VALUE - 1
	add	$VALUE, %\reg
	or	%\reg, %rax
	pop	%\reg
.endr
	RET
SYM_FUNC_END(call_with_sentinels)

#elif defined(__aarch64__)

/* x18 belongs to the kernel's shadow call stack. */
SYM_FUNC_START(call_with_sentinels)
	sub	sp, sp, #176
	str	x30, [sp, #160]
.irp n, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
	str	x\n, [sp, #8 * (\n - 18)]
	mov	x\n, #-(0x5e0 + \n)
.endr
.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	str	d\n, [sp, #8 * (\n + 4)]
	mov	x9, #-(0x5e0 + \n)
	fmov	d\n, x9
.endr
	blr	x5
	mov	x0, #0
.irp n, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
	add	x9, x\n, #(0x5e0 + \n)
	orr	x0, x0, x9
	ldr	x\n, [sp, #8 * (\n - 18)]
.endr
.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	fmov	x9, d\n
	add	x9, x9, #(0x5e0 + \n)
	orr	x0, x0, x9
	ldr	d\n, [sp, #8 * (\n + 4)]
.endr
	ldr	x30, [sp, #160]
	add	sp, sp, #176
	ret
SYM_FUNC_END(call_with_sentinels)

#elif defined(__arm__)

/* No routine has a fifth argument.  Every armhf CPU has d8 to d15. */
SYM_FUNC_START(call_with_sentinels)
	push	{r3-r11, lr}
	ldr	r12, [sp, #44]
	vpush	{d8-d15}
.irp n, 4, 5, 6, 7, 8, 9, 10, 11
	mvn	r\n, #(0x50 + \n)
.endr
.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	mvn	lr, #(0x60 + \n)
	vmov	d\n, lr, lr
.endr
	blx	r12
	mov	r0, #0
.irp n, 4, 5, 6, 7, 8, 9, 10, 11
	add	r1, r\n, #(0x51 + \n)
	orr	r0, r0, r1
.endr
.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	vmov	r1, r2, d\n
  .irp half, r1, r2
	add	\half, \half, #(0x61 + \n)
	orr	r0, r0, \half
  .endr
.endr
	vpop	{d8-d15}
	pop	{r3-r11, pc}
SYM_FUNC_END(call_with_sentinels)

#elif defined(__riscv)

#define SAVED	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11

SYM_FUNC_START(call_with_sentinels)
	addi	sp, sp, -112
	sd	ra, 96(sp)
.irp n, SAVED
	sd	s\n, 8 * \n(sp)
	li	s\n, -(0x5e0 + \n)
.endr
	jalr	a5
	li	a0, 0
.irp n, SAVED
	addi	t0, s\n, 0x5e0 + \n
	or	a0, a0, t0
	ld	s\n, 8 * \n(sp)
.endr
	ld	ra, 96(sp)
	addi	sp, sp, 112
	ret
SYM_FUNC_END(call_with_sentinels)

#endif
