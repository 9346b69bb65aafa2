// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Messages, and how a program begins and ends. */
#include <signal.h>
#include <stdarg.h>

#include "tool.h"

int status_no_memory = 1, status_no_output = 1;
void (*on_failure)(const char *message);
void (*censor)(char *message);

void tool_init(void)
{
	/* No file may take the number of a closed stream, which must go on failing. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH) != fd)
			exit(status_no_output);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

/* If the message is the program's last, on_failure() gets it too. */
static __printf(3, 0) void say(bool last, int err, const char *fmt, va_list args)
{
	void (*tell)(const char *message) = on_failure;
	char what[2 * PATH_MAX], text[sizeof(what) + 128];

	vsnprintf(what, sizeof(what), fmt, args);
	if (censor)
		censor(what);
	snprintf(text, sizeof(text), "%s%s%s", what, err ? ": " : "",
		 err ? strerror(abs(err)) : "");
	progress_pause();
	fflush(stdout);
	fprintf(stderr, "%s: ", program_invocation_short_name);
	put_printable(text, stderr);
	fputc('\n', stderr);
	progress_resume();
	if (last && tell) {
		on_failure = NULL;
		tell(text);
	}
}

void complain(int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	say(false, err, fmt, args);
	va_end(args);
}

void die(int status, int err, const char *fmt, ...)
{
	va_list args;

	/* Never resumed, so that only one thread gets to exit. */
	progress_pause();
	va_start(args, fmt);
	say(true, err, fmt, args);
	va_end(args);
	exit(status);
}

void die_usage(int status, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	say(true, 0, fmt, args);
	va_end(args);
	fprintf(stderr, "Try '%s --help'.\n", program_invocation_short_name);
	exit(status);
}

void check_stdout(void)
{
	if (ferror(stdout))
		die(status_no_output, errno, "cannot write to standard output");
}

int finish(int status)
{
	fflush(stdout);
	check_stdout();
	/* NFS reports a failed write as late as this. */
	if (close(STDOUT_FILENO) && errno != EBADF)
		die(status_no_output, errno, "cannot write to standard output");
	return status;
}

void *allocated(void *p)
{
	if (!p)
		die(status_no_memory, 0, "out of memory");
	return p;
}

void *xalloc(size_t size)
{
	return allocated(calloc(1, size ?: 1));
}

void *xresize(void *array, size_t count, size_t size)
{
	return allocated(reallocarray(array, count, size));
}

char *xasprintf(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		die(status_no_memory, 0, "out of memory");
	va_end(args);
	return text;
}

void append(char **text, const char *separator, const char *fmt, ...)
{
	__autofree char *old = *text, *more = NULL;
	va_list args;

	va_start(args, fmt);
	if (vasprintf(&more, fmt, args) < 0)
		more = allocated(NULL);
	va_end(args);
	*text = xasprintf("%s%s%s", old ?: "", old ? separator : "", more);
}
