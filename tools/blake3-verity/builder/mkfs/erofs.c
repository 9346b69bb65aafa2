// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* erofs: making it, and reading it back.  No library that reads it is packaged. */
#include "fs.h"

#define SUPER_OFFSET	1024
/* Those that change only how contents are stored. */
#define KNOWN_FEATURES	0x3f
#define INODE_UNIT	32
#define IS_EXTENDED	1
#define NO_BLOCK	UINT32_MAX
#define CHUNK_BITS	0x1f
#define WIDE_CHUNKS	0x20
#define XATTR_HEADER	12
#define XATTR_UNIT	4

enum layout { PLAIN, COMPRESSED, TAIL_INLINE, COMPRESSED_COMPACT, CHUNKS };

/* All numbers are little-endian. */
struct super {
	u32 magic, checksum, optional_features;
	u8 block_bits, extra_slots;
	uint16_t root;
	u64 inodes, time;
	u32 nanoseconds, blocks, inode_block, xattr_block;
	u8 uuid[16], label[16];
	u32 features;
	uint16_t compression, extra_devices;
};

struct inode {
	uint16_t format, xattr_units, mode, links;
	union {
		struct {
			u32 size, unused, where, number;
			uint16_t uid, gid;
		} compact;
		struct {
			u64 size;
			u32 where, number, uid, gid;
			u64 time;
		} extended;
	};
};

struct name_entry {
	u64 inode;
	uint16_t name_offset, type;
} __attribute__((packed));

struct reader {
	const struct mkfs *m;
	struct super super;
	u32 block;
	struct map inodes;
};

/* Where a file's contents are.  @tail is the offset of what follows its inode and attributes. */
struct contents {
	const struct reader *r;
	enum layout layout;
	u32 where;
	u64 size, tail;
};

static bool has_lost_and_found(const struct file *dir)
{
	for_each_entry(entry, &dir->entries)
		if (begins_with(entry->name, "lost+found") || has_lost_and_found(entry->file))
			return true;
	return false;
}

/* erofs-utils 1.5 fails on these files without naming them.  Return NULL if there is none. */
static char *find_unsupported(const struct file *file, const char *path)
{
	for_each_entry(xattr, &file->xattrs)
		if ((!in_common_namespace(xattr) && !is_acl(xattr)) || xattr->size > UINT16_MAX)
			return xasprintf("erofs cannot hold the attribute %s of %s: remove that",
					 xattr->name, path);
	for_each_entry(entry, &file->entries) {
		__autofree char *below = xasprintf("%s/%s", path, entry->name);
		char *found;

		if (strlen(entry->name) == NAME_MAX)
			return xasprintf("erofs-utils 1.5 cannot pack so long a name: rename %s",
					 below);
		found = find_unsupported(entry->file, below);
		if (found)
			return found;
	}
	return NULL;
}

static void read_at(const struct mkfs *m, void *buf, size_t len, u64 offset)
{
	if (pread_full(m->fd, buf, len, offset) != (ssize_t)len)
		refuse_unreadable(m, "it is cut short");
}

static void run_erofs(struct mkfs *m, const char *block_size)
{
	add_words(m, "mkfs.erofs", "--quiet", "-U", m->uuid, block_size, NULL);
	/* With no tails beside the inodes, an unchanged file keeps its blocks in the next image. */
	if (!has_option(m, "@(*inline_data|?(*[!^])ztailpacking)*"))
		add_words(m, "-Enoinline_data", NULL);
	if (m->params->reproducible)
		add_words(m, "-T", m->epoch, NULL);
	if (m->params->all_root)
		add_words(m, "--all-root", NULL);
	add_users_options(m);
	add_words(m, m->image, m->folder, NULL);
	run_mkfs(m);
}

static void make_erofs(struct mkfs *m)
{
	struct probe made;

	m->hint = find_unsupported(m->top, ".");
	/* erofs-utils 1.5 leaves out such names, unless our library is preloaded. */
	if (!m->top->staged && has_lost_and_found(m->top))
		stage(m);
	/* Only the versions that take the block size from this machine's pages have -b. */
	run_erofs(m, NULL);
	probe_filesystem(&made, m->fd, m->name);
	if (made.block_size > FS_BLOCK && !ftruncate(m->fd, 0))
		run_erofs(m, "-b4096");
}

/* Return where byte @at of the contents is, or 0 in a hole, and cut *@len to what lies there. */
static u64 locate(const struct contents *c, u64 at, size_t *len)
{
	const struct reader *r = c->r;
	u64 last = (c->size - 1) / r->block * r->block, chunk;
	u32 width = c->where & WIDE_CHUNKS ? 8 : 4, block;

	if (c->layout == TAIL_INLINE && at >= last)
		return c->tail + at - last;
	if (c->layout == TAIL_INLINE)
		*len = MIN(*len, last - at);
	if (c->layout != CHUNKS)
		return (u64)c->where * r->block + at;

	chunk = (u64)r->block << (c->where & CHUNK_BITS);
	*len = MIN(*len, chunk - at % chunk);
	read_at(r->m, &block, sizeof(block),
		roundup(c->tail, width) + (at / chunk + 1) * width - sizeof(block));
	return block == NO_BLOCK ? 0 : (u64)le32toh(block) * r->block + at % chunk;
}

static u64 read_contents(void *contents, void *buf, size_t len, u64 at)
{
	const struct contents *c = contents;

	for (size_t done = 0, part; done < len; done += part) {
		u64 offset;

		part = len - done;
		offset = locate(c, at + done, &part);
		if (offset)
			read_at(c->r->m, buf + done, part, offset);
		else
			memset(buf + done, 0, part);
	}
	return 0;
}

/* Return the size of the entry at @offset. */
static size_t read_xattr(const struct reader *r, struct file *file, u64 offset)
{
	static const char *const prefixes[] = {
		"", XATTR_USER_PREFIX, XATTR_NAME_POSIX_ACL_ACCESS, XATTR_NAME_POSIX_ACL_DEFAULT,
		XATTR_TRUSTED_PREFIX, "", XATTR_SECURITY_PREFIX
	};
	static char text[UINT8_MAX + UINT16_MAX];
	struct {
		u8 name_len, prefix;
		uint16_t size;
	} entry;
	__autofree char *name = NULL;
	size_t size;

	read_at(r->m, &entry, sizeof(entry), offset);
	size = le16toh(entry.size);
	read_at(r->m, text, entry.name_len + size, offset + sizeof(entry));
	/* Linux hides the others. */
	if (entry.prefix < countof(prefixes) && *prefixes[entry.prefix]) {
		name = xasprintf("%s%.*s", prefixes[entry.prefix], entry.name_len, text);
		map_set(&file->xattrs, name, text + entry.name_len, size);
	}
	return roundup(sizeof(entry) + entry.name_len + size, XATTR_UNIT);
}

/* A header counts the references to shared attributes, and the file's own follow those. */
static void read_xattrs(const struct reader *r, struct file *file, u64 offset, u64 end)
{
	u64 shared_start = (u64)le32toh(r->super.xattr_block) * r->block;
	u32 reference;
	u8 shared;

	read_at(r->m, &shared, 1, offset + sizeof(u32));
	for (offset += XATTR_HEADER; shared--; offset += sizeof(reference)) {
		read_at(r->m, &reference, sizeof(reference), offset);
		read_xattr(r, file, shared_start + (u64)le32toh(reference) * XATTR_UNIT);
	}
	while (offset < end)
		offset += read_xattr(r, file, offset);
}

static struct file *read_inode(struct reader *r, u64 number);

/* Each block of a directory is a table of entries, and then their names. */
static void read_names(struct reader *r, struct file *dir, u64 offset, size_t len)
{
	__autofree struct name_entry *entries = xalloc(len + sizeof(*entries));
	size_t count;

	read_at(r->m, entries, len, offset);
	count = le16toh(entries->name_offset) / sizeof(*entries);
	for (size_t i = 0; i < MIN(count, len / sizeof(*entries)); i++) {
		size_t start = le16toh(entries[i].name_offset);
		size_t end = i + 1 < count ? le16toh(entries[i + 1].name_offset) : len;
		__autofree char *name = NULL;

		if (start >= end || end > len)
			refuse_unreadable(r->m, "a directory is damaged");
		name = xasprintf("%.*s", (int)(end - start), (char *)entries + start);
		if (!is_dots(name))
			file_link(dir, name, read_inode(r, le64toh(entries[i].inode)));
	}
}

static void read_body(struct reader *r, struct file *file, struct contents *c)
{
	bool compressed = c->layout == COMPRESSED || c->layout == COMPRESSED_COMPACT;

	if (c->layout > CHUNKS || (compressed && !S_ISREG(file->mode)))
		refuse_unreadable(r->m, "its metadata is compressed; leave out that --mkfs-option");
	if (S_ISDIR(file->mode)) {
		for (u64 at = 0; at < c->size; at += r->block) {
			size_t len = MIN(c->size - at, r->block);
			u64 offset = locate(c, at, &len);

			read_names(r, file, offset, len);
		}
	} else if (S_ISLNK(file->mode)) {
		file->size = MIN(c->size, PATH_MAX);
		file->target = xalloc(file->size + 1);
		read_contents(c, file->target, file->size, 0);
	} else if (S_ISREG(file->mode)) {
		file->size = c->size;
		if (!compressed)
			file_hash(file, read_contents, c);
	} else if (S_ISCHR(file->mode) || S_ISBLK(file->mode)) {
		file->rdev = decode_device(c->where);
	}
}

static struct file *read_inode(struct reader *r, u64 number)
{
	u64 offset = (u64)le32toh(r->super.inode_block) * r->block + number * INODE_UNIT;
	struct map_entry *known = inode_entry(&r->inodes, 0, number);
	struct file *file;
	struct contents c;
	struct inode raw;
	bool extended;

	if (known->file)
		return known->file;
	read_at(r->m, &raw, INODE_UNIT, offset);
	extended = le16toh(raw.format) & IS_EXTENDED;
	if (extended)
		read_at(r->m, &raw, sizeof(raw), offset);
	offset += INODE_UNIT << extended;

	file = file_new(le16toh(raw.mode));
	known->file = file;
	file->uid = extended ? le32toh(raw.extended.uid) : le16toh(raw.compact.uid);
	file->gid = extended ? le32toh(raw.extended.gid) : le16toh(raw.compact.gid);
	file->mtime.tv_sec = le64toh(extended ? raw.extended.time : r->super.time);
	c = (struct contents){
		.r = r,
		.layout = le16toh(raw.format) >> 1 & 7,
		.where = le32toh(raw.compact.where),
		.size = extended ? le64toh(raw.extended.size) : le32toh(raw.compact.size),
		.tail = offset,
	};
	if (raw.xattr_units) {
		c.tail += XATTR_HEADER + (le16toh(raw.xattr_units) - 1) * XATTR_UNIT;
		read_xattrs(r, file, offset, c.tail);
	}
	read_body(r, file, &c);
	return file;
}

static struct file *read_erofs(struct mkfs *m)
{
	struct reader r = { .m = m };

	read_at(m, &r.super, sizeof(r.super), SUPER_OFFSET);
	if (r.super.extra_devices)
		refuse_unreadable(m, "its data is in another file; leave out that --mkfs-option");
	if (le32toh(r.super.features) & ~KNOWN_FEATURES)
		refuse_unreadable(m, "it has an unknown feature; run mkfs.erofs yourself");
	r.block = 1 << r.super.block_bits;
	return read_inode(&r, le16toh(r.super.root));
}

const struct fs_type erofs_type = {
	"erofs", "erofs-utils", make_erofs, read_erofs, (const struct option_effect[]){
		{ "--exclude-*", MAY_OMIT },
		{ "--all-root", MAY_CHOWN },
		{ "--force-[ug]id*", MAY_CHOWN },
		{ "--[ug]id-offset*", MAY_CHOWN },
		{ "-T*", MAY_TOUCH },
		{ "--ignore-mtime", MAY_TOUCH },
		{ "-x-*", MAY_RELABEL },
		{ "-1", MAY_RELABEL },
		{ "--file-contexts*", MAY_RELABEL },
		{ "--ovlfs-strip*", MAY_RELABEL | MAY_OMIT },
		{ "--hard-dereference", MAY_UNLINK },
		{}
	}
};
