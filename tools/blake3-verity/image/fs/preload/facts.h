/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The file from which the preloaded library answers.  Each fact in it is a key, a NUL, a size_t
 * and a value of that size.  A key names a stand-in and a topic, which is the name of an
 * attribute or one of the two below, which no attribute can have since they lack a dot.
 */
#ifndef FACTS_H
#define FACTS_H

#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>

/* The environment variable that holds the file's path. */
#define FACTS_VARIABLE	"BLAKE3_VERITY_FACTS"
#define STAT_TOPIC	"stat"
#define NAMES_TOPIC	"names"
#define MAX_FACT_KEY	320

static inline int fact_key(char key[MAX_FACT_KEY], const struct stat *st, const char *topic)
{
	return snprintf(key, MAX_FACT_KEY, "%jx %jx %s", (uintmax_t)st->st_ino,
			(uintmax_t)st->st_dev, topic);
}

#endif /* FACTS_H */
