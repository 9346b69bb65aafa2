// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Running mkfs and its kin, and saying why they failed. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fs.h"

#define NOT_FOUND	127
#define POLL_MICROSECONDS 10000

/* Add to the command in @m. */
void add_words(struct mkfs *m, ...)
{
	va_list words;

	va_start(words, m);
	do {
		m->argv = xresize(m->argv, m->argc + 1, sizeof(*m->argv));
		m->argv[m->argc] = va_arg(words, const char *);
	} while (m->argv[m->argc] && ++m->argc);
	va_end(words);
}

void add_users_options(struct mkfs *m)
{
	for (size_t i = 0; i < m->recipe->nr_mkfs_options; i++)
		add_words(m, m->recipe->mkfs_options[i], NULL);
}

/* Whether a word that the user gave for mkfs matches @pattern. */
bool has_option(const struct mkfs *m, const char *pattern)
{
	for (size_t i = 0; i < m->recipe->nr_mkfs_options; i++)
		if (!fnmatch(pattern, m->recipe->mkfs_options[i], 0))
			return true;
	return false;
}

static _Noreturn void become_program(const struct mkfs *m, int output)
{
	int nothing = open("/dev/null", O_RDWR);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(nothing, STDIN_FILENO);
	dup2(output < 0 ? nothing : output, STDOUT_FILENO);
	fcntl(m->fd, F_SETFD, 0);

	setenv("PATH", xasprintf("%s:/usr/sbin:/sbin", getenv("PATH") ?: "/usr/bin:/bin"), 1);
	/* mke2fs sorts names by the locale. */
	setenv("LC_ALL", "C", 1);
	/* Each program, and each of its versions, reads this in its own way. */
	unsetenv("SOURCE_DATE_EPOCH");
	if (m->recipe->reproducible)
		setenv("E2FSPROGS_FAKE_TIME", m->recipe->epoch ? m->epoch : "1", 1);
	if (m->facts >= 0)
		stage_preload(m);
	execvp(m->argv[0], (char **)m->argv);
	_exit(NOT_FOUND);
}

/* Start the command in @m, with @output, unless that is -1, as its standard output. */
pid_t start_program(struct mkfs *m, int output)
{
	pid_t child = fork();

	if (!child)
		become_program(m, output);
	if (child < 0)
		die(EXIT_PARAMS, errno, "cannot run %s", m->argv[0]);
	m->argc = 0;
	return child;
}

/* Some versions of mkfs do not say that a write failed, and some even succeed. */
static void check_room(const struct mkfs *m)
{
	off_t size = lseek(m->fd, 0, SEEK_END);
	int err = posix_fallocate(m->fd, 0, size + FS_BLOCK);

	if (err || ftruncate(m->fd, size))
		die(EXIT_PARAMS, err ?: errno, "there is no room for %s", m->recipe->image);
}

void await_program(struct mkfs *m, pid_t child, const char *package)
{
	const char *name = m->argv[0];
	blkcnt_t shown = 0;
	struct stat st;
	pid_t ended;
	int status;

	while (!(ended = waitpid(child, &status, WNOHANG))) {
		usleep(POLL_MICROSECONDS);
		if (!fstat(m->fd, &st) && st.st_blocks > shown) {
			progress_add((st.st_blocks - shown) * S_BLKSIZE);
			shown = st.st_blocks;
		}
	}
	if (ended < 0)
		die(EXIT_PARAMS, errno, "cannot wait for %s", name);
	if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND)
		die(EXIT_PARAMS, 0, "cannot run %s: install %s, or choose another --fs", name,
		    package);
	check_room(m);
	if (!m->recipe->tar)
		folder_check_unchanged(m->top);
	if (WIFSIGNALED(status))
		die(EXIT_PARAMS, 0, "%s was ended by a signal (%s), so %s is unchanged", name,
		    strsignal(WTERMSIG(status)), m->recipe->image);
	if (status && m->suspect)
		complain(0, "%s", m->suspect);
	if (status)
		die(EXIT_PARAMS, 0, "%s failed with status %d, so %s is unchanged%s", name,
		    WEXITSTATUS(status), m->recipe->image,
		    m->recipe->nr_mkfs_options ? ": check each --mkfs-option" : "");
}

void run_mkfs(struct mkfs *m, const char *package)
{
	progress_start(m->argv[0], 0);
	await_program(m, start_program(m, -1), package);
	progress_stop();
}

void refuse_irreproducible(const char *option)
{
	die(EXIT_PARAMS, 0,
	    "with %s, no two builds are the same: leave out that --mkfs-option, or unset SOURCE_DATE_EPOCH",
	    option);
}

void refuse_unreadable(const struct mkfs *m, const char *why)
{
	if (m->suspect)
		complain(0, "%s", m->suspect);
	die(EXIT_PARAMS, 0, "cannot check the file system that was made for %s: %s",
	    m->recipe->image, why);
}
