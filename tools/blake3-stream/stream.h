/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of blake3-stream.  Whatever fails in them exits with status 1. */
#ifndef STREAM_H
#define STREAM_H

#include <crypto/blake3_stream.h>

#include "output.h"

/* Levels of parents above the lowest chunk of the longest content. */
#define MAX_LEVELS	54

/* The command line.  A file that was not named is NULL. */
struct args {
	u8 hash[BLAKE3_HASH_SIZE];
	u64 start, count;
	const char *input, *output, *outboard;
	char **files;
};

int cmd_hash(const struct args *args);
int cmd_encode(const struct args *args);
int cmd_decode(const struct args *args);
int cmd_decode_slice(const struct args *args);
int cmd_slice(const struct args *args);
int cmd_update(const struct args *args);

/* The shape of the tree over @len bytes. */

static inline unsigned int ceil_log2(u64 n)
{
	return n > 1 ? 64 - __builtin_clzll(n - 1) : 0;
}

static inline u64 left_len(u64 len)
{
	return 1ULL << (ceil_log2(len) - 1);
}

static inline u64 parents_size(u64 len)
{
	return len ? (len - 1) / BLAKE3_CHUNK_SIZE * BLAKE3_PARENT_SIZE : 0;
}

/* input.c */

/**
 * struct input - a file or pipe that is read forwards
 * @name: for messages
 * @fd: the descriptor
 * @seekable: whether it is a regular file or a block device
 * @base: if so, where its position stood when it was opened: our offset 0
 * @size: and how many bytes follow that
 * @pos: offset of the byte after those in @buf
 * @ahead: how much the last read asked for; 0 after a seek
 * @buf: what was read last
 */
struct input {
	const char *name;
	int fd;
	bool seekable;
	u64 base, size, pos;
	size_t ahead;
	u8 *buf;
};

/* NULL and "-" are standard input.  input_try() returns a negative errno value. */
int input_try(struct input *in, const char *path);
void input_open(struct input *in, const char *path);
void input_close(struct input *in);
/* Refill the empty @src, seeking past its skip if possible.  False at the end. */
bool input_fill(struct input *in, struct blake3_source *src);
/* Read bytes that must be there. */
void input_pread(const struct input *in, void *buf, size_t len, u64 offset);
_Noreturn void die_cut_short(const struct input *in);

/* result.c */

/* NULL and "-" are standard output.  It must be neither input; @other may be NULL. */
void open_result(struct output *out, const char *path, const struct input *in,
		 const struct input *other);

/* tree.c */

/* What a subtree hashes to: under a parent, and if it is all the content. */
struct digest {
	u8 cv[BLAKE3_HASH_SIZE];
	u8 root[BLAKE3_HASH_SIZE];
};

/* Where the nodes of a tree go: to @out from @pos on, or nowhere if it is NULL. */
struct sink {
	const struct output *out;
	u64 pos;
	bool with_chunks;
};

struct digest hash_parent(const void *parent);
/* Whether @in is better read by position than as a stream. */
bool has_usable_size(const struct input *in);
/* Hash the subtree over @len bytes at @offset of a seekable input. */
struct digest encode_subtree(const struct input *in, u64 offset, u64 len, struct sink sink);
/* The same for all of an input that has a usable size. */
struct digest encode_file(const struct input *in, struct sink sink);
/* Encode any input and return its length.  The sink must be readable too. */
u64 encode_stream(const struct input *in, struct sink sink);

/* journal.c */

/**
 * struct journal - what an update overwrites and cannot compute again
 * @magic: set by journal_init()
 * @hash: the hash before the update
 * @start: the edit's offset, little-endian
 * @count: its length, little-endian
 * @cvs: the old values of the largest subtrees inside the edit, from the left.
 *	 Only those in use are stored.
 */
struct journal {
	char magic[8];
	u8 hash[BLAKE3_HASH_SIZE];
	u64 start, count;
	u8 cvs[2 * MAX_LEVELS][BLAKE3_HASH_SIZE];
};

enum journal_kind {
	JOURNAL_NONE,
	JOURNAL_UNFINISHED,
	JOURNAL_FINISHED,
};

/* In all of these, the outboard proper ends at @end. */
void journal_init(struct journal *journal, const struct args *args);
/* Fill in @journal->cvs if this same update has been run before. */
enum journal_kind journal_find(const struct output *outboard, u64 end, struct journal *journal);
void journal_begin(const struct output *outboard, u64 end, const struct journal *journal,
		   unsigned int ncvs);
void journal_finish(const struct output *outboard, u64 end, const struct journal *journal,
		    unsigned int ncvs);

#endif /* STREAM_H */
