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

/* One walk over the old tree or the new one. */
struct blake3_pass {
	struct blake3_updater *up;
	struct blake3_stored_tree tree;
	struct blake3_ctx kept;
	/* For the old tree.  The parts' values come from the first of these that is set. */
	struct blake3_prover *prover;
	const struct blake3_storage *before;
	u8 (*saved)[BLAKE3_HASH_SIZE];
	/* For the new tree. */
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

/*
 * If the old content's last group was edited, nothing proves the old length.  A false
 * one would pass old bytes off as appended, and the new hash would vouch for them.
 */
static bool blake3_growth_is_known(const struct blake3_updater *up)
{
	u64 known = up->old_len;

	for (size_t i = 0; i < up->nedits && up->edits[i].start <= known; i++)
		if (up->edits[i].count > known - up->edits[i].start)
			known = up->edits[i].start + min(up->edits[i].count, ~up->edits[i].start);
	return !up->nedits || known >= up->new_len;
}

/* Whether the edits cover each group that they touch or that was cut.  If not, set the fault. */
static bool blake3_groups_are_covered(struct blake3_updater *up)
{
	u64 common = min(up->old_len, up->new_len), group = up->tree->group_size, end = 0;

	for (size_t i = 0; i < up->nedits && up->edits[i].start < common; i++) {
		struct blake3_range edit = up->edits[i];

		if (!edit.count)
			continue;
		if (edit.start > end && (end | edit.start) & (group - 1)) {
			up->fault = (end & (group - 1) ? end : edit.start) & -group;
			return false;
		}
		edit.count = min(edit.count, common - edit.start);
		if (blake3_end(edit) > end)
			end = blake3_end(edit);
	}
	if (end == common)
		return true;
	if (!(end & (group - 1)) && up->new_len < up->old_len)
		end = common;
	up->fault = end & -group;
	return up->fault == end;
}

/* Cut the edits off at @limit, widen them to whole groups, and merge those that touch. */
static void blake3_merge_edits(struct blake3_updater *up, u64 limit)
{
	u64 group = up->tree->group_size;
	size_t n = 0;

	for (size_t i = 0; i < up->nedits && up->edits[i].start < limit; i++) {
		struct blake3_range edit = up->edits[i];
		u64 start = edit.start & -group;
		u64 end = ALIGN(edit.start + min(edit.count, limit - edit.start), group);

		if (!edit.count)
			continue;
		if (!n || start > blake3_end(up->edits[n - 1]))
			up->edits[n++] = (struct blake3_range){ start, end - start };
		else if (end > blake3_end(up->edits[n - 1]))
			up->edits[n - 1].count = end - up->edits[n - 1].start;
	}
	up->nedits = n;
}

static void blake3_plan_update(struct blake3_updater *up)
{
	u64 common = min(up->old_len, up->new_len), group = up->tree->group_size;
	u64 last = (common - !!common) & -group, witness = last;
	struct blake3_range *final;

	blake3_merge_edits(up, common);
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

/* Read a kept value, unchecked.  *@pos becomes the position of its subtree. */
static int blake3_peek(const struct blake3_stored_tree *tree, struct blake3_range range, u8 *cv,
		       u64 *pos)
{
	u64 cv_pos = 0;

	if (!blake3_locate(tree, range, pos, &cv_pos))
		return -EINVAL;
	return blake3_read(&tree->storage, cv, BLAKE3_HASH_SIZE, cv_pos);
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

static int blake3_discard(void *arg, const void *buf, size_t len, u64 offset)
{
	return 0;
}

static int blake3_hash_before(const struct blake3_pass *pass, struct blake3_range range, u8 *cv)
{
	struct blake3_stored_tree tree = pass->tree;
	struct blake3_piece part = {};
	int err;

	tree.storage = (struct blake3_storage){ .write = blake3_discard };
	err = blake3_build_subtree(&tree, pass->before, range, pass->up->work, &part);
	memcpy(cv, range.count == tree.len ? part.hash : part.cv, BLAKE3_HASH_SIZE);
	return err;
}

static int blake3_old_value(struct blake3_pass *pass, struct blake3_place place, u8 *cv);

static int blake3_old_halves(struct blake3_pass *pass, struct blake3_place place, u8 *parent)
{
	return blake3_old_value(pass, blake3_child(&pass->tree, place, false), parent) ?:
	       blake3_old_value(pass, blake3_child(&pass->tree, place, true),
				parent + BLAKE3_HASH_SIZE);
}

static int blake3_old_value(struct blake3_pass *pass, struct blake3_place place, u8 *cv)
{
	struct blake3_updater *up = pass->up;
	enum blake3_role role = blake3_role(up, place.range);
	u8 parent[BLAKE3_PARENT_SIZE];
	int err = 0;
	u64 unused;

	if (role == BLAKE3_ABOVE) {
		err = blake3_old_halves(pass, place, parent);
		if (!err)
			blake3_hash_parents(parent, 1, (void *)cv);
		return err;
	}

	if (pass->prover)
		err = blake3_prove(pass->prover, place.range, cv);
	else if (role == BLAKE3_KEPT)
		err = blake3_peek(up->tree, place.range, cv, &unused);
	else if (pass->before)
		err = blake3_hash_before(pass, place.range, cv);
	else
		memcpy(cv, pass->saved[up->nsaved], BLAKE3_HASH_SIZE);
	if (err == -EBADMSG && pass->prover)
		up->fault = pass->prover->fault;
	if (err)
		return err;

	if (role == BLAKE3_KEPT)
		blake3_update(&pass->kept, cv, BLAKE3_HASH_SIZE);
	else if (pass->saved)
		memcpy(pass->saved[up->nsaved++], cv, BLAKE3_HASH_SIZE);
	return blake3_has_witness(up, place.range) ? blake3_check_witness(pass, cv) : 0;
}

static int blake3_check_old_tree(struct blake3_pass *pass, const u8 *hash)
{
	struct blake3_place root = blake3_root(&pass->tree);
	u8 parent[BLAKE3_PARENT_SIZE] = {}, found[BLAKE3_HASH_SIZE];
	int err;

	pass->up->fault = root.pos;
	if (!blake3_is_leaf(&pass->tree, root.range)) {
		err = blake3_old_halves(pass, root, parent);
		blake3_hash_root(parent, found);
	} else if (pass->before) {
		err = blake3_hash_before(pass, root.range, found);
	} else {
		/* One group has no parents: an edit leaves nothing to rely on. */
		return hash && pass->up->have_witness ? blake3_check_witness(pass, hash) : 0;
	}
	if (err || !hash)
		return err;
	return memcmp(found, hash, sizeof(found)) ? -EBADMSG : 0;
}

static int blake3_check_update(struct blake3_pass *pass, const u8 *hash)
{
	struct blake3_updater *up = pass->up;
	int err;

	up->checked = false;
	if (!blake3_shape_valid(up->tree) || up->tree->format == BLAKE3_TREE_COMBINED ||
	    (up->old_len | up->new_len) > INT64_MAX ||
	    (up->tree->len != up->old_len && (pass->prover || up->tree->len != up->new_len)))
		return -EINVAL;

	blake3_sort_edits(up->edits, up->nedits);
	if (!blake3_growth_is_known(up))
		return -ERANGE;
	if (hash && !pass->before && !blake3_groups_are_covered(up))
		return -EDOM;

	pass->tree = *up->tree;
	pass->tree.len = up->old_len;
	blake3_init(&pass->kept);
	blake3_plan_update(up);
	up->nsaved = 0;
	up->fault_in_content = false;
	err = blake3_check_old_tree(pass, hash);
	blake3_final(&pass->kept, up->kept);
	up->checked = hash && !err;
	return err;
}

int blake3_updater_check(struct blake3_updater *updater, const uint8_t *hash,
			 uint8_t saved[][BLAKE3_HASH_SIZE])
{
	struct blake3_prover prover;
	struct blake3_pass pass = { .up = updater, .prover = &prover, .saved = saved };

	blake3_prover_init(&prover, updater->tree, hash);
	return blake3_check_update(&pass, hash);
}

int blake3_updater_check_before(struct blake3_updater *updater,
				const uint8_t hash[BLAKE3_HASH_SIZE],
				const struct blake3_storage *before)
{
	struct blake3_pass pass = { .up = updater, .before = before };

	return blake3_check_update(&pass, hash);
}

int blake3_updater_resume(struct blake3_updater *updater, const uint8_t hash[BLAKE3_HASH_SIZE],
			  uint8_t saved[][BLAKE3_HASH_SIZE])
{
	struct blake3_pass pass = { .up = updater, .saved = saved };

	return blake3_check_update(&pass, hash);
}

static int blake3_encode_part(const struct blake3_pass *pass, struct blake3_range range,
			      struct blake3_piece *result)
{
	const struct blake3_updater *up = pass->up;

	if (up->encode)
		return up->encode(up->content.arg, &pass->tree, range, result);
	return blake3_build_subtree(&pass->tree, &up->content, range, up->work, result);
}

static int blake3_keep(struct blake3_pass *pass, struct blake3_place place, u8 *cv)
{
	u64 size = pass->in_place ? 0 : blake3_subtree_size(&pass->tree, place.range.count), from;
	const struct blake3_updater *up = pass->up;
	int err = blake3_peek(up->tree, place.range, cv, &from);

	if (!err)
		blake3_update(&pass->kept, cv, BLAKE3_HASH_SIZE);
	for (u64 done = 0, len; !err && done < size; done += len) {
		len = min_t(u64, size - done, blake3_piece_size(up->tree));
		err = blake3_read(&up->tree->storage, up->work, len, from + done) ?:
		      blake3_write(&pass->tree.storage, up->work, len, place.pos + done);
	}
	return err;
}

static int blake3_write_parent(const struct blake3_pass *pass, struct blake3_place place,
			       const u8 *parent)
{
	/* Those that lead only to the witness have not changed. */
	if (pass->in_place && !blake3_is_touched(pass->up, place.range))
		return 0;
	return blake3_write(&pass->tree.storage, parent, BLAKE3_PARENT_SIZE, place.pos);
}

/* Write all that is below the parent at @place, and compute that parent. */
static int blake3_new_halves(struct blake3_pass *pass, struct blake3_place place,
			     u8 halves[2][BLAKE3_HASH_SIZE])
{
	int err = 0;

	for (int right = 0; !err && right < 2; right++) {
		struct blake3_place child = blake3_child(&pass->tree, place, right);
		u8 below[2][BLAKE3_HASH_SIZE] = {};
		struct blake3_piece part = {};

		switch (blake3_role(pass->up, child.range)) {
		case BLAKE3_KEPT:
			err = blake3_keep(pass, child, halves[right]);
			break;
		case BLAKE3_PART:
			err = blake3_encode_part(pass, child.range, &part);
			memcpy(halves[right], part.cv, BLAKE3_HASH_SIZE);
			break;
		case BLAKE3_ABOVE:
			err = blake3_new_halves(pass, child, below) ?:
			      blake3_write_parent(pass, child, (u8 *)below);
			blake3_hash_parents(below, 1, &halves[right]);
			break;
		}
	}
	return err;
}

static int blake3_sync(const struct blake3_storage *storage)
{
	return storage->sync ? storage->sync(storage->arg) : 0;
}

int blake3_updater_write(struct blake3_updater *updater, const struct blake3_storage *to,
			 uint8_t hash[BLAKE3_HASH_SIZE])
{
	struct blake3_pass pass = { .up = updater, .tree = *updater->tree, .in_place = !to };
	u8 halves[2][BLAKE3_HASH_SIZE], kept[BLAKE3_HASH_SIZE];
	struct blake3_place root;
	int err;

	if (!updater->checked || (!to && pass.tree.len != updater->new_len))
		return -EINVAL;
	pass.tree.len = updater->new_len;
	to = memcpy(&pass.tree.storage, to ?: &updater->tree->storage, sizeof(*to));
	root = blake3_root(&pass.tree);
	if (blake3_is_leaf(&pass.tree, root.range))
		return blake3_encode(&pass.tree, &updater->content, updater->work, hash) ?:
		       blake3_sync(to);

	blake3_init(&pass.kept);
	err = blake3_new_halves(&pass, root, halves);
	blake3_final(&pass.kept, kept);
	if (!err && memcmp(kept, updater->kept, sizeof(kept)))
		err = -EBADMSG;
	if (!err && !pass.in_place)
		err = blake3_write_header(&pass.tree);

	/* A root that matches the new hash then vouches for all below it. */
	err = err ?: blake3_sync(to) ?: blake3_write_parent(&pass, root, (u8 *)halves) ?:
	      blake3_sync(to);
	if (!err)
		blake3_hash_root(halves, hash);
	return err;
}
