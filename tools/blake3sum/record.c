// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Records: the lines of a list that stand for links, special files and empty folders.
 *
 *	#symlink "NAME" -> "TARGET"
 *	#fifo "NAME"
 *
 * In a keyed list, each ends in a MAC of the text before it.  A line that begins in any
 * other way is a comment, and one that begins like this must be well-formed.
 */
#include <sys/sysmacros.h>

#include "sum.h"

#define MAC_CONTEXT	"blake3-kmod 2027-01-02 blake3sum record MAC"

static const char *const beginnings[] = {
	[KIND_LINK]	= "#symlink \"",
	[KIND_BLOCK]	= "#block-device \"",
	[KIND_CHAR]	= "#char-device \"",
	[KIND_FIFO]	= "#fifo \"",
	[KIND_SOCKET]	= "#socket \"",
	[KIND_FOLDER]	= "#directory \"",
	[KIND_LOOP]	= "#directory-loop \"",
};

/* Targets are compared by this hash, because it is all that a list of 1.0.0 has of them. */
static void hash_target(const char *target, u8 digest[BLAKE3_HASH_SIZE])
{
	struct blake3_ctx ctx = opt.start;

	blake3_update(&ctx, target, strlen(target));
	blake3_final(&ctx, digest);
}

void record_describe(struct item *item)
{
	const struct stat *st = &item->st;
	char target[PATH_MAX];
	ssize_t len;

	if (lstat(item->name, &item->st)) {
		item->err = errno;
		return;
	}
	item->kind = S_ISLNK(st->st_mode) ? KIND_LINK :
		     S_ISBLK(st->st_mode) ? KIND_BLOCK :
		     S_ISCHR(st->st_mode) ? KIND_CHAR :
		     S_ISFIFO(st->st_mode) ? KIND_FIFO :
		     S_ISSOCK(st->st_mode) ? KIND_SOCKET :
		     S_ISDIR(st->st_mode) ? KIND_FOLDER : KIND_FILE;
	if (!has_target(item->kind))
		return;
	if (item->kind == KIND_LINK)
		len = readlink(item->name, target, sizeof(target));
	else
		len = sprintf(target, "%u:%u", major(st->st_rdev), minor(st->st_rdev));
	item->err = len < 0 ? errno : 0;
	free(item->target);
	item->target = xasprintf("%.*s", (int)MAX(len, 0), target);
	hash_target(item->target, item->digest);
}

/* The key is not that of the files, so that no file's hash can pass for a MAC, or the reverse. */
static void compute_mac(const char *text, size_t len, u8 mac[BLAKE3_HASH_SIZE])
{
	u8 key[BLAKE3_KEY_SIZE];
	struct blake3_ctx ctx;

	blake3_init_derive_key(&ctx, MAC_CONTEXT, strlen(MAC_CONTEXT));
	blake3_update(&ctx, opt.key, opt.key_len);
	blake3_final(&ctx, key);
	blake3_keyed(key, text, len, mac);
}

void record_print(const struct item *item)
{
	__autofree char *name = escape_path(item->name, true);
	__autofree char *target = escape_path(item->target ?: "", true);
	__autofree char *text = xasprintf("%s%s%s%s\"", beginnings[item->kind], name,
					  item->target ? "\" -> \"" : "", target);
	u8 mac[BLAKE3_HASH_SIZE];

	fputs(text, stdout);
	if (opt.key) {
		compute_mac(text, strlen(text), mac);
		printf(" %s", digest_hex(mac));
	}
	putchar('\n');
}

enum kind record_kind(const char *line)
{
	for (enum kind kind = KIND_LINK; *line == '#' && kind < countof(beginnings); kind++)
		if (begins_with(line, beginnings[kind]))
			return kind;
	return KIND_FILE;
}

const char *record_parse(const char *line, struct item *item)
{
	u8 listed[BLAKE3_HASH_SIZE], right[BLAKE3_HASH_SIZE];
	const char *rest;
	bool has_mac;
	int len = 0;

	item->kind = record_kind(line);
	if (sscanf(line, "%*s \"%m[^\"]\"%n -> \"%m[^\"]\"%n", &item->name, &len, &item->target,
		   &len) != 1 + has_target(item->kind) || !len)
		return "expected '#KIND \"NAME\"', and for a link or a device ' -> \"TARGET\"'";
	rest = line + len + strspn(line + len, " \t");
	has_mac = hex_decode(listed, rest, sizeof(listed));
	rest += has_mac ? 2 * sizeof(listed) : 0;
	if (rest[strspn(rest, " \t")])
		return "after the last quote there may only be a MAC of 64 hex digits";

	item->label = xasprintf("%s%s", strchr(item->name, '\\') ? "\\" : "", item->name);
	if (!unescape_path(item->name) || (item->target && !unescape_path(item->target)))
		return BAD_ESCAPE;
	item->expected_len = BLAKE3_HASH_SIZE;
	item->expected = xalloc(item->expected_len);
	if (item->target)
		hash_target(item->target, item->expected);

	if (opt.key)
		compute_mac(line, len, right);
	if (opt.key ? !has_mac || !same_bytes(listed, right, sizeof(right)) : has_mac)
		item->kind = KIND_FORGED;
	return NULL;
}
