/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The table from which the preloaded library answers.  It is a file that holds a struct facts,
 * followed by the attributes.  Each of those is its name, a NUL, a uint32_t size and its value.
 */
#ifndef FACTS_H
#define FACTS_H

#include <stdint.h>
#include <sys/stat.h>

/* The environment variable that holds the table's path. */
#define FACTS_VARIABLE	"BLAKE3_VERITY_FACTS"

struct fact {
	struct stat st;		/* st_dev and st_ino are the stand-in's own */
	size_t xattrs_start, xattrs_end;	/* counted from the end of struct facts */
};

struct facts {
	size_t count;
	struct fact files[];	/* sorted by fact_order() */
};

static inline int fact_order(const void *left, const void *right)
{
	const struct stat *a = left, *b = right;

	return (a->st_ino > b->st_ino) - (a->st_ino < b->st_ino) ?:
	       (a->st_dev > b->st_dev) - (a->st_dev < b->st_dev);
}

#endif /* FACTS_H */
