// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Hashing a run of pieces of a cached file.  Mapping them saves a copy, which makes it faster
 * than reading.  But a file may shrink under its mapping, and then the run is read after all.
 */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "sum.h"

/* A shorter run does not repay the setting up of a mapping. */
#define FEWEST_MAPPED	16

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

/* Hash the whole run as one subtree. */
static bool hash_memory(const struct item *item, struct run *run, const u8 *data, size_t len)
{
	int err;

	if (sigsetjmp(escape, 0)) {
		in_mapping = false;
		return false;
	}
	in_mapping = true;
	err = blake3_hash_subtree(item->ctx, run->offset, data, len, run->subtrees);
	in_mapping = false;
	return !err;
}

/* The page that holds a file's end reads as zeros beyond it, with no fault to tell us. */
static bool stayed_whole(int fd, const struct stat *before, u64 end)
{
	struct stat after;

	return !fstat(fd, &after) && (u64)MIN(before->st_size, after.st_size) >= end &&
	       after.st_ctim.tv_sec == before->st_ctim.tv_sec &&
	       after.st_ctim.tv_nsec == before->st_ctim.tv_nsec;
}

static bool map_pieces(const struct item *item, const struct stat *st, struct run *run)
{
	size_t len = run->count * PIECE;
	u8 *data = mmap(NULL, len, PROT_READ, MAP_SHARED, item->fd, run->offset);
	bool hashed;

	if (data == MAP_FAILED)
		return false;
	hashed = hash_memory(item, run, data, len);
	munmap(data, len);
	if (!hashed || !stayed_whole(item->fd, st, run->offset + len))
		return false;
	run->count = 1;
	run->each = len;
	return true;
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
static bool may_map(int fd, struct stat *st)
{
	return !opt.no_mmap && !fstat(fd, st) && S_ISREG(st->st_mode) &&
	       st->st_blocks >= st->st_size / S_BLKSIZE;
}

void hash_pieces(const struct item *item, struct run *run, u8 *buf)
{
	struct stat st;

	if (run->count < FEWEST_MAPPED || !may_map(item->fd, &st) || !map_pieces(item, &st, run))
		read_pieces(item, run, buf);
}
