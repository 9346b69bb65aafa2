// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The UUIDs of an image's partitions, which follow from its root hash. */
#include <stdlib.h>

#include "verity.h"

/* The two halves of the root hash name the data and the tree, which is how systemd finds them. */
char *partition_uuid(const u8 root[DIGEST_SIZE], enum role role)
{
	char *text = xalloc(UUID_STR_LEN);
	uuid_t uuid;

	if (role == SIGNATURE_PARTITION)
		derive_uuid(uuid, "signature partition", root);
	else
		memcpy(uuid, root + role * sizeof(uuid), sizeof(uuid));
	uuid_unparse_lower(uuid, text);
	return text;
}

char *partition_name(const struct verity *v, const char *prefix, enum role role)
{
	char *uuid = partition_uuid(v->root, role), *name = xasprintf("%s%s", prefix, uuid);

	free(uuid);
	return name;
}
