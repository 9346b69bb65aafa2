// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The library that is preloaded into mkfs.  ../stage.c says what it is for. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>

#include "metadata.h"

struct record {
	char *key;
	size_t size;
	char value[];
};

static void *metadata;

static int by_key(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static __attribute__((constructor)) void load_metadata(void)
{
	FILE *in = fopen(getenv(METADATA_VARIABLE) ?: "", "re");
	size_t room, size;

	if (!in)
		return;
	for (char *key = NULL; getdelim(&key, &room, '\0', in) > 0; key = NULL) {
		struct record *record = fread(&size, sizeof(size), 1, in) ?
				    malloc(sizeof(*record) + size) : NULL;

		if (!record)
			abort();
		*record = (struct record){ key, size };
		if (fread(record->value, 1, size, in) < size || !tsearch(record, &metadata, by_key))
			abort();
	}
	fclose(in);
}

/* Returns as getxattr(2) does. */
static ssize_t look_up(const struct stat *st, const char *name, void *out, size_t room)
{
	char key[MAX_RECORD_KEY];
	struct record **found;

	record_key(key, st, name);
	found = tfind(&(char *){ key }, &metadata, by_key);
	if (!found || (room && (*found)->size > room)) {
		errno = found ? ERANGE : ENODATA;
		return -1;
	}
	if (room)
		memcpy(out, (*found)->value, (*found)->size);
	return (*found)->size;
}

int lstat(const char *path, struct stat *st)
{
	if (fstatat(AT_FDCWD, path, st, AT_SYMLINK_NOFOLLOW))
		return -1;
	look_up(st, STAT_NAME, st, sizeof(*st));
	return 0;
}

#if defined(__GLIBC__) && defined(__LP64__)
/* The headers have renamed that function to lstat64, and here programs call it by both names. */
int plain_lstat(const char *path, struct stat *st) __asm__("lstat");

int plain_lstat(const char *path, struct stat *st)
{
	return lstat(path, st);
}
#endif

ssize_t lgetxattr(const char *path, const char *name, void *value, size_t room)
{
	struct stat st;

	return lstat(path, &st) ?: look_up(&st, name, value, room);
}

ssize_t llistxattr(const char *path, char *names, size_t room)
{
	return lgetxattr(path, LIST_NAME, names, room);
}

/*
 * erofs-utils 1.5 leaves out every name that begins with "lost+found", and has no option for
 * that.  Its test is the only one that has those letters as a constant of the program.
 */
int strncmp(const char *name, const char *other, size_t len)
{
	Dl_info where;

	for (size_t i = 0; i < len; i++)
		if (name[i] != other[i] || !name[i])
			return (unsigned char)name[i] - (unsigned char)other[i];
	return len == strlen("lost+found") && dladdr(other, &where) && !strcmp(other, "lost+found");
}
