// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reading the records of version 1.0.0.  Each is a line for /dev/null with needless parts after
 * "/dev/": "/" for each 0 bit and "./" for each 1.
 *
 * The bits are bytes with the highest bit first.  They are a letter for the kind, the name and,
 * for a link or a device, a NUL and the hash of its target.  A long name ends in its own hash.
 */
#include "sum.h"

#define PREFIX		"/dev/"
#define MAX_NAME	216
#define MAX_RECORD	(1 + MAX_NAME + 1 + BLAKE3_HASH_SIZE)

bool old_record_shorten(char *key)
{
	u8 hash[BLAKE3_HASH_SIZE];

	if (strlen(key) <= MAX_NAME)
		return false;
	blake3(key, strlen(key), hash);
	hex_encode(stpcpy(key + MAX_NAME - 2 * sizeof(hash) - 3, "..."), hash, sizeof(hash));
	return true;
}

bool old_record_decode(struct item *item)
{
	static const char letters[] = "lbcpsdL";	/* in the order of enum kind */
	const char *at = item->name + strlen(PREFIX);
	u8 bytes[MAX_RECORD + 1] = {};
	size_t bits = 0, name_end;
	enum kind kind;

	if (!begins_with(item->name, PREFIX))
		return false;
	for (; bits < 8 * MAX_RECORD && at[*at == '.'] == '/'; at += 1 + (*at == '.'), bits++)
		bytes[bits / 8] |= (*at == '.') << (7 - bits % 8);
	name_end = strlen((char *)bytes);
	kind = KIND_LINK + (strchrnul(letters, bytes[0]) - letters);
	if (strcmp(at, "null") || name_end < 2 || name_end > 1 + MAX_NAME || kind > KIND_LOOP ||
	    bits != 8 * (name_end + (has_target(kind) ? 1 + BLAKE3_HASH_SIZE : 0)))
		return false;

	item->kind = kind;
	item->expected_len = BLAKE3_HASH_SIZE;
	item->expected = xresize(item->expected, item->expected_len, 1);
	memcpy(item->expected, bytes + name_end + 1, item->expected_len);
	strcpy(item->name, (char *)bytes + 1);
	return true;
}
