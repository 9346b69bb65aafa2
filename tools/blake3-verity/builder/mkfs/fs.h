/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Making a file system from a folder or a tar archive, and proving that it holds them.
 *
 * mkfs.c goes down this list:
 *
 *   folder.c	reads a folder into a tree of struct file, or
 *   archive.c	unpacks an archive into one, with decompress.c, tar.c, pax.c and acl.c
 *   stage.c	shows such a tree to mkfs as a folder, with the library in preload/
 *   erofs.c, squashfs.c, ext4.c
 *		run the system's mkfs, and read its image back into a second tree
 *   compare.c	fails the build unless the two trees agree
 *
 * They share these:
 *
 *   file.c	the trees, and the digests of contents
 *   map.c	the names in a directory, and the attributes of a file
 *   probe.c	says which file system some data is
 *   run.c	runs other programs
 *   cleanup.c	ends those programs and removes the scratch folder, however the build ends
 *
 * The folder uses nothing of the program but tools/lib.  A call that fails ends the program with
 * a message and status 1.
 */
#ifndef FS_H
#define FS_H

#include <sys/sysmacros.h>
#include <sys/xattr.h>
/* The C library's header must come first. */
#include <linux/xattr.h>
#include <uuid/uuid.h>

#include "output.h"

/**
 * struct fs_params - what to make
 * @source: the path of the folder, or the name of the archive
 * @type: "erofs", "squashfs" or "ext4"; NULL is erofs
 * @options: the user's own words for mkfs
 * @all_root: root is to own every file
 * @reproducible: the same input must give the same bytes
 * @epoch: if so, the time of every file
 */
struct fs_params {
	const char *source, *type;
	struct words options;
	bool all_root, reproducible;
	u64 epoch;
};

struct probe {
	bool found;
	u64 block_size;		/* the largest that its device may have; 0 for any */
	char uuid[UUID_STR_LEN];
};

/* Return NULL if @fd holds something other than a tar archive. */
struct tar *tar_open(int fd, const char *name);
/* Pack @tar, or the folder if that is NULL, into the draft of @out, which is empty. */
void make_filesystem(const struct fs_params *params, struct tar *tar, const struct output *out);
/* This refuses a file system that is cut short. */
void probe_filesystem(struct probe *fs, int fd, const char *name);

/* The rest is private to this folder. */

#define FS_BLOCK	4096
#define PIECE_SIZE	(256 * KiB)

/* A name, and either the @file that it has in a directory, or the @value of an attribute. */
struct map_entry {
	char *name;
	struct file *file;
	void *value;
	size_t size;
	struct map_entry *next;
};

/* A set of entries with different names.  All zeros is the empty one. */
struct map {
	void *tree;
	struct map_entry *first;
	size_t count;
};

/* checkpatch: ignore MACRO_ARG_REUSE,MACRO_ARG_PRECEDENCE */
#define for_each_entry(pos, map) for (struct map_entry *pos = (map)->first; pos; pos = pos->next)

/**
 * struct file - an inode of any type.  Hard links are entries that share one.
 * @size: of a regular file or a symbolic link
 * @blocks: how many pieces of FS_BLOCK bytes hold more than zeros
 * @digest: of the contents, if @has_digest
 * @target: of a symbolic link
 * @entries: of a directory
 * @source: the path at which the contents can be read
 * @ctime: when @source last changed
 * @counted: prepare_tree() has seen it under another name
 * @staged: its first path in the scratch folder
 * @in_image: the file that was read back for it
 */
struct file {
	u32 mode, uid, gid;
	struct timespec mtime;
	dev_t rdev;
	u64 size, blocks;
	u8 digest[BLAKE3_HASH_SIZE];
	bool has_digest, counted;
	char *target;
	struct map xattrs, entries;

	char *source, *staged;
	struct timespec ctime;
	const struct file *in_image;
};

/* What an option for mkfs is meant to change, so that the image may differ in it. */
enum {
	MAY_OMIT = 1, MAY_CHOWN = 2, MAY_CHMOD = 4, MAY_TOUCH = 8, MAY_RELABEL = 16,
	MAY_UNLINK = 32, MAY_ADD = 64, MAY_REPLACE = 128,
	MAY_EDIT = MAY_OMIT | MAY_ADD | MAY_REPLACE
};

struct option_effect {
	const char *option;	/* a pattern for matches() */
	unsigned int may;
};

/**
 * struct mkfs - one run of mkfs
 * @tar: the archive, or NULL
 * @name: of the image, for messages
 * @top: the input
 * @folder: where mkfs finds it
 * @image: the path at which mkfs finds @fd, the draft
 * @hint: if not NULL, what to say if mkfs fails
 * @foreign: the name of an attribute that was left out, if any was
 * @may: what the user's options allow
 * @inodes: the number of files
 * @blocks: at most so many blocks of FS_BLOCK bytes hold their contents and attributes
 */
struct mkfs {
	const struct fs_type *type;
	const struct fs_params *params;
	struct tar *tar;
	const char *name;
	struct file *top;
	char *folder, *image, *epoch, *hint, *foreign;
	char uuid[UUID_STR_LEN];
	int fd;
	unsigned int may;
	u64 inodes, blocks;
	struct words command;
};

/**
 * struct fs_type - a kind of file system
 * @package: the one that has its programs
 * @make: run mkfs
 * @read: read the image back, after putting right what mkfs has no option for
 * @effects: ends with an empty one
 */
struct fs_type {
	const char *name, *package;
	void (*make)(struct mkfs *m);
	struct file *(*read)(struct mkfs *m);
	const struct option_effect *effects;
};

extern const struct fs_type erofs_type, squashfs_type, ext4_type;

static inline bool is_dots(const char *name)
{
	return !strcmp(name, ".") || !strcmp(name, "..");
}

/* All three store a device's number in these 32 bits, with the major inside the minor. */
static inline dev_t decode_device(u32 stored)
{
	return makedev(stored >> 8 & 0xfff, (stored & 0xff) | (stored >> 12 & ~0xff));
}

/* map.c */
struct map_entry *map_find(const struct map *map, const char *name);
struct map_entry *map_add(struct map *map, const char *name);
void map_set(struct map *map, const char *name, const void *value, size_t size);
void map_sort(struct map *map);
void map_clear(struct map *map);

/* file.c */

/* Fill @buf with a file's contents.  If a hole is known to follow, return its end, or else 0. */
typedef u64 read_fn(void *arg, void *buf, size_t len, u64 offset);

struct file *file_new(u32 mode);
struct file *file_child(const struct file *dir, const char *name);
struct file *file_find(struct file *top, const char *path);
void file_link(struct file *dir, const char *name, struct file *file);
struct map_entry *inode_entry(struct map *inodes, u64 device, u64 inode);
bool is_foreign(const char *name);
bool in_common_namespace(const struct map_entry *xattr);
void file_hash(struct file *file, read_fn *read_piece, void *arg);
void file_hash_source(struct file *file);

/* acl.c */
bool is_acl(const struct map_entry *xattr);
void acl_tidy(struct map_entry *acl);
bool acl_only_grants(const struct map_entry *acl);
void acl_import(struct file *file, const char *member, const char *xattr, char *text,
		struct file *top);

/* folder.c */
struct file *folder_read(const char *path);
void folder_check_unchanged(const struct file *file);

/* decompress.c.  @offset counts the bytes that have come out. */
struct stream {
	const char *name;
	int fd;
	struct stat st;
	struct archive *reader;
	bool compressed, empty;
	u64 offset;
};

void stream_open(struct stream *in, int fd, const char *name);
size_t stream_read(struct stream *in, void *buf, size_t len);
void stream_read_full(struct stream *in, void *buf, size_t len);
bool stream_drain(struct stream *in);
void stream_close(struct stream *in);
_Noreturn void refuse_damaged(const struct stream *in, const char *why);

/* tar.c */

/**
 * struct member - one member of an archive
 * @in: where its data comes next
 * @file: all but its contents and ACLs; NULL if it is a hard link to @link
 * @map: for each region of its data, the offset in the file and then the size
 * @records: its own pax records
 * @global: those of the last global header
 */
struct member {
	struct stream *in;
	char *path, *link;
	struct file *file;
	u64 *map;
	size_t map_size;
	struct map records, global;
};

const struct member *tar_next(struct tar *tar);

/* pax.c */
void pax_parse(struct member *member, bool global, char *text, size_t size);
const char *pax_text(const struct member *member, const char *key);
u64 pax_decimal(const struct member *member, const char *text);
u64 pax_number(const struct member *member, const char *key, u64 otherwise);
struct timespec pax_mtime(const struct member *member, time_t otherwise);
void pax_xattrs(struct member *member, struct file *file);
void add_to_sparse_map(struct member *member, u64 number);
_Noreturn void refuse_member(const struct member *member, const char *why);
_Noreturn void refuse_malformed(const struct member *member, const char *what);

/* archive.c */
struct file *archive_unpack(struct tar *tar);

/* cleanup.c */
extern pid_t child_group;

void cleanup_start(void);
void cleanup_finish(void);
const char *scratch_folder(void);

/* stage.c */
extern const char preload_start[], preload_end[];

void stage(struct mkfs *m);

/* run.c */
__attribute__((sentinel)) void add_words(struct mkfs *m, ...);
void add_users_options(struct mkfs *m);
bool has_option(const struct mkfs *m, const char *pattern);
void set_environment(void);
void set_variable(const char *name, const char *value);
pid_t start_program(struct mkfs *m, int output);
void wait_for_program(struct mkfs *m, pid_t child);
void run_mkfs(struct mkfs *m);
_Noreturn void refuse_irreproducible(const char *option);
_Noreturn void refuse_unreadable(const struct mkfs *m, const char *why);

/* compare.c */
void compare(const struct mkfs *m, const char *path, struct file *want, const struct file *got);

#endif /* FS_H */
