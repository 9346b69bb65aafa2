// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The update command.  The chunks that were edited make up a few whole subtrees,
 * the parts, which are encoded afresh.  The parents above the parts get their
 * other halves from the outboard, so those are checked against the old hash.
 *
 * That check says nothing about the length, which gives each half its meaning.
 * So one chunk outside the edit, the witness, is verified too.  The last chunk
 * proves the whole shape.  If it was edited, the chunk before the edit proves
 * the shape of everything that is kept.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stream.h"

/* A subtree, whose chaining value is kept at @cv in its parent; NULL for the root. */
struct subtree {
	u64 offset, len;
	u64 pos;
	u8 *cv;
};

struct parent {
	struct subtree tree;
	u8 halves[2][BLAKE3_HASH_SIZE];
	u8 stored[BLAKE3_PARENT_SIZE];
};

struct update {
	struct input file;
	struct output outboard;
	u64 outboard_end;
	/* The edit, widened to whole chunks, and a byte of the witness. */
	u64 from, to, witness_at;
	struct subtree witness, parts[2 * MAX_LEVELS];
	/* In pre-order: the paths to both ends of the edit, and to the witness. */
	struct parent parents[3 * MAX_LEVELS];
	unsigned int nparts, nparents;
	struct journal journal;
};

static void read_outboard(const struct update *up, void *buf, size_t len, u64 pos)
{
	const struct input in = { .name = up->outboard.name, .fd = up->outboard.fd };

	input_pread(&in, buf, len, pos);
}

static void open_files(struct update *up, const struct args *args)
{
	struct output *outboard = &up->outboard;
	struct stat st;
	u64 len = 0;

	input_open(&up->file, args->input);
	if (!up->file.seekable)
		die(1, 0, "%s is not a file or a block device, which update needs", up->file.name);

	outboard->name = args->outboard;
	outboard->fd = open(outboard->name, O_RDWR | O_CLOEXEC);
	if (outboard->fd < 0)
		die(1, errno, "cannot open %s for writing", outboard->name);
	if (flock(outboard->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		die(1, 0, "%s is locked by another update: wait for that to end", outboard->name);
	if (fstat(outboard->fd, &st) || !S_ISREG(st.st_mode) || is_open_on(up->file.fd, &st))
		die(1, 0, "%s must be a regular file, from encode --outboard", outboard->name);

	up->outboard_end = BLAKE3_HEADER_SIZE + parents_size(up->file.size);
	if (st.st_size >= BLAKE3_HEADER_SIZE) {
		read_outboard(up, &len, sizeof(len), 0);
		if (le64toh(len) != up->file.size)
			die(1, 0, "%s gives a length of %" PRIu64 " at offset 0, but %s has %"
			    PRIu64 " bytes: update cannot change the length, so encode it again",
			    outboard->name, le64toh(len), up->file.name, up->file.size);
	}
	if ((u64)st.st_size < up->outboard_end)
		die_cut_short(&(struct input) { .name = outboard->name, .pos = st.st_size });
	/* A journal may follow, but is always shorter than a combined encoding's chunks. */
	if (st.st_size - up->outboard_end >= MIN(sizeof(struct journal) + 1, up->file.size ?: 1))
		die(1, 0, "%s goes on after offset %" PRIu64
		    ", where an outboard would end: make one with encode --outboard",
		    outboard->name, up->outboard_end);
}

static void locate_edit(struct update *up, u64 start, u64 count)
{
	u64 len = up->file.size;

	if (start > len || count > len - start)
		die(1, 0, "the edit goes past the end of %s, at offset %" PRIu64
		    ": check --start and --count", up->file.name, len);
	if (count) {
		up->from = start - start % BLAKE3_CHUNK_SIZE;
		up->to = MIN(roundup(start + count, BLAKE3_CHUNK_SIZE), len);
	}
	/* If every chunk was edited, this wraps round to no chunk at all. */
	up->witness_at = (up->to < len ? len : up->from) - 1;
}

/* Sort the subtrees that matter into parts, the witness, and the parents above them. */
static void survey(struct update *up, struct subtree tree)
{
	u64 end = tree.offset + tree.len, left;
	struct parent *parent;

	if (tree.cv && tree.offset >= up->from && end <= up->to) {
		up->parts[up->nparts++] = tree;
		return;
	}
	if ((end <= up->from || tree.offset >= up->to) &&
	    (end <= up->witness_at || tree.offset > up->witness_at))
		return;
	if (tree.len <= BLAKE3_CHUNK_SIZE) {
		up->witness = tree;
		return;
	}

	parent = &up->parents[up->nparents++];
	parent->tree = tree;
	read_outboard(up, parent->stored, BLAKE3_PARENT_SIZE, tree.pos);
	memcpy(parent->halves, parent->stored, BLAKE3_PARENT_SIZE);
	left = left_len(tree.len);
	tree.pos += BLAKE3_PARENT_SIZE;
	survey(up, (struct subtree) { tree.offset, left, tree.pos, parent->halves[0] });
	tree.pos += parents_size(left);
	tree.offset += left;
	survey(up, (struct subtree) { tree.offset, tree.len - left, tree.pos, parent->halves[1] });
}

/* Return the first parent that does not follow from @hash, or NULL. */
static const struct parent *first_mismatch(const struct update *up, const u8 *hash)
{
	for (unsigned int i = 0; i < up->nparents; i++) {
		const struct parent *parent = &up->parents[i];
		struct digest digest = hash_parent(parent->halves);

		if (memcmp(i ? digest.cv : digest.root, i ? parent->tree.cv : hash,
			   BLAKE3_HASH_SIZE))
			return parent;
	}
	return NULL;
}

/* Carry new values of the parts up to the root, in memory. */
static void rehash_parents(struct update *up)
{
	for (unsigned int i = up->nparents - 1; i; i--) {
		struct parent *parent = &up->parents[i];

		memcpy(parent->tree.cv, hash_parent(parent->halves).cv, BLAKE3_HASH_SIZE);
	}
}

/* Have the old tree in memory, as stored or by undoing an earlier run, or die. */
static void verify_parents(struct update *up, const u8 *hash)
{
	enum journal_kind kind = journal_find(&up->outboard, up->outboard_end, &up->journal);
	const struct parent *bad = first_mismatch(up, hash);

	/* A finished update left a tree that agrees with itself; any other is damaged. */
	if (kind == JOURNAL_FINISHED && first_mismatch(up, hash_parent(up->parents[0].halves).root))
		kind = JOURNAL_NONE;
	if (bad && kind != JOURNAL_NONE) {
		for (unsigned int i = 0; i < up->nparts; i++)
			memcpy(up->parts[i].cv, up->journal.cvs[i], BLAKE3_HASH_SIZE);
		rehash_parents(up);
		if (!first_mismatch(up, hash))
			return;
	}
	if (bad)
		die(1, 0, "%s does not match the hash at offset %" PRIu64 ": %s", up->outboard.name,
		    bad->tree.pos, bad == up->parents ?
		    "give the hash from before the edit, or encode the file again" :
		    "it was changed, so encode the file again");
}

static void verify_witness(const struct update *up)
{
	const struct subtree *witness = &up->witness;
	struct digest digest;

	if (!witness->cv)
		return;
	digest = encode_subtree(&up->file, witness->offset, witness->len, (struct sink) {});
	if (memcmp(digest.cv, witness->cv, BLAKE3_HASH_SIZE))
		die(1, 0, "%s does not match the hash in the chunk at offset %" PRIu64
		    ", outside the edit: check --start and --count, or encode it again",
		    up->file.name, witness->offset);
}

static void write_parent(const struct update *up, const struct parent *parent)
{
	if (memcmp(parent->halves, parent->stored, BLAKE3_PARENT_SIZE))
		output_pwrite(&up->outboard, parent->halves, BLAKE3_PARENT_SIZE, parent->tree.pos);
}

static void rewrite(struct update *up)
{
	progress_start("updating", up->to - up->from);
	for (unsigned int i = 0; i < up->nparts; i++) {
		const struct subtree *part = &up->parts[i];
		struct sink sink = { .out = &up->outboard, .pos = part->pos };

		memcpy(part->cv, encode_subtree(&up->file, part->offset, part->len, sink).cv,
		       BLAKE3_HASH_SIZE);
	}
	rehash_parents(up);
	for (unsigned int i = up->nparents - 1; i; i--)
		write_parent(up, &up->parents[i]);

	/* A root that matches the new hash then vouches for all below it. */
	output_sync(&up->outboard);
	write_parent(up, up->parents);
	output_sync(&up->outboard);
	progress_stop();
}

static void print_hash(const u8 *hash)
{
	char hex[2 * BLAKE3_HASH_SIZE + 1];

	puts(hex_encode(hex, hash, BLAKE3_HASH_SIZE));
	fflush(stdout);
	check_stdout();
}

/* One chunk has no parents: an edit leaves nothing to rely on, or to rewrite. */
static void update_one_chunk(const struct update *up, const struct args *args)
{
	u8 chunk[BLAKE3_CHUNK_SIZE], hash[BLAKE3_HASH_SIZE];

	input_pread(&up->file, chunk, up->file.size, 0);
	blake3(chunk, up->file.size, hash);
	if (!args->count && memcmp(hash, args->hash, sizeof(hash)))
		die(1, 0, "%s does not match the hash at offset 0, and --count is 0: check both",
		    up->file.name);
	print_hash(hash);
}

int cmd_update(const struct args *args)
{
	static struct update up;

	open_files(&up, args);
	locate_edit(&up, args->start, args->count);
	if (up.file.size <= BLAKE3_CHUNK_SIZE) {
		update_one_chunk(&up, args);
		return finish(0);
	}

	survey(&up, (struct subtree) { .len = up.file.size, .pos = BLAKE3_HEADER_SIZE });
	journal_init(&up.journal, args);
	verify_parents(&up, args->hash);
	verify_witness(&up);

	for (unsigned int i = 0; i < up.nparts; i++)
		memcpy(up.journal.cvs[i], up.parts[i].cv, BLAKE3_HASH_SIZE);
	journal_begin(&up.outboard, up.outboard_end, &up.journal, up.nparts);
	rewrite(&up);
	print_hash(hash_parent(up.parents[0].halves).root);
	journal_finish(&up.outboard, up.outboard_end, &up.journal, up.nparts);
	return finish(0);
}
