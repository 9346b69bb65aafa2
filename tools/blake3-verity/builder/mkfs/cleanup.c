// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A build leaves nothing behind, even if it is ended by SIGKILL.  A second process waits on a pipe
 * that closes when this program ends.  It then ends mkfs, which runs in its process group, and
 * removes the scratch folder.
 */
#include <ftw.h>
#include <signal.h>
#include <sys/wait.h>

#include "fs.h"

#define OPEN_FOLDERS	16

pid_t child_group;
static char *scratch;
static int exit_pipe = -1;

static int remove_one(const char *path, const struct stat *st, int kind, struct FTW *where)
{
	remove(path);
	return 0;
}

static _Noreturn void clean_up_at_exit(int pipe)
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

void cleanup_finish(void)
{
	if (exit_pipe < 0)
		return;
	close(exit_pipe);
	exit_pipe = -1;
	waitpid(child_group, NULL, 0);
}

void cleanup_start(void)
{
	const char *parent = temp_folder(0);
	char name[UUID_STR_LEN];
	uuid_t uuid;
	int ends[2];

	uuid_generate_random(uuid);
	uuid_unparse(uuid, name);
	scratch = xasprintf("%s/blake3-verity.%s", realpath(parent, NULL) ?: parent, name);

	child_group = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (!child_group)
		clean_up_at_exit(ends[0]);
	if (child_group < 0 || setpgid(child_group, child_group))
		die(1, errno, "cannot start a process");
	/* To a terminal, that group is in the background.  It must still get its errors out. */
	signal(SIGTTOU, SIG_IGN);
	close(ends[0]);
	exit_pipe = ends[1];
	atexit(cleanup_finish);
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
