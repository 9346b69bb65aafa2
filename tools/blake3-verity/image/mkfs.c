// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Packing a folder into a file system, with the system's own mkfs. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <search.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "image.h"

#define EXT4_BLOCK	4096
#define EXT4_INODE	256
#define NOT_FOUND	127
#define POLL_MICROSECONDS 10000

/* What must be known of the folder before mkfs runs.  None of it depends on where that lies. */
struct survey {
	struct stat top;
	u64 inodes, ext4_blocks;
	void *linked;		/* a search tree of the files that have several names */
	struct blake3_ctx names;
};

struct mkfs {
	const struct recipe *recipe;
	const char **argv;
	size_t argc;
	char *folder, *image, *epoch;
	char uuid[UUID_STR_LEN];
	struct survey survey;
};

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int by_inode(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool was_seen(struct survey *survey, const struct stat *st)
{
	char *key, **found;

	if (st->st_nlink < 2 || S_ISDIR(st->st_mode))
		return false;
	key = xasprintf("%jx %jx", (uintmax_t)st->st_dev, (uintmax_t)st->st_ino);
	found = tsearch(key, &survey->linked, by_inode);
	if (found && *found == key)
		return false;
	free(key);
	return found;
}

static void survey_entry(struct survey *survey, const FTSENT *entry, u64 *name_bytes)
{
	const struct stat *st = entry->fts_statp;
	u64 size = S_ISREG(st->st_mode) ? st->st_size : 0;
	u64 facts[] = { htole64(entry->fts_level), htole64(st->st_mode), htole64(size) };

	blake3_update(&survey->names, facts, sizeof(facts));
	if (entry->fts_level != FTS_ROOTLEVEL) {
		blake3_update(&survey->names, entry->fts_name, entry->fts_namelen + 1);
		*name_bytes += 12 + entry->fts_namelen;
	}
	if (was_seen(survey, st))
		return;
	survey->inodes++;
	survey->ext4_blocks += howmany(size, EXT4_BLOCK) + !S_ISREG(st->st_mode) +
			       (llistxattr(entry->fts_path, NULL, 0) > 0);
}

static void survey_folder(struct survey *survey, char *folder)
{
	FTS *walk = fts_open((char *[]){ folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
	u64 name_bytes = 0;
	FTSENT *entry;

	if (!walk || stat(folder, &survey->top))
		die(EXIT_PARAMS, errno, "cannot read %s", folder);
	blake3_init(&survey->names);
	while (errno = 0, (entry = fts_read(walk))) {
		int kind = entry->fts_info;

		if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
			die(EXIT_PARAMS, entry->fts_errno, "cannot read %s", entry->fts_path);
		if (kind == FTS_F && access(entry->fts_path, R_OK))
			die(EXIT_PARAMS, errno, "cannot read %s", entry->fts_path);
		if (kind != FTS_DP)
			survey_entry(survey, entry, &name_bytes);
	}
	if (errno)
		die(EXIT_PARAMS, errno, "cannot read %s", folder);
	fts_close(walk);
	tdestroy(survey->linked, free);
	/* A folder's blocks may be only half full. */
	survey->ext4_blocks += 2 * name_bytes / EXT4_BLOCK;
}

static __attribute__((sentinel)) void add(struct mkfs *m, ...)
{
	va_list words;

	va_start(words, m);
	do {
		m->argv = xresize(m->argv, m->argc + 1, sizeof(*m->argv));
		m->argv[m->argc] = va_arg(words, const char *);
	} while (m->argv[m->argc] && ++m->argc);
	va_end(words);
}

static void add_users_options(struct mkfs *m)
{
	for (size_t i = 0; i < m->recipe->nr_mkfs_options; i++)
		add(m, m->recipe->mkfs_options[i], NULL);
}

static void erofs_command(struct mkfs *m)
{
	add(m, "mkfs.erofs", "--quiet", "-U", m->uuid, NULL);
	if (m->recipe->reproducible)
		add(m, "-T", m->epoch, NULL);
	if (m->recipe->all_root)
		add(m, "--all-root", NULL);
	add_users_options(m);
	add(m, m->image, m->folder, NULL);
}

static void squashfs_command(struct mkfs *m)
{
	add(m, "mksquashfs", m->folder, m->image, "-noappend", "-quiet", "-no-progress",
	    "-exit-on-error", NULL);
	/* Without -no-sparse, it records whether a file had holes, which copies do not keep. */
	if (m->recipe->reproducible)
		add(m, "-mkfs-time", m->epoch, "-all-time", m->epoch, "-no-sparse", NULL);
	if (m->recipe->all_root)
		add(m, "-all-root", NULL);
	add_users_options(m);
}

static void ext4_command(struct mkfs *m)
{
	/* The margins are for reserved inodes, bitmaps, backups and extent trees. */
	uintmax_t inodes = m->survey.inodes + m->survey.inodes / 50 + 64;
	uintmax_t blocks = m->survey.ext4_blocks + inodes * EXT4_INODE / EXT4_BLOCK;

	add(m, "mke2fs", "-q", "-F", "-t", "ext4", "-T", "default", "-b", "4096", "-I", "256",
	    "-m", "0", "-O", "^has_journal,^resize_inode", "-N", xasprintf("%ju", inodes),
	    "-U", m->uuid, "-E", xasprintf("hash_seed=%s,nodiscard,lazy_itable_init=0", m->uuid),
	    "-d", m->folder, NULL);
	add_users_options(m);
	add(m, m->image, xasprintf("%ju", blocks + blocks / 50 + 256), NULL);
}

static const struct kind {
	const char *name, *package;
	void (*command)(struct mkfs *m);
} kinds[] = {
	{ "erofs", "erofs-utils", erofs_command },
	{ "squashfs", "squashfs-tools", squashfs_command },
	{ "ext4", "e2fsprogs", ext4_command },
};

static const struct kind *find_kind(const char *name)
{
	for (size_t i = 0; i < countof(kinds); i++)
		if (!strcmp(name, kinds[i].name))
			return &kinds[i];
	die_usage(EXIT_PARAMS, "--fs is erofs, squashfs or ext4");
}

static _Noreturn void become_mkfs(const struct mkfs *m, int image)
{
	int nothing = open("/dev/null", O_RDWR);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(nothing, STDIN_FILENO);
	dup2(nothing, STDOUT_FILENO);
	fcntl(image, F_SETFD, 0);

	setenv("PATH", xasprintf("%s:/usr/sbin:/sbin", getenv("PATH") ?: "/usr/bin:/bin"), 1);
	/* mke2fs sorts names by the locale. */
	setenv("LC_ALL", "C", 1);
	/* Each program, and each of its versions, reads this in its own way. */
	unsetenv("SOURCE_DATE_EPOCH");
	if (m->recipe->reproducible)
		setenv("E2FSPROGS_FAKE_TIME", m->recipe->epoch ? m->epoch : "1", 1);
	execvp(m->argv[0], (char **)m->argv);
	_exit(NOT_FOUND);
}

static void run_mkfs(const struct mkfs *m, const struct kind *kind, int image)
{
	pid_t child, ended;
	blkcnt_t shown = 0;
	struct stat st;
	int status;

	/* If this is ignored, the child's status is lost. */
	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child)
		become_mkfs(m, image);
	if (child < 0)
		die(EXIT_PARAMS, errno, "cannot run %s", m->argv[0]);

	progress_start(m->argv[0], 0);
	while (!(ended = waitpid(child, &status, WNOHANG))) {
		usleep(POLL_MICROSECONDS);
		if (!fstat(image, &st) && st.st_blocks > shown) {
			progress_add((st.st_blocks - shown) * S_BLKSIZE);
			shown = st.st_blocks;
		}
	}
	progress_stop();
	if (ended > 0 && WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND)
		die(EXIT_PARAMS, 0, "cannot run %s: install %s, or choose another --fs", m->argv[0],
		    kind->package);
	if (ended < 0 || status)
		die(EXIT_PARAMS, 0, "%s failed, so %s is unchanged; if the disk is full, make room",
		    m->argv[0], m->recipe->image);
}

/* Builds at one time, of folders with the same names, modes and sizes, get the same UUID. */
static void choose_uuid(struct mkfs *m)
{
	u8 seed[DIGEST_SIZE];
	uuid_t uuid;

	blake3_update(&m->survey.names, m->epoch, strlen(m->epoch));
	blake3_final(&m->survey.names, seed);
	if (m->recipe->reproducible)
		derive_uuid(uuid, "file system", seed);
	else
		uuid_generate_random(uuid);
	uuid_unparse_lower(uuid, m->uuid);
}

/* Write the file system to the start of @out's draft, which is empty. */
void make_filesystem(const struct recipe *recipe, const struct output *out)
{
	const struct kind *kind = find_kind(recipe->fs ?: kinds[0].name);
	struct mkfs m = {
		.recipe = recipe,
		.folder = realpath(recipe->source, NULL),
		.image = xasprintf("/proc/self/fd/%d", out->fd),
		.epoch = xasprintf("%" PRIu64, recipe->epoch),
	};

	if (!m.folder)
		die(EXIT_PARAMS, errno, "cannot read %s", recipe->source);
	if (access(m.image, W_OK))
		die(EXIT_PARAMS, errno, "mkfs cannot reach the draft of %s: is /proc mounted?",
		    recipe->image);
	survey_folder(&m.survey, m.folder);
	choose_uuid(&m);
	kind->command(&m);
	run_mkfs(&m, kind, out->fd);
	if (kind->command == ext4_command)
		ext4_tidy(recipe, m.image, &m.survey.top);
}
