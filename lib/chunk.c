// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Hashing no more than one chunk.  That needs no tree, and is too short to hide
 * the cost of setting out to walk one.
 */
#include "lib/chunk.h"
#include "lib/dispatch.h"

/* Compress @nblocks blocks at @in, which follow *@done others in their chunk. */
static __always_inline void blake3_chunk_blocks(struct blake3_run *run, struct blake3_job *job,
						const u8 *key, unsigned int *done,
						const u8 *in, unsigned int nblocks)
{
	blake3_job_blocks(job, key, *done, nblocks);
	job->in[0] = in;
	blake3_run_job(run, job);
	*done += nblocks;
}

static __always_inline void __blake3_chunk_absorb(struct blake3_tree *tree, const u8 *in,
						  unsigned int len, u32 root, u8 *out)
{
	unsigned int done = blake3_blocks_done(tree->len);
	unsigned int held = tree->len - done * BLAKE3_BLOCK_SIZE, n;
	struct blake3_job job __uninitialized;
	struct blake3_run run __uninitialized;
	u8 *block = blake3_block(tree, 0);

	tree->len += len;
	blake3_job_init(&job, tree->nodes, tree->key, tree->flags, tree->first_chunk);
	job.nlanes = 1;
	job.cv[0] = 0;
	job.counter[0] = lower_32_bits(tree->first_chunk);
	blake3_run_begin(&run);

	if (held && held + len > BLAKE3_BLOCK_SIZE) {
		n = BLAKE3_BLOCK_SIZE - held;
		blake3_copy_part(block + held, in, n);
		blake3_chunk_blocks(&run, &job, tree->key, &done, block, 1);
		blake3_zero(block, BLAKE3_BLOCK_SIZE);
		held = 0;
		in += n;
		len -= n;
	}

	if (out && !held && len && !(len % BLAKE3_BLOCK_SIZE)) {
		/* The last block is whole, so it needs no copy and no job of its own. */
		n = len / BLAKE3_BLOCK_SIZE;
		held = BLAKE3_BLOCK_SIZE;
	} else {
		if (len) {
			n = (len - 1) / BLAKE3_BLOCK_SIZE;
			len -= n * BLAKE3_BLOCK_SIZE;
			blake3_copy_part(block + held, in + n * BLAKE3_BLOCK_SIZE, len);
			if (n)
				blake3_chunk_blocks(&run, &job, tree->key, &done, in, n);
		}
		held += len;
		in = block;
		n = 1;
	}

	if (out) {
		blake3_job_last_blocks(&job, tree->key, done, n, held);
		job.last_flags |= root;
		job.in[0] = in;
		blake3_run_job(&run, &job);
		memcpy(out, tree->nodes, BLAKE3_HASH_SIZE);
	}
	blake3_run_end(&run);
}

/* As blake3_tree_absorb(), for one hash that ends up with a chunk or less. */
void blake3_chunk_absorb(struct blake3_tree *tree, const u8 *in, unsigned int len,
			 u8 out[BLAKE3_HASH_SIZE])
{
	__blake3_chunk_absorb(tree, in, len, BLAKE3_ROOT, out);
}

/*
 * Hash chunk number @chunk, which has 0 to 1024 bytes.  If it is the whole
 * message, @flags must include %BLAKE3_ROOT.
 */
noinline_for_stack void blake3_chunk_digest(const u8 key[BLAKE3_KEY_SIZE], u32 flags,
					    const u8 *in, unsigned int len,
					    u8 out[BLAKE3_HASH_SIZE], u64 chunk)
{
	u8 row[BLAKE3_CHUNK_NODES * BLAKE3_HASH_SIZE] __uninitialized;
	struct blake3_tree tree = blake3_tree_of(row, sizeof(row), 0, key, flags & ~BLAKE3_ROOT);

	tree.first_chunk = chunk;
	blake3_zero(blake3_block(&tree, 0), BLAKE3_BLOCK_SIZE);
	__blake3_chunk_absorb(&tree, in, len, flags & BLAKE3_ROOT, out);
	blake3_zero(row, sizeof(row));
}
