// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Showing a tree of files to mkfs as a folder, without root.
 *
 * Only root can make devices, give files away or set most attributes.  So the folder holds
 * placeholders, which have only the right contents or link target.  A library that is preloaded
 * into mkfs answers lstat(), llistxattr() and lgetxattr() with what each stands for.  Unlike
 * fakeroot, it needs no daemon, takes attributes of any size, and works inside fakeroot.  If a
 * mkfs gets past it, the comparison afterwards fails.
 */
#include <argz.h>
#include <sys/mman.h>

#include "fs.h"
#include "preload/metadata.h"

/* The program carries the library, so that the two always match. */
asm(".pushsection .rodata\n"
	".globl preload_start, preload_end\n"
	"preload_start: .incbin \"" PRELOAD_LIBRARY "\"\n"
	"preload_end: .popsection");

static void preload(void)
{
	int fd = memfd_create("blake3-verity", 0);
	int err = fd < 0 ? errno : write_full(fd, preload_start, preload_end - preload_start);

	if (err)
		die(1, err, "cannot make room for a file in memory");
	set_variable("LD_PRELOAD",
		     xasprintf("/proc/self/fd/%d %s", fd, getenv("LD_PRELOAD") ?: ""));
}

static void put_record(FILE *metadata, const struct stat *st, const char *name, const void *value,
		       size_t size)
{
	char key[MAX_RECORD_KEY];

	fwrite(key, record_key(key, st, name) + 1, 1, metadata);
	fwrite(&size, sizeof(size), 1, metadata);
	fwrite(value ?: "", size, 1, metadata);
}

static void put_metadata(FILE *metadata, const struct file *file, struct stat st)
{
	__autofree char *names = NULL;
	size_t size = 0;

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
	put_record(metadata, &st, STAT_NAME, &st, sizeof(st));
	for_each_entry(xattr, &file->xattrs) {
		put_record(metadata, &st, xattr->name, xattr->value, xattr->size);
		if (argz_add(&names, &size, xattr->name))
			die(status_no_memory, 0, "out of memory");
	}
	put_record(metadata, &st, LIST_NAME, names, size);
}

static int make_placeholder(const struct mkfs *m, const struct file *file, const char *path)
{
	if (file->staged)
		return link(file->staged, path);
	if (S_ISDIR(file->mode))
		return mkdir(path, 0700);
	if (!S_ISREG(file->mode))
		return symlink(file->target ?: "nothing", path);
	/* An archive's contents are ours to move.  A link to each would take a block. */
	return m->tar ? rename(file->source, path) : symlink(file->source, path);
}

/* Each call makes a new name in a directory that we made, so none can lead elsewhere. */
static void stage_file(const struct mkfs *m, FILE *metadata, struct file *file, char *path)
{
	struct stat st;

	if (make_placeholder(m, file, path) || lstat(path, &st))
		die(1, errno, "cannot unpack %s", path);
	if (file->staged) {
		free(path);
		return;
	}
	file->staged = path;
	put_metadata(metadata, file, st);
	for_each_entry(entry, &file->entries)
		stage_file(m, metadata, entry->file, xasprintf("%s/%s", path, entry->name));
}

/* This sets @m->folder. */
void stage(struct mkfs *m)
{
	char *path = xasprintf("%s/metadata", scratch_folder());
	FILE *metadata = fopen(path, "wxe");

	m->folder = xasprintf("%s/files", scratch_folder());
	if (metadata)
		stage_file(m, metadata, m->top, m->folder);
	if (!metadata || ferror(metadata) || fclose(metadata))
		die(1, errno, "cannot write %s: make room, or set TMPDIR", path);
	set_variable(METADATA_VARIABLE, path);
	preload();
}
