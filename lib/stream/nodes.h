/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Nodes of a plain hash, each hashed by itself.
 */
#ifndef _BLAKE3_NODES_H
#define _BLAKE3_NODES_H

#include "blake3_job.h"

/*
 * The caller sets only job->in and job->nlanes.  The chunks are whole and
 * consecutive, and do not span a multiple of 2^32.
 */
void blake3_run_chunks(struct blake3_job *job, u64 first_chunk, u8 cvs[][BLAKE3_HASH_SIZE]);
void blake3_run_parents(struct blake3_job *job, u32 flags, u8 cvs[][BLAKE3_HASH_SIZE]);

/* One chunk of 0 to 1024 bytes.  @flags is 0 or %BLAKE3_ROOT, here and above. */
void blake3_run_last_chunk(const u8 *in, size_t len, u64 chunk, u32 flags,
			   u8 cv[BLAKE3_HASH_SIZE]);

#endif /* _BLAKE3_NODES_H */
