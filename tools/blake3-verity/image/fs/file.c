// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A tree of files in memory, and digests of their contents. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "fs.h"

struct file *file_new(u32 mode)
{
	struct file *file = xalloc(sizeof(*file));
	static struct xattr no_xattrs;
	static struct child no_entries;

	*file = (struct file){ .mode = mode, .xattrs = &no_xattrs, .entries = &no_entries };
	return file;
}

/* The place of @name in a sorted array whose items each begin with their name. */
static size_t place_of(const char *name, const void *items, size_t count, size_t size, bool *found)
{
	size_t low = 0, high = count;

	*found = false;
	while (low < high) {
		size_t middle = (low + high) / 2;
		int order = strcmp(name, *(char *const *)(items + middle * size));

		*found |= !order;
		if (order > 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Return that item, which is added if it is new. */
static void *item_for(const char *name, void **items, size_t *count, size_t size)
{
	bool found;
	size_t place = place_of(name, *items, *count, size, &found);
	void *item;

	if (found)
		return *items + place * size;
	if (powerof2(*count))
		*items = xresize(*count ? *items : NULL, 2 * *count + 2, size);
	item = *items + place * size;
	memmove(item + size, item, ((*count)++ - place) * size);
	memset(*items + *count * size, 0, size);
	*(char **)memset(item, 0, size) = xasprintf("%s", name);
	return item;
}

/* @dir may be NULL. */
struct file *file_child(const struct file *dir, const char *name)
{
	size_t place;
	bool found;

	if (!dir)
		return NULL;
	place = place_of(name, dir->entries, dir->nr_entries, sizeof(struct child), &found);
	return found ? dir->entries[place].file : NULL;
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
	void *entries = dir->entries;
	struct child *entry = item_for(name, &entries, &dir->nr_entries, sizeof(*entry));

	dir->entries = entries;
	entry->file = file;
}

struct slot {
	u64 key[2];
	struct file *file;
};

static int by_key(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct slot, file));
}

/* Where *@index, which starts as NULL, keeps the file with these numbers. */
struct file **file_slot(void **index, u64 device, u64 inode)
{
	struct slot *slot = xalloc(sizeof(*slot)), **found;

	*slot = (struct slot){ { device, inode }, NULL };
	found = allocated(tsearch(slot, index, by_key));
	if (*found != slot)
		free(slot);
	return &(*found)->file;
}

const struct xattr *file_xattr(const struct file *file, const char *name)
{
	bool found;
	size_t place = place_of(name, file->xattrs, file->nr_xattrs, sizeof(struct xattr), &found);

	return found ? &file->xattrs[place] : NULL;
}

/* Whether it is in a namespace that all three file systems have. */
bool is_ordinary(const struct xattr *xattr)
{
	return begins_with(xattr->name, XATTR_USER_PREFIX) ||
	       begins_with(xattr->name, XATTR_TRUSTED_PREFIX) ||
	       begins_with(xattr->name, XATTR_SECURITY_PREFIX);
}

void file_set_xattr(struct file *file, const char *name, const void *value, size_t size)
{
	void *xattrs = file->xattrs;
	struct xattr *xattr = item_for(name, &xattrs, &file->nr_xattrs, sizeof(*xattr));

	file->xattrs = xattrs;
	free(xattr->value);
	xattr->value = xalloc(size);
	xattr->size = size;
	if (size)
		memcpy(xattr->value, value, size);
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
