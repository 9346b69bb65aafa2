// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Why a listed file may be missing although its name looks right.  These only
 * advise: checking a file of a slightly different name would be a guess.
 */
#include <ctype.h>
#include <glob.h>

#include "sum.h"

/* A fault of the list shows in its first few names, and glob() reads whole folders. */
#define MAX_NAMES	10

static bool exists_in_any_case(const char *name)
{
	char *pattern = xalloc(4 * strlen(name) + 1), *end = pattern;
	glob_t names = {};
	bool found;

	for (const u8 *c = (const u8 *)name; *c; c++) {
		if (isalpha(*c))
			end += sprintf(end, "[%c%c]", tolower(*c), toupper(*c));
		else
			end += sprintf(end, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
	}
	found = !glob(pattern, GLOB_NOSORT, NULL, &names);
	globfree(&names);
	free(pattern);
	return found;
}

static bool exists_beside(const char *name, const char *list)
{
	__autofree char *guess = xasprintf("%.*s%s", (int)(basename(list) - list), list, name);

	return !faccessat(opt.home, guess, F_OK, 0);
}

static const char *find_cause(const char *name, const char *list)
{
	u8 first = *name, last = name[strlen(name) - 1];

	if (exists_beside(name, list))
		return "it lies beside the list; name that folder with --directory";
	if (exists_in_any_case(name))
		return "a file's name differs from it only in case; rename that file";
	if (isblank(first) || isblank(last))
		return "the list has spaces before or after the name; remove any stray ones";
	if (first == last && strchr("\"'", first))
		return "the list has quotes around the name; remove any stray ones";
	if (strchr(name, '\\'))
		return "if the list has Windows paths, change its backslashes to slashes";
	for (; *name; name++)
		if (!isascii(*name))
			return "its encoding or Unicode form may differ; see 'LC_ALL=C ls -b'";
	return NULL;
}

void explain_missing(const char *name, const char *list)
{
	static unsigned int names;
	const char *cause;

	if (names == MAX_NAMES || opt.status)
		return;
	names++;
	cause = find_cause(name, list);
	if (cause)
		complain(0, "'%s' was not found: %s", name, cause);
}
