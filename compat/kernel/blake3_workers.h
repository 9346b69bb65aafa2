/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What lib/parallel.c needs to share out work.  compat/user/ has the same for threads.
 */
#ifndef _BLAKE3_WORKERS_H
#define _BLAKE3_WORKERS_H

#include <linux/atomic.h>
#include <linux/cpumask.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#endif /* _BLAKE3_WORKERS_H */
