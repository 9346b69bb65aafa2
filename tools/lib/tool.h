/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the programs share: messages, text, I/O, a progress bar and threads.
 * A call that can fail returns a negative errno value, unless it says otherwise.
 * A file that includes this header need not repeat the includes below.
 */
#ifndef TOOL_H
#define TOOL_H

#include <crypto/blake3.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;

#define KiB	((size_t)1 << 10)
#define MiB	((size_t)1 << 20)

#define countof(array)	(sizeof(array) / sizeof(*(array)))
#define __printf(a, b)	__attribute__((__format__(__printf__, a, b)))

/* message.c */

/* Begin main() with it: a write that fails then returns an error, never a signal. */
void tool_init(void);

/* The exit status when memory runs out or standard output fails; 1 unless set. */
extern int status_no_memory, status_no_output;
/* If it is set, die() and die_usage() pass their message to it before they exit. */
extern void (*on_failure)(const char *message);
/* If it is set, it may overwrite secrets in each message before anyone sees that. */
extern void (*censor)(char *message);

/*
 * Print "program: message" on stderr, then ": strerror(err)" unless @err is 0;
 * its sign is ignored.  Control characters are escaped, so any name is safe.
 */
__printf(2, 3) void complain(int err, const char *fmt, ...);
__printf(3, 4) _Noreturn void die(int status, int err, const char *fmt, ...);
/* Complain, point to --help and exit. */
__printf(2, 3) _Noreturn void die_usage(int status, const char *fmt, ...);

/* Exit with a message if any write to stdout has failed so far. */
void check_stdout(void);
/* Flush and check stdout, then return @status: end main() with it. */
int finish(int status);

/* Return what an allocator gave, or exit if that is NULL. */
void *allocated(void *p);
/* These exit if memory runs out.  xalloc() gives zeroed memory, for free(). */
void *xalloc(size_t size);
void *xresize(void *array, size_t count, size_t size);
__printf(1, 2) char *xasprintf(const char *fmt, ...);
/* Add to *@text, which may be NULL.  @separator goes between the old and the new. */
__printf(3, 4) void append(char **text, const char *separator, const char *fmt, ...);

static inline void free_variable(void *variable)
{
	free(*(void **)variable);
}

/* Free the pointers of a declaration when their scope ends.  Each needs an initializer. */
#define __autofree	__attribute__((__cleanup__(free_variable)))

/* A command, or the values of an option that may be repeated.  NULL follows the last word. */
struct words {
	const char **words;
	size_t count;
};

static inline void words_add(struct words *list, const char *word)
{
	list->words = xresize(list->words, list->count + 2, sizeof(*list->words));
	list->words[list->count++] = word;
	list->words[list->count] = NULL;
}

static inline bool is_zero(const void *buf, size_t len)
{
	return !len || (!*(const u8 *)buf && !memcmp(buf, buf + 1, len - 1));
}

/* For qsort() and tsearch(), with items that begin with a u64. */
static inline int compare_numbers(const void *a, const void *b)
{
	u64 first = *(const u64 *)a, second = *(const u64 *)b;

	return (first > second) - (first < second);
}

/* Make a UUID of the random kind from @seed, and another for each @purpose. */
static inline void derive_uuid(u8 uuid[16], const char *purpose, const u8 seed[BLAKE3_HASH_SIZE])
{
	struct blake3_ctx ctx;

	blake3_init_key(&ctx, seed);
	blake3_update(&ctx, purpose, strlen(purpose));
	blake3_xof(&ctx, 0, uuid, 16);
	uuid[6] = (uuid[6] & 0x0f) | 0x40;
	uuid[8] = (uuid[8] & 0x3f) | 0x80;
}

/* secrets.c */

/* Overwrite the secrets in @word, and keep them out of all later messages. */
char *hide_word(char *word);
/* Do so for each argument, and return a copy of @argv as it was. */
char **hide_secrets(int argc, char **argv);
/* Return the true copy of @value, which is an argument, the end of one, or NULL. */
char *with_secrets(const char *value);

/* text.c */

/* @out takes 2 * @len digits and a NUL, and is returned. */
char *hex_encode(char *out, const void *in, size_t len);
/* The same for a hash.  The text lasts until the caller's block ends. */
#define digest_hex(hash) hex_encode((char[2 * BLAKE3_HASH_SIZE + 1]) {}, hash, BLAKE3_HASH_SIZE)
/* Decode 2 * @len digits of either case.  What follows them is not looked at. */
bool hex_decode(void *out, const char *in, size_t len);
/* Decimal digits and nothing else. */
bool parse_u64(const char *text, u64 *value);
/* Skip a UTF-8 byte-order mark. */
char *skip_bom(char *text);
/* Write a name with its control characters as \xNN. */
void put_printable(const char *text, FILE *out);

static inline bool begins_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* @pattern is as in bash with extglob. */
static inline bool matches(const char *text, const char *pattern)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH);
}

/* io.c */

/* The readers return less than @len only at the end of the file. */
ssize_t read_full(int fd, void *buf, size_t len);
ssize_t pread_full(int fd, void *buf, size_t len, u64 offset);
int write_full(int fd, const void *buf, size_t len);
int pwrite_full(int fd, const void *buf, size_t len, u64 offset);
/* Read a whole file of under @size bytes and add a NUL; -EFBIG if it is longer. */
ssize_t read_small_file(const char *path, void *buf, size_t size);
/* The size of a regular file or block device; -EISDIR or -ESPIPE for others. */
int file_size(int fd, u64 *size);
/* Where temporary files go: $TMPDIR, or /var/tmp if that can take @size bytes, or else /tmp. */
const char *temp_folder(u64 size);

/* input.c: which file is which, and whether it has changed */

/* Two nodes of one block device count as the same file.  A mode of 0 stands for no file. */
bool same_inode(const struct stat *a, const struct stat *b);
/* Whether @fd is open on the file that @st describes. */
bool is_open_on(int fd, const struct stat *st);
/* Let no output overwrite this file.  If @st is NULL, @name is looked up, and may be NULL too. */
void protect_input(const char *name, const struct stat *st);
/* Exit if the output @name, which @st describes, is a file that was protected. */
void refuse_input(const char *name, const struct stat *st);
void refuse_input_as_stdout(void);
/* Whether a regular file has been written to since @before was taken. */
bool file_changed(int fd, const struct stat *before);
/* Exit if it has. */
void require_unchanged(int fd, const struct stat *before, const char *name);

/* progress.c: one bar, on stderr if that is a terminal, after half a second */

/* Seconds on the monotonic clock. */
double seconds(void);
/* @total is in bytes, 0 if unknown. */
void progress_start(const char *label, u64 total);
/* Any thread may call it. */
void progress_add(u64 bytes);
void progress_stop(void);
/* Keep the bar off the screen between these two, to print whole lines. */
void progress_pause(void);
void progress_resume(void);

/* pipeline.c */

/**
 * struct pipeline - jobs that start in order, run side by side and end in order
 * @next: describe the next job in @job, which is zeroed, or return false if
 *	  there is none.  One call at a time.
 * @work: do the job.  It follows @next on the same thread, with @buf unchanged.
 * @done: take the job's result; nonzero stops the pipeline.  One call at a
 *	  time, in the order of @next, but perhaps while @next runs.  @buf is
 *	  free for use, and no longer holds what @work left there.
 * @job_size: size of a job; up to 16 exist for each thread
 * @buf_size: size of each thread's buffer, which is page-aligned
 * @threads: the most threads to use, 0 for one on each CPU.  It is capped at
 *	     64, and so that the buffers take no more than 32 MiB.
 */
struct pipeline {
	bool (*next)(void *arg, void *job, void *buf);
	void (*work)(void *arg, void *job, void *buf);
	int (*done)(void *arg, void *job, void *buf);
	size_t job_size;
	size_t buf_size;
	unsigned int threads;
};

/* Return 0, or the value with which @done stopped it. */
int pipeline_run(const struct pipeline *pipeline, void *arg);

#endif /* TOOL_H */
