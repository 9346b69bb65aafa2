/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The work of build, sign and install.  Only blake3-verity-image has this folder's code.
 *
 *   cmd/	the three actions, which stand above cli/ like the others
 *   install/	fills a slot
 *   source.c	puts the data into a new image
 *   disk.c	gives an image its partitions
 *   sign/	makes a signature
 *   mkfs/	makes a file system
 *
 * All but cmd/ build only on image/ and below, and on what follows them in this list.
 */
#ifndef BUILDER_H
#define BUILDER_H

#include "../image/image.h"
#include "mkfs/fs.h"

/* source.c */

/* What build reads.  It is a folder, an archive, or else data to be copied. */
struct source {
	struct device dev;
	struct tar *tar;
};

void source_open(struct source *source, const char *path);
bool source_is_tree(const struct source *source);
bool source_contains(const struct source *source, const char *path);
struct device source_pack(const struct source *source, const struct fs_params *fs,
			  const struct output *out);
void source_copy(struct image *img, const struct device *from, struct output *out);

/* disk.c */

/* What a partition table needs beyond the image.  Empty members stand for this CPU and 512. */
struct disk_params {
	const char *arch;
	unsigned int sector_size;
};

const char *disk_arch(const struct disk_params *disk);
void disk_check(const struct image *img, const struct disk_params *disk);
u64 disk_size(const struct image *img);
void disk_write(const struct image *img, const struct disk_params *disk, const struct output *out);
struct disk_params disk_recall(const char *path, const char *arch);

#endif /* BUILDER_H */
