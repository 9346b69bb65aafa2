// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Escaping paths, and comparing them with each other and with the patterns of --exclude. */
#include <ctype.h>

#include "sum.h"

char *escape_path(const char *path, bool quoted)
{
	char *escaped = xalloc(4 * strlen(path) + 1), *end = escaped;

	for (const u8 *c = (const u8 *)path; *c; c++) {
		if (*c == '\\' || *c == '\n' || *c == '\r')
			end = stpcpy(end, *c == '\n' ? "\\n" : *c == '\r' ? "\\r" : "\\\\");
		else if (quoted && (*c == '"' || iscntrl(*c)))
			end += sprintf(end, "\\x%02x", *c);
		else
			*end++ = *c;
	}
	return escaped;
}

bool unescape_path(char *path)
{
	char *out = path;

	for (; *path; path++, out++) {
		if (*path != '\\' || *++path == '\\')
			*out = *path;
		else if (*path == 'n' || *path == 'r')
			*out = *path == 'n' ? '\n' : '\r';
		else if (*path == 'x' && hex_decode(out, path + 1, 1) && *out)
			path += 2;
		else
			return false;
	}
	*out = '\0';
	return true;
}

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

bool is_excluded(const char *path)
{
	__autofree char *tidy = opt.excludes.count ? tidy_path(path) : NULL;
	bool excluded = false;

	for (const char **glob = opt.excludes.words; glob && *glob; glob++)
		for (const char *tail = tidy; *tail; tail += strcspn(tail, "/"), tail += !!*tail)
			excluded |= !fnmatch(*glob, tail, FNM_PATHNAME | FNM_LEADING_DIR);
	return excluded;
}
