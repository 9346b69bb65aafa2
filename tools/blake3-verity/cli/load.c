// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* From the options to what the lower layers take. */
#include "cli.h"

#define DEFAULT_SALT_SIZE	32

/* What the operands and the options alone say. */
struct image *new_image(const struct options *opt)
{
	static struct image img;

	img.volume = (struct volume){
		.params = opt->params,
		.data.path = opt->given[ARG_DATA],
		.hash.path = opt->given[ARG_HASH],
		.fec.path = opt->given[OPT_FEC_DEVICE],
		.hash_offset = opt->hash_offset,
		.fec_offset = opt->fec_offset,
		.fec_roots = opt->fec_roots,
		.no_superblock = opt->given[OPT_NO_SUPERBLOCK],
	};
	return &img;
}

/* That, and what a manifest or a GPT adds. */
struct image *named_image(const struct options *opt)
{
	struct image *img = new_image(opt);

	if (opt->given[OPT_MANIFEST])
		load_manifest(img, opt->given[OPT_MANIFEST], &opt->cred);
	else if (opt->only_image && !load_gpt(img, opt->given[ARG_DATA], &opt->cred))
		die_usage(EXIT_PARAMS, "%s has no sound partition table, so give --manifest%s",
			  opt->given[ARG_DATA], opt->action->traits & SIGNS ? "" :
			  xasprintf(", or else %s", opt->action->usage));
	return img;
}

/* Open it too, and make sure of its root hash. */
struct image *open_image(const struct options *opt, int mode)
{
	struct image *img = named_image(opt);

	image_open(img, mode);
	trust_require(img, &opt->cred);
	return img;
}

void choose_random_params(struct params *p, const struct options *opt)
{
	if (!opt->given[OPT_SALT]) {
		p->salt_size = DEFAULT_SALT_SIZE;
		if (getentropy(p->salt, p->salt_size))
			die(EXIT_PARAMS, errno, "cannot make a random salt");
	}
	if (!opt->given[OPT_UUID])
		uuid_generate_random(p->uuid);
}

/* Areas that share a device here share its name.  A partition is @prefix and its UUID. */
struct device_names name_devices(const struct options *opt, const struct image *img,
				 const char *prefix)
{
	const char *data = opt->given[OPT_DATA_AS], *hash = opt->given[OPT_HASH_AS];
	const char *fec = opt->given[OPT_FEC_AS];
	const struct volume *v = &img->volume;

	/* A table cannot address a part of a file, so it names the partitions as on a disk. */
	if (img->layout == WHOLE_DISK) {
		data = data ?: partition_name(v->root, prefix, DATA_PARTITION);
		hash = hash ?: partition_name(v->root, prefix, HASH_PARTITION);
	}
	data = table_field(data ?: v->data.path, "--data-as");
	hash = table_field(hash ?: device_same(&v->hash, &v->data) ? data : v->hash.path,
			   "--hash-as");
	fec = fec ?: device_same(&v->fec, &v->hash) ? hash :
		     device_same(&v->fec, &v->data) ? data : v->fec.path;
	return (struct device_names){ data, hash, fec ? table_field(fec, "--fec-as") : NULL };
}

struct map_params mapping_params(const struct options *opt, const struct image *img)
{
	return (struct map_params){
		.name = opt->given[ARG_NAME],
		.target = opt->given[OPT_TARGET],
		.signature = opt->given[OPT_UNSIGNED] ? NULL : image_signature(img),
		.flags = opt->flags,
		.readahead = opt->readahead,
		.shared = opt->given[OPT_SHARED],
		.from_manifest = img->origin != FROM_OPERANDS,
	};
}
