// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading a folder. */
#include <dirent.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "fs.h"

static void read_xattrs(struct file *file)
{
	static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
	ssize_t len = llistxattr(file->source, names, sizeof(names)), size;

	if (len < 0 && errno != ENOTSUP)
		die(1, errno, "cannot list the attributes of %s", file->source);
	for (char *name = names; name - names < len; name += strlen(name) + 1) {
		size = lgetxattr(file->source, name, value, sizeof(value));
		if (size < 0)
			die(1, errno, "cannot read %s of %s", name, file->source);
		map_set(&file->xattrs, name, value, size);
	}
}

static struct file *read_file(const char *path, const struct stat *st)
{
	struct file *file = file_new(st->st_mode);
	static char target[PATH_MAX];
	ssize_t len;

	file->uid = st->st_uid;
	file->gid = st->st_gid;
	file->mtime = st->st_mtim;
	file->ctime = st->st_ctim;
	file->source = xasprintf("%s", path);
	if (S_ISREG(file->mode)) {
		file->size = st->st_size;
		file_hash_source(file);
	} else if (S_ISLNK(file->mode)) {
		len = readlink(path, target, sizeof(target));
		if (len < 0)
			die(1, errno, "cannot read %s", path);
		file->target = xasprintf("%.*s", (int)len, target);
		file->size = len;
	} else if (S_ISCHR(file->mode) || S_ISBLK(file->mode)) {
		file->rdev = st->st_rdev;
	}
	read_xattrs(file);
	return file;
}

/* Linux before 5.8 does not say, and there only another device can tell. */
static bool is_mount_point(const char *path, const struct stat *st, const struct stat *parent)
{
	struct statx more = {};

	statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, 0, &more);
	if (more.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT)
		return more.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	return S_ISDIR(st->st_mode) && st->st_dev != parent->st_dev;
}

/* This does without fts and nftw(), whose calls of stat() fakeroot does not see. */
static struct file *read_tree(const char *path, const struct stat *parent, struct map *inodes)
{
	__autofree struct dirent **names = NULL;
	struct map_entry *known;
	struct file *file;
	struct stat st;
	int count;

	if (lstat(path, &st))
		die(1, errno, "cannot read %s", path);
	if (parent && is_mount_point(path, &st, parent))
		die(1, 0, "%s is a mount point, and would be packed with the folder: unmount it",
		    path);
	if (!S_ISDIR(st.st_mode)) {
		if (st.st_nlink < 2)
			return read_file(path, &st);
		known = inode_entry(inodes, st.st_dev, st.st_ino);
		known->file = known->file ?: read_file(path, &st);
		return known->file;
	}

	file = read_file(path, &st);
	count = scandir(path, &names, NULL, alphasort);
	if (count < 0)
		die(1, errno, "cannot read %s", path);
	for (int i = 0; i < count; i++) {
		const char *name = names[i]->d_name;
		__autofree char *below = xasprintf("%s/%s", path, name);

		if (!is_dots(name))
			file_link(file, name, read_tree(below, &st, inodes));
		free(names[i]);
	}
	return file;
}

struct file *folder_read(const char *path)
{
	struct map inodes = {};
	struct statfs fs;
	struct file *top;

	/* Their files have false sizes, and reading some of them never ends. */
	if (!statfs(path, &fs) && (fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC))
		die(1, 0, "%s shows the running kernel, not stored files", path);
	top = read_tree(path, NULL, &inodes);
	map_clear(&inodes);
	return top;
}

static bool has_changed(const struct file *file)
{
	struct file now = *file;
	struct stat st;

	if (lstat(file->source, &st))
		return true;
	if (st.st_ctim.tv_sec == file->ctime.tv_sec && st.st_ctim.tv_nsec == file->ctime.tv_nsec)
		return false;
	if (!S_ISREG(file->mode) || st.st_mode != file->mode || (u64)st.st_size != file->size)
		return true;
	/* It may only have gained a link elsewhere, as happens in parallel builds. */
	file_hash_source(&now);
	return memcmp(now.digest, file->digest, BLAKE3_HASH_SIZE);
}

void folder_check_unchanged(const struct file *file)
{
	for_each_entry(entry, &file->entries)
		folder_check_unchanged(entry->file);
	if (has_changed(file))
		die(1, 0, "%s changed during the build: build again when it is at rest",
		    file->source);
}
