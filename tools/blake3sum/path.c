// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Comparing paths with each other, and with the patterns of --exclude. */
#include <fnmatch.h>
#include <string.h>

#include "sum.h"

char *tidy_path(const char *path)
{
	char *tidy = xalloc(strlen(path) + 1), *end = tidy;

	if (*path == '/')
		*end++ = '/';
	while (*(path += strspn(path, "/"))) {
		size_t len = strcspn(path, "/");

		if (len != 1 || *path != '.') {
			if (end > tidy && end[-1] != '/')
				*end++ = '/';
			end = mempcpy(end, path, len);
		}
		path += len;
	}
	return tidy;
}

bool is_excluded(const char *tidy)
{
	for (size_t i = 0; i < opt.nr_excludes; i++)
		for (const char *tail = tidy; *tail; tail += strcspn(tail, "/"), tail += !!*tail)
			if (!fnmatch(opt.excludes[i], tail, FNM_PATHNAME | FNM_LEADING_DIR))
				return true;
	return false;
}
