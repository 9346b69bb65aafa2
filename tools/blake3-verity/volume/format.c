// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writing the hash tree, the parity and the superblock. */
#include "volume.h"

static void store_digests(void *arg, u64 first, const u8 *digests, size_t n)
{
	const struct extent *out = arg;

	device_write(out->dev, digests, n * DIGEST_SIZE, out->offset + first * DIGEST_SIZE);
}

static void store_root(void *root, u64 first, const u8 *digest, size_t n)
{
	memcpy(root, digest, DIGEST_SIZE);
}

static void write_tree(struct volume *v)
{
	__autofree u8 *zeros = xalloc(v->params.hash_block_size);

	progress_start("format", data_end(v));
	for (int level = 0; level < v->tree.levels; level++) {
		struct extent out = level_extent(v, level);

		device_write(&v->hash, zeros, out.block_size,
			     out.offset + (out.blocks - 1) * out.block_size);
		hash_level(v, level - 1, store_digests, &out);
	}
	hash_level(v, v->tree.levels - 1, store_root, v->root);
	progress_stop();
}

void volume_write(struct volume *v)
{
	/* What follows the superblock in its hash block keeps what it held. */
	size_t size = head_size(v);
	__autofree u8 *head = xalloc(MAX(size, SUPERBLOCK_SIZE));
	ssize_t got = pread_full(v->hash.fd, head, size, v->hash.part.offset + v->hash_offset);

	if (got < 0)
		die(EXIT_PARAMS, got, "cannot read %s", v->hash.path);
	/* On a block device, no superblock may stand before an unfinished tree. */
	memset(head, 0, SUPERBLOCK_SIZE);
	device_write(&v->hash, head, size, v->hash_offset);
	write_tree(v);
	if (v->fec.path)
		fec_encode(v);
	superblock_build(head, &v->params);
	device_write(&v->hash, head, size, v->hash_offset);
}
