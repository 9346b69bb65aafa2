// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * For LD_PRELOAD: a disk that cannot read a sector until it has been written again.
 * BAD_SECTORS lists them, each as an inode number and a byte offset.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static bool healed[4096];

static bool covers_bad_sector(int fd, size_t len, off64_t offset, bool heal)
{
	const char *list = getenv("BAD_SECTORS");
	unsigned long long inode;
	struct stat st;
	long long at;
	int used;

	fstat(fd, &st);
	for (int i = 0; sscanf(list, "%llu %lld%n", &inode, &at, &used) == 2; i++, list += used) {
		if (healed[i] || inode != st.st_ino || offset >= at + 512 || offset + len <= at)
			continue;
		if (!heal)
			return true;
		healed[i] = true;
		fprintf(stderr, "sector at %lld rewritten\n", at);
	}
	return false;
}

ssize_t pread64(int fd, void *buf, size_t len, off64_t offset)
{
	if (len && covers_bad_sector(fd, len, offset, false)) {
		errno = EIO;
		return -1;
	}
	return preadv64(fd, &(struct iovec){ buf, len }, 1, offset);
}

ssize_t pwrite64(int fd, const void *buf, size_t len, off64_t offset)
{
	covers_bad_sector(fd, len, offset, true);
	return pwritev64(fd, &(struct iovec){ (void *)buf, len }, 1, offset);
}
