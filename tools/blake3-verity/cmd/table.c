// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* table: print a volume for dmsetup, or for the kernel's command line. */
#include "cmd.h"

void cmd_table(const struct options *opt)
{
	const char *name = opt->given[OPT_DM_MOD_CREATE], *target;
	struct image *img = open_image(opt, O_RDONLY);
	const struct volume *v = &img->volume;
	struct device_names as;
	__autofree char *params = NULL;

	if (opt->given[OPT_FEC_AS] && !v->fec.path)
		die_usage(EXIT_PARAMS, "--fec-as needs --fec-device");
	image_require_superblock(img);
	if (img->origin != FROM_OPERANDS)
		require_root(v, opt->flags);
	target = opt->given[OPT_TARGET] ?: target_for_table(!v->params.hash_type, name);
	as = name_devices(opt, img, name ? BY_PARTUUID : BY_UDEV_LINK);
	params = table_params(v, &(struct map_params){ .flags = opt->flags }, as.data, as.hash,
			      as.fec);
	if (name)
		printf("dm-mod.create=\"%s,%s,,ro,", name,
		       mapping_uuid(v, table_field(name, "--dm-mod-create")));
	printf("0 %" PRIu64 " %s %s%s\n", data_end(v) / SECTOR_SIZE, target, params,
	       name ? "\"" : "");
}
