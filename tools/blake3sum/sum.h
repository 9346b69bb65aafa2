/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef SUM_H
#define SUM_H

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
	bool recursive, one_file_system, files_only;
	const char *audit, *files_from;
	struct words excludes;
	struct stat output;		/* standard output, if that is a regular file */
	int home;			/* the working directory before --directory */
	const char *stdin_use;		/* what took standard input, if anything has */
	bool names_may_wait;		/* they come from a pipe or a terminal */
} opt;

enum kind {
	KIND_FILE,
	KIND_LINK, KIND_BLOCK, KIND_CHAR, KIND_FIFO, KIND_SOCKET,
	KIND_FOLDER,	/* one in which the walk has found nothing */
	KIND_LOOP,	/* a folder that is mounted inside itself */
	KIND_FORGED,	/* a record whose MAC is wrong, and which so matches nothing */
};

/* A device's target is "MAJOR:MINOR". */
static inline bool has_target(enum kind kind)
{
	return kind == KIND_LINK || kind == KIND_BLOCK || kind == KIND_CHAR;
}

/* One file, from its name to its hash. */
struct item {
	char *name;		/* NULL for a bad line of a list, which keeps its turn */
	char *label;		/* --check: the name as the list has it, or the line's fault */
	u8 *expected;
	size_t expected_len;
	bool walked;		/* it was found in a folder, and must be a regular file */
	enum kind kind;
	char *target;		/* if the kind has one; @digest and @expected are then its hash */
	const char *left_out;	/* why it is not hashed, if that is no failure */

	int err;
	const char *failure;	/* with or without @err */
	struct blake3_ctx *ctx;
	u8 digest[BLAKE3_HASH_SIZE];	/* the result, if there is no @ctx */

	int fd;
	struct stat st;		/* the file as it was found, and then as it was opened */
	bool stream;
	bool uncached;		/* some of it had to come from the device */
	u64 size, planned, hashed;
};

static inline bool has_content(const struct item *item)
{
	return item->name && !item->kind && !item->err && !item->left_out;
}

/* Hash all that @next gives, and pass each to @report in the same order. */
void hash_items(struct item *(*next)(void), void (*report)(struct item *item));
void item_output(const struct item *item, u64 offset, u8 *out, size_t len);

/* In constant time, since a keyed hash is a MAC. */
bool same_bytes(const u8 *a, const u8 *b, size_t len);
bool item_matches(const struct item *item, enum kind kind, const u8 *expected, size_t len);
void item_free(struct item *item);
void complain_of_item(const struct item *item);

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
/* It fails @item if the file has changed since it was opened. */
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
#define BAD_ESCAPE	"a backslash in a name must be followed by n, r, xNN or a backslash"
/* A copy of @path for a list.  If it will be @quoted, quotes and all control characters go too. */
char *escape_path(const char *path, bool quoted);
bool unescape_path(char *path);
/* A copy of @path without "." components and needless slashes. */
char *tidy_path(const char *path);
/* Whether an --exclude pattern matches @path, or a folder on the way to it. */
bool is_excluded(const char *path);

/* record.c */
/* Look at what has the name of @item, and set its st, kind, target and digest, or its err. */
void record_describe(struct item *item);
void record_print(const struct item *item);
/* KIND_FILE if @line is no record. */
enum kind record_kind(const char *line);
/* Fill in @item, or return what is wrong. */
const char *record_parse(const char *line, struct item *item);

/* old_record.c */
/* If the line of @item is a record of 1.0.0, make @item what that stands for. */
bool old_record_decode(struct item *item);
/* Shorten a tidy path as those records did, if it is long enough for that. */
bool old_record_shorten(char *key);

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
