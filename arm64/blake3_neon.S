/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * BLAKE3 compression of 1, 4, 5 or 8 lanes on little-endian arm64.
 *
 * A set is four lanes, a word of the state to a vector: register Li holds word i
 * of each, so a round is the scalar algorithm unchanged, and permuting the
 * message is a matter of naming other operands.  Blocks are transposed on their
 * way in, when only the chaining value is live and L8 to L15 are free.
 *
 * One set leaves much of a core idle, and there are two ways to fill it:
 *
 *  - A fifth lane runs in w0 to w15, instruction for instruction beside the
 *    set.  That suits cores whose vector pipes one set can keep busy.
 *  - A second set runs in U0 to U15.  That suits cores with four vector pipes,
 *    where one set spends its time waiting for its own results.
 *
 * With one set, the upper registers hold most of the message and a temporary
 * for each of the four Gs, so that in-order cores need not stall.  With two,
 * both messages are on the stack, and words 8 and 9 of the upper state are parked
 * there to free one temporary and the byte shuffle.  Register renaming makes
 * that one temporary as good as eight.
 */
#include <linux/linkage.h>
#include "../blake3_job.h"

JOB	.req	x16
LANE	.req	x17	/* the first lane of this call */
POS	.req	x19	/* the offset of this block in its lane */
LEFT	.req	x20	/* blocks to go */
wLEFT	.req	w20
FLAGS	.req	w21
BLOCK	.req	x22	/* the scalar lane's block */
CONSTS	.req	x23
AHEAD	.req	x24	/* the prefetch distance */
wAHEAD	.req	w24

/* A pointer for each lane of a set; in the rounds, the scalar lane's message. */
PTR0	.req	x25
PTR1	.req	x26
PTR2	.req	x27
PTR3	.req	x28
wPTR0	.req	w25
wPTR1	.req	w26
wPTR2	.req	w27
wPTR3	.req	w28

.macro	_name	prefix, i, n
\prefix\i	.req	v\n
q\prefix\i	.req	q\n
.endm

.irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	_name	L, \i, \i
  .irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    .if \n == 16 + \i
	_name	U, \i, \n
    .endif
  .endr
.endr

/* With one set, U0 to U10 are those words of the message, U15 is the shuffle, and: */
	_name	T, 0, 27
	_name	T, 1, 28
	_name	T, 2, 29
	_name	T, 3, 30

#define SAVED_SIZE		(8 * 8 + 10 * 8)
#define MESSAGE(s, word)	(16 * (16 * (s) + (word) - RESIDENT))
#define PARKED(word)		(16 * (32 + (word) - 8))
#define IS_PARKED(s, word)	((s) == 1 && ((word) == 8 || (word) == 9))

.macro	_enter	sets, scalar
.set	SETS, \sets
.set	SCALAR, \scalar
.set	RESIDENT, 0
.set	SCRATCH, 0
.if SETS == 1
  .set	RESIDENT, 11
  .set	SCRATCH, MESSAGE(0, 16)
.elseif SETS == 2
  .set	SCRATCH, PARKED(10)
.endif
	stp	x19, x20, [sp, #-SAVED_SIZE]!
	stp	x21, x22, [sp, #16]
	stp	x23, x24, [sp, #32]
	stp	x25, x26, [sp, #48]
	stp	x27, x28, [sp, #64]
	mov	JOB, x0
	adrp	CONSTS, .Lconstants
	add	CONSTS, CONSTS, :lo12:.Lconstants
.if SETS
	stp	d8, d9, [sp, #80]
	stp	d10, d11, [sp, #96]
	stp	d12, d13, [sp, #112]
	stp	d14, d15, [sp, #128]
	sub	sp, sp, #SCRATCH
.endif
.if SETS == 1
	ldr	qU15, [CONSTS, #16]
.elseif SETS == 2
	ldr	qU9, [CONSTS, #16]
.endif
.endm

.macro	_leave
.if SETS
  .set	OFFSET, 0
  .rept SCRATCH / 16
    .if OFFSET == 512	/* the reach of stp */
	add	sp, sp, #512
      .set OFFSET, 0
    .endif
	stp	xzr, xzr, [sp, #OFFSET]
    .set OFFSET, OFFSET + 16
  .endr
	add	sp, sp, #OFFSET
	ldp	d8, d9, [sp, #80]
	ldp	d10, d11, [sp, #96]
	ldp	d12, d13, [sp, #112]
	ldp	d14, d15, [sp, #128]
.endif
	ldp	x21, x22, [sp, #16]
	ldp	x23, x24, [sp, #32]
	ldp	x25, x26, [sp, #48]
	ldp	x27, x28, [sp, #64]
	ldp	x19, x20, [sp], #SAVED_SIZE
	ret
.endm

/* Run \macro for each set, with its name and number as the first arguments. */
.macro	_each_set macro, args:vararg
.if SETS >= 1
	\macro	L, 0, \args
.endif
.if SETS == 2
	\macro	U, 1, \args
.endif
.endm

.macro	_vector	insn:vararg
.if SETS
	\insn
.endif
.endm

.macro	_scalar	insn:vararg
.if SCALAR
	\insn
.endif
.endm

#include "blake3_rounds.S"

/* Transpose \x0 to \x3 into \y0 to \y3, which may be the same, using L12 to L15. */
.macro	_transpose x0, x1, x2, x3, y0, y1, y2, y3
	trn1	L12.4s, \x0\().4s, \x1\().4s
	trn1	L13.4s, \x2\().4s, \x3\().4s
	trn2	L14.4s, \x0\().4s, \x1\().4s
	trn2	L15.4s, \x2\().4s, \x3\().4s
	trn1	\y0\().2d, L12.2d, L13.2d
	trn2	\y2\().2d, L12.2d, L13.2d
	trn1	\y1\().2d, L14.2d, L15.2d
	trn2	\y3\().2d, L14.2d, L15.2d
.endm

/* Load four words of each lane, from \offset past its pointer. */
.macro	_gather	offset, y0, y1, y2, y3
	ldr	qL8, [PTR0, #\offset]
	ldr	qL9, [PTR1, #\offset]
	ldr	qL10, [PTR2, #\offset]
	ldr	qL11, [PTR3, #\offset]
	_transpose L8, L9, L10, L11, \y0, \y1, \y2, \y3
.endm

.macro	_scatter offset, x0, x1, x2, x3
	_transpose \x0, \x1, \x2, \x3, L8, L9, L10, L11
	str	qL8, [PTR0, #\offset]
	str	qL9, [PTR1, #\offset]
	str	qL10, [PTR2, #\offset]
	str	qL11, [PTR3, #\offset]
.endm

/* Point at the place for the result of each of \count lanes, from \first on. */
.macro	_point_at_cvs first, count
	add	PTR0, JOB, LANE, lsl #2
	ldr	BLOCK, [JOB, #BLAKE3_JOB_CVS]
.irp i, 3, 2, 1, 0
  .if \i < \count
	ldr	wPTR\i, [PTR0, #BLAKE3_JOB_CV + 4 * (\first + \i)]
  .endif
.endr
.irp i, 3, 2, 1, 0
  .if \i < \count
	add	PTR\i, PTR\i, BLOCK
  .endif
.endr
.endm

.macro	_load_key set, s, key
	ld4r	{\set\()0.4s, \set\()1.4s, \set\()2.4s, \set\()3.4s}, [\key], #16
	ld4r	{\set\()4.4s, \set\()5.4s, \set\()6.4s, \set\()7.4s}, [\key]
	sub	\key, \key, #16
.endm

.macro	_load_cvs set, s, unused
	_point_at_cvs (4 * \s), 4
	_gather	0, \set\()0, \set\()1, \set\()2, \set\()3
	_gather	16, \set\()4, \set\()5, \set\()6, \set\()7
.endm

.macro	_store_cvs set, s, unused
	_point_at_cvs (4 * \s), 4
	_scatter 0, \set\()0, \set\()1, \set\()2, \set\()3
	_scatter 16, \set\()4, \set\()5, \set\()6, \set\()7
.endm

.macro	_move_scalar_cv insn
	\insn	w0, w1, [PTR0]
	\insn	w2, w3, [PTR0, #8]
	\insn	w4, w5, [PTR0, #16]
	\insn	w6, w7, [PTR0, #24]
.endm

.macro	_load_words s, w0, w1, w2, w3
.if \w0 >= RESIDENT
	_gather	(4 * \w0), L8, L9, L10, L11
	str	qL8, [sp, #MESSAGE(\s, \w0)]
	str	qL9, [sp, #MESSAGE(\s, \w1)]
	str	qL10, [sp, #MESSAGE(\s, \w2)]
	str	qL11, [sp, #MESSAGE(\s, \w3)]
.else
	_gather	(4 * \w0), U\w0, U\w1, U\w2, U\w3
  .if \w3 >= RESIDENT
	str	qU\w3, [sp, #MESSAGE(\s, \w3)]
  .endif
.endif
.endm

.macro	_load_message s
	_load_words \s, 0, 1, 2, 3
	_load_words \s, 4, 5, 6, 7
	_load_words \s, 8, 9, 10, 11
	_load_words \s, 12, 13, 14, 15
.endm

.macro	_load_blocks set, s, unused
	add	PTR3, JOB, LANE, lsl #3
	ldp	PTR0, PTR1, [PTR3, #BLAKE3_JOB_IN + 32 * \s]
	ldp	PTR2, PTR3, [PTR3, #BLAKE3_JOB_IN + 32 * \s + 16]
.irp i, 0, 1, 2, 3
	add	PTR\i, PTR\i, POS
.endr
.irp i, 0, 1, 2, 3
	prfm	pldl2keep, [PTR\i, AHEAD]
.endr
	_load_message \s
.endm

/* Set words 8 to 15 of the lower state, all but the counters in word 12. */
.macro	_start_block
	add	PTR1, JOB, #BLAKE3_JOB_COUNTER_HI
	ld4r	{L8.4s, L9.4s, L10.4s, L11.4s}, [CONSTS]
	ld2r	{L13.4s, L14.4s}, [PTR1]
	dup	L15.4s, FLAGS
.endm

.macro	_copy_up i
	mov	U\i\().16b, L\i\().16b
.endm

.macro	_fold	set, s, low, high
.if IS_PARKED(\s, \high)
	ldr	qU8, [sp, #PARKED(\high)]
	eor	U\low\().16b, U\low\().16b, U8.16b
.else
	eor	\set\low\().16b, \set\low\().16b, \set\high\().16b
.endif
.endm

.macro	_fold_word low, high
	_each_set _fold, \low, \high
	_scalar	eor w\low, w\low, w\high
.endm

/* Leave the new chaining value in words 0 to 7. */
.macro	_end_block
	_fold_word 0, 8
	_fold_word 1, 9
	_fold_word 2, 10
	_fold_word 3, 11
	_fold_word 4, 12
	_fold_word 5, 13
	_fold_word 6, 14
	_fold_word 7, 15
.endm

/* void name(const struct blake3_job *job, size_t first_lane); */
.macro	_compress sets, scalar
	_enter	\sets, \scalar
	mov	LANE, x1
	ldr	PTR0, [JOB, #BLAKE3_JOB_KEY]
	cbz	PTR0, .Lresume\@
	_each_set _load_key, PTR0
	b	.Lstart\@
.Lresume\@:
	_each_set _load_cvs
	_scalar	_point_at_cvs (4 * SETS), 1
.Lstart\@:
	_scalar	_move_scalar_cv ldp
	ldr	wLEFT, [JOB, #BLAKE3_JOB_NBLOCKS]
	ldr	wAHEAD, [JOB, #BLAKE3_JOB_PREFETCH]
	ldp	FLAGS, wPTR0, [JOB, #BLAKE3_JOB_FLAGS]
	mov	POS, #0
	orr	FLAGS, FLAGS, wPTR0

.Lblock\@:
	ldr	wPTR0, [JOB, #BLAKE3_JOB_LAST_FLAGS]
	subs	LEFT, LEFT, #1
	csel	wPTR0, wPTR0, wzr, eq
	orr	FLAGS, FLAGS, wPTR0
	_each_set _load_blocks
	add	PTR0, JOB, LANE, lsl #2
.if SETS
	ldr	qL12, [PTR0, #BLAKE3_JOB_COUNTER]
	_start_block
.endif
.if SETS == 2
	str	qL8, [sp, #PARKED(8)]
	str	qL9, [sp, #PARKED(9)]
	ldr	qU12, [PTR0, #BLAKE3_JOB_COUNTER + 16]
  .irp i, 10, 11, 13, 14, 15
	_copy_up \i
  .endr
.endif
.if SCALAR
	add	BLOCK, JOB, LANE, lsl #3
	ldr	BLOCK, [BLOCK, #BLAKE3_JOB_IN + 32 * SETS]
	ldp	w8, w9, [CONSTS]
	ldp	w10, w11, [CONSTS, #8]
	ldr	w12, [PTR0, #BLAKE3_JOB_COUNTER + 16 * SETS]
	ldp	w13, w14, [JOB, #BLAKE3_JOB_COUNTER_HI]
	mov	w15, FLAGS
	add	BLOCK, BLOCK, POS
	prfm	pldl2keep, [BLOCK, AHEAD]
.endif
	_rounds
	_end_block
	ldr	FLAGS, [JOB, #BLAKE3_JOB_FLAGS]
	add	POS, POS, #64
	cbnz	LEFT, .Lblock\@

	_each_set _store_cvs
	_scalar	_point_at_cvs (4 * SETS), 1
	_scalar	_move_scalar_cv stp
	_leave
.endm

	.section .rodata
	.p2align 4
.Lconstants:
	.word	BLAKE3_IV0, BLAKE3_IV1, BLAKE3_IV2, BLAKE3_IV3
	/* The shuffle that rotates each word right by 8. */
	.byte	1, 2, 3, 0, 5, 6, 7, 4, 9, 10, 11, 8, 13, 14, 15, 12
	.word	0, 1, 2, 3

	.text

/* This one touches no vector register, and so needs no FPU section. */
SYM_FUNC_START(blake3_compress1_scalar)
	_compress 0, 1
SYM_FUNC_END(blake3_compress1_scalar)

SYM_FUNC_START(blake3_compress4_neon)
	_compress 1, 0
SYM_FUNC_END(blake3_compress4_neon)

SYM_FUNC_START(blake3_compress5_neon)
	_compress 1, 1
SYM_FUNC_END(blake3_compress5_neon)

SYM_FUNC_START(blake3_compress8_neon)
	_compress 2, 0
SYM_FUNC_END(blake3_compress8_neon)

#ifndef BLAKE3_MAINLINE
OUT	.req	x19

/*
 * void blake3_expand4_neon(const struct blake3_job *job, u8 *out, size_t nblocks);
 *
 * The root block is in every lane, and only the counters differ.
 */
SYM_FUNC_START(blake3_expand4_neon)
	_enter	1, 0
	mov	OUT, x1
	mov	LEFT, x2
	ldr	x3, [JOB, #BLAKE3_JOB_KEY]
	add	x5, x3, #16
	ldr	w4, [JOB, #BLAKE3_JOB_COUNTER]
	ldr	FLAGS, [JOB, #BLAKE3_JOB_FLAGS]
.irp i, 0, 1, 2, 3
	ldr	PTR\i, [JOB, #BLAKE3_JOB_IN]
.endr
	_load_message 0

.Lexpand:
	_load_key L, 0, x3
	ldr	qT0, [CONSTS, #32]
	dup	L12.4s, w4
	_start_block
	add	L12.4s, L12.4s, T0.4s
	_rounds
	_end_block

	/* The second half of a block is words 8 to 15, folded with the key. */
.irp i, 0, 1, 2, 3
	add	PTR\i, OUT, #64 * \i
.endr
	ld4r	{T0.4s, T1.4s, T2.4s, T3.4s}, [x5]
	eor	T0.16b, T0.16b, L12.16b
	eor	T1.16b, T1.16b, L13.16b
	eor	T2.16b, T2.16b, L14.16b
	eor	T3.16b, T3.16b, L15.16b
	ld4r	{L12.4s, L13.4s, L14.4s, L15.4s}, [x3]
	eor	L8.16b, L8.16b, L12.16b
	eor	L9.16b, L9.16b, L13.16b
	eor	L10.16b, L10.16b, L14.16b
	eor	L11.16b, L11.16b, L15.16b
	_scatter 32, L8, L9, L10, L11
	_scatter 48, T0, T1, T2, T3
	_scatter 0, L0, L1, L2, L3
	_scatter 16, L4, L5, L6, L7
	add	w4, w4, #4
	add	OUT, OUT, #4 * 64
	subs	LEFT, LEFT, #4
	b.gt	.Lexpand
	_leave
SYM_FUNC_END(blake3_expand4_neon)
#endif /* !BLAKE3_MAINLINE */
