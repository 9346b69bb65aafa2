/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Output files.  What a program writes goes to a draft, a file with no name, and
 * reaches the output only in outputs_commit().  A program that ends before that,
 * in whatever way, leaves every file as it was.  Pipes and devices have no draft.
 *
 * Open an output after those that it describes, as a manifest describes an image.
 * It then never stands beside another version of them, even after a crash.
 * No output may be one of the files that were given to protect_input().
 *
 * Unless a call returns an error, its failure ends the program with status 1.
 */
#ifndef OUTPUT_H
#define OUTPUT_H

#include "commit.h"

/* A NULL @path is standard output.  A new file gets @mode.  @out must last until the commit. */
int output_open(struct output *out, const char *path, enum output_kind kind, mode_t mode);
/* The same, but a failure ends the program. */
void output_create(struct output *out, const char *path, enum output_kind kind, mode_t mode);
/* Claim the disk space for the bytes from @start to @end, all of which must then be written. */
int output_reserve(struct output *out, u64 start, u64 end);
/* Give a pipe a draft, so that it can be written in any order. */
void output_spool(struct output *out);

void output_write(const struct output *out, const void *buf, size_t len);
void output_pwrite(const struct output *out, const void *buf, size_t len, u64 offset);
/* Read the output as it will be, from the start of the area on.  Past its end are zeros. */
void output_pread(const struct output *out, void *buf, size_t len, u64 offset);

#endif /* OUTPUT_H */
