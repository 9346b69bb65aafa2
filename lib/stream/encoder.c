// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Joining pieces into a tree.  The stack holds the subtrees that still wait for
 * a sibling, from the left, so their lengths fall.
 */
#include "lib/stream/shape.h"

void blake3_encoder_init(struct blake3_encoder *encoder, const struct blake3_stored_tree *tree,
			 struct blake3_range range)
{
	encoder->result = (struct blake3_piece){ .range = range };
	encoder->tree = tree;
	encoder->next = range.start;
	encoder->depth = 0;
}

static void blake3_hash_both_ways(struct blake3_piece *piece, const void *parent)
{
	blake3_hash_parents(parent, 1, &piece->cv);
	blake3_hash_root(parent, piece->hash);
}

/* Write the parent of @left and @right, and make @right that parent. */
static int blake3_join(const struct blake3_stored_tree *tree, const struct blake3_piece *left,
		       struct blake3_piece *right)
{
	struct blake3_stored_node node;
	u8 parent[BLAKE3_PARENT_SIZE];

	memcpy(parent, left->cv, BLAKE3_HASH_SIZE);
	memcpy(parent + BLAKE3_HASH_SIZE, right->cv, BLAKE3_HASH_SIZE);
	blake3_hash_both_ways(right, parent);
	right->range.start = left->range.start;
	right->range.count += left->range.count;
	if (!blake3_locate(tree, right->range, &node))
		return -EINVAL;
	return blake3_write(&tree->storage, parent, sizeof(parent), node.pos);
}

int blake3_encoder_add(struct blake3_encoder *encoder, const struct blake3_piece *piece)
{
	const struct blake3_stored_tree *tree = encoder->tree;
	u64 left = blake3_end(encoder->result.range) - encoder->next;
	struct blake3_piece top = *piece;
	bool last = top.range.count == left;

	if (!blake3_shape_valid(tree) || !blake3_contains(blake3_root(tree).range, top.range) ||
	    top.range.start != encoder->next || (!left && tree->len) ||
	    top.range.count != min_t(u64, left, blake3_piece_size(tree)))
		return -EINVAL;

	encoder->next += top.range.count;
	while (encoder->depth &&
	       (last || encoder->stack[encoder->depth - 1].range.count == top.range.count)) {
		int err = blake3_join(tree, &encoder->stack[--encoder->depth], &top);

		if (err)
			return err;
	}
	if (!last) {
		encoder->stack[encoder->depth++] = top;
		return 0;
	}
	encoder->result = top;
	return top.range.count == tree->len ? blake3_write_header(tree) : 0;
}

int blake3_build_subtree(const struct blake3_stored_tree *tree,
			 const struct blake3_storage *content, struct blake3_range range,
			 void *work, struct blake3_piece *result)
{
	struct blake3_range part = { .start = range.start };
	struct blake3_encoder encoder;
	int err;

	blake3_encoder_init(&encoder, tree, range);
	do {
		part.count = min_t(u64, blake3_end(range) - part.start, blake3_piece_size(tree));
		err = blake3_read(content, work, part.count, part.start) ?:
		      blake3_encode_piece(tree, part, work, work, result) ?:
		      blake3_encoder_add(&encoder, result);
		part.start += part.count;
	} while (!err && part.start < blake3_end(range));
	*result = encoder.result;
	return err;
}

int blake3_encode(const struct blake3_stored_tree *tree, const struct blake3_storage *content,
		  void *work, uint8_t hash[BLAKE3_HASH_SIZE])
{
	struct blake3_piece all;
	int err;

	if (!blake3_shape_valid(tree))
		return -EINVAL;
	err = blake3_build_subtree(tree, content, blake3_root(tree).range, work, &all);
	if (!err)
		memcpy(hash, all.hash, BLAKE3_HASH_SIZE);
	return err;
}

/* Move the pieces under @node, and join them.  Every piece moves up, so the last goes first. */
static int blake3_arrange(const struct blake3_stored_tree *tree, struct blake3_stored_node node,
			  const struct blake3_piece *last, void *work, struct blake3_piece *result)
{
	u64 size = blake3_subtree_size(tree, node.range.count);
	struct blake3_piece left;
	int err;

	if (node.range.count > blake3_piece_size(tree))
		return blake3_arrange(tree, blake3_child(tree, node, true), last, work, result) ?:
		       blake3_arrange(tree, blake3_child(tree, node, false), last, work, &left) ?:
		       blake3_join(tree, &left, result);

	err = blake3_read(&tree->storage, work, size,
			  blake3_unarranged_pos(tree, node.range.start));
	if (err)
		return err;
	if (node.range.start == last->range.start) {
		*result = *last;
	} else {
		/* A whole piece has at least two groups, so it begins with its top parent. */
		result->range = node.range;
		blake3_hash_both_ways(result, work);
	}
	return blake3_write(&tree->storage, work, size, node.pos);
}

int blake3_encode_arrange(const struct blake3_stored_tree *tree, const struct blake3_piece *last,
			  void *work, uint8_t hash[BLAKE3_HASH_SIZE])
{
	u64 last_start = (tree->len - !!tree->len) & -(u64)blake3_piece_size(tree);
	struct blake3_piece all;
	int err;

	if (!blake3_shape_valid(tree) || last->range.start != last_start ||
	    blake3_end(last->range) != tree->len)
		return -EINVAL;
	err = blake3_arrange(tree, blake3_root(tree), last, work, &all) ?:
	      blake3_write_header(tree);
	if (!err)
		memcpy(hash, all.hash, BLAKE3_HASH_SIZE);
	return err;
}
