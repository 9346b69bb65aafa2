/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The shape of a stored tree, which follows from its length and its group size.
 */
#ifndef _BLAKE3_SHAPE_H
#define _BLAKE3_SHAPE_H

#include <blake3_compat.h>
#include <crypto/blake3_tree.h>

/**
 * struct blake3_stored_node - where a parent or a group is stored
 * @range: the content below it
 * @pos: its position in the stored tree
 * @cv_pos: the position of its chaining value, in its parent.  The root has none.
 */
struct blake3_stored_node {
	struct blake3_range range;
	u64 pos, cv_pos;
};

static inline u64 blake3_end(struct blake3_range range)
{
	return range.start + range.count;
}

static inline bool blake3_contains(struct blake3_range outer, struct blake3_range inner)
{
	return inner.start >= outer.start && inner.count <= outer.count &&
	       inner.start - outer.start <= outer.count - inner.count;
}

static inline bool blake3_groups_valid(const struct blake3_stored_tree *tree)
{
	return tree->format <= BLAKE3_TREE_IROH && is_power_of_2(tree->group_size) &&
	       tree->group_size >= BLAKE3_CHUNK_SIZE && tree->group_size <= BLAKE3_MAX_GROUP_SIZE;
}

/* Below this length, no position can overflow. */
static inline bool blake3_shape_valid(const struct blake3_stored_tree *tree)
{
	return blake3_groups_valid(tree) && tree->len <= INT64_MAX;
}

/* The stored size of a subtree over @len bytes. */
static inline u64 blake3_subtree_size(const struct blake3_stored_tree *tree, u64 len)
{
	u64 parents = (len - !!len) >> (fls64(tree->group_size) - 1);

	return parents * BLAKE3_PARENT_SIZE + (tree->format == BLAKE3_TREE_COMBINED ? len : 0);
}

static inline struct blake3_stored_node blake3_root(const struct blake3_stored_tree *tree)
{
	return (struct blake3_stored_node){
		.range.count	= tree->len,
		.pos		= tree->format == BLAKE3_TREE_IROH ? 0 : BLAKE3_HEADER_SIZE,
	};
}

static inline bool blake3_is_leaf(const struct blake3_stored_tree *tree, struct blake3_range range)
{
	return range.count <= tree->group_size;
}

/* The left child of a parent has the largest power of two of bytes that is less than all. */
static inline u64 blake3_left_len(u64 len)
{
	return 1ULL << (fls64(len - 1) - 1);
}

static inline struct blake3_stored_node blake3_child(const struct blake3_stored_tree *tree,
						     struct blake3_stored_node node, bool right)
{
	u64 left = blake3_left_len(node.range.count);

	node.cv_pos = node.pos + right * BLAKE3_HASH_SIZE;
	node.pos += BLAKE3_PARENT_SIZE;
	if (right) {
		node.pos += blake3_subtree_size(tree, left);
		node.range.start += left;
		node.range.count -= left;
	} else {
		node.range.count = left;
	}
	return node;
}

static inline bool blake3_is_on_the_right(struct blake3_range parent, u64 offset)
{
	return offset >= parent.start + blake3_left_len(parent.count);
}

/* Find the node over @range, or return false if there is none. */
static inline bool blake3_locate(const struct blake3_stored_tree *tree, struct blake3_range range,
				 struct blake3_stored_node *node)
{
	*node = blake3_root(tree);
	while (node->range.count > range.count && !blake3_is_leaf(tree, node->range))
		*node = blake3_child(tree, *node, blake3_is_on_the_right(node->range, range.start));
	return node->range.start == range.start && node->range.count == range.count;
}

/* Where the piece at @offset lies while the length is unknown, and the pieces are end to end. */
static inline u64 blake3_unarranged_pos(const struct blake3_stored_tree *tree, u64 offset)
{
	size_t size = blake3_piece_size(tree);

	return blake3_root(tree).pos + offset / size * blake3_subtree_size(tree, size);
}

static inline int blake3_read(const struct blake3_storage *from, void *buf, size_t len, u64 offset)
{
	return len ? from->read(from->arg, buf, len, offset) : 0;
}

static inline int blake3_write(const struct blake3_storage *to, const void *buf, size_t len,
			       u64 offset)
{
	return len && to->write ? to->write(to->arg, buf, len, offset) : 0;
}

static inline int blake3_write_header(const struct blake3_stored_tree *tree)
{
	u64 header = htole64(tree->len);

	return blake3_write(&tree->storage, &header, blake3_root(tree).pos, 0);
}

/* encoder.c */
int blake3_build_subtree(const struct blake3_stored_tree *tree,
			 const struct blake3_storage *content, struct blake3_range range,
			 void *work, struct blake3_piece *result);

#endif /* _BLAKE3_SHAPE_H */
