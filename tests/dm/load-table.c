// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * load-table N NAME START LENGTH TARGET WORD...
 *
 * Loads a read-only table, while the kernel's Nth allocation for that fails.
 * dmsetup would spend the failure on starting up.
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

int main(int argc, char **argv)
{
	int control = open("/dev/mapper/control", O_RDWR);
	int fault = open("/proc/thread-self/fail-nth", O_WRONLY);
	char *end = request.words;

	if (argc < 6)
		errx(2, "usage: load-table N NAME START LENGTH TARGET WORD...");
	if (control < 0 || fault < 0)
		err(1, "no device-mapper, or no fault injection");
	snprintf(request.head.name, sizeof(request.head.name), "%s", argv[2]);
	request.target.sector_start = atoll(argv[3]);
	request.target.length = atoll(argv[4]);
	snprintf(request.target.target_type, sizeof(request.target.target_type), "%s", argv[5]);
	for (int i = 6; i < argc; i++)
		end += sprintf(end, "%s ", argv[i]);

	if (write(fault, argv[1], strlen(argv[1])) < 0)
		err(1, "fail-nth");
	/* The test reads the outcome from the kernel's log. */
	ioctl(control, DM_TABLE_LOAD, &request);
	return write(fault, "0", 1) != 1;
}
