// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* format: write the hash tree, the FEC data and the superblock. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "verity.h"

#define DEFAULT_SALT_SIZE	32

/* The files to put back as they were, as far as can be, if format does not finish. */
static struct output {
	const struct device *dev;
	bool created;
} outputs[3];
static volatile sig_atomic_t nr_outputs;

static void undo_outputs(void)
{
	for (int i = 0; i < nr_outputs; i++) {
		const struct device *dev = outputs[i].dev;

		if (outputs[i].created)
			unlink(dev->path);
		else if (lseek(dev->fd, 0, SEEK_END) > dev->st.st_size &&
			 ftruncate(dev->fd, dev->st.st_size))
			continue;
	}
}

static void undo_and_stop(int number)
{
	undo_outputs();
	signal(number, SIG_DFL);
	raise(number);
}

static void guard_outputs(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM };

	atexit(undo_outputs);
	for (size_t i = 0; i < countof(signals); i++)
		if (signal(signals[i], undo_and_stop) == SIG_IGN)
			signal(signals[i], SIG_IGN);
}

static void add_output(const struct device *dev, bool created)
{
	if (S_ISREG(dev->st.st_mode)) {
		outputs[nr_outputs] = (struct output){ dev, created };
		nr_outputs++;
	}
}

static void open_output(struct device *dev)
{
	bool missing = access(dev->path, F_OK);

	device_open(dev, O_RDWR | O_CREAT);
	add_output(dev, missing);
}

/* It is emptied only at the end, and may be a pipe. */
static void open_root_file(const struct verity *v, struct device *file)
{
	bool missing = access(file->path, F_OK);

	file->fd = open(file->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (file->fd < 0 || fstat(file->fd, &file->st))
		die(EXIT_PARAMS, errno, "cannot create %s", file->path);
	if (device_same(file, &v->data) || device_same(file, &v->hash) ||
	    device_same(file, &v->fec))
		die(EXIT_PARAMS, 0, "--root-hash-file would overwrite %s", file->path);
	add_output(file, missing);
}

static void write_root_file(const struct verity *v, const struct device *file)
{
	char hex[2 * DIGEST_SIZE + 1];
	int err = write_full(file->fd, hex_encode(hex, v->root, DIGEST_SIZE), 2 * DIGEST_SIZE);

	if (!err && S_ISREG(file->st.st_mode) && ftruncate(file->fd, 2 * DIGEST_SIZE))
		err = errno;
	if (err)
		die(EXIT_PARAMS, err, "cannot write to %s", file->path);
}

/* Run out of room now, while the old contents are whole. */
static void reserve(const struct device *dev, u64 start, u64 end, const char *what)
{
	int err = 0;

	/* Whatever is mounted from it begins here. */
	if (!start)
		device_require_unused(dev);
	if (S_ISBLK(dev->st.st_mode))
		device_require(dev, end, what);
	else if (end > start)
		err = posix_fallocate(dev->fd, start, end - start);
	if (err)
		die(EXIT_PARAMS, err, "cannot make room for the %s in %s", what, dev->path);
}

static void flush(const struct device *dev)
{
	if (fsync(dev->fd))
		die(EXIT_PARAMS, errno, "cannot write to %s", dev->path);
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

		device_write(out.dev, zeros, out.block_size,
			     out.offset + (out.blocks - 1) * out.block_size);
		hash_level(v, level - 1, store_digests, &out);
	}
	hash_level(v, v->tree.levels - 1, store_root, v->root);
	progress_stop();
	free(zeros);
}

static void choose_defaults(struct verity *v)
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

void cmd_format(struct verity *v)
{
	static struct device root_file;
	u8 superblock[SUPERBLOCK_SIZE] = {};
	u64 page_size = getpagesize();

	choose_defaults(v);
	device_open(&v->data, O_RDONLY);
	volume_size_data(v);

	guard_outputs();
	open_output(&v->hash);
	if (v->fec.path)
		open_output(&v->fec);
	root_file.path = v->root_file;
	if (root_file.path)
		open_root_file(v, &root_file);
	volume_plan(v);
	reserve(&v->hash, v->hash_offset, tree_end(v), "hash tree");
	if (v->fec.path)
		reserve(&v->fec, v->fec_offset, fec_end(v), "FEC data");
	if (MAX(v->params.data_block_size, v->params.hash_block_size) > page_size)
		complain(0, "warning: this kernel cannot open blocks over %" PRIu64 " bytes",
			 page_size);

	/* No superblock stands before a tree that is not finished. */
	if (!v->no_superblock)
		device_write(&v->hash, superblock, sizeof(superblock), v->hash_offset);
	write_tree(v);
	if (v->fec.path) {
		fec_encode(v);
		flush(&v->fec);
	}
	superblock_build(superblock, &v->params);
	if (!v->no_superblock)
		device_write(&v->hash, superblock, sizeof(superblock), v->hash_offset);
	flush(&v->hash);
	if (root_file.path)
		write_root_file(v, &root_file);
	nr_outputs = 0;
	print_header(v, true);
}
