/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What commit.c offers to output.c alone. */
#ifndef COMMIT_H
#define COMMIT_H

#include "output.h"

extern struct output *first_output;

/* Add @out to those that await the commit. */
void outputs_add(struct output *out);
/* Open the file or device that exists already, as @out->target. */
int output_open_target(struct output *out);
/* Make sure that a copy into @out->target cannot run out of space. */
int output_make_room(struct output *out);

static inline void output_check(const struct output *out, int err)
{
	if (err)
		die(1, err, "cannot write to %s", out->name);
}

#endif /* COMMIT_H */
