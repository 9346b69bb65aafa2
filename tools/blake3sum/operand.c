// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening the lists that the command line names.  Standard input can hold only one thing. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "sum.h"

struct options opt;

static FILE *open_stream(const char *name)
{
	FILE *file;
	int fd;

	if (!strcmp(name, "-")) {
		if (opt.stdin_use)
			die(EXIT_FAILED, 0, "-: %s", opt.stdin_use);
		opt.stdin_use = "standard input holds the list";
		return stdin;
	}

	fd = openat(opt.home, name, O_RDONLY | O_NOCTTY);
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (!file)
		die(EXIT_FAILED, errno, "%s", name);
	return file;
}

FILE *open_operand(const char *name)
{
	FILE *file = open_stream(name);
	u64 size;

	opt.names_may_wait = file_size(fileno(file), &size);
	return file;
}

void close_operand(FILE *file)
{
	opt.names_may_wait = false;
	if (file == stdin)
		opt.stdin_use = NULL;
	else
		fclose(file);
}
