// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* open: map a volume. */
#include "cmd.h"

void cmd_open(const struct options *opt)
{
	struct image *img = open_image(opt, O_RDONLY);
	struct map_params how = mapping_params(opt, img);

	volume_activate(&img->volume, &how);
}
