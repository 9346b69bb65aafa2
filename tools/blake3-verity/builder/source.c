// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The input of build, and its way into the image. */
#include <libgen.h>

#include "builder.h"

#define COPY_SIZE	MiB

void source_open(struct source *source, const char *path)
{
	bool from_stdin = !strcmp(path, "-") && access(path, F_OK), piped;
	struct device *dev = &source->dev;

	*source = (struct source){ .dev = { .path = path, .fd = STDIN_FILENO } };
	if (from_stdin ? fstat(dev->fd, &dev->st) : stat(path, &dev->st))
		die(EXIT_DEVICE, errno, "cannot read %s", path);
	if (S_ISDIR(dev->st.st_mode))
		return;
	piped = from_stdin || S_ISFIFO(dev->st.st_mode);
	if (from_stdin)
		dev->path = "standard input";
	else if (piped)
		dev->fd = open(path, O_RDONLY | O_CLOEXEC);
	else
		device_open(dev, O_RDONLY);
	if (dev->fd < 0)
		die(EXIT_DEVICE, errno, "cannot read %s", dev->path);

	source->tar = isatty(dev->fd) ? NULL : tar_open(dev->fd, dev->path);
	if (!source->tar && piped)
		die(EXIT_PARAMS, 0, "%s holds no tar archive: save other data in a file first",
		    dev->path);
}

bool source_is_tree(const struct source *source)
{
	return source->tar || S_ISDIR(source->dev.st.st_mode);
}

/* Whether @path is the source or leads to a place below it, or would if the file existed. */
bool source_contains(const struct source *source, const char *path)
{
	__autofree char *copy = realpath(path, NULL) ?: xasprintf("%s", path);
	__autofree char *folder = realpath(dirname(copy), NULL);
	const struct stat *top = &source->dev.st;
	struct stat st;
	bool inside = !stat(path, &st) && same_inode(&st, top);

	for (char *slash = folder; slash && !inside;) {
		inside = !stat(*folder ? folder : "/", &st) && same_inode(&st, top);
		slash = strrchr(folder, '/');
		if (slash)
			*slash = '\0';
	}
	return inside;
}

/* Return the data for the image.  A tree becomes a file system at the start of @out. */
struct device source_pack(const struct source *source, const struct fs_params *fs,
			  const struct output *out)
{
	struct device data = source->dev;

	if (source_is_tree(source)) {
		make_filesystem(fs, source->tar, out);
		data = (struct device){ .path = out->name, .fd = out->fd };
	}
	if (file_size(data.fd, &data.size) || !data.size)
		die(EXIT_PARAMS, 0, "%s is empty", data.path);
	return data;
}

/* From the end, so that the data can move up within one file. */
static void copy_data(const struct device *from, const struct device *to)
{
	__autofree u8 *buf = xalloc(COPY_SIZE);

	progress_start("copy", from->size);
	for (u64 end = from->size, start; end; end = start) {
		start = (end - 1) / COPY_SIZE * COPY_SIZE;
		device_read(from, buf, end - start, start);
		device_write(to, buf, end - start, start);
		progress_add(end - start);
	}
	progress_stop();
	output_pwrite(to->out, memset(buf, 0, COPY_SIZE), to->part.offset, 0);
}

/* A block device has no times that would show a write, so it is read again. */
static void require_same(const struct device *source, const struct device *copy)
{
	__autofree u8 *buf = xalloc(2 * COPY_SIZE);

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
}

/* Make what source_pack() returned the data of @img, whose block size has been chosen. */
void source_copy(struct image *img, const struct device *from, struct output *out)
{
	struct volume *v = &img->volume;

	v->params.data_blocks = howmany(from->size, v->params.data_block_size);
	v->data = (struct device){ .path = out->name, .fd = out->fd, .size = data_end(v) };
	v->data.out = out;
	fstat(out->fd, &v->data.st);
	if (img->layout == WHOLE_DISK)
		v->data.part = (struct partition){ GPT_ALIGNMENT, data_end(v) };
	if (from->fd != out->fd || img->layout == WHOLE_DISK)
		copy_data(from, &v->data);
	require_unchanged(from->fd, &from->st, from->path);
	if (S_ISBLK(from->st.st_mode))
		require_same(from, &v->data);
}
