// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A tree of files in memory, and digests of their contents. */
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
	__autofree char *copy = xasprintf("%s", path);

	for (char *rest = copy, *name; (name = strsep(&rest, "/"));)
		if (*name && strcmp(name, "."))
			top = file_child(top, name);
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
	return !matches(name, "@(user|trusted|security|system).*");
}

/* Whether it is in a namespace that all three file systems have. */
bool in_common_namespace(const struct map_entry *xattr)
{
	return matches(xattr->name, "@(user|trusted|security).*");
}

/* Hash the blocks of @piece that hold more than zeros, and their places.  Return how many. */
static size_t hash_piece(struct blake3_ctx *data, struct blake3_ctx *places, const u8 *piece,
			 size_t len, u64 offset)
{
	size_t run = 0, blocks = 0;

	for (size_t at = 0; at < len; at += FS_BLOCK) {
		size_t size = MIN(len - at, FS_BLOCK);
		u64 place = htole64(offset + at);

		if (is_zero(piece + at, size)) {
			blake3_update(data, piece + run, at - run);
			run = at + size;
		} else {
			blake3_update(places, &place, sizeof(place));
			blocks++;
		}
	}
	blake3_update(data, piece + run, len - run);
	return blocks;
}

/* Zeros are left out, so the digest is the same wherever a copy has its holes. */
void file_hash(struct file *file, read_fn *read_piece, void *arg)
{
	struct blake3_ctx data, places;
	static u8 piece[PIECE_SIZE];

	blake3_init(&data);
	blake3_init(&places);
	file->blocks = 0;
	for (u64 offset = 0, hole_end; offset < file->size;) {
		size_t len = MIN(file->size - offset, sizeof(piece));

		hole_end = read_piece(arg, piece, len, offset);
		file->blocks += hash_piece(&data, &places, piece, len, offset);
		progress_add(len);
		offset = MAX(offset + len, hole_end / FS_BLOCK * FS_BLOCK);
	}
	blake3_final(&data, file->digest);
	blake3_update(&places, file->digest, BLAKE3_HASH_SIZE);
	blake3_final(&places, file->digest);
	file->has_digest = true;
}

struct source {
	const struct file *file;
	int fd;
};

static u64 read_source(void *arg, void *buf, size_t len, u64 offset)
{
	const struct source *in = arg;
	ssize_t got = pread_full(in->fd, buf, len, offset);
	off_t data;

	if (got < 0)
		die(1, got, "cannot read %s", in->file->source);
	if ((size_t)got < len)
		die(1, 0, "%s shrank while it was being read", in->file->source);
	data = lseek(in->fd, offset + len, SEEK_DATA);
	return data >= 0 ? (u64)data : errno == ENXIO ? in->file->size : 0;
}

void file_hash_source(struct file *file)
{
	struct source in = { file, open(file->source, O_RDONLY | O_CLOEXEC | O_NONBLOCK) };

	if (in.fd < 0)
		die(1, errno, "cannot read %s", file->source);
	file_hash(file, read_source, &in);
	close(in.fd);
}
