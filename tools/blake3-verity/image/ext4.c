// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the other two mkfs programs have options for, and mke2fs has not: times and owners. */
#include <ext2fs/ext2fs.h>

/* That is the size of ext4's superblock, and verity has one too. */
#undef SUPERBLOCK_SIZE

#include "image.h"

static void set_owner(struct ext2_inode_large *inode, uid_t uid, gid_t gid)
{
	inode->i_uid = uid;
	inode->i_gid = gid;
	ext2fs_set_i_uid_high(*inode, uid >> 16);
	ext2fs_set_i_gid_high(*inode, gid >> 16);
}

static void set_times(struct ext2_inode_large *inode, u32 time)
{
	/* The seconds are signed, and the low bits of the extra word count their overflows. */
	u32 extra = time > INT32_MAX;

	inode->i_atime = time;
	inode->i_ctime = time;
	inode->i_mtime = time;
	inode->i_crtime = time;
	inode->i_atime_extra = extra;
	inode->i_ctime_extra = extra;
	inode->i_mtime_extra = extra;
	inode->i_crtime_extra = extra;
}

static errcode_t tidy_inode(ext2_filsys fs, ext2_ino_t number, const struct recipe *recipe,
			    const struct stat *top)
{
	struct ext2_inode_large inode = {};
	errcode_t err = ext2fs_read_inode_full(fs, number, EXT2_INODE(&inode), sizeof(inode));

	if (err)
		return err;
	/* mke2fs copies what is in the folder, but not the folder itself. */
	if (number == EXT2_ROOT_INO) {
		inode.i_mode = top->st_mode;
		set_owner(&inode, top->st_uid, top->st_gid);
	}
	if (recipe->all_root)
		set_owner(&inode, 0, 0);
	if (recipe->reproducible)
		set_times(&inode, recipe->epoch);
	return ext2fs_write_inode_full(fs, number, EXT2_INODE(&inode), sizeof(inode));
}

/* @top describes the folder from which @image was made. */
void ext4_tidy(const struct recipe *recipe, const char *image, const struct stat *top)
{
	ext2_filsys fs;
	errcode_t err;

	initialize_ext2_error_table();
	err = ext2fs_open(image, EXT2_FLAG_RW | EXT2_FLAG_64BITS, 0, 0, unix_io_manager, &fs) ?:
	      ext2fs_read_inode_bitmap(fs);
	if (!err && recipe->reproducible) {
		/* To this library, a time of 0 means now. */
		fs->now = MAX(recipe->epoch, 1);
		fs->super->s_kbytes_written = 0;
		fs->flags &= ~EXT2_FLAG_MASTER_SB_ONLY;
		ext2fs_mark_super_dirty(fs);
	}
	for (u64 number = EXT2_ROOT_INO; !err && number <= fs->super->s_inodes_count; number++)
		if ((number == EXT2_ROOT_INO || number >= EXT2_FIRST_INODE(fs->super)) &&
		    ext2fs_test_inode_bitmap2(fs->inode_map, number))
			err = tidy_inode(fs, number, recipe, top);
	err = err ?: ext2fs_close_free(&fs);
	if (err)
		die(EXIT_PARAMS, 0, "cannot set the times and owners in %s: %s", recipe->image,
		    error_message(err));
}
