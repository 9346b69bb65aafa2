// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Every thread takes a job, does it, and then hands in whichever finished jobs
 * are next in order.  Jobs live in a ring, which bounds both the memory and how
 * far one thread can read ahead of another.
 */
#include <pthread.h>
#include <sched.h>

#include "tool.h"

#define MAX_THREADS	64
#define MAX_BUFFERS	(32 * MiB)
#define JOBS_PER_THREAD	16
#define THREAD_STACK	(256 * KiB)

struct run {
	const struct pipeline *ops;
	void *arg;
	u8 *jobs;
	size_t ring;

	/* Apart from @lock, so that results flow while next() waits for input. */
	pthread_mutex_t next_lock;
	u64 taken;
	bool drained;
	unsigned int helpers, max_helpers;
	pthread_t helper[MAX_THREADS];

	pthread_mutex_t lock;
	pthread_cond_t room;
	u64 ended;
	bool ending;
	int result;
	bool ready[MAX_THREADS * JOBS_PER_THREAD];
};

static void *worker(void *arg);

static void *job_at(struct run *run, u64 n)
{
	return run->jobs + n % run->ring * run->ops->job_size;
}

/* One more for each job taken: a short task does not pay for 64 threads. */
static void add_helper(struct run *run)
{
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, THREAD_STACK);
	if (pthread_create(&run->helper[run->helpers], &attr, worker, run))
		run->max_helpers = run->helpers;
	else
		run->helpers++;
	pthread_attr_destroy(&attr);
}

static bool take_job(struct run *run, u64 *n, void *buf)
{
	bool taken;

	pthread_mutex_lock(&run->next_lock);
	pthread_mutex_lock(&run->lock);
	while (!run->result && run->taken - run->ended == run->ring)
		pthread_cond_wait(&run->room, &run->lock);
	taken = !run->result && !run->drained;
	pthread_mutex_unlock(&run->lock);

	if (taken) {
		memset(job_at(run, run->taken), 0, run->ops->job_size);
		taken = run->ops->next(run->arg, job_at(run, run->taken), buf);
	}
	if (taken) {
		*n = run->taken++;
		if (run->helpers < run->max_helpers)
			add_helper(run);
	}
	run->drained = !taken;
	pthread_mutex_unlock(&run->next_lock);
	return taken;
}

static void end_job(struct run *run, u64 n, void *buf)
{
	pthread_mutex_lock(&run->lock);
	run->ready[n % run->ring] = true;
	while (!run->ending && !run->result && run->ready[run->ended % run->ring]) {
		void *job = job_at(run, run->ended);
		int result;

		run->ending = true;
		pthread_mutex_unlock(&run->lock);
		result = run->ops->done(run->arg, job, buf);
		pthread_mutex_lock(&run->lock);
		run->ending = false;
		run->result = result;
		run->ready[run->ended++ % run->ring] = false;
		pthread_cond_signal(&run->room);
	}
	pthread_mutex_unlock(&run->lock);
}

static void *worker(void *arg)
{
	struct run *run = arg;
	__autofree void *buf = allocated(valloc(run->ops->buf_size));
	u64 n;

	while (take_job(run, &n, buf)) {
		run->ops->work(run->arg, job_at(run, n), buf);
		end_job(run, n, buf);
	}
	return NULL;
}

static unsigned int count_threads(const struct pipeline *ops)
{
	size_t most = MIN(MAX_BUFFERS / MAX(ops->buf_size, 1), MAX_THREADS);
	size_t wanted = ops->threads;
	cpu_set_t cpus;

	/* It fails only if there are more CPUs than the set can hold. */
	if (!wanted)
		wanted = sched_getaffinity(0, sizeof(cpus), &cpus) ? MAX_THREADS : CPU_COUNT(&cpus);
	return MAX(MIN(wanted, most), 1);
}

int pipeline_run(const struct pipeline *pipeline, void *arg)
{
	unsigned int threads = count_threads(pipeline);
	struct run run = {
		.ops = pipeline,
		.arg = arg,
		.ring = threads * JOBS_PER_THREAD,
		.max_helpers = threads - 1,
		.next_lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.room = PTHREAD_COND_INITIALIZER,
	};

	run.jobs = xalloc(run.ring * pipeline->job_size);
	worker(&run);
	for (unsigned int i = 0; i < run.helpers; i++)
		pthread_join(run.helper[i], NULL);
	free(run.jobs);
	return run.result;
}
