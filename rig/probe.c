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
 *   read AT N   print '.' for the right data, 'X' if a byte is wrong, 'E' for EIO
 *               or dm-integrity's EILSEQ, and 'I' for EINVAL
 *   sums 0 0    from now on, follow each 'X' with a checksum of what was read
 *   skew AT 0   from now on, read into memory that starts AT sectors into a page
 *   race AT N   like read, while a thread writes to the buffer; any data counts as right
 *   ring LEN N  set up a ring of N sectors, made of buffers of LEN sectors
 *   wrap AT N   like read, but with one preadv() that goes round and round the ring
 *   line 0 0    end the line
 *   time AT N   read them a MiB at a time, and print the nanoseconds for each 4 KiB
 *   seek AT N   likewise, for 2000 reads of 4 KiB at random places among them
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define SECTOR		512
#define FS_BLOCK	4096
#define MOST		(1 << 20)
#define SEEKS		2000

static _Alignas(FS_BLOCK) char memory[MOST + FS_BLOCK], want[MOST];
static char *got = memory;
static int target, good, raw;
static atomic_bool racing;
static bool sums;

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
		load(raw, want, len, place);
		want[len - 1] ^= 1;
	} else if (!strcmp(how, "zero")) {
		memset(want, 0, len);
	} else if (!strcmp(how, "mend")) {
		load(good, want, len, at);
	} else {
		errx(1, "no command %s", how);
	}
	if (pwrite(raw, want, len, place) != (ssize_t)len)
		err(1, "writing at %lld", (long long)place);
}

static void print_failure(void)
{
	if (errno != EIO && errno != EILSEQ && errno != EINVAL)
		err(1, "reading the target");
	putchar(errno == EINVAL ? 'I' : 'E');
}

static void print_comparison(size_t len)
{
	bool right = !memcmp(got, want, len);
	unsigned int sum = 0;

	putchar(right ? '.' : 'X');
	if (right || !sums)
		return;
	for (size_t i = 0; i < len; i++)
		sum = sum * 31 + (unsigned char)got[i];
	printf("%08x", sum);
}

static bool read_target(off_t at, size_t len)
{
	ssize_t n;

	for (size_t done = 0; done < len; done += n) {
		n = pread(target, got + done, len - done, at + done);
		if (!n)
			errx(1, "the target ends too soon");
		if (n < 0) {
			print_failure();
			return false;
		}
	}
	return true;
}

static void plain_read(off_t at, size_t len)
{
	load(good, want, len, at);
	if (read_target(at, len))
		print_comparison(len);
}

static void *scribble(void *len)
{
	for (size_t i = 0; racing; i++)
		((volatile char *)got)[i * 4099 % *(size_t *)len] = i;
	return NULL;
}

static void raced_read(off_t at, size_t len)
{
	pthread_t thread;

	racing = true;
	if (pthread_create(&thread, NULL, scribble, &len))
		errx(1, "cannot start a thread");
	if (read_target(at, len))
		putchar('.');
	racing = false;
	pthread_join(thread, NULL);
}

/* Each buffer must end up with the last data that was read into it. */
static void wrapped_read(off_t at, size_t len, size_t buffer, size_t ring)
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
	if (n < 0)
		print_failure();
	else if (n != (ssize_t)len)
		errx(1, "a short read from the target");
	else
		print_comparison(ring);
}

static void time_reads(off_t at, size_t len, bool scattered)
{
	size_t size = scattered ? FS_BLOCK : MOST, reads = scattered ? SEEKS : len / MOST;
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (size_t i = 0; i < reads; i++)
		load(target, got, size, at + (scattered ? random() % (len / size) : i) * size);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.0f\n", ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) /
			 (reads * size / FS_BLOCK));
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
		if (!strcmp(command, "time") || !strcmp(command, "seek")) {
			time_reads(at, len, !strcmp(command, "seek"));
		} else if (len > MOST) {
			errx(1, "%s takes a MiB at most", command);
		} else if (!strcmp(command, "line")) {
			putchar('\n');
		} else if (!strcmp(command, "read")) {
			plain_read(at, len);
		} else if (!strcmp(command, "race")) {
			raced_read(at, len);
		} else if (!strcmp(command, "sums")) {
			sums = true;
		} else if (!strcmp(command, "skew")) {
			got = memory + at % FS_BLOCK;
		} else if (!strcmp(command, "ring")) {
			buffer = at;
			ring = len;
		} else if (!strcmp(command, "wrap")) {
			wrapped_read(at, len, buffer, ring);
		} else {
			damage(command, at, len);
		}
	}
	return 0;
}
