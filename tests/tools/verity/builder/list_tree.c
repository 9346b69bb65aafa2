// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Print what the kernel says of each file below the current directory, one line each. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

static char buf[1 << 16], names[1 << 16];

static ssize_t must(ssize_t result, const char *path)
{
	if (result < 0)
		err(1, "%s", path);
	return result;
}

static void print_hex(const char *before, const char *bytes, size_t len)
{
	fputs(before, stdout);
	while (len--)
		printf("%02x", (unsigned char)*bytes++);
}

/* The sum of each byte times its place, counted from 1.  Of a huge file, only the end counts. */
static unsigned long long checksum(const char *path, off_t size)
{
	off_t at = size > 1 << 24 ? size - sizeof(buf) : 0;
	int fd = must(open(path, O_RDONLY), path);
	unsigned long long sum = 0;

	for (ssize_t got; (got = must(pread(fd, buf, sizeof(buf), at), path));)
		for (ssize_t i = 0; i < got; i++)
			sum += ++at * (unsigned char)buf[i];
	close(fd);
	return sum;
}

static int list(const char *path, const struct stat *st, int kind, struct FTW *where)
{
	ssize_t len = llistxattr(path, names, sizeof(names));

	(void)kind;
	(void)where;
	/* A squashfs with no attributes at all says that it supports none. */
	if (len < 0 && errno != ENOTSUP)
		err(1, "%s", path);
	print_hex("", path, strlen(path));
	printf(" %u %u %u %lld %lu", st->st_mode, st->st_uid, st->st_gid, (long long)st->st_mtime,
	       S_ISREG(st->st_mode) ? (unsigned long)st->st_nlink : 0);
	if (S_ISREG(st->st_mode))
		printf(" %lld:%llu", (long long)st->st_size, checksum(path, st->st_size));
	else if (S_ISLNK(st->st_mode))
		print_hex(" ", buf, must(readlink(path, buf, sizeof(buf)), path));
	else
		printf(" %u:%u", major(st->st_rdev), minor(st->st_rdev));
	for (char *name = names; name - names < len; name += strlen(name) + 1) {
		printf(" %s", name);
		print_hex("=", buf, must(lgetxattr(path, name, buf, sizeof(buf)), path));
	}
	putchar('\n');
	return 0;
}

int main(void)
{
	return nftw(".", list, 16, FTW_PHYS) != 0;
}
