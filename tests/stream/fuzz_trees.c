// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The libFuzzer target for stored trees.  It edits some content, damages the outboard or
 * its length, and checks that no call is led to a wrong result or outside a buffer.
 */
#include <blake3_compat.h>
#include <crypto/blake3_tree.h>

#define MAX_LEN		(40 * 1024)
#define MAX_EDITS	4
/* For those, the groups at both ends of each, and a group that was cut. */
#define ROOM		(3 * MAX_EDITS + 1)

struct file {
	u8 bytes[MAX_LEN];
	size_t len;
};

static struct file before, after, outboard, expected, written;
static const u8 *dice;
static size_t dice_left;
static u8 *work;

static u32 roll(u32 sides)
{
	u32 value = 0;

	for (u32 rest = sides - 1; rest && dice_left; rest >>= 8, dice_left--)
		value = value << 8 | *dice++;
	return value % sides;
}

/* Mostly near the end of a chunk. */
static size_t roll_len(size_t most)
{
	size_t len = roll(2) ? roll(most + 1) : roll(41) * 1024 + roll(3) - 1;

	return min(len, most);
}

static int read_file(void *arg, void *buf, size_t len, u64 offset)
{
	const struct file *file = arg;

	if (offset > file->len || len > file->len - offset)
		return -EIO;
	memcpy(buf, file->bytes + offset, len);
	return 0;
}

static int write_file(void *arg, const void *buf, size_t len, u64 offset)
{
	struct file *file = arg;

	assert(offset + len <= MAX_LEN);
	memcpy(file->bytes + offset, buf, len);
	if (offset + len > file->len)
		file->len = offset + len;
	return 0;
}

static struct blake3_storage storage(struct file *file)
{
	return (struct blake3_storage){ read_file, write_file, NULL, file };
}

static struct blake3_stored_tree encode(struct blake3_stored_tree tree, struct file *content,
					struct file *to, u8 *hash)
{
	struct blake3_storage from = storage(content);
	u8 plain[BLAKE3_HASH_SIZE];

	to->len = 0;
	tree.storage = storage(to);
	tree.len = content->len;
	blake3(content->bytes, content->len, plain);
	assert(!blake3_encode(&tree, &from, work, hash) && !memcmp(hash, plain, sizeof(plain)));
	assert(to->len == blake3_stored_size(&tree));
	return tree;
}

static size_t edit(struct blake3_range *edits)
{
	size_t n = 0;

	after = before;
	after.len = roll(2) ? before.len : roll_len(MAX_LEN);
	for (unsigned int more = roll(MAX_EDITS); more; more--, n++) {
		edits[n].start = roll_len(after.len);
		edits[n].count = roll_len(min(after.len - edits[n].start, 5000));
		for (size_t i = 0; i < edits[n].count; i++)
			after.bytes[edits[n].start + i]++;
	}
	if (n && after.len > before.len)
		edits[n++] = (struct blake3_range){ before.len, after.len - before.len };
	return n;
}

static int mark(void *differs, struct blake3_range range)
{
	for (u64 i = range.start; i < min(range.start + range.count, MAX_LEN); i++)
		((bool *)differs)[i] = true;
	return 0;
}

static void try_diff(const struct blake3_stored_tree *old, const struct blake3_stored_tree *new,
		     bool sound)
{
	static struct blake3_prover a, b;
	bool differs[MAX_LEN] = {};
	int err;

	blake3_prover_init(&a, old, NULL);
	blake3_prover_init(&b, new, NULL);
	err = blake3_diff(&a, &b, mark, differs);
	assert(!sound || !err);
	for (size_t i = 0; sound && i < after.len; i++)
		assert(differs[i] || (i < before.len && before.bytes[i] == after.bytes[i]));
}

/* Whatever has become of the tree, a group that matches its proof is the true one. */
static void try_proofs(const struct blake3_stored_tree *tree, const u8 *hash, bool sound)
{
	static struct blake3_prover prover;
	u8 want[BLAKE3_HASH_SIZE], got[BLAKE3_HASH_SIZE];

	blake3_prover_init(&prover, tree, hash);
	for (u64 at = 0; at < min(tree->len, after.len); at += tree->group_size) {
		struct blake3_range group = { at, min_t(u64, tree->len - at, tree->group_size) };
		bool same = at + group.count <= before.len &&
			    !memcmp(before.bytes + at, after.bytes + at, group.count);
		bool proved = !blake3_prove(&prover, group, want) &&
			      !blake3_hash_groups(tree, group, after.bytes + at, work, &got) &&
			      !memcmp(want, got, sizeof(got));

		assert(sound ? proved == same : !proved || same);
	}
}

static void try_slicer(const struct blake3_stored_tree *tree)
{
	struct blake3_range range = { (u64)roll(99) << roll(58), roll_len(MAX_LEN) };
	struct blake3_slicer slicer;
	u8 header[BLAKE3_HEADER_SIZE];
	u64 reached[2] = {};
	bool in_content;

	if (blake3_slicer_init(&slicer, tree, range, header))
		return;
	while (blake3_slicer_next(&slicer, &range, &in_content)) {
		assert(range.start >= reached[in_content]);
		reached[in_content] = range.start + range.count;
	}
	assert(reached[0] <= blake3_stored_size(tree) && reached[1] <= tree->len);
}

static bool is_declared(const struct blake3_range *edits, size_t n, u64 at)
{
	while (n--)
		if (at - edits[n].start < edits[n].count)
			return true;
	return false;
}

/* Return the first group that is only partly declared, or else UINT64_MAX. */
static u64 partial_group(const struct blake3_range *edits, size_t n, u64 size)
{
	u64 common = min(before.len, after.len);

	for (u64 start = 0; start < common; start += size) {
		u64 len = min(common - start, size), declared = 0;
		bool cut = len < size && after.len < before.len;

		for (u64 at = start; at < start + len; at++)
			declared += is_declared(edits, n, at);
		if (declared < len && (declared || cut))
			return start;
	}
	return UINT64_MAX;
}

/* One byte changes without being declared.  The new hash must never include that. */
static void try_before(const struct blake3_stored_tree *tree, const struct blake3_range *edits,
		       size_t n, const u8 *old_hash, const u8 *new_hash, bool sound)
{
	struct blake3_storage to = storage(&written);
	u64 at = n ? edits[roll(n)].start + roll(2048) - 1024 : after.len - 1;
	bool meddle = roll(2) && at < min(before.len, after.len) && !is_declared(edits, n, at);
	struct blake3_range copy[ROOM];
	struct blake3_updater up = {
		.tree = tree, .content = storage(&after), .work = work,
		.old_len = tree->len, .new_len = after.len,
		.edits = memcpy(copy, edits, sizeof(copy)), .nedits = n,
		.before = storage(&before),
	};
	u8 hash[BLAKE3_HASH_SIZE];
	int err;

	at = meddle ? at : 0;
	before.bytes[at] ^= meddle;
	after.bytes[at] ^= meddle;
	err = blake3_updater_check(&up, old_hash, NULL) ?: blake3_updater_write(&up, &to, hash);
	assert(err ? meddle || !sound : !memcmp(hash, new_hash, sizeof(hash)));
	before.bytes[at] ^= meddle;
	after.bytes[at] ^= meddle;
}

/* Declare each group that the updater refuses to take in part. */
static size_t widen(const struct blake3_stored_tree *tree, struct blake3_range *edits, size_t n,
		    const u8 *old_hash)
{
	static u8 saved[BLAKE3_SAVED_VALUES(ROOM)][BLAKE3_HASH_SIZE];

	for (;; n++) {
		u64 partial = partial_group(edits, n, tree->group_size);
		struct blake3_range copy[ROOM];
		struct blake3_updater up = {
			.tree = tree, .content = storage(&after), .work = work,
			.old_len = before.len, .new_len = after.len,
			.edits = memcpy(copy, edits, sizeof(copy)), .nedits = n,
		};
		int err = blake3_updater_check(&up, old_hash, saved);

		if (tree->len == before.len)
			assert(partial == (err == -EDOM ? up.fault : UINT64_MAX));
		if (partial == UINT64_MAX)
			return n;
		edits[n] = (struct blake3_range){ partial, tree->group_size };
	}
}

static void try_update(const struct blake3_stored_tree *tree, const struct blake3_range *edits,
		       size_t n, const u8 *old_hash, const u8 *new_hash, bool sound)
{
	static u8 saved[BLAKE3_SAVED_VALUES(ROOM)][BLAKE3_HASH_SIZE];
	struct blake3_storage to = storage(&written);
	struct blake3_stored_tree stored = *tree;
	u8 hash[BLAKE3_HASH_SIZE];

	written.len = 0;
	/* The second round runs the same update on the result of the first. */
	for (int again = 0; again < 2; again++) {
		struct blake3_range copy[ROOM];
		struct blake3_updater up = {
			.tree = &stored, .content = storage(&after), .work = work,
			.old_len = tree->len, .new_len = after.len,
			.edits = memcpy(copy, edits, sizeof(copy)), .nedits = n,
		};
		int err = again ? blake3_updater_resume(&up, old_hash, saved) :
				  blake3_updater_check(&up, old_hash, saved);

		if (again && !err && up.nsaved && roll(2)) {
			saved[roll(up.nsaved)][0] ^= 1;
			up.nedits = n;
			memcpy(copy, edits, sizeof(copy));
			assert(blake3_updater_resume(&up, old_hash, saved) == -EBADMSG);
			assert(blake3_updater_write(&up, NULL, hash) == -EINVAL);
			return;
		}
		/* The outboard may also be damaged between the check and the write. */
		if (!again && outboard.len && roll(4) == 1) {
			outboard.bytes[roll(outboard.len)] ^= 1;
			sound = false;
		}
		err = err ?: blake3_updater_write(&up, again ? NULL : &to, hash);
		assert(!sound || !err);
		if (err)
			return;
		assert(!memcmp(hash, new_hash, sizeof(hash)));
		assert(!sound || (written.len == expected.len &&
				  !memcmp(written.bytes, expected.bytes, written.len)));
		stored.storage = to;
		stored.len = after.len;
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct blake3_stored_tree shape = { .group_size = 4096 }, old, new;
	u8 old_hash[BLAKE3_HASH_SIZE], new_hash[BLAKE3_HASH_SIZE];
	struct blake3_range edits[ROOM] = {};
	bool sound;
	size_t n;

	for (size_t i = 0; !work && i < MAX_LEN; i++)
		before.bytes[i] = i * 2654435761U >> 24;
	work = work ?: malloc(blake3_work_size(&shape));
	dice = data;
	dice_left = size;

	shape.group_size = 1024 << roll(3);
	shape.format = roll(2) ? BLAKE3_TREE_IROH : BLAKE3_TREE_OUTBOARD;
	sound = roll(2);
	before.len = roll_len(MAX_LEN);
	n = edit(edits);
	old = encode(shape, &before, &outboard, old_hash);
	new = encode(shape, &after, &expected, new_hash);
	if (!sound && outboard.len && roll(2))
		outboard.bytes[roll(outboard.len)] ^= 1 + roll(255);
	else if (!sound)
		old.len = roll(2) ? roll_len(MAX_LEN) : ((u64)roll(99) << roll(64)) - roll(2);

	try_diff(&old, &new, sound);
	try_proofs(&old, old_hash, sound);
	try_slicer(&old);
	try_before(&old, edits, n, old_hash, new_hash, sound);
	n = widen(&old, edits, n, old_hash);
	try_update(&old, edits, n, old_hash, new_hash, sound);
	return 0;
}
