// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reading trusted values from a stored tree.  The path holds the parents from the
 * root down to the last node that was asked for.  Each was compared with the one
 * above it when it was read, and only the lowest can have failed.
 */
#include "lib/stream/shape.h"

void blake3_prover_init(struct blake3_prover *prover, const struct blake3_stored_tree *tree,
			const uint8_t *hash)
{
	prover->fault = 0;
	prover->tree = tree;
	prover->depth = 0;
	prover->have_hash = hash;
	if (hash)
		memcpy(prover->hash, hash, BLAKE3_HASH_SIZE);
}

/* Add the parent at @node to the path.  @want may be NULL for the root. */
static int blake3_push_parent(struct blake3_prover *prover, struct blake3_stored_node node,
			      const u8 *want)
{
	typeof(*prover->path) *step = &prover->path[prover->depth];
	u8 cv[BLAKE3_HASH_SIZE];
	int err;

	err = blake3_read(&prover->tree->storage, step->halves, BLAKE3_PARENT_SIZE, node.pos);
	if (err)
		return err;
	if (prover->depth++)
		blake3_hash_parents(step->halves, 1, &cv);
	else
		blake3_hash_root(step->halves, cv);
	step->range = node.range;
	step->pos = node.pos;
	step->matches = !want || !memcmp(cv, want, sizeof(cv));
	return 0;
}

static bool blake3_is_above(struct blake3_range parent, struct blake3_range range)
{
	return parent.count > range.count && blake3_contains(parent, range);
}

int blake3_prove(struct blake3_prover *prover, struct blake3_range range,
		 uint8_t cv[BLAKE3_HASH_SIZE])
{
	const struct blake3_stored_tree *tree = prover->tree;
	const u8 *want = prover->have_hash ? prover->hash : NULL;
	struct blake3_stored_node node = blake3_root(tree);

	if (!blake3_shape_valid(tree))
		return -EINVAL;
	while (prover->depth && !blake3_is_above(prover->path[prover->depth - 1].range, range))
		prover->depth--;

	for (;;) {
		int err;

		if (prover->depth) {
			typeof(*prover->path) *step = &prover->path[prover->depth - 1];
			bool right = blake3_is_on_the_right(step->range, range.start);

			if (!step->matches) {
				prover->fault = step->pos;
				return -EBADMSG;
			}
			node.range = step->range;
			node.pos = step->pos;
			node = blake3_child(tree, node, right);
			want = step->halves[right];
		}
		if (!blake3_is_above(node.range, range) || blake3_is_leaf(tree, node.range))
			break;
		err = blake3_push_parent(prover, node, want);
		if (err)
			return err;
	}
	if (!want || node.range.start != range.start || node.range.count != range.count)
		return -EINVAL;
	memcpy(cv, want, BLAKE3_HASH_SIZE);
	return 0;
}
