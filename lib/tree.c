// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Chunks, parents and the root, turned into jobs that are as wide as the input
 * allows.
 *
 * Two ideas keep the lanes full.  Chunks run side by side even when the first
 * is partly absorbed and the last is incomplete, so a salt costs next to
 * nothing.  And finished chunks pile up on the stack unmerged until room runs
 * out, when one job merges siblings on all levels at once.
 *
 * So within a call, invariant 2 does not hold, and a level may have any number
 * of nodes.  The levels still fall from the left, which makes the first node of
 * each level a left child: the siblings are the first and second, the third and
 * fourth, and so on.  If a level has several nodes, none of them is shared.
 *
 * Every branch and address here depends on lengths alone.
 */
#include "lib/dispatch.h"
#include "lib/tree.h"

/* The widest job of parents, unless the rows are long enough to fill every lane. */
#define BLAKE3_MERGE_LANES	16

/* A subtree has at most 2^53 chunks. */
#define BLAKE3_LEVELS		54

/* Words of the SHA-256 IV, little-endian. */
const u8 blake3_iv[BLAKE3_KEY_SIZE] = {
	0x67, 0xe6, 0x09, 0x6a, 0x85, 0xae, 0x67, 0xbb,
	0x72, 0xf3, 0x6e, 0x3c, 0x3a, 0xf5, 0x4f, 0xa5,
	0x7f, 0x52, 0x0e, 0x51, 0x8c, 0x68, 0x05, 0x9b,
	0xab, 0xd9, 0x83, 0x1f, 0x19, 0xcd, 0xe0, 0x5b,
};

BLAKE3_EXPORT_FOR_SHASH(blake3_iv);

/**
 * struct blake3_walk - the working state of one call
 * @tree: the hashes
 * @count: finished subtrees in each row
 * @at_level: how many subtrees have 2^i chunks, the shared ones included
 * @base: during a merge, the index of the first node that takes part
 * @nlevels: during a merge, how many levels take part, counted from level 0
 * @npairs: during a merge, how many parents each hash gets
 * @run: the FPU section
 * @job: the job being built
 */
struct blake3_walk {
	struct blake3_tree *tree;
	unsigned int count;
	u8 at_level[BLAKE3_LEVELS];
	u8 base;
	u8 nlevels;
	u8 npairs;
	struct blake3_run run;
	struct blake3_job job;
};

static void blake3_walk_begin(struct blake3_walk *walk, struct blake3_tree *tree)
{
	u64 chunks = blake3_blocks_done(tree->len) / BLAKE3_CHUNK_BLOCKS;

	blake3_run_begin(&walk->run);
	walk->tree = tree;
	blake3_zero(walk->at_level, sizeof(walk->at_level));

	for (walk->count = 0; chunks; walk->count++) {
		unsigned int level = fls64(chunks) - 1;

		/* An input of 2^n chunks is kept as its two halves. */
		if (tree->len == (u64)BLAKE3_CHUNK_SIZE << level)
			level--;
		walk->at_level[level]++;
		chunks -= 1ULL << level;
	}
	walk->count -= tree->nshared;
}

/* Start a job of parents, with no lanes yet. */
static void blake3_parents_job(struct blake3_walk *walk)
{
	const struct blake3_tree *tree = walk->tree;

	blake3_job_init(&walk->job, tree->nodes, tree->key, tree->flags | BLAKE3_PARENT, 0);
	walk->job.nlanes = 0;
}

/* Add the lanes that turn @npairs pairs of nodes at @at into parents, also at @at. */
static __always_inline void blake3_add_parents(struct blake3_walk *walk, unsigned int at,
					       unsigned int npairs)
{
	const struct blake3_tree *tree = walk->tree;
	struct blake3_job *job = &walk->job;
	size_t msg, i, lane = job->nlanes;

	for (msg = 0; msg < tree->nmsgs; msg++) {
		u32 cv = blake3_node_offset(tree, msg, at);
		const u8 *in = job->cvs + cv;

		for (i = 0; i < npairs; i++, lane++) {
			job->in[lane] = in + i * BLAKE3_BLOCK_SIZE;
			job->cv[lane] = cv + i * BLAKE3_HASH_SIZE;
			/* Or this becomes a "rep stos", which is slow to start. */
			WRITE_ONCE(job->counter[lane], 0);
		}
	}
	job->nlanes = lane;
}

/* Move @n nodes down to the top of the stack, from index @from. */
static __always_inline void blake3_push(struct blake3_walk *walk, unsigned int from,
					unsigned int n)
{
	const struct blake3_tree *tree = walk->tree;
	unsigned int to = walk->count, msg, i;

	walk->count += n;
	if (from == to || !n)
		return;
	for (msg = 0; msg < tree->nmsgs; msg++) {
		const u8 *src = blake3_node(tree, msg, from);
		u8 *dst = blake3_node(tree, msg, to);

		for (i = 0; i < n * BLAKE3_HASH_SIZE; i += BLAKE3_HASH_SIZE)
			memcpy(dst + i, src + i, BLAKE3_HASH_SIZE);
	}
}

/* Take the topmost shared node into each row, below its nodes and the @open chunk. */
static void blake3_unshare(struct blake3_walk *walk, bool open)
{
	struct blake3_tree *tree = walk->tree;
	const u8 *shared = tree->shared + --tree->nshared * BLAKE3_HASH_SIZE;
	unsigned int msg;

	for (msg = 0; msg < tree->nmsgs; msg++) {
		u8 *row = blake3_node(tree, msg, 0);

		memmove(row + BLAKE3_HASH_SIZE, row, (walk->count + open) * BLAKE3_HASH_SIZE);
		memcpy(row, shared, BLAKE3_HASH_SIZE);
	}
	walk->count++;
}

/* Whether the topmost shared node is on the same level as the node after it. */
static bool blake3_shared_has_sibling(const struct blake3_walk *walk)
{
	unsigned int level, n = 0;

	for (level = 0; n < walk->count; level++)
		n += walk->at_level[level];
	return n > walk->count;
}

/*
 * Step 1 of a merge: choose the levels to work on.  Start at level 0, which is
 * the top of the stack, and go down until there are enough pairs to fill a job.
 * The last level that has a pair begins at walk->base, and nothing below that
 * will change.
 */
static bool blake3_find_pairs(struct blake3_walk *walk)
{
	const struct blake3_tree *tree = walk->tree;
	bool wide = tree->nmsgs * tree->capacity >= 2 * BLAKE3_MAX_LANES;
	unsigned int wanted = blake3_share(tree, wide ? BLAKE3_MAX_LANES : BLAKE3_MERGE_LANES);
	unsigned int level, at = walk->count, found = 0;

	for (level = 0; at && found < wanted; level++) {
		at -= walk->at_level[level];
		if (walk->at_level[level] > 1) {
			found += walk->at_level[level] / 2;
			walk->base = at;
			walk->nlevels = level + 1;
		}
	}
	walk->npairs = min(found, wanted);
	return found;
}

/*
 * Step 2: give the pairs a lane each, from walk->base up until the job is full.
 * Each level gives its leftmost pairs, so the levels will still fall from the
 * left.  A level's parents are written over its own first nodes.  That destroys
 * only children that their lane has read, and no node that stays.
 */
static noinline_for_stack void blake3_pair_up(struct blake3_walk *walk)
{
	unsigned int level = walk->nlevels, at = walk->base, left = walk->npairs;

	blake3_parents_job(walk);
	while (left) {
		unsigned int pairs = min(walk->at_level[--level] / 2U, left);

		blake3_add_parents(walk, at, pairs);
		at += walk->at_level[level];
		left -= pairs;
	}
}

/*
 * Step 3, once the job has run: close the gaps.  Cut the stack back to
 * walk->base, and go over the same levels again.  Each pushes its parents, which
 * now count for the level above, and then the nodes that it did not pair.
 */
static noinline_for_stack void blake3_close_gaps(struct blake3_walk *walk, bool open)
{
	unsigned int level = walk->nlevels, at = walk->base, left = walk->npairs;

	walk->count = at;
	while (level--) {
		unsigned int pairs = min(walk->at_level[level] / 2U, left);
		unsigned int unpaired = walk->at_level[level] - 2 * pairs;

		blake3_push(walk, at, pairs);
		blake3_push(walk, at + 2 * pairs, unpaired);
		at += walk->at_level[level];
		left -= pairs;
		walk->at_level[level + 1] += pairs;
		walk->at_level[level] = unpaired;
	}

	/* The open chunk moves with the stack, but is no part of it. */
	blake3_push(walk, at, open);
	walk->count -= open;

	/*
	 * A new parent may be the sibling of a shared node, which the next merge
	 * then needs in the row.  This merge has freed at least one node for it.
	 */
	if (walk->tree->nshared && blake3_shared_has_sibling(walk))
		blake3_unshare(walk, open);
}

/*
 * Merge as many siblings as one job holds, and keep the @open chunk above the
 * stack.  Return false if there are no siblings.
 *
 * Take a stack of one node on level 2, three on level 1 and five on level 0:
 *
 *	index		0   1   2   3   4   5   6   7   8
 *	before		A   b   c   d   e   f   g   h   i
 *	after the job	A   bc  .   d   ef  gh  .   .   i
 *	after step 3	A   bc  d   ef  gh  i
 *
 * One job of three lanes made the parents bc, ef and gh.  The stack now has two
 * nodes on level 2, three on level 1 and one on level 0, and the next merge
 * will pair A with bc and d with ef.
 */
static __always_inline bool blake3_merge(struct blake3_walk *walk, bool open)
{
	if (!blake3_find_pairs(walk))
		return false;
	blake3_pair_up(walk);
	blake3_run_job(&walk->run, &walk->job);
	blake3_close_gaps(walk, open);
	return true;
}

/* Merge until the stack has the shape that tree->len implies, or return false. */
static bool blake3_settle(struct blake3_walk *walk)
{
	const struct blake3_tree *tree = walk->tree;
	unsigned int depth = blake3_stack_depth(tree->len);
	bool open = blake3_chunk_is_open(tree->len);

	/* A stack that is too deep has some level with two nodes. */
	while (tree->nshared + walk->count > depth)
		if (WARN_ON_ONCE(!blake3_merge(walk, open)))
			return false;
	return true;
}

/*
 * An invariant has broken, and the kernel has logged that.  Make the state
 * random, so that the digest will match nothing.
 */
static void blake3_spoil(const struct blake3_tree *tree)
{
	get_random_bytes(tree->nodes, tree->nmsgs * tree->capacity * BLAKE3_HASH_SIZE);
}

static inline const u8 *blake3_input(const struct blake3_tree *tree, const u8 *const in[],
				     unsigned int msg)
{
	return tree->stride ? in[0] + msg * tree->stride : in[msg];
}

#ifndef BLAKE3_MAINLINE
/*
 * Run a job of blake3_chunks() on an input in pieces: blocks @block to @next of
 * chunks @first to @last.  Stop early where a piece ends in any lane, and return
 * the block that was reached.
 *
 * A block that lies in several pieces is copied, and is the only one of its job.
 * If there are too many of those, the lanes so far are run to make room.
 */
static noinline_for_stack unsigned int
blake3_run_pieces(struct blake3_walk *walk, size_t origin, u32 counter, size_t first, size_t last,
		  unsigned int block, unsigned int next, bool buffered)
{
	size_t i, lane = 0, ncopies = 0, span = (next - block) * BLAKE3_BLOCK_SIZE;
	const struct blake3_tree *tree = walk->tree;
	struct blake3_pieces *pieces = tree->pieces;
	u32 cv = blake3_node_offset(tree, 0, walk->count);
	struct blake3_job *job = &walk->job;

	job->prefetch = BLAKE3_PIECES_AHEAD;
	for (i = first; i < last; i++, lane++) {
		size_t pos = origin + i * BLAKE3_CHUNK_SIZE + block * BLAKE3_BLOCK_SIZE;
		struct blake3_cursor *cursor = &pieces->lanes[i];
		const u8 *in;

		if (i && !block)
			*cursor = cursor[-1];
		if (buffered && !i) {
			in = blake3_block(tree, 0);
		} else {
			in = blake3_seek(cursor, pos);
			if (likely(cursor->end - pos >= BLAKE3_BLOCK_SIZE)) {
				span = min(span, cursor->end - pos);
			} else {
				if (ncopies == ARRAY_SIZE(pieces->copies)) {
					job->nlanes = lane;
					blake3_job_blocks(job, tree->key, block, 1);
					blake3_run_job(&walk->run, job);
					lane = 0;
					ncopies = 0;
				}
				in = pieces->copies[ncopies];
				blake3_gather(cursor, pos, pieces->copies[ncopies++],
					      BLAKE3_BLOCK_SIZE);
				pieces->ncopies = max(pieces->ncopies, ncopies);
				span = BLAKE3_BLOCK_SIZE;
			}
		}
		job->in[lane] = in;
		job->cv[lane] = cv + i * BLAKE3_HASH_SIZE;
		job->counter[lane] = counter + i;
	}
	if (!block)
		blake3_prefetch_chunks(pieces, pieces->lanes[last - 1],
				       origin + last * BLAKE3_CHUNK_SIZE, last);
	job->nlanes = lane;
	blake3_job_blocks(job, tree->key, block, span / BLAKE3_BLOCK_SIZE);
	blake3_run_job(&walk->run, job);
	return block + span / BLAKE3_BLOCK_SIZE;
}
#endif /* !BLAKE3_MAINLINE */

/*
 * Compress blocks @start to @end of the messages, counted from the beginning of
 * the tree, and push the chunks they belong to.  @in is where the input stands
 * at tree->len; a block that began before that is the waiting one.
 *
 * Each chunk has a lane, and all lanes are at the same block of their chunks.
 * The first lane may join late and the last may leave early, which cuts the
 * work into at most four jobs.
 */
static void blake3_chunks(struct blake3_walk *walk, const u8 *const in[],
			  u64 start, u64 end, bool more)
{
	const struct blake3_tree *tree = walk->tree;
	struct blake3_job *job = &walk->job;
	unsigned int head = start % BLAKE3_CHUNK_BLOCKS;
	unsigned int tail = (end - 1) % BLAKE3_CHUNK_BLOCKS + 1;
	unsigned int nchunks = (head + end - start - tail) / BLAKE3_CHUNK_BLOCKS + 1;
	u64 counter = tree->first_chunk + start / BLAKE3_CHUNK_BLOCKS;
	/*
	 * Where the first chunk begins, counted from @in.  If some of that chunk
	 * came in an earlier call, this is negative and wraps around on purpose.
	 * Every block that is read from @in lies at or after @in, so adding its
	 * offset in the chunk wraps back, and only then is a pointer formed.
	 */
	size_t origin = (start - head) * BLAKE3_BLOCK_SIZE - tree->len;
	bool joined = start * BLAKE3_BLOCK_SIZE < tree->len;
	unsigned int block, next, msg, i;

	blake3_job_init(job, tree->nodes, tree->key, tree->flags, counter);
	job->prefetch = more ? nchunks * BLAKE3_CHUNK_SIZE : 2 * BLAKE3_BLOCK_SIZE;

	for (block = 0; block < BLAKE3_CHUNK_BLOCKS; block = next) {
		unsigned int first = block < head, last = nchunks - (block >= tail);
		bool buffered = joined && block == head;
		unsigned int lane = 0;

		next = first ? head : buffered ? block + 1 : BLAKE3_CHUNK_BLOCKS;
		if (block < tail)
			next = min(next, tail);
		if (first >= last)
			continue;
#ifndef BLAKE3_MAINLINE
		if (tree->pieces) {
			next = blake3_run_pieces(walk, origin, counter, first, last, block, next,
						 buffered);
			continue;
		}
#endif

		for (msg = 0; msg < tree->nmsgs; msg++) {
			size_t pos = origin + block * BLAKE3_BLOCK_SIZE;
			u32 cv = blake3_node_offset(tree, msg, walk->count);
			const u8 *data = blake3_input(tree, in, msg);

			for (i = first; i < last; i++, lane++) {
				job->in[lane] = buffered && !i ? blake3_block(tree, msg) :
						data + (pos + i * BLAKE3_CHUNK_SIZE);
				job->cv[lane] = cv + i * BLAKE3_HASH_SIZE;
				job->counter[lane] = counter + i;
			}
		}
		job->nlanes = lane;
		blake3_job_blocks(job, tree->key, block, next - block);
		blake3_run_job(&walk->run, job);
	}

	nchunks -= tail < BLAKE3_CHUNK_BLOCKS;
	walk->at_level[0] += nchunks;
	walk->count += nchunks;
}

/*
 * Compress blocks @start to @end, in jobs as wide as the backend likes.  Return
 * false if an invariant is broken.
 */
static bool blake3_blocks(struct blake3_walk *walk, const u8 *const in[], u64 start, u64 end)
{
	const struct blake3_tree *tree = walk->tree;

	while (start < end) {
		u64 chunk = start / BLAKE3_CHUNK_BLOCKS, stop;
		unsigned int nchunks = min_t(u64, (end - 1) / BLAKE3_CHUNK_BLOCKS - chunk + 1,
					     blake3_share(tree, walk->run.backend->lanes));
		unsigned int room = tree->capacity;

		/*
		 * A waiting block that begins a chunk is read by the first lane
		 * of the first job, so later lanes may write over it.  One that
		 * lies within the open chunk has to outlast a job of the others.
		 */
		if (start % BLAKE3_CHUNK_BLOCKS)
			room -= BLAKE3_BLOCK_NODES;

		/*
		 * Make room, or take fewer chunks.  A block waits, or a chunk is
		 * open, only on the first pass, when there are no siblings.
		 */
		nchunks = blake3_before_carry(tree->first_chunk + chunk, nchunks);
		while (walk->count + nchunks > room)
			if (!blake3_merge(walk, false))
				nchunks = room - walk->count;
		if (WARN_ON_ONCE(!nchunks))
			return false;

		stop = min(end, (chunk + nchunks) * BLAKE3_CHUNK_BLOCKS);
		blake3_chunks(walk, in, start, stop, stop < end);
		start = stop;
	}
	return true;
}

/* Copy up to a block from @pos in the input of hash @msg. */
static __always_inline void blake3_read(const struct blake3_tree *tree, const u8 *const in[],
					unsigned int msg, size_t pos, u8 *out, size_t len)
{
#ifndef BLAKE3_MAINLINE
	if (tree->pieces) {
		blake3_gather(tree->pieces->lanes, pos, out, len);
		return;
	}
#endif
	blake3_copy_part(out, blake3_input(tree, in, msg) + pos, len);
}

/*
 * Whether the stack has nothing but chunks, so few that one job can pair them all
 * and that the last chunk and its block fit beside them.  If the message ends
 * here, such a stack has a shorter way to the root than merging.
 */
static inline bool blake3_only_chunks(const struct blake3_walk *walk)
{
	const struct blake3_tree *tree = walk->tree;

	return !tree->nshared && walk->count == walk->at_level[0] &&
	       walk->count + BLAKE3_CHUNK_NODES <= tree->capacity &&
	       (walk->count + 1) / 2 * tree->nmsgs <= BLAKE3_MAX_LANES;
}

/*
 * Absorb @len bytes from each of @in, which may be the @last.  Return false if an
 * invariant is broken.
 */
static bool blake3_walk_input(struct blake3_walk *walk, const u8 *const in[], size_t len, bool last)
{
	struct blake3_tree *tree = walk->tree;
	u64 start = blake3_blocks_done(tree->len);
	u64 end = blake3_blocks_done(tree->len + len);
	unsigned int held = tree->len - start * BLAKE3_BLOCK_SIZE;
	unsigned int rest = tree->len + len - end * BLAKE3_BLOCK_SIZE;
	unsigned int msg;

	/* Fill the waiting block, as far as the input goes. */
	for (msg = 0; held && msg < tree->nmsgs; msg++)
		blake3_read(tree, in, msg, 0, blake3_block(tree, msg) + held,
			    min_t(size_t, len, BLAKE3_BLOCK_SIZE - held));

	if (!blake3_blocks(walk, in, start, end))
		return false;
	tree->len += len;
	if (!(last && blake3_only_chunks(walk)) && !blake3_settle(walk))
		return false;

	/* The input may end in a new block.  Only now are its nodes sure to be free. */
	if (!rest || rest > len)
		return true;
	if (WARN_ON_ONCE(walk->count + blake3_chunk_is_open(tree->len) + BLAKE3_BLOCK_NODES >
			 tree->capacity))
		return false;
	for (msg = 0; msg < tree->nmsgs; msg++) {
		blake3_zero(blake3_block(tree, msg), BLAKE3_BLOCK_SIZE);
		blake3_read(tree, in, msg, len - rest, blake3_block(tree, msg), rest);
	}
	return true;
}

/*
 * Join the stack into one node, and leave the root's job built but not run.  A
 * row of chunks is paired from the left, level by level, and an odd one out goes
 * up as it is.  Any other stack is settled, and is folded from the right.
 */
static __always_inline void blake3_root_job(struct blake3_walk *walk)
{
	const struct blake3_tree *tree = walk->tree;
	struct blake3_job *job = &walk->job;
	u64 done = blake3_blocks_done(tree->len);
	unsigned int held = tree->len - done * BLAKE3_BLOCK_SIZE, msg;
	bool by_level = blake3_only_chunks(walk);

	if (blake3_block_waits(tree->len)) {
		u64 counter = done / BLAKE3_CHUNK_BLOCKS;

		blake3_job_init(job, tree->nodes, tree->key, tree->flags, counter);
		blake3_job_last_blocks(job, tree->key, done % BLAKE3_CHUNK_BLOCKS, 1, held);
		for (msg = 0; msg < tree->nmsgs; msg++) {
			job->in[msg] = blake3_block(tree, msg);
			job->cv[msg] = blake3_node_offset(tree, msg, walk->count);
			job->counter[msg] = counter;
		}
		job->nlanes = tree->nmsgs;
		if (tree->nshared + ++walk->count > 1)
			blake3_run_job(&walk->run, job);
	}

	while (tree->nshared + walk->count > 1) {
		unsigned int npairs, odd, at;

		if (walk->count < 2)
			blake3_unshare(walk, false);
		npairs = by_level ? walk->count / 2 : 1;
		odd = by_level ? walk->count % 2 : 0;
		at = walk->count - 2 * npairs - odd;

		blake3_parents_job(walk);
		blake3_add_parents(walk, at, npairs);
		walk->count = at + npairs;
		if (tree->nshared + walk->count + odd > 1)
			blake3_run_job(&walk->run, job);
		blake3_push(walk, at + 2 * npairs, odd);
	}
	job->flags |= job->first_flags | job->last_flags | BLAKE3_ROOT;
}

/*
 * Absorb @len bytes from each of @in.  Unless @out is NULL, go on to write the
 * digests there, after which the rows are fit only to be wiped.
 */
void blake3_tree_absorb(struct blake3_tree *tree, const u8 *const in[],
			size_t len, u8 out[][BLAKE3_HASH_SIZE])
{
	struct blake3_walk walk __uninitialized;
	unsigned int msg;

	blake3_walk_begin(&walk, tree);
	if (len && !blake3_walk_input(&walk, in, len, out)) {
		blake3_spoil(tree);
	} else if (out) {
		blake3_root_job(&walk);
		blake3_run_job(&walk.run, &walk.job);
	}
	for (msg = 0; out && msg < tree->nmsgs; msg++)
		memcpy(out[msg], blake3_node(tree, msg, 0), BLAKE3_HASH_SIZE);
	blake3_run_end(&walk.run);
}

#ifndef BLAKE3_MAINLINE
/* Absorb a subtree of @len bytes into one hash that is at a multiple of @len. */
void blake3_tree_append(struct blake3_tree *tree, const u8 halves[BLAKE3_BLOCK_SIZE], u64 len)
{
	struct blake3_walk walk __uninitialized;
	unsigned int level = fls64(len / BLAKE3_CHUNK_SIZE) - 2;

	blake3_walk_begin(&walk, tree);
	memcpy(blake3_node(tree, 0, walk.count), halves, BLAKE3_BLOCK_SIZE);
	walk.at_level[level] += 2;
	walk.count += 2;
	tree->len += len;
	if (!blake3_settle(&walk))
		blake3_spoil(tree);
	blake3_run_end(&walk.run);
}

/* Write part of a group of output blocks, by way of a buffer. */
static noinline_for_stack void blake3_expand_part(struct blake3_walk *walk,
						  unsigned int skip, u8 *out,
						  unsigned int len)
{
	u8 buf[BLAKE3_EXPAND_BLOCKS * BLAKE3_BLOCK_SIZE] __uninitialized;

	blake3_run_expand(&walk->run, &walk->job, buf,
			  DIV_ROUND_UP(skip + len, BLAKE3_BLOCK_SIZE));
	memcpy(out, buf + skip, len);
	memzero_explicit(buf, sizeof(buf));
}

/* Write one hash's output, after which its row is fit only to be wiped. */
void blake3_tree_expand(struct blake3_tree *tree, u64 offset, u8 *out,
			size_t len)
{
	const size_t group = BLAKE3_EXPAND_BLOCKS * BLAKE3_BLOCK_SIZE;
	struct blake3_walk walk __uninitialized;
	unsigned int skip = offset % BLAKE3_BLOCK_SIZE;
	u64 counter = offset / BLAKE3_BLOCK_SIZE;
	struct blake3_job *job = &walk.job;

	blake3_walk_begin(&walk, tree);
	blake3_root_job(&walk);
	/* A root that ends an open chunk goes on from that chunk's node. */
	job->key = job->key ?: tree->nodes;

	while (len) {
		size_t nblocks = blake3_before_carry(counter, BLAKE3_SECTION_BLOCKS);
		size_t n = min(len, nblocks * BLAKE3_BLOCK_SIZE - skip);

		job->counter[0] = lower_32_bits(counter);
		job->counter_hi = upper_32_bits(counter);
		if (skip || n < group) {
			n = min(n, group - skip);
			blake3_expand_part(&walk, skip, out, n);
		} else {
			n -= n % group;
			blake3_run_expand(&walk.run, job, out, n / BLAKE3_BLOCK_SIZE);
		}
		counter += (skip + n) / BLAKE3_BLOCK_SIZE;
		skip = 0;
		out += n;
		len -= n;
	}
	blake3_run_end(&walk.run);
}
#endif /* !BLAKE3_MAINLINE */
