// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Showing a tree of files to mkfs as a folder, without root.
 *
 * Only root can make devices, give files away or set most attributes.  So the folder holds
 * stand-ins: directories, and for every other file a symbolic link, which leads to the contents
 * if there are any.  A library that is preloaded into mkfs answers lstat(), llistxattr() and
 * lgetxattr() with what each stands for.  Unlike fakeroot, it needs no daemon, takes attributes
 * of any size, and works inside fakeroot.  If a mkfs gets past it, the comparison afterwards fails.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fs.h"
#include "preload/facts.h"

#define OPEN_FOLDERS	16

/* The program carries the library, so that the two always match. */
asm(".pushsection .rodata\n"
	".globl preload_start, preload_end\n"
	"preload_start: .incbin \"" PRELOAD_LIBRARY "\"\n"
	"preload_end: .popsection");

static char *scratch;
static pid_t remover;
static int lifeline = -1;

static int remove_one(const char *path, const struct stat *st, int kind, struct FTW *where)
{
	remove(path);
	return 0;
}

/* The pipe closes when the program ends, even by SIGKILL. */
static _Noreturn void remove_when_closed(int pipe)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	dup2(pipe, STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
	_exit(nftw(scratch, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS));
}

void scratch_remove(void)
{
	if (lifeline < 0)
		return;
	close(lifeline);
	lifeline = -1;
	waitpid(remover, NULL, 0);
}

/* A folder that only this user can enter, and that goes when the program does. */
const char *scratch_folder(void)
{
	const char *parent = getenv("TMPDIR");
	int ends[2];

	if (scratch)
		return scratch;
	if (!parent || !*parent)
		parent = access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
	scratch = xasprintf("%s/blake3-verity.XXXXXX", realpath(parent, NULL) ?: parent);
	if (pipe2(ends, O_CLOEXEC) || !mkdtemp(scratch))
		die(EXIT_PARAMS, errno, "cannot make a folder in %s: set TMPDIR", parent);
	remover = fork();
	if (!remover)
		remove_when_closed(ends[0]);
	if (remover < 0) {
		rmdir(scratch);
		die(EXIT_PARAMS, errno, "cannot start a process");
	}
	close(ends[0]);
	lifeline = ends[1];
	atexit(scratch_remove);
	return scratch;
}

struct stage {
	char *(*rename)(const struct file *dir, const char *name);
	struct facts *facts;
	FILE *xattrs;
	size_t top_len;
};

static void add_fact(struct stage *s, const struct file *file, struct stat st)
{
	struct fact *fact = &s->facts->files[s->facts->count++];

	st.st_mode = file->mode;
	st.st_uid = file->uid;
	st.st_gid = file->gid;
	st.st_rdev = file->rdev;
	st.st_size = file->size;
	st.st_blocks = howmany(file->size, S_BLKSIZE);
	st.st_atim = file->mtime;
	st.st_ctim = file->mtime;
	st.st_mtim = file->mtime;
	/* mke2fs looks for further names only if there may be some. */
	st.st_nlink = 2;
	*fact = (struct fact){ .st = st, .xattrs_start = ftell(s->xattrs) };
	for (struct xattr *xattr = file->xattrs; xattr->name; xattr++) {
		uint32_t size = xattr->size;

		fwrite(xattr->name, strlen(xattr->name) + 1, 1, s->xattrs);
		fwrite(&size, sizeof(size), 1, s->xattrs);
		fwrite(xattr->value, size, 1, s->xattrs);
	}
	fact->xattrs_end = ftell(s->xattrs);
}

/* Each call makes a new name in a directory that we made, so none can lead elsewhere. */
static void stage_file(struct stage *s, struct file *file, char *path)
{
	const char *target = file->target ?: S_ISREG(file->mode) ? file->source : "nothing";
	struct stat st;

	if ((file->staged ? link(file->staged, path) :
	     S_ISDIR(file->mode) ? mkdir(path, 0700) : symlink(target, path)) || lstat(path, &st))
		die(EXIT_PARAMS, errno, "cannot unpack %s into %s", path + s->top_len, scratch);
	if (file->staged) {
		free(path);
		return;
	}
	file->staged = path;
	add_fact(s, file, st);
	for (struct child *entry = file->entries; entry->name; entry++) {
		char *other = s->rename ? s->rename(file, entry->name) : NULL;

		stage_file(s, entry->file, xasprintf("%s/%s", path, other ?: entry->name));
		free(other);
	}
}

static int memory_file(const void *data, size_t len)
{
	int fd = memfd_create("blake3-verity", MFD_CLOEXEC);
	int err = fd < 0 ? errno : write_full(fd, data, len);

	if (err)
		die(EXIT_PARAMS, err, "cannot make room for a file in memory");
	return fd;
}

/* Set @m->folder and @m->facts.  @rename may be NULL, and may return NULL to keep a name. */
void stage(struct mkfs *m, char *(*rename)(const struct file *dir, const char *name))
{
	size_t size = sizeof(struct facts) + m->inodes * sizeof(struct fact), xattrs_size;
	char *xattrs;
	struct stage s = { rename, xalloc(size), open_memstream(&xattrs, &xattrs_size), 0 };

	m->folder = xasprintf("%s/files", scratch_folder());
	s.top_len = strlen(m->folder);
	if (s.xattrs)
		stage_file(&s, m->top, m->folder);
	if (!s.xattrs || ferror(s.xattrs) || fclose(s.xattrs))
		die(EXIT_MEMORY, 0, "out of memory");
	qsort(s.facts->files, s.facts->count, sizeof(struct fact), fact_order);
	size = sizeof(struct facts) + s.facts->count * sizeof(struct fact);
	s.facts = xresize(s.facts, 1, size + xattrs_size);
	memcpy((void *)s.facts + size, xattrs, xattrs_size);
	m->facts = memory_file(s.facts, size + xattrs_size);
	free(s.facts);
	free(xattrs);
}

/* Call it in the process that is about to become mkfs. */
void stage_preload(const struct mkfs *m)
{
	int library = memory_file(preload_start, preload_end - preload_start);

	setenv("LD_PRELOAD", xasprintf("/proc/self/fd/%d %s", dup(library),
				       getenv("LD_PRELOAD") ?: ""), 1);
	setenv(FACTS_VARIABLE, xasprintf("/proc/self/fd/%d", dup(m->facts)), 1);
}
