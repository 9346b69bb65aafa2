// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Which CPUs check a request.
 *
 * The CPU where a request completes is the quickest to get started, so the
 * request stays there, unless a neighbour has less to do.  Work for a neighbour
 * goes to an unbound queue, where that CPU is only a hint: the scheduler knows
 * which CPUs are really idle, and which are isolated.  But with no hint, it
 * would look no further than the CPUs that share a cache with this one.
 *
 * A large request is cut into pieces, and several workers each take the next
 * piece until there is none.  Whoever ends the last piece finishes the request,
 * and checks all of it again if any piece did not pass.  So no worker waits for
 * another, which under memory pressure might never start.  A worker that comes
 * too late does not touch the request.
 *
 * checkpatch: ignore YIELD
 */
#include <linux/bio.h>
#include <linux/refcount.h>
#include <linux/sched/stat.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "dm/verity.h"

/* A piece is whole blocks.  Less than one is not worth moving to another CPU. */
#define VERITY_PIECE_SIZE	max_t(unsigned int, SZ_64K, PAGE_SIZE)
/* Cutting pays from this size on, with a worker for each share. */
#define VERITY_SPLIT_SIZE	(3 * SZ_256K)
#define VERITY_SHARE_SIZE	SZ_256K

#define VERITY_NEIGHBOURS	7
/* A CPU where a read completed this recently is taken to have a reader of its own. */
#define VERITY_READING_US	1000

struct verity_split {
	struct verity_request *req;	/* may be used only while a piece is unfinished */
	unsigned int pieces;
	atomic_t taken, unfinished;
	bool failed;
	refcount_t users;
	struct verity_worker {
		struct work_struct work;
		struct verity_split *split;
		unsigned int cpu;
		bool local;
	} workers[];
};

/* What all volumes have asked of a CPU.  It only guides the choice, so races do no harm. */
struct verity_load {
	atomic_t backlog;		/* work items that are queued or running */
	unsigned long last_read_ns;
};

static DEFINE_PER_CPU_SHARED_ALIGNED(struct verity_load, verity_load);

static atomic_t *verity_backlog(unsigned int cpu)
{
	return &per_cpu(verity_load, cpu).backlog;
}

static bool verity_less_loaded(unsigned int cpu, unsigned int other)
{
	return atomic_read(verity_backlog(cpu)) < atomic_read(verity_backlog(other));
}

static void verity_finish(struct verity_request *req, unsigned int cpu)
{
	verity_check(req);
	atomic_dec(verity_backlog(cpu));
	req->finished = true;
	bio_endio(req->bio);
}

static void verity_work(struct work_struct *work)
{
	struct verity_request *req = container_of(work, struct verity_request, work);

	verity_finish(req, req->cpu);
}

static bool verity_pass_piece(struct verity_request *req, unsigned int number)
{
	struct bvec_iter at = req->next;
	struct verity_leaf leaf;
	bool passed = true;

	bio_advance_iter(req->bio, &at, number * VERITY_PIECE_SIZE);
	at.bi_size = min_t(unsigned int, at.bi_size, VERITY_PIECE_SIZE);
	while (passed && at.bi_size) {
		if (verity_get_leaf(req, verity_block_at(req->v, &at), NULL, &leaf))
			return false;
		passed = verity_pass_leaf(req, &at, &leaf);
		verity_put_leaf(&leaf);
	}
	return passed;
}

/* Return true to the last caller, who must then see to the request. */
static bool verity_end_piece(struct verity_split *split)
{
	/* This is a full barrier, so the last caller sees what all the others found. */
	if (!atomic_dec_and_test(&split->unfinished))
		return false;
	if (!READ_ONCE(split->failed))
		split->req->next.bi_size = 0;
	return true;
}

static void verity_put_split(struct verity_split *split)
{
	if (refcount_dec_and_test(&split->users))
		kfree(split);
}

static void verity_take_pieces(struct work_struct *work)
{
	struct verity_worker *worker = container_of(work, struct verity_worker, work);
	struct verity_split *split = worker->split;
	unsigned int number;
	bool last = false;

	while (!last && atomic_read(&split->taken) < split->pieces) {
		/*
		 * The other task here is likely the reader, with more requests
		 * to submit or data to use.  Only it can do that, while the
		 * other workers can take every piece.
		 */
		if (worker->local && !single_task_running())
			yield();
		number = atomic_fetch_inc(&split->taken);
		if (number >= split->pieces)
			break;
		if (!READ_ONCE(split->failed) && !verity_pass_piece(split->req, number))
			WRITE_ONCE(split->failed, true);
		last = verity_end_piece(split);
	}

	if (last)
		verity_finish(split->req, worker->cpu);
	else
		atomic_dec(verity_backlog(worker->cpu));
	verity_put_split(split);
}

/*
 * Start a worker on each of @n CPUs, of which the last is this one.  Return
 * false if the request is still the caller's to finish.
 */
static bool verity_split(struct verity_request *req, const unsigned int *cpus, unsigned int n)
{
	struct verity_volume *v = req->v;
	struct verity_split *split;
	unsigned int i;
	bool last;

	split = kzalloc(struct_size(split, workers, n),
			GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN);
	if (!split)
		return false;
	split->req = req;
	split->pieces = DIV_ROUND_UP(req->next.bi_size, VERITY_PIECE_SIZE);
	/* Starting the workers counts as a piece, so that the volume cannot go away meanwhile. */
	atomic_set(&split->unfinished, split->pieces + 1);
	refcount_set(&split->users, n + 1);

	for (i = 0; i < n; i++) {
		struct verity_worker *worker = &split->workers[i];

		worker->split = split;
		worker->cpu = cpus[i];
		worker->local = i == n - 1;
		INIT_WORK(&worker->work, verity_take_pieces);
		atomic_inc(verity_backlog(cpus[i]));
		queue_work_on(cpus[i], worker->local ? v->gentle_wq : v->unbound_wq, &worker->work);
	}
	last = verity_end_piece(split);
	verity_put_split(split);
	return !last;
}

static bool verity_has_reader(unsigned int cpu, unsigned long now)
{
	long age = now - READ_ONCE(per_cpu(verity_load, cpu).last_read_ns);

	return abs(age) < VERITY_READING_US * NSEC_PER_USEC;
}

/* List the next CPUs of this node that have no reader, the least loaded first. */
static unsigned int verity_find_neighbours(unsigned int here, unsigned long now, unsigned int *cpus)
{
	unsigned int looked = 0, n = 0, cpu, i;

	for_each_cpu_wrap(cpu, cpumask_of_node(cpu_to_node(here)), here) {
		if (cpu == here || !cpu_online(cpu))
			continue;
		if (looked++ == VERITY_NEIGHBOURS)
			break;
		if (verity_has_reader(cpu, now))
			continue;
		for (i = n++; i && verity_less_loaded(cpu, cpus[i - 1]); i--)
			cpus[i] = cpus[i - 1];
		cpus[i] = cpu;
	}
	return n;
}

/* Pieces cannot share the request's one hash context, nor mark blocks as checked in order. */
static bool verity_should_split(const struct verity_request *req)
{
	return req->next.bi_size >= VERITY_SPLIT_SIZE && !req->bio->bi_status &&
	       !verity_salt_is_last(req->v) && !req->v->checked;
}

/* Have workers check and complete a request.  This may be called in any context. */
void verity_queue(struct verity_request *req)
{
	unsigned int here = raw_smp_processor_id(), cpus[VERITY_NEIGHBOURS + 1], n = 0;
	unsigned long now = ktime_get_mono_fast_ns();
	unsigned int size = req->next.bi_size;
	bool split = verity_should_split(req);

	WRITE_ONCE(per_cpu(verity_load, here).last_read_ns, now);
	if (split || (size >= VERITY_PIECE_SIZE && atomic_read(verity_backlog(here))))
		n = verity_find_neighbours(here, now, cpus);

	if (split && n) {
		n = min_t(unsigned int, n, size / VERITY_SHARE_SIZE - 1);
		cpus[n] = here;
		if (verity_split(req, cpus, n + 1))
			return;
	}

	req->cpu = n && verity_less_loaded(cpus[0], here) ? cpus[0] : here;
	atomic_inc(verity_backlog(req->cpu));
	INIT_WORK(&req->work, verity_work);
	queue_work_on(req->cpu, req->cpu == here ? req->v->local_wq : req->v->unbound_wq,
		      &req->work);
}
