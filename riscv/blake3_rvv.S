/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * BLAKE3 compression with RISC-V vectors 1.0, of any length from 128 bits.
 *
 * Each element of a vector is a lane, and register vi holds word i of the state
 * of every lane.  So a round is the scalar algorithm unchanged, and permuting the
 * message is a matter of naming other operands.  A call takes as many lanes as a
 * register holds, up to 16.  The message stays in v16 to v31.  Without Zvbb, a
 * rotation needs a temporary for each of the four Gs, so words 12 to 15 wait on
 * the stack instead.
 *
 * Many CPUs trap on a vector element that is not aligned.  So all data passes
 * through a slot of 64 bytes for each lane, on the stack.  It is copied as bytes,
 * and transposed by strided loads and stores.  That also reads each cache line
 * of the input only once, which matters because the lanes are often a multiple
 * of 4 KiB apart, and so compete for one set of the cache.
 */
#include <linux/linkage.h>
#include "../blake3_job.h"
#include "blake3_routines.h"

	.option	arch, +v

#define JOB	a0
#define FIRST	a1	/* the first lane of this call */
#define LEFT	a2	/* blocks to go */
#define LANES	a3
#define POS	a4	/* the offset of this block in its lane */
#define FLAGS	a5
#define STRIDE	a6	/* from one lane's slot to the next */
#define SLOT	a7

/* Multiplying by one of these shifts left by 32 less its number. */
#define UP_16	t3
#define UP_12	t4
#define UP_8	t5
#define UP_7	t6

/* Words that stay in no register take over the first slots, once those have been read. */
#define MESSAGE(word)	(64 * ((word) - 12))
#define KEY		(64 * BLAKE3_RVV_MAX_LANES)
#define FRAME		(KEY + 32)

#define LOW	0, 1, 2, 3, 4, 5, 6, 7
#define HIGH	8, 9, 10, 11, 12, 13, 14, 15

/* Run \macro with the name of a word's register as its first argument. */
.macro	_with_word word, macro, args:vararg
.irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
  .if \n == 16 + \word
	\macro	v\n, \args
  .endif
.endr
.endm

.macro	_add_to	src, dst
	vadd.vv	\dst, \dst, \src
.endm

/* This is vror.vi, which assemblers before binutils 2.41 do not know. */
.macro	_vror	n, bits
	.insn	r 0x57, 3, 0x29, x\n, x\bits, x\n
.endm

/*
 * One of three steps that set \x to \x ^ \y, rotated.  Without Zvbb, a multiply-add
 * does the work of the left shift and of the or, since the two parts do not overlap.
 */
.macro	_xor_ror step, x, y, bits, up, t
.if ZVBB
  .if \step == 0
	vxor.vv	v\x, v\x, v\y
  .elseif \step == 1
	_vror	\x, \bits
  .endif
.elseif \step == 0
	vxor.vv	v\t, v\x, v\y
.elseif \step == 1
	vsrl.vi	v\x, v\t, \bits
.else
	vmacc.vx v\x, \up, v\t
.endif
.endm

.macro	_fetch_word t, word
.if \word >= RESIDENT
	addi	t0, sp, MESSAGE(\word)
	vle32.v	v\t, (t0)
.endif
.endm

.macro	_add_word a, t, word
.if \word >= RESIDENT
	vadd.vv	v\a, v\a, v\t
.else
	_with_word \word, _add_to, v\a
.endif
.endm

/* A step of half a G, which has the temporary \t. */
.macro	_step	step, a, b, c, d, t, word, rot_d, up_d, rot_b, up_b
.if \step == 0
	_fetch_word \t, \word
.elseif \step == 1
	_add_word \a, \t, \word
.elseif \step == 2
	vadd.vv	v\a, v\a, v\b
.elseif \step < 6
	_xor_ror (\step-3), \d, \a, \rot_d, \up_d, \t
.elseif \step == 6
	vadd.vv	v\c, v\c, v\d
.else
	_xor_ror (\step-7), \b, \c, \rot_b, \up_b, \t
.endif
.endm

/* Half of four Gs, which take each step in turn so that in-order cores need not wait. */
.macro	_half_g	diagonal, m0, m1, m2, m3, rotations:vararg
.irp step, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
  .if \diagonal
	_step	\step, 3, 4, 9, 14, 28, \m3, \rotations
	_step	\step, 0, 5, 10, 15, 29, \m0, \rotations
	_step	\step, 1, 6, 11, 12, 30, \m1, \rotations
	_step	\step, 2, 7, 8, 13, 31, \m2, \rotations
  .else
	_step	\step, 0, 4, 8, 12, 28, \m0, \rotations
	_step	\step, 1, 5, 9, 13, 29, \m1, \rotations
	_step	\step, 2, 6, 10, 14, 30, \m2, \rotations
	_step	\step, 3, 7, 11, 15, 31, \m3, \rotations
  .endif
.endr
.endm

/* \n rounds, the first with the message words in the order given. */
.macro	_rounds	n, m0, m1, m2, m3, m4, m5, m6, m7, m8, m9, ma, mb, mc, md, me, mf
	_half_g	0, \m0, \m2, \m4, \m6, 16, UP_16, 12, UP_12
	_half_g	0, \m1, \m3, \m5, \m7, 8, UP_8, 7, UP_7
	_half_g	1, \m8, \ma, \mc, \me, 16, UP_16, 12, UP_12
	_half_g	1, \m9, \mb, \md, \mf, 8, UP_8, 7, UP_7
.if \n > 1
	_rounds	(\n-1), \m2, \m6, \m3, \ma, \m7, \m0, \m4, \md, \
		\m1, \mb, \mc, \m5, \m9, \me, \mf, \m8
.endif
.endm

/* Make vector instructions work on one word of each lane. */
.macro	_words
	vsetvli	zero, LANES, e32, m1, ta, ma
.endm

/* Make them work on 32 or 64 bytes, which may take four registers. */
.macro	_bytes	count
	li	t0, \count
.if \count == 32
	vsetvli	zero, t0, e8, m2, ta, ma
.else
	vsetvli	zero, t0, e8, m4, ta, ma
.endif
.endm

.macro	_copy	to, from
	vle8.v	v16, (\from)
	vse8.v	v16, (\to)
.endm

/* Set LANES to as many of \wanted as one pass takes. */
.macro	_take_lanes wanted
	vsetivli LANES, BLAKE3_RVV_MAX_LANES, e32, m1, ta, ma
	bleu	LANES, \wanted, .Ltaken\@
	mv	LANES, \wanted
.Ltaken\@:
.endm

/* Run \body with SLOT at each lane's slot.  It may use t0, and has t1 to itself. */
.macro	_each_slot body, args:vararg
	slli	t2, LANES, 6
	add	t2, t2, sp
	mv	SLOT, sp
.Lslot\@:
	\body	\args
	addi	SLOT, SLOT, 64
	bne	SLOT, t2, .Lslot\@
.endm

.macro	_block_to_slot unused
	ld	t0, BLAKE3_JOB_IN(t1)
	addi	t1, t1, 8
	add	t0, t0, POS
	_copy	SLOT, t0
.endm

.macro	_move_cv store
	lwu	t0, BLAKE3_JOB_CV(t1)
	addi	t1, t1, 4
	add	t0, t0, POS
.if \store
	_copy	t0, SLOT
.else
	_copy	SLOT, t0
.endif
.endm

/* Copy the chaining values to the slots, or \store them from there.  This spoils POS. */
.macro	_move_cvs store
	_bytes	32
	ld	POS, BLAKE3_JOB_CVS(JOB)
	slli	t1, FIRST, 2
	add	t1, t1, JOB
	_each_slot _move_cv, \store
.endm

/* Load or store a word of every slot, \stride apart. */
.macro	_across	reg, insn, word, stride
	addi	t0, sp, 4 * \word
	\insn	\reg, (t0), \stride
.endm

.macro	_park	reg, word
	addi	t0, sp, MESSAGE(\word)
	vse32.v	\reg, (t0)
.endm

.macro	_load_message stride
	_words
.irp word, HIGH, LOW
	_with_word \word, _across, vlse32.v, \word, \stride
.endr
.irp word, 12, 13, 14, 15
  .if \word >= RESIDENT
	_with_word \word, _park, \word
  .endif
.endr
.endm

/* Keep an aligned copy of the key at t1. */
.macro	_save_key
	_bytes	32
	addi	t0, sp, KEY
	_copy	t0, t1
.endm

.macro	_splat	reg, insn, from:vararg
	\insn	t0, \from
	vmv.v.x	\reg, t0
.endm

.macro	_load_key
	_words
.irp i, LOW
	_splat	v\i, lw, (KEY + 4 * \i)(sp)
.endr
.endm

.macro	_fold	low, high
	vxor.vv	v\low, v\low, v\high
.endm

/* From the counters in v12, go on to leave the new chaining value in v0 to v7. */
.macro	_block
	_splat	v8, li, BLAKE3_IV0
	_splat	v9, li, BLAKE3_IV1
	_splat	v10, li, BLAKE3_IV2
	_splat	v11, li, BLAKE3_IV3
	_splat	v13, lw, BLAKE3_JOB_COUNTER_HI(JOB)
	_splat	v14, lw, BLAKE3_JOB_BLOCK_LEN(JOB)
	vmv.v.x	v15, FLAGS
	_rounds	7, LOW, HIGH
	_fold	0, 8
	_fold	1, 9
	_fold	2, 10
	_fold	3, 11
	_fold	4, 12
	_fold	5, 13
	_fold	6, 14
	_fold	7, 15
.endm

.macro	_enter	zvbb
.set	ZVBB, \zvbb
.set	RESIDENT, 12 + 4 * ZVBB
	addi	sp, sp, -FRAME
	li	STRIDE, 64
	lw	FLAGS, BLAKE3_JOB_FLAGS(JOB)
.if !ZVBB
	li	UP_16, 1 << 16
	li	UP_12, 1 << 20
	li	UP_8, 1 << 24
	li	UP_7, 1 << 25
.endif
.endm

/* Wipe the frame, and return. */
.macro	_leave
	li	t1, FRAME
	mv	t2, sp
	vsetvli	t0, zero, e8, m8, ta, ma
	vmv.v.i	v0, 0
.Lwipe\@:
	vsetvli	t0, t1, e8, m8, ta, ma
	vse8.v	v0, (t2)
	add	t2, t2, t0
	sub	t1, t1, t0
	bnez	t1, .Lwipe\@
	addi	sp, sp, FRAME
	ret
.endm

/* void name(const struct blake3_job *job, size_t first_lane); */
.macro	_compress zvbb
	_enter	\zvbb
	lwu	t1, BLAKE3_JOB_NLANES(JOB)
	sub	t1, t1, FIRST
	_take_lanes t1
	ld	t1, BLAKE3_JOB_KEY(JOB)
	beqz	t1, .Lresume\@
	_save_key
	_load_key
	j	.Lstart\@
.Lresume\@:
	_move_cvs 0
	_words
.irp i, LOW
	_across	v\i, vlse32.v, \i, STRIDE
.endr
.Lstart\@:
	lw	LEFT, BLAKE3_JOB_NBLOCKS(JOB)
	lw	t0, BLAKE3_JOB_FIRST_FLAGS(JOB)
	li	POS, 0
	or	FLAGS, FLAGS, t0

.Lblock\@:
	addi	LEFT, LEFT, -1
	bnez	LEFT, .Lflagged\@
	lw	t0, BLAKE3_JOB_LAST_FLAGS(JOB)
	or	FLAGS, FLAGS, t0
.Lflagged\@:
	_bytes	64
	slli	t1, FIRST, 3
	add	t1, t1, JOB
	_each_slot _block_to_slot
	_load_message STRIDE
	slli	t1, FIRST, 2
	add	t1, t1, JOB
	addi	t1, t1, BLAKE3_JOB_COUNTER
	vle32.v	v12, (t1)
	_block
	lw	FLAGS, BLAKE3_JOB_FLAGS(JOB)
	addi	POS, POS, 64
	beqz	LEFT, .Ldone\@
	j	.Lblock\@

.Ldone\@:
.irp i, LOW
	_across	v\i, vsse32.v, \i, STRIDE
.endr
	_move_cvs 1
	_leave
.endm

	.text

SYM_FUNC_START(blake3_compress_rvv)
	_compress 0
SYM_FUNC_END(blake3_compress_rvv)

SYM_FUNC_START(blake3_compress_zvbb)
	_compress 1
SYM_FUNC_END(blake3_compress_zvbb)

#ifndef BLAKE3_MAINLINE
#define OUT	a1
#define COUNTER	a4

.macro	_slot_to_output unused
	_copy	OUT, SLOT
	addi	OUT, OUT, 64
.endm

/*
 * void name(const struct blake3_job *job, u8 *out, size_t nblocks);
 *
 * The root block is in every lane, and only the counters differ.
 */
.macro	_expand	zvbb
	_enter	\zvbb
	lw	COUNTER, BLAKE3_JOB_COUNTER(JOB)
	ld	t1, BLAKE3_JOB_KEY(JOB)
	_save_key

.Lgroup\@:
	_take_lanes LEFT
	_bytes	64
	ld	t1, BLAKE3_JOB_IN(JOB)
	_copy	sp, t1
	_load_message zero
	_load_key
	vid.v	v12
	vadd.vx	v12, v12, COUNTER
	_block

	/* The second half of a block is words 8 to 15, folded with the key. */
.irp i, HIGH
	lw	t0, (KEY + 4 * (\i - 8))(sp)
	vxor.vx	v\i, v\i, t0
.endr
.irp i, LOW, HIGH
	_across	v\i, vsse32.v, \i, STRIDE
.endr
	_bytes	64
	_each_slot _slot_to_output
	add	COUNTER, COUNTER, LANES
	sub	LEFT, LEFT, LANES
	beqz	LEFT, .Ldone\@
	j	.Lgroup\@
.Ldone\@:
	_leave
.endm

SYM_FUNC_START(blake3_expand_rvv)
	_expand	0
SYM_FUNC_END(blake3_expand_rvv)

SYM_FUNC_START(blake3_expand_zvbb)
	_expand	1
SYM_FUNC_END(blake3_expand_zvbb)
#endif /* !BLAKE3_MAINLINE */
