// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* dump: show a superblock. */
#include <fcntl.h>

#include "cmd.h"

void cmd_dump(const struct options *opt)
{
	struct image *img = named_image(opt);
	struct volume *v = &img->volume;

	if (v->no_superblock)
		die_usage(EXIT_PARAMS, "with --no-superblock there is nothing to dump");
	/* An image with partitions shows its root hash only if something vouches for that. */
	if (img->origin == FROM_MANIFEST)
		trust_require(img, &opt->cred);
	else if (!v->hash_offset && load_gpt(img, v->hash.path, &opt->cred))
		trust_find(img, &opt->cred);
	else if (opt->cred.certs.count || opt->cred.root_file)
		die_usage(EXIT_PARAMS, "%s has no partitions, and so no root hash: give --manifest",
			  v->hash.path);

	volume_open(v, O_RDONLY, img->origin != FROM_OPERANDS);
	image_require_superblock(img);
	if (img->trust != TRUST_NONE)
		require_root(v, opt->flags);
	print_header(img, img->trust != TRUST_NONE, opt->given[OPT_JSON]);
}
