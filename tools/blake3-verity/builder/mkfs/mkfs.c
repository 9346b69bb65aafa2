// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* From a folder or an archive to a file system that is known to hold it. */
#include "fs.h"

/* What a name takes in a directory besides its letters, at most. */
#define ENTRY_OVERHEAD	12

static const struct fs_type *find_type(const char *name)
{
	static const struct fs_type *const types[] = { &erofs_type, &squashfs_type, &ext4_type };

	for (size_t i = 0; i < countof(types); i++)
		if (!name || !strcmp(name, types[i]->name))
			return types[i];
	die_usage(1, "--fs is erofs, squashfs or ext4");
}

static void drop_foreign_xattrs(struct mkfs *m, struct file *file)
{
	struct map kept = {};

	for_each_entry(xattr, &file->xattrs) {
		if (!is_foreign(xattr->name))
			map_set(&kept, xattr->name, xattr->value, xattr->size);
		else if (!m->foreign)
			m->foreign = xasprintf("%s", xattr->name);
	}
	map_clear(&file->xattrs);
	file->xattrs = kept;
}

/* Give the files the owners and times that they are to have, count them, and hash them all. */
static void prepare_tree(struct mkfs *m, struct file *file, struct blake3_ctx *all)
{
	u64 fields[] = { htole64(file->mode), htole64(file->size), htole64(file->entries.count) };
	u64 name_bytes = 0;

	blake3_update(all, fields, sizeof(fields));
	blake3_update(all, file->digest, BLAKE3_HASH_SIZE);
	if (file->counted) {
		/* mke2fs makes a symbolic link anew for each of its names. */
		m->inodes += !!file->target;
		m->blocks += !!file->target;
		return;
	}
	file->counted = true;
	if (m->params->all_root) {
		file->uid = 0;
		file->gid = 0;
	}
	if (m->params->reproducible)
		file->mtime = (struct timespec){ .tv_sec = m->params->epoch };
	drop_foreign_xattrs(m, file);
	map_sort(&file->xattrs);
	map_sort(&file->entries);
	for_each_entry(xattr, &file->xattrs)
		if (is_acl(xattr))
			acl_tidy(xattr);

	for_each_entry(entry, &file->entries) {
		blake3_update(all, entry->name, strlen(entry->name) + 1);
		name_bytes += ENTRY_OVERHEAD + strlen(entry->name);
		prepare_tree(m, entry->file, all);
	}
	m->inodes++;
	/* Holes may need a block to map them.  A directory's blocks may be only half full. */
	m->blocks += file->blocks + (!S_ISREG(file->mode) || file->blocks < file->size / FS_BLOCK) +
		     !!file->xattrs.count + 2 * name_bytes / FS_BLOCK;
}

static void choose_uuid(struct mkfs *m, struct blake3_ctx *all)
{
	u8 seed[BLAKE3_HASH_SIZE];
	uuid_t uuid;

	blake3_update(all, m->epoch, strlen(m->epoch));
	blake3_final(all, seed);
	if (m->params->reproducible)
		derive_uuid(uuid, "file system", seed);
	else
		uuid_generate_random(uuid);
	uuid_unparse_lower(uuid, m->uuid);
}

/* There are several ways to ask for a random UUID, so look at the result. */
static void check_uuid(const struct mkfs *m, const char *uuid)
{
	if (!m->params->reproducible || !*uuid || !strcmp(uuid, m->uuid))
		return;
	for (size_t i = 0; i < m->params->options.count; i++)
		if (strcasestr(m->params->options.words[i], uuid))
			return;
	refuse_irreproducible("a random UUID");
}

void make_filesystem(const struct fs_params *params, struct tar *tar, const struct output *out)
{
	struct mkfs m = {
		.type = find_type(params->type),
		.params = params,
		.tar = tar,
		.name = out->name,
		.image = xasprintf("/proc/self/fd/%d", out->fd),
		.epoch = xasprintf("%" PRIu64, params->epoch),
		.fd = out->fd,
	};
	mode_t users_mask = umask(077);
	struct blake3_ctx all;
	struct probe made;
	struct stat draft;

	for (const struct option_effect *a = m.type->effects; a->option; a++)
		m.may |= has_option(&m, a->option) ? a->may : 0;
	/* mkfs opens the draft anew, so its owner must be allowed to, whatever the umask was. */
	if (fstat(m.fd, &draft) ||
	    (~draft.st_mode & 0600 && fchmod(m.fd, draft.st_mode | 0600)) || access(m.image, W_OK))
		die(1, errno, "mkfs cannot reach the draft of %s: is /proc mounted?",
		    out->name);
	m.folder = tar ? NULL : realpath(params->source, NULL);
	if (!tar && !m.folder)
		die(1, errno, "cannot read %s", params->source);

	cleanup_start();
	set_environment();
	progress_start("read", 0);
	m.top = tar ? archive_unpack(tar) : folder_read(m.folder);
	progress_stop();
	blake3_init(&all);
	prepare_tree(&m, m.top, &all);
	choose_uuid(&m, &all);
	if (m.foreign)
		complain(0, "leaving out attributes that are in no namespace of Linux, such as %s",
			 m.foreign);
	if (tar || m.foreign)
		stage(&m);
	m.type->make(&m);

	probe_filesystem(&made, m.fd, out->name);
	if (!made.found)
		refuse_unreadable(&m, "it has no superblock; check each --mkfs-option");
	check_uuid(&m, made.uuid);
	progress_start("compare", 0);
	compare(&m, "", m.top, m.type->read(&m));
	progress_stop();
	cleanup_finish();
	/* A token may yet start a program, in which our library has no place. */
	unsetenv("LD_PRELOAD");
	umask(users_mask);
	if (~draft.st_mode & 0600)
		fchmod(m.fd, draft.st_mode);
}
