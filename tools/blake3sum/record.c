// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Records: how a list holds the links, special files and empty folders of a tree.
 *
 * b3sum fails on any line that is not the right hash of a file that it can read, even on
 * a comment.  What it does leave free is how a path is spelled.  So a record is a line for
 * /dev/null, with needless parts after "/dev/": "/" for each 0 bit and "./" for each 1.
 *
 * The bits are bytes with the highest bit first.  They are the kind, the name and, for a
 * link or a device, a NUL and the hash of its target or its numbers.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "sum.h"

#define PREFIX		"/dev/"
#define SUFFIX		"null"
/* With a longer name, a record could pass PATH_MAX. */
#define MAX_NAME	216
#define MAX_RECORD	(1 + MAX_NAME + 1 + BLAKE3_HASH_SIZE)

static bool has_digest(char kind)
{
	return kind == KIND_LINK || kind == KIND_BLOCK || kind == KIND_CHAR;
}

void record_describe(struct item *item, const struct stat *st)
{
	struct blake3_ctx ctx = opt.start;
	char text[PATH_MAX];
	ssize_t len;

	item->kind = S_ISLNK(st->st_mode) ? KIND_LINK :
		     S_ISBLK(st->st_mode) ? KIND_BLOCK :
		     S_ISCHR(st->st_mode) ? KIND_CHAR :
		     S_ISFIFO(st->st_mode) ? KIND_FIFO : KIND_SOCKET;
	if (!has_digest(item->kind))
		return;
	if (item->kind == KIND_LINK)
		len = readlink(item->name, text, sizeof(text));
	else
		len = sprintf(text, "%u:%u", major(st->st_rdev), minor(st->st_rdev));
	if (len < 0) {
		item->err = errno;
		return;
	}
	blake3_update(&ctx, text, len);
	blake3_final(&ctx, item->digest);
}

char *record_key(const char *name)
{
	char *key = tidy_path(name), *hex = key + MAX_NAME - 2 * BLAKE3_HASH_SIZE;
	u8 hash[BLAKE3_HASH_SIZE];

	if (strlen(key) <= MAX_NAME)
		return key;
	blake3(key, strlen(key), hash);
	memset(hex - 3, '.', 3);
	hex_encode(hex, hash, sizeof(hash));
	return key;
}

char *record_encode(const struct item *item)
{
	char *key = record_key(item->name), *path = xalloc(PATH_MAX), *end = stpcpy(path, PREFIX);
	u8 bytes[MAX_RECORD] = { item->kind };
	size_t len = stpcpy((char *)bytes + 1, *key ? key : ".") - (char *)bytes;

	if (has_digest(item->kind)) {
		memcpy(bytes + len + 1, item->digest, BLAKE3_HASH_SIZE);
		len += 1 + BLAKE3_HASH_SIZE;
	}
	for (size_t bit = 0; bit < 8 * len; bit++)
		end = stpcpy(end, bytes[bit / 8] & 0x80 >> bit % 8 ? "./" : "/");
	stpcpy(end, SUFFIX);
	free(key);
	return path;
}

void record_decode(struct item *item)
{
	const char *at = item->name + strlen(PREFIX);
	u8 bytes[MAX_RECORD + 1] = {};
	size_t bits = 0, name_end;

	if (strncmp(item->name, PREFIX, strlen(PREFIX)))
		return;
	for (; bits < 8 * MAX_RECORD && at[*at == '.'] == '/'; at += 1 + (*at == '.'), bits++)
		bytes[bits / 8] |= (*at == '.') << (7 - bits % 8);
	name_end = strlen((char *)bytes);
	if (strcmp(at, SUFFIX) || name_end < 2 || !strchr(ALL_KINDS, bytes[0]) ||
	    bits != 8 * (name_end + (has_digest(bytes[0]) ? 1 + BLAKE3_HASH_SIZE : 0)))
		return;

	item->kind = bytes[0];
	if (has_digest(item->kind))
		memcpy(item->digest, bytes + name_end + 1, BLAKE3_HASH_SIZE);
	free(item->name);
	item->name = xasprintf("%s", (char *)bytes + 1);
}
