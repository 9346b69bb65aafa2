// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Updating a tree.  The old tree and the new one are both cut into the largest
 * subtrees that are wholly edited, the parts, and those that are untouched, which
 * are kept.  If the length changed, the tail counts as edited: that is the last
 * group of the shorter content and all after it.  So both trees keep the same
 * subtrees, and differ only in their parts and in the parents above those.
 *
 * The kept values are trusted because, with the old values of the parts, they give
 * the old hash.  That says nothing about the length, which gives each value its
 * meaning.  So one group, the witness, is compared with the content too.  It is
 * the last that was not edited, and so proves the shape of all that is kept.
 *
 * A group is hashed as a whole, so the new hash vouches for all of an edited group.
 * The edits must therefore cover such a group, unless the old content can be read
 * to show that the rest of it has not changed.
 *
 * The kept values are read again for the new tree.  A digest of them all shows
 * that they are still those that were checked.
 */
#include "lib/stream/shape.h"

enum blake3_role { BLAKE3_KEPT, BLAKE3_PART, BLAKE3_ABOVE };

/**
 * struct blake3_pass - one walk over the old tree or the new one
 * @up: the update
 * @tree: the tree.  The old one has no storage here, so that nothing is written to it.
 * @value: get the value of a part or of a kept subtree
 * @kept: the digest of the kept values
 * @prover: for the old tree, unless that may have been overwritten
 * @saved: for the old tree, the values of its parts
 * @in_place: whether the new tree overwrites the old one
 */
struct blake3_pass {
	struct blake3_updater *up;
	struct blake3_stored_tree tree;
	int (*value)(struct blake3_pass *pass, struct blake3_stored_node node, bool kept, u8 *cv);
	struct blake3_ctx kept;
	struct blake3_prover *prover;
	u8 (*saved)[BLAKE3_HASH_SIZE];
	bool in_place;
};

static void blake3_sort_edits(struct blake3_range *edits, size_t n)
{
	for (size_t i = 1, j; i < n; i++) {
		struct blake3_range edit = edits[i];

		for (j = i; j && edits[j - 1].start > edit.start; j--)
			edits[j] = edits[j - 1];
		edits[j] = edit;
	}
}

/* Cut the edits off at @limit, widen them to multiples of @unit, and merge those that touch. */
static void blake3_merge_edits(struct blake3_updater *up, u64 limit, u64 unit)
{
	size_t n = 0;

	for (size_t i = 0; i < up->nedits && up->edits[i].start < limit; i++) {
		struct blake3_range edit = up->edits[i];
		u64 start = edit.start & -unit;
		u64 end = ALIGN(edit.start + min(edit.count, limit - edit.start), unit);

		if (!edit.count)
			continue;
		if (!n || start > blake3_end(up->edits[n - 1]))
			up->edits[n++] = (struct blake3_range){ start, end - start };
		else if (end > blake3_end(up->edits[n - 1]))
			up->edits[n - 1].count = end - up->edits[n - 1].start;
	}
	up->nedits = n;
}

/* Refuse edits that would let the new hash vouch for bytes outside them. */
static int blake3_check_edits(struct blake3_updater *up, bool need_whole_groups)
{
	u64 common = min(up->old_len, up->new_len), group = up->tree->group_size;
	struct blake3_range final = {};
	bool edited = up->nedits;

	blake3_sort_edits(up->edits, up->nedits);
	blake3_merge_edits(up, up->new_len, 1);
	if (up->nedits)
		final = up->edits[up->nedits - 1];

	/*
	 * If the old content's last group was edited, nothing proves the old length.  A false
	 * one would pass old bytes off as appended.
	 */
	if (edited && up->new_len > common &&
	    (final.start > common || blake3_end(final) < up->new_len))
		return -ERANGE;
	if (!need_whole_groups)
		return 0;

	for (size_t i = 0; i < up->nedits && up->edits[i].start < common; i++) {
		u64 start = up->edits[i].start, end = blake3_end(up->edits[i]);

		up->fault = (start % group ? start : end) & -group;
		if (start % group || (end % group && end < common))
			return -EDOM;
	}
	/* What is left of a group that was cut counts as edited too. */
	up->fault = common & -group;
	return up->old_len > common && common % group && blake3_end(final) < common ? -EDOM : 0;
}

/* Widen the edits to whole groups, and find the tail and the witness. */
static void blake3_plan_update(struct blake3_updater *up)
{
	u64 common = min(up->old_len, up->new_len), group = up->tree->group_size;
	u64 last = (common - !!common) & -group, witness = last;
	struct blake3_range *final;

	blake3_merge_edits(up, common, group);
	final = up->nedits ? &up->edits[up->nedits - 1] : NULL;
	up->tail = up->old_len == up->new_len ? UINT64_MAX : last;

	/* What is left of a group that was cut cannot be compared with anything. */
	if ((final && blake3_end(*final) > last) ||
	    min(up->old_len - last, group) > common - last) {
		if (final && blake3_end(*final) >= last)
			witness = min(final->start, last);
		up->have_witness = witness;
		witness -= group;
	} else {
		up->have_witness = true;
	}
	up->witness = (struct blake3_range){ witness, min(common - witness, group) };

	/* An edit that reaches the tail becomes the start of it. */
	if (final && blake3_end(*final) >= up->tail) {
		up->tail = min(final->start, last);
		up->nedits--;
	}
}

/* The first edit that ends after @offset, or else the tail. */
static struct blake3_range blake3_next_edit(const struct blake3_updater *up, u64 offset)
{
	size_t low = 0, high = up->nedits;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (blake3_end(up->edits[middle]) > offset)
			high = middle;
		else
			low = middle + 1;
	}
	return low < up->nedits ? up->edits[low] : (struct blake3_range){ up->tail, ~up->tail };
}

static bool blake3_is_touched(const struct blake3_updater *up, struct blake3_range range)
{
	return blake3_next_edit(up, range.start).start < blake3_end(range);
}

static bool blake3_has_witness(const struct blake3_updater *up, struct blake3_range range)
{
	return up->have_witness && blake3_contains(range, up->witness);
}

static enum blake3_role blake3_role(const struct blake3_updater *up, struct blake3_range range)
{
	if (!blake3_is_leaf(up->tree, range) && blake3_has_witness(up, range))
		return BLAKE3_ABOVE;
	if (blake3_contains(blake3_next_edit(up, range.start), range))
		return BLAKE3_PART;
	return blake3_is_touched(up, range) ? BLAKE3_ABOVE : BLAKE3_KEPT;
}

static int blake3_write_parent(const struct blake3_pass *pass, struct blake3_stored_node node,
			       const void *parent)
{
	/* Those that lead only to the witness have not changed. */
	if (pass->in_place && !blake3_is_touched(pass->up, node.range))
		return 0;
	return blake3_write(&pass->tree.storage, parent, BLAKE3_PARENT_SIZE, node.pos);
}

/* Compute the parent at @node, and write those below it. */
static int blake3_walk(struct blake3_pass *pass, struct blake3_stored_node node,
		       u8 halves[2][BLAKE3_HASH_SIZE])
{
	for (int right = 0; right < 2; right++) {
		struct blake3_stored_node child = blake3_child(&pass->tree, node, right);
		enum blake3_role role = blake3_role(pass->up, child.range);
		u8 below[2][BLAKE3_HASH_SIZE];
		int err;

		if (role == BLAKE3_ABOVE)
			err = blake3_walk(pass, child, below) ?:
			      blake3_write_parent(pass, child, below);
		else
			err = pass->value(pass, child, role == BLAKE3_KEPT, halves[right]);
		if (err)
			return err;

		if (role == BLAKE3_ABOVE)
			blake3_hash_parents(below, 1, &halves[right]);
		else if (role == BLAKE3_KEPT)
			blake3_update(&pass->kept, halves[right], BLAKE3_HASH_SIZE);
	}
	return 0;
}

/* Read the value of a kept subtree, unchecked, and say where the stored tree has that subtree. */
static int blake3_peek(const struct blake3_stored_tree *tree, struct blake3_range range, u8 *cv,
		       struct blake3_stored_node *stored)
{
	if (!blake3_locate(tree, range, stored))
		return -EINVAL;
	return blake3_read(&tree->storage, cv, BLAKE3_HASH_SIZE, stored->cv_pos);
}

static int blake3_check_witness(const struct blake3_pass *pass, const u8 *want)
{
	struct blake3_updater *up = pass->up;
	u8 cv[BLAKE3_HASH_SIZE];
	int err;

	err = blake3_read(&up->content, up->work, up->witness.count, up->witness.start) ?:
	      blake3_hash_groups(&pass->tree, up->witness, up->work, up->work, &cv);
	if (err || !memcmp(cv, want, sizeof(cv)))
		return err;
	up->fault = up->witness.start;
	up->fault_in_content = true;
	return -EBADMSG;
}

static int blake3_hash_before(const struct blake3_pass *pass, struct blake3_range range, u8 *cv)
{
	struct blake3_piece part;
	int err = blake3_build_subtree(&pass->tree, &pass->up->before, range, pass->up->work,
				       &part);

	memcpy(cv, range.count == pass->tree.len ? part.hash : part.cv, BLAKE3_HASH_SIZE);
	return err;
}

static int blake3_old_value(struct blake3_pass *pass, struct blake3_stored_node node, bool kept,
			    u8 *cv)
{
	struct blake3_updater *up = pass->up;
	struct blake3_stored_node stored;
	int err = 0;

	if (pass->prover) {
		err = blake3_prove(pass->prover, node.range, cv);
		if (err)
			up->fault = pass->prover->fault;
		else if (!kept)
			memcpy(pass->saved[up->nsaved++], cv, BLAKE3_HASH_SIZE);
	} else if (kept) {
		err = blake3_peek(up->tree, node.range, cv, &stored);
	} else if (up->before.read) {
		err = blake3_hash_before(pass, node.range, cv);
	} else {
		memcpy(cv, pass->saved[up->nsaved++], BLAKE3_HASH_SIZE);
	}
	return !err && blake3_has_witness(up, node.range) ? blake3_check_witness(pass, cv) : err;
}

static int blake3_check_old_tree(struct blake3_pass *pass, const u8 *hash)
{
	struct blake3_stored_node root = blake3_root(&pass->tree);
	u8 halves[2][BLAKE3_HASH_SIZE] = {}, found[BLAKE3_HASH_SIZE];
	int err;

	pass->up->fault = root.pos;
	if (!blake3_is_leaf(&pass->tree, root.range)) {
		err = blake3_walk(pass, root, halves);
		blake3_hash_root(halves, found);
	} else if (pass->up->before.read) {
		err = blake3_hash_before(pass, root.range, found);
	} else {
		/* One group has no parents: an edit leaves nothing to rely on. */
		return hash && pass->up->have_witness ? blake3_check_witness(pass, hash) : 0;
	}
	if (err || !hash)
		return err;
	return memcmp(found, hash, sizeof(found)) ? -EBADMSG : 0;
}

static int blake3_check_update(struct blake3_updater *up, const u8 *hash,
			       struct blake3_prover *prover, u8 saved[][BLAKE3_HASH_SIZE])
{
	struct blake3_pass pass = {
		.up	= up,
		.tree	= { {}, up->old_len, up->tree->group_size, up->tree->format },
		.value	= blake3_old_value,
		.prover	= prover,
		.saved	= saved,
	};
	int err;

	up->checked = false;
	up->nsaved = 0;
	up->fault_in_content = false;
	if (!blake3_shape_valid(up->tree) || up->tree->format == BLAKE3_TREE_COMBINED ||
	    (up->old_len | up->new_len) > INT64_MAX ||
	    (up->tree->len != up->old_len && (prover || up->tree->len != up->new_len)))
		return -EINVAL;
	err = blake3_check_edits(up, hash && !up->before.read && !up->whole_groups);
	if (err)
		return err;

	blake3_plan_update(up);
	blake3_init(&pass.kept);
	err = blake3_check_old_tree(&pass, hash);
	blake3_final(&pass.kept, up->kept);
	up->checked = hash && !err;
	return err;
}

int blake3_updater_check(struct blake3_updater *updater, const uint8_t *hash,
			 uint8_t saved[][BLAKE3_HASH_SIZE])
{
	struct blake3_prover prover;

	blake3_prover_init(&prover, updater->tree, hash);
	return blake3_check_update(updater, hash, updater->before.read ? NULL : &prover, saved);
}

int blake3_updater_resume(struct blake3_updater *updater, const uint8_t hash[BLAKE3_HASH_SIZE],
			  uint8_t saved[][BLAKE3_HASH_SIZE])
{
	return blake3_check_update(updater, hash, NULL, saved);
}

static int blake3_keep(const struct blake3_pass *pass, struct blake3_stored_node node, u8 *cv)
{
	u64 size = pass->in_place ? 0 : blake3_subtree_size(&pass->tree, node.range.count);
	const struct blake3_updater *up = pass->up;
	struct blake3_stored_node stored;
	int err = blake3_peek(up->tree, node.range, cv, &stored);

	for (u64 done = 0, len; !err && done < size; done += len) {
		len = min_t(u64, size - done, blake3_piece_size(up->tree));
		err = blake3_read(&up->tree->storage, up->work, len, stored.pos + done) ?:
		      blake3_write(&pass->tree.storage, up->work, len, node.pos + done);
	}
	return err;
}

static int blake3_new_value(struct blake3_pass *pass, struct blake3_stored_node node, bool kept,
			    u8 *cv)
{
	const struct blake3_updater *up = pass->up;
	struct blake3_piece part = {};
	int err;

	if (kept)
		return blake3_keep(pass, node, cv);
	if (up->encode)
		err = up->encode(up->content.arg, &pass->tree, node.range, &part);
	else
		err = blake3_build_subtree(&pass->tree, &up->content, node.range, up->work, &part);
	memcpy(cv, part.cv, BLAKE3_HASH_SIZE);
	return err;
}

static int blake3_sync(const struct blake3_storage *storage)
{
	return storage->sync ? storage->sync(storage->arg) : 0;
}

int blake3_updater_write(struct blake3_updater *updater, const struct blake3_storage *to,
			 uint8_t hash[BLAKE3_HASH_SIZE])
{
	struct blake3_pass pass = { .up = updater, .value = blake3_new_value, .in_place = !to };
	u8 halves[2][BLAKE3_HASH_SIZE], kept[BLAKE3_HASH_SIZE];
	struct blake3_stored_node root;
	int err;

	if (!updater->checked || (!to && updater->tree->len != updater->new_len))
		return -EINVAL;
	to = to ?: &updater->tree->storage;
	pass.tree = *updater->tree;
	pass.tree.storage = *to;
	pass.tree.len = updater->new_len;
	root = blake3_root(&pass.tree);
	if (blake3_is_leaf(&pass.tree, root.range))
		return blake3_encode(&pass.tree, &updater->content, updater->work, hash) ?:
		       blake3_sync(to);

	blake3_init(&pass.kept);
	err = blake3_walk(&pass, root, halves);
	blake3_final(&pass.kept, kept);
	if (!err && memcmp(kept, updater->kept, sizeof(kept)))
		err = -EBADMSG;
	if (!err && !pass.in_place)
		err = blake3_write_header(&pass.tree);

	/* A root that matches the new hash then vouches for all below it. */
	err = err ?: blake3_sync(to) ?: blake3_write_parent(&pass, root, halves) ?:
	      blake3_sync(to);
	if (!err)
		blake3_hash_root(halves, hash);
	return err;
}
