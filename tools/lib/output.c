// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Writing output files so that a failure loses nothing.
 *
 * A draft reaches its file in one of two ways.  Where it can, it takes the file's
 * name, which is atomic.  Otherwise it is copied into the file, once it is complete
 * and the file has the disk space for it.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "output.h"

#define COPY_SIZE	(256 * KiB)
/* A draft that is known to be no larger than this is kept in memory. */
#define SMALL_DRAFT	(32 * MiB)
#define UNKNOWN_SIZE	UINT64_MAX

const char *interruption_message;
static struct output *volatile outputs;

static void check(const struct output *out, int err)
{
	if (err)
		die(1, err, "cannot write to %s", out->name);
}

static void undo_outputs(void)
{
	for (struct output *out = outputs; out; out = out->next) {
		if (out->temp)
			unlink(out->temp);
		if (out->created)
			unlink(out->path);
		if (out->grown && !ftruncate(out->target, out->old.st_size))
			futimens(out->target,
				 (struct timespec[]){ out->old.st_atim, out->old.st_mtim });
	}
}

static void undo_and_stop(int number)
{
	undo_outputs();
	if (outputs && interruption_message)
		write_full(STDERR_FILENO, interruption_message, strlen(interruption_message));
	signal(number, SIG_DFL);
	raise(number);
}

static void add_output(struct output *out)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

	if (!outputs) {
		atexit(undo_outputs);
		for (size_t i = 0; i < countof(signals); i++)
			if (signal(signals[i], undo_and_stop) == SIG_IGN)
				signal(signals[i], SIG_IGN);
	}
	out->next = outputs;
	outputs = out;
}

static sigset_t block_signals(void)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	return before;
}

/*
 * A draft needs a temporary name just before it replaces a file, and all along on a
 * file system without O_TMPFILE.  No handler runs on SIGKILL, so a child process, the
 * sweeper, waits for this process to end and then removes the name.
 */
static void choose_temp_name(struct output *out, const char *folder)
{
	sigset_t before = block_signals();
	int ends[2];
	u64 unique;

	if (getentropy(&unique, sizeof(unique)) || pipe2(ends, O_CLOEXEC))
		check(out, errno);
	out->temp = xasprintf("%s/.blake3-%016" PRIx64, folder, unique);
	out->sweeper = fork();
	if (!out->sweeper) {
		close(ends[1]);
		_exit(read(ends[0], &unique, 1) || unlink(out->temp));
	}
	/* A signal to our whole process group must miss it. */
	if (out->sweeper > 0)
		setpgid(out->sweeper, out->sweeper);
	close(ends[0]);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

static void drop_temp_name(struct output *out)
{
	if (!out->temp)
		return;
	unlink(out->temp);
	out->temp = NULL;
	if (out->sweeper > 0 && !kill(out->sweeper, SIGKILL))
		waitpid(out->sweeper, NULL, 0);
}

static int open_draft(struct output *out, const char *folder, mode_t mode)
{
	int err;

	/* It is through /proc that a file with no name gets one. */
	if (!access("/proc/self/fd", X_OK)) {
		out->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
		if (out->fd >= 0 || errno != EOPNOTSUPP)
			return out->fd < 0 ? -errno : 0;
	}
	choose_temp_name(out, folder);
	out->fd = open(out->temp, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	err = out->fd < 0 ? -errno : 0;
	if (err)
		drop_temp_name(out);
	return err;
}

/* A NULL @folder means memory. */
static int try_scratch(struct output *out, const char *folder, u64 size)
{
	int err;

	if (folder) {
		err = open_draft(out, folder, 0600);
		drop_temp_name(out);
	} else {
		out->fd = memfd_create("draft", MFD_CLOEXEC);
		err = out->fd < 0 ? -errno : 0;
	}
	if (!err && size && size != UNKNOWN_SIZE) {
		err = -posix_fallocate(out->fd, 0, size);
		if (err)
			close(out->fd);
	}
	return err;
}

/* Open a draft that will be copied, and so may lie anywhere.  @near may be NULL. */
static void open_scratch(struct output *out, const char *near, u64 size)
{
	const char *chosen = getenv("TMPDIR"), *temp = chosen ?: "/var/tmp";
	int err;

	out->drafted = true;
	if ((size <= SMALL_DRAFT && !try_scratch(out, NULL, size)) ||
	    (near && !try_scratch(out, near, size)))
		return;
	err = try_scratch(out, temp, size);
	if (err && (chosen || try_scratch(out, "/tmp", size)) &&
	    (!out->folder || try_scratch(out, out->folder, size)))
		die(1, err, "cannot create a draft of %s in %s (TMPDIR chooses the folder)",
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

static int open_target(struct output *out, int flags)
{
	out->target = open(out->name, flags | O_CLOEXEC);
	return out->target < 0 ? -errno : 0;
}

/* Where the file system has no fallocate(), posix_fallocate() has to read. */
static int open_regular(struct output *out)
{
	return open_target(out, out->kind != OUTPUT_AREA && access(out->name, R_OK) ?
				O_WRONLY : O_RDWR);
}

static int open_new(struct output *out, mode_t mode)
{
	struct stat folder, other_folder;

	if (stat(out->folder, &folder))
		return -errno;
	/* Two names for one new file share its draft. */
	for (struct output *other = outputs; other; other = other->next) {
		if (other->renames && !strcmp(basename(other->path), basename(out->path)) &&
		    !stat(other->folder, &other_folder) && same_inode(&folder, &other_folder)) {
			out->fd = other->fd;
			return 0;
		}
	}
	out->drafted = true;
	out->renames = true;
	return open_draft(out, out->folder, mode);
}

static int open_replacement(struct output *out)
{
	const struct stat *old = &out->old;
	mode_t mode = old->st_mode & ACCESSPERMS;
	struct statx mount = {};
	struct stat found;
	int err;

	if (access(out->name, W_OK))
		return -errno;
	/* A name in /dev/fd may lead to a file that is in no folder. */
	statx(AT_FDCWD, out->path, 0, 0, &mount);
	if (mount.stx_attributes & STATX_ATTR_MOUNT_ROOT || stat(out->path, &found) ||
	    !same_inode(&found, old) || open_draft(out, out->folder, 0600)) {
		err = open_regular(out);
		if (!err)
			open_scratch(out, NULL, UNKNOWN_SIZE);
		return err;
	}
	out->drafted = true;
	out->renames = true;
	/* If the owners must change, the new group does not inherit the old one's rights. */
	if (fchown(out->fd, old->st_uid, old->st_gid) && fchown(out->fd, -1, old->st_gid))
		mode &= ~0070;
	fchmod(out->fd, mode);
	return 0;
}

int output_open(struct output *out, const char *path, enum output_kind kind, mode_t mode)
{
	const struct stat *old = &out->old;
	int err;

	*out = (struct output){ .name = path ?: "standard output", .kind = kind, .target = -1 };
	add_output(out);
	if (path ? stat(path, &out->old) : fstat(STDOUT_FILENO, &out->old)) {
		if (!path || !*path || errno != ENOENT)
			return -errno;
		return follow_links(out) ?: open_new(out, mode);
	}

	/* As /dev/stdout, it is the shell's file and may be open for appending. */
	if (!path || (kind != OUTPUT_AREA && !S_ISCHR(old->st_mode) &&
		      is_open_on(STDOUT_FILENO, old))) {
		out->target = STDOUT_FILENO;
		err = 0;
	} else if (S_ISREG(old->st_mode) && kind == OUTPUT_REPLACE) {
		return follow_links(out) ?: open_replacement(out);
	} else if (S_ISREG(old->st_mode)) {
		err = follow_links(out) ?: open_regular(out);
	} else if (kind == OUTPUT_AREA) {
		/* Other areas of a device may be in use, and a FIFO must not hang. */
		err = open_target(out, O_RDWR | O_NONBLOCK);
	} else {
		/* On a block device, O_EXCL refuses one that is mounted. */
		err = open_target(out, S_ISBLK(old->st_mode) ? O_RDWR | O_EXCL : O_WRONLY);
	}
	out->fd = out->target;
	return err;
}

/* Make sure that a copy into the target cannot run out of space. */
static int make_room(struct output *out)
{
	struct rlimit limit;

	if (out->start == out->end)
		return 0;
	if (!getrlimit(RLIMIT_FSIZE, &limit) && out->end > limit.rlim_cur)
		return -EFBIG;
	out->grown = out->end > (u64)out->old.st_size;
	if (!fallocate(out->target, FALLOC_FL_KEEP_SIZE, out->start, out->end - out->start))
		return 0;
	if (errno != EOPNOTSUPP)
		return -errno;
	return -posix_fallocate(out->target, out->start, out->end - out->start);
}

int output_reserve(struct output *out, u64 start, u64 end)
{
	int err;

	if (!out->path || start == end)
		return 0;
	if (!out->old.st_mode)
		return -posix_fallocate(out->fd, start, end - start);
	out->start = start;
	out->end = end;
	err = make_room(out);
	if (!err)
		open_scratch(out, out->folder, end - start);
	return err;
}

void output_spool(struct output *out)
{
	open_scratch(out, NULL, UNKNOWN_SIZE);
}

static void check_write(const struct output *out, int err)
{
	if (err && out->drafted && !out->renames)
		die(1, err, "cannot write a draft of %s (TMPDIR chooses the folder)", out->name);
	check(out, err);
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
	read_padded(out, out->target, (u8 *)buf + inside, len - inside, offset + inside);
}

static void sync_file(const struct output *out, int fd)
{
	if (fsync(fd))
		check(out, errno);
}

void output_sync(const struct output *out)
{
	sync_file(out, out->fd);
}

static void sync_folder(const struct output *out)
{
	int fd = open(out->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* A folder may be writable but not readable, and not every kind can be synced. */
	if (fd < 0 ? syncfs(out->fd) : fsync(fd) && errno != EINVAL)
		check(out, errno);
	if (fd >= 0)
		close(fd);
}

static int link_draft(const struct output *out, const char *path)
{
	char draft[32];

	snprintf(draft, sizeof(draft), "/proc/self/fd/%d", out->fd);
	return linkat(AT_FDCWD, draft, AT_FDCWD, path, AT_SYMLINK_FOLLOW) ? -errno : 0;
}

static int take_name(struct output *out)
{
	int err = 0;

	if (!out->temp) {
		err = link_draft(out, out->path);
		if (err != -EEXIST)
			return err;
		choose_temp_name(out, out->folder);
		err = link_draft(out, out->temp);
	}
	if (!err && rename(out->temp, out->path))
		err = -errno;
	drop_temp_name(out);
	return err;
}

/* The draft's size is known at last. */
static void prepare_copy(struct output *out)
{
	u64 size;

	check(out, file_size(out->fd, &size));
	out->end = out->start + size;
	if (out->path)
		check(out, make_room(out));
}

static void rename_draft(struct output *out)
{
	int err = take_name(out);

	/* A sticky folder, for one, lets us write to a file that we may not replace. */
	if (out->old.st_mode && (err == -EPERM || err == -EACCES || err == -EBUSY)) {
		out->renames = false;
		check(out, open_regular(out));
		prepare_copy(out);
		return;
	}
	check(out, err);
	out->created = !out->old.st_mode;
	sync_folder(out);
}

static void copy_draft(struct output *out)
{
	u8 *buf = xalloc(COPY_SIZE);

	for (u64 at = out->start; at < out->end; at += COPY_SIZE) {
		size_t len = MIN(out->end - at, COPY_SIZE);

		output_pread(out, buf, len, at);
		check(out, out->path ? pwrite_full(out->target, buf, len, at) :
				       write_full(out->target, buf, len));
	}
	free(buf);
	if (!out->path)
		return;
	if (out->kind != OUTPUT_AREA && ftruncate(out->target, out->end))
		check(out, errno);
	sync_file(out, out->target);
	out->grown = false;
}

void outputs_commit(void)
{
	sigset_t before;

	/* All that is likely to fail, or may wait for a reader, comes before any file changes. */
	progress_stop();
	for (struct output *out = outputs; out; out = out->next) {
		if (out->renames)
			output_sync(out);
		else if (out->drafted && !out->end)
			prepare_copy(out);
		if (out->drafted && !out->path)
			copy_draft(out);
		if (S_ISBLK(out->old.st_mode))
			sync_file(out, out->target);
	}

	/* New names come first, since they can be taken back and a copy cannot. */
	before = block_signals();
	for (struct output *out = outputs; out; out = out->next)
		if (out->renames)
			rename_draft(out);
	for (struct output *out = outputs; out; out = out->next)
		out->created = false;
	for (struct output *out = outputs; out; out = out->next)
		if (out->drafted && out->path && !out->renames)
			copy_draft(out);

	/* The shell's file is not synced, but NFS reports a failed write on any close. */
	for (struct output *out = outputs; out; out = out->next)
		if (out->target == STDOUT_FILENO && close(dup(out->target)))
			check(out, errno);
	outputs = NULL;
	sigprocmask(SIG_SETMASK, &before, NULL);
}
