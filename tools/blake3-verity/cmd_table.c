// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* table: print a volume for dmsetup, or for the kernel's command line. */
#include <stdlib.h>
#include <string.h>

#include "verity.h"

/* Areas that share a device here share it in the table. */
static void choose_names(struct verity *v)
{
	/* A table cannot address a part of a file, so it names the partitions as on a disk. */
	if (v->data.part.size) {
		const char *prefix = v->boot_name ? BY_PARTUUID : BY_UDEV_LINK;

		v->data_as = v->data_as ?: partition_name(v, prefix, DATA_PARTITION);
		v->hash_as = v->hash_as ?: partition_name(v, prefix, HASH_PARTITION);
	}
	v->data_as = table_field(v->data_as ?: v->data.path, "--data-as");
	if (!v->hash_as)
		v->hash_as = device_same(&v->hash, &v->data) ? v->data_as : v->hash.path;
	table_field(v->hash_as, "--hash-as");
	if (!v->fec_as)
		v->fec_as = device_same(&v->fec, &v->hash) ? v->hash_as :
			    device_same(&v->fec, &v->data) ? v->data_as : v->fec.path;
	if (v->fec_as)
		table_field(v->fec_as, "--fec-as");
}

void cmd_table(struct verity *v)
{
	char *params;

	if (v->fec_as && !v->fec.path)
		die_usage(EXIT_PARAMS, "--fec-as needs --fec-device");
	volume_load(v);
	volume_require_superblock(v);
	if (v->manifest)
		check_root(v);
	v->target = v->target ?: target_for_table(!v->params.hash_type, v->boot_name);
	choose_names(v);
	if (v->boot_name) {
		char *uuid = target_uuid(v, table_field(v->boot_name, "--dm-mod-create"));

		printf("dm-mod.create=\"%s,%s,,ro,", v->boot_name, uuid);
		free(uuid);
	}
	params = target_params(v, v->data_as, v->hash_as, v->fec_as, false);
	printf("0 %" PRIu64 " %s %s%s\n", data_end(v) / SECTOR_SIZE, v->target, params,
	       v->boot_name ? "\"" : "");
	free(params);
}
