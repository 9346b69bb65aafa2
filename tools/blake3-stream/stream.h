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

/* @other may be NULL. */
void refuse_input_as_output(const struct output *out, const struct input *in,
			    const struct input *other);
/* NULL and "-" are standard output.  It must be neither input. */
void open_result(struct output *out, const char *path, const struct input *in,
		 const struct input *other);

/* stored.c */

/* The shape that the command line gives a tree.  It has no storage. */
struct blake3_stored_tree tree_shape(const struct args *args, bool combined, u64 len);
/* The length of the content for a tree with no header.  @content may be NULL. */
u64 iroh_length(const struct args *args, const struct input *content);
/* Exit if @in has just the size of another shape of tree.  @content may be NULL. */
void check_shape(const struct args *args, const struct input *in, bool combined,
		 const struct input *content);

/* A seekable outboard or output, as the library reads and writes it. */
struct stored {
	struct blake3_stored_tree tree;
	struct input in;
	const struct output *out;
	/* What was read last. */
	u64 at;
	size_t len;
	u8 buf[64 * KiB];
};

/* Take the length from the header of @stored->in, which is open, or else from @len. */
void stored_examine(struct stored *stored, const struct args *args, u64 len);
/* The hash that an outboard claims.  It must have more than one group. */
void stored_root(const struct stored *stored, u8 hash[BLAKE3_HASH_SIZE]);
/* Write to @out, and read from there. */
struct blake3_storage stored_output(struct stored *stored, const struct output *out);

/* tree.c */

/* Whether @in is better read by position than as a stream. */
bool has_usable_size(const struct input *in);
/* Encode one subtree of a seekable input, on all CPUs. */
struct blake3_piece encode_subtree(const struct input *in, const struct blake3_stored_tree *tree,
				   struct blake3_range range);
/* The same for all of an input that has a usable size. */
struct blake3_piece encode_file(const struct input *in, const struct blake3_stored_tree *tree);
/* Encode any input.  The tree's storage must be readable too. */
void encode_stream(const struct input *in, struct blake3_stored_tree *tree);

/* ranges.c: the list that verify and diff print */

void ranges_begin(bool json);
/* One that continues the last, in the same @state, joins it.  @state may be NULL. */
void ranges_add(struct blake3_range range, const char *state);
/* Return the exit status. */
int ranges_end(void);

/* journal.c */

/**
 * struct journal - what an update overwrites and cannot compute again
 * @args: the update
 * @old_len: the length of the content before it
 * @new_len: and after it
 * @cvs: the old values of the largest subtrees inside the edits, from the left
 * @ncvs: how many of those are in use
 */
struct journal {
	const struct args *args;
	u64 old_len, new_len;
	u8 (*cvs)[BLAKE3_HASH_SIZE];
	size_t ncvs;
};

/* In all of these, the outboard proper ends at @end. */

/* Whether a journal follows, or what a power cut has left of one. */
bool journal_follows(const struct input *outboard, u64 end, u64 content_len);
/* Whether what follows is short enough to be a journal whose blocks were never written. */
bool journal_may_follow(const struct input *outboard, u64 end, u64 content_len);
/* These two fill in @journal->old_len and @journal->cvs if this same update has run before. */
bool journal_find_unfinished(const struct output *outboard, u64 end, struct journal *journal);
bool journal_find_finished(const struct output *outboard, struct journal *journal);
void journal_begin(const struct output *outboard, u64 end, const struct journal *journal);
void journal_keep(const struct output *outboard, const struct journal *journal);

#endif /* STREAM_H */
