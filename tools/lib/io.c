// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads and writes that do not come up short. */
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>

#include "tool.h"

/* In both of these, a NULL @offset means the file's own position. */
static ssize_t read_at(int fd, u8 *buf, size_t len, const u64 *offset)
{
	size_t got = 0;

	while (got < len) {
		ssize_t n = offset ? pread(fd, buf + got, len - got, *offset + got) :
				     read(fd, buf + got, len - got);

		if (n > 0)
			got += n;
		else if (!n)
			break;
		else if (errno != EINTR)
			return -errno;
	}
	return got;
}

static int write_at(int fd, const u8 *buf, size_t len, const u64 *offset)
{
	size_t put = 0;

	while (put < len) {
		ssize_t n = offset ? pwrite(fd, buf + put, len - put, *offset + put) :
				     write(fd, buf + put, len - put);

		if (n > 0)
			put += n;
		else if (!n)
			return -ENOSPC;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

ssize_t read_full(int fd, void *buf, size_t len)
{
	return read_at(fd, buf, len, NULL);
}

ssize_t pread_full(int fd, void *buf, size_t len, u64 offset)
{
	return read_at(fd, buf, len, &offset);
}

int write_full(int fd, const void *buf, size_t len)
{
	return write_at(fd, buf, len, NULL);
}

int pwrite_full(int fd, const void *buf, size_t len, u64 offset)
{
	return write_at(fd, buf, len, &offset);
}

ssize_t read_small_file(const char *path, void *buf, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len;

	if (fd < 0)
		return -errno;
	len = read_full(fd, buf, size);
	close(fd);
	if (len == (ssize_t)size)
		return -EFBIG;
	if (len >= 0)
		((char *)buf)[len] = '\0';
	return len;
}

int file_size(int fd, u64 *size)
{
	struct stat st;

	if (fstat(fd, &st))
		return -errno;
	if (S_ISBLK(st.st_mode))
		return ioctl(fd, BLKGETSIZE64, size) ? -errno : 0;
	if (!S_ISREG(st.st_mode))
		return S_ISDIR(st.st_mode) ? -EISDIR : -ESPIPE;
	*size = st.st_size;
	return 0;
}

const char *temp_folder(u64 size)
{
	const char *chosen = getenv("TMPDIR");
	struct statvfs fs;

	if (chosen && *chosen)
		return chosen;
	if (access("/var/tmp", W_OK) || statvfs("/var/tmp", &fs) ||
	    (u64)fs.f_bavail * fs.f_frsize < size)
		return "/tmp";
	return "/var/tmp";
}
