// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* For LD_PRELOAD: open() refuses O_TMPFILE, as it does on NFS and FAT. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

int open64(const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	if ((flags & O_TMPFILE) == O_TMPFILE) {
		errno = EOPNOTSUPP;
		return -1;
	}
	va_start(args, flags);
	mode = flags & O_CREAT ? va_arg(args, mode_t) : 0;
	va_end(args);
	return openat64(AT_FDCWD, path, flags, mode);
}
