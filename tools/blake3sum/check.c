// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checking lists of sums. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "sum.h"

#define MAX_LINE	(128 * KiB)

static struct list {
	const char *name;
	FILE *file;
	u64 line, sums;
	int err;
	const char *fault;	/* why the rest of it cannot be read */
} list;

static u64 failures;

/* Return the line's length without its ending, or -1 if there are no more. */
static ssize_t read_line(char line[MAX_LINE + 1])
{
	size_t len = 0;
	int c;

	while ((c = getc_unlocked(list.file)) != EOF && c != '\n' && len < MAX_LINE)
		line[len++] = c;

	if (ferror(list.file)) {
		list.err = errno;
		list.fault = "cannot read it";
	} else if (!list.line && is_utf16(line, len)) {
		list.fault = "it is UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'";
	} else if (c != EOF && c != '\n') {
		list.fault = "it has a line of over 128 KiB; is it a list of checksums?";
	}
	if (list.fault || (c == EOF && !len))
		return -1;

	while (len && line[len - 1] == '\r')
		len--;
	line[len] = '\0';
	list.line++;
	return len;
}

static struct item *next_entry(void)
{
	static char buf[MAX_LINE + 1];
	ssize_t len;

	while ((len = read_line(buf)) >= 0) {
		bool binary = memchr(buf, '\0', len);
		char *line = skip_bom(buf);
		const char *fault;
		struct item *item;

		line += strspn(line, " \t");
		if (!binary && (!*line || *line == '#' || *line == ';'))
			continue;

		item = xalloc(sizeof(*item));
		fault = binary ? "it holds a NUL byte" : parse_line(line, item);
		if (fault) {
			free(item->label);
			item->label = xasprintf("%s: line %" PRIu64 ": %s", list.name, list.line,
						fault);
		} else {
			list.sums++;
		}
		return item;
	}
	return NULL;
}

/* In constant time, since a keyed hash is a MAC. */
static bool matches(const struct item *item)
{
	u8 *actual = xalloc(item->expected_len), differences = 0;

	item_output(item, 0, actual, item->expected_len);
	for (size_t i = 0; i < item->expected_len; i++)
		differences |= actual[i] ^ item->expected[i];
	free(actual);
	return !differences;
}

static void report_entry(const struct item *item)
{
	bool good = item->name && !item->err && !item->failure && matches(item);

	failures += !good;
	if (!item->name)
		complain(0, "%s", item->label);
	else if (item->failure)
		printf("%s: FAILED (%s)\n", item->label, item->failure);
	else if (item->err)
		printf("%s: FAILED (%s (os error %d))\n", item->label, strerror(item->err),
		       item->err);
	else if (!good || !opt.quiet)
		printf("%s: %s\n", item->label, good ? "OK" : "FAILED");
}

/* Return whether it held any checksum. */
static bool check_list(const char *name)
{
	const char *stdin_use = opt.stdin_use;

	list = (struct list){ .name = name };
	if (strcmp(name, "-")) {
		list.file = fopen(name, "r");
	} else if (stdin_use) {
		die(EXIT_FAILED, 0, "-: %s", stdin_use);
	} else {
		list.file = stdin;
		opt.stdin_use = "standard input holds the list";
	}
	if (!list.file)
		die(EXIT_FAILED, errno, "%s", name);

	hash_items(next_entry, report_entry);
	if (list.fault)
		die(EXIT_FAILED, list.err, "%s: %s", name, list.fault);
	if (!list.sums)
		complain(0, "%s: no checksum found", name);
	if (list.file != stdin)
		fclose(list.file);
	opt.stdin_use = stdin_use;
	return list.sums;
}

int check_lists(const char *const *names)
{
	bool all_had_sums = true;

	progress_start("checking", 0);
	for (; *names; names++)
		all_had_sums &= check_list(*names);
	progress_stop();
	if (failures)
		complain(0, "WARNING: %" PRIu64 " computed checksum%s did NOT match", failures,
			 failures == 1 ? "" : "s");
	return failures || !all_had_sums ? EXIT_FAILED : 0;
}
