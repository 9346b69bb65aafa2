/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef SUM_H
#define SUM_H

#include <sys/stat.h>

#include "tool.h"

enum { EXIT_FAILED = 1, EXIT_USAGE };

/* Extendable output is made this many bytes at a time. */
#define OUTPUT_PIECE	(4 * KiB)

extern struct options {
	struct blake3_ctx start;	/* the mode, with no input */
	const char *algorithm;		/* the same for the kernel: a name, and a key or NULL */
	const void *key;
	size_t key_len;
	u64 length, seek, threads;
	size_t longest;			/* the longest hash in the list that is audited */
	bool check, kernel, no_mmap, no_names, raw, tag, zero, binary;
	bool quiet, status, ignore_missing, json;
	bool recursive, one_file_system;
	const char *audit, *files_from;
	char **excludes;
	size_t nr_excludes;
	int home;			/* the working directory before --directory */
	const char *stdin_use;		/* what took standard input, if anything has */
	bool names_may_wait;		/* they come from a pipe or a terminal */
} opt;

/* What a folder holds besides regular files.  Lists store these letters, as find has them. */
#define ALL_KINDS	"lbcpsdL"
enum {
	KIND_LINK = 'l', KIND_BLOCK = 'b', KIND_CHAR = 'c', KIND_FIFO = 'p', KIND_SOCKET = 's',
	KIND_FOLDER = 'd',	/* one in which the walk has found nothing */
	KIND_LOOP = 'L',	/* a folder that is mounted inside itself */
};

/* One file, from its name to its hash. */
struct item {
	char *name;		/* NULL for a bad line of a list, which keeps its turn */
	char *label;		/* --check: the name as the list has it, or the line's fault */
	u8 *expected;
	size_t expected_len;
	bool walked;		/* it was found in a folder, and must be a regular file */
	char kind;		/* if it is none; then @digest is that of its record */
	const char *left_out;	/* why it is not hashed, if that is no failure */

	int err;
	const char *failure;	/* with or without @err */
	struct blake3_ctx *ctx;
	u8 digest[BLAKE3_HASH_SIZE];	/* the result, if there is no @ctx */

	int fd;
	bool stream;
	bool uncached;		/* some of it had to come from the device */
	u64 size, planned, hashed;
};

/* Hash all that @next gives, and pass each to @report in the same order. */
void hash_items(struct item *(*next)(void), void (*report)(const struct item *item));
void item_output(const struct item *item, u64 offset, u8 *out, size_t len);

/* In constant time, since a keyed hash is a MAC. */
bool item_matches(const struct item *item, const u8 *expected, size_t len);
void item_free(struct item *item);
void complain_of_item(const struct item *item);
void note_left_out(const char *name, const char *why);

/* These take a NULL-terminated list of names, and return the exit status. */
int print_sums(const char *const *names);
int check_lists(const char *const *names);
int audit_folders(const char *const *names);

/* file.c.  A piece is as much as stays in the CPU's cache between the read and the hash. */
#define PIECE		(128 * KiB)
#define BATCH_FILES	64
#define BUFFER_SIZE	(2 * PIECE)

/* Set item->fd, which is -1 if there is nothing to read. */
void open_item(struct item *item);
void start_context(struct item *item);
/* Hash from the file's position to its end. */
void read_to_end(struct item *item, u8 *buf);
void close_item(struct item *item);
/* All of that for up to BATCH_FILES files, with one open at a time. */
void hash_batch(struct item *const items[], size_t count, u8 buf[BUFFER_SIZE]);

/* pieces.c */
#define MOST_PIECES	32

/* A part of a file, as @count subtrees of @each bytes. */
struct run {
	u64 offset;
	size_t count, each;
	struct blake3_subtree subtrees[MOST_PIECES];
};

void pieces_init(void);
/* Hash a run of pieces.  It may come back as one subtree, or shorter if the file ended. */
void hash_pieces(const struct item *item, struct run *run, u8 *buf);

/* names.c */
void names_start(const char *const *names);
struct item *names_next(void);
/* Keep one more open file out of the walk, as standard output is. */
void names_leave_out(int fd);

/* path.c */
/* A copy of @path without "." components and needless slashes. */
char *tidy_path(const char *path);
/* Whether an --exclude pattern matches a tidy path, or a folder on the way to it. */
bool is_excluded(const char *tidy);

/* record.c */
/* Set the kind and the digest of @item, which is a link or a special file. */
void record_describe(struct item *item, const struct stat *st);
/* The tidy form of @name, shortened if a record cannot hold it. */
char *record_key(const char *name);
/* The path that stands for @item in a list. */
char *record_encode(const struct item *item);
/* If the name of @item is such a path, fill in the name, the kind and the digest that it holds. */
void record_decode(struct item *item);

/* lines.c */
/* Return the descriptor, or exit.  "-" is standard input. */
int lines_open(const char *name);
/* The next line without its ending, or NULL.  It lasts until the next call. */
char *lines_next(void);
/* A new string: @fault, with the file's name and the line's number. */
char *lines_locate(const char *fault);
/* Make lines_close() exit with @fault, by which time the earlier lines have had their results. */
void lines_give_up(const char *fault);
void lines_close(void);

/* list.c.  A list is opened with lines_open(), and list_close() says whether it had a checksum. */
struct item *list_next(void);
bool list_close(const char *name);

/* Complain if there is a likely reason why @name, from the list @list, does not exist. */
void explain_missing(const char *name, const char *list);

#endif /* SUM_H */
