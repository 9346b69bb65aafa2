/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * BLAKE3 compression of four lanes with NEON on little-endian 32-bit Arm, as Arm or
 * Thumb-2 code.
 *
 * Register qi holds word i of the state of each lane, so a round is the scalar
 * algorithm unchanged.  The message is transposed once, and waits on the stack.
 *
 * The state alone would fill all 16 registers.  So two Gs run at a time, and the
 * two words c that they do not need wait on the stack too.  Words 8 and 9 serve
 * columns 0 and 1 and diagonals 2 and 3; words 10 and 11 serve the others.  The
 * pairs take turns in q8 and q9, which frees q10 and q11 as temporaries.
 */
#include <linux/linkage.h>
#include "../blake3_job.h"

#if __ARM_ARCH < 7
	.arch	armv7-a
	.object_arch armv4
#endif
	.fpu	neon

JOB	.req	r0
LANE	.req	r1	/* the job, moved along by four bytes for each earlier lane */
LEFT	.req	r2	/* blocks to go */
FLAGS	.req	r3
/* r4 to r7 are a pointer for each lane. */
ADDR0	.req	r8
ADDR1	.req	r9
OLD_SP	.req	r10

/* The frame is an array of vectors: the message, and then a place for each pair. */
#define OUTER	16	/* words 8 and 9 */
#define INNER	18	/* words 10 and 11 */
#define FRAME	(20 * 16)

/* A vector load has no offset, and an in-order core wants its address early. */
.macro	_point_at index0, index1
	add	ADDR0, sp, #16 * (\index0)
	add	ADDR1, sp, #16 * (\index1)
.endm

.macro	_fetch	x0, x1
	vld1.32	{\x0}, [ADDR0, :128]
	vld1.32	{\x1}, [ADDR1, :128]
.endm

/* Set \x0 to \x0 ^ \y0, rotated; and likewise \x1. */
.macro	_xor_ror x0, y0, x1, y1, bits
	veor	q10, \x0, \y0
	veor	q11, \x1, \y1
	vshl.u32 \x0, q10, #32 - \bits
	vshl.u32 \x1, q11, #32 - \bits
	vsri.32	\x0, q10, #\bits
	vsri.32	\x1, q11, #\bits
.endm

.macro	_add	x0, y0, x1, y1
	vadd.i32 \x0, \x0, \y0
	vadd.i32 \x1, \x1, \y1
.endm

/*
 * Two Gs, whose first message words have been added to a already.  \y0 and \y1 are
 * their second words.  \x0 and \x1 start the next two Gs, whose a are \n0 and \n1.
 */
.macro	_two_gs	a0, b0, d0, a1, b1, d1, y0, y1, n0, n1, x0, x1
	_point_at \y0, \y1
	_add	\a0, \b0, \a1, \b1
	veor	\d0, \d0, \a0
	veor	\d1, \d1, \a1
	_fetch	q10, q11
	vrev32.16 \d0, \d0
	vrev32.16 \d1, \d1
.ifnb \x0
	_point_at \x0, \x1
.endif
	_add	q8, \d0, q9, \d1
	_add	\a0, q10, \a1, q11
	_xor_ror \b0, q8, \b1, q9, 12

.ifnb \x0
	_fetch	q10, q11
.endif
	_add	\a0, \b0, \a1, \b1
.ifnb \x0
	_add	\n0, q10, \n1, q11
.endif
	_xor_ror \d0, \a0, \d1, \a1, 8
	_add	q8, \d0, q9, \d1
	_xor_ror \b0, q8, \b1, q9, 7
.endm

.macro	_change_c from, to
	add	r12, sp, #16 * \from
	_point_at \to, (\to+1)
	vst1.32	{q8, q9}, [r12, :128]
	_fetch	q8, q9
.endm

/* \n rounds, the first with the message words in the order given. */
.macro	_rounds	n, m0, m1, m2, m3, m4, m5, m6, m7, m8, m9, ma, mb, mc, md, me, mf
	_two_gs	q0, q4, q12, q1, q5, q13, \m1, \m3, q2, q3, \m4, \m6
	_change_c OUTER, INNER
	_two_gs	q2, q6, q14, q3, q7, q15, \m5, \m7, q0, q1, \m8, \ma
	_two_gs	q0, q5, q15, q1, q6, q12, \m9, \mb, q2, q3, \mc, \me
	_change_c INNER, OUTER
.if \n == 1
	_two_gs	q2, q7, q13, q3, q4, q14, \md, \mf
.else
	_two_gs	q2, q7, q13, q3, q4, q14, \md, \mf, q0, q1, \m2, \m3
	_rounds	(\n-1), \m2, \m6, \m3, \ma, \m7, \m0, \m4, \md, \
		\m1, \mb, \mc, \m5, \m9, \me, \mf, \m8
.endif
.endm

/* Four registers to transpose, and the halves that change places on the way. */
#define WORDS_0		q0, q1, q2, q3, d1, d4, d3, d6
#define WORDS_4		q4, q5, q6, q7, d9, d12, d11, d14
#define WORDS_8		q8, q9, q10, q11, d17, d20, d19, d22
#define WORDS_12	q12, q13, q14, q15, d25, d28, d27, d30

.macro	_transpose x0, x1, x2, x3, high0, low2, high1, low3
	vtrn.32	\x0, \x1
	vtrn.32	\x2, \x3
	vswp	\high0, \low2
	vswp	\high1, \low3
.endm

/* Load or store 16 bytes of each lane, and move the pointers on. */
.macro	_move	insn, x0, x1, x2, x3, halves:vararg
	\insn	{\x0}, [r4]!
	\insn	{\x1}, [r5]!
	\insn	{\x2}, [r6]!
	\insn	{\x3}, [r7]!
.endm

/* Load eight words of each lane. */
.macro	_gather	x0, x1, x2, x3, x4, x5, x6, x7, others:vararg
	_move	vld1.8, \x0, \x1, \x2, \x3
	_move	vld1.8, \others
	_transpose \x0, \x1, \x2, \x3, \x4, \x5, \x6, \x7
	_transpose \others
.endm

.macro	_scatter words:vararg
	_transpose \words
	_move	vst1.8, \words
.endm

.macro	_point_at_cvs
	add	r12, LANE, #BLAKE3_JOB_CV
	ldm	r12, {r4-r7}
	ldr	r12, [JOB, #BLAKE3_JOB_CVS]
.irp reg, r4, r5, r6, r7
	add	\reg, \reg, r12
.endr
.endm

.macro	_load_message
	mov	r12, sp
.rept 2
	_gather	WORDS_8, WORDS_12
	vst1.32	{q8, q9}, [r12, :128]!
	vst1.32	{q10, q11}, [r12, :128]!
	vst1.32	{q12, q13}, [r12, :128]!
	vst1.32	{q14, q15}, [r12, :128]!
.endr
.endm

/* Put the key at r12 in every lane of words 0 to 7. */
.macro	_load_key
	vld1.8	{q6, q7}, [r12]
	vdup.32	q0, d12[0]
	vdup.32	q1, d12[1]
	vdup.32	q2, d13[0]
	vdup.32	q3, d13[1]
	vdup.32	q4, d14[0]
	vdup.32	q5, d14[1]
	vdup.32	q6, d15[0]
	vdup.32	q7, d15[1]
.endm

/* From the counters in q12 and the IV at lr, go on to leave word i in qi. */
.macro	_block
	vld1.32	{q15}, [lr]
	add	r12, JOB, #BLAKE3_JOB_COUNTER_HI
	vld1.32	{d28}, [r12]
	vdup.32	q10, d31[0]
	vdup.32	q11, d31[1]
	vdup.32	q8, d30[0]
	vdup.32	q9, d30[1]
	add	r12, sp, #16 * INNER
	_point_at 0, 2
	vst1.32	{q10, q11}, [r12, :128]
	_fetch	q10, q11
	vdup.32	q13, d28[0]
	vdup.32	q14, d28[1]
	vdup.32	q15, FLAGS
	_add	q0, q10, q1, q11
	_rounds	7, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	_point_at INNER, (INNER + 1)
	_fetch	q10, q11
.endm

/* Xor words 8 to 15 into words 0 to 7. */
.macro	_fold
	veor	q0, q0, q8
	veor	q1, q1, q9
	veor	q4, q4, q12
	veor	q5, q5, q13
	veor	q6, q6, q14
	veor	q7, q7, q15
	veor	q2, q2, q10
	veor	q3, q3, q11
.endm

/* Each routine has its own constants, since adr does not reach far. */
.macro	_constants name
	.p2align 4
\name:
	.word	BLAKE3_IV0, BLAKE3_IV1, BLAKE3_IV2, BLAKE3_IV3
	.word	0, 1, 2, 3
.endm

.macro	_enter	constants
	push	{r4-r11, lr}
	vpush	{d8-d15}
	adr	lr, \constants
	mov	OLD_SP, sp
	sub	r12, sp, #FRAME
	bic	r12, r12, #15
	mov	sp, r12
	ldr	FLAGS, [JOB, #BLAKE3_JOB_FLAGS]
.endm

/* Wipe the frame, and return. */
.macro	_leave
	vmov.i32 q8, #0
	vmov.i32 q9, #0
	mov	r12, sp
.rept FRAME / 32
	vst1.32	{q8, q9}, [r12, :128]!
.endr
	mov	sp, OLD_SP
	vpop	{d8-d15}
	pop	{r4-r11, pc}
.endm

	.text

	_constants .Lcompress_constants

/* void blake3_compress4_neon(const struct blake3_job *job, size_t first_lane); */
SYM_FUNC_START(blake3_compress4_neon)
	_enter	.Lcompress_constants
	add	LANE, JOB, r1, lsl #2
	ldr	r12, [JOB, #BLAKE3_JOB_KEY]
	cmp	r12, #0
	beq	.Lresume
	_load_key
	b	.Lstart
.Lresume:
	_point_at_cvs
	_gather	WORDS_0, WORDS_4
.Lstart:
	ldr	r11, [JOB, #BLAKE3_JOB_FIRST_FLAGS]
	ldr	LEFT, [JOB, #BLAKE3_JOB_NBLOCKS]
	add	r12, LANE, #BLAKE3_JOB_IN
	ldm	r12, {r4-r7}
	orr	FLAGS, FLAGS, r11

.Lblock:
	ldr	r11, [JOB, #BLAKE3_JOB_LAST_FLAGS]
	subs	LEFT, LEFT, #1
	it	eq
	orreq	FLAGS, FLAGS, r11
	_load_message
.irp reg, r4, r5, r6, r7
	pld	[\reg, #64]
.endr
	add	r12, LANE, #BLAKE3_JOB_COUNTER
	vld1.32	{q12}, [r12]
	_block
	_fold
	ldr	FLAGS, [JOB, #BLAKE3_JOB_FLAGS]
	cmp	LEFT, #0
	bne	.Lblock

	_point_at_cvs
	_scatter WORDS_0
	_scatter WORDS_4
	_leave
SYM_FUNC_END(blake3_compress4_neon)

#ifndef BLAKE3_MAINLINE
OUT	.req	r1

	_constants .Lexpand_constants

/*
 * void blake3_expand4_neon(const struct blake3_job *job, u8 *out, size_t nblocks);
 *
 * The root block is in every lane, and only the counters differ.
 */
SYM_FUNC_START(blake3_expand4_neon)
	_enter	.Lexpand_constants
	ldr	r11, [JOB, #BLAKE3_JOB_COUNTER]
.irp reg, r4, r5, r6, r7
	ldr	\reg, [JOB, #BLAKE3_JOB_IN]
.endr
	_load_message

.Lexpand:
	ldr	r12, [JOB, #BLAKE3_JOB_KEY]
	_load_key
	add	r12, lr, #16
	vld1.32	{q13}, [r12]
	vdup.32	q12, r11
	vadd.i32 q12, q12, q13
	_block
	_fold
	mov	r4, OUT
	add	r5, OUT, #64
	add	r6, OUT, #128
	add	r7, OUT, #192
	_scatter WORDS_0
	_scatter WORDS_4

	/* The second half of a block is words 8 to 15, folded with the key. */
	ldr	r12, [JOB, #BLAKE3_JOB_KEY]
	_load_key
	_fold
	_scatter WORDS_0
	_scatter WORDS_4
	add	r11, r11, #4
	add	OUT, OUT, #4 * 64
	subs	LEFT, LEFT, #4
	bgt	.Lexpand
	_leave
SYM_FUNC_END(blake3_expand4_neon)
#endif /* !BLAKE3_MAINLINE */
