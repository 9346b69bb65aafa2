// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* repair: check every block, and write back those that can be restored. */
#include "cmd.h"

void cmd_repair(const struct options *opt)
{
	struct image *img = open_image(opt, O_RDWR);

	if (!img->volume.fec.path && !img->volume.bad_superblock)
		die(EXIT_PARAMS, 0, "repair needs error correction data: %s",
		    img->origin == FROM_OPERANDS ? "give --fec-device" :
						   "this image was built without --fec");
	require_sound(img, true);
	partitions_require(img, true);
}
