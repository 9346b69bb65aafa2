// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* ext4: making it, setting the times and owners that mke2fs does not, and reading it back. */
#include <ext2fs/ext2fs.h>

#include "fs.h"

#define INODE_SIZE	256
/* Verity makes checksums needless, and with them every directory is new in the next image. */
#define FEATURES	"^has_journal,^resize_inode,^metadata_csum,^metadata_csum_seed"
#define MKE2FS_OPTIONS	"-:b:cd:e:g:i:jl:m:no:qr:s:t:vz:C:DE:FG:I:J:KL:M:N:O:R:ST:U:V"
/* These say how an inode is stored.  The others are for chattr, and mke2fs 1.47.4 copies them. */
#define STORAGE_FLAGS	(EXT2_INDEX_FL | EXT4_HUGE_FILE_FL | EXT4_EXTENTS_FL | EXT4_VERITY_FL | \
			 EXT4_INLINE_DATA_FL)
#define ROOT_OWNER	"root_owner"

struct reader {
	const struct mkfs *m;
	ext2_filsys fs;
	struct map inodes;
	ext2_file_t contents;
};

struct listing {
	struct reader *r;
	struct file *dir;
	const struct file *want;
};

/*
 * Read the command so far.  mke2fs heeds only the last -E, so return the user's joined to ours.
 * Raise *@block_size to the largest that is asked for.
 */
static char *join_extended_options(struct mkfs *m, uintmax_t *block_size)
{
	char *all = xasprintf("hash_seed=%s,nodiscard,lazy_itable_init=0", m->uuid), *owner;
	char **words = (char **)m->command.words;
	int letter;

	optind = 0;
	while ((letter = getopt(m->command.count, words, MKE2FS_OPTIONS)) != -1) {
		if (letter == 'b')
			*block_size = MAX(*block_size, strtoul(optarg, NULL, 0));
		if (letter != 'E' && letter != 'R')
			continue;
		all = xasprintf("%s,%s", all, optarg);
		owner = strstr(optarg, ROOT_OWNER);
		if (!owner || sscanf(owner, ROOT_OWNER "=%u:%u", &m->top->uid, &m->top->gid) == 2)
			continue;
		if (m->params->reproducible)
			refuse_irreproducible(ROOT_OWNER " and no numbers");
		m->top->uid = getuid();
		m->top->gid = getgid();
	}
	return all;
}

static void make_ext4(struct mkfs *m)
{
	/* The margins are for reserved inodes, bitmaps, backups and extent trees. */
	uintmax_t inodes = m->inodes + m->inodes / 50 + 64;
	uintmax_t blocks = m->blocks + inodes * INODE_SIZE / FS_BLOCK;
	uintmax_t block_size = FS_BLOCK, size;

	/* To mke2fs, a time of 0 means now. */
	if (m->params->reproducible)
		set_variable("E2FSPROGS_FAKE_TIME", m->params->epoch ? m->epoch : "1");
	add_words(m, "mke2fs", "-q", "-F", "-t", "ext4", "-T", "default", "-b", "4096", "-I", "256",
		  "-m", "0", "-O", FEATURES, "-N", xasprintf("%ju", inodes),
		  "-U", m->uuid, "-d", m->folder, NULL);
	add_users_options(m);
	add_words(m, "-E", join_extended_options(m, &block_size), m->image, NULL);
	size = (blocks + blocks / 50 + 256) * block_size;
	add_words(m, xasprintf("%juk", size / KiB), NULL);
	if (ftruncate(m->fd, size))
		die(1, errno, "there is no room for %s", m->name);
	run_mkfs(m);
}

static void check(const struct reader *r, errcode_t err)
{
	if (err)
		refuse_unreadable(r->m, error_message(err));
}

/* mke2fs cuts times to 32 bits, cannot change owners, and ignores the top folder's own mode. */
static void fix_inode(struct ext2_inode_large *inode, const struct file *want, bool top)
{
	/* The seconds are signed, and the low bits of the extra word count their overflows. */
	int64_t seconds = want->mtime.tv_sec;
	u32 extra = ((seconds - (int32_t)seconds) >> 32 & EXT4_EPOCH_MASK) |
		    want->mtime.tv_nsec << EXT4_EPOCH_BITS;

	if (top)
		inode->i_mode = want->mode;
	inode->i_flags &= STORAGE_FLAGS;
	inode->i_uid = want->uid;
	inode->i_gid = want->gid;
	ext2fs_set_i_uid_high(*inode, want->uid >> 16);
	ext2fs_set_i_gid_high(*inode, want->gid >> 16);
	inode->i_atime = seconds;
	inode->i_ctime = seconds;
	inode->i_mtime = seconds;
	inode->i_crtime = seconds;
	inode->i_atime_extra = extra;
	inode->i_ctime_extra = extra;
	inode->i_mtime_extra = extra;
	inode->i_crtime_extra = extra;
}

static int take_xattr(char *name, char *value, size_t size, void *arg)
{
	struct file *file = arg;

	/* That is where inline_data keeps contents. */
	if (strcmp(name, "system.data"))
		map_set(&file->xattrs, name, value, size);
	return 0;
}

static void read_xattrs(const struct reader *r, ext2_ino_t number, struct file *file)
{
	struct ext2_xattr_handle *handle;

	if (!ext2fs_has_feature_xattr(r->fs->super))
		return;
	check(r, ext2fs_xattrs_open(r->fs, number, &handle) ?: ext2fs_xattrs_read(handle) ?:
		 ext2fs_xattrs_iterate(handle, take_xattr, file));
	/* ACLs are stored in a shorter form, which only this call converts. */
	for_each_entry(xattr, &file->xattrs) {
		if (!is_acl(xattr))
			continue;
		free(xattr->value);
		check(r, ext2fs_xattr_get(handle, xattr->name, &xattr->value, &xattr->size));
		acl_tidy(xattr);
	}
	ext2fs_xattrs_close(&handle);
}

static u64 read_piece(void *reader, void *buf, size_t len, u64 offset)
{
	const struct reader *r = reader;
	unsigned int got;

	check(r, ext2fs_file_read(r->contents, buf, len, &got));
	memset(buf + MIN(got, len), 0, len - MIN(got, len));
	return 0;
}

static void read_contents(struct reader *r, ext2_ino_t number, struct file *file)
{
	static char target[PIECE_SIZE];

	check(r, ext2fs_file_open(r->fs, number, 0, &r->contents));
	if (S_ISREG(file->mode)) {
		file_hash(file, read_piece, r);
	} else {
		read_piece(r, target, MIN(file->size, sizeof(target)), 0);
		file->target = allocated(strndup(target, MIN(file->size, sizeof(target))));
	}
	ext2fs_file_close(r->contents);
}

static struct file *read_inode(struct reader *r, ext2_ino_t number, const struct file *want);

static int take_entry(ext2_ino_t dir, int kind, struct ext2_dir_entry *entry, int offset,
		      int block_size, char *block, void *arg)
{
	__autofree char *name = xasprintf("%.*s", ext2fs_dirent_name_len(entry), entry->name);
	struct listing *list = arg;
	const struct file *want = file_child(list->want, name);

	/* Every ext4 has a lost+found. */
	if (!is_dots(name) && (want || dir != EXT2_ROOT_INO || strcmp(name, "lost+found")))
		file_link(list->dir, name, read_inode(list->r, entry->inode, want));
	return 0;
}

static struct file *read_inode(struct reader *r, ext2_ino_t number, const struct file *want)
{
	struct map_entry *known = inode_entry(&r->inodes, 0, number);
	struct file *file;
	struct ext2_inode_large inode = {};
	struct ext2_inode *small = EXT2_INODE(&inode);

	if (known->file)
		return known->file;
	check(r, ext2fs_read_inode_full(r->fs, number, small, sizeof(inode)));
	if (want) {
		fix_inode(&inode, want, number == EXT2_ROOT_INO);
		check(r, ext2fs_write_inode_full(r->fs, number, small, sizeof(inode)));
	}
	if (EXT2_INODE_SIZE(r->fs->super) == EXT2_GOOD_OLD_INODE_SIZE)
		inode.i_mtime_extra = 0;

	file = file_new(inode.i_mode);
	known->file = file;
	file->uid = inode_uid(inode);
	file->gid = inode_gid(inode);
	file->mtime.tv_sec = (int32_t)inode.i_mtime +
			     ((int64_t)(inode.i_mtime_extra & EXT4_EPOCH_MASK) << 32);
	if (S_ISREG(file->mode) || S_ISLNK(file->mode))
		file->size = EXT2_I_SIZE(small);
	read_xattrs(r, number, file);

	if (S_ISDIR(file->mode))
		check(r, ext2fs_dir_iterate2(r->fs, number, 0, NULL, take_entry,
					     &(struct listing){ r, file, want }));
	else if (S_ISCHR(file->mode) || S_ISBLK(file->mode))
		file->rdev = decode_device(inode.i_block[0] ?: inode.i_block[1]);
	else if (ext2fs_is_fast_symlink(small))
		file->target = xasprintf("%.*s", (int)file->size, (char *)inode.i_block);
	else if (S_ISREG(file->mode) || S_ISLNK(file->mode))
		read_contents(r, number, file);
	return file;
}

static struct file *read_ext4(struct mkfs *m)
{
	struct reader r = { .m = m };
	struct file *top;

	initialize_ext2_error_table();
	check(&r, ext2fs_open(m->image, EXT2_FLAG_RW | EXT2_FLAG_64BITS | EXT2_FLAG_SKIP_MMP, 0, 0,
			      unix_io_manager, &r.fs));
	if (m->params->reproducible) {
		/* It stores the machine's name and the time. */
		if (ext2fs_has_feature_mmp(r.fs->super))
			refuse_irreproducible("the feature mmp");
		r.fs->now = MAX(m->params->epoch, 1);
		r.fs->super->s_kbytes_written = 0;
		r.fs->flags &= ~EXT2_FLAG_MASTER_SB_ONLY;
		ext2fs_mark_super_dirty(r.fs);
	}
	top = read_inode(&r, EXT2_ROOT_INO, m->top);
	check(&r, ext2fs_close_free(&r.fs));
	return top;
}

const struct fs_type ext4_type = {
	"ext4", "e2fsprogs", make_ext4, read_ext4, (const struct option_effect[]){
		{ "*no_copy_xattrs*", MAY_RELABEL },
		{ "*root_selinux*", MAY_RELABEL },
		{}
	}
};
