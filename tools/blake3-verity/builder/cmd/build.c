// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* build: from a folder, an archive or a file system to a protected image and its manifest. */
#include <signal.h>

#include "actions.h"

static struct image *plan_image(const struct options *opt)
{
	const char *const *given = opt->given;
	struct image *img = new_image(opt);

	if (!given[OPT_SIGN_KEY] != !given[OPT_SIGN_CERT])
		die_usage(EXIT_PARAMS, "give both --sign-key and --sign-cert");
	if (!given[OPT_GPT] && given[OPT_USR])
		die_usage(EXIT_PARAMS, "--usr needs --gpt");
	if (given[OPT_GPT] && given[OPT_DATA_AS])
		die_usage(EXIT_PARAMS,
			  "leave out --data-as: with --gpt, the root hash names the data");
	if (given[OPT_FEC])
		refuse_if(fec_check(&opt->params));
	else
		img->volume.fec_roots = 0;
	img->layout = given[OPT_GPT] ? WHOLE_DISK : APPENDED;
	img->boot = (struct boot){
		.flags = opt->flags,
		.target = given[OPT_TARGET],
		.device = given[OPT_DATA_AS] ? cmdline_device(given[OPT_DATA_AS]) : NULL,
		.usr = given[OPT_USR],
	};
	return img;
}

static struct fs_params read_fs_params(const struct options *opt)
{
	const char *epoch = getenv("SOURCE_DATE_EPOCH");
	struct fs_params fs = {
		.type = opt->given[OPT_FS],
		.options = opt->for_mkfs,
		.all_root = opt->given[OPT_ALL_ROOT],
		.reproducible = epoch && *epoch,
	};

	if (fs.reproducible && (!parse_u64(epoch, &fs.epoch) || fs.epoch > UINT32_MAX))
		die(EXIT_PARAMS, 0,
		    "SOURCE_DATE_EPOCH must be seconds since 1970, below 2^32, not '%s'", epoch);
	return fs;
}

static void open_output(struct output *out, const char *path, const struct source *source)
{
	struct stat old;

	if (!stat(path, &old) && (!S_ISREG(old.st_mode) || is_open_on(STDOUT_FILENO, &old)))
		die(EXIT_PARAMS, 0, "%s must be a regular file: build one, and copy it there",
		    path);
	/* The next build would pack this one. */
	if (source_contains(source, path))
		die(EXIT_PARAMS, 0, "%s would be part of its own input: put it elsewhere", path);
	output_create(out, path, OUTPUT_REPLACE, 0666);
}

/* A file system mounts only from a device whose blocks are no larger than its own. */
static void fit_blocks(struct image *img, const struct device *source, const struct options *opt)
{
	bool chosen = opt->given[OPT_DATA_BLOCK_SIZE];
	struct params *p = &img->volume.params;
	struct probe fs;

	probe_filesystem(&fs, source->fd, source->path);
	img->boot.none = !fs.found;
	if (!fs.found)
		complain(0, "%s is no file system, so the image gets no command line to boot it",
			 source->path);
	if (!fs.block_size || fs.block_size >= p->data_block_size)
		return;
	if (fs.block_size < opt->sector_size || chosen)
		die(EXIT_PARAMS, 0,
		    "the file system of %s has blocks of %ju bytes, and would not mount with that %s: make it with larger blocks",
		    opt->given[ARG_SOURCE], (uintmax_t)fs.block_size,
		    chosen ? "--data-block-size" : "--sector-size");
	p->data_block_size = fs.block_size;
	if (opt->given[OPT_FEC] && !opt->given[OPT_HASH_BLOCK_SIZE])
		p->hash_block_size = fs.block_size;
	if (params_check(p))
		die(EXIT_PARAMS, 0, "the block size in %s is impossible", opt->given[ARG_SOURCE]);
}

static void add_digests(void *ctx, u64 first, const u8 *digests, size_t n)
{
	blake3_update(ctx, digests, n * DIGEST_SIZE);
}

/* Take from the data what would otherwise be random. */
static void derive_params(struct volume *v, const struct options *opt)
{
	struct params *p = &v->params;
	struct blake3_ctx ctx;
	u8 seed[DIGEST_SIZE];

	blake3_init(&ctx);
	progress_start("salt", data_end(v));
	hash_level(v, DATA_LEVEL, add_digests, &ctx);
	progress_stop();

	blake3_final(&ctx, seed);
	if (!opt->given[OPT_SALT]) {
		p->salt_size = sizeof(seed);
		memcpy(p->salt, seed, sizeof(seed));
	}
	if (!opt->given[OPT_UUID])
		derive_uuid(p->uuid, "verity superblock", seed);
}

static void lay_out(struct image *img)
{
	struct volume *v = &img->volume;
	int err;

	refuse_if(image_plan(img));
	v->hash = device_part(&v->data, img->part[HASH_PARTITION]);
	if (v->fec_roots)
		v->fec = v->hash;
	err = posix_fallocate(v->hash.fd, v->hash.part.offset + v->hash_offset,
			      fec_end(v) - v->hash_offset);
	if (err)
		die(EXIT_PARAMS, err, "cannot make room for the hash tree in %s", v->hash.path);
}

void cmd_build(const struct options *opt)
{
	const struct disk_params disk = { opt->given[OPT_ARCH], opt->sector_size };
	const char *path = opt->given[ARG_IMAGE], *root_path = opt->given[OPT_ROOT_FILE];
	static struct output out, root_file, manifest;
	struct fs_params fs = read_fs_params(opt);
	struct image *img = plan_image(opt);
	struct volume *v = &img->volume;
	struct source source;
	struct device data;

	/* If this is ignored, the status of mkfs or of gzip is lost. */
	signal(SIGCHLD, SIG_DFL);
	disk_check(img, &disk);
	if (opt->given[OPT_SIGN_KEY])
		signer_load(signing_options(opt));
	source_open(&source, opt->given[ARG_SOURCE]);
	fs.source = source.dev.path;
	if (!source_is_tree(&source) && (fs.type || fs.all_root || fs.options.count))
		die_usage(EXIT_PARAMS,
			  "%s is no folder or tar archive, so leave out --fs, --all-root and --mkfs-option",
			  fs.source);
	interruption_message = NOTHING_CHANGED;
	open_output(&out, path, &source);
	if (root_path)
		open_output(&root_file, root_path, &source);
	open_output(&manifest, xasprintf("%s.json", path), &source);

	data = source_pack(&source, &fs, &out);
	fit_blocks(img, &data, opt);
	source_copy(img, &data, &out);
	if (fs.reproducible)
		derive_params(v, opt);
	else
		choose_random_params(&v->params, opt);
	if (!opt->given[OPT_SALT])
		seal_write(&v->params, &img->boot, fs.reproducible);
	lay_out(img);
	volume_write(v);
	if (opt->given[OPT_SIGN_KEY])
		signer_sign(img);
	if (img->layout == WHOLE_DISK)
		disk_write(img, &disk, &out);
	if (root_path)
		output_write(&root_file, digest_hex(v->root), 2 * DIGEST_SIZE);
	publish(img, &disk, &manifest, opt->given[OPT_JSON]);
}
