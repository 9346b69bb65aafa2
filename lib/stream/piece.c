// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Hashing a piece, which is a subtree that fits in a CPU's cache.  It goes level
 * by level, which keeps the lanes full, and is laid out in pre-order afterwards.
 *
 * A work buffer holds a piece of content, its encoding, and all its chaining values.
 */
#include "lib/stream/shape.h"

#define BLAKE3_SHORTEST_PIECE	(BLAKE3_PIECE_GROUPS * BLAKE3_CHUNK_SIZE)
/* The chunks, and the levels above them in two of the largest groups. */
#define BLAKE3_PIECE_LEVELS	12

/* The last value of a level with an odd count is carried up as it is. */
struct blake3_levels {
	u8 (*cvs[BLAKE3_PIECE_LEVELS])[BLAKE3_HASH_SIZE];
	unsigned int count[BLAKE3_PIECE_LEVELS];
	unsigned int top;
	const u8 *in;
	size_t len;
};

uint64_t blake3_stored_size(const struct blake3_stored_tree *tree)
{
	if (!blake3_shape_valid(tree))
		return UINT64_MAX;
	return blake3_root(tree).pos + blake3_subtree_size(tree, tree->len);
}

size_t blake3_piece_size(const struct blake3_stored_tree *tree)
{
	return tree->group_size < BLAKE3_SHORTEST_PIECE ? BLAKE3_SHORTEST_PIECE :
							  2 * (size_t)tree->group_size;
}

/* No piece has more parents than this many bytes, or more values on all its levels. */
static size_t blake3_nodes_room(const struct blake3_stored_tree *tree)
{
	return (blake3_piece_size(tree) / BLAKE3_CHUNK_SIZE + BLAKE3_PIECE_LEVELS) *
	       BLAKE3_PARENT_SIZE;
}

size_t blake3_work_size(const struct blake3_stored_tree *tree)
{
	return 2 * (blake3_piece_size(tree) + blake3_nodes_room(tree));
}

static unsigned int blake3_group_level(const struct blake3_stored_tree *tree)
{
	return fls64(tree->group_size / BLAKE3_CHUNK_SIZE) - 1;
}

/* Hash up to level @most, or until one value is left.  Empty content has none. */
static void blake3_hash_levels(struct blake3_levels *levels, const struct blake3_stored_tree *tree,
			       struct blake3_range range, const u8 *in, u8 *work, unsigned int most)
{
	u8 (*cvs)[BLAKE3_HASH_SIZE] = (void *)(work + blake3_work_size(tree) -
					       blake3_nodes_room(tree));
	unsigned int n = DIV_ROUND_UP(range.count, BLAKE3_CHUNK_SIZE), level = 0;

	memset(cvs, 0, BLAKE3_HASH_SIZE);
	blake3_hash_chunks(in, range.count, range.start / BLAKE3_CHUNK_SIZE, cvs);
	for (;; cvs += n, n -= n / 2, level++) {
		levels->cvs[level] = cvs;
		levels->count[level] = n;
		if (n <= 1 || level == most)
			break;
		blake3_hash_parents(cvs, n / 2, cvs + n);
		if (n % 2)
			memcpy(cvs[n + n / 2], cvs[n - 1], BLAKE3_HASH_SIZE);
	}
	levels->top = level;
	levels->in = in;
	levels->len = range.count;
}

static void blake3_hash_as_root(const struct blake3_levels *levels, u8 hash[BLAKE3_HASH_SIZE])
{
	if (levels->top)
		blake3_hash_root(levels->cvs[levels->top - 1], hash);
	else
		blake3(levels->in, levels->len, hash);
}

/* Write node @index of @level, and all below it, at @out.  Return the end. */
static u8 *blake3_lay_out(const struct blake3_stored_tree *tree, const struct blake3_levels *levels,
			  unsigned int level, unsigned int index, u8 *out)
{
	if (level <= blake3_group_level(tree)) {
		size_t offset = (size_t)index * tree->group_size;
		size_t len = min_t(size_t, levels->len - offset, tree->group_size);

		if (tree->format != BLAKE3_TREE_COMBINED || !len)
			return out;
		return (u8 *)memcpy(out, levels->in + offset, len) + len;
	}
	level--;
	if (2 * index + 1 == levels->count[level])
		return blake3_lay_out(tree, levels, level, 2 * index, out);
	memcpy(out, levels->cvs[level] + 2 * index, BLAKE3_PARENT_SIZE);
	out = blake3_lay_out(tree, levels, level, 2 * index, out + BLAKE3_PARENT_SIZE);
	return blake3_lay_out(tree, levels, level, 2 * index + 1, out);
}

static bool blake3_locate_piece(const struct blake3_stored_tree *tree, struct blake3_range range,
				struct blake3_stored_node *node)
{
	size_t size = blake3_piece_size(tree);

	if (!blake3_groups_valid(tree) || range.count > size)
		return false;
	if (tree->len != BLAKE3_UNKNOWN_LENGTH)
		return blake3_shape_valid(tree) && blake3_locate(tree, range, node);
	node->pos = blake3_unarranged_pos(tree, range.start);
	return !(range.start % size);
}

int blake3_encode_piece(const struct blake3_stored_tree *tree, struct blake3_range range,
			const void *in, void *work, struct blake3_piece *piece)
{
	u8 *encoded = (u8 *)work + blake3_piece_size(tree), *end;
	struct blake3_stored_node node;
	struct blake3_levels levels;

	if (!blake3_locate_piece(tree, range, &node))
		return -EINVAL;
	blake3_hash_levels(&levels, tree, range, in, work, BLAKE3_PIECE_LEVELS - 1);
	piece->range = range;
	memcpy(piece->cv, levels.cvs[levels.top], BLAKE3_HASH_SIZE);
	blake3_hash_as_root(&levels, piece->hash);
	if (!tree->storage.write)
		return 0;

	end = blake3_lay_out(tree, &levels, levels.top, 0, encoded);
	return blake3_write(&tree->storage, encoded, end - encoded, node.pos);
}

int blake3_hash_groups(const struct blake3_stored_tree *tree, struct blake3_range range,
		       const void *in, void *work, uint8_t cvs[][BLAKE3_HASH_SIZE])
{
	struct blake3_levels levels;

	if (!blake3_shape_valid(tree) || range.count > blake3_piece_size(tree) ||
	    !blake3_contains(blake3_root(tree).range, range) || range.start % tree->group_size ||
	    (range.count % tree->group_size && blake3_end(range) != tree->len))
		return -EINVAL;

	blake3_hash_levels(&levels, tree, range, in, work, blake3_group_level(tree));
	if (tree->len <= tree->group_size && range.count == tree->len)
		blake3_hash_as_root(&levels, cvs[0]);
	else
		memcpy(cvs, levels.cvs[levels.top], levels.count[levels.top] * BLAKE3_HASH_SIZE);
	return 0;
}
