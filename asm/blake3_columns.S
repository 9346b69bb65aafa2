/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * BLAKE3 compression of 4 to 32 lanes, a word of the state to a vector.
 *
 * Register Ai holds word i of the state of every lane, so a round is the scalar
 * algorithm unchanged, and permuting the message is a matter of naming other
 * operands.  The price is a transposition of each block on its way in and of
 * each result on its way out.  Both happen between blocks, when A8 to A15 are
 * free: only the chaining value, A0 to A7, is carried over.
 *
 * Where the message lives depends on what is left:
 *
 *  - AVX-512 has 16 more registers, M0 to M15.
 *  - With two sets, those hold a second state, B0 to B15, and both messages are
 *    in the scratch space.  One state offers four instructions at a time, which
 *    leaves half the slots empty on a CPU with four pipes and a latency of two
 *    cycles.
 *  - SSE and AVX2 keep the message in the scratch space too.  They also need a
 *    temporary to rotate, so word 8 is parked there while A8 serves as one.
 *  - With two sets, AVX2 has even the states IN_MEMORY.  During the rounds only
 *    words 4 to 7 of each stay in registers, and two Gs at a time fetch the rest.
 *    The extra loads and stores pay where the latency is two cycles.
 */
#include "blake3_vector.S"

	.section .rodata
	.p2align 6
/* For vpermi2q: the 16-byte parts of two registers by turns, from their low or high halves. */
.Lzip_low:
	.quad	0, 1, 8, 9, 2, 3, 10, 11
.Lzip_high:
	.quad	4, 5, 12, 13, 6, 7, 14, 15

	.text

/* With one set below AVX-512, the lanes' inputs.  IN0 takes the place of CVS. */
.set	IN0, %r8
.set	IN1, %r10
.set	IN2, %r11
.set	IN3, %rbx
.set	IN4, %r12
.set	IN5, %r13
.set	IN6, %r14
.set	IN7, %r15

.macro	_setup	isa, vl, sets
.set	ISA, \isa
.set	VL, \vl
.set	SETS, \sets
.set	LANES, VL / 4
.set	IN_REGS, ISA == AVX512 && SETS == 1
.set	IN_MEMORY, ISA < AVX512 && SETS == 2
.set	PARKING, ISA < AVX512 && SETS == 1
.set	PARKED, 16 * VL
.set	LAZY, PARKING && ISA != SSE2
.irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	_alias	A\i, \i
.endr
.if ISA == AVX512
	_alias_high M, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
	_alias_high B, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
.elseif IN_MEMORY
  .irp i, 0, 1, 2, 3, 9, 10
	_alias	B\i, \i
  .endr
	_alias	B4, 12
	_alias	B5, 13
	_alias	B6, 14
	_alias	B7, 15
.endif
.endm

/* Name the registers that follow \set\()0 and up. */
.macro	_alias_high set, numbers:vararg
.irp n, \numbers
  .irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    .if \n == 16 + \i
	_alias	\set\i, \n
    .endif
  .endr
.endr
.endm

/* Run \macro for each set, with its name and number as the first arguments. */
.macro	_each_set macro, args:vararg
	\macro	A, 0, \args
.if SETS == 2
	\macro	B, 1, \args
.endif
.endm

/* Where a state that is IN_MEMORY lies, after the two messages. */
#define STATE(s, word)	(32+16*s+word)*VL(SCRATCH)

/* Fetch words \from to \to of state \s into their registers in \set; or put them back. */
.macro	_fetch	set, s, from, to
.irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  .if \from <= \i && \i <= \to
	vmovaps	STATE(\s, \i), \set\i
  .endif
.endr
.endm

.macro	_put	set, s, from, to
.irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  .if \from <= \i && \i <= \to
	vmovaps	\set\i, STATE(\s, \i)
  .endif
.endr
.endm

/*
 * As _each_set, for a \macro that reads the first \reads words of a state and
 * writes words \from to \to.  States that are IN_MEMORY take turns in A0 to A15.
 */
.macro	_each_state macro, reads, from, to
.if IN_MEMORY
  .irp s, 0, 1
	_fetch	A, \s, 0, (\reads-1)
	\macro	A, \s
	_put	A, \s, \from, \to
  .endr
.else
	_each_set \macro
.endif
.endm

.macro	_add_word set, s, word, a
.if IN_REGS
	vpaddd	M\word, A\a, A\a
#ifndef BLAKE3_MAINLINE
.elseif EXPAND && ISA == AVX512
	vpaddd	4*\word(%r10){1to16}, \set\a, \set\a
#endif
.else
	_op	paddd, (16*\s+\word)*VL(SCRATCH), \set\a, \set\a
.endif
.endm

/*
 * A parked word takes longer to go through memory than half a round takes.  So
 * it is stored LAZY, once in each G: the second half adds the first half's term
 * again.  That G must come first, while no rotation needs A8, which rules out
 * SSE2.
 */
.macro	_add_state set, src, dst
.if !PARKING || \dst != 8
	_op	paddd, \set\src, \set\dst, \set\dst
.elseif !LAZY
	_op	paddd, PARKED(SCRATCH), A\src, A8
	_v	movaps, A8, PARKED(SCRATCH)
.elseif FIRST_HALF
	_op	paddd, PARKED(SCRATCH), A\src, A8
.else
	_op	paddd, A\src, A8, A8
	_v	movaps, A8, PARKED(SCRATCH)
.endif
.endm

/* \x += \y; \z = (\z ^ \x) >>> \bits, for two Gs */
.macro	_mix2	set, s, bits, x0, y0, z0, x1, y1, z1
	_add_state \set, \y0, \x0
	_add_state \set, \y1, \x1
	_xor	\set\x0, \set\z0, \set\z0
	_xor	\set\x1, \set\z1, \set\z1
	_ror	\bits, \set\z0, A8
	_ror	\bits, \set\z1, A8
.endm

.macro	_absorb2 set, s, bits, m0, a0, b0, d0, m1, a1, b1, d1
	_add_word \set, \s, \m0, \a0
	_add_word \set, \s, \m1, \a1
	_mix2	\set, \s, \bits, \a0, \b0, \d0, \a1, \b1, \d1
.endm

/*
 * Half of four Gs.  Only some pipes can rotate, so going by pairs, which mixes
 * rotations with additions, is faster than doing each step for all at once.
 */
.macro	_half_g	rd, rb, m0, m1, m2, m3, \
		a0, b0, c0, d0, a1, b1, c1, d1, a2, b2, c2, d2, a3, b3, c3, d3
.set	FIRST_HALF, \rd == 16
.if LAZY && !FIRST_HALF
	_op	paddd, PARKED(SCRATCH), A\d0, A8
.endif
	_each_set _absorb2, \rd, \m0, \a0, \b0, \d0, \m1, \a1, \b1, \d1
	_each_set _absorb2, \rd, \m2, \a2, \b2, \d2, \m3, \a3, \b3, \d3
	_each_set _mix2, \rb, \c0, \d0, \b0, \c1, \d1, \b1
	_each_set _mix2, \rb, \c2, \d2, \b2, \c3, \d3, \b3
.endm

/* Two whole Gs of a state that is IN_MEMORY, with a, c and d in borrowed registers. */
.macro	_two_gs	set, s, m0, n0, m1, n1, a0, b0, c0, d0, a1, b1, c1, d1
	vmovaps	STATE(\s, \a0), A0
	vmovaps	STATE(\s, \a1), A1
	vmovaps	STATE(\s, \d0), A9
	vmovaps	STATE(\s, \d1), A10
	vmovaps	STATE(\s, \c0), A2
	vmovaps	STATE(\s, \c1), A3
	_absorb2 \set, \s, 16, \m0, 0, \b0, 9, \m1, 1, \b1, 10
	_mix2	\set, \s, 12, 2, 9, \b0, 3, 10, \b1
	_absorb2 \set, \s, 8, \n0, 0, \b0, 9, \n1, 1, \b1, 10
	vmovaps	A0, STATE(\s, \a0)
	vmovaps	A1, STATE(\s, \a1)
	vmovaps	A9, STATE(\s, \d0)
	vmovaps	A10, STATE(\s, \d1)
	_mix2	\set, \s, 7, 2, 9, \b0, 3, 10, \b1
	vmovaps	A2, STATE(\s, \c0)
	vmovaps	A3, STATE(\s, \c1)
.endm

#define G0	0, 4, 8, 12
#define G1	1, 5, 9, 13
#define G2	2, 6, 10, 14
#define G3	3, 7, 11, 15
#define G4	0, 5, 10, 15
#define G5	1, 6, 11, 12
#define G6	2, 7, 8, 13
#define G7	3, 4, 9, 14

/* \n rounds, the first with the message words in the order given. */
.macro	_rounds_from n, w0, w1, w2, w3, w4, w5, w6, w7, w8, w9, wa, wb, wc, wd, we, wf
.if IN_MEMORY
	_two_gs	A, 0, \w0, \w1, \w2, \w3, G0, G1
	_two_gs	A, 0, \w4, \w5, \w6, \w7, G2, G3
	_two_gs	B, 1, \w0, \w1, \w2, \w3, G0, G1
	_two_gs	B, 1, \w4, \w5, \w6, \w7, G2, G3
	_two_gs	A, 0, \w8, \w9, \wa, \wb, G4, G5
	_two_gs	A, 0, \wc, \wd, \we, \wf, G6, G7
	_two_gs	B, 1, \w8, \w9, \wa, \wb, G4, G5
	_two_gs	B, 1, \wc, \wd, \we, \wf, G6, G7
.elseif LAZY
	_half_g	16, 12,	\w0, \w6, \w4, \w2, G0, G3, G2, G1
	_half_g	8, 7,	\w1, \w7, \w5, \w3, G0, G3, G2, G1
	_half_g	16, 12,	\wc, \we, \w8, \wa, G6, G7, G4, G5
	_half_g	8, 7,	\wd, \wf, \w9, \wb, G6, G7, G4, G5
.else
	_half_g	16, 12,	\w0, \w2, \w4, \w6, G0, G1, G2, G3
	_half_g	8, 7,	\w1, \w3, \w5, \w7, G0, G1, G2, G3
	_half_g	16, 12,	\w8, \wa, \wc, \we, G4, G5, G6, G7
	_half_g	8, 7,	\w9, \wb, \wd, \wf, G4, G5, G6, G7
.endif
.if !EXPAND
	_prefetch (7-\n)
.endif
.if \n > 1
	_rounds_from (\n-1), \w2, \w6, \w3, \wa, \w7, \w0, \w4, \wd, \
		\w1, \wb, \wc, \w5, \w9, \we, \wf, \w8
.endif
.endm

/* Fill words 8 to 15 of the state.  The extendable output does its own counting. */
.macro	_start_block set, s, unused
.if !EXPAND
	_v	movups, BLAKE3_JOB_COUNTER+\s*VL(JOB,LANE,4), \set\()12
.endif
	_splat	.Liv(%rip), \set\()8
	_splat	.Liv+4(%rip), \set\()9
	_splat	.Liv+8(%rip), \set\()10
	_splat	.Liv+12(%rip), \set\()11
	_splat	BLAKE3_JOB_COUNTER_HI(JOB), \set\()13
	_splat	BLAKE3_JOB_BLOCK_LEN(JOB), \set\()14
	_splat_gpr FLAGS, \set\()15
.endm

.macro	_finish_block set, s, unused
	_xor	\set\()8, \set\()0, \set\()0
	_xor	\set\()9, \set\()1, \set\()1
	_xor	\set\()10, \set\()2, \set\()2
	_xor	\set\()11, \set\()3, \set\()3
	_xor	\set\()12, \set\()4, \set\()4
	_xor	\set\()13, \set\()5, \set\()5
	_xor	\set\()14, \set\()6, \set\()6
	_xor	\set\()15, \set\()7, \set\()7
.endm

.macro	_compress
	_each_state _start_block, 0, 8, 15
.if PARKING
	_v	movaps, A8, PARKED(SCRATCH)
.elseif IN_MEMORY
	_each_set _fetch, 4, 7
.endif
	_rounds_from 7, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
.if PARKING
	_v	movaps, PARKED(SCRATCH), A8
.elseif IN_MEMORY
	_each_set _put, 4, 7
.endif
	_each_state _finish_block, 16, 0, 7
.endm

.macro	_load_key set, s, unused
.irp i, 0, 1, 2, 3, 4, 5, 6, 7
	_splat	4*\i(%r11), \set\i
.endr
.endm

/* Transpose the 4x4 matrix of words in each 16 bytes of four registers. */
.macro	_transpose r0, r1, r2, r3, t0, t1
	_op	punpckhdq, \r1, \r0, \t0
	_op	punpckldq, \r1, \r0, \r0
	_op	punpckhdq, \r3, \r2, \t1
	_op	punpckldq, \r3, \r2, \r2
	_op	punpckhqdq, \r2, \r0, \r1
	_op	punpcklqdq, \r2, \r0, \r0
	_op	punpcklqdq, \t1, \t0, \r2
	_op	punpckhqdq, \t1, \t0, \r3
.endm

/* Load four words of every lane from \lane up, word i into \ri. */
.macro	_load4	find, base, disp, lane, r0, r1, r2, r3, t0, t1
	_gather	\find, \base, \disp, (\lane+0), 4, \r0
	_gather	\find, \base, \disp, (\lane+1), 4, \r1
	_gather	\find, \base, \disp, (\lane+2), 4, \r2
	_gather	\find, \base, \disp, (\lane+3), 4, \r3
	_transpose \r0, \r1, \r2, \r3, \t0, \t1
.endm

.macro	_store4	find, base, disp, lane, r0, r1, r2, r3, t0, t1
	_transpose \r0, \r1, \r2, \r3, \t0, \t1
	_scatter \find, \base, \disp, (\lane+0), 4, \r0
	_scatter \find, \base, \disp, (\lane+1), 4, \r1
	_scatter \find, \base, \disp, (\lane+2), 4, \r2
	_scatter \find, \base, \disp, (\lane+3), 4, \r3
.endm

/* Load or store the chaining values, in registers narrower than zmm. */
.macro	_move_cv how, s
	\how	_find_cv, CVS, 0, (\s*LANES), A0, A1, A2, A3, A8, A9
	\how	_find_cv, CVS, 16, (\s*LANES), A4, A5, A6, A7, A8, A9
.endm

/* Load 32 bytes from \lane, and into a zmm register from \lane + 4 too. */
.macro	_load_halves find, base, disp, lane, dst
	\find	\lane
	vmovups	\disp(%rax,\base), \dst\()_Y
.if VL == 64
	\find	(\lane+4)
	vinserti64x4 $1, \disp(%rax,\base), \dst, \dst
.endif
.endm

/* Of the 16-byte parts of \x and then \y, \x takes the even and \odd the odd. */
.macro	_unzip	x, y, odd
.if VL == 64
	vshufi32x4 $0xdd, \y, \x, \odd
	vshufi32x4 $0x88, \y, \x, \x
.else
	vshufi32x4 $3, \y, \x, \odd
	vshufi32x4 $0, \y, \x, \x
.endif
.endm

/*
 * Load eight words of every lane, in fewer shuffles and with half the
 * visits to each cache line that _load4 takes.  AVX-512 only.
 */
.macro	_load8	find, base, disp, lane, r0, r1, r2, r3, r4, r5, r6, r7
	_load_halves \find, \base, \disp, (\lane+0), \r0
	_load_halves \find, \base, \disp, (\lane+1), \r1
	_load_halves \find, \base, \disp, (\lane+2), \r2
	_load_halves \find, \base, \disp, (\lane+3), \r3
	_load_halves \find, \base, \disp, (\lane+LANES/2+0), A8
	_load_halves \find, \base, \disp, (\lane+LANES/2+1), A9
	_load_halves \find, \base, \disp, (\lane+LANES/2+2), A10
	_load_halves \find, \base, \disp, (\lane+LANES/2+3), A11
	_transpose \r0, \r1, \r2, \r3, A12, A13
	_transpose A8, A9, A10, A11, A12, A13
	_unzip	\r0, A8, \r4
	_unzip	\r1, A9, \r5
	_unzip	\r2, A10, \r6
	_unzip	\r3, A11, \r7
.endm

.macro	_load_cvs set, s, unused
.if VL == 64
	_load8	_find_cv, CVS, 0, (\s*LANES), \
		\set\()0, \set\()1, \set\()2, \set\()3, \set\()4, \set\()5, \set\()6, \set\()7
.else
	_move_cv _load4, \s
.endif
.endm

/* Join parts of \lo and \hi as \order says, and store them for \lane and \lane + 4. */
.macro	_store_halves order, lane, lo, hi
	vmovaps	\order(%rip), A8
	vpermi2q \hi, \lo, A8
	_find_cv \lane
	vmovups	A8_Y, (%rax,CVS)
	_find_cv (\lane+4)
	vextracti64x4 $1, A8, (%rax,CVS)
.endm

/* Store lanes \lane + 4i, whose halves are part i of \lo and of \hi. */
.macro	_store_parts lane, lo, hi
	_store_halves .Lzip_low, \lane, \lo, \hi
	_store_halves .Lzip_high, (\lane+8), \lo, \hi
.endm

.macro	_store_cvs set, s, unused
.if VL == 64
	_transpose \set\()0, \set\()1, \set\()2, \set\()3, A8, A9
	_transpose \set\()4, \set\()5, \set\()6, \set\()7, A8, A9
	_store_parts (\s*LANES+0), \set\()0, \set\()4
	_store_parts (\s*LANES+1), \set\()1, \set\()5
	_store_parts (\s*LANES+2), \set\()2, \set\()6
	_store_parts (\s*LANES+3), \set\()3, \set\()7
.else
	_move_cv _store4, \s
.endif
.endm

/* Store the registers that follow in the scratch space, from vector \slot up. */
.macro	_spill	slot, regs:vararg
.set	SLOT, \slot
.irp reg, \regs
	_v	movaps, \reg, SLOT*VL(SCRATCH)
.set	SLOT, SLOT + 1
.endr
.endm

/* Load four words of a lane, and into a ymm register those of another too. */
.macro	_load_quarter disp, low, high, dst
	_v	movups, \disp(\low,OFFSET), \dst\()_X
.if VL == 32
	_insert	1, "\disp(\high,OFFSET)", \dst
.endif
.endm

.macro	_load_message set, s, unused
.if IN_REGS
	_load8	_find_in, OFFSET, 0, 0, M0, M1, M2, M3, M4, M5, M6, M7
	_load8	_find_in, OFFSET, 32, 0, M8, M9, M10, M11, M12, M13, M14, M15
.elseif ISA == AVX512
  .irp word, 0, 8
	_load8	_find_in, OFFSET, 4*\word, (\s*LANES), \
		B8, B9, B10, B11, B12, B13, B14, B15
	_spill	(16*\s+\word), B8, B9, B10, B11, B12, B13, B14, B15
  .endr
.elseif IN_MEMORY
  .irp word, 0, 4, 8, 12
	_load4	_find_in, OFFSET, 4*\word, (\s*LANES), A8, A9, A10, A11, A12, A13
	_spill	(16*\s+\word), A8, A9, A10, A11
  .endr
.else
  .irp word, 0, 4, 8, 12
	_load_quarter 4*\word, IN0, IN4, A8
	_load_quarter 4*\word, IN1, IN5, A9
	_load_quarter 4*\word, IN2, IN6, A10
	_load_quarter 4*\word, IN3, IN7, A11
	_transpose A8, A9, A10, A11, A12, A13
	_spill	\word, A8, A9, A10, A11
  .endr
.endif
.endm

.macro	_each_lane macro
.irp i, 0, 1, 2, 3, 4, 5, 6, 7
  .if \i < LANES
	\macro	\i
  .endif
.endr
.endm

.macro	_hold_lane i
	mov	BLAKE3_JOB_IN+8*\i(JOB,LANE,8), IN\i
.endm

.macro	_prefetch_lane i
	prefetcht0 (IN\i,%rax)
.endm

/*
 * The lanes are too many short streams for the hardware to prefetch.  Up to 32
 * misses at once would stall the CPU, so each of the seven rounds takes its
 * share of the lanes.  A routine that holds its lanes in registers prefetches in
 * the middle of the block, where the load ports have time to spare.
 */
.macro	_prefetch round
.if !PARKING
  .if \round == 0
	mov	BLAKE3_JOB_PREFETCH(JOB), %r10d
	add	OFFSET, %r10
  .endif
  .set	SLOT, SETS * LANES * \round / 7
  .rept SETS * LANES * (\round + 1) / 7 - SLOT
	_find_in SLOT
	prefetcht0 (%rax,%r10)
  .set	SLOT, SLOT + 1
  .endr
.elseif \round == 3
	mov	BLAKE3_JOB_PREFETCH(JOB), %eax
	add	OFFSET, %rax
	_each_lane _prefetch_lane
.endif
.endm

/* void \name(const struct blake3_job *job, size_t first_lane, simd); */
.macro	_columns name, isa, vl, sets
	_setup	\isa, \vl, \sets
.set	EXPAND, 0

SYM_FUNC_START(\name)
.if IN_REGS
	_enter	%rdx, 0
.elseif SETS == 2
	_enter	%rdx, (BLAKE3_SCRATCH_SIZE/VL)
.else
	_enter	%rdx, 17, (LANES-3)	/* IN3 and up are callee-saved */
.endif
	mov	BLAKE3_JOB_CVS(JOB), CVS
	mov	BLAKE3_JOB_KEY(JOB), %r11
	test	%r11, %r11
	jz	.Lresume_\name
	_each_state _load_key, 0, 0, 7
	jmp	.Lready_\name
.Lresume_\name:
	_each_state _load_cvs, 0, 0, 7
.Lready_\name:
.if PARKING
	_each_lane _hold_lane
.endif

	_begin_blocks \name
	_each_set _load_message
	_compress
	_end_blocks \name

.if PARKING
	mov	BLAKE3_JOB_CVS(JOB), CVS
.endif
	_each_state _store_cvs, 8, 0, -1
	_leave	A0
SYM_FUNC_END(\name)
.endm

	_columns blake3_columns4_sse2,		SSE2,	16, 1
	_columns blake3_columns4_sse41,		SSE41,	16, 1
	_columns blake3_columns8_avx2,		AVX2,	32, 1
	_columns blake3_columns16_avx2,		AVX2,	32, 2
	_columns blake3_columns8_avx512,	AVX512,	32, 1
	_columns blake3_columns16_avx512,	AVX512,	64, 1
	_columns blake3_columns32_avx512,	AVX512,	64, 2

#ifndef BLAKE3_MAINLINE
/* The second half of an output block is the state's, xored with the key. */
.macro	_feed_forward set, s, unused
.irp i, 8, 9, 10, 11, 12, 13, 14, 15
  .if ISA < AVX512
	_xor	(9+\i)*VL(SCRATCH), A\i, A\i
  .elseif VL == 64
	vpxord	4*(\i-8)(%r11){1to16}, \set\i, \set\i
  .else
	vpxord	4*(\i-8)(%r11){1to8}, \set\i, \set\i
  .endif
.endr
.endm

.macro	_find_out lane
	mov	$(64*(\lane)), %eax
.endm

/* Store the blocks of lanes \lane + 4i, whose quarters are part i of \r0-\r3. */
.macro	_store_blocks lane, r0, r1, r2, r3, t0, t1
	_unzip	\r0, \r1, \t0
	_unzip	\r2, \r3, \t1
	_unzip	\r0, \r2, \r1
	_unzip	\t0, \t1, \r3
	vmovups	\r0, 64*(\lane+0)(OUT)
	vmovups	\t0, 64*(\lane+4)(OUT)
	vmovups	\r1, 64*(\lane+8)(OUT)
	vmovups	\r3, 64*(\lane+12)(OUT)
.endm

.macro	_store_output_zmm p, lane, t0, t1
	_transpose \p\()0, \p\()1, \p\()2, \p\()3, \t0, \t1
	_transpose \p\()4, \p\()5, \p\()6, \p\()7, \t0, \t1
	_transpose \p\()8, \p\()9, \p\()10, \p\()11, \t0, \t1
	_transpose \p\()12, \p\()13, \p\()14, \p\()15, \t0, \t1
	_store_blocks (\lane+0), \p\()0, \p\()4, \p\()8, \p\()12, \t0, \t1
	_store_blocks (\lane+1), \p\()1, \p\()5, \p\()9, \p\()13, \t0, \t1
	_store_blocks (\lane+2), \p\()2, \p\()6, \p\()10, \p\()14, \t0, \t1
	_store_blocks (\lane+3), \p\()3, \p\()7, \p\()11, \p\()15, \t0, \t1
.endm

/* Every register is in use, so two wait in the scratch space to begin with. */
.macro	_store_output
.if VL == 64
	_spill	0, B14, B15
	_store_output_zmm A, 0, B14, B15
	vmovaps	0(SCRATCH), B14
	vmovaps	VL(SCRATCH), B15
  .if SETS == 2
	_store_output_zmm B, 16, A0, A1
  .endif
.else
	_spill	(VECTORS-2), A14, A15
	_store4	_find_out, OUT, 0, 0, A0, A1, A2, A3, A14, A15
	_v	movaps, (VECTORS-2)*VL(SCRATCH), A14
	_v	movaps, (VECTORS-1)*VL(SCRATCH), A15
	_store4	_find_out, OUT, 16, 0, A4, A5, A6, A7, A0, A1
	_store4	_find_out, OUT, 32, 0, A8, A9, A10, A11, A0, A1
	_store4	_find_out, OUT, 48, 0, A12, A13, A14, A15, A0, A1
.endif
.endm

/*
 * void \name(const struct blake3_job *job, u8 *out, size_t nblocks, simd);
 *
 * The extendable output uses the same rounds, with one block in all lanes and
 * only the counters differing.  nblocks is rounded up to a multiple of the
 * number of lanes.
 */
.macro	_expand	name, isa, vl, sets
	_setup	\isa, \vl, \sets
.set	EXPAND, 1
.set	OUT, %rsi
.set	NBLOCKS, %rdx
.set	COUNTER, %r8d

SYM_FUNC_START(\name)
.if ISA == AVX512
	_enter	%rcx, 2
.else
	_enter	%rcx, 27	/* message, parked word, key, and two to spare */
.endif
	mov	BLAKE3_JOB_IN(JOB), %r10
	mov	BLAKE3_JOB_KEY(JOB), %r11
	mov	BLAKE3_JOB_FLAGS(JOB), FLAGS
	mov	BLAKE3_JOB_COUNTER(JOB), COUNTER
.irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  .if IN_REGS
	_splat	4*\i(%r10), M\i
  .elseif ISA < AVX512
	_splat	4*\i(%r10), A0
	_spill	\i, A0
  .endif
.endr
.if ISA < AVX512
	_load_key A, 0
	_spill	17, A0, A1, A2, A3, A4, A5, A6, A7
.endif

.Lgroup_\name:
	_each_set _load_key
	_each_set _count_lanes
	_compress
	_each_set _feed_forward
	_store_output
	add	$(64*SETS*LANES), OUT
	sub	$(SETS*LANES), NBLOCKS
	jg	.Lgroup_\name
	_leave	A0
SYM_FUNC_END(\name)
.endm

.macro	_count_lanes set, s, unused
	_splat_gpr COUNTER, \set\()12
	_op	paddd, .Liota(%rip), \set\()12, \set\()12
	add	$LANES, COUNTER
.endm

	_expand	blake3_expand4_sse2,		SSE2,	16, 1
	_expand	blake3_expand4_sse41,		SSE41,	16, 1
	_expand	blake3_expand8_avx2,		AVX2,	32, 1
	_expand	blake3_expand8_avx512,		AVX512,	32, 1
	_expand	blake3_expand16_avx512,		AVX512,	64, 1
	_expand	blake3_expand32_avx512,		AVX512,	64, 2
#endif /* !BLAKE3_MAINLINE */
