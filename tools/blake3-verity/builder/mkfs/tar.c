// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The headers of a tar archive, read as GNU tar reads them.  What it would not unpack is refused.
 *
 * libarchive's reader would not do.  It ignores global headers, takes a malformed owner for root,
 * lets a long name win over a pax path, and gives no sign that it has done any of these.
 *
 * A member is a header of one block, and then its data, padded to whole blocks.  Before it may
 * come extended headers, which have the same form: a long name, a long link target, or pax
 * records, which replace fields of the header.  A global pax header holds for every member up to
 * the next one.  A block of zeros is the end mark.
 */
#include "fs.h"

#define TAR_BLOCK	512
#define MAX_EXTENDED	(64 * MiB)
#define USTAR_MAGIC	"ustar"
#define GNU_MAGIC	"ustar  "

#define ARCHIVE_NAMES	"*.@(tar?(.@(gz|bz2|xz|zst|lz4|lz|lzma|lzo|Z|br))|tgz|tbz?(2)|txz|tzst|tlz)"

struct gnu_region {
	char offset[12], size[12];
};

struct header {
	char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type;
	char link[100], magic[8], user[32], group[32], major[8], minor[8];
	union {
		char prefix[155];
		struct {
			char unused[41];
			struct gnu_region regions[4];
			char continues, real_size[12], padding[17];
		};
	};
};

/**
 * struct tar - an archive that is being read
 * @header: the one that was read last
 * @next: the offset of the header after @member
 */
struct tar {
	struct stream in;
	struct header header;
	u64 next;
	struct member member;
};

/* A number is in octal, or after a first byte of 0x80 or 0xff in two's complement. */
static bool parse_field(const char *field, size_t len, int64_t *value)
{
	const u8 *bytes = (const u8 *)field;
	char text[16], *digits, *end;

	if (*bytes == 0x80 || *bytes == 0xff) {
		*value = -(*bytes == 0xff);
		for (size_t i = 1; i < len; i++) {
			if (__builtin_mul_overflow(*value, 256, value))
				return false;
			*value += bytes[i];
		}
		return true;
	}
	/* Some old programs let the field before this one spill its NUL into it. */
	snprintf(text, sizeof(text), "%.*s", (int)len - !*field, field + !*field);
	digits = text + strspn(text, " ");
	end = digits + strspn(digits, "01234567");
	*value = strtoll(digits, NULL, 8);
	return digits < text + len && (!*end || *end == ' ');
}

static int64_t read_field(const struct tar *tar, const char *field, size_t len)
{
	int64_t value;

	if (!parse_field(field, len, &value) || (value < 0 && field != tar->header.mtime))
		refuse_malformed(&tar->member, "a number");
	return value;
}

#define FIELD(tar, name)	read_field(tar, name, sizeof(name))

/* The sum takes its own field for spaces.  Some programs have added signed bytes. */
static bool is_header(const struct header *header)
{
	struct header blanked = *header;
	int64_t stored, sum = 0, signed_sum = 0;

	memset(blanked.checksum, ' ', sizeof(blanked.checksum));
	for (size_t i = 0; i < TAR_BLOCK; i++) {
		sum += ((u8 *)&blanked)[i];
		signed_sum += ((int8_t *)&blanked)[i];
	}
	return parse_field(header->checksum, sizeof(header->checksum), &stored) && stored &&
	       (stored == sum || stored == signed_sum);
}

static bool is_octal_field(const char *field, size_t len)
{
	char text[16];

	snprintf(text, sizeof(text), "%.*s", (int)len, field);
	return strlen(text) < len && strlen(text) >= len - 2 && matches(text, "*( )+([0-7])?( )");
}

/* Whether data that does not begin with a sound header was an archive all the same. */
static bool was_archive(struct tar *tar)
{
	struct header *h = &tar->header;

	if (is_octal_field(h->mode, sizeof(h->mode)) || is_octal_field(h->size, sizeof(h->size)) ||
	    !strcmp(h->magic, USTAR_MAGIC) || !strcmp(h->magic, GNU_MAGIC))
		return true;
	while (tar->in.offset < PIECE_SIZE && stream_read(&tar->in, h, TAR_BLOCK) == TAR_BLOCK)
		if (is_header(h))
			return true;
	return false;
}

struct tar *tar_open(int fd, const char *name)
{
	struct tar *tar = xalloc(sizeof(*tar));
	struct probe fs;

	stream_open(&tar->in, fd, name);
	if (stream_read(&tar->in, &tar->header, TAR_BLOCK) == TAR_BLOCK && is_header(&tar->header))
		return tar;

	/* A file system may well hold an archive. */
	probe_filesystem(&fs, fd, name);
	if (!fs.found && was_archive(tar))
		refuse_damaged(&tar->in, "it does not begin with a sound tar header");
	/* Damage can make a compressed archive look like other data. */
	if (tar->in.compressed)
		stream_drain(&tar->in);
	if (!fs.found && matches(name, ARCHIVE_NAMES))
		die(1, 0,
		    "%s holds no tar member: it is empty, damaged or compressed in an unknown way; to protect it as it is, rename it",
		    name);
	stream_close(&tar->in);
	free(tar);
	return NULL;
}

static void read_header(struct tar *tar)
{
	for (u64 left; (left = tar->next - tar->in.offset);)
		stream_read_full(&tar->in, &tar->header, MIN(left, TAR_BLOCK));
	stream_read_full(&tar->in, &tar->header, TAR_BLOCK);
	if (!is_zero(&tar->header, TAR_BLOCK) && !is_header(&tar->header))
		refuse_malformed(&tar->member, "the header");
}

/* Return the data of an extended header, with a NUL after it. */
static char *read_extended(struct tar *tar, size_t *size)
{
	u64 claimed = FIELD(tar, tar->header.size);
	char *text;

	if (claimed > MAX_EXTENDED)
		die(1, 0, "%s has an extended header of over %zu MiB, which is the limit",
		    tar->in.name, MAX_EXTENDED / MiB);
	*size = claimed;
	tar->next = tar->in.offset + roundup(claimed, TAR_BLOCK);
	text = xalloc(*size + 1);
	stream_read_full(&tar->in, text, *size);
	return text;
}

/* Return false if the map ends before the last of @regions. */
static bool add_gnu_regions(struct tar *tar, const struct gnu_region *regions, size_t count)
{
	for (; count && *regions->size; count--, regions++) {
		add_to_sparse_map(&tar->member, FIELD(tar, regions->offset));
		add_to_sparse_map(&tar->member, FIELD(tar, regions->size));
	}
	return !count;
}

/* In GNU's own format, the map begins in the header, and goes on in blocks of its own. */
static void read_gnu_map(struct tar *tar)
{
	const struct header *h = &tar->header;
	bool more = add_gnu_regions(tar, h->regions, countof(h->regions)) && h->continues;
	struct {
		struct gnu_region regions[21];
		char continues, padding[7];
	} block;

	while (more) {
		stream_read_full(&tar->in, &block, TAR_BLOCK);
		tar->next += TAR_BLOCK;
		more = add_gnu_regions(tar, block.regions, countof(block.regions)) &&
		       block.continues;
	}
}

static u64 read_number_line(struct tar *tar)
{
	char line[24];
	size_t len = 0;

	do {
		stream_read_full(&tar->in, &line[len], 1);
	} while (line[len] != '\n' && ++len < sizeof(line) - 1);
	line[len] = '\0';
	return pax_decimal(&tar->member, len < sizeof(line) - 1 ? line : "");
}

/* In version 1 of the pax format, the data begins with the map, and that with its length. */
static void read_pax_map(struct tar *tar)
{
	char padding[TAR_BLOCK];

	for (u64 left = 2 * read_number_line(tar); left; left--)
		add_to_sparse_map(&tar->member, read_number_line(tar));
	stream_read_full(&tar->in, padding, -tar->in.offset % TAR_BLOCK);
}

/* Find the size of a regular file, and where its @stored bytes of data belong in it. */
static void read_layout(struct tar *tar, struct file *file, u64 stored)
{
	struct member *member = &tar->member;
	u64 version = pax_number(member, "GNU.sparse.major", 0), start = tar->in.offset, end = 0;
	bool sound;

	file->size = pax_number(member, "GNU.sparse.realsize",
				pax_number(member, "GNU.sparse.size", stored));
	sound = !(version || member->map_size) ||
		(version <= 1 && !(version && member->map_size) && tar->header.type != 'S' &&
		 !strcmp(tar->header.magic, USTAR_MAGIC));
	if (tar->header.type == 'S') {
		sound = sound && !strcmp(tar->header.magic, GNU_MAGIC);
		file->size = FIELD(tar, tar->header.real_size);
		read_gnu_map(tar);
	} else if (version) {
		read_pax_map(tar);
		stored -= tar->in.offset - start;
	} else if (!member->map_size) {
		add_to_sparse_map(member, 0);
		add_to_sparse_map(member, stored);
	}

	/* GNU tar begins a new block for each region, and ends the file with the last. */
	for (size_t i = 0; i + 1 < member->map_size; i += 2) {
		u64 offset = member->map[i], size = member->map[i + 1];

		sound = sound && offset >= end && size <= stored &&
			(size == stored || size % TAR_BLOCK == 0);
		stored -= size;
		end = offset + size;
	}
	if (!sound || member->map_size % 2 || stored || end != file->size)
		refuse_member(member, "a sparse file whose map is malformed or of an unknown kind");
}

static u32 read_type(const struct tar *tar)
{
	switch (tar->header.type) {
	case '\0':
	case '0':
	case '7':
		/* That is how the oldest archives mark a folder. */
		return matches(tar->member.path, "*/") ? S_IFDIR : S_IFREG;
	case 'S':
		return S_IFREG;
	case '2':
		return S_IFLNK;
	case '3':
		return S_IFCHR;
	case '4':
		return S_IFBLK;
	case '5':
	case 'D':
		return S_IFDIR;
	case '6':
		return S_IFIFO;
	}
	refuse_member(&tar->member, "which is no kind of file, or continues another volume");
}

static struct file *read_file(struct tar *tar)
{
	const struct header *h = &tar->header;
	struct member *member = &tar->member;
	struct file *file = file_new(read_type(tar) | (FIELD(tar, h->mode) & ALLPERMS));
	u64 uid = pax_number(member, "uid", FIELD(tar, h->uid));
	u64 gid = pax_number(member, "gid", FIELD(tar, h->gid));
	u64 stored = pax_number(member, "size", FIELD(tar, h->size));

	if (uid >= UINT32_MAX || gid >= UINT32_MAX)
		refuse_member(member, "whose owner or group is too large a number for Linux");
	file->uid = uid;
	file->gid = gid;
	file->mtime = pax_mtime(member, FIELD(tar, h->mtime));
	pax_xattrs(member, file);

	/* Only these have data, whatever size the others claim.  That of 'D' lists its names. */
	if (S_ISREG(file->mode) || h->type == 'D')
		tar->next += roundup(stored, TAR_BLOCK);
	if (S_ISREG(file->mode)) {
		read_layout(tar, file, stored);
	} else if (S_ISLNK(file->mode)) {
		file->mode = S_IFLNK | ACCESSPERMS;
		file->target = xasprintf("%s", member->link);
		file->size = strlen(file->target);
	} else if (S_ISCHR(file->mode) || S_ISBLK(file->mode)) {
		u64 major = FIELD(tar, h->major), minor = FIELD(tar, h->minor);

		if (!begins_with(h->magic, USTAR_MAGIC) || (major | minor) > UINT32_MAX ||
		    pax_number(member, "SCHILY.devmajor", major) != major ||
		    pax_number(member, "SCHILY.devminor", minor) != minor)
			refuse_member(member, "a device whose number GNU tar cannot read");
		file->rdev = makedev(major, minor);
	}
	return file;
}

static void replace_text(char **text, char *new)
{
	free(*text);
	*text = new;
}

/* A pax record wins over a long name, and that over the header's own field. */
static void read_names(struct member *member, const struct header *h)
{
	const char *path = pax_text(member, "GNU.sparse.name") ?: pax_text(member, "path");
	const char *link = pax_text(member, "linkpath");

	if (path)
		replace_text(&member->path, xasprintf("%s", path));
	else if (!member->path && *h->prefix && !strcmp(h->magic, USTAR_MAGIC))
		member->path = xasprintf("%.155s/%.100s", h->prefix, h->name);
	else if (!member->path)
		member->path = xasprintf("%.100s", h->name);
	if (link)
		replace_text(&member->link, xasprintf("%s", link));
	else if (!member->link)
		member->link = xasprintf("%.100s", h->link);
}

/* Return false if the last header is not an extended one. */
static bool read_extension(struct tar *tar)
{
	__autofree char *text = NULL;
	size_t size;

	switch (tar->header.type) {
	case 'L':
		replace_text(&tar->member.path, read_extended(tar, &size));
		return true;
	case 'K':
		replace_text(&tar->member.link, read_extended(tar, &size));
		return true;
	case 'x':
	case 'X':
	case 'g':
		text = read_extended(tar, &size);
		pax_parse(&tar->member, tar->header.type == 'g', text, size);
		return true;
	}
	return false;
}

static const struct member *read_member(struct tar *tar)
{
	struct member *member = &tar->member;

	/* tar_open() has read the first header. */
	if (tar->next)
		read_header(tar);
	map_clear(&member->records);
	free(member->path);
	free(member->link);
	*member = (struct member){ .in = &tar->in, .global = member->global, .map = member->map };
	while (read_extension(tar))
		read_header(tar);

	if (is_zero(&tar->header, TAR_BLOCK)) {
		if (member->path || member->link || member->records.count)
			refuse_damaged(&tar->in, "a header is missing");
		if (!stream_drain(&tar->in))
			die(1, 0, "%s goes on after its end mark: join archives with tar -A",
			    tar->in.name);
		return NULL;
	}
	tar->next = tar->in.offset;
	read_names(member, &tar->header);
	if (tar->header.type == 'V')
		tar->next += roundup((u64)FIELD(tar, tar->header.size), TAR_BLOCK);
	else if (tar->header.type != '1')
		member->file = read_file(tar);
	else if (member->records.count && pax_number(member, "size", FIELD(tar, tar->header.size)))
		refuse_member(member, "a hard link with contents of its own");
	return member;
}

/* The result lasts until the next call.  After the last member, it is NULL. */
const struct member *tar_next(struct tar *tar)
{
	const struct member *member;

	/* A volume's label has the form of a member. */
	do {
		member = read_member(tar);
	} while (member && tar->header.type == 'V');
	return member;
}
