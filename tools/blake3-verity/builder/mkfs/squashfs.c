// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * squashfs: making it, and reading it back through unsquashfs -pf.  That prints a line for each
 * name, and then the contents of the regular files in the same order.
 */
#include "fs.h"

/* The list ends with "#\n# START OF DATA - DO NOT MODIFY\n#\n". */
#define END_OF_LIST	"#\n#"

struct reader {
	struct mkfs *m;
	pid_t child;
	FILE *in;
	struct file *top, **regular;
	size_t nr_regular;
};

static void check_reproducible(const struct fs_params *params)
{
	const char **words = params->options.words;
	u64 seconds;

	for (size_t i = 0; i < params->options.count; i++) {
		if (!strcmp(words[i], "-not-reproducible"))
			refuse_irreproducible(words[i]);
		/* A date may be "now", and depends on the time zone. */
		if (i && matches(words[i - 1], "-*time") && !parse_u64(words[i], &seconds))
			refuse_irreproducible("a time that is not in seconds");
	}
}

static void make_squashfs(struct mkfs *m)
{
	if (m->params->reproducible)
		check_reproducible(m->params);
	add_words(m, "mksquashfs", m->folder, m->image, "-noappend", "-quiet", "-no-progress",
		  "-exit-on-error", NULL);
	/* Without -no-sparse, it records whether a file had holes, which copies do not keep. */
	if (m->params->reproducible)
		add_words(m, "-mkfs-time", m->epoch, "-all-time", m->epoch, "-no-sparse", NULL);
	if (m->params->all_root)
		add_words(m, "-all-root", NULL);
	add_users_options(m);
	run_mkfs(m);
}

static void expect(struct reader *r, bool understood)
{
	if (understood)
		return;
	if (feof(r->in))
		wait_for_program(r->m, r->child);
	refuse_unreadable(r->m, "unsquashfs does not list it as expected");
}

/* Read up to @end.  A backslash quotes the next byte, but a newline has none. */
static char *read_path(struct reader *r, char end)
{
	static char path[2 * PATH_MAX];
	size_t len = 0;
	int c;

	while ((c = getc(r->in)) != end) {
		expect(r, c != EOF && len < sizeof(path) - 1);
		path[len++] = c == '\\' ? getc(r->in) : c;
	}
	return xasprintf("%.*s", (int)len, path);
}

static void skip_line(struct reader *r)
{
	for (int c; (c = getc(r->in)) != '\n';)
		expect(r, c != EOF);
}

/* Nothing in a target is quoted, so only the length of the one in @want can tell where it ends. */
static void read_target(struct reader *r, struct file *file, const struct file *want)
{
	size_t known = want && want->target && strchr(want->target, '\n') ? want->size : 0;
	int c;

	expect(r, getc(r->in) == ' ');
	file->target = xalloc(PATH_MAX + 1);
	while ((c = getc(r->in)) != '\n' || file->size < known) {
		expect(r, c != EOF && file->size < PATH_MAX);
		file->target[file->size++] = c;
	}
	file->target = xresize(file->target, file->size + 1, 1);
}

/*
 * unsquashfs 4.5 does not list attributes, and 4.6 can crash when it does.  So go by those that
 * the format has a place for.
 */
static void assume_xattrs(struct file *file, const struct file *want)
{
	for_each_entry(xattr, &want->xattrs)
		if (in_common_namespace(xattr))
			map_set(&file->xattrs, xattr->name, xattr->value, xattr->size);
}

static struct file *read_file(struct reader *r, char type, const struct file *want)
{
	struct file *file = file_new(0);
	long long time, uid, gid;
	int high, low;

	expect(r, fscanf(r->in, "%lld %o %lld %lld", &time, &file->mode, &uid, &gid) == 4);
	file->mtime.tv_sec = (u32)time;
	file->uid = uid;
	file->gid = gid;
	if (want)
		assume_xattrs(file, want);

	if (type == 'S') {
		file->mode |= S_IFLNK;
		read_target(r, file, want);
		return file;
	}
	if (type == 'R') {
		file->mode |= S_IFREG;
		expect(r, fscanf(r->in, "%" SCNu64, &file->size) == 1);
		if (powerof2(r->nr_regular))
			r->regular = xresize(r->regular, 2 * r->nr_regular + 1, sizeof(file));
		r->regular[r->nr_regular++] = file;
	} else if (type == 'B' || type == 'C') {
		/* These are not the major and the minor number, but pieces of the stored one. */
		expect(r, fscanf(r->in, "%d %d", &high, &low) == 2);
		file->mode |= type == 'B' ? S_IFBLK : S_IFCHR;
		file->rdev = decode_device((u32)high << 8 | low);
	} else if (type == 'I') {
		expect(r, fscanf(r->in, " %c", &type) == 1);
		file->mode |= type == 's' ? S_IFSOCK : S_IFIFO;
	} else {
		expect(r, type == 'D');
		file->mode |= S_IFDIR;
	}
	skip_line(r);
	return file;
}

/* The link's target is a path that has been listed, and may have newlines in it. */
static struct file *read_link(struct reader *r)
{
	__autofree char *path = read_path(r, '\n');
	struct file *file;

	while (!(file = file_find(r->top, path)) || S_ISDIR(file->mode)) {
		__autofree char *more = read_path(r, '\n');

		append(&path, "\n", "%s", more);
		expect(r, strlen(path) < PATH_MAX);
	}
	return file;
}

/* Return false at the end of the list. */
static bool read_line(struct reader *r)
{
	__autofree char *path = read_path(r, ' ');
	char *name = strrchr(path, '/');
	const struct file *want = file_find(r->m->top, path);
	int type = getc(r->in), next = getc(r->in);
	struct file *file, *dir = r->top;

	if (next != ' ') {
		expect(r, !strcmp(path, END_OF_LIST));
		skip_line(r);
		skip_line(r);
	} else if (!r->top) {
		r->top = read_file(r, type, want);
	} else {
		file = type == 'L' ? read_link(r) : read_file(r, type, want);
		if (name) {
			*name++ = '\0';
			dir = file_find(dir, path);
		}
		expect(r, dir);
		file_link(dir, name ?: path, file);
	}
	return next == ' ';
}

static u64 read_contents(void *reader, void *buf, size_t len, u64 offset)
{
	struct reader *r = reader;

	expect(r, fread(buf, len, 1, r->in));
	return 0;
}

static struct file *read_squashfs(struct mkfs *m)
{
	struct reader r = { .m = m };
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		die(1, errno, "cannot run unsquashfs");
	/* Not /dev/stdout, because unsquashfs removes this path if it fails. */
	add_words(m, "unsquashfs", "-quiet", "-no-progress", "-no-xattrs", "-pf",
		  "/proc/self/fd/1", m->image, NULL);
	r.child = start_program(m, ends[1]);
	close(ends[1]);
	r.in = allocated(fdopen(ends[0], "r"));
	while (read_line(&r))
		;
	for (size_t i = 0; i < r.nr_regular; i++)
		file_hash(r.regular[i], read_contents, &r);
	expect(&r, r.top && getc(r.in) == EOF);
	wait_for_program(m, r.child);
	fclose(r.in);
	free(r.regular);
	return r.top;
}

const struct fs_type squashfs_type = {
	"squashfs", "squashfs-tools", make_squashfs, read_squashfs, (const struct option_effect[]){
		{ "-e", MAY_OMIT },
		{ "-ef", MAY_OMIT },
		{ "-one-file-system*", MAY_OMIT },
		{ "-max-depth", MAY_OMIT },
		{ "-all-root", MAY_CHOWN },
		{ "-root-owned", MAY_CHOWN },
		{ "-*-[ug]id", MAY_CHOWN },
		{ "-uid-gid-offset", MAY_CHOWN },
		{ "-*-mode", MAY_CHMOD },
		{ "-all-time", MAY_TOUCH },
		{ "-root-time", MAY_TOUCH },
		{ "-inode-time", MAY_TOUCH },
		{ "-no-xattrs", MAY_RELABEL },
		{ "-xattrs-*", MAY_RELABEL },
		{ "-no-hardlinks", MAY_UNLINK },
		{ "-p", MAY_EDIT },
		{ "-p[df]", MAY_EDIT },
		{ "-*action*", MAY_EDIT },
		{ "-keep-as-directory", MAY_EDIT },
		{}
	}
};
