// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * For LD_PRELOAD: change files at the worst moment.  The shell commands in the variables
 * BEFORE_OPEN, AFTER_MAP and BEFORE_UNMAP each run once, at the first such call.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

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
