// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * enable FILE [ALGORITHM BLOCK_SIZE SALT]: enable fs-verity on a file, if given
 * the algorithm's number.  Print the file's digest, and the nanoseconds that
 * enabling took.  Unlike fsverity, this builds for every guest.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/fsverity.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>

static long long now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

int main(int argc, char *argv[])
{
	struct fsverity_digest *digest = calloc(1, sizeof(*digest) + 64);
	int fd = open(argv[1], O_RDONLY);
	long long start = now(), took;

	if (argc == 5) {
		struct fsverity_enable_arg arg = {
			.version	= 1,
			.hash_algorithm	= atoi(argv[2]),
			.block_size	= atoi(argv[3]),
			.salt_size	= strlen(argv[4]),
			.salt_ptr	= (uintptr_t)argv[4],
		};

		if (ioctl(fd, FS_IOC_ENABLE_VERITY, &arg))
			err(1, "cannot enable fs-verity on %s", argv[1]);
	}
	took = now() - start;

	digest->digest_size = 64;
	if (ioctl(fd, FS_IOC_MEASURE_VERITY, digest))
		err(1, "cannot measure %s", argv[1]);
	for (int i = 0; i < digest->digest_size; i++)
		printf("%02x", digest->digest[i]);
	printf(" %lld\n", took);
	return 0;
}
