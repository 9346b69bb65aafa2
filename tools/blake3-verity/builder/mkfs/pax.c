// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The records of pax headers, which replace the fields of a tar header and add to them. */
#include "fs.h"

/* fnmatch() recurses for each digit. */
#define MAX_TIME	64

/* The pax keywords that say where a member goes, what it holds or who may use it. */
#define OF_ONE_MEMBER	"@(path|linkpath|size|GNU.sparse.*|RHT.*|*.xattr.*|SCHILY.acl.*)"
/* Those whose meaning would be lost, if GNU tar or we ignored them. */
#define UNSUPPORTED	"@(SCHILY.acl.ace|SCHILY.realsize|SUN.holesdata|GNU.volume.offset)"

void refuse_malformed(const struct member *member, const char *what)
{
	refuse_damaged(member->in, xasprintf("%s before byte %" PRIu64 " is malformed", what,
					     member->in->offset));
}

void refuse_member(const struct member *member, const char *why)
{
	die(1, 0, "%s has the member %s, %s", member->in->name, member->path, why);
}

u64 pax_decimal(const struct member *member, const char *text)
{
	u64 value;

	if (!parse_u64(text, &value) || value > INT64_MAX)
		refuse_malformed(member, "a number");
	return value;
}

/* A sparse map is a list of numbers, which are offsets and sizes in turn. */
void add_to_sparse_map(struct member *member, u64 number)
{
	if (powerof2(member->map_size))
		member->map = xresize(member->map, 2 * member->map_size + 1, sizeof(number));
	member->map[member->map_size++] = number;
}

/* A record is "LENGTH KEYWORD=VALUE\n", and the length counts all of that. */
void pax_parse(struct member *member, bool global, char *text, size_t size)
{
	struct map *records = global ? &member->global : &member->records;
	char *key, *value;
	size_t len;

	map_clear(records);
	if (!global)
		member->map_size = 0;
	for (char *record = text; *record; record += len) {
		len = strtoul(record, &key, 10);
		if (len > (size_t)(text + size - record) || key >= record + len || *key != ' ')
			refuse_malformed(member, "a pax record");
		key += strspn(key, " ");
		value = memchr(key, '=', record + len - MIN(key, record + len));
		if (!value || record[len - 1] != '\n')
			refuse_malformed(member, "a pax record");
		*value++ = '\0';
		record[len - 1] = '\0';

		if (matches(key, UNSUPPORTED))
			die(1, 0, "%s uses %s, which no image can take: make it again with GNU tar",
			    member->in->name, key);
		if (global && (matches(key, OF_ONE_MEMBER) || map_find(records, key)))
			die(1, 0,
			    "%s sets %s in a global header, on which programs disagree: make it again without that",
			    member->in->name, key);
		if (matches(key, "GNU.sparse.@(offset|numbytes|map)"))
			for (char *number; (number = strsep(&value, ","));)
				add_to_sparse_map(member, pax_decimal(member, number));
		else
			map_set(records, key, value, record + len - 1 - value);
	}
}

const char *pax_text(const struct member *member, const char *key)
{
	const struct map_entry *record = map_find(&member->records, key);

	record = record ?: map_find(&member->global, key);
	return record ? record->value : NULL;
}

u64 pax_number(const struct member *member, const char *key, u64 otherwise)
{
	return pax_text(member, key) ? pax_decimal(member, pax_text(member, key)) : otherwise;
}

struct timespec pax_mtime(const struct member *member, time_t otherwise)
{
	const char *text = pax_text(member, "mtime");
	struct timespec time = { .tv_sec = otherwise };
	char *fraction;

	if (!text)
		return time;
	if (strlen(text) > MAX_TIME || !matches(text, "?(-)+([0-9])?(.*([0-9]))"))
		refuse_malformed(member, "a time");
	time.tv_sec = strtoll(text, &fraction, 10);
	fraction += *fraction == '.';
	for (int i = 0; i < 9; i++)
		time.tv_nsec = 10 * time.tv_nsec + (*fraction ? *fraction++ - '0' : 0);
	if (*text == '-' && time.tv_nsec && time.tv_sec > INT64_MIN) {
		time.tv_sec--;
		time.tv_nsec = 1000000000 - time.tv_nsec;
	}
	return time;
}

/* GNU tar escapes only the two characters that a keyword cannot have. */
static char *unescape(const char *keyword)
{
	char *name = xalloc(strlen(keyword) + 1), *end = name;

	while (*keyword) {
		bool equals = begins_with(keyword, "%3D");

		*end++ = equals ? '=' : *keyword;
		keyword += equals || begins_with(keyword, "%25") ? 3 : 1;
	}
	return name;
}

/* bsdtar writes each attribute under a keyword of its own too, which GNU tar ignores. */
static void read_xattr(struct member *member, struct file *file, const char *escaped)
{
	__autofree char *key = xasprintf("SCHILY.xattr.%s", escaped), *name = unescape(escaped);
	const struct map_entry *record = map_find(&member->records, key);

	if (is_foreign(name))
		map_add(&file->xattrs, name);
	else if (!record)
		refuse_member(member, "which has an attribute that only bsdtar reads");
	else if (strlen(name) > XATTR_NAME_MAX || record->size > XATTR_SIZE_MAX)
		refuse_member(member, "which has an attribute that is too large for Linux");
	else
		map_set(&file->xattrs, name, record->value, record->size);
}

void pax_xattrs(struct member *member, struct file *file)
{
	const char *label = pax_text(member, "RHT.security.selinux");

	for_each_entry(record, &member->records)
		if (matches(record->name, "@(SCHILY|LIBARCHIVE).xattr.*"))
			read_xattr(member, file, strstr(record->name, "xattr.") + strlen("xattr."));
	if (label && *label)
		map_set(&file->xattrs, XATTR_NAME_SELINUX, label, strlen(label) + 1);
}
