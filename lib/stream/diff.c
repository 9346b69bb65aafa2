// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Comparing two trees.  We walk down the shorter one.  A subtree that has a power
 * of two of groups is in the other tree too, whatever that one's length.
 */
#include "lib/stream/shape.h"

struct blake3_comparison {
	struct blake3_prover *shorter, *longer;
	struct blake3_range pending;
	int (*found)(void *arg, struct blake3_range range);
	void *arg;
};

static int blake3_report_pending(const struct blake3_comparison *cmp)
{
	return cmp->pending.count ? cmp->found(cmp->arg, cmp->pending) : 0;
}

static int blake3_differs(struct blake3_comparison *cmp, struct blake3_range range)
{
	int err;

	if (range.start == blake3_end(cmp->pending)) {
		cmp->pending.count += range.count;
		return 0;
	}
	err = blake3_report_pending(cmp);
	cmp->pending = range;
	return err;
}

static bool blake3_both_have_value(const struct blake3_comparison *cmp, struct blake3_range range)
{
	const struct blake3_stored_tree *tree = cmp->shorter->tree;
	bool same_len = tree->len == cmp->longer->tree->len;

	if (range.count == tree->len)
		return same_len && cmp->shorter->have_hash && cmp->longer->have_hash;
	return same_len || (range.count >= tree->group_size && is_power_of_2(range.count));
}

static int blake3_compare(struct blake3_comparison *cmp, struct blake3_stored_node node)
{
	const struct blake3_stored_tree *tree = cmp->shorter->tree;

	if (blake3_both_have_value(cmp, node.range)) {
		u8 a[BLAKE3_HASH_SIZE], b[BLAKE3_HASH_SIZE];
		int err = blake3_prove(cmp->shorter, node.range, a) ?:
			  blake3_prove(cmp->longer, node.range, b);

		if (err || !memcmp(a, b, sizeof(a)))
			return err;
	}
	if (blake3_is_leaf(tree, node.range))
		return blake3_differs(cmp, node.range);
	return blake3_compare(cmp, blake3_child(tree, node, false)) ?:
	       blake3_compare(cmp, blake3_child(tree, node, true));
}

int blake3_diff(struct blake3_prover *a, struct blake3_prover *b,
		int (*found)(void *arg, struct blake3_range range), void *arg)
{
	bool swap = a->tree->len > b->tree->len;
	struct blake3_comparison cmp = { swap ? b : a, swap ? a : b, {}, found, arg };
	u64 common = cmp.shorter->tree->len;

	if (!blake3_shape_valid(a->tree) || !blake3_shape_valid(b->tree) ||
	    a->tree->group_size != b->tree->group_size)
		return -EINVAL;
	return blake3_compare(&cmp, blake3_root(cmp.shorter->tree)) ?:
	       blake3_differs(&cmp,
			      (struct blake3_range){ common, cmp.longer->tree->len - common }) ?:
	       blake3_report_pending(&cmp);
}
