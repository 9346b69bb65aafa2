// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Unpacking a tar archive into a tree of files.  Its names exist only in memory here.  The
 * contents go into numbered files in the scratch folder.
 */
#include "fs.h"

/* This leaves room for the scratch folder's own path. */
#define MAX_MEMBER_PATH	(PATH_MAX - 256)

/* An ACL may name users, who are known only when the archive's etc/passwd has been read. */
struct pending_acl {
	struct file *file;
	char *path, *text;
	const char *xattr;
	struct pending_acl *next;
};

static int copy_region(struct stream *in, int fd, u64 offset, u64 size)
{
	static u8 piece[PIECE_SIZE];
	int err = 0;

	for (size_t len; !err && (len = MIN(size, sizeof(piece))); offset += len, size -= len) {
		stream_read_full(in, piece, len);
		if (!is_zero(piece, len))
			err = pwrite_full(fd, piece, len, offset);
	}
	return err;
}

static void save_contents(const struct member *member)
{
	struct file *file = member->file;
	static size_t count;
	int fd, err;

	file->source = xasprintf("%s/%zu", scratch_folder(), count++);
	fd = open(file->source, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	err = fd < 0 || ftruncate(fd, file->size) ? errno : 0;
	for (size_t i = 0; !err && i < member->map_size; i += 2)
		err = copy_region(member->in, fd, member->map[i], member->map[i + 1]);
	if (err || close(fd))
		die(1, err ?: errno, "cannot unpack %s into %s: make room, or set TMPDIR",
		    member->path, scratch_folder());
	file_hash_source(file);
}

static struct file *implied_folder(void)
{
	return file_new(S_IFDIR | 0755);
}

/* Return the entry for @member's path, below @root, which is the entry of the top folder. */
static struct map_entry *make_path(struct map_entry *root, const struct member *member)
{
	__autofree char *path = xasprintf("%s", member->path);
	struct map_entry *entry = root;

	if (strlen(path) > MAX_MEMBER_PATH)
		refuse_member(member, "whose path is too long");
	for (char *rest = path, *name; (name = strsep(&rest, "/"));) {
		if (!*name || !strcmp(name, "."))
			continue;
		if (!strcmp(name, ".."))
			refuse_member(member, "whose path has '..' in it");
		if (strlen(name) > NAME_MAX)
			refuse_member(member, "whose name is too long");
		entry->file = entry->file ?: implied_folder();
		if (!S_ISDIR(entry->file->mode))
			refuse_member(member, "which lies below a symbolic link or a file");
		entry = map_add(&entry->file->entries, name);
	}
	return entry;
}

static void add_member(struct map_entry *root, const struct member *member)
{
	struct file *file = member->file ?: file_find(root->file, member->link);
	struct map_entry *entry = make_path(root, member);
	const struct file *old = entry->file;

	if (!member->file && (!file || S_ISDIR(file->mode)))
		refuse_member(member, "a hard link to a file that does not come before it");
	if (entry == root && !S_ISDIR(file->mode))
		refuse_member(member, "which must be a folder");
	if (file->target && !*file->target)
		refuse_member(member, "a symbolic link with no target");
	if (member->file && S_ISREG(file->mode))
		save_contents(member);

	/* A folder that comes again keeps what it holds, and the attributes that are not new. */
	if (old && S_ISDIR(old->mode) && S_ISDIR(file->mode)) {
		file->entries = old->entries;
		for_each_entry(xattr, &old->xattrs)
			if (!is_acl(xattr) && !map_find(&file->xattrs, xattr->name))
				map_set(&file->xattrs, xattr->name, xattr->value, xattr->size);
	}
	entry->file = file;
}

static void defer_acl(struct pending_acl **list, const struct member *member, const char *xattr,
		      const char *keyword)
{
	const char *text = pax_text(member, keyword);
	struct pending_acl *acl;

	if (!text || !*text || !member->file)
		return;
	acl = xalloc(sizeof(*acl));
	*acl = (struct pending_acl){
		member->file, xasprintf("%s", member->path), xasprintf("%s", text), xattr, *list
	};
	*list = acl;
}

struct file *archive_unpack(struct tar *tar)
{
	struct map_entry root = { .file = implied_folder() };
	struct pending_acl *acls = NULL;

	for (const struct member *member; (member = tar_next(tar));) {
		add_member(&root, member);
		defer_acl(&acls, member, XATTR_NAME_POSIX_ACL_ACCESS, "SCHILY.acl.access");
		defer_acl(&acls, member, XATTR_NAME_POSIX_ACL_DEFAULT, "SCHILY.acl.default");
	}
	for (struct pending_acl *acl = acls; acl; acl = acl->next)
		acl_import(acl->file, acl->path, acl->xattr, acl->text, root.file);
	return root.file;
}
