// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reading a list of checksums.  A line is "HEX  NAME", "HEX *NAME", "BLAKE3 (NAME) = HEX",
 * or OpenSSL's "BLAKE3(NAME)= HEX".  record.c reads the lines for all that is no regular file.
 */
#include "sum.h"

#define TAG		"BLAKE3"
#define HEX_DIGITS	"0123456789abcdefABCDEF"
#define PGP_HEADER	"-----BEGIN PGP SIGNED MESSAGE-----"

static bool has_sums;

/* These two return the name, or NULL, and find the digits. */
static char *split_tagged(char *line, char **hex, size_t *digits)
{
	char *name = line + strspn(line, " "), *end = strrchr(name, ')');

	if (*name++ != '(' || !end)
		return NULL;
	*end++ = '\0';
	end += strspn(end, " ");
	if (*end++ != '=')
		return NULL;
	*hex = end + strspn(end, " ");
	*digits = strspn(*hex, HEX_DIGITS);
	end = *hex + *digits;
	return end[strspn(end, " \t")] ? NULL : name;
}

static char *split_plain(char *line, char **hex, size_t *digits)
{
	*hex = line;
	*digits = strspn(line, HEX_DIGITS);
	line += *digits;
	if (*line != ' ' && *line != '\t')
		return NULL;
	return line + 1 + (line[1] == ' ' || line[1] == '*');
}

/* Fill in @item's name, label and expected digest; or return what is wrong. */
static const char *parse_line(char *line, struct item *item)
{
	bool escaped = *line == '\\';
	char *name, *hex;
	size_t digits;

	line += escaped;
	if (!begins_with(line, TAG))
		name = split_plain(line, &hex, &digits);
	else
		name = split_tagged(line + strlen(TAG), &hex, &digits);
	if (!name || !*name || !digits)
		return "expected 'HASH  NAME' or 'BLAKE3 (NAME) = HASH'";
	if (digits % 2)
		return "the hash has an odd number of digits";
	/* A list must not be able to make the check weaker by itself. */
	if (digits / 2 < opt.length)
		return "the hash is too short; if that is meant, give --check-custom and --length";
	if (opt.kernel && digits / 2 > BLAKE3_HASH_SIZE - opt.seek)
		return "the hash is longer than the kernel's; leave out --kernel";

	item->label = xasprintf("%s%s", escaped ? "\\" : "", name);
	if (escaped && !unescape_path(name))
		return BAD_ESCAPE;
	item->name = xasprintf("%s", name);
	item->expected_len = digits / 2;
	item->expected = xalloc(item->expected_len);
	hex_decode(item->expected, hex, item->expected_len);
	return NULL;
}

struct item *list_next(void)
{
	char *line;

	while ((line = lines_next())) {
		const char *fault;
		struct item *item;
		bool is_old;

		line += strspn(line, " \t");
		if (!*line || *line == ';' || (*line == '#' && !record_kind(line)))
			continue;
		if (!strcmp(line, PGP_HEADER)) {
			lines_give_up("the list is signed; check and unwrap with 'gpg --decrypt'");
			break;
		}

		item = xalloc(sizeof(*item));
		fault = *line == '#' ? record_parse(line, item) : parse_line(line, item);
		if (fault) {
			item_free(item);
			item = xalloc(sizeof(*item));
			item->label = lines_locate(fault);
			return item;
		}
		/* An old record may lack a part of its name, so only an audit can find its file. */
		is_old = !item->kind && old_record_decode(item);
		if (!item->kind || (!opt.files_only && (opt.audit || !is_old))) {
			has_sums = true;
			return item;
		}
		item_free(item);
	}
	return NULL;
}

bool list_close(const char *name)
{
	bool had_sums = has_sums;

	lines_close();
	if (!had_sums)
		complain(0, "%s: no checksum found", name);
	has_sums = false;
	return had_sums;
}
