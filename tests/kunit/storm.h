/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Runs a piece of work from softirq and hardirq, over and over, while the task
 * does the same.
 *
 * checkpatch: ignore LINUX_VERSION_CODE,CONSTANT_COMPARISON
 */
#ifndef _BLAKE3_STORM_H
#define _BLAKE3_STORM_H

#include <linux/atomic.h>
#include <linux/hrtimer.h>
#include <linux/version.h>

enum storm_context { STORM_TASK, STORM_SOFTIRQ, STORM_HARDIRQ, STORM_CONTEXTS };

/**
 * struct storm - work in three contexts at once
 * @work: does it once, and returns whether the result was right
 * @timers: the timer of each context but the task's
 * @runs: how often each context has done it
 * @wrong: how often the result was wrong
 */
struct storm {
	bool (*work)(enum storm_context context);
	struct storm_timer {
		struct hrtimer timer;
		struct storm *storm;
	} timers[STORM_CONTEXTS];
	atomic_t runs[STORM_CONTEXTS];
	atomic_t wrong;
};

/* The context is the one that we are really in, whatever the timer promised. */
static inline void storm_work(struct storm *storm)
{
	enum storm_context context = in_hardirq() ? STORM_HARDIRQ :
				     in_serving_softirq() ? STORM_SOFTIRQ : STORM_TASK;

	if (!storm->work(context))
		atomic_inc(&storm->wrong);
	atomic_inc(&storm->runs[context]);
}

static inline enum hrtimer_restart storm_tick(struct hrtimer *timer)
{
	ktime_t start = ktime_get(), end;
	s64 spent;

	storm_work(container_of(timer, struct storm_timer, timer)->storm);

	/*
	 * However slow the emulator, leave most of the time to the task.  A
	 * clock that only counts ticks stands still in an interrupt.
	 */
	end = ktime_get();
	spent = end - start ?: TICK_NSEC;
	hrtimer_set_expires(timer, end + min_t(s64, 4 * spent, 20 * NSEC_PER_MSEC) +
				   max_t(s64, spent, 50 * NSEC_PER_USEC));
	return HRTIMER_RESTART;
}

/*
 * The timers stay on the caller's CPU.  If @raw, the hard interrupt is of the
 * kind that PREEMPT_RT does not thread, where lockdep allows only raw locks.
 */
static inline void storm_start(struct storm *storm, bool (*work)(enum storm_context), bool raw)
{
	enum hrtimer_mode hard = raw ? HRTIMER_MODE_REL_PINNED_HARD : HRTIMER_MODE_REL_PINNED;

	*storm = (struct storm) { .work = work };

	for (int i = STORM_SOFTIRQ; i <= STORM_HARDIRQ; i++) {
		enum hrtimer_mode mode = i == STORM_SOFTIRQ ? HRTIMER_MODE_REL_PINNED_SOFT : hard;
		struct hrtimer *timer = &storm->timers[i].timer;

		storm->timers[i].storm = storm;
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
		hrtimer_setup(timer, storm_tick, CLOCK_MONOTONIC, mode);
#else
		hrtimer_init(timer, CLOCK_MONOTONIC, mode);
		timer->function = storm_tick;
#endif
		hrtimer_start(timer, 50 * NSEC_PER_USEC, mode);
	}
}

static inline void storm_stop(struct storm *storm)
{
	hrtimer_cancel(&storm->timers[STORM_SOFTIRQ].timer);
	hrtimer_cancel(&storm->timers[STORM_HARDIRQ].timer);
}

/* The count of the context that has run least. */
static inline int storm_runs(struct storm *storm)
{
	return min3(atomic_read(&storm->runs[STORM_TASK]), atomic_read(&storm->runs[STORM_SOFTIRQ]),
		    atomic_read(&storm->runs[STORM_HARDIRQ]));
}

#endif /* _BLAKE3_STORM_H */
