// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Comparing the input with what was read back from the image. */
#include "fs.h"

/* erofs-utils 1.9 puts this on a folder that holds a whiteout, so that overlayfs hides those. */
#define HAS_WHITEOUTS	"trusted.overlay.origin"

static _Noreturn void refuse(const struct mkfs *m, const char *path, const char *what,
			     const char *cure)
{
	die(1, 0, "%s in %s: the %s image would %s; %s, or choose another --fs",
	    *path ? path + 1 : "the top folder", m->params->source, m->type->name, what, cure);
}

static bool same_xattr(struct map_entry *want, const struct map_entry *got)
{
	return got && got->size == want->size && !memcmp(got->value, want->value, want->size);
}

static void compare_xattrs(const struct mkfs *m, const char *path, const struct file *want,
			   const struct file *got)
{
	bool may_relabel = m->may & MAY_RELABEL;

	for_each_entry(xattr, &want->xattrs) {
		if (same_xattr(xattr, map_find(&got->xattrs, xattr->name)))
			continue;
		if (!strcmp(xattr->name, XATTR_NAME_POSIX_ACL_ACCESS) && !acl_only_grants(xattr))
			refuse(m, path, "lose its ACL, and open it to more users", "remove that");
		if (!may_relabel)
			refuse(m, path, xasprintf("lose its attribute %s", xattr->name),
			       "remove that");
	}
	for_each_entry(xattr, &got->xattrs)
		if (!may_relabel && !map_find(&want->xattrs, xattr->name) &&
		    strcmp(xattr->name, HAS_WHITEOUTS))
			refuse(m, path, xasprintf("give it the attribute %s", xattr->name),
			       "check each --mkfs-option");
}

/* Return what differs, or NULL. */
static const char *difference(const struct file *want, const struct file *got, unsigned int may)
{
	if (may & MAY_REPLACE)
		return NULL;
	if ((want->mode ^ got->mode) & S_IFMT)
		return "type";
	if (want->mode != got->mode && !(may & MAY_CHMOD))
		return "mode";
	if ((want->uid != got->uid || want->gid != got->gid) && !(may & MAY_CHOWN))
		return "owner";
	/* Not every file system has fractions of a second. */
	if (want->mtime.tv_sec != got->mtime.tv_sec && !(may & MAY_TOUCH))
		return "date";
	if (want->rdev != got->rdev)
		return "device number";
	if (want->size != got->size || (want->target && strcmp(want->target, got->target)) ||
	    (got->has_digest && memcmp(want->digest, got->digest, BLAKE3_HASH_SIZE)))
		return "contents";
	/* mke2fs splits a symbolic link that has several names.  Each still leads where it did. */
	if (want->in_image && want->in_image != got && !want->target && !(may & MAY_UNLINK))
		return "hard links";
	return NULL;
}

/* @path is "" for the top folder. */
void compare(const struct mkfs *m, const char *path, struct file *want, const struct file *got)
{
	const char *what = difference(want, got, m->may);

	if (what)
		refuse(m, path, xasprintf("not keep its %s", what),
		       m->params->options.count ? "check each --mkfs-option" : "change that");
	want->in_image = got;
	compare_xattrs(m, path, want, got);

	for_each_entry(entry, &want->entries) {
		const struct file *in_image = file_child(got, entry->name);
		__autofree char *below = xasprintf("%s/%s", path, entry->name);

		if (in_image)
			compare(m, below, entry->file, in_image);
		else if (!(m->may & MAY_OMIT))
			refuse(m, below, "leave it out", "rename it");
	}
	for_each_entry(entry, &got->entries)
		if (!file_child(want, entry->name) && !(m->may & MAY_ADD))
			refuse(m, path, xasprintf("add %s to it", entry->name),
			       "check each --mkfs-option");
}
