/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Putting outputs in place.  Programs include output.h, which builds on this. */
#ifndef COMMIT_H
#define COMMIT_H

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
	int dest;		/* the output itself, if it is open */
	char *path, *folder;	/* where symbolic links lead */
	u64 start, end;		/* the area for which a draft to be copied stands */
	char *temp;		/* the name that the draft has just before the rename */
	bool grown;		/* there is reserved space to give back on failure */
	bool is_input;		/* see output_lock() */
	struct output *prev, *next;
};

/* If it is set, this line goes to stderr when a signal ends the program before the commit. */
extern const char *interruption_message;

/*
 * Lock an output now, because the program is about to read its old contents.  Those stay
 * until the new ones replace them, so a killed run can be repeated.  It is committed last.
 */
void output_lock(struct output *out);
void output_sync(const struct output *out);
/* Take the old contents away now, because a device that they describe is about to change. */
void output_withdraw(struct output *out);
/* Put all outputs in place in the order of their opening, and wait until they are on the disk. */
void outputs_commit(void);

/* The rest is for output.c alone. */
extern struct output *first_output;

/* Add @out to those that await the commit. */
void outputs_add(struct output *out);
/* Open the file or device that exists already, as @out->dest. */
int output_open_dest(struct output *out);
/* Make sure that a copy into @out->dest cannot run out of space. */
int output_make_room(struct output *out);

static inline void output_check(const struct output *out, int err)
{
	if (err)
		die(1, err, "cannot write to %s", out->name);
}

#endif /* COMMIT_H */
