// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Hashing a run of pieces of a cached file, by reading them or by mapping them.
 *
 * Reading costs a copy, and mapping costs page faults and TLB flushes.  Which is
 * less depends on the CPU, the hypervisor, the file system and the number of
 * threads, and either can win by a quarter.  So we time both as we go.
 */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "sum.h"

/* A shorter run does not repay the setting up of a mapping. */
#define FEWEST_MAPPED	16
#define GREATEST_LEAD	4

static pthread_mutex_t contest_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	int lead;		/* how many more comparisons mapping has won than reading */
	unsigned int streak;	/* runs since the way that is behind had its turn */
	bool last_mapped;
	double last_cost;
} contest;

/* The further one way is ahead, the less often the other gets a turn. */
static bool choose_mapping(void)
{
	bool map;

	pthread_mutex_lock(&contest_lock);
	map = contest.lead >= 0;
	if (contest.streak++ > 6U * abs(contest.lead)) {
		contest.streak = 0;
		map = !map;
	}
	pthread_mutex_unlock(&contest_lock);
	return map;
}

/* Only neighbouring runs are compared, because the machine's load keeps changing. */
static void record_cost(bool mapped, double cost)
{
	pthread_mutex_lock(&contest_lock);
	if (contest.last_cost && mapped != contest.last_mapped) {
		contest.lead += (cost < contest.last_cost) == mapped ? 1 : -1;
		contest.lead = MIN(MAX(contest.lead, -GREATEST_LEAD), GREATEST_LEAD);
	}
	contest.last_mapped = mapped;
	contest.last_cost = cost;
	pthread_mutex_unlock(&contest_lock);
}

/* Where this thread goes if a page of its mapping is cut off, or cannot be read. */
static _Thread_local sigjmp_buf escape;
static _Thread_local bool in_mapping;

static void on_bus_error(int number)
{
	if (in_mapping)
		siglongjmp(escape, 1);
	signal(number, SIG_DFL);
	raise(number);
}

void pieces_init(void)
{
	const struct sigaction action = { .sa_handler = on_bus_error, .sa_flags = SA_NODEFER };
	sigset_t bus;

	/* We may have inherited a mask that blocks it, and a blocked fault is fatal. */
	sigemptyset(&bus);
	sigaddset(&bus, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &bus, NULL);
	sigaction(SIGBUS, &action, NULL);
}

/*
 * Hash the whole run as one subtree.  If the file is cut meanwhile, the rest of its last page
 * reads as zeros with no fault, but close_item() notices the change.
 */
static bool map_pieces(const struct item *item, struct run *run)
{
	size_t len = run->count * PIECE;
	u8 *data = mmap(NULL, len, PROT_READ, MAP_SHARED, item->fd, run->offset);

	if (data == MAP_FAILED)
		return false;
	if (!sigsetjmp(escape, 0)) {
		in_mapping = true;
		if (!blake3_hash_subtree(item->ctx, run->offset, data, len, run->subtrees)) {
			run->count = 1;
			run->each = len;
		}
	}
	in_mapping = false;
	munmap(data, len);
	return run->each == len;
}

static void read_pieces(const struct item *item, struct run *run, u8 *buf)
{
	for (size_t i = 0; i < run->count; i++) {
		u64 offset = run->offset + i * PIECE;

		/* The file's last job will read this piece again, and meet the end or the error. */
		if (pread_full(item->fd, buf, PIECE, offset) != PIECE)
			run->count = i;
		else
			blake3_hash_subtree(item->ctx, offset, buf, PIECE, &run->subtrees[i]);
	}
}

/* A file that lacks blocks may be a device's registers in /sys, or a hole that tmpfs would fill. */
static bool may_map(const struct stat *st)
{
	return !opt.no_mmap && S_ISREG(st->st_mode) && st->st_blocks >= st->st_size / S_BLKSIZE;
}

void hash_pieces(const struct item *item, struct run *run, u8 *buf)
{
	size_t count = run->count;
	double start = seconds();
	bool contested = count >= FEWEST_MAPPED && may_map(&item->st);
	bool map = contested && choose_mapping();

	if (!map || !map_pieces(item, run))
		read_pieces(item, run, buf);
	if (contested)
		record_cost(map, (seconds() - start) / count);
}
