// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The files that a program reads: none may be overwritten, and none may change meanwhile. */
#include "tool.h"

static struct protected_file {
	const char *name;
	struct stat st;
} *inputs;
static size_t nr_inputs;

bool same_inode(const struct stat *a, const struct stat *b)
{
	if (S_ISBLK(a->st_mode) && S_ISBLK(b->st_mode))
		return a->st_rdev == b->st_rdev;
	return a->st_mode && b->st_mode && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_open_on(int fd, const struct stat *st)
{
	struct stat other;

	return !fstat(fd, &other) && same_inode(st, &other);
}

void protect_input(const char *name, const struct stat *st)
{
	struct stat found;

	if (!st && (!name || stat(name, &found)))
		return;
	st = st ?: &found;
	/* A terminal or a socket can well be both read and written. */
	if (!S_ISREG(st->st_mode) && !S_ISBLK(st->st_mode))
		return;
	inputs = xresize(inputs, nr_inputs + 1, sizeof(*inputs));
	inputs[nr_inputs++] = (struct protected_file){ name, *st };
}

void refuse_input(const char *name, const struct stat *st)
{
	for (size_t i = 0; i < nr_inputs; i++)
		if (same_inode(st, &inputs[i].st))
			die(1, 0,
			    "writing to %s would overwrite %s, which is also an input: name another file",
			    name, inputs[i].name);
}

void refuse_input_as_stdout(void)
{
	struct stat st;

	if (!fstat(fileno(stdout), &st))
		refuse_input("standard output", &st);
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool file_changed(int fd, const struct stat *before)
{
	struct stat now;

	if (!S_ISREG(before->st_mode))
		return false;
	/* A writer can set the mtime back, but not the ctime.  A new link moves that too. */
	return fstat(fd, &now) || now.st_size != before->st_size ||
	       !same_time(now.st_mtim, before->st_mtim) ||
	       (!same_time(now.st_ctim, before->st_ctim) && now.st_nlink == before->st_nlink);
}

void require_unchanged(int fd, const struct stat *before, const char *name)
{
	if (file_changed(fd, before))
		die(1, 0, "%s changed while it was being read: try again when it is at rest", name);
}
