/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * BLAKE3: making, cutting, comparing and updating stored trees, in userspace.
 *
 * None of these calls allocates memory or does I/O of its own.  Those that return
 * an int give 0, a negative errno value, or the first error of a callback.  See
 * Documentation/streaming.rst for the formats.
 *
 * checkpatch: ignore PREFER_KERNEL_TYPES
 */
#ifndef _CRYPTO_BLAKE3_TREE_H
#define _CRYPTO_BLAKE3_TREE_H

#include <crypto/blake3_stream.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Content is shorter than 2^63 bytes, so a tree has at most this many levels of parents. */
#define BLAKE3_MAX_LEVELS	53

/* The length of content that is still arriving; see blake3_encode_arrange(). */
#define BLAKE3_UNKNOWN_LENGTH	UINT64_MAX

/* A piece has at most this many groups. */
#define BLAKE3_PIECE_GROUPS	256

/**
 * struct blake3_storage - bytes that the caller keeps, such as a file
 * @read: read all of @len bytes at @offset, and return 0 or a negative value
 * @write: the same for writing.  A tree that has none is only hashed.
 * @sync: wait until all earlier writes are safe from a power cut; may be NULL
 * @arg: the first argument of all three
 */
struct blake3_storage {
	int (*read)(void *arg, void *buf, size_t len, uint64_t offset);
	int (*write)(void *arg, const void *buf, size_t len, uint64_t offset);
	int (*sync)(void *arg);
	void *arg;
};

/**
 * enum blake3_tree_format - what a stored tree holds, all in pre-order
 * @BLAKE3_TREE_COMBINED: the header, the parents and the groups
 * @BLAKE3_TREE_OUTBOARD: the header and the parents
 * @BLAKE3_TREE_IROH: the parents alone
 */
enum blake3_tree_format {
	BLAKE3_TREE_COMBINED,
	BLAKE3_TREE_OUTBOARD,
	BLAKE3_TREE_IROH,
};

/**
 * struct blake3_stored_tree - a tree, and where it is kept
 * @storage: its bytes
 * @len: length of the content, which the caller takes from the header if it has one
 * @group_size: bytes under each leaf, a power of two from 1 KiB to 1 MiB
 * @format: its format
 */
struct blake3_stored_tree {
	struct blake3_storage storage;
	uint64_t len;
	uint32_t group_size;
	enum blake3_tree_format format;
};

/**
 * struct blake3_range - a part of the content
 * @start: position of its first byte
 * @count: number of bytes
 */
struct blake3_range {
	uint64_t start;
	uint64_t count;
};

/**
 * blake3_stored_size() - compute how many bytes a tree takes
 * @tree: the tree, whose storage is not used
 *
 * Return: The size, or %UINT64_MAX if the length or the group size is not valid.
 */
uint64_t blake3_stored_size(const struct blake3_stored_tree *tree);

/**
 * blake3_piece_size() - get the amount of content that is encoded at a time
 * @tree: the tree, of which only the group size counts
 *
 * Return: 256 KiB, or two groups if that is more.
 */
size_t blake3_piece_size(const struct blake3_stored_tree *tree);

/**
 * blake3_work_size() - get the size of the work buffer that some calls need
 * @tree: the tree, of which only the group size counts
 *
 * A piece of content may lie at the start of the buffer.  Each thread needs its own.
 *
 * Return: A little over twice the size of a piece.
 */
size_t blake3_work_size(const struct blake3_stored_tree *tree);

/**
 * blake3_encode() - write a whole tree
 * @tree: the tree
 * @content: the content
 * @work: a work buffer
 * @hash: receives the plain BLAKE3 hash of the content
 */
int blake3_encode(const struct blake3_stored_tree *tree, const struct blake3_storage *content,
		  void *work, uint8_t hash[BLAKE3_HASH_SIZE]);

/**
 * struct blake3_piece - a subtree that has been encoded
 * @range: its content
 * @cv: its chaining value
 * @hash: the hash, if it is all of the content
 */
struct blake3_piece {
	struct blake3_range range;
	uint8_t cv[BLAKE3_HASH_SIZE];
	uint8_t hash[BLAKE3_HASH_SIZE];
};

/**
 * blake3_encode_piece() - write the nodes of one piece, on any thread and in any order
 * @tree: the tree
 * @range: a subtree that is no longer than a piece
 * @in: its content
 * @work: a work buffer
 * @piece: receives the result, for blake3_encoder_add()
 *
 * Return: 0, -EINVAL if @range is no such subtree, or another error.
 */
int blake3_encode_piece(const struct blake3_stored_tree *tree, struct blake3_range range,
			const void *in, void *work, struct blake3_piece *piece);

/**
 * struct blake3_encoder - the parents above the pieces
 * @result: the whole subtree, once its last piece has been added
 */
struct blake3_encoder {
	struct blake3_piece result;
	/* private: */
	const struct blake3_stored_tree *tree;
	uint64_t next;
	unsigned int depth;
	struct blake3_piece stack[BLAKE3_MAX_LEVELS];
};

/**
 * blake3_encoder_init() - start to join pieces
 * @encoder: the encoder to set up
 * @tree: the tree, which must last as long as @encoder
 * @range: all of the content, or one subtree
 */
void blake3_encoder_init(struct blake3_encoder *encoder, const struct blake3_stored_tree *tree,
			 struct blake3_range range);

/**
 * blake3_encoder_add() - take the next piece, and write the parents that it completes
 * @encoder: the encoder
 * @piece: a whole piece, unless it is the last.  Empty content is one empty piece.
 *
 * The last piece of the whole content also writes the header.
 *
 * Return: 0, -EINVAL if @piece is not the next, or another error.
 */
int blake3_encoder_add(struct blake3_encoder *encoder, const struct blake3_piece *piece);

/**
 * blake3_encode_arrange() - finish a tree whose length was not known at first
 * @tree: the tree, which now has its length, and whose storage can be read
 * @last: the last piece
 * @work: a work buffer
 * @hash: receives the hash
 *
 * Where a node goes depends on the length.  While that is %BLAKE3_UNKNOWN_LENGTH,
 * blake3_encode_piece() writes the pieces end to end, and no encoder is needed.
 * This call moves them to their places, and adds the rest.
 */
int blake3_encode_arrange(const struct blake3_stored_tree *tree, const struct blake3_piece *last,
			  void *work, uint8_t hash[BLAKE3_HASH_SIZE]);

/**
 * struct blake3_slicer - the parts of a tree and its content that make up a slice
 */
struct blake3_slicer {
	/* private: */
	struct blake3_stored_tree tree;
	uint64_t first, last;
	struct blake3_range node;
	uint64_t pos;
	bool done;
};

/**
 * blake3_slicer_init() - start to cut a slice
 * @slicer: the slicer to set up
 * @tree: the tree, whose storage is not used
 * @range: the content wanted, as for blake3_decoder_init()
 * @header: receives the bytes with which the slice begins
 *
 * Return: 0, or -EINVAL.
 */
int blake3_slicer_init(struct blake3_slicer *slicer, const struct blake3_stored_tree *tree,
		       struct blake3_range range, uint8_t header[BLAKE3_HEADER_SIZE]);

/**
 * blake3_slicer_next() - say which bytes come next in a slice
 * @slicer: the slicer
 * @span: receives their place, which in each source only moves forward
 * @in_content: receives true if they are in the content, or false if in the tree
 *
 * The caller copies the bytes.  Nothing is verified.
 *
 * Return: true, or false at the end of the slice.
 */
bool blake3_slicer_next(struct blake3_slicer *slicer, struct blake3_range *span, bool *in_content);

/**
 * struct blake3_prover - chaining values from a stored tree, checked against its hash
 * @fault: after -EBADMSG, the offset in the tree of the parent that did not match
 */
struct blake3_prover {
	uint64_t fault;
	/* private: */
	const struct blake3_stored_tree *tree;
	uint8_t hash[BLAKE3_HASH_SIZE];
	bool have_hash;
	unsigned int depth;
	struct {
		struct blake3_range range;
		uint64_t pos;
		bool matches;
		uint8_t halves[2][BLAKE3_HASH_SIZE];
	} path[BLAKE3_MAX_LEVELS];
};

/**
 * blake3_prover_init() - start to read a tree
 * @prover: the prover to set up
 * @tree: the tree, which must last as long as @prover
 * @hash: the trusted hash, or NULL to check only that the tree agrees with its own root
 */
void blake3_prover_init(struct blake3_prover *prover, const struct blake3_stored_tree *tree,
			const uint8_t *hash);

/**
 * blake3_prove() - get the value that a subtree must have
 * @prover: the prover, which reads each parent once if it is asked from left to right
 * @range: a subtree, such as one group
 * @cv: receives its chaining value, or the hash if it is all of the content
 *
 * The tree's length is proved only when the last group is found to have its value.
 *
 * Return: 0, -EBADMSG if a parent above @range is damaged, -EINVAL if @range is no
 * subtree, or another error.
 */
int blake3_prove(struct blake3_prover *prover, struct blake3_range range,
		 uint8_t cv[BLAKE3_HASH_SIZE]);

/**
 * blake3_hash_groups() - compute the values of groups, to compare with blake3_prove()
 * @tree: the tree, whose storage is not used
 * @range: whole groups, no longer than a piece.  The content's last group may be short.
 * @in: their content
 * @work: a work buffer
 * @cvs: receives one value for each group.  Empty content has one group.
 *
 * Return: 0, or -EINVAL.
 */
int blake3_hash_groups(const struct blake3_stored_tree *tree, struct blake3_range range,
		       const void *in, void *work, uint8_t cvs[][BLAKE3_HASH_SIZE]);

/**
 * blake3_diff() - find where two contents differ, from their trees alone
 * @a: a prover for one tree
 * @b: a prover for the other, which has the same group size
 * @found: called for each range, from left to right; anything but 0 stops the search
 * @arg: its first argument
 *
 * Subtrees that are equal are not read.  A range is made of whole groups, and does not
 * touch the next.  What only the longer content has is reported too.  So is content of
 * one group, for which a tree holds nothing, unless both provers have the same hash.
 *
 * Return: 0, -EBADMSG if a tree is damaged, -EINVAL, or another error.
 */
int blake3_diff(struct blake3_prover *a, struct blake3_prover *b,
		int (*found)(void *arg, struct blake3_range range), void *arg);

/* Room for this many values is enough to save what an update of @n ranges overwrites. */
#define BLAKE3_SAVED_VALUES(n)	(2 * BLAKE3_MAX_LEVELS * ((size_t)(n) + 2))

/**
 * struct blake3_updater - bringing an outboard up to date with its content
 * @tree: the outboard as it is stored
 * @content: the content, after the edits
 * @old_len: its length before them.  That is @tree->len, except when an update that
 *	     changed the length is resumed on its own result.
 * @new_len: its length now
 * @edits: the ranges that were edited, in any order.  They are sorted and merged in place.
 * @nedits: how many there are
 * @work: a work buffer
 * @encode: if not NULL, it encodes the subtrees that changed, perhaps on several threads.
 *	    Its first argument is that of @content.
 * @before: if it has a read(), the content with the edits undone: the old bytes inside the
 *	    edits and past a cut, and the present bytes everywhere else
 * @whole_groups: accept all of each group that was touched or cut, as it now stands
 * @nsaved: after a check, the number of values that were saved
 * @fault: after -EBADMSG or -EDOM, the offset of the parent or the group at fault
 * @fault_in_content: whether that is a group
 *
 * The caller zeroes it and sets the members up to @whole_groups, once for each check.
 */
struct blake3_updater {
	const struct blake3_stored_tree *tree;
	struct blake3_storage content;
	uint64_t old_len, new_len;
	struct blake3_range *edits;
	size_t nedits;
	void *work;
	int (*encode)(void *arg, const struct blake3_stored_tree *tree, struct blake3_range range,
		      struct blake3_piece *result);
	struct blake3_storage before;
	bool whole_groups;

	size_t nsaved;
	uint64_t fault;
	bool fault_in_content;
	/* private: */
	bool have_witness, checked;
	uint64_t tail;
	struct blake3_range witness;
	uint8_t kept[BLAKE3_HASH_SIZE];
};

/**
 * blake3_updater_check() - check all that an update relies on, and write nothing
 * @updater: the update
 * @hash: the hash from before the edits.  With NULL, the tree is only checked against its
 *	  own root, and cannot be written.
 * @saved: receives the values that will be overwritten; see BLAKE3_SAVED_VALUES().  To
 *	   survive an interruption, store them before you write.
 *
 * The tree cannot show which bytes of a group have changed.  So the edits must cover all of
 * each group that they touch, and all that is left of a group that was cut.  With
 * @updater->before they need not, because the rest of those groups is checked.  The call then
 * saves nothing, and also accepts a tree that the same update has partly or wholly written.
 *
 * Return: 0, -EBADMSG, -EINVAL, or another error.  -ERANGE means that the content has
 * grown, and that there are edits but they do not cover all the growth.  -EDOM means that
 * they cover only a part of the group at @updater->fault.
 */
int blake3_updater_check(struct blake3_updater *updater, const uint8_t *hash,
			 uint8_t saved[][BLAKE3_HASH_SIZE]);

/**
 * blake3_updater_resume() - check a tree that the same update has partly or wholly written
 * @updater: the update
 * @hash: the hash from before the edits
 * @saved: what blake3_updater_check() saved.  It need not be trusted.
 *
 * Return: As blake3_updater_check().
 */
int blake3_updater_resume(struct blake3_updater *updater, const uint8_t hash[BLAKE3_HASH_SIZE],
			  uint8_t saved[][BLAKE3_HASH_SIZE]);

/**
 * blake3_updater_write() - write the new tree
 * @updater: an update that has been checked
 * @to: where to write all of it, or NULL to change the stored tree in place.  A change of
 *	length moves most nodes, so it cannot be made in place.
 * @hash: receives the new hash
 *
 * The root is written last, with a sync before it and after it.
 *
 * Return: 0, -EBADMSG if the tree has changed since the check, -EINVAL, or another error.
 */
int blake3_updater_write(struct blake3_updater *updater, const struct blake3_storage *to,
			 uint8_t hash[BLAKE3_HASH_SIZE]);

#ifdef __cplusplus
}
#endif

#endif /* _CRYPTO_BLAKE3_TREE_H */
