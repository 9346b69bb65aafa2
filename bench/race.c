// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Time some contenders in turns on the same work, and print a line of CSV for
 * each: work, bytes, contender, nanoseconds.
 *
 * Taking turns gives each the same clock and the same neighbours.  Interference
 * only ever adds time, so the figure is the best turn.  The order swings back and
 * forth, or one entrant would always pay for waking the wide vector units.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "contenders.h"

#define MAX_ENTRANTS	16
#define MAX_LEN		(1UL << 30)
#define TURN_NS		200e3
#define RACE_NS		60e6	/* for each entrant */
#define MIN_TURNS	3

static const char *const work_names[NUM_WORKS] = {
	"hash", "salted", "batch", "pieces", "output",
};

struct entrant {
	const struct contender *who;
	work_fn run;
	u8 *out;
	long calls;
	double best_ns;
};

static double now_ns(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1e9 + t.tv_nsec;
}

static u8 *alloc(size_t size)
{
	u8 *p = aligned_alloc(4096, (size + 4096) & ~4095UL);

	if (!p)
		err(1, "cannot allocate %zu bytes", size);
	return memset(p, 0, size);
}

static void take_turn(struct entrant *e, const u8 *in, size_t len)
{
	double start = now_ns(), ns;

	for (long i = 0; i < e->calls; i++)
		e->run(in, len, e->out);
	ns = (now_ns() - start) / e->calls;
	if (!e->best_ns || ns < e->best_ns)
		e->best_ns = ns;
	e->calls = TURN_NS / e->best_ns + 1;
}

static const struct contender *find_contender(const char *name)
{
	for (const struct contender *who = contenders; who->name; who++)
		if (!strcmp(who->name, name))
			return who;
	errx(2, "no contender is called %s", name);
}

static enum work find_work(const char *name)
{
	for (int work = 0; work < NUM_WORKS; work++)
		if (!strcmp(work_names[work], name))
			return work;
	errx(2, "no work is called %s", name);
}

int main(int argc, char **argv)
{
	struct entrant entrants[MAX_ENTRANTS];
	size_t len, in_size, out_size;
	enum work work;
	double end;
	int n = 0;
	u8 *in;

	if (argc == 2 && !strcmp(argv[1], "backend"))
		return puts(blake3_backend()) < 0;
	if (argc < 4 || argc > 3 + MAX_ENTRANTS)
		errx(2, "usage: race WORK BYTES CONTENDER..., or race backend");
	work = find_work(argv[1]);
	len = strtoul(argv[2], NULL, 0);
	if (len < 64 || len > MAX_LEN || (work == WORK_PIECES && len % PIECE_SIZE))
		errx(2, "BYTES must be 64 to %lu, and for pieces a multiple of %d",
		     MAX_LEN, PIECE_SIZE);

	in_size = work == WORK_BATCH ? BATCH_BLOCKS * len : len;
	out_size = work == WORK_OUTPUT ? len : (BATCH_BLOCKS + 1) * 32;
	in = alloc(in_size);
	for (size_t i = 0; i < in_size; i++)
		in[i] = i * 0x9e3779b1 >> 16;

	for (int i = 3; i < argc; i++) {
		const struct contender *who = find_contender(argv[i]);

		if (who->works[work] && (!who->usable || who->usable()))
			entrants[n++] = (struct entrant){ who, who->works[work],
							  alloc(out_size), 1, 0 };
	}

	end = now_ns() + n * RACE_NS;
	for (int turn = 0; turn < MIN_TURNS || now_ns() < end; turn++)
		for (int i = 0; i < n; i++)
			take_turn(&entrants[turn % 2 ? n - 1 - i : i], in, len);

	for (struct entrant *e = entrants; e < entrants + n; e++) {
		for (struct entrant *other = entrants; other < e; other++)
			if (!strcmp(e->who->algorithm, other->who->algorithm) &&
			    memcmp(e->out, other->out, out_size))
				errx(1, "%s and %s disagree", e->who->name, other->who->name);
		printf("%s,%zu,%s,%.1f\n", work_names[work], len, e->who->name, e->best_ns);
	}
	return 0;
}
