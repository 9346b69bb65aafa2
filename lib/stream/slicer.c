// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Cutting a slice: the nodes in pre-order, without the subtrees outside a range.
 */
#include "lib/stream/shape.h"

int blake3_slicer_init(struct blake3_slicer *slicer, const struct blake3_stored_tree *tree,
		       struct blake3_range range, uint8_t header[BLAKE3_HEADER_SIZE])
{
	/* Every slice has a group: the one at its start, or else the last. */
	u64 end = tree->len - !!tree->len, first = min(range.start, end);

	if (!blake3_shape_valid(tree))
		return -EINVAL;
	*slicer = (struct blake3_slicer){
		.tree	= *tree,
		.first	= first,
		.last	= first + min(range.count - !!range.count, end - first),
		.node	= blake3_root(tree).range,
		.pos	= blake3_root(tree).pos,
	};
	memcpy(header, &(u64){ htole64(tree->len) }, BLAKE3_HEADER_SIZE);
	return 0;
}

bool blake3_slicer_next(struct blake3_slicer *slicer, struct blake3_range *span, bool *in_content)
{
	const struct blake3_stored_tree *tree = &slicer->tree;
	struct blake3_stored_node node = { .range = slicer->node, .pos = slicer->pos };
	u64 end = blake3_end(node.range);

	if (slicer->done)
		return false;
	if (blake3_is_leaf(tree, node.range)) {
		*in_content = tree->format != BLAKE3_TREE_COMBINED;
		*span = (struct blake3_range){ *in_content ? node.range.start : node.pos,
					       node.range.count };
		slicer->done = end > slicer->last || !end;
		/* The next node is the largest that starts where this one ends. */
		node.pos += blake3_subtree_size(tree, node.range.count);
		node.range = (struct blake3_range){ end, min(end & -end, tree->len - end) };
	} else {
		*in_content = false;
		*span = (struct blake3_range){ node.pos, BLAKE3_PARENT_SIZE };
		node = blake3_child(tree, node, blake3_is_on_the_right(node.range, slicer->first));
	}
	slicer->node = node.range;
	slicer->pos = node.pos;
	return true;
}
