/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The seven rounds, as assembler macros for blake3_neon.S, which explains the
 * registers.  Half a G is eight steps, and four Gs take each step in turn.
 *
 * Two of the four lag three steps behind.  Many cores can shift on only one of
 * their two vector pipes, and the lag gives the other one work meanwhile.  Any
 * more, and a diagonal would start before its columns had finished with c.
 *
 * A message word is added half a G early, as soon as a has been used.  That
 * keeps it off the critical path, and gives an in-order core something to do
 * while d is being rotated.
 */

.macro	_fetch_word i, word
.if SETS == 1 && \word >= RESIDENT
	ldr	qT\i, [sp, #MESSAGE(0, \word)]
.endif
	_scalar	ldr wPTR\i, [BLOCK, #4 * \word]
.endm

.macro	_add_word_v set, s, i, a, word
.if SETS == 2
	ldr	qU8, [sp, #MESSAGE(\s, \word)]
	add	\set\a\().4s, \set\a\().4s, U8.4s
.elseif \word >= RESIDENT
	add	L\a\().4s, L\a\().4s, T\i\().4s
.else
	add	L\a\().4s, L\a\().4s, U\word\().4s
.endif
.endm

.macro	_add_word i, a, word
	_each_set _add_word_v, \i, \a, \word
	_scalar	add w\a, w\a, wPTR\i
.endm

.macro	_add_v	set, s, dst, src
	add	\set\dst\().4s, \set\dst\().4s, \set\src\().4s
.endm

.macro	_xor_v	set, s, dst, src
	eor	\set\dst\().16b, \set\dst\().16b, \set\src\().16b
.endm

.macro	_ror_d_v set, s, d, bits
.if \bits == 16
	rev32	\set\d\().8h, \set\d\().8h
.elseif SETS == 1
	tbl	\set\d\().16b, {\set\d\().16b}, U15.16b
.else
	tbl	\set\d\().16b, {\set\d\().16b}, U9.16b
.endif
.endm

/* With one temporary, all that is done to c and b is a single step. */
.macro	_mix_cb_v set, s, b, c, d, bits
.if IS_PARKED(\s, \c)
	ldr	qU8, [sp, #PARKED(\c)]
	add	U8.4s, U8.4s, U\d\().4s
	str	qU8, [sp, #PARKED(\c)]
	eor	U8.16b, U8.16b, U\b\().16b
.else
	_add_v	\set, \s, \c, \d
	eor	U8.16b, \set\c\().16b, \set\b\().16b
.endif
	shl	\set\b\().4s, U8.4s, #32 - \bits
	sri	\set\b\().4s, U8.4s, #\bits
.endm

/*
 * A step of half of G number \i.  \word is what the next half adds to a.  The
 * scalar lane rotates both operands of each xor, one ahead of time and the other
 * for free, which shortens the chain by a third.
 */
.macro	_step	step, i, a, b, c, d, rot_d, rot_b, word
.if \step == 0
	_each_set _add_v, \a, \b
	_scalar	add w\a, w\a, w\b
.elseif \step == 1
	_each_set _xor_v, \d, \a
  .ifnb \word
	_fetch_word \i, \word
  .endif
	_scalar	ror w\d, w\d, #\rot_d
.elseif \step == 2
	_each_set _ror_d_v, \d, \rot_d
	_scalar	eor w\d, w\d, w\a, ror #\rot_d
.elseif \step == 3
  .ifnb \word
	_add_word \i, \a, \word
  .endif
.elseif SETS == 2
  .if \step == 4
	_each_set _mix_cb_v, \b, \c, \d, \rot_b
  .endif
.elseif \step == 4
	_each_set _add_v, \c, \d
	_scalar	add w\c, w\c, w\d
.elseif \step == 5
	_vector	eor T\i\().16b, L\b\().16b, L\c\().16b
	_scalar	ror w\b, w\b, #\rot_b
.elseif \step == 6
	_vector	shl L\b\().4s, T\i\().4s, #32 - \rot_b
	_scalar	eor w\b, w\b, w\c, ror #\rot_b
.else
	_vector	sri L\b\().4s, T\i\().4s, #\rot_b
.endif
.endm

/* The Gs pair up by b, the last word to be ready.  \m0 to \m3 go by a. */
.macro	_leading step, diagonal, rot_d, rot_b, m0, m1, m2, m3
.if \diagonal
	_step	\step, 0, 3, 4, 9, 14, \rot_d, \rot_b, \m3
	_step	\step, 1, 0, 5, 10, 15, \rot_d, \rot_b, \m0
.else
	_step	\step, 0, 0, 4, 8, 12, \rot_d, \rot_b, \m0
	_step	\step, 1, 1, 5, 9, 13, \rot_d, \rot_b, \m1
.endif
.endm

.macro	_lagging step, diagonal, rot_d, rot_b, m0, m1, m2, m3
.if \diagonal
	_step	\step, 2, 1, 6, 11, 12, \rot_d, \rot_b, \m1
	_step	\step, 3, 2, 7, 8, 13, \rot_d, \rot_b, \m2
.else
	_step	\step, 2, 2, 6, 10, 14, \rot_d, \rot_b, \m2
	_step	\step, 3, 3, 7, 11, 15, \rot_d, \rot_b, \m3
.endif
.endm

/* Half of four Gs.  The lagging pair's last three steps are owed to the next. */
.macro	_half_g	diagonal, rot_d, rot_b, m0, m1, m2, m3
.irp step, 0, 1, 2, 3, 4, 5, 6, 7
	_leading \step, \diagonal, \rot_d, \rot_b, \m0, \m1, \m2, \m3
  .if \step >= 3
	_lagging (\step-3), \diagonal, \rot_d, \rot_b, \m0, \m1, \m2, \m3
  .elseif OWED_ROT
	_lagging (\step+5), OWED_DIAGONAL, 0, OWED_ROT
  .endif
.endr
.set	OWED_DIAGONAL, \diagonal
.set	OWED_ROT, \rot_b
.endm

/* \n rounds, the first with the message words in the order given. */
.macro	_rounds_from n, m0, m1, m2, m3, m4, m5, m6, m7, m8, m9, ma, mb, mc, md, me, mf
	_half_g	0, 16, 12, \m1, \m3, \m5, \m7
	_half_g	0, 8, 7, \m8, \ma, \mc, \me
	_half_g	1, 16, 12, \m9, \mb, \md, \mf
.if \n == 1
	_half_g	1, 8, 7
  .irp step, 5, 6, 7
	_lagging \step, 1, 8, 7
  .endr
.else
	_half_g	1, 8, 7, \m2, \m3, \m7, \m4
	_rounds_from (\n-1), \m2, \m6, \m3, \ma, \m7, \m0, \m4, \md, \
		\m1, \mb, \mc, \m5, \m9, \me, \mf, \m8
.endif
.endm

.macro	_rounds
.set	OWED_ROT, 0
	_fetch_word 0, 0
	_fetch_word 1, 2
	_fetch_word 2, 4
	_fetch_word 3, 6
	_add_word 0, 0, 0
	_add_word 1, 1, 2
	_add_word 2, 2, 4
	_add_word 3, 3, 6
	_rounds_from 7, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
.endm
