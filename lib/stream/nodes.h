/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Nodes of a plain hash, each hashed by itself.
 */
#ifndef _BLAKE3_NODES_H
#define _BLAKE3_NODES_H

#include "blake3_job.h"

/*
 * The caller sets only job->in and job->nlanes.  The groups have 2^@level
 * chunks each.  They are whole and consecutive, and their chunks fit in one job.
 * Here and below, @cvs has room for a value for each chunk of a job.
 */
void blake3_run_groups(struct blake3_job *job, u64 first_chunk, unsigned int level,
		       u8 cvs[][BLAKE3_HASH_SIZE]);
void blake3_run_parents(struct blake3_job *job, u32 flags, u8 cvs[][BLAKE3_HASH_SIZE]);

/* One group of any length, with @job as scratch.  @flags is 0 or %BLAKE3_ROOT, here and above. */
void blake3_run_one_group(struct blake3_job *job, const u8 *in, size_t len, u64 first_chunk,
			  u32 flags, u8 cvs[][BLAKE3_HASH_SIZE]);

#endif /* _BLAKE3_NODES_H */
