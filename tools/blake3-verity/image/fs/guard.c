// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A build leaves nothing behind, even if it is ended by SIGKILL.  A second process, the guard,
 * waits on a pipe that closes when this program ends.  It then ends mkfs, which runs in the
 * guard's process group, and removes the scratch folder.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fs.h"

#define OPEN_FOLDERS	16

pid_t guard_group;
static char *scratch;
static int lifeline = -1;

static int remove_one(const char *path, const struct stat *st, int kind, struct FTW *where)
{
	remove(path);
	return 0;
}

static _Noreturn void stand_guard(int pipe)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	dup2(pipe, STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
	killpg(getpid(), SIGTERM);
	_exit(nftw(scratch, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS));
}

void guard_stop(void)
{
	if (lifeline < 0)
		return;
	close(lifeline);
	lifeline = -1;
	waitpid(guard_group, NULL, 0);
}

void guard_start(void)
{
	const char *parent = temp_folder(0);
	char name[UUID_STR_LEN];
	uuid_t uuid;
	int ends[2];

	uuid_generate_random(uuid);
	uuid_unparse(uuid, name);
	scratch = xasprintf("%s/blake3-verity.%s", realpath(parent, NULL) ?: parent, name);

	guard_group = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (!guard_group)
		stand_guard(ends[0]);
	if (guard_group < 0 || setpgid(guard_group, guard_group))
		die(1, errno, "cannot start a process");
	/* To a terminal, that group is in the background.  It must still get its errors out. */
	signal(SIGTTOU, SIG_IGN);
	close(ends[0]);
	lifeline = ends[1];
	atexit(guard_stop);
}

/* A folder that only this user can enter.  It is made when it is first needed. */
const char *scratch_folder(void)
{
	static bool made;

	if (!made && mkdir(scratch, 0700))
		die(1, errno, "cannot make the folder %s: set TMPDIR", scratch);
	made = true;
	return scratch;
}
