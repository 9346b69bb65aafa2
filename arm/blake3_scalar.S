/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * BLAKE3 compression of one lane on little-endian 32-bit Arm, from ARMv6 on, as Arm
 * or Thumb-2 code.  It touches no vector register, and so needs no FPU section.
 *
 * An instruction can rotate its last operand for free.  So no word is ever rotated
 * where G says so: b and d are kept as the xor left them, and each instruction
 * that reads one applies the rotation that it is owed.  Between two Gs, b is owed
 * 7 bits and d is owed 8.  That holds between blocks too.
 *
 * Two Gs run side by side, for cores that issue two instructions at once.  Their
 * message words take two of the 14 registers, which leaves 12 for the state.
 * Eight words have a register each.  The rest form two sets, which take turns
 * in r8 to r11 and otherwise wait on the stack:
 *
 *	set		r8  r9  r10 r11		needed by
 *	OUTER		4   13  8   9		columns 0 and 1, diagonals 2 and 3
 *	INNER		6   15  10  11		columns 2 and 3, diagonals 0 and 1
 *
 * So the sets swap twice in a round.
 */
#include <linux/linkage.h>
#include "../blake3_job.h"

/* A build for an older CPU never runs this code, but has to assemble it. */
#if __ARM_ARCH < 6
	.arch	armv6
	.object_arch armv4
#endif

/* Xi is word i of the state. */
X0	.req	r0
X1	.req	r1
X2	.req	r2
X3	.req	r3
X5	.req	r4
X7	.req	r5
X12	.req	r6
X14	.req	r7
X4	.req	r8
X6	.req	r8
X13	.req	r9
X15	.req	r9
X8	.req	r10
X10	.req	r10
X9	.req	r11
X11	.req	r11
M0	.req	r12
M1	.req	lr

/* The frame.  The block is at its bottom, and all below JOB is secret. */
#define OUTER	64
#define INNER	80
#define JOB	96
#define COUNTER	100
#define BLOCK	104
#define LEFT	108	/* blocks to go */
#define OUT	112
#define FRAME	116

.macro	_fetch	reg, word
.ifnb \word
	ldr	\reg, [sp, #4 * \word]
.endif
.endm

/*
 * Half of two Gs.  Each step waits for the one before, so the gaps between them
 * are used to prepare.  M0 and M1 are added to words \n0 and \n1, which are the a
 * of the next half.  Then \word0 and \word1 are fetched, for the half after that.
 */
.macro	_half_g	a, b, c, d, e, f, g, h, owed_b, owed_d, rot_d, n0, n1, word0, word1
	add	X\a, X\a, X\b, ror #\owed_b
	add	X\e, X\e, X\f, ror #\owed_b
	eor	X\d, X\a, X\d, ror #\owed_d
	eor	X\h, X\e, X\h, ror #\owed_d
.ifnb \n0
	add	X\n0, X\n0, M0
	add	X\n1, X\n1, M1
.endif
	add	X\c, X\c, X\d, ror #\rot_d
	add	X\g, X\g, X\h, ror #\rot_d
	_fetch	M0, \word0
	eor	X\b, X\c, X\b, ror #\owed_b
	eor	X\f, X\g, X\f, ror #\owed_b
	_fetch	M1, \word1
.endm

/* Two Gs.  The next two have \n0 and \n1 as a, and take \x0, \y0 and \x1, \y1. */
.macro	_two_gs	a, b, c, d, e, f, g, h, n0, n1, x0, y0, x1, y1
	_half_g	\a, \b, \c, \d, \e, \f, \g, \h, 7, 8, 16, \a, \e, \x0, \x1
	_half_g	\a, \b, \c, \d, \e, \f, \g, \h, 12, 16, 8, \n0, \n1, \y0, \y1
.endm

.macro	_swap_sets from, to
	strd	r8, r9, [sp, #\from]
	ldrd	r8, r9, [sp, #\to]
	strd	r10, r11, [sp, #\from + 8]
	ldrd	r10, r11, [sp, #\to + 8]
.endm

/* \n rounds, the first with the message words in the order given. */
.macro	_rounds	n, m0, m1, m2, m3, m4, m5, m6, m7, m8, m9, ma, mb, mc, md, me, mf
	_two_gs	0, 4, 8, 12, 1, 5, 9, 13, 2, 3, \m4, \m5, \m6, \m7
	_swap_sets OUTER, INNER
	_two_gs	2, 6, 10, 14, 3, 7, 11, 15, 0, 1, \m8, \m9, \ma, \mb
	_two_gs	0, 5, 10, 15, 1, 6, 11, 12, 2, 3, \mc, \md, \me, \mf
	_swap_sets INNER, OUTER
.if \n == 1
	_two_gs	2, 7, 8, 13, 3, 4, 9, 14
.else
	_two_gs	2, 7, 8, 13, 3, 4, 9, 14, 0, 1, \m2, \m6, \m3, \ma
	_rounds	(\n-1), \m2, \m6, \m3, \ma, \m7, \m0, \m4, \md, \
		\m1, \mb, \mc, \m5, \m9, \me, \mf, \m8
.endif
.endm

/* Load or store a chaining value at r12, with word 6 in r9.  It may be unaligned. */
.macro	_move_cv insn
.set	OFFSET, 0
.irp reg, X0, X1, X2, X3, X4, X5, r9, X7
	\insn	\reg, [r12, #OFFSET]
  .set	OFFSET, OFFSET + 4
.endr
.endm

.macro	_rotate_b bits
.irp reg, X4, X5, r9, X7
	ror	\reg, \reg, #\bits
.endr
.endm

	.text
	.p2align 3
.Liv:
	.word	BLAKE3_IV0, BLAKE3_IV1, BLAKE3_IV2, BLAKE3_IV3

/* void blake3_compress1_scalar(const struct blake3_job *job, size_t lane); */
SYM_FUNC_START(blake3_compress1_scalar)
	push	{r4-r11, lr}
	sub	sp, sp, #FRAME
	add	r1, r0, r1, lsl #2
	ldr	r2, [r0, #BLAKE3_JOB_CVS]
	ldr	r3, [r1, #BLAKE3_JOB_CV]
	ldr	r12, [r0, #BLAKE3_JOB_KEY]
	ldr	r6, [r1, #BLAKE3_JOB_IN]
	ldr	r7, [r0, #BLAKE3_JOB_NBLOCKS]
	ldr	r1, [r1, #BLAKE3_JOB_COUNTER]
	ldr	lr, [r0, #BLAKE3_JOB_FIRST_FLAGS]
	add	r2, r2, r3
	cmp	r12, #0
	it	eq
	moveq	r12, r2
	strd	r0, r1, [sp, #JOB]
	str	r2, [sp, #OUT]
	_move_cv ldr
	_rotate_b 32 - 7

	/* r6 is the block, r7 the blocks to go, and lr the flags of a first block. */
.Lblock:
	str	r9, [sp, #INNER]
	mov	r12, r6
	add	r6, r6, #64
	subs	r7, r7, #1
	strd	r6, r7, [sp, #BLOCK]
	pld	[r6, #64]
.irp offset, 0, 16, 32, 48
	ldr	r6, [r12, #\offset]
	ldr	r7, [r12, #\offset + 4]
	ldr	r10, [r12, #\offset + 8]
	ldr	r11, [r12, #\offset + 12]
  .if \offset == 0
	add	X0, X0, r6
	add	X1, X1, r10
  .endif
	strd	r6, r7, [sp, #\offset]
	strd	r10, r11, [sp, #\offset + 8]
.endr
	ldr	r12, [sp, #JOB]
	ldr	X12, [sp, #COUNTER]
	ldr	r10, [r12, #BLAKE3_JOB_FLAGS]
	ldr	r11, [r12, #BLAKE3_JOB_LAST_FLAGS]
	ldr	X13, [r12, #BLAKE3_JOB_COUNTER_HI]
	ldr	X14, [r12, #BLAKE3_JOB_BLOCK_LEN]
	orr	lr, lr, r10
	it	eq
	orreq	lr, lr, r11
	adr	r12, .Liv
	ldrd	r10, r11, [r12, #8]
.irp reg, X12, X13, X14, lr
	ror	\reg, \reg, #32 - 8
.endr
	str	lr, [sp, #INNER + 4]
	strd	r10, r11, [sp, #INNER + 8]
	ldrd	X8, X9, [r12]
	_fetch	M0, 1
	_fetch	M1, 3

	_rounds	7, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

	/* d is owed one bit more than b, so the new words 4 to 7 are again owed 7. */
	ldr	r12, [sp, #INNER]
	ldr	lr, [sp, #INNER + 4]
	eor	X0, X0, X8
	eor	X1, X1, X9
	ldrd	X10, X11, [sp, #INNER + 8]
	eor	X4, X4, X12, ror #1
	eor	X5, X5, X13, ror #1
	eor	r9, r12, X14, ror #1
	ldrd	r6, r7, [sp, #BLOCK]
	eor	X7, X7, lr, ror #1
	eor	X2, X2, X10
	eor	X3, X3, X11
	mov	lr, #0
	cmp	r7, #0
	bne	.Lblock

	ldr	r12, [sp, #OUT]
	_rotate_b 7
	_move_cv str
	mov	r6, #0
.set	OFFSET, 0
.rept JOB / 8
	strd	r6, r7, [sp, #OFFSET]
  .set	OFFSET, OFFSET + 8
.endr
	add	sp, sp, #FRAME
	pop	{r4-r11, pc}
SYM_FUNC_END(blake3_compress1_scalar)
