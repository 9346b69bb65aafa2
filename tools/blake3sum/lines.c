// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reading a list, or the names of --files-from, line by line.  One such file is open at a time.
 * Names are bytes, so nothing is decoded.  A line ends in LF, CRLF or CR, or with --zero in NUL.
 */
#include "sum.h"

#define MAX_LINE	(128 * KiB)
#define HAS_NUL		"it has a NUL byte; convert UTF-16 with 'iconv -f UTF-16 -t UTF-8'"

static struct lines {
	const char *name;
	FILE *file;
	struct stat st;
	u64 number;
	bool after_cr;
	const char *fault;	/* why the rest cannot be read */
} lines;

int lines_open(const char *name)
{
	lines = (struct lines){ .name = name, .file = stdin };
	if (strcmp(name, "-")) {
		int fd = openat(opt.home, name, O_RDONLY | O_NOCTTY);

		lines.file = fd < 0 ? NULL : fdopen(fd, "r");
		if (!lines.file)
			die(EXIT_FAILED, errno, "%s", name);
	} else if (opt.stdin_use) {
		die(EXIT_FAILED, 0, "-: %s", opt.stdin_use);
	} else {
		opt.stdin_use = "standard input holds the list";
	}
	fstat(fileno(lines.file), &lines.st);
	protect_input(name, &lines.st);
	refuse_input_as_stdout();
	opt.names_may_wait = !S_ISREG(lines.st.st_mode);
	return fileno(lines.file);
}

char *lines_locate(const char *fault)
{
	return xasprintf("%s: line %" PRIu64 ": %s", lines.name, lines.number, fault);
}

void lines_give_up(const char *fault)
{
	lines.fault = lines_locate(fault);
}

static bool ends_line(int c)
{
	return c == EOF || !c || (!opt.zero && (c == '\n' || c == '\r'));
}

char *lines_next(void)
{
	static char line[MAX_LINE + 1];
	int c = getc_unlocked(lines.file);
	size_t len = 0;

	if (c == '\n' && lines.after_cr)
		c = getc_unlocked(lines.file);
	for (; !ends_line(c) && len < MAX_LINE; c = getc_unlocked(lines.file))
		line[len++] = c;
	line[len] = '\0';
	lines.after_cr = c == '\r';
	lines.number++;

	if (ferror(lines.file))
		lines_give_up(strerror(errno));
	else if (!ends_line(c))
		lines_give_up("it is over 128 KiB long; is this the right file?");
	else if (!c && !opt.zero)
		lines_give_up(opt.files_from ? HAS_NUL ", or give --zero" : HAS_NUL);
	if (lines.fault || (c == EOF && !len))
		return NULL;
	return opt.zero ? line : skip_bom(line);
}

void lines_close(void)
{
	require_unchanged(fileno(lines.file), &lines.st, lines.name);
	if (lines.fault)
		die(EXIT_FAILED, 0, "%s", lines.fault);
	opt.names_may_wait = false;
	if (lines.file == stdin)
		opt.stdin_use = NULL;
	else
		fclose(lines.file);
}
