/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The actions that make and write images.  Only blake3-verity-image has this folder's code. */
#ifndef IMAGE_H
#define IMAGE_H

#include "../verity.h"

/* gpt.c */
struct fdisk_context *gpt_context(void);
void gpt_check(const struct verity *v);
const char *gpt_arch(const struct recipe *recipe);
u64 gpt_image_size(const struct verity *v);
void gpt_write(const struct verity *v, const struct output *out);
void gpt_recall(struct recipe *recipe, const char *path);

/* signer.c */
void signer_load(const struct signing *signing);
void signer_sign(struct verity *v);
char *signer_fingerprint(const struct verity *v);

/* publish.c */
void publish(const struct verity *v, struct output *manifest);

#endif /* IMAGE_H */
