// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* format: write the hash tree, the FEC data and the superblock. */
#include "cmd.h"

#define ROOT_FILE_SIZE		(2 * DIGEST_SIZE)

/* It may be a pipe. */
static void open_root_file(struct output *out, const char *path, const struct volume *v)
{
	struct device file = {};

	output_create(out, path, OUTPUT_REWRITE, 0600);
	file.st = out->old;
	if (!file.st.st_mode)
		fstat(out->fd, &file.st);
	if (device_same(&file, &v->data) || device_same(&file, &v->hash) ||
	    device_same(&file, &v->fec))
		die(EXIT_PARAMS, 0, "--root-hash-file would overwrite %s", out->name);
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

void cmd_format(const struct options *opt)
{
	const char *root_path = opt->given[OPT_ROOT_FILE];
	struct image *img = new_image(opt);
	struct volume *v = &img->volume;
	static struct output root_file;
	u64 page_size = getpagesize();
	bool on_device;

	choose_random_params(&v->params, opt);
	device_open(&v->data, O_RDONLY);
	/* The superblock vouches for the parity too, and the root hash for both. */
	if (v->fec.path)
		device_create(&v->fec);
	device_create(&v->hash);
	volume_size_data(v);
	if (root_path)
		open_root_file(&root_file, root_path, v);
	volume_plan(v);

	/* Reserving an area in the data's own file counts as a change. */
	require_unchanged(v->data.fd, &v->data.st, v->data.path);
	if (root_path)
		reserve(&root_file, 0, ROOT_FILE_SIZE, "root hash");
	reserve_area(&v->hash, v->hash_offset, tree_end(v), "hash tree");
	if (v->fec.path)
		reserve_area(&v->fec, v->fec_offset, fec_end(v), "FEC data");
	if (MAX(v->params.data_block_size, v->params.hash_block_size) > page_size)
		complain(0, "warning: this kernel cannot open blocks over %" PRIu64 " bytes",
			 page_size);
	on_device = S_ISBLK(v->hash.st.st_mode);
	if (on_device && root_path)
		output_withdraw(&root_file);
	fstat(v->data.fd, &v->data.st);
	volume_write(v);
	require_unchanged(v->data.fd, &v->data.st, v->data.path);

	/*
	 * A tree is useless without its root hash.  So a file changes only after that has
	 * been printed; and for a block device, which has changed already, it comes first.
	 */
	if (on_device)
		print_header(img, true, opt->given[OPT_JSON]);
	if (root_path)
		output_write(&root_file, digest_hex(v->root), ROOT_FILE_SIZE);
	if (!on_device)
		print_header(img, true, opt->given[OPT_JSON]);
	fflush(stdout);
	if (!on_device)
		check_stdout();
	outputs_commit();
}
