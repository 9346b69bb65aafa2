// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* POSIX access control lists, in the form that the kernel gives them as attributes. */
#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>

#include "fs.h"

#define HEADER_SIZE	sizeof(struct posix_acl_xattr_header)
/* The most letters in a rule.  fnmatch() recurses for each. */
#define MAX_RULE	(LOGIN_NAME_MAX + 32)
#define REQUIRED	(ACL_USER_OBJ | ACL_GROUP_OBJ | ACL_OTHER)
#define NAMED		(ACL_USER | ACL_GROUP)

/* The rule after @rule, or the first if that is NULL.  After the last comes NULL. */
static struct posix_acl_xattr_entry *next_rule(const struct map_entry *acl,
					       struct posix_acl_xattr_entry *rule)
{
	rule = rule ? rule + 1 : acl->value + HEADER_SIZE;
	return (void *)(rule + 1) <= acl->value + acl->size ? rule : NULL;
}

bool is_acl(const struct map_entry *xattr)
{
	return !strcmp(xattr->name, XATTR_NAME_POSIX_ACL_ACCESS) ||
	       !strcmp(xattr->name, XATTR_NAME_POSIX_ACL_DEFAULT);
}

/* The permissions of the rule with @tag, or -1 if there is none. */
static int permissions(const struct map_entry *acl, int tag)
{
	for (struct posix_acl_xattr_entry *rule = NULL; (rule = next_rule(acl, rule));)
		if (le16toh(rule->e_tag) == tag)
			return le16toh(rule->e_perm);
	return -1;
}

/* Only the rules that name someone have an ID, and programs differ in what the others hold. */
void acl_tidy(struct map_entry *acl)
{
	for (struct posix_acl_xattr_entry *rule = NULL; (rule = next_rule(acl, rule));)
		if (!(le16toh(rule->e_tag) & NAMED))
			rule->e_id = htole32(ACL_UNDEFINED_ID);
}

/* Whether the mode alone, in which the mask stands for the group, would give nobody more. */
bool acl_only_grants(const struct map_entry *acl)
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
static u32 look_up(const char *name, bool group, struct file *top, const char *member)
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
		    member, name, path);
	fclose(in);
	return group ? team->gr_gid : user->pw_uid;
}

static int by_tag_and_id(const void *left, const void *right)
{
	const struct posix_acl_xattr_entry *a = left, *b = right;

	return le16toh(a->e_tag) - le16toh(b->e_tag) ?:
	       (le32toh(a->e_id) > le32toh(b->e_id)) - (le32toh(a->e_id) < le32toh(b->e_id));
}

/* @text is "TAG:NAME:PERMISSIONS".  star and bsdtar add ":ID". */
static bool parse_rule(struct posix_acl_xattr_entry *rule, char *text, struct file *top,
		       const char *member)
{
	const char *kind, *name, *allowed;
	u64 id = (u32)ACL_UNDEFINED_ID;
	int tag;

	if (strlen(text) > MAX_RULE ||
	    !matches(text, "@(@(user|group):*([!:])|@(mask|other):):+([-rwx])?(:+([0-9]))"))
		return false;
	kind = strsep(&text, ":");
	name = strsep(&text, ":");
	allowed = strsep(&text, ":");
	tag = *kind == 'u' ? (*name ? ACL_USER : ACL_USER_OBJ) :
	      *kind == 'g' ? (*name ? ACL_GROUP : ACL_GROUP_OBJ) :
	      *kind == 'm' ? ACL_MASK : ACL_OTHER;
	if (*name && !parse_u64(text ?: name, &id))
		id = look_up(name, tag == ACL_GROUP, top, member);
	rule->e_tag = htole16(tag);
	rule->e_perm = htole16((strchr(allowed, 'r') ? ACL_READ : 0) |
			       (strchr(allowed, 'w') ? ACL_WRITE : 0) |
			       (strchr(allowed, 'x') ? ACL_EXECUTE : 0));
	rule->e_id = htole32(id);
	return !*name || id < UINT32_MAX;
}

/* Return whether Linux would take the result. */
static bool parse_acl(struct map_entry *acl, char *text, struct file *top, const char *member)
{
	struct posix_acl_xattr_header header = { htole32(POSIX_ACL_XATTR_VERSION) };
	struct posix_acl_xattr_entry *rules;
	size_t count = 0;
	int tags = 0;

	acl->value = xalloc(HEADER_SIZE + strlen(text) * sizeof(*rules));
	memcpy(acl->value, &header, HEADER_SIZE);
	rules = acl->value + HEADER_SIZE;
	for (char *rule; (rule = strsep(&text, ",\n"));) {
		rule[strcspn(rule, "\t#")] = '\0';
		if (*rule && !parse_rule(&rules[count++], rule, top, member))
			return false;
	}
	acl->size = HEADER_SIZE + count * sizeof(*rules);
	qsort(rules, count, sizeof(*rules), by_tag_and_id);
	for (size_t i = 0; i < count; i++) {
		if (i && !by_tag_and_id(&rules[i - 1], &rules[i]))
			return false;
		tags |= le16toh(rules[i].e_tag);
	}
	return (tags & REQUIRED) == REQUIRED && (!(tags & NAMED) || tags & ACL_MASK);
}

/* Give @file, which is @member of the archive @top, the attribute @xattr that @text describes. */
void acl_import(struct file *file, const char *member, const char *xattr, char *text,
		struct file *top)
{
	bool is_access = !strcmp(xattr, XATTR_NAME_POSIX_ACL_ACCESS);
	struct map_entry acl = {};
	int mask;

	/* If the archive has the attribute itself too, that has the numbers. */
	if (map_find(&file->xattrs, xattr))
		return;
	if (!parse_acl(&acl, text, top, member))
		die(1, 0, "the ACL of %s is malformed: remove it", member);
	/* The mode stands for three rules, with the mask in place of the group's. */
	mask = permissions(&acl, ACL_MASK);
	if (is_access)
		file->mode = (file->mode & ~ACCESSPERMS) | permissions(&acl, ACL_USER_OBJ) << 6 |
			     (mask < 0 ? permissions(&acl, ACL_GROUP_OBJ) : mask) << 3 |
			     permissions(&acl, ACL_OTHER);
	if (!is_access || mask >= 0)
		map_set(&file->xattrs, xattr, acl.value, acl.size);
	free(acl.value);
}
