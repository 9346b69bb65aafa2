// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Opening an output chooses one of three routes, which commit.c follows to its end:
 *
 * - Renamed: the draft lies in the file's folder, and will take its name.  This is the route
 *   of a new file, and of an old one that may be replaced.
 * - Copied: the draft lies wherever there is room, and will be copied into
 *   the old file.  That is the route if the file must keep its inode or its other areas.
 * - Direct: a pipe, a device or standard output is written at once, unless it is spooled.
 */
#include "commit.h"

static int open_draft(struct output *out, const char *folder)
{
	__autofree char *name = xasprintf("%s/.blake3-XXXXXX", folder);

	out->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, out->mode);
	/* On NFS and FAT, a file has to begin with a name. */
	if (out->fd < 0 && errno == EOPNOTSUPP) {
		out->fd = mkostemp(name, O_CLOEXEC);
		if (out->fd >= 0)
			unlink(name);
	}
	return out->fd < 0 ? -errno : 0;
}

/* Open a draft that will be copied, and so may lie anywhere.  @size is 0 if it is unknown. */
static void open_scratch(struct output *out, u64 size)
{
	const char *temp = temp_folder(size);
	const char *const folders[] = { size ? out->folder : NULL, temp, out->folder };
	int err = 0;

	out->drafted = true;
	for (size_t i = 0; i < countof(folders); i++) {
		if (!folders[i])
			continue;
		err = open_draft(out, folders[i]);
		if (err)
			continue;
		err = size ? posix_fallocate(out->fd, 0, size) : 0;
		if (!err)
			return;
		close(out->fd);
	}
	die(1, err, "cannot make a temporary file for %s in %s (TMPDIR chooses the folder)",
	    out->name, temp);
}

/* Set @out->path and @out->folder.  Unlike realpath(), this follows a dangling link. */
static int follow_links(struct output *out)
{
	out->path = xasprintf("%s%s", *out->name == '/' ? "" : "./", out->name);
	for (int i = 0; i <= MAXSYMLINKS * 2; i++) {
		int folder_len = strrchr(out->path, '/') + 1 - out->path;
		char to[PATH_MAX] = "";
		struct stat link, folder;

		free(out->folder);
		out->folder = xasprintf("%.*s", folder_len, out->path);
		if (lstat(out->path, &link) || !S_ISLNK(link.st_mode))
			return 0;
		if (stat(out->folder, &folder) || readlink(out->path, to, sizeof(to) - 1) < 0)
			return -errno;
		/* The rule of fs.protected_symlinks: a stranger's link in /tmp creates nothing. */
		if (!out->old.st_mode && (folder.st_mode & 01002) == 01002 &&
		    link.st_uid != geteuid() && link.st_uid != folder.st_uid)
			return -EACCES;
		free(out->path);
		out->path = xasprintf("%s%s", *to == '/' ? "" : out->folder, to);
	}
	return -ELOOP;
}

static bool same_name(const struct output *a, const struct output *b)
{
	struct stat folder_a, folder_b;

	return !strcmp(basename(a->path), basename(b->path)) && !stat(a->folder, &folder_a) &&
	       !stat(b->folder, &folder_b) && same_inode(&folder_a, &folder_b);
}

static int open_for_rename(struct output *out)
{
	int err;

	/* Two areas of one new file share its draft. */
	for (const struct output *other = first_output; other; other = other->next) {
		if (other->renames && same_name(out, other)) {
			out->fd = other->fd;
			return out->kind == OUTPUT_REPLACE ? -EEXIST : 0;
		}
	}
	err = open_draft(out, out->folder);
	out->drafted = !err;
	out->renames = !err;
	return err;
}

/* An old file is renamed over if that can be done, and otherwise copied into. */
static int open_replacement(struct output *out)
{
	struct statx mount = {};
	struct stat found;
	int err;

	if (access(out->name, W_OK))
		return -errno;
	/* A bind mount cannot be renamed over, and a name in /dev/fd may be in no folder. */
	statx(AT_FDCWD, out->path, 0, 0, &mount);
	if (!(mount.stx_attributes & STATX_ATTR_MOUNT_ROOT) && !stat(out->path, &found) &&
	    same_inode(&found, &out->old)) {
		err = open_for_rename(out);
		if (!err || err == -EEXIST)
			return err;
	}
	err = output_open_dest(out);
	if (!err)
		open_scratch(out, 0);
	return err;
}

int output_open(struct output *out, const char *path, enum output_kind kind, mode_t mode)
{
	const struct stat *old = &out->old;
	int err = 0;

	*out = (struct output){
		.name = path ?: "standard output",
		.kind = kind,
		.mode = 0600,
		.dest = -1,
	};
	outputs_add(out);
	if (path ? stat(path, &out->old) : fstat(STDOUT_FILENO, &out->old)) {
		if (!path || !*path || errno != ENOENT)
			return -errno;
		out->mode = mode;
		return follow_links(out) ?: open_for_rename(out);
	}
	refuse_input(out->name, old);

	/* As /dev/stdout, it is the shell's file and may be open for appending. */
	if (!path || (kind != OUTPUT_AREA && !S_ISCHR(old->st_mode) &&
		      is_open_on(STDOUT_FILENO, old)))
		out->dest = STDOUT_FILENO;
	else if (!S_ISREG(old->st_mode))
		err = output_open_dest(out);
	else if (kind != OUTPUT_REPLACE)
		err = follow_links(out) ?: output_open_dest(out);
	else
		return follow_links(out) ?: open_replacement(out);
	out->fd = out->dest;
	return err;
}

void output_create(struct output *out, const char *path, enum output_kind kind, mode_t mode)
{
	int err = output_open(out, path, kind, mode);

	if (err && out->folder && !out->old.st_mode)
		die(1, err, "cannot create a file in the folder of %s", out->name);
	output_check(out, err);
}

int output_reserve(struct output *out, u64 start, u64 end)
{
	int err;

	if (!out->path || start == end)
		return 0;
	if (!out->old.st_mode)
		return -posix_fallocate(out->fd, start, end - start);
	/* The draft of an old file stands for this area alone. */
	out->start = start;
	out->end = end;
	err = output_make_room(out);
	if (!err)
		open_scratch(out, end - start);
	return err;
}

void output_spool(struct output *out)
{
	open_scratch(out, 0);
}

static void check_write(const struct output *out, int err)
{
	if (err && out->drafted && !out->renames)
		die(1, err, "cannot write a temporary file for %s (TMPDIR chooses the folder)",
		    out->name);
	output_check(out, err);
}

void output_write(const struct output *out, const void *buf, size_t len)
{
	int err = write_full(out->fd, buf, len);

	if (err == -EPIPE && out->reader_may_leave) {
		progress_stop();
		exit(0);
	}
	check_write(out, err);
}

void output_pwrite(const struct output *out, const void *buf, size_t len, u64 offset)
{
	check_write(out, pwrite_full(out->fd, buf, len, offset - out->start));
}

static void read_padded(const struct output *out, int fd, u8 *buf, size_t len, u64 offset)
{
	ssize_t got = pread_full(fd, buf, len, offset);

	if (got < 0)
		die(1, got, "cannot read %s", out->name);
	memset(buf + got, 0, len - got);
}

void output_pread(const struct output *out, void *buf, size_t len, u64 offset)
{
	size_t inside = out->end ? MIN(len, out->end - MIN(offset, out->end)) : len;

	read_padded(out, out->fd, buf, inside, offset - out->start);
	read_padded(out, out->dest, (u8 *)buf + inside, len - inside, offset + inside);
}
