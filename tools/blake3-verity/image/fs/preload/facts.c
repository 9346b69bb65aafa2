// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The library that is preloaded into mkfs.  ../stage.c says what it is for. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "facts.h"

static const struct facts *facts;

static __attribute__((constructor)) void map_facts(void)
{
	int fd = open(getenv(FACTS_VARIABLE) ?: "", O_RDONLY);

	facts = mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
	if (facts == MAP_FAILED)
		abort();
	close(fd);
}

/* Fill in @st, and point *@fact to what the table says, if anything. */
static int look_up(const char *path, struct stat *st, const struct fact **fact)
{
	if (fstatat(AT_FDCWD, path, st, AT_SYMLINK_NOFOLLOW))
		return -1;
	/* The constructors of other libraries may run before ours. */
	*fact = facts ? bsearch(st, facts->files, facts->count, sizeof(**fact), fact_order) : NULL;
	if (*fact)
		*st = (*fact)->st;
	return 0;
}

int lstat(const char *path, struct stat *st)
{
	const struct fact *fact;

	return look_up(path, st, &fact);
}

#if defined(__GLIBC__) && defined(__LP64__)
/* The headers have renamed that function to lstat64, and here programs call it by both names. */
int plain_lstat(const char *path, struct stat *st) __asm__("lstat");

int plain_lstat(const char *path, struct stat *st)
{
	return lstat(path, st);
}
#endif

static ssize_t fail(int err)
{
	errno = err;
	return -1;
}

/* Copy out the value of @wanted, or all names if that is NULL. */
static ssize_t read_xattrs(const char *path, const char *wanted, char *out, size_t room)
{
	const char *xattrs = (const char *)&facts->files[facts->count];
	const struct fact *fact;
	size_t used = 0;
	struct stat st;

	if (look_up(path, &st, &fact))
		return -1;
	for (size_t at = fact ? fact->xattrs_start : 0; fact && at < fact->xattrs_end;) {
		const char *name = xattrs + at, *part = name;
		size_t len = strlen(name) + 1;
		uint32_t size;

		memcpy(&size, name + len, sizeof(size));
		at += len + sizeof(size) + size;
		if (wanted && strcmp(name, wanted))
			continue;
		if (wanted) {
			part = xattrs + at - size;
			len = size;
		}
		if (room && used + len > room)
			return fail(ERANGE);
		if (room)
			memcpy(out + used, part, len);
		used += len;
		if (wanted)
			return used;
	}
	return wanted ? fail(ENODATA) : (ssize_t)used;
}

ssize_t llistxattr(const char *path, char *names, size_t room)
{
	return read_xattrs(path, NULL, names, room);
}

ssize_t lgetxattr(const char *path, const char *name, void *value, size_t room)
{
	return read_xattrs(path, name, value, room);
}
