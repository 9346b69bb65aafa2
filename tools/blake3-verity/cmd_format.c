// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* format: write the hash tree, the FEC data and the superblock. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "verity.h"

#define DEFAULT_SALT_SIZE	32
#define ROOT_FILE_SIZE		(2 * DIGEST_SIZE)

/* It may be a pipe. */
static void open_root_file(const struct verity *v, struct output *out)
{
	int err = output_open(out, v->root_file, OUTPUT_REWRITE, 0600);
	struct device file = { .st = out->old };

	if (!err && !file.st.st_mode && fstat(out->fd, &file.st))
		err = errno;
	if (device_same(&file, &v->data) || device_same(&file, &v->hash) ||
	    device_same(&file, &v->fec))
		die(EXIT_PARAMS, 0, "--root-hash-file would overwrite %s", out->name);
	if (err)
		die(EXIT_PARAMS, err, "cannot create %s", out->name);
}

/* Run out of room now, while the old contents are whole. */
static void reserve(struct output *out, u64 start, u64 end, const char *what)
{
	int err = output_reserve(out, start, end);

	if (err)
		die(EXIT_PARAMS, err, "cannot make room for the %s in %s", what, out->name);
}

static void reserve_area(const struct device *dev, u64 start, u64 end, const char *what)
{
	/* Whatever is mounted from it begins here. */
	if (!start)
		device_require_unused(dev);
	if (S_ISBLK(dev->st.st_mode))
		device_require(dev, end, what);
	reserve(dev->out, start, end, what);
}

static void store_digests(void *arg, u64 first, const u8 *digests, size_t n)
{
	const struct extent *out = arg;

	device_write(out->dev, digests, n * DIGEST_SIZE, out->offset + first * DIGEST_SIZE);
}

static void store_root(void *root, u64 first, const u8 *digest, size_t n)
{
	memcpy(root, digest, DIGEST_SIZE);
}

static void write_tree(struct verity *v)
{
	u8 *zeros = xalloc(v->params.hash_block_size);

	progress_start("format", data_end(v));
	for (int level = 0; level < v->tree.levels; level++) {
		struct extent out = level_extent(v, level);

		device_write(&v->hash, zeros, out.block_size,
			     out.offset + (out.blocks - 1) * out.block_size);
		hash_level(v, level - 1, store_digests, &out);
	}
	hash_level(v, v->tree.levels - 1, store_root, v->root);
	progress_stop();
	free(zeros);
}

void choose_defaults(struct verity *v)
{
	struct params *p = &v->params;

	if (!v->have_salt) {
		p->salt_size = DEFAULT_SALT_SIZE;
		if (getentropy(p->salt, p->salt_size))
			die(EXIT_PARAMS, errno, "cannot make a random salt");
	}
	if (!v->have_uuid)
		uuid_generate_random(p->uuid);
}

void write_areas(struct verity *v)
{
	/* What follows the superblock in its hash block keeps what it held. */
	size_t size = head_size(v);
	u8 *head = xalloc(MAX(size, SUPERBLOCK_SIZE));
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
	free(head);
}

void cmd_format(struct verity *v)
{
	static struct output root_file;
	u64 page_size = getpagesize();
	char hex[ROOT_FILE_SIZE + 1];
	bool on_device;

	choose_defaults(v);
	device_open(&v->data, O_RDONLY);
	/* The superblock vouches for the parity too, and the root hash for both. */
	if (v->fec.path)
		device_create(&v->fec);
	device_create(&v->hash);
	volume_size_data(v);
	if (v->root_file)
		open_root_file(v, &root_file);
	volume_plan(v);

	/* Reserving an area in the data's own file counts as a change. */
	require_unchanged(v->data.fd, &v->data.st, v->data.path);
	if (v->root_file)
		reserve(&root_file, 0, ROOT_FILE_SIZE, "root hash");
	reserve_area(&v->hash, v->hash_offset, tree_end(v), "hash tree");
	if (v->fec.path)
		reserve_area(&v->fec, v->fec_offset, fec_end(v), "FEC data");
	if (MAX(v->params.data_block_size, v->params.hash_block_size) > page_size)
		complain(0, "warning: this kernel cannot open blocks over %" PRIu64 " bytes",
			 page_size);
	on_device = S_ISBLK(v->hash.st.st_mode);
	if (on_device && v->root_file)
		output_withdraw(&root_file);
	fstat(v->data.fd, &v->data.st);
	write_areas(v);
	require_unchanged(v->data.fd, &v->data.st, v->data.path);

	/*
	 * A tree is useless without its root hash.  So a file changes only after that has
	 * been printed; and for a block device, which has changed already, it comes first.
	 */
	if (on_device)
		print_header(v, true);
	if (v->root_file)
		output_write(&root_file, hex_encode(hex, v->root, DIGEST_SIZE), ROOT_FILE_SIZE);
	if (!on_device)
		print_header(v, true);
	fflush(stdout);
	if (!on_device)
		check_stdout();
	outputs_commit();
}
