// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Constant time on x86, AVX-512 included, which Valgrind cannot run.  The CPU is
 * single-stepped through the same calls with different secrets.  It must take
 * the same path, and the assembly must put the same values in the general
 * registers, from which all its addresses come.
 */
#ifdef __x86_64__
#include <signal.h>
#include <x86intrin.h>

#include "lib/backend.h"
#include "harness.h"

#define TRAP_FLAG	0x100

static struct trace {
	u64 hash;
	unsigned long steps;
} trace;

static void record(u64 value)
{
	trace.hash = (trace.hash ^ trace.hash >> 31 ^ value) * 0x9e3779b97f4a7c15ULL;
}

static void on_step(int number, siginfo_t *info, void *context)
{
	static const int scratch[] = { REG_RAX, REG_R8, REG_R10, REG_R11 };
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	static gregset_t before;
	static bool in_routine;

	record(regs[REG_RIP]);
	/* A register that the routine leaves alone may hold anything. */
	for (int i = REG_R8; in_routine && i <= REG_RSP; i++)
		if (regs[i] != before[i])
			record(regs[i]);
	trace.steps += in_routine;

	if (regs[REG_RIP] == (greg_t)sentinels_set || regs[REG_RIP] == (greg_t)sentinels_due)
		in_routine = regs[REG_RIP] == (greg_t)sentinels_set;
	/* Else a leftover could equal what the routine puts there, and hide that step. */
	for (size_t i = 0; regs[REG_RIP] == (greg_t)sentinels_set && i < ARRAY_SIZE(scratch); i++)
		regs[scratch[i]] = -1;
	memcpy(before, regs, sizeof(before));
}

/* Each width of job, both from a key and resumed, and each width of output. */
static noinline_for_stack struct trace trace_calls(const u8 *source)
{
	static const size_t counts[] = { 1, 2, 4, 8, 16, 32 }, sizes[] = { 512, 1024, 2048 };
	static u8 secret[32 * KIB], out[2 * KIB];
	static struct blake3_ctx ctx;
	static const u8 *in[32];

	memcpy(secret, source, sizeof(secret));
	for (size_t i = 0; i < ARRAY_SIZE(in); i++)
		in[i] = secret + i;
	blake3_init_key(&ctx, secret);
	trace = (struct trace) {};

	__writeeflags(__readeflags() | TRAP_FLAG);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		blake3_finup_many(&ctx, in, 129, counts[i], (void *)out);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		blake3_xof(&ctx, 0, out, sizes[i]);
	if (blake3_active->lanes > 16)
		blake3_update(&ctx, secret, sizeof(secret));
	__writeeflags(__readeflags() & ~TRAP_FLAG);
	return trace;
}

CHECK(same_trace_for_any_secret)
{
	static const u8 zeros[32 * KIB];
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };
	struct trace first, second;

	expect(!sigaction(SIGTRAP, &action, NULL));
	for_each_backend() {
		if (!watch.fpu_is_free)
			continue;
		first = trace_calls(zeros);
		second = trace_calls(noise);
		expect(first.steps > 1000 && first.steps == second.steps);
		expect(first.hash == second.hash);
	}
}

#endif /* __x86_64__ */
