/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The file from which the preloaded library answers.  Each record in it is a key, a NUL, a size_t
 * and a value of that size.  A key has the numbers of a placeholder, and the name of an attribute
 * or one of the two below, which no attribute can have since they lack a dot.
 */
#ifndef METADATA_H
#define METADATA_H

#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

/* The environment variable that holds the file's path. */
#define METADATA_VARIABLE	"BLAKE3_VERITY_METADATA"
#define STAT_NAME	"stat"
#define LIST_NAME	"names"
#define MAX_RECORD_KEY	320

static inline int record_key(char key[MAX_RECORD_KEY], const struct stat *st, const char *name)
{
	return snprintf(key, MAX_RECORD_KEY, "%jx %jx %s", (uintmax_t)st->st_ino,
			(uintmax_t)st->st_dev, name);
}

#endif /* METADATA_H */
