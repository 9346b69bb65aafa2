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

#include "tool.h"

/**
 * enum output_kind - what happens to a file that already exists
 * @OUTPUT_REPLACE: the draft takes its name, or is copied over it if that is not allowed
 * @OUTPUT_REWRITE: the draft is copied over it, so its links and open descriptors stay good
 * @OUTPUT_AREA: the draft is copied into one area of it, and the rest is kept
 *
 * With the last two, call output_reserve() before writing.
 */
enum output_kind { OUTPUT_REPLACE, OUTPUT_REWRITE, OUTPUT_AREA };

/**
 * struct output - a file, device or pipe that is being written
 * @name: the name that the user gave
 * @fd: where writes go: the draft, or else the output itself
 * @drafted: whether @fd is a draft
 * @renames: whether the draft will take the name, which is atomic
 * @reader_may_leave: set it if a closed pipe is a quiet success
 * @old: what had the name before; st_mode is 0 if nothing had
 *
 * To edit a file that is already open, set only @name and @fd.
 */
struct output {
	const char *name;
	int fd;
	bool drafted, renames, reader_may_leave;
	struct stat old;

	/* private: */
	enum output_kind kind;
	mode_t mode;		/* with which the draft is created */
	int target;		/* the output itself, if it is open */
	char *path, *folder;	/* where symbolic links lead */
	u64 start, end;		/* the area for which a draft to be copied stands */
	char *temp;		/* the name that the draft has just before the rename */
	bool grown;		/* there is reserved space to give back on failure */
	bool is_input;		/* see output_lock() */
	struct output *prev, *next;
};

/* If it is set, this line goes to stderr when a signal ends the program before the commit. */
extern const char *interruption_message;

/* A NULL @path is standard output.  A new file gets @mode.  @out must last until the commit. */
int output_open(struct output *out, const char *path, enum output_kind kind, mode_t mode);
/*
 * Lock an output now, because the program is about to read its old contents.  Those stay
 * until the new ones replace them, so a killed run can be repeated.  It is committed last.
 */
void output_lock(struct output *out);
/* Claim the disk space for the bytes from @start to @end, all of which must then be written. */
int output_reserve(struct output *out, u64 start, u64 end);
/* Give a pipe a draft, so that it can be written in any order. */
void output_spool(struct output *out);

void output_write(const struct output *out, const void *buf, size_t len);
void output_pwrite(const struct output *out, const void *buf, size_t len, u64 offset);
/* Read the output as it will be, from the start of the area on.  Past its end are zeros. */
void output_pread(const struct output *out, void *buf, size_t len, u64 offset);
void output_sync(const struct output *out);

/* Take the old contents away now, because a device that they describe is about to change. */
void output_withdraw(struct output *out);
/* Put all outputs in place in the order of their opening, and wait until they are on the disk. */
void outputs_commit(void);

#endif /* OUTPUT_H */
