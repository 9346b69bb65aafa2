// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A volume as the kernel's verity target wants it described. */
#include <ctype.h>

#include "map.h"

#define MAX_DM_UUID	128

const char *const flag_names[NR_FLAGS] = {
	[IGNORE_CORRUPTION]	= "ignore_corruption",
	[RESTART_ON_CORRUPTION]	= "restart_on_corruption",
	[PANIC_ON_CORRUPTION]	= "panic_on_corruption",
	[IGNORE_ZERO_BLOCKS]	= "ignore_zero_blocks",
	[CHECK_AT_MOST_ONCE]	= "check_at_most_once",
	[USE_TASKLETS]		= "try_verify_in_tasklet",
	[RESTART_ON_ERROR]	= "restart_on_error",
	[PANIC_ON_ERROR]	= "panic_on_error",
};

/* @fec may be NULL. */
char *table_params(const struct volume *v, const struct map_params *how, const char *data,
		   const char *hash, const char *fec)
{
	int optional = __builtin_popcount(how->flags) + (fec ? 8 : 0) + (how->signature ? 2 : 0);
	const struct params *p = &v->params;
	char hex[2 * MAX_SALT_SIZE + 1], *text = NULL;

	append(&text, " ", "%" PRIu64 " %s %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
	       p->hash_type, data, hash, p->data_block_size, p->hash_block_size, p->data_blocks,
	       v->tree.start);
	append(&text, " ", "blake3 %s", hex_encode(hex, v->root, DIGEST_SIZE));
	append(&text, " ", "%s", p->salt_size ? hex_encode(hex, p->salt, p->salt_size) : "-");

	if (optional)
		append(&text, " ", "%d", optional);
	for (int i = 0; i < NR_FLAGS; i++)
		if (how->flags & 1 << i)
			append(&text, " ", "%s", flag_names[i]);
	if (fec) {
		append(&text, " ", FEC_DEVICE_KEY " %s fec_start %" PRIu64, fec,
		       v->fec_offset / p->data_block_size);
		append(&text, " ", "fec_blocks %" PRIu64 " fec_roots %" PRIu64, v->fec_covered,
		       v->fec_roots);
	}
	if (how->signature)
		append(&text, " ", SIGNATURE_KEY " " SIGNATURE_NAME);
	return text;
}

/* Nothing in a name may be taken for the end of a field. */
const char *table_field(const char *name, const char *option)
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

/* The form by which veritysetup and systemd know a device for one of theirs. */
char *mapping_uuid(const struct volume *v, const char *name)
{
	char hex[2 * sizeof(uuid_t) + 1], *uuid;

	if (v->no_superblock)
		uuid = xasprintf("CRYPT-VERITY-%s", name);
	else
		uuid = xasprintf("CRYPT-VERITY-%s-%s",
				 hex_encode(hex, v->params.uuid, sizeof(uuid_t)), name);
	uuid[strnlen(uuid, MAX_DM_UUID)] = '\0';
	return uuid;
}
