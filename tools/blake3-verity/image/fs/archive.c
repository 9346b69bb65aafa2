// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reading a tar archive.  Its names exist only in memory here.  The contents go into
 * numbered files in the scratch folder.
 */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "fs.h"

#define TAR_BLOCK	512
#define GZIP_MAGIC	"\x1f\x8b\x08"
/* This leaves room for the scratch folder's own path. */
#define MAX_MEMBER_PATH	(PATH_MAX - 256)

/*
 * There are two readers, because the one for tar stops at the end mark, and a compressor's
 * checksum comes after that.
 */
struct tar {
	const char *path;
	struct archive *stream, *members;
	struct archive_entry *member;
	struct file *top;
	struct with_acl {
		struct file *file;
		struct archive_entry *member;
	} *acls;
	size_t nr_acls, nr_contents;
	u8 piece[PIECE_SIZE];
	size_t piece_size;
	u64 offset;		/* of the end of @piece */
};

static _Noreturn void refuse_damaged(const struct tar *tar, const char *why)
{
	die(1, 0, "%s is cut short or damaged: %s", tar->path,
	    why ?: "it cannot be decompressed");
}

static la_ssize_t read_piece(struct archive *members, void *arg, const void **piece)
{
	struct tar *tar = arg;
	la_ssize_t len = archive_read_data(tar->stream, tar->piece, sizeof(tar->piece));

	if (len < 0)
		refuse_damaged(tar, archive_error_string(tar->stream));
	*piece = tar->piece;
	tar->piece_size = len;
	tar->offset += len;
	return len;
}

static int next_member(struct tar *tar)
{
	int result = archive_read_next_header(tar->members, &tar->member);

	/* A name is not in this locale's character set, so it is left as it is: as we want. */
	if (result == ARCHIVE_WARN && archive_errno(tar->members) == EILSEQ)
		return ARCHIVE_OK;
	return result;
}

struct tar *tar_open(int fd, const char *path)
{
	struct tar *tar = xalloc(sizeof(*tar));
	struct archive_entry *whole;
	const void *piece;
	int result;

	tar->path = path;
	tar->stream = allocated(archive_read_new());
	tar->members = allocated(archive_read_new());
	/* libarchive's own gzip does not look at the checksum. */
	archive_read_support_filter_program_signature(tar->stream, "gzip -d", GZIP_MAGIC,
						      strlen(GZIP_MAGIC));
	archive_read_support_filter_bzip2(tar->stream);
	archive_read_support_filter_lz4(tar->stream);
	archive_read_support_filter_lzip(tar->stream);
	archive_read_support_filter_lzma(tar->stream);
	archive_read_support_filter_lzop(tar->stream);
	archive_read_support_filter_xz(tar->stream);
	archive_read_support_filter_zstd(tar->stream);
	archive_read_support_format_raw(tar->stream);
	archive_read_support_format_empty(tar->stream);
	archive_read_support_format_tar(tar->members);

	if (archive_read_open_fd(tar->stream, fd, PIECE_SIZE))
		refuse_damaged(tar, archive_error_string(tar->stream));
	result = archive_read_next_header(tar->stream, &whole);
	if (result < 0)
		refuse_damaged(tar, archive_error_string(tar->stream));
	if (!result)
		result = archive_read_open(tar->members, tar, NULL, read_piece, NULL) ?
			 ARCHIVE_EOF : next_member(tar);
	if (result == ARCHIVE_OK)
		return tar;
	if (result != ARCHIVE_EOF)
		refuse_damaged(tar, archive_error_string(tar->members));
	/* Damage can make a compressed archive look like other data. */
	while (tar->offset && archive_filter_count(tar->stream) > 1 &&
	       read_piece(tar->members, tar, &piece))
		;
	archive_read_free(tar->members);
	archive_read_free(tar->stream);
	free(tar);
	return NULL;
}

static _Noreturn void refuse_member(const struct tar *tar, const char *why)
{
	die(1, 0, "%s has the member %s, %s", tar->path,
	    archive_entry_pathname(tar->member), why);
}

static void save_contents(struct tar *tar, struct file *file)
{
	const void *data;
	la_int64_t offset;
	int fd, result, err;
	size_t len;

	file->size = archive_entry_size(tar->member);
	file->source = xasprintf("%s/%zu", scratch_folder(), tar->nr_contents++);
	fd = open(file->source, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	err = fd < 0 || ftruncate(fd, file->size) ? errno : 0;
	while (!err && !(result = archive_read_data_block(tar->members, &data, &len, &offset)))
		if (!is_zero(data, len))
			err = pwrite_full(fd, data, len, offset);
	if (err || close(fd))
		die(1, err ?: errno, "cannot unpack %s into %s: make room, or set TMPDIR",
		    archive_entry_pathname(tar->member), scratch_folder());
	if (result != ARCHIVE_EOF)
		refuse_damaged(tar, archive_error_string(tar->members));
	file_sum_source(file);
}

static struct file *read_member(struct tar *tar)
{
	struct archive_entry *member = tar->member;
	struct file *file = file_new(archive_entry_mode(member));
	const void *value;
	const char *name;
	size_t size;

	if ((u64)archive_entry_uid(member) >= UINT32_MAX ||
	    (u64)archive_entry_gid(member) >= UINT32_MAX)
		refuse_member(tar, "whose owner or group is too large a number for Linux");
	file->uid = archive_entry_uid(member);
	file->gid = archive_entry_gid(member);
	file->mtime.tv_sec = archive_entry_mtime(member);
	file->mtime.tv_nsec = archive_entry_mtime_nsec(member);
	if (S_ISREG(file->mode)) {
		save_contents(tar, file);
	} else if (S_ISLNK(file->mode)) {
		file->mode = S_IFLNK | ACCESSPERMS;
		file->target = xasprintf("%s", archive_entry_symlink(member) ?: "");
		file->size = strlen(file->target);
	} else if (S_ISCHR(file->mode) || S_ISBLK(file->mode)) {
		file->rdev = archive_entry_rdev(member);
	} else if (!S_ISDIR(file->mode) && !S_ISFIFO(file->mode)) {
		refuse_member(tar, "which is no kind of file");
	}

	archive_entry_xattr_reset(member);
	while (!archive_entry_xattr_next(member, &name, &value, &size)) {
		if (strlen(name) > XATTR_NAME_MAX || size > XATTR_SIZE_MAX)
			refuse_member(tar, "which has an attribute that is too large for Linux");
		if (!strchr(name, '.'))
			refuse_member(tar, "which has an attribute outside Linux's namespaces");
		file_set_xattr(file, name, value, size);
	}
	if (archive_entry_acl_types(member)) {
		tar->acls = xresize(tar->acls, tar->nr_acls + 1, sizeof(*tar->acls));
		tar->acls[tar->nr_acls++] = (struct with_acl){ file, archive_entry_clone(member) };
	}
	return file;
}

static struct file *find_link(struct tar *tar)
{
	struct file *file = file_find(tar->top, archive_entry_hardlink(tar->member));

	if (!file || S_ISDIR(file->mode))
		refuse_member(tar, "a hard link to a file that does not come before it");
	if (archive_entry_size(tar->member))
		refuse_member(tar, "a hard link with contents of its own");
	return file;
}

static struct file *implied_folder(void)
{
	return file_new(S_IFDIR | 0755);
}

static void add_member(struct tar *tar)
{
	char *path = xasprintf("%s", archive_entry_pathname(tar->member) ?: ""), *rest = path;
	struct file *dir = NULL, *old = tar->top, *file;
	char *name = NULL, *next;

	if (strlen(path) > MAX_MEMBER_PATH)
		refuse_member(tar, "whose path is too long");
	while ((next = strsep(&rest, "/"))) {
		if (!*next || !strcmp(next, "."))
			continue;
		if (!strcmp(next, ".."))
			refuse_member(tar, "whose path has '..' in it");
		if (strlen(next) > NAME_MAX)
			refuse_member(tar, "whose name is too long");
		if (!old) {
			old = implied_folder();
			file_link(dir, name, old);
		}
		if (!S_ISDIR(old->mode))
			refuse_member(tar, "which lies below a symbolic link or a file");
		dir = old;
		name = next;
		old = file_child(dir, name);
	}

	file = archive_entry_hardlink(tar->member) ? find_link(tar) : read_member(tar);
	/* A folder that comes again keeps what it holds. */
	if (old && S_ISDIR(old->mode) && S_ISDIR(file->mode)) {
		file->entries = old->entries;
		file->nr_entries = old->nr_entries;
	}
	if (dir)
		file_link(dir, name, file);
	else if (S_ISDIR(file->mode))
		tar->top = file;
	else
		refuse_member(tar, "which must be a folder");
	free(path);
}

/* To libarchive, an archive may stop between any two members. */
static void check_end(struct tar *tar)
{
	u64 end = archive_filter_bytes(tar->members, 0);
	size_t unread = MIN(tar->offset - end, tar->piece_size);
	const void *piece = tar->piece + tar->piece_size - unread;

	if (end < (u64)archive_read_header_position(tar->members) + TAR_BLOCK)
		refuse_damaged(tar, "it has no end mark");
	do {
		if (!is_zero(piece, unread))
			die(1, 0,
			    "%s goes on after its end mark: join archives with tar -A", tar->path);
	} while ((unread = read_piece(tar->members, tar, &piece)));
	if (archive_read_close(tar->stream))
		refuse_damaged(tar, archive_error_string(tar->stream));
}

struct file *archive_unpack(struct tar *tar)
{
	int result;

	tar->top = implied_folder();
	do {
		add_member(tar);
	} while (!(result = next_member(tar)));
	if (result != ARCHIVE_EOF)
		refuse_damaged(tar, archive_error_string(tar->members));
	check_end(tar);

	for (struct with_acl *acl = tar->acls; acl < tar->acls + tar->nr_acls; acl++) {
		acl_import(acl->file, acl->member, tar->top);
		archive_entry_free(acl->member);
	}
	return tar->top;
}
