// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * load-table NAME START LENGTH TARGET WORD...
 *
 * Loads a read-only table again and again.  The kernel's first allocation for
 * that fails, then its second, and so on until a load has met no failure.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct {
	struct dm_ioctl head;
	struct dm_target_spec target;
	char words[4096];
} request = {
	.head.version		= { DM_VERSION_MAJOR },
	.head.data_size		= sizeof(request),
	.head.data_start	= sizeof(request.head),
	.head.target_count	= 1,
	.head.flags		= DM_READONLY_FLAG,
};

/* Return how many more allocations were to pass before the last failure asked for. */
static int fail_nth(int fault, int n)
{
	char left[16] = "";

	if (pread(fault, left, sizeof(left) - 1, 0) < 0 || dprintf(fault, "%d", n) < 0)
		err(1, "fail-nth");
	return atoi(left);
}

int main(int argc, char **argv)
{
	int control = open("/dev/mapper/control", O_RDWR);
	int fault = open("/proc/thread-self/fail-nth", O_RDWR);
	char *end = request.words;

	if (argc < 5)
		errx(2, "usage: load-table NAME START LENGTH TARGET WORD...");
	if (control < 0 || fault < 0)
		err(1, "no device-mapper, or no fault injection");
	snprintf(request.head.name, sizeof(request.head.name), "%s", argv[1]);
	request.target.sector_start = atoll(argv[2]);
	request.target.length = atoll(argv[3]);
	snprintf(request.target.target_type, sizeof(request.target.target_type), "%s", argv[4]);
	for (int i = 5; i < argc; i++)
		end += sprintf(end, "%s ", argv[i]);

	for (int n = 1; ; n++) {
		/* The kernel writes its answer over the request. */
		__typeof__(request) copy = request;
		int failed;

		fail_nth(fault, n);
		failed = ioctl(control, DM_TABLE_LOAD, &copy);
		if (fail_nth(fault, 0))
			return !!failed;
	}
}
