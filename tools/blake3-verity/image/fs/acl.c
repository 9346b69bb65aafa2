// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* POSIX access control lists, in the form that the kernel gives them as attributes. */
#include <archive.h>
#include <archive_entry.h>
#include <endian.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <stdlib.h>

#include "fs.h"

#define HEADER_SIZE	sizeof(struct posix_acl_xattr_header)
#define NAMED		(ACL_USER | ACL_GROUP)

/* The rule after @rule, or the first if that is NULL.  After the last comes NULL. */
static struct posix_acl_xattr_entry *next_rule(const struct xattr *acl,
					       struct posix_acl_xattr_entry *rule)
{
	rule = rule ? rule + 1 : acl->value + HEADER_SIZE;
	return (void *)(rule + 1) <= acl->value + acl->size ? rule : NULL;
}

bool is_acl(const struct xattr *xattr)
{
	return !strcmp(xattr->name, XATTR_NAME_POSIX_ACL_ACCESS) ||
	       !strcmp(xattr->name, XATTR_NAME_POSIX_ACL_DEFAULT);
}

/* The permissions of the rule with @tag, or -1 if there is none. */
static int permissions(const struct xattr *acl, int tag)
{
	for (struct posix_acl_xattr_entry *rule = NULL; (rule = next_rule(acl, rule));)
		if (le16toh(rule->e_tag) == tag)
			return le16toh(rule->e_perm);
	return -1;
}

/* Only the rules that name someone have an ID, and programs differ in what the others hold. */
void acl_tidy(struct xattr *acl)
{
	for (struct posix_acl_xattr_entry *rule = NULL; (rule = next_rule(acl, rule));)
		if (!(le16toh(rule->e_tag) & NAMED))
			rule->e_id = htole32(ACL_UNDEFINED_ID);
}

/* Whether the mode alone, in which the mask stands for the group, would give nobody more. */
bool acl_only_grants(const struct xattr *acl)
{
	int mask = permissions(acl, ACL_MASK), other = permissions(acl, ACL_OTHER);

	for (struct posix_acl_xattr_entry *rule = NULL; (rule = next_rule(acl, rule));) {
		int tag = le16toh(rule->e_tag), allowed = le16toh(rule->e_perm) & mask;
		int instead = tag == ACL_USER ? mask | other : tag == ACL_GROUP ? other :
			      tag == ACL_GROUP_OBJ ? mask : 0;

		if (mask >= 0 && instead & ~allowed)
			return false;
	}
	return true;
}

/* GNU tar stores only names.  They mean what the image says, not what this machine does. */
static u32 look_up(const char *name, bool group, struct file *top, struct archive_entry *member)
{
	const char *path = group ? "etc/group" : "etc/passwd";
	const struct file *list = file_find(top, path);
	FILE *in = list && list->source ? fopen(list->source, "re") : NULL;
	struct passwd *user = NULL;
	struct group *team = NULL;

	while (in && group && (team = fgetgrent(in)) && strcmp(team->gr_name, name))
		;
	while (in && !group && (user = fgetpwent(in)) && strcmp(user->pw_name, name))
		;
	if (!user && !team)
		die(1, 0,
		    "the ACL of %s names %s, who is not in the archive's %s: make the archive with tar --xattrs --xattrs-include='*'",
		    archive_entry_pathname(member), name, path);
	fclose(in);
	return group ? team->gr_gid : user->pw_uid;
}

static int by_tag_and_id(const void *left, const void *right)
{
	const struct posix_acl_xattr_entry *a = left, *b = right;

	return le16toh(a->e_tag) - le16toh(b->e_tag) ?:
	       (le32toh(a->e_id) > le32toh(b->e_id)) - (le32toh(a->e_id) < le32toh(b->e_id));
}

static int kernel_tag(int tag)
{
	switch (tag) {
	case ARCHIVE_ENTRY_ACL_USER_OBJ:
		return ACL_USER_OBJ;
	case ARCHIVE_ENTRY_ACL_USER:
		return ACL_USER;
	case ARCHIVE_ENTRY_ACL_GROUP_OBJ:
		return ACL_GROUP_OBJ;
	case ARCHIVE_ENTRY_ACL_GROUP:
		return ACL_GROUP;
	case ARCHIVE_ENTRY_ACL_MASK:
		return ACL_MASK;
	default:
		return ACL_OTHER;
	}
}

static void import_text(struct file *file, const char *xattr, struct archive_entry *member,
			int type, struct file *top)
{
	int count = archive_entry_acl_reset(member, type), allowed, tag, id, unused;
	struct posix_acl_xattr_header *header;
	struct posix_acl_xattr_entry *rules;
	size_t size = HEADER_SIZE + count * sizeof(*rules);
	const char *name;

	/* If the archive has the attribute itself too, that has the numbers. */
	if (!count || file_xattr(file, xattr))
		return;
	header = xalloc(size);
	header->a_version = htole32(POSIX_ACL_XATTR_VERSION);
	rules = (void *)(header + 1);
	for (int i = 0; i < count; i++) {
		archive_entry_acl_next(member, type, &unused, &allowed, &tag, &id, &name);
		tag = kernel_tag(tag);
		if (tag & NAMED && id == -1)
			id = look_up(name ?: "", tag == ACL_GROUP, top, member);
		rules[i] = (typeof(*rules)){ htole16(tag), htole16(allowed), htole32(id) };
	}
	qsort(rules, count, sizeof(*rules), by_tag_and_id);
	file_set_xattr(file, xattr, header, size);
	free(header);
}

/* Give @file the lists of @member.  @top holds the whole archive. */
void acl_import(struct file *file, struct archive_entry *member, struct file *top)
{
	const struct xattr *acl;
	int mask;

	if (archive_entry_acl_types(member) & ARCHIVE_ENTRY_ACL_TYPE_NFS4)
		die(1, 0, "%s has an NFSv4 ACL, which no image can hold: remove it",
		    archive_entry_pathname(member));
	import_text(file, XATTR_NAME_POSIX_ACL_ACCESS, member, ARCHIVE_ENTRY_ACL_TYPE_ACCESS, top);
	import_text(file, XATTR_NAME_POSIX_ACL_DEFAULT, member, ARCHIVE_ENTRY_ACL_TYPE_DEFAULT,
		    top);

	/* In Linux, the mode holds the mask.  libarchive has put the group's rule there. */
	acl = file_xattr(file, XATTR_NAME_POSIX_ACL_ACCESS);
	mask = acl ? permissions(acl, ACL_MASK) : -1;
	if (mask >= 0)
		file->mode = (file->mode & ~0070) | (mask << 3 & 0070);
}
