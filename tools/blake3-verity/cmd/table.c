// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* table: print a volume for dmsetup, or for the kernel's command line. */
#include <fcntl.h>

#include "cmd.h"

/* Areas that share a device here share it in the table. */
static char *name_devices(const struct options *opt, const struct image *img)
{
	const char *data = opt->given[OPT_DATA_AS], *hash = opt->given[OPT_HASH_AS];
	const char *fec = opt->given[OPT_FEC_AS];
	const struct volume *v = &img->volume;

	/* A table cannot address a part of a file, so it names the partitions as on a disk. */
	if (img->layout == WHOLE_DISK) {
		const char *prefix = opt->given[OPT_DM_MOD_CREATE] ? BY_PARTUUID : BY_UDEV_LINK;

		data = data ?: partition_name(v->root, prefix, DATA_PARTITION);
		hash = hash ?: partition_name(v->root, prefix, HASH_PARTITION);
	}
	data = table_field(data ?: v->data.path, "--data-as");
	hash = table_field(hash ?: device_same(&v->hash, &v->data) ? data : v->hash.path,
			   "--hash-as");
	fec = fec ?: device_same(&v->fec, &v->hash) ? hash :
		     device_same(&v->fec, &v->data) ? data : v->fec.path;
	return table_params(v, &(struct map_params){ .flags = opt->flags }, data, hash,
			    fec ? table_field(fec, "--fec-as") : NULL);
}

void cmd_table(const struct options *opt)
{
	const char *name = opt->given[OPT_DM_MOD_CREATE], *target;
	struct image *img = open_image(opt, O_RDONLY);
	const struct volume *v = &img->volume;
	char *params;

	if (opt->given[OPT_FEC_AS] && !v->fec.path)
		die_usage(EXIT_PARAMS, "--fec-as needs --fec-device");
	image_require_superblock(img);
	if (img->origin != FROM_OPERANDS)
		require_root(v, opt->flags);
	target = opt->given[OPT_TARGET] ?: target_for_table(!v->params.hash_type, name);
	params = name_devices(opt, img);
	if (name)
		printf("dm-mod.create=\"%s,%s,,ro,", name,
		       mapping_uuid(v, table_field(name, "--dm-mod-create")));
	printf("0 %" PRIu64 " %s %s%s\n", data_end(v) / SECTOR_SIZE, target, params,
	       name ? "\"" : "");
	free(params);
}
