/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of blake3-stream.  Whatever fails in them exits with status 1. */
#ifndef STREAM_H
#define STREAM_H

#include <crypto/blake3_tree.h>

#include "output.h"

#define MAX_EDITS	4096
#define IROH_GROUP_SIZE	(16 * KiB)

/* The command line.  A file that was not named is NULL. */
struct args {
	u8 hash[BLAKE3_HASH_SIZE];
	/* As they were given.  Only update takes more than one. */
	struct blake3_range ranges[MAX_EDITS];
	size_t nranges;
	u64 group_size;
	u64 size;		/* BLAKE3_UNKNOWN_LENGTH without --size */
	u64 other_size;		/* the same, unless diff was given a second one */
	bool iroh, json;
	const char *input, *output, *outboard, *other, *into, *before;
	char **files;
};

int cmd_hash(const struct args *args);
int cmd_encode(const struct args *args);
int cmd_decode(const struct args *args);
int cmd_decode_slice(const struct args *args);
int cmd_slice(const struct args *args);
int cmd_verify(const struct args *args);
int cmd_diff(const struct args *args);
int cmd_update(const struct args *args);

/* input.c */

/**
 * struct input - a file, or a pipe that is read forwards
 * @name: for messages
 * @fd: the descriptor
 * @seekable: whether it is a regular file or a block device
 * @base: if so, where its position stood when it was opened: our offset 0
 * @size: and how many bytes follow that
 * @buf: what was read last
 * @at: its offset
 * @len: and its length
 * @st: the file as it was when it was opened
 */
struct input {
	const char *name;
	int fd;
	bool seekable;
	u64 base, size;
	u8 *buf;
	u64 at;
	size_t len;
	struct stat st;
};

/* NULL and "-" are standard input.  input_try() returns a negative errno value. */
int input_try(struct input *in, const char *path);
/* This one also keeps every output off the file.  @in must last until the command ends. */
void input_open(struct input *in, const char *path);
/* Exit if such a file has changed.  Call this before giving a result, or blaming the content. */
void inputs_check(void);
/* Refill the empty @src, and pass over its skip.  False at the end. */
bool input_fill(struct input *in, struct blake3_source *src);
/* Read bytes that must be there.  Only the second works on several threads, and not on a pipe. */
void input_read(struct input *in, void *buf, size_t len, u64 offset);
void input_pread(const struct input *in, void *buf, size_t len, u64 offset);
struct blake3_storage input_storage(struct input *in);
_Noreturn void die_cut_short(const struct input *in);

/* result.c */

/* NULL and "-" are standard output. */
void open_result(struct output *out, const char *path);
struct blake3_storage output_storage(struct output *out);

/* stored.c */

/* The shape that the command line gives a tree.  It has no storage. */
struct blake3_stored_tree tree_shape(const struct args *args, bool combined, u64 len);
/* The length of the content for a tree with no header. */
u64 iroh_length(const struct args *args, const struct input *content);
/* Exit if @in has just the size of another shape of tree.  @content may be NULL. */
void check_shape(const struct args *args, const struct input *in, bool combined,
		 const struct input *content);
/* The tree in the outboard @in.  Its length is @len only if it has no header. */
struct blake3_stored_tree stored_tree(const struct args *args, struct input *in, u64 len);

/* encode.c */

/* Encode one subtree of the struct input @in, on all CPUs. */
int encode_subtree(void *in, const struct blake3_stored_tree *tree, struct blake3_range range,
		   struct blake3_piece *result);

/* ranges.c: the list that verify and diff print */

void ranges_begin(bool json);
/* One that continues the last, in the same @state, joins it.  @state may be NULL. */
void ranges_add(struct blake3_range range, const char *state);
/* Return the exit status. */
int ranges_end(void);

/* journal.c */

/**
 * struct journal - what an update overwrites and cannot compute again, in little-endian
 * @magic: names the version
 * @hash: the hash from before the update
 * @old_len: the length of the content before it
 * @nranges: the number of ranges
 * @checksum: of the ranges, so that a torn journal does not pass for that of another update
 * @ranges: the edits, as they were given.  The saved values follow, of which --before needs none.
 */
struct journal {
	char magic[8];
	u8 hash[BLAKE3_HASH_SIZE];
	u64 old_len;
	u32 nranges, checksum;
	struct blake3_range ranges[];
};

static inline void *journal_values(struct journal *journal)
{
	return journal->ranges + le32toh(journal->nranges);
}

/* Here the outboard proper ends at @end, the content has @len bytes, and @n values are saved. */

/* Whether a journal follows, or what a power cut has left of one. */
bool journal_follows(const struct input *outboard, u64 end, u64 len);
/* Whether what follows is short enough to be a journal whose blocks were never written. */
bool journal_may_follow(const struct input *outboard, u64 end, u64 len);
struct journal *journal_make(const struct args *args, u64 old_len);
/* These two return the journal of an earlier run of the same update, or NULL. */
struct journal *journal_unfinished(const struct args *args, const struct output *outboard,
				   u64 end, u64 len);
struct journal *journal_finished(const struct args *args, const struct output *outboard, u64 len);
void journal_begin(const struct output *outboard, u64 end, const struct journal *journal, size_t n);
void journal_end(const struct output *outboard, u64 end, const struct journal *journal, size_t n);

#endif /* STREAM_H */
