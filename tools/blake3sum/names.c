// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The files to hash: the operands, then those of --files-from, and all that is in their folders. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sum.h"

static const char *const *operands;
static FTS *walk;
static dev_t walk_device;
static long entries_found;

/* The list that is being written or audited cannot be in itself. */
static struct own_file {
	struct stat st;
	char *path;	/* if it has other names, which are not left out */
} own_files[2];
static unsigned int nr_own_files;

void names_leave_out(int fd)
{
	struct own_file *own = &own_files[nr_own_files];
	char link[32];

	if (fstat(fd, &own->st) || !S_ISREG(own->st.st_mode))
		return;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	own->path = own->st.st_nlink > 1 ? realpath(link, NULL) : NULL;
	nr_own_files++;
}

static bool is_own_file(const char *name, const struct stat *st)
{
	char path[PATH_MAX];

	for (const struct own_file *own = own_files; own < own_files + nr_own_files; own++)
		if (st->st_dev == own->st.st_dev && st->st_ino == own->st.st_ino &&
		    (st->st_nlink == 1 ||
		     (own->path && realpath(name, path) && !strcmp(path, own->path))))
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

/* Return NULL for a folder that the walk should enter. */
static struct item *examine(const FTSENT *entry)
{
	int info = entry->fts_info;
	int err = info == FTS_DNR || info == FTS_ERR || info == FTS_NS ? entry->fts_errno : 0;
	bool elsewhere;
	struct item *item;
	struct stat st;

	if (!err && fstatat(AT_FDCWD, entry->fts_path, &st,
			    entry->fts_level == FTS_ROOTLEVEL ? 0 : AT_SYMLINK_NOFOLLOW))
		err = errno;
	/* On overlayfs, a file need not have the device number of its folder. */
	elsewhere = !err && opt.one_file_system && S_ISDIR(st.st_mode) && st.st_dev != walk_device;
	if (!err && !elsewhere && info == FTS_D && S_ISDIR(st.st_mode))
		return NULL;

	item = new_item(entry->fts_path);
	item->walked = true;
	if (err) {
		item->err = err;
	} else if (info == FTS_DC) {
		item->kind = KIND_LOOP;
		item->left_out = "it is a folder that contains itself";
	} else if (elsewhere) {
		item->kind = KIND_FOLDER;
		item->left_out = "it is on another file system";
	} else if (!S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode)) {
		record_describe(item, &st);
	} else if (is_own_file(item->name, &st)) {
		item->left_out = "it is the list itself, or our output";
	} else {
		item->size = st.st_size;
	}
	return item;
}

static struct item *empty_folder(const FTSENT *entry)
{
	struct stat st;
	/* An operand may be a link to the folder, and the record is not for that link. */
	bool is_link = !lstat(entry->fts_path, &st) && S_ISLNK(st.st_mode);
	struct item *item = xalloc(sizeof(*item));

	item->name = xasprintf("%s%s", entry->fts_path, is_link ? "/" : "");
	item->kind = KIND_FOLDER;
	return item;
}

static struct item *next_in_walk(void)
{
	struct item *item;
	FTSENT *entry;

	while (errno = 0, (entry = fts_read(walk))) {
		/* Any other folder shows in the names of what it holds. */
		if (entry->fts_info == FTS_DP && entry->fts_number == entries_found + 1) {
			entries_found++;
			return empty_folder(entry);
		}
		if (entry->fts_info == FTS_DP)
			continue;
		if (entry_is_excluded(entry)) {
			fts_set(walk, entry, FTS_SKIP);
			continue;
		}
		item = examine(entry);
		if (!item) {
			entry->fts_number = entries_found + 1;
			/* Or fts would trust the link count to say how many folders are in it. */
			entry->fts_nlink = 1;
			continue;
		}
		fts_set(walk, entry, FTS_SKIP);
		entries_found += item->kind || !item->left_out;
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
	const char *name;

	do
		name = opt.files_from ? lines_next() : NULL;
	while (name && !*name);
	return name;
}

void names_start(const char *const *names)
{
	operands = names;
	names_leave_out(STDOUT_FILENO);
	if (opt.files_from)
		lines_open(opt.files_from);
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
