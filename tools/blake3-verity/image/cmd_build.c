// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* build: from a folder, an archive or a file system to a protected image and its manifest. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "fs/fs.h"
#include "image.h"

#define COPY_SIZE	MiB

static void check_recipe(struct verity *v)
{
	const char *problem = params_check(&v->params);
	const struct recipe *r = &v->recipe;

	if (problem)
		die(EXIT_PARAMS, 0, "%s", problem);
	if (!v->signing.key != !v->signing.cert)
		die_usage(EXIT_PARAMS, "give both --sign-key and --sign-cert");
	if (!v->boot.gpt && v->boot.usr)
		die_usage(EXIT_PARAMS, "--usr needs --gpt");
	if (v->boot.gpt && v->data_as)
		die_usage(EXIT_PARAMS,
			  "leave out --data-as: with --gpt, the root hash names the data");
	if (MIN(v->params.data_block_size, v->params.hash_block_size) < r->sector_size)
		die_usage(EXIT_PARAMS, "no block size may be smaller than --sector-size");

	if (v->data_as)
		cmdline_device(v->data_as);
	if (r->fec)
		fec_check(v);
	if (v->boot.gpt || r->arch)
		gpt_check(v);
	if (v->signing.key)
		signer_load(&v->signing);
}

static struct fs_params read_fs_params(const struct recipe *r)
{
	const char *epoch = getenv("SOURCE_DATE_EPOCH");
	struct fs_params fs = {
		.type = r->fs,
		.options = r->for_mkfs,
		.all_root = r->all_root,
		.reproducible = epoch && *epoch,
	};

	if (fs.reproducible && (!parse_u64(epoch, &fs.epoch) || fs.epoch > UINT32_MAX))
		die(EXIT_PARAMS, 0,
		    "SOURCE_DATE_EPOCH must be seconds since 1970, below 2^32, not '%s'", epoch);
	return fs;
}

/* Whether @path leads to a place below @top, or would if the file existed. */
static bool lies_in(const char *path, const struct stat *top)
{
	char *copy = realpath(path, NULL) ?: xasprintf("%s", path);
	char *folder = realpath(dirname(copy), NULL), *slash;
	struct stat st;
	bool inside;

	do {
		inside = folder && !stat(*folder ? folder : "/", &st) && same_inode(&st, top);
		slash = folder ? strrchr(folder, '/') : NULL;
		if (slash)
			*slash = '\0';
	} while (slash && !inside);
	free(folder);
	free(copy);
	return inside;
}

static void open_output(struct output *out, const char *path, const struct stat *source)
{
	struct stat old;
	bool exists = !stat(path, &old);
	int err;

	if (exists && (!S_ISREG(old.st_mode) || is_open_on(STDOUT_FILENO, &old)))
		die(EXIT_PARAMS, 0, "%s must be a regular file: build one, and copy it there",
		    path);
	/* The next build would pack this one. */
	if ((exists && same_inode(&old, source)) || lies_in(path, source))
		die(EXIT_PARAMS, 0, "%s would be part of its own input: put it elsewhere", path);
	err = output_open(out, path, OUTPUT_REPLACE, 0666);
	if (err)
		die(EXIT_PARAMS, err, "cannot create %s", path);
}

/* From the end, so that the data can move up within one file. */
static void copy_data(const struct device *from, const struct device *to)
{
	u8 *buf = xalloc(COPY_SIZE);

	progress_start("copy", from->size);
	for (u64 end = from->size, start; end; end = start) {
		start = (end - 1) / COPY_SIZE * COPY_SIZE;
		device_read(from, buf, end - start, start);
		device_write(to, buf, end - start, start);
		progress_add(end - start);
	}
	progress_stop();
	output_pwrite(to->out, memset(buf, 0, COPY_SIZE), to->part.offset, 0);
	free(buf);
}

/* Return the archive, if the source is one. */
static struct tar *open_source(const struct recipe *r, struct device *source)
{
	bool from_stdin = !strcmp(r->source, "-") && access(r->source, F_OK), piped;
	struct tar *tar;

	*source = (struct device){ .path = r->source, .fd = STDIN_FILENO };
	if (from_stdin ? fstat(source->fd, &source->st) : stat(r->source, &source->st))
		die(EXIT_DEVICE, errno, "cannot read %s", r->source);
	if (S_ISDIR(source->st.st_mode))
		return NULL;
	piped = from_stdin || S_ISFIFO(source->st.st_mode);
	if (from_stdin)
		source->path = "standard input";
	else if (piped)
		source->fd = open(r->source, O_RDONLY | O_CLOEXEC);
	else
		device_open(source, O_RDONLY);
	if (source->fd < 0)
		die(EXIT_DEVICE, errno, "cannot read %s", source->path);

	tar = isatty(source->fd) ? NULL : tar_open(source->fd, source->path);
	if (!tar && piped)
		die(EXIT_PARAMS, 0, "%s holds no tar archive: save other data in a file first",
		    source->path);
	if (!tar && (r->fs || r->all_root || r->for_mkfs.count))
		die_usage(EXIT_PARAMS,
			  "%s is no folder or tar archive, so leave out --fs, --all-root and --mkfs-option",
			  source->path);
	return tar;
}

/* A file system mounts only from a device whose blocks are no larger than its own. */
static void fit_blocks(struct verity *v, const struct device *source)
{
	const struct recipe *r = &v->recipe;
	struct params *p = &v->params;
	struct probe fs;

	probe_filesystem(&fs, source->fd, source->path);
	v->boot.none = !fs.found;
	if (!fs.found)
		complain(0, "%s is no file system, so the image gets no command line to boot it",
			 source->path);
	if (!fs.block_size || fs.block_size >= p->data_block_size)
		return;
	if (fs.block_size < r->sector_size || r->have_data_block_size)
		die(EXIT_PARAMS, 0,
		    "the file system of %s has blocks of %ju bytes, and would not mount with that %s: make it with larger blocks",
		    r->source, (uintmax_t)fs.block_size,
		    r->have_data_block_size ? "--data-block-size" : "--sector-size");
	p->data_block_size = fs.block_size;
	if (r->fec && !r->have_hash_block_size)
		p->hash_block_size = fs.block_size;
	if (params_check(p))
		die(EXIT_PARAMS, 0, "the block size in %s is impossible", r->source);
	if (r->fec)
		fec_check(v);
}

/* Measure @source, and plan a place in @image for that much data. */
static void plan_data(struct verity *v, struct output *image, struct device *source)
{
	v->data = (struct device){ .path = image->name, .fd = image->fd, .out = image };
	if (fstat(image->fd, &v->data.st) || file_size(source->fd, &source->size) || !source->size)
		die(EXIT_PARAMS, 0, "%s is empty", source->path);
	fit_blocks(v, source);

	v->params.data_blocks = howmany(source->size, v->params.data_block_size);
	v->data.size = data_end(v);
	if (v->boot.gpt)
		v->data.part = (struct partition){ GPT_ALIGNMENT, data_end(v) };
}

/* mkfs has written to the start of @image, where a partition table may have to go. */
static void place_filesystem(struct verity *v, struct output *image)
{
	struct device made = { .path = image->name, .fd = image->fd };

	plan_data(v, image, &made);
	if (v->boot.gpt)
		copy_data(&made, &v->data);
}

/* A block device has no times that would show a write, so it is read again. */
static void require_same(const struct device *source, const struct device *copy)
{
	u8 *buf = xalloc(2 * COPY_SIZE);

	posix_fadvise(source->fd, 0, 0, POSIX_FADV_DONTNEED);
	progress_start("compare", source->size);
	for (u64 at = 0, len; (len = MIN(source->size - at, COPY_SIZE)); at += len) {
		device_read(source, buf, len, at);
		device_read(copy, buf + len, len, at);
		if (memcmp(buf, buf + len, len))
			die(EXIT_PARAMS, 0,
			    "%s changed while it was being read: unmount it, and try again",
			    source->path);
		progress_add(len);
	}
	progress_stop();
	free(buf);
}

static void copy_source(struct verity *v, struct output *image, struct device *source)
{
	plan_data(v, image, source);
	copy_data(source, &v->data);
	require_unchanged(source->fd, &source->st, source->path);
	if (S_ISBLK(source->st.st_mode))
		require_same(source, &v->data);
}

static void add_digests(void *ctx, u64 first, const u8 *digests, size_t n)
{
	blake3_update(ctx, digests, n * DIGEST_SIZE);
}

/* Take from the data what would otherwise be random. */
static void derive_defaults(struct verity *v)
{
	struct params *p = &v->params;
	struct blake3_ctx ctx;
	u8 seed[DIGEST_SIZE];

	blake3_init(&ctx);
	progress_start("salt", data_end(v));
	hash_level(v, DATA_LEVEL, add_digests, &ctx);
	progress_stop();

	blake3_final(&ctx, seed);
	if (!v->have_salt) {
		p->salt_size = sizeof(seed);
		memcpy(p->salt, seed, sizeof(seed));
	}
	if (!v->have_uuid)
		derive_uuid(p->uuid, "verity superblock", seed);
}

static void lay_out(struct verity *v)
{
	const char *problem;
	int err;

	if (!v->recipe.fec)
		v->fec_roots = 0;
	problem = image_plan(v);
	if (problem)
		die(EXIT_PARAMS, 0, "%s", problem);
	v->hash = device_part(&v->data, v->part[HASH_PARTITION]);
	if (v->recipe.fec)
		v->fec = v->hash;
	err = posix_fallocate(v->hash.fd, v->hash.part.offset + v->hash_offset,
			      fec_end(v) - v->hash_offset);
	if (err)
		die(EXIT_PARAMS, err, "cannot make room for the hash tree in %s", v->hash.path);
}

static void plan_boot(struct verity *v, bool reproducible)
{
	v->boot.flags = v->flags;
	v->boot.target = v->target;
	v->boot.device = v->data_as;
	if (!v->have_salt)
		seal_write(&v->params, &v->boot, reproducible);
}

void cmd_build(struct verity *v)
{
	static struct output image, root_file, manifest;
	const struct recipe *r = &v->recipe;
	char hex[2 * DIGEST_SIZE + 1];
	struct fs_params fs = read_fs_params(r);
	struct device source;
	struct tar *tar;

	/* If this is ignored, the status of mkfs or of gzip is lost. */
	signal(SIGCHLD, SIG_DFL);
	check_recipe(v);
	tar = open_source(r, &source);
	fs.source = source.path;
	interruption_message = "blake3-verity: interrupted; no file was changed\n";
	open_output(&image, r->image, &source.st);
	if (v->root_file)
		open_output(&root_file, v->root_file, &source.st);
	open_output(&manifest, xasprintf("%s.json", r->image), &source.st);

	if (tar || S_ISDIR(source.st.st_mode)) {
		make_filesystem(&fs, tar, &image);
		place_filesystem(v, &image);
	} else {
		copy_source(v, &image, &source);
	}
	if (fs.reproducible)
		derive_defaults(v);
	else
		choose_defaults(v);
	plan_boot(v, fs.reproducible);
	lay_out(v);
	write_areas(v);
	if (v->signing.key)
		signer_sign(v);
	if (v->boot.gpt)
		gpt_write(v, &image);
	if (v->root_file)
		output_write(&root_file, hex_encode(hex, v->root, DIGEST_SIZE), 2 * DIGEST_SIZE);
	publish(v, &manifest);
}
