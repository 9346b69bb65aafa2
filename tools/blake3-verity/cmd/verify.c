// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* verify: check every block, and write nothing. */
#include "cmd.h"

void cmd_verify(const struct options *opt)
{
	struct image *img = open_image(opt, O_RDONLY);
	const struct volume *v = &img->volume;

	require_sound(img, false);
	partitions_require(img, true);
	require_unchanged(v->data.fd, &v->data.st, v->data.path);
	require_unchanged(v->hash.fd, &v->hash.st, v->hash.path);
	require_unchanged(v->fec.fd, &v->fec.st, v->fec.path);
	if (opt->given[OPT_JSON])
		print_json_report(NULL);
}
