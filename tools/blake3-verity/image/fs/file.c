// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A tree of files in memory, and digests of their contents. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "fs.h"

struct file *file_new(u32 mode)
{
	struct file *file = xalloc(sizeof(*file));

	file->mode = mode;
	return file;
}

/* @dir may be NULL. */
struct file *file_child(const struct file *dir, const char *name)
{
	const struct map_entry *entry = dir ? map_find(&dir->entries, name) : NULL;

	return entry ? entry->file : NULL;
}

/* Symbolic links are not followed. */
struct file *file_find(struct file *top, const char *path)
{
	char *copy = xasprintf("%s", path), *rest = copy, *name;

	while ((name = strsep(&rest, "/")))
		if (*name && strcmp(name, "."))
			top = file_child(top, name);
	free(copy);
	return top;
}

/* This replaces any entry of that name. */
void file_link(struct file *dir, const char *name, struct file *file)
{
	map_add(&dir->entries, name)->file = file;
}

/* The entry in which @inodes keeps the file with these numbers. */
struct map_entry *inode_entry(struct map *inodes, u64 device, u64 inode)
{
	char name[40];

	snprintf(name, sizeof(name), "%" PRIx64 " %" PRIx64, device, inode);
	return map_add(inodes, name);
}

/* Whether an attribute is in no namespace of Linux, as are those of macOS. */
bool is_foreign(const char *name)
{
	return !matches("@(user|trusted|security|system).*", name);
}

/* Whether it is in a namespace that all three file systems have. */
bool is_ordinary(const struct map_entry *xattr)
{
	return matches("@(user|trusted|security).*", xattr->name);
}

/*
 * A digest covers the blocks that hold more than zeros, and their places.  So it is the same
 * wherever a copy has its holes, and a reader may skip those by adding to @sum->offset.
 */
void sum_start(struct sum *sum)
{
	blake3_init(&sum->data);
	blake3_init(&sum->places);
	sum->offset = 0;
	sum->blocks = 0;
}

/* Only the last piece may end inside a block. */
void sum_add(struct sum *sum, const u8 *piece, size_t len)
{
	size_t run = 0;

	for (size_t at = 0; at < len; at += FS_BLOCK) {
		size_t size = MIN(len - at, FS_BLOCK);
		u64 place = htole64(sum->offset + at);

		if (is_zero(piece + at, size)) {
			blake3_update(&sum->data, piece + run, at - run);
			run = at + size;
		} else {
			blake3_update(&sum->places, &place, sizeof(place));
			sum->blocks++;
		}
	}
	blake3_update(&sum->data, piece + run, len - run);
	sum->offset += len;
	progress_add(len);
}

void sum_finish(struct sum *sum, struct file *file)
{
	blake3_final(&sum->data, file->digest);
	blake3_update(&sum->places, file->digest, BLAKE3_HASH_SIZE);
	blake3_final(&sum->places, file->digest);
	file->blocks = sum->blocks;
	file->has_digest = true;
}

void file_sum_source(struct file *file)
{
	int fd = open(file->source, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	static u8 piece[PIECE_SIZE];
	struct sum sum;

	if (fd < 0)
		die(1, errno, "cannot read %s", file->source);
	sum_start(&sum);
	while (sum.offset < file->size) {
		off_t data = lseek(fd, sum.offset, SEEK_DATA);
		ssize_t want, got;

		if (data < 0 && errno == ENXIO)
			break;
		if (data > 0)
			sum.offset = MIN((u64)data, file->size) / FS_BLOCK * FS_BLOCK;
		want = MIN(file->size - sum.offset, sizeof(piece));
		got = pread_full(fd, piece, want, sum.offset);
		if (got < 0)
			die(1, got, "cannot read %s", file->source);
		if (got < want)
			die(1, 0, "%s shrank while it was being read", file->source);
		sum_add(&sum, piece, got);
	}
	sum_finish(&sum, file);
	close(fd);
}
