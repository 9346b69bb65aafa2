// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The files to hash: the operands, then those of --files-from, and all that is in their folders. */
#include <dirent.h>

#include "sum.h"

static const char *const *operands;

/* The folder that the walk is in.  fts(3) will not do, since it passes over errors of readdir(). */
static struct folder {
	struct folder *parent;
	struct item *item;	/* its record, in case it is empty */
	struct dirent **entries;
	int count, next;
	bool holds_something;
} *walk;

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
		if (same_inode(st, &own->st) &&
		    (st->st_nlink == 1 ||
		     (own->path && realpath(name, path) && !strcmp(path, own->path))))
			return true;
	return false;
}

static struct item *new_item(char *name)
{
	struct item *item = xalloc(sizeof(*item));

	item->name = name;
	return item;
}

static char *path_of(const struct dirent *entry)
{
	const char *folder = walk->item->name;

	return xasprintf("%s%s%s", folder, strchr(folder, '\0')[-1] == '/' ? "" : "/",
			 entry->d_name);
}

static int is_child(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..");
}

/* What follows the name of @entry in a path.  Not every file system gives the type with a name. */
static u8 separator(const struct dirent *entry)
{
	bool is_folder = entry->d_type == DT_DIR;
	struct stat st;

	if (entry->d_type == DT_UNKNOWN) {
		__autofree char *path = path_of(entry);

		is_folder = !lstat(path, &st) && S_ISDIR(st.st_mode);
	}
	return is_folder ? '/' : 0;
}

/* A folder sorts as if its name ended in a slash, which puts whole paths in byte order. */
static int compare_entries(const struct dirent **a, const struct dirent **b)
{
	const u8 *x = (const u8 *)(*a)->d_name, *y = (const u8 *)(*b)->d_name;

	for (; *x && *x == *y; x++)
		y++;
	return (*x ?: separator(*a)) - (*y ?: separator(*b));
}

static void enter_folder(struct item *item)
{
	struct folder *folder = xalloc(sizeof(*folder));

	*folder = (struct folder){ .parent = walk, .item = item };
	walk = folder;
	walk->count = scandir(item->name, &walk->entries, is_child, compare_entries);
	item->err = walk->count < 0 ? errno : 0;
}

/* Return its item, unless the folder shows in the names of what it holds. */
static struct item *leave_folder(void)
{
	struct folder left = *walk;

	free(walk);
	free(left.entries);
	walk = left.parent;
	if (!left.holds_something)
		return left.item;
	item_free(left.item);
	return NULL;
}

/* Return @item, or NULL if it is a folder that the walk has entered. */
static struct item *examine(struct item *item)
{
	item->walked = true;
	record_describe(item);
	if (!item->err && item->kind == KIND_FILE && is_own_file(item->name, &item->st))
		item->left_out = "it is the list itself, or our output";
	walk->holds_something |= !item->left_out;
	if (item->kind != KIND_FOLDER)
		return item;

	for (const struct folder *above = walk; above; above = above->parent) {
		if (same_inode(&item->st, &above->item->st)) {
			item->kind = KIND_LOOP;
			item->left_out = "it is a folder that contains itself";
			return item;
		}
	}
	/* Only folders are compared: on overlayfs, a file need not have its folder's device. */
	if (opt.one_file_system && item->st.st_dev != walk->item->st.st_dev) {
		item->left_out = "it is on another file system";
		return item;
	}
	enter_folder(item);
	return NULL;
}

/* One step of the walk, which may find nothing. */
static struct item *next_in_walk(void)
{
	char *path;

	if (walk->next >= walk->count)
		return leave_folder();
	path = path_of(walk->entries[walk->next]);
	free(walk->entries[walk->next++]);
	if (!is_excluded(path))
		return examine(new_item(path));
	free(path);
	return NULL;
}

/* A list without names, or one whose lines end in NUL, cannot be checked, so has no records. */
static struct item *drop_record(struct item *item)
{
	if (!item || !item->kind || item->err || !(opt.files_only || opt.no_names || opt.zero))
		return item;
	if (!opt.files_only && item->kind < KIND_FOLDER)
		item->left_out = item->kind == KIND_LINK ? "it is a symbolic link" :
							   "it is a special file";
	item->kind = KIND_FILE;
	if (item->left_out)
		return item;
	item_free(item);
	return NULL;
}

/* Return NULL if @name is a folder to walk through. */
static struct item *take_operand(const char *name)
{
	struct item *item;
	struct stat st, own;
	bool is_link;

	if (!opt.recursive || !strcmp(name, "-") || stat(name, &st) || !S_ISDIR(st.st_mode))
		return new_item(xasprintf("%s", name));
	if (is_excluded(name))
		return NULL;
	/* If it is a link to the folder, a record must not seem to be for that link. */
	is_link = !lstat(name, &own) && S_ISLNK(own.st_mode);
	item = new_item(xasprintf("%s%s", name, is_link ? "/" : ""));
	item->kind = KIND_FOLDER;
	item->st = st;
	enter_folder(item);
	return NULL;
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
	struct item *item = NULL;
	const char *name;

	while (!item) {
		if (walk) {
			item = drop_record(next_in_walk());
			continue;
		}
		name = *operands ? *operands++ : read_name();
		if (!name)
			break;
		item = take_operand(name);
	}
	return item;
}
