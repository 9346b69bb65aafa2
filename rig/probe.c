// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * probe TARGET GOOD RAW direct|cached < COMMANDS
 *
 * Damages the disk RAW under the verity device or file TARGET, and reads TARGET
 * back.  GOOD is a copy of what it should hold.  Commands count 512-byte sectors.
 *
 *   flip AT N   change the last byte of these sectors; a second flip undoes it
 *   zero AT N   overwrite them with zeros
 *   mend AT N   overwrite them from GOOD
 *   read AT N   print '.' for the right data, 'E' for EIO, 'X' if a byte is wrong
 *   ring LEN N  set up a ring of N sectors, made of buffers of LEN sectors
 *   wrap AT N   like read, but with one preadv() that goes round and round the ring
 *   line 0 0    end the line
 *   time AT N   read them a MiB at a time, and print the speed in MB/s
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define SECTOR		512
#define FS_BLOCK	4096
#define MOST		(1 << 20)

static _Alignas(FS_BLOCK) char got[MOST], want[MOST];
static int target, good, raw;

static int open_or_die(const char *path, int flags)
{
	int fd = open(path, flags);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void load(int fd, char *buf, size_t len, off_t at)
{
	if (pread(fd, buf, len, at) != (ssize_t)len)
		err(1, "reading at %lld", (long long)at);
}

static off_t place_on_disk(off_t at)
{
	int block = at / FS_BLOCK;
	struct stat st;

	if (!fstat(target, &st) && S_ISBLK(st.st_mode))
		return at;
	if (ioctl(target, FIBMAP, &block) || !block)
		err(1, "no block at %lld", (long long)at);
	return (off_t)block * FS_BLOCK + at % FS_BLOCK;
}

static void damage(const char *how, off_t at, size_t len)
{
	off_t place = place_on_disk(at);

	if (!strcmp(how, "flip")) {
		load(raw, got, len, place);
		got[len - 1] ^= 1;
	} else if (!strcmp(how, "zero")) {
		memset(got, 0, len);
	} else if (!strcmp(how, "mend")) {
		load(good, got, len, at);
	} else {
		errx(1, "no command %s", how);
	}
	if (pwrite(raw, got, len, place) != (ssize_t)len)
		err(1, "writing at %lld", (long long)place);
}

static char verdict(off_t at, size_t len)
{
	ssize_t n;

	load(good, want, len, at);
	for (size_t done = 0; done < len; done += n) {
		n = pread(target, got, len - done, at + done);
		if (n < 0 && errno == EIO)
			return 'E';
		if (n <= 0)
			err(1, "reading the target");
		if (memcmp(got, want + done, n))
			return 'X';
	}
	return '.';
}

/* Each buffer must end up with the last data that was read into it. */
static char wrapped_verdict(off_t at, size_t len, size_t buffer, size_t ring)
{
	struct iovec iov[IOV_MAX];
	size_t count = buffer ? len / buffer : 0;
	ssize_t n;

	if (!count || count > IOV_MAX || !ring || ring > len)
		errx(1, "the ring does not suit this read");
	for (size_t i = 0; i < count; i++) {
		iov[i] = (struct iovec){ got + i * buffer % ring, buffer };
		load(good, want + i * buffer % ring, buffer, at + i * buffer);
	}
	n = preadv(target, iov, count, at);
	if (n < 0 && errno == EIO)
		return 'E';
	if (n != (ssize_t)len)
		err(1, "reading the target");
	return memcmp(got, want, ring) ? 'X' : '.';
}

static double speed(off_t at, size_t len)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (size_t done = 0; done < len; done += MOST)
		load(target, got, MOST, at + done);
	clock_gettime(CLOCK_MONOTONIC, &end);
	return len / ((end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3);
}

int main(int argc, char **argv)
{
	char command[8];
	size_t at, len, buffer = 0, ring = 0;

	if (argc != 5)
		errx(2, "usage: probe TARGET GOOD RAW direct|cached");
	target = open_or_die(argv[1], O_RDONLY | (strcmp(argv[4], "direct") ? 0 : O_DIRECT));
	good = open_or_die(argv[2], O_RDONLY);
	raw = open_or_die(argv[3], O_RDWR | O_DIRECT);

	while (scanf("%7s %zu %zu", command, &at, &len) == 3) {
		at *= SECTOR;
		len *= SECTOR;
		posix_fadvise(target, 0, 0, POSIX_FADV_DONTNEED);
		if (!strcmp(command, "time")) {
			printf("%.0f\n", speed(at, len));
		} else if (len > MOST) {
			errx(1, "%s takes a MiB at most", command);
		} else if (!strcmp(command, "line")) {
			putchar('\n');
		} else if (!strcmp(command, "read")) {
			putchar(verdict(at, len));
		} else if (!strcmp(command, "ring")) {
			buffer = at;
			ring = len;
		} else if (!strcmp(command, "wrap")) {
			putchar(wrapped_verdict(at, len, buffer, ring));
		} else {
			damage(command, at, len);
		}
	}
	return 0;
}
