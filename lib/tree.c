// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Chunks, parents, the stack of nodes and the output, turned into jobs that are
 * as wide as the input allows.  lib/tree.h states what holds between calls.
 *
 * Two ideas keep the lanes full.  Chunks run side by side even when the first
 * is partly absorbed and the last is incomplete, so a salt costs next to
 * nothing.  And finished chunks pile up on the stack unmerged until room runs
 * out, when one job merges siblings on all levels at once.
 *
 * So within a call, a level may have any number of nodes.  The levels still
 * fall from the left, which makes the first node of each level a left child:
 * its siblings are the first and second, the third and fourth, and so on.  If
 * a level has several nodes, none of them is in tree->shared.
 *
 * Every branch and address here depends on lengths alone.
 */
#include "lib/dispatch.h"
#include "lib/tree.h"

/* Of a stack of 56 nodes, two jobs of this size make room for 32 chunks. */
#define BLAKE3_MERGE_LANES	16

/* Words of the SHA-256 IV, little-endian. */
const u8 blake3_iv[BLAKE3_KEY_SIZE] = {
	0x67, 0xe6, 0x09, 0x6a, 0x85, 0xae, 0x67, 0xbb,
	0x72, 0xf3, 0x6e, 0x3c, 0x3a, 0xf5, 0x4f, 0xa5,
	0x7f, 0x52, 0x0e, 0x51, 0x8c, 0x68, 0x05, 0x9b,
	0xab, 0xd9, 0x83, 0x1f, 0x19, 0xcd, 0xe0, 0x5b,
};

/**
 * struct blake3_walk - the working state of one call
 * @tree: the hashes
 * @count: finished subtrees in tree->nodes, for each hash
 * @at_level: how many subtrees have 2^i chunks, the shared ones included
 * @run: the FPU section
 * @job: the job being built
 */
struct blake3_walk {
	struct blake3_tree *tree;
	unsigned int count;
	u8 at_level[BLAKE3_CTX_NODES];
	struct blake3_run run;
	struct blake3_job job;
};

/* A run of @n nodes that has to move down the stack. */
struct blake3_move {
	u8 from, to, n;
};

static void blake3_walk_begin(struct blake3_walk *walk, struct blake3_tree *tree)
{
	u64 chunks = blake3_blocks_done(tree->len) / BLAKE3_CHUNK_BLOCKS;

	blake3_run_begin(&walk->run);
	walk->tree = tree;
	memset(walk->at_level, 0, sizeof(walk->at_level));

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

/* Each hash's share of @lanes. */
static unsigned int blake3_share(const struct blake3_tree *tree, unsigned int lanes)
{
	return tree->nmsgs == 1 ? lanes : lanes / tree->nmsgs;
}

/* Where node @index of hash @msg is, as a job wants it. */
static u32 blake3_node_offset(const struct blake3_tree *tree, unsigned int msg,
			      unsigned int index)
{
	return (msg * tree->capacity + index) * BLAKE3_HASH_SIZE;
}

/* Start a job of parents, with no lanes yet. */
static void blake3_parents_job(struct blake3_walk *walk)
{
	const struct blake3_tree *tree = walk->tree;

	blake3_job_init(&walk->job, tree->nodes[0], tree->key, tree->flags | BLAKE3_PARENT, 0);
	walk->job.nlanes = 0;
}

/* Add the lanes that turn @npairs pairs of nodes at @from into parents at @to. */
static __always_inline void blake3_add_parents(struct blake3_walk *walk, unsigned int from,
					       unsigned int to, unsigned int npairs)
{
	const struct blake3_tree *tree = walk->tree;
	struct blake3_job *job = &walk->job;
	size_t msg, i, lane = job->nlanes;

	for (msg = 0; msg < tree->nmsgs; msg++) {
		const u8 *in = job->cvs + blake3_node_offset(tree, msg, from);
		u32 cv = blake3_node_offset(tree, msg, to);

		for (i = 0; i < npairs; i++, lane++) {
			job->in[lane] = in + i * BLAKE3_BLOCK_SIZE;
			job->cv[lane] = cv + i * BLAKE3_HASH_SIZE;
			/* Or this becomes a "rep stos", which is slow to start. */
			WRITE_ONCE(job->counter[lane], 0);
		}
	}
	job->nlanes = lane;
}

static void blake3_move_nodes(const struct blake3_tree *tree, struct blake3_move move)
{
	u8 (*nodes)[BLAKE3_HASH_SIZE] = tree->nodes;
	unsigned int msg, i;

	for (msg = 0; msg < tree->nmsgs; msg++, nodes += tree->capacity)
		for (i = 0; i < move.n; i++)
			memcpy(nodes[move.to + i], nodes[move.from + i], BLAKE3_HASH_SIZE);
}

/* Take the topmost shared node into each stack, below its nodes and the @open chunk. */
static void blake3_unshare(struct blake3_walk *walk, bool open)
{
	struct blake3_tree *tree = walk->tree;
	const u8 *shared = tree->shared + --tree->nshared * BLAKE3_HASH_SIZE;
	u8 (*nodes)[BLAKE3_HASH_SIZE] = tree->nodes;
	unsigned int msg;

	for (msg = 0; msg < tree->nmsgs; msg++, nodes += tree->capacity) {
		memmove(nodes + 1, nodes, (walk->count + open) * BLAKE3_HASH_SIZE);
		memcpy(nodes, shared, BLAKE3_HASH_SIZE);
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
 * Merge as many siblings as one job holds, from the top of the stack, and keep
 * the @open chunk above them.  Return false if there are none.
 *
 * Parents are written over their children, packed to the left.  A node with no
 * sibling has to outlast the job, so the packing starts afresh after it, and
 * the gaps are closed at the end.  Take a stack of one node on level 2, three
 * on level 1 and five on level 0:
 *
 *	index		0   1   2   3   4   5   6   7   8
 *	before		A   b   c   d   e   f   g   h   i
 *	after the job	A   bc  .   d   ef  gh  .   .   i
 *	after the moves	A   bc  d   ef  gh  i
 *
 * One job of three lanes made the parents bc, ef and gh.  The stack now has two
 * nodes on level 2, three on level 1 and one on level 0, and the next merge
 * will pair A with bc and d with ef.
 *
 * In the second loop, @from is the next node to read, @packed is where the job
 * writes the next parent, and @to is where the next node will end up.
 */
static bool blake3_merge(struct blake3_walk *walk, bool open)
{
	struct blake3_move moves[BLAKE3_CTX_NODES] __uninitialized;
	unsigned int room = blake3_share(walk->tree, BLAKE3_MERGE_LANES);
	unsigned int from = 0, to, packed, level, top = 0, found = 0, nmoves = 0, i;

	/* Go down the stack, until the levels that we have passed can fill the job. */
	for (level = 0, i = walk->count; i && found < room; level++) {
		i -= walk->at_level[level];
		if (walk->at_level[level] > 1) {
			found += walk->at_level[level] / 2;
			from = i;
			top = level;
		}
	}
	if (!found)
		return false;

	blake3_parents_job(walk);
	for (level = top + 1, to = from, packed = from; level--; ) {
		unsigned int pairs = min(walk->at_level[level] / 2U, room);
		unsigned int single = walk->at_level[level] - 2 * pairs;

		walk->at_level[level] = single;
		if (pairs) {
			blake3_add_parents(walk, from, packed, pairs);
			if (packed != to)
				moves[nmoves++] = (struct blake3_move){ packed, to, pairs };
			walk->at_level[level + 1] += pairs;
			room -= pairs;
			from += 2 * pairs;
			packed += pairs;
			to += pairs;
		}
		if (single) {
			moves[nmoves++] = (struct blake3_move){ from, to, single };
			from += single;
			to += single;
			packed = from;
		}
	}
	if (open)
		moves[nmoves++] = (struct blake3_move){ from, to, 1 };
	walk->count = to;

	blake3_run_job(&walk->run, &walk->job);
	for (i = 0; i < nmoves; i++)
		blake3_move_nodes(walk->tree, moves[i]);

	/* The merge has freed at least one node, so there is room for this. */
	if (walk->tree->nshared && blake3_shared_has_sibling(walk))
		blake3_unshare(walk, open);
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

/*
 * Compress blocks @start to @end of the messages, counted from the beginning of
 * the tree, and push the chunks they belong to.  @in is where the input stands
 * at tree->len; a block that began before that is taken from tree->blocks.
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

	blake3_job_init(job, tree->nodes[0], tree->key, tree->flags, counter);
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

		for (msg = 0; msg < tree->nmsgs; msg++) {
			size_t pos = origin + block * BLAKE3_BLOCK_SIZE;
			u32 cv = blake3_node_offset(tree, msg, walk->count);
			const u8 *data = in[msg];

			for (i = first; i < last; i++, lane++) {
				job->in[lane] = buffered && !i ? tree->blocks[msg] :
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

/* Absorb @len bytes from each of @in.  Return false if an invariant is broken. */
static bool blake3_absorb(struct blake3_walk *walk, const u8 *const in[],
			  size_t len)
{
	struct blake3_tree *tree = walk->tree;
	u64 start = blake3_blocks_done(tree->len);
	u64 end = blake3_blocks_done(tree->len + len);
	unsigned int held = tree->len - start * BLAKE3_BLOCK_SIZE;
	unsigned int rest = tree->len + len - end * BLAKE3_BLOCK_SIZE;
	bool compress = start < end;
	unsigned int msg;

	if (held || !compress)
		for (msg = 0; msg < tree->nmsgs; msg++)
			memcpy(tree->blocks[msg] + held, in[msg],
			       min_t(size_t, len, BLAKE3_BLOCK_SIZE - held));

	while (start < end) {
		u64 chunk = start / BLAKE3_CHUNK_BLOCKS, stop;
		unsigned int nchunks = min_t(u64, (end - 1) / BLAKE3_CHUNK_BLOCKS - chunk + 1,
					     blake3_share(tree, walk->run.backend->lanes));

		/*
		 * Make room, or take fewer chunks.  A chunk can be open only on
		 * the first pass, when there are no siblings to merge.
		 */
		nchunks = blake3_before_carry(tree->first_chunk + chunk, nchunks);
		while (walk->count + nchunks > tree->capacity)
			if (!blake3_merge(walk, false))
				nchunks = tree->capacity - walk->count;
		if (WARN_ON_ONCE(!nchunks))
			return false;

		stop = min(end, (chunk + nchunks) * BLAKE3_CHUNK_BLOCKS);
		blake3_chunks(walk, in, start, stop, stop < end);
		start = stop;
	}

	if (compress) {
		for (msg = 0; msg < tree->nmsgs; msg++) {
			memset(tree->blocks[msg], 0, BLAKE3_BLOCK_SIZE);
			if (rest)
				memcpy(tree->blocks[msg], in[msg] + len - rest, rest);
		}
	}
	tree->len += len;
	return blake3_settle(walk);
}

/* Build the job that replaces the top two nodes with their parent. */
static __always_inline void blake3_fold(struct blake3_walk *walk)
{
	if (walk->count < 2)
		blake3_unshare(walk, false);
	walk->count--;
	blake3_parents_job(walk);
	blake3_add_parents(walk, walk->count - 1, walk->count - 1, 1);
}

/* Fold the stack from the right, and leave the root's job built but not run. */
static void blake3_root_job(struct blake3_walk *walk)
{
	const struct blake3_tree *tree = walk->tree;
	struct blake3_job *job = &walk->job;
	u64 done = blake3_blocks_done(tree->len);
	unsigned int held = tree->len - done * BLAKE3_BLOCK_SIZE, msg;

	if (held || !tree->len) {
		u64 counter = done / BLAKE3_CHUNK_BLOCKS;

		blake3_job_init(job, tree->nodes[0], tree->key, tree->flags, counter);
		blake3_job_last_blocks(job, tree->key, done % BLAKE3_CHUNK_BLOCKS, 1, held);
		for (msg = 0; msg < tree->nmsgs; msg++) {
			job->in[msg] = tree->blocks[msg];
			job->cv[msg] = blake3_node_offset(tree, msg, walk->count);
			job->counter[msg] = counter;
		}
		job->nlanes = tree->nmsgs;
		walk->count++;
	} else {
		blake3_fold(walk);
	}

	while (tree->nshared + walk->count > 1) {
		blake3_run_job(&walk->run, job);
		blake3_fold(walk);
	}
	job->flags |= job->first_flags | job->last_flags | BLAKE3_ROOT;
}

/*
 * Absorb @len bytes from each of @in.  Unless @out is NULL, go on to write the
 * digests there, after which the storage is fit only to be wiped.
 */
void blake3_tree_absorb(struct blake3_tree *tree, const u8 *const in[],
			size_t len, u8 out[][BLAKE3_HASH_SIZE])
{
	struct blake3_walk walk __uninitialized;
	unsigned int msg;

	blake3_walk_begin(&walk, tree);
	if (len && !blake3_absorb(&walk, in, len)) {
		blake3_spoil(tree);
	} else if (out) {
		blake3_root_job(&walk);
		blake3_run_job(&walk.run, &walk.job);
	}
	for (msg = 0; out && msg < tree->nmsgs; msg++)
		memcpy(out[msg], tree->nodes[msg * tree->capacity], BLAKE3_HASH_SIZE);
	blake3_run_end(&walk.run);
}

/* Absorb a subtree of @len bytes into one hash that is at a multiple of @len. */
void blake3_tree_append(struct blake3_tree *tree,
			const u8 halves[2][BLAKE3_HASH_SIZE], u64 len)
{
	struct blake3_walk walk __uninitialized;
	unsigned int level = fls64(len / BLAKE3_CHUNK_SIZE) - 2;

	blake3_walk_begin(&walk, tree);
	memcpy(tree->nodes[walk.count], halves, 2 * BLAKE3_HASH_SIZE);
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

/* Write one hash's output, after which the storage is fit only to be wiped. */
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
	job->key = job->key ?: tree->nodes[0];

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
