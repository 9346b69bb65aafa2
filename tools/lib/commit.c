// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Putting drafts in place.  A draft either takes its file's name, which is atomic,
 * or is copied into the file.  A commit has three steps:
 *
 * 1. Prepare each output, from the last to the first, which changes no file.  A draft that
 *    will be renamed gets a temporary name, and one that will be copied gets its disk space.
 * 2. Withdraw the old contents of each output, from the last to the second.
 * 3. Put each output in place, from the first to the last.
 *
 * So wherever a commit stops, the outputs that are there come from one run.
 *
 * Step 1 also locks each output until the program ends, so that two runs take turns.
 * The lock is on the file that is copied into, or else on the file with the temporary
 * name.  That name is the same in every run.  If nobody holds its lock, then a run was
 * killed, and the name can be removed.
 */
#include <signal.h>
#include <sys/resource.h>
#include <sys/xattr.h>

#include "commit.h"

#define COPY_SIZE	(256 * KiB)
#define ACCESS_ACL	"system.posix_acl_access"

const char *interruption_message;
struct output *first_output;
static struct output *last_output;

static bool has_name(int fd, const char *path)
{
	struct stat st;

	return !stat(path, &st) && is_open_on(fd, &st);
}

/* A spooled pipe has a draft too, but no old contents and no place. */
static bool needs_commit(const struct output *out)
{
	return out->drafted && out->path;
}

static void undo_preparations(void)
{
	for (struct output *out = first_output; out; out = out->next) {
		if (out->temp && has_name(out->fd, out->temp))
			unlink(out->temp);
		if (out->grown && !ftruncate(out->dest, out->old.st_size))
			futimens(out->dest,
				 (struct timespec[]){ out->old.st_atim, out->old.st_mtim });
	}
}

static void undo_and_stop(int number)
{
	undo_preparations();
	if (first_output && interruption_message)
		write_full(STDERR_FILENO, interruption_message, strlen(interruption_message));
	signal(number, SIG_DFL);
	raise(number);
}

void outputs_add(struct output *out)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

	if (!first_output) {
		atexit(undo_preparations);
		for (size_t i = 0; i < countof(signals); i++)
			if (signal(signals[i], undo_and_stop) == SIG_IGN)
				signal(signals[i], SIG_IGN);
	}
	out->next = last_output && last_output->is_input ? last_output : NULL;
	out->prev = out->next ? out->next->prev : last_output;
	*(out->prev ? &out->prev->next : &first_output) = out;
	*(out->next ? &out->next->prev : &last_output) = out;
}

int output_open_dest(struct output *out)
{
	int flags = O_WRONLY;

	/* Other areas of a device may be in use, and a FIFO must not hang. */
	if (out->kind == OUTPUT_AREA)
		flags = O_RDWR | O_NONBLOCK;
	/* On a block device, O_EXCL refuses one that is mounted. */
	else if (S_ISBLK(out->old.st_mode))
		flags = O_RDWR | O_EXCL;
	/* Where the file system has no fallocate(), posix_fallocate() has to read. */
	else if (S_ISREG(out->old.st_mode) && !access(out->name, R_OK))
		flags = O_RDWR;
	out->dest = open(out->name, flags | O_CLOEXEC);
	return out->dest < 0 ? -errno : 0;
}

int output_make_room(struct output *out)
{
	struct rlimit limit;

	if (out->start == out->end)
		return 0;
	if (!getrlimit(RLIMIT_FSIZE, &limit) && out->end > limit.rlim_cur)
		return -EFBIG;
	out->grown = out->end > (u64)out->old.st_size;
	if (!fallocate(out->dest, FALLOC_FL_KEEP_SIZE, out->start, out->end - out->start))
		return 0;
	if (errno != EOPNOTSUPP)
		return -errno;
	return -posix_fallocate(out->dest, out->start, out->end - out->start);
}

/*
 * Wait for the lock, and tell whether the file still has the name @path.  The byte lies
 * past any data, so the locks of flock(1) and of QEMU are not in the way.
 */
static bool lock_file(const struct output *out, int fd, const char *path)
{
	struct flock byte = { .l_type = F_WRLCK, .l_start = INT64_MAX - 1, .l_len = 1 };

	/* An NFS server need not offer locks. */
	if (fcntl(fd, F_OFD_SETLKW, &byte) && errno != ENOLCK)
		output_check(out, errno);
	return has_name(fd, path);
}

/* Only a file is written by position.  The other kind of @to is standard output. */
static void copy_draft(const struct output *out, int from, int to)
{
	__autofree u8 *buf = xalloc(COPY_SIZE);
	ssize_t len;

	for (u64 at = 0; (len = pread_full(from, buf, COPY_SIZE, at)) > 0; at += len)
		output_check(out, out->path ? pwrite_full(to, buf, len, out->start + at) :
					      write_full(to, buf, len));
	output_check(out, len);
}

void output_sync(const struct output *out)
{
	output_check(out, fsync(out->fd) ? errno : 0);
}

static void sync_dest(const struct output *out)
{
	output_check(out, fsync(out->dest) ? errno : 0);
}

static void sync_folder(const struct output *out)
{
	int fd = open(out->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* A folder may be writable but not readable, and not every kind can be synced. */
	if (fd < 0 ? syncfs(out->fd) : fsync(fd) && errno != EINVAL)
		output_check(out, errno);
	if (fd >= 0)
		close(fd);
}

/* Let nobody use the draft who could not use the file that it replaces. */
static void inherit_permissions(const struct output *out)
{
	static char acl[XATTR_SIZE_MAX];
	ssize_t size = getxattr(out->path, ACCESS_ACL, acl, sizeof(acl));
	bool plain = size < 0 && (errno == ENODATA || errno == EOPNOTSUPP || errno == ENOENT);
	struct stat old;
	mode_t mode;

	if (stat(out->path, &old))
		old = out->old;
	if (!old.st_mode)
		return;
	mode = old.st_mode & ACCESSPERMS;
	/* The draft has been given the default ACL of its folder. */
	if (fremovexattr(out->fd, ACCESS_ACL) && errno != ENODATA && errno != EOPNOTSUPP)
		mode &= 0700;
	/* With another group, the members of the old one count among the others. */
	if (fchown(out->fd, old.st_uid, old.st_gid) && fchown(out->fd, -1, old.st_gid))
		mode &= 0700 | (plain ? (mode & 0070) >> 3 : 0);
	else if (!plain && (size < 0 || fsetxattr(out->fd, ACCESS_ACL, acl, size, 0)))
		mode &= 0700;
	fchmod(out->fd, mode);
}

/* Return false if another run has the temporary name. */
static bool take_temp_name(struct output *out)
{
	int draft = out->fd, copy;
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", draft);
	lock_file(out, draft, link);
	if (!linkat(AT_FDCWD, link, AT_FDCWD, out->temp, AT_SYMLINK_FOLLOW))
		return true;

	/* Without O_TMPFILE or /proc, only a copy of the draft can have a name. */
	copy = open(out->temp, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, out->mode);
	if (copy < 0) {
		output_check(out, errno == EEXIST ? 0 : errno);
		return false;
	}
	if (!lock_file(out, copy, out->temp)) {
		close(copy);
		return false;
	}
	out->fd = copy;
	copy_draft(out, draft, copy);
	close(draft);
	return true;
}

static void free_temp_name(const struct output *out)
{
	int fd = open(out->temp, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0 ? errno != ENOENT : lock_file(out, fd, out->temp) && unlink(out->temp))
		die(1, errno, "cannot write to %s until %s is removed", out->name, out->temp);
	if (fd >= 0)
		close(fd);
}

static void lock_temp_name(struct output *out)
{
	const char *name = basename(out->path);
	u8 hash[BLAKE3_HASH_SIZE];
	char hex[17];

	/* The file's own name may be too long to add anything to. */
	blake3(name, strlen(name), hash);
	out->temp = xasprintf("%s.blake3-%s", out->folder, hex_encode(hex, hash, sizeof(hex) / 2));
	while (!take_temp_name(out))
		free_temp_name(out);
}

static void lock_dest(const struct output *out)
{
	/* Two areas of one file share a lock. */
	for (const struct output *other = out->next; other; other = other->next)
		if (needs_commit(other) && is_open_on(other->dest, &out->old))
			return;
	if (!lock_file(out, out->dest, out->name))
		die(1, 0, "%s was replaced by another program: run the command again", out->name);
}

void output_lock(struct output *out)
{
	out->is_input = true;
	if (out->renames)
		lock_temp_name(out);
	else if (needs_commit(out))
		lock_dest(out);
}

static void prepare_rename(struct output *out)
{
	/* The slow sync comes first, so that the name exists only for a moment. */
	output_sync(out);
	if (!out->temp)
		lock_temp_name(out);
	inherit_permissions(out);
	output_sync(out);
}

static void prepare_copy(struct output *out)
{
	u64 size;

	lock_dest(out);
	output_check(out, file_size(out->fd, &size));
	out->end = out->start + size;
	output_check(out, output_make_room(out));
}

/* A sticky folder, for one, lets us write to a file that we may not replace. */
static void copy_instead(struct output *out, int err)
{
	if (!out->old.st_mode || (err != EPERM && err != EACCES && err != EBUSY))
		output_check(out, err);
	out->renames = false;
	output_check(out, output_open_dest(out));
	prepare_copy(out);
}

void output_withdraw(struct output *out)
{
	static const u8 zeros[512];

	if (!needs_commit(out) || out->is_input)
		return;
	if (out->renames) {
		if (!unlink(out->path))
			sync_folder(out);
		else if (errno != ENOENT)
			copy_instead(out, errno);
	}
	if (out->renames)
		return;

	/* Without its first sector it is not recognized, and it keeps its disk space. */
	output_check(out, pwrite_full(out->dest, zeros, MIN(sizeof(zeros), out->end - out->start),
				      out->start));
	sync_dest(out);
}

static void put_in_place(struct output *out)
{
	if (out->renames) {
		if (!rename(out->temp, out->path)) {
			sync_folder(out);
			return;
		}
		copy_instead(out, errno);
	}
	copy_draft(out, out->fd, out->dest);
	if (out->kind != OUTPUT_AREA && ftruncate(out->dest, out->end))
		output_check(out, errno);
	sync_dest(out);
	out->grown = false;
}

static void prepare(struct output *out)
{
	if (out->renames)
		prepare_rename(out);
	else if (needs_commit(out))
		prepare_copy(out);
	else if (out->drafted)
		copy_draft(out, out->fd, out->dest);

	if (S_ISBLK(out->old.st_mode))
		sync_dest(out);
	/* The shell's file is not synced, but NFS reports a failed write on any close. */
	if (out->dest == STDOUT_FILENO && close(dup(out->dest)))
		output_check(out, errno);
}

void outputs_commit(void)
{
	sigset_t all, before;

	progress_stop();
	for (struct output *out = last_output; out; out = out->prev)
		prepare(out);

	/* From here on files change, so signals wait until all is done. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	for (struct output *out = last_output; out != first_output; out = out->prev)
		output_withdraw(out);
	for (struct output *out = first_output; out; out = out->next)
		if (needs_commit(out))
			put_in_place(out);
	undo_preparations();
	first_output = NULL;
	last_output = NULL;
	sigprocmask(SIG_SETMASK, &before, NULL);
}
