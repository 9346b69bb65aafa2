/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The kernel's work items as threads, and the rest of what lib/parallel.c needs.
 *
 * checkpatch: ignore NEW_TYPEDEFS,MACRO_ARG_REUSE,MACRO_ARG_UNUSED,MACRO_ARG_PRECEDENCE
 */
#ifndef _BLAKE3_WORKERS_H
#define _BLAKE3_WORKERS_H

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SZ_256K			(256 * 1024)
#define might_sleep()		((void)0)
#define cond_resched()		((void)0)
#define min3(x, y, z)		min_t(unsigned int, x, (y) < (z) ? (y) : (z))

typedef unsigned int atomic_t;

#define atomic_set(v, value)	(*(v) = (value))
#define atomic_fetch_inc(v)	__atomic_fetch_add(v, 1, __ATOMIC_RELAXED)

#define struct_size(p, member, n)	(sizeof(*(p)) + (n) * sizeof(*(p)->member))
#define kmalloc(size, flags)		malloc(size)

static inline void kfree_sensitive(void *p)
{
	memzero_explicit(p, malloc_usable_size(p));
	free(p);
}

/* The CPUs that this thread may run on. */
static inline unsigned int num_online_cpus(void)
{
	u64 mask[128] = {};
	unsigned int n = 0;

	syscall(SYS_sched_getaffinity, 0, sizeof(mask), mask);
	for (size_t i = 0; i < ARRAY_SIZE(mask); i++)
		n += hweight64(mask[i]);
	return n ?: 1;
}

struct work_struct {
	void (*function)(struct work_struct *work);
	pthread_t thread;
	bool started;
};

#define INIT_WORK(work, what)	((work)->function = (what))
#define queue_work(queue, work)	blake3_start_thread(work)

static inline void *blake3_thread(void *work)
{
	((struct work_struct *)work)->function(work);
	return NULL;
}

/* The program's signals are not for our threads.  If none starts, the caller does the work. */
static inline void blake3_start_thread(struct work_struct *work)
{
	sigset_t blocked, before;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	work->started = !pthread_create(&work->thread, NULL, blake3_thread, work);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The thread writes to our memory, so the caller must not be cancelled while it waits. */
static inline void cancel_work_sync(struct work_struct *work)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	if (work->started)
		pthread_join(work->thread, NULL);
	pthread_setcancelstate(state, NULL);
}

#endif /* _BLAKE3_WORKERS_H */
