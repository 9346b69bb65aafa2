// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* table: print a volume for dmsetup, or for the kernel's command line. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "verity.h"

/* Nothing in a name may be taken for the end of a field. */
static const char *field(const char *name, const char *option)
{
	bool plain = *name && !strpbrk(name, " ,;\"\\");

	/* The kernel takes the byte 0xa0 for a space. */
	for (const char *c = name; *c; c++)
		plain &= !iscntrl((u8)*c) && (u8)*c != 0xa0;
	if (!plain)
		die(EXIT_PARAMS, 0,
		    "'%s' cannot stand in a table: give %s a name with no spaces, quotes, commas, semicolons or backslashes",
		    name, option);
	return name;
}

/* Areas that share a device here share it in the table. */
static void choose_names(struct verity *v)
{
	v->data_as = field(v->data_as ?: v->data.path, "--data-as");
	if (!v->hash_as)
		v->hash_as = device_same(&v->hash, &v->data) ? v->data_as : v->hash.path;
	field(v->hash_as, "--hash-as");
	if (!v->fec_as)
		v->fec_as = device_same(&v->fec, &v->hash) ? v->hash_as :
			    device_same(&v->fec, &v->data) ? v->data_as : v->fec.path;
	if (v->fec_as)
		field(v->fec_as, "--fec-as");
}

void cmd_table(struct verity *v)
{
	char *params;

	if (v->fec_as && !v->fec.path)
		die_usage(EXIT_PARAMS, "--fec-as needs --fec-device");
	volume_load(v);
	choose_names(v);
	if (v->boot_name) {
		char *uuid = target_uuid(v, field(v->boot_name, "--dm-mod-create"));

		printf("dm-mod.create=\"%s,%s,,ro,", v->boot_name, uuid);
		free(uuid);
	}
	params = target_params(v, v->data_as, v->hash_as, v->fec_as, NULL);
	printf("0 %" PRIu64 " %s %s%s\n", data_end(v) / SECTOR_SIZE, v->target, params,
	       v->boot_name ? "\"" : "");
	free(params);
}
