// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * registers RUNS: keep a pattern in every vector register until blake3_storm.ko
 * has hashed RUNS more times in each context.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void (hold_fn)(int fd, char *text, const void *before, void *after);
hold_fn hold_xmm, hold_ymm, hold_zmm, hold_neon, hold_rvv;

struct bank {
	const char *name;
	hold_fn *hold;
	size_t size;
};

static struct bank widest_bank(void)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512bw"))
		return (struct bank) { "zmm", hold_zmm, 32 * 64 + 8 * 8 };
	if (__builtin_cpu_supports("avx"))
		return (struct bank) { "ymm", hold_ymm, 16 * 32 };
	return (struct bank) { "xmm", hold_xmm, 16 * 16 };
#elif defined(__arm__)
	return (struct bank) { "neon", hold_neon, 16 * 16 };
#elif defined(__riscv)
	size_t bytes;

	__asm__("csrr %0, 0xc22" : "=r" (bytes));	/* vlenb */
	return (struct bank) { "rvv", hold_rvv, 32 * bytes };
#else
	return (struct bank) { "neon", hold_neon, 32 * 16 };
#endif
}

int main(int argc, char *argv[])
{
	int fd = open("/sys/module/blake3_storm/parameters/runs", O_RDONLY);
	static unsigned char before[4096], after[4096];
	struct bank bank = widest_bank();
	int runs, wrong, goal = -1;

	if (argc != 2 || fd < 0)
		errx(2, "usage: registers RUNS, with blake3_storm.ko loaded");
	do {
		char text[32] = "";

		for (size_t i = 0; i < bank.size; i++)
			before[i] = random();
		bank.hold(fd, text, before, after);
		if (memcmp(before, after, bank.size))
			errx(1, "the %s registers changed", bank.name);
		if (sscanf(text, "%d %d", &runs, &wrong) != 2 || wrong)
			errx(2, "wrong digests, or no report: %s", text);
		if (goal < 0)
			goal = runs + strtol(argv[1], NULL, 10);
	} while (runs < goal);

	printf("%s intact\n", bank.name);
	return 0;
}
