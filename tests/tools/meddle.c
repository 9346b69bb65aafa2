// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * For LD_PRELOAD: change files at the worst moment.  The shell commands in the variables
 * BEFORE_OPEN, AFTER_MAP and BEFORE_UNMAP each run once, at the first such call.
 * AFTER_READ runs after the first read of the file that WATCHED names.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* checkpatch: ignore AVOID_EXTERNS,MACRO_ARG_REUSE */
#define real(function)	((typeof(function) *)dlsym(RTLD_NEXT, #function))

static void meddle(const char *variable)
{
	char *command = getenv(variable) ? strdup(getenv(variable)) : NULL;

	unsetenv("LD_PRELOAD");
	unsetenv(variable);
	if (command && system(command))
		abort();
	free(command);
}

int open64(const char *name, int flags, mode_t mode)
{
	meddle("BEFORE_OPEN");
	return real(open64)(name, flags, mode);
}

static ssize_t after_read(int fd, ssize_t result)
{
	const char *watched = getenv("WATCHED");
	struct stat named, opened;

	if (watched && !stat(watched, &named) && !fstat(fd, &opened) &&
	    named.st_dev == opened.st_dev && named.st_ino == opened.st_ino)
		meddle("AFTER_READ");
	return result;
}

ssize_t read(int fd, void *buf, size_t len)
{
	return after_read(fd, real(read)(fd, buf, len));
}

ssize_t pread64(int fd, void *buf, size_t len, off64_t offset)
{
	return after_read(fd, real(pread64)(fd, buf, len, offset));
}

void *mmap64(void *address, size_t len, int protection, int flags, int fd, off64_t offset)
{
	void *mapping = real(mmap64)(address, len, protection, flags, fd, offset);

	meddle("AFTER_MAP");
	return mapping;
}

int munmap(void *address, size_t len)
{
	meddle("BEFORE_UNMAP");
	return real(munmap)(address, len);
}
