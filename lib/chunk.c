// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A hash that is still within its first chunk.  It has no tree, and is too
 * short to hide the cost of setting out to walk one.
 */
#include "blake3_backend.h"
#include "blake3_tree.h"

static void blake3_chunk_blocks(struct blake3_run *run, struct blake3_job *job,
				const u8 *in, unsigned int nblocks)
{
	job->in[0] = in;
	job->nblocks = nblocks;
	blake3_arch_compress(run, job);
	job->key = NULL;
	job->first_flags = 0;
}

static __always_inline void __blake3_chunk_absorb(struct blake3_tree *tree, const u8 *in,
						  unsigned int len, u8 *out)
{
	unsigned int done = blake3_blocks_done(tree->len);
	unsigned int held = tree->len - done * BLAKE3_BLOCK_SIZE, n;
	struct blake3_job job __uninitialized;
	struct blake3_run run __uninitialized;
	u8 *block = tree->blocks[0];

	tree->len += len;
	job.cvs = tree->nodes[0];
	job.key = done ? NULL : tree->key;
	job.nlanes = 1;
	job.counter_hi = 0;
	job.block_len = BLAKE3_BLOCK_SIZE;
	job.flags = tree->flags;
	job.first_flags = done ? 0 : BLAKE3_CHUNK_START;
	job.last_flags = 0;
	job.prefetch = 0;
	job.cv[0] = 0;
	job.counter[0] = 0;
	blake3_run_begin(&run);

	if (held && held + len > BLAKE3_BLOCK_SIZE) {
		n = BLAKE3_BLOCK_SIZE - held;
		memcpy(block + held, in, n);
		blake3_chunk_blocks(&run, &job, block, 1);
		memset(block, 0, BLAKE3_BLOCK_SIZE);
		held = 0;
		in += n;
		len -= n;
	}

	if (out && !held && len && !(len % BLAKE3_BLOCK_SIZE)) {
		/* The last block is whole, so it needs no copy. */
		n = len / BLAKE3_BLOCK_SIZE;
	} else {
		if (len) {
			n = (len - 1) / BLAKE3_BLOCK_SIZE;
			len -= n * BLAKE3_BLOCK_SIZE;
			memcpy(block + held, in + n * BLAKE3_BLOCK_SIZE, len);
			if (n)
				blake3_chunk_blocks(&run, &job, in, n);
		}
		job.block_len = held + len;
		in = block;
		n = 1;
	}

	if (out) {
		job.last_flags = BLAKE3_CHUNK_END | BLAKE3_ROOT;
		blake3_chunk_blocks(&run, &job, in, n);
		memcpy(out, tree->nodes[0], BLAKE3_HASH_SIZE);
	}
	blake3_run_end(&run);
}

/* As blake3_tree_absorb(), for one hash that ends up with a chunk or less. */
void blake3_chunk_absorb(struct blake3_tree *tree, const u8 *in, unsigned int len,
			 u8 out[BLAKE3_HASH_SIZE])
{
	__blake3_chunk_absorb(tree, in, len, out);
}

/* Hash a whole message of a chunk or less, with the key and flags of @mode. */
void blake3_chunk_digest(const struct blake3_tree *mode, const u8 *in,
			 unsigned int len, u8 out[BLAKE3_HASH_SIZE])
{
	BLAKE3_TREE_ON_STACK(tree, 1);

	tree.key = mode->key;
	tree.flags = mode->flags;
	memset(tree_block, 0, sizeof(tree_block));
	__blake3_chunk_absorb(&tree, in, len, out);
	memzero_explicit(tree_block, sizeof(tree_block));
	memzero_explicit(tree_nodes, sizeof(tree_nodes));
}
