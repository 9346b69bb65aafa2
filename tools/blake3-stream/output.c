// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writing a file under a temporary name until it is known to be good. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stream.h"

static char *volatile temp_path;

static void remove_temp(void)
{
	if (temp_path)
		unlink(temp_path);
}

static void on_signal(int sig)
{
	remove_temp();
	signal(sig, SIG_DFL);
	raise(sig);
}

static bool names_file(const struct stat *st, int fd)
{
	struct stat other;

	return !fstat(fd, &other) && st->st_dev == other.st_dev && st->st_ino == other.st_ino;
}

bool same_file(int fd, int other)
{
	struct stat st;

	return !fstat(fd, &st) && names_file(&st, other);
}

/* @old describes the file to be replaced, or is NULL. */
static void open_temp(struct output *out, const struct stat *old)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	mode_t mask = umask(0);
	char *copy;

	umask(mask);
	out->path = old ? realpath(out->name, NULL) : strdup(out->name);
	if (!out->path || (old && access(out->path, W_OK)))
		die(1, errno, "cannot write to %s", out->name);

	atexit(remove_temp);
	for (size_t i = 0; i < countof(signals); i++)
		if (signal(signals[i], on_signal) == SIG_IGN)
			signal(signals[i], SIG_IGN);

	copy = xasprintf("%s", out->path);
	temp_path = xasprintf("%s/.blake3-stream.XXXXXX", dirname(copy));
	free(copy);
	out->fd = mkostemp(temp_path, O_CLOEXEC);
	if (out->fd < 0)
		die(1, errno, "cannot create a file in the folder of %s", out->name);

	/* If the owners must change, the new group does not inherit the old one's rights. */
	if (old)
		mask = fchown(out->fd, old->st_uid, old->st_gid) &&
		       fchown(out->fd, -1, old->st_gid) ? 0070 : 0;
	fchmod(out->fd, (old ? old->st_mode & ACCESSPERMS : DEFFILEMODE) & ~mask);
}

void output_open(struct output *out, const char *path, const struct input *in,
		 const struct input *other)
{
	bool named = path && strcmp(path, "-"), exists;
	struct stat st;

	*out = (struct output) { .name = named ? path : "standard output", .fd = STDOUT_FILENO };
	exists = named ? !stat(path, &st) : !fstat(STDOUT_FILENO, &st);
	if (!exists && (!named || errno != ENOENT))
		die(1, errno, "cannot write to %s", out->name);
	if (exists && ((in->seekable && names_file(&st, in->fd)) ||
		       (other && other->seekable && names_file(&st, other->fd))))
		die(1, 0, "%s is also an input: name another file for the output", out->name);

	/* As /dev/stdout, it is the shell's file and may be open for appending. */
	if (!named || (exists && !S_ISCHR(st.st_mode) && names_file(&st, STDOUT_FILENO)))
		return;
	if (!exists || S_ISREG(st.st_mode)) {
		open_temp(out, exists ? &st : NULL);
		return;
	}
	/* On a block device, O_EXCL refuses one that is mounted. */
	out->fd = open(path, O_CLOEXEC | (S_ISBLK(st.st_mode) ? O_RDWR | O_EXCL : O_WRONLY));
	if (out->fd < 0)
		die(1, errno, "cannot write to %s", path);
}

void output_write(const struct output *out, const void *buf, size_t len)
{
	int err = write_full(out->fd, buf, len);

	if (err == -EPIPE && out->reader_may_leave) {
		progress_stop();
		exit(0);
	}
	if (err)
		die(1, err, "cannot write to %s", out->name);
}

void output_pwrite(const struct output *out, const void *buf, size_t len, u64 offset)
{
	int err = pwrite_full(out->fd, buf, len, offset);

	if (err)
		die(1, err, "cannot write to %s", out->name);
}

void output_commit(struct output *out)
{
	progress_stop();
	if (close(out->fd) || (out->path && rename(temp_path, out->path)))
		die(1, errno, "cannot write to %s", out->name);
	temp_path = NULL;
}
