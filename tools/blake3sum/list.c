// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading a list of sums, one at a time. */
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
	bool ends_in_cr;	/* its lines end in a carriage return alone */
	int err;
	const char *fault;	/* why the rest of it cannot be read */
} list;

/* The first line decides whether a carriage return can end one, or is part of a name. */
static int read_char(void)
{
	int c = getc_unlocked(list.file), next;

	if (c != '\r' || (list.line && !list.ends_in_cr))
		return c;
	next = ungetc(getc_unlocked(list.file), list.file);
	if (next == '\n' || (next == '\r' && !list.line))
		return c;
	list.ends_in_cr = true;
	return '\n';
}

/* Return the line's length without its ending, or -1 if there are no more. */
static ssize_t read_line(char line[MAX_LINE + 1])
{
	size_t len = 0;
	int c;

	while ((c = read_char()) != EOF && c != '\n' && len < MAX_LINE)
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

struct item *list_next(void)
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
			return item;
		}

		record_decode(item);
		/* Only an audit has a use for records. */
		if (item->kind && !opt.audit) {
			item_free(item);
			continue;
		}
		list.sums++;
		return item;
	}
	return NULL;
}

FILE *list_open(const char *name)
{
	list = (struct list){ .name = name, .file = open_operand(name) };
	return list.file;
}

bool list_close(void)
{
	if (list.fault)
		die(EXIT_FAILED, list.err, "%s: %s", list.name, list.fault);
	if (!list.sums)
		complain(0, "%s: no checksum found", list.name);
	close_operand(list.file);
	return list.sums;
}
