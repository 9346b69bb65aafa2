/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The actions that make and write images.  Only blake3-verity-image has this folder's code. */
#ifndef IMAGE_H
#define IMAGE_H

#include "../verity.h"

/* mkfs.c and ext4.c */
void make_filesystem(const struct recipe *recipe, const struct output *out);
void ext4_tidy(const struct recipe *recipe, const char *image, const struct stat *top);

/* gpt.c */
#define GPT_ALIGNMENT	MiB

void gpt_check(const struct recipe *recipe);
void gpt_write(const struct verity *v);

#endif /* IMAGE_H */
