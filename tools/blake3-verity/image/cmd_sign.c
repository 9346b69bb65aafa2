// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* sign: give an image the signature that build would have given it with that key. */
#include <errno.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "image.h"

static void check_options(struct verity *v)
{
	struct signing *signing = &v->signing;

	signing->attach = v->signature_file;
	v->signature_file = NULL;
	if (!signing->cert || !signing->key == !signing->attach)
		die_usage(EXIT_PARAMS,
			  "give --sign-cert, and either --sign-key or --root-hash-signature");
	/* A signature that was made elsewhere vouches for the root hash itself. */
	v->unauthenticated |= !!signing->attach;
}

static void open_output(struct output *out, const char *path)
{
	int err = output_open(out, path, OUTPUT_REPLACE, 0666);

	if (err)
		die(EXIT_PARAMS, err, "cannot replace %s", path);
}

/* The signature has a partition of its own, so the image gets a new table. */
static void rewrite_image(const struct verity *v, struct output *image)
{
	off_t from = GPT_ALIGNMENT, end = v->hash.part.offset + v->hash.part.size;

	open_output(image, v->data.path);
	lseek(image->fd, from, SEEK_SET);
	while (from < end)
		if (sendfile(image->fd, v->data.fd, &from, end - from) <= 0)
			die(EXIT_PARAMS, errno, "cannot copy %s", v->data.path);
	gpt_write(v, image);
}

void cmd_sign(struct verity *v)
{
	static struct output image, manifest;

	check_options(v);
	interruption_message = "blake3-verity: interrupted; no file was changed\n";
	/* Whatever replaces the image replaces its manifest too, and so waits for this lock. */
	open_output(&manifest, v->manifest ?: xasprintf("%s.json", v->data.path));
	output_lock(&manifest);
	if (v->manifest)
		adopt_manifest(v);
	else
		adopt_image(v, manifest.name);
	volume_load(v);
	if (v->boot.gpt && (!v->data.part.size || !S_ISREG(v->data.st.st_mode)))
		die(EXIT_PARAMS, 0, "sign the image file, and then install it on %s", v->data.path);
	table_require(v);
	volume_require_superblock(v);
	if (v->boot.gpt)
		gpt_recall(&v->recipe, v->data.path);
	if (v->recipe.arch)
		gpt_check(v);
	signer_load(&v->signing);
	volume_check(v);
	signer_sign(v);

	if (v->boot.gpt)
		rewrite_image(v, &image);
	require_unchanged(v->data.fd, &v->data.st, v->data.path);
	publish(v, &manifest);
}
