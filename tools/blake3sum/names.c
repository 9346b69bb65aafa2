// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The files to hash: the operands, then those of --files-from, and all that is in their folders. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sum.h"

static const char *const *operands;
static FILE *more_names;
static FTS *walk;
static dev_t walk_device;

/* The list that is being written or audited cannot be in itself. */
static struct stat own_files[2];
static unsigned int nr_own_files;

void names_leave_out(int fd)
{
	struct stat *st = &own_files[nr_own_files];

	nr_own_files += !fstat(fd, st) && S_ISREG(st->st_mode);
}

static bool is_own_file(const struct stat *st)
{
	for (unsigned int i = 0; i < nr_own_files; i++)
		if (st->st_dev == own_files[i].st_dev && st->st_ino == own_files[i].st_ino)
			return true;
	return false;
}

char *tidy_path(const char *path)
{
	char *tidy = xalloc(strlen(path) + 1), *end = tidy;

	if (*path == '/')
		*end++ = '/';
	while (*(path += strspn(path, "/"))) {
		size_t len = strcspn(path, "/");

		if (len != 1 || *path != '.') {
			if (end > tidy && end[-1] != '/')
				*end++ = '/';
			end = mempcpy(end, path, len);
		}
		path += len;
	}
	return tidy;
}

bool is_excluded(const char *tidy)
{
	for (size_t i = 0; i < opt.nr_excludes; i++)
		for (const char *tail = tidy; *tail; tail += strcspn(tail, "/"), tail += !!*tail)
			if (!fnmatch(opt.excludes[i], tail, FNM_PATHNAME | FNM_LEADING_DIR))
				return true;
	return false;
}

/* A folder sorts as if its name ended in a slash, which puts whole paths in byte order. */
static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	size_t common = MIN((*a)->fts_namelen, (*b)->fts_namelen);
	u8 next_a = (*a)->fts_name[common] ?: (*a)->fts_info == FTS_D ? '/' : 0;
	u8 next_b = (*b)->fts_name[common] ?: (*b)->fts_info == FTS_D ? '/' : 0;

	return memcmp((*a)->fts_name, (*b)->fts_name, common) ?: next_a - next_b;
}

static struct item *new_item(const char *name)
{
	struct item *item = xalloc(sizeof(*item));

	item->name = xasprintf("%s", name);
	return item;
}

static bool entry_is_excluded(const FTSENT *entry)
{
	char *tidy = opt.nr_excludes ? tidy_path(entry->fts_path) : NULL;
	bool excluded = tidy && is_excluded(tidy);

	free(tidy);
	return excluded;
}

/* Why the walk does not hash or enter @entry, or NULL. */
static const char *reason_to_leave_out(const FTSENT *entry, const struct stat *st)
{
	if (entry->fts_info == FTS_DC)
		return "it is a folder that contains itself";
	if (S_ISLNK(st->st_mode))
		return "it is a symbolic link";
	if (!S_ISREG(st->st_mode) && !S_ISDIR(st->st_mode))
		return "it is a special file";
	/* On overlayfs, a file need not have the device number of its folder. */
	if (opt.one_file_system && S_ISDIR(st->st_mode) && st->st_dev != walk_device)
		return "it is on another file system";
	return is_own_file(st) ? "it is the list itself, or our output" : NULL;
}

static struct item *next_in_walk(void)
{
	const char *reason;
	struct item *item;
	FTSENT *entry;
	struct stat st;

	while (errno = 0, (entry = fts_read(walk))) {
		int kind = entry->fts_info;
		bool failed = kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS;
		int err = failed ? entry->fts_errno : 0;

		if (kind == FTS_DP)
			continue;
		if (entry_is_excluded(entry)) {
			fts_set(walk, entry, FTS_SKIP);
			continue;
		}
		if (!err && fstatat(AT_FDCWD, entry->fts_path, &st,
				    entry->fts_level == FTS_ROOTLEVEL ? 0 : AT_SYMLINK_NOFOLLOW))
			err = errno;
		reason = err ? NULL : reason_to_leave_out(entry, &st);
		if (!err && !reason && kind == FTS_D) {
			/* Or fts would trust the link count to say how many folders are in it. */
			entry->fts_nlink = 1;
			continue;
		}
		fts_set(walk, entry, FTS_SKIP);

		item = new_item(entry->fts_path);
		item->err = err;
		item->size = err || reason ? 0 : st.st_size;
		item->left_out = reason;
		item->walked = true;
		return item;
	}
	if (errno)
		die(EXIT_FAILED, errno, "cannot go on through the folders");
	fts_close(walk);
	walk = NULL;
	return NULL;
}

static bool start_walk(const char *name)
{
	char *const roots[] = { (char *)name, NULL };
	struct stat st;

	if (!opt.recursive || !strcmp(name, "-") || stat(name, &st) || !S_ISDIR(st.st_mode))
		return false;
	walk_device = st.st_dev;
	/*
	 * Other threads open files meanwhile, so the working directory must stay.  Without
	 * FTS_NOSTAT, they would have nothing to do until a whole folder had been examined.
	 */
	walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT,
			compare_entries);
	if (!walk)
		die(EXIT_FAILED, errno, "%s", name);
	return true;
}

static const char *read_name(void)
{
	static size_t size;
	static char *line;
	char ending = opt.zero ? '\0' : '\n', *name;
	ssize_t len;

	while (more_names && (len = getdelim(&line, &size, ending, more_names)) > 0) {
		if (line[len - 1] == ending)
			line[--len] = '\0';
		if (strlen(line) != (size_t)len)
			die(EXIT_FAILED, 0, "%s: %s", opt.files_from, is_utf16(line, len) ?
			    "it is UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'" :
			    "it holds a NUL byte; if those end the names, give --zero");
		if (!opt.zero && len && line[len - 1] == '\r')
			line[len - 1] = '\0';
		name = opt.zero ? line : skip_bom(line);
		if (*name)
			return name;
	}
	if (more_names && ferror(more_names))
		die(EXIT_FAILED, errno, "%s", opt.files_from);
	return NULL;
}

void names_start(const char *const *names)
{
	operands = names;
	names_leave_out(STDOUT_FILENO);
	if (opt.files_from)
		more_names = open_operand(opt.files_from);
}

struct item *names_next(void)
{
	struct item *item;
	const char *name;

	for (;;) {
		item = walk ? next_in_walk() : NULL;
		if (item)
			return item;
		name = *operands ? *operands++ : read_name();
		if (!name)
			return NULL;
		if (!start_walk(name))
			return new_item(name);
	}
}
