// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Running mkfs and its kin, and saying why they failed. */
#include <spawn.h>
#include <stdarg.h>
#include <sys/wait.h>

#include "fs.h"

#define POLL_MICROSECONDS 10000

/* Add to the command in @m. */
void add_words(struct mkfs *m, ...)
{
	va_list words;

	va_start(words, m);
	for (const char *word; (word = va_arg(words, const char *));)
		words_add(&m->command, word);
	va_end(words);
}

void add_users_options(struct mkfs *m)
{
	for (size_t i = 0; i < m->params->options.count; i++)
		words_add(&m->command, m->params->options.words[i]);
}

/* Whether a word that the user gave for mkfs matches @pattern. */
bool has_option(const struct mkfs *m, const char *pattern)
{
	for (size_t i = 0; i < m->params->options.count; i++)
		if (matches(m->params->options.words[i], pattern))
			return true;
	return false;
}

void set_variable(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		die(status_no_memory, 0, "out of memory");
}

/* mkfs inherits this program's environment. */
void set_environment(void)
{
	set_variable("PATH", xasprintf("%s:/usr/sbin:/sbin", getenv("PATH") ?: "/usr/bin:/bin"));
	/* Each program and library, and each of their versions, reads this in its own way. */
	unsetenv("SOURCE_DATE_EPOCH");
	/* mke2fs sorts names by the locale. */
	set_variable("LC_ALL", "C");
}

/* Start the command in @m, with @output, unless that is -1, as its standard output. */
pid_t start_program(struct mkfs *m, int output)
{
	const char *name = m->command.words[0];
	posix_spawn_file_actions_t files;
	posix_spawnattr_t how;
	pid_t child;
	int err;

	err = posix_spawnattr_init(&how) ?: posix_spawn_file_actions_init(&files) ?:
	      posix_spawnattr_setflags(&how, POSIX_SPAWN_SETPGROUP) ?:
	      posix_spawnattr_setpgroup(&how, child_group) ?:
	      posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0) ?:
	      posix_spawn_file_actions_adddup2(&files, MAX(output, STDIN_FILENO), STDOUT_FILENO) ?:
	      posix_spawn_file_actions_adddup2(&files, m->fd, m->fd) ?:
	      posix_spawnp(&child, name, &files, &how, (char **)m->command.words, environ);
	if (err)
		die(1, err, "cannot run %s (install %s, or choose another --fs)", name,
		    m->type->package);
	posix_spawn_file_actions_destroy(&files);
	m->command.count = 0;
	return child;
}

/* Some versions of mkfs do not say that a write failed, and some even succeed. */
static void check_room(const struct mkfs *m)
{
	off_t size = lseek(m->fd, 0, SEEK_END);
	int err = posix_fallocate(m->fd, 0, size + FS_BLOCK);

	if (err || ftruncate(m->fd, size))
		die(1, err ?: errno, "there is no room for %s", m->name);
}

void wait_for_program(struct mkfs *m, pid_t child)
{
	const char *name = m->command.words[0];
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
		die(1, errno, "cannot wait for %s", name);
	check_room(m);
	if (!m->tar)
		folder_check_unchanged(m->top);
	if (WIFSIGNALED(status))
		die(1, 0, "%s was ended by a signal (%s), so %s is unchanged", name,
		    strsignal(WTERMSIG(status)), m->name);
	if (status && m->hint)
		complain(0, "%s", m->hint);
	if (status)
		die(1, 0, "%s failed with status %d, so %s is unchanged%s", name,
		    WEXITSTATUS(status), m->name,
		    m->params->options.count ? ": check each --mkfs-option" : "");
}

void run_mkfs(struct mkfs *m)
{
	progress_start(m->command.words[0], 0);
	wait_for_program(m, start_program(m, -1));
	progress_stop();
}

void refuse_irreproducible(const char *option)
{
	die(1, 0,
	    "with %s, no two builds are the same: leave out that --mkfs-option, or unset SOURCE_DATE_EPOCH",
	    option);
}

void refuse_unreadable(const struct mkfs *m, const char *why)
{
	if (m->hint)
		complain(0, "%s", m->hint);
	die(1, 0, "cannot check the file system that was made for %s: %s",
	    m->name, why);
}
