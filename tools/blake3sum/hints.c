// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Why a listed file is missing although its name looks right.  These only
 * advise: checking a file of a slightly different name would be a guess.
 */
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sum.h"

/* A fault of the list shows in its first few names, and some guesses read a whole folder. */
#define MAX_NAMES	10

static bool exists(char *guess)
{
	bool found = !access(guess, F_OK);

	free(guess);
	return found;
}

static bool exists_without(const char *name, const char *around)
{
	size_t len;

	name += strspn(name, around);
	for (len = strlen(name); len && strchr(around, name[len - 1]);)
		len--;
	return exists(xasprintf("%.*s", (int)len, name));
}

static bool exists_with_slashes(const char *name)
{
	char *guess = xasprintf("%s", name);

	for (char *c = guess; (c = strchr(c, '\\'));)
		*c = '/';
	return exists(guess);
}

static bool exists_in_any_case(const char *name)
{
	char *pattern = xalloc(4 * strlen(name) + 1), *end = pattern;
	glob_t matches = {};
	bool found;

	for (; *name; name++) {
		char lower = *name | 0x20;

		if (lower >= 'a' && lower <= 'z')
			end += sprintf(end, "[%c%c]", lower, lower ^ 0x20);
		else
			end += sprintf(end, "%s%c", strchr("*?[\\", *name) ? "\\" : "", *name);
	}
	found = !glob(pattern, GLOB_NOSORT, NULL, &matches);
	globfree(&matches);
	free(pattern);
	return found;
}

static bool exists_beside(const char *name, const char *list)
{
	char *copy = xasprintf("%s", list);
	char *guess = xasprintf("%s/%s", dirname(copy), name);
	bool found = !faccessat(opt.home, guess, F_OK, 0);

	free(guess);
	free(copy);
	return found;
}

static bool is_ascii(const char *name)
{
	while (*name && !(*name & 0x80))
		name++;
	return !*name;
}

static const char *find_cause(const char *name, const char *list)
{
	if (exists_without(name, " \t"))
		return "the list has spaces before or after the name; remove them";
	if (exists_without(name, " \t\"'"))
		return "the list has quotes around the name; remove them";
	if (exists_with_slashes(name))
		return "the list has Windows paths; change its backslashes to slashes";
	if (exists_beside(name, list))
		return "it lies beside the list; name that folder with --directory";
	if (exists_in_any_case(name))
		return "a file's name differs from it only in case; rename that file";
	if (!is_ascii(name))
		return "the list may use another encoding or Unicode form; see 'LC_ALL=C ls -b'";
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
