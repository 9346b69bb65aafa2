// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* sign: give an image the signature that build would have given it with that key. */
#include <sys/sendfile.h>

#include "actions.h"

/* A manifest for the same root hash has the boot choices that no seal holds. */
static void recall_manifest(struct image *img, const char *path, const struct credentials *cred)
{
	static char text[MAX_MANIFEST];
	ssize_t len = read_small_file(path, text, sizeof(text));
	struct json_object *top;
	static struct image old;

	if (len >= 0 && !manifest_parse(&old, text, len, &top) &&
	    !memcmp(old.volume.root, img->volume.root, DIGEST_SIZE))
		load_manifest_text(img, path, text, len, cred);
}

/* The signature has a partition of its own, so the image gets a new table. */
static void rewrite_image(const struct image *img, const struct disk_params *disk)
{
	const struct volume *v = &img->volume;
	off_t from = GPT_ALIGNMENT, end = v->hash.part.offset + v->hash.part.size;
	static struct output out;

	output_create(&out, v->data.path, OUTPUT_REPLACE, 0666);
	lseek(out.fd, from, SEEK_SET);
	while (from < end)
		if (sendfile(out.fd, v->data.fd, &from, end - from) <= 0)
			die(EXIT_PARAMS, errno, "cannot copy %s", v->data.path);
	disk_write(img, disk, &out);
}

void cmd_sign(const struct options *opt)
{
	const char *path = opt->given[OPT_MANIFEST] ?: xasprintf("%s.json", opt->given[ARG_DATA]);
	struct disk_params disk = { .arch = opt->given[OPT_ARCH] };
	struct signing signing = signing_options(opt);
	static struct output manifest;
	const struct device *data;
	struct image *img;

	if (!signing.cert || !signing.key == !signing.attach)
		die_usage(EXIT_PARAMS,
			  "give --sign-cert, and either --sign-key or --root-hash-signature");
	interruption_message = NOTHING_CHANGED;
	/* Whatever replaces the image replaces its manifest too, and so waits for this lock. */
	output_create(&manifest, path, OUTPUT_REPLACE, 0666);
	output_lock(&manifest);
	img = named_image(opt);
	data = &img->volume.data;
	if (img->origin == FROM_GPT)
		recall_manifest(img, path, &opt->cred);
	image_open(img, O_RDONLY);
	/* A signature that was made elsewhere vouches for the root hash itself. */
	if (signing.attach)
		trust_find(img, &opt->cred);
	else
		trust_require(img, &opt->cred);

	if (img->layout != APPENDED && !S_ISREG(data->st.st_mode))
		die(EXIT_PARAMS, 0, "sign the image file, and then install it on %s", data->path);
	/* An earlier run may have been killed between the image and the manifest. */
	partitions_require(img, false);
	image_require_superblock(img);
	if (img->layout == WHOLE_DISK)
		disk = disk_recall(data->path, disk.arch);
	disk_check(img, &disk);
	signer_load(signing);
	require_sound(img, false);
	signer_sign(img);

	if (img->layout == WHOLE_DISK)
		rewrite_image(img, &disk);
	require_unchanged(data->fd, &data->st, data->path);
	publish(img, &disk, &manifest, opt->given[OPT_JSON]);
}
